//! Splits a task's line into its id, its tags and its title.

const TASK_WORDS: [&str; 10] =
    ["task", "tarefa", "tarea", "tâche", "aufgabe", "задача", "任务", "任務", "タスク", "작업"];
const SUBTASK_WORDS: [&str; 7] =
    ["subtask", "sub-task", "step", "subtarefa", "subtarea", "sous-tâche", "子任务"];
const SEPARATORS: [char; 8] = [':', '：', '.', ')', '-', '–', '—', '、'];

#[derive(Clone, Debug, Default)]
pub(super) struct Label {
    pub id: Option<Id>,
    pub title: String,
    /// Tagged `[P]` or `(P)`.
    pub parallel: bool,
    /// Numbered like `7.9*`.
    pub starred: bool,
    /// Struck through, with at most a remark after it.
    pub struck: bool,
    /// What follows `AC` in a tag such as `(AC: 1, 2)`.
    pub criteria: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Id {
    pub text: String,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Style {
    /// `Task 3`
    Task,
    /// `T003`
    Code,
    /// `3.`, `3.1` or `Subtask 3.1`
    Number,
}

impl Label {
    pub fn new(text: &str) -> Self {
        let mut label = Self::default();
        let (criteria, text) = split_criteria(text);
        let mut rest = label.take_parallel(&text);
        let is_ornament =
            |c: char| c == '~' || c.is_whitespace() || !c.is_ascii() && !c.is_alphanumeric();
        if let Some((id, after)) = Id::split(rest.trim_start_matches(is_ornament)) {
            let starred = after.strip_prefix('*').filter(|after| after.starts_with(' '));
            label.starred = starred.is_some();
            let after = starred.unwrap_or(after);
            // Not the dot of `.env`, or the dash of `--help`.
            let spaced =
                after.trim_start().strip_prefix(SEPARATORS).filter(|after| after.starts_with(' '));
            let after = after.strip_prefix(SEPARATORS).or(spaced).unwrap_or(after).trim_start();
            // A bare `Task 3` is its own title.
            if !after.is_empty() {
                let struck = rest.starts_with("~~").then(|| after.strip_suffix("~~")).flatten();
                rest = label.take_parallel(struck.unwrap_or(after));
                rest = ["- ", "– ", "— ", ": "]
                    .iter()
                    .find_map(|dash| rest.strip_prefix(dash))
                    .unwrap_or(rest);
            }
            label.id = Some(id);
        }
        let before_tag = rest.strip_suffix("(P)").or(rest.strip_suffix("[P]"));
        label.parallel |= before_tag.is_some() || rest.contains("] [P] ");
        let title = before_tag.unwrap_or(rest).replacen("] [P] ", "] ", 1);
        label.struck = is_struck(&text) || is_struck(title.trim());
        // The opening mark went with the id.
        let lone_mark = label.struck && title.matches("~~").count() == 1;
        let title = if lone_mark { title.replacen("~~", "", 1) } else { title };
        Self { title: title.trim().to_owned(), criteria, ..label }
    }

    fn take_parallel<'a>(&mut self, text: &'a str) -> &'a str {
        let rest = ["[P]", "(P)", "[p]", "`[P]`"].iter().find_map(|tag| text.strip_prefix(tag));
        self.parallel |= rest.is_some();
        rest.unwrap_or(text).trim_start()
    }

    pub fn is(&self, style: Style) -> bool {
        self.id.as_ref().is_some_and(|id| id.style == style)
    }

    /// Whether it calls itself a task, which a bare number does not.
    pub fn names_a_task(&self) -> bool {
        self.is(Style::Task) || self.is(Style::Code)
    }
}

