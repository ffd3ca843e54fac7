//! Labelled notes under a task, such as `- **Files:** ...`.

use super::outline::{Kind, Line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Name {
    Id,
    Dependencies,
    Files,
    Tests,
    Acceptance,
    Subtasks,
    Check,
    Tier,
    Priority,
    Manual,
    Optional,
    Parallel,
}

pub(super) const NAMES: [(&str, Name); 35] = [
    ("id", Name::Id),
    ("task id", Name::Id),
    ("dependencies", Name::Dependencies),
    ("dependency", Name::Dependencies),
    ("depends on", Name::Dependencies),
    ("depends", Name::Dependencies),
    ("deps", Name::Dependencies),
    ("blocked by", Name::Dependencies),
    ("files", Name::Files),
    ("file", Name::Files),
    ("file(s)", Name::Files),
    ("files to create", Name::Files),
    ("files to modify", Name::Files),
    ("files to change", Name::Files),
    ("files to edit", Name::Files),
    ("files to create/modify", Name::Files),
    ("files affected", Name::Files),
    ("affected files", Name::Files),
    ("tests", Name::Tests),
    ("test file", Name::Tests),
    ("test file(s)", Name::Tests),
    ("tests to add", Name::Tests),
    ("test", Name::Tests),
    ("test files", Name::Tests),
    ("acceptance", Name::Acceptance),
    ("acceptance criteria", Name::Acceptance),
    ("ac", Name::Acceptance),
    ("subtasks", Name::Subtasks),
    ("sub-tasks", Name::Subtasks),
    ("check", Name::Check),
    ("tier", Name::Tier),
    ("priority", Name::Priority),
    ("manual", Name::Manual),
    ("optional", Name::Optional),
    ("parallel", Name::Parallel),
];

pub(super) struct Field<'a> {
    pub name: Name,
    pub line: &'a Line,
    /// What follows the label on its own line.
    pub value: &'a str,
    /// The list or code block that continues it.
    pub below: &'a [&'a Line],
}

/// The label of a line such as `**Files**: a.ts` or `_Depends: 1.2_`, in lower case, and its value.
pub(super) fn split(line: &Line) -> Option<(String, &str)> {
    if line.checkbox.is_some() || matches!(line.kind, Kind::Code | Kind::Blank) {
        return None;
    }
    let is_bare = line.level().is_some() || line.body.ends_with("**");
    let (label, value) =
        line.text.split_once([':', '：']).or(is_bare.then_some((&line.text, "")))?;
    let value = match label.chars().next() {
        Some(mark @ ('_' | '*')) => {
            value.strip_prefix(mark).or(value.strip_suffix(mark)).unwrap_or(value)
        }
        _ => value,
    };
    let label = label.trim_matches(['_', '*', ' ', '\u{a0}']);
    (label.len() <= 30).then(|| (label.to_lowercase(), value.trim()))
}

fn known(line: &Line) -> Option<(Name, &str)> {
    let (label, value) = split(line)?;
    NAMES.iter().find(|(known, _)| *known == label).map(|&(_, name)| (name, value))
}

/// Parts `notes` into fields and the lines that belong to none.
pub(super) fn gather<'a>(notes: &'a [&'a Line]) -> (Vec<Field<'a>>, Vec<&'a Line>) {
    let (mut fields, mut others, mut rest) = (Vec::new(), Vec::new(), notes);
    while let Some((&line, after)) = rest.split_first() {
        rest = after;
        let Some((name, value)) = known(line) else {
            others.push(line);
            continue;
        };
        let continues = |next: &&&Line| match next.kind {
            Kind::Blank | Kind::Code => true,
            Kind::Heading(_) => false,
            // A bold label that is indented by a slip is still a field.
            _ if known(next).is_some()
                && (next.indent <= line.indent
                    || !value.is_empty() && next.body.starts_with("**")) =>
            {
                false
            }
            Kind::Item(_) if !line.is_item() => value.is_empty() || next.indent > line.indent,
            _ => next.indent > line.indent || line.level().is_some(),
        };
        let below;
        (below, rest) = rest.split_at(rest.iter().take_while(continues).count());
        fields.push(Field { name, line, value, below });
    }
    (fields, others)
}

impl Field<'_> {
    /// The value and each entry below it, with their line numbers.
    pub fn values(&self) -> impl Iterator<Item = (usize, &str)> {
        let below = self.below.iter().map(|line| match line.kind {
            Kind::Code if line.body.starts_with("```") => (line.number, ""),
            Kind::Code => (line.number, line.raw.trim()),
            _ => (line.number, line.text.as_str()),
        });
        [(self.line.number, self.value)]
            .into_iter()
            .chain(below)
            .filter(|(_, text)| !text.is_empty())
    }
}

/// Whether a value says that there is nothing: `none`, `N/A`, `(none, can start at once)`, `-`.
pub(super) fn is_nothing(value: &str) -> bool {
    let value = value.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let word = value.split(|c: char| !c.is_alphanumeric() && !"/-_".contains(c)).next();
    let word = word.unwrap_or_default().trim_end_matches('_');
    ["", "none", "n/a", "na", "no", "nothing", "nil", "null", "无", "なし"].contains(&word)
}