impl Id {
    /// The id that `text` opens with, and what follows it.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        for (open, close) in [('`', '`'), ('[', ']')] {
            if let Some((inside, rest)) = text.strip_prefix(open).and_then(|t| t.split_once(close))
            {
                let (id, left) = Self::split_bare(inside)?;
                return (left.is_empty() && !rest.starts_with('(')).then_some((id, rest));
            }
        }
        Self::split_bare(text)
    }

    fn split_bare(text: &str) -> Option<(Self, &str)> {
        let id = |text: &str, style| Self { text: text.to_owned(), style };
        for (words, style) in [(&TASK_WORDS[..], Style::Task), (&SUBTASK_WORDS[..], Style::Number)]
        {
            if let Some(rest) = words.iter().find_map(|word| strip_word(text, word)) {
                let rest = rest.trim_start_matches([' ', '\u{a0}', '#', '-']);
                let (number, rest) = number(rest).or_else(|| lettered(rest))?;
                return Some((id(number, style), rest));
            }
        }
        if let Some(rest) = text.strip_prefix('T') {
            let (_, mut rest) = number(rest.strip_prefix('-').unwrap_or(rest))?;
            if let Some((_, after)) = rest.strip_prefix('-').and_then(number) {
                rest = after;
            }
            return Some((id(&text[..text.len() - rest.len()], Style::Code), rest));
        }
        let (number, rest) = number(text)?;
        let ends = |rest: &str| rest.is_empty() || rest.starts_with([' ', '\t', '\u{a0}', '*']);
        // "5 verbs are listed" starts with a count.
        let set_off = rest.strip_prefix(['.', ':', ')']).is_some_and(ends);
        (set_off || number.contains('.') && ends(rest)).then(|| (id(number, Style::Number), rest))
    }

    /// `2` for `2.1`.
    pub fn parent(&self) -> Option<&str> {
        self.text.rsplit_once('.').map(|(parent, _)| parent)
    }
}

/// `~~Redis~~ Memcached for sessions` is a correction, and still work.
fn is_struck(text: &str) -> bool {
    let after = text.strip_prefix("~~").and_then(|rest| rest.split_once("~~"));
    after.is_some_and(|(_, remark)| {
        remark.is_empty() || remark.trim_start().starts_with(['(', '（', '[', '—', '–', '-'])
    })
}

/// What follows `word`, in any case, at the start of `text`.
pub(super) fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.chars().flat_map(char::to_lowercase).eq(word.chars()).then_some(rest)
}

/// A number such as `3`, `3.1` or `3b`, and what follows it.
fn number(text: &str) -> Option<(&str, &str)> {
    let mut rest = text;
    loop {
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if after.len() == rest.len() {
            return None;
        }
        rest = after.strip_prefix(|c: char| c.is_ascii_alphabetic() && c != 'x').unwrap_or(after);
        match rest.strip_prefix('.').filter(|next| next.starts_with(|c: char| c.is_ascii_digit())) {
            Some(next) => rest = next,
            None if rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '%') => {
                return None;
            }
            None => return Some(text.split_at(text.len() - rest.len())),
        }
    }
}

/// The `B` of `Task B:`, or the `B2` of `Task B2`.
fn lettered(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix(|c: char| c.is_ascii_uppercase())?;
    let numbered = number(rest.strip_prefix('.').unwrap_or(rest)).map(|(_, rest)| rest);
    let rest = numbered.or(rest.trim_start().starts_with([':', '-', '–', '—']).then_some(rest))?;
    Some(text.split_at(text.len() - rest.len()))
}

/// Takes out a tag such as `(AC: 1, 2)`, and gives its list and the text without it.
fn split_criteria(text: &str) -> (Option<String>, String) {
    let tag = text.match_indices(['(', '（', '[']).find_map(|(at, open)| {
        let inside = &text[at + open.len()..];
        let list = ["acs", "ac", "ca"].iter().find_map(|word| strip_word(inside, word))?;
        let first = list.trim_start_matches([' ', '-']);
        let is_list = first.starts_with(|c: char| c.is_ascii_digit() || ":：#".contains(c));
        let (list, _) =
            crate::text::head(list, 400).split_once([')', '）', ']']).filter(|_| is_list)?;
        let after = &inside[inside.find(list)? + list.len()..];
        Some((list, &text[..at], after.strip_prefix([')', '）', ']'])?))
    });
    match tag {
        Some((list, before, after)) => {
            (Some(list.to_owned()), format!("{}{after}", before.trim_end()))
        }
        None => (None, text.to_owned()),
    }
}
