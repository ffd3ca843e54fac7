//! The names that a statement imports, and from where.

use super::outline::{Language, Piece, words};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Import {
    pub source: String,
    /// As written, such as `total as sum`.
    pub item: String,
    /// It stands in braces, which in JavaScript tells a named import from the default one.
    listed: bool,
}

impl Import {
    /// The name that it binds, unless it binds all that its source has.
    pub fn name(&self) -> Option<&str> {
        words(&self.item).last().filter(|_| !self.item.ends_with('*') && !self.item.contains('{'))
    }
}

/// `None` for any other statement, and for an import that is only there for its effects.
pub(super) fn imports(language: Language, statement: Piece) -> Option<Vec<Import>> {
    let code = statement.code();
    let (source, items) = match language {
        Language::JavaScript => javascript(statement)?,
        Language::Python => match code.strip_prefix("from ") {
            Some(rest) => rest.split_once(" import ")?,
            None => ("", code.strip_prefix("import ")?),
        },
        Language::Rust => {
            let path = code.strip_prefix("use ")?.strip_suffix(';')?;
            path.split_once("::{").or_else(|| path.rsplit_once("::"))?
        }
        Language::Go => return go(statement),
    };
    if items.contains([';', '=']) {
        return None;
    }
    let (plain, listed) = items.split_once('{').unwrap_or((items, ""));
    let plain = plain.split(',').map(|item| (item, false));
    let all = plain.chain(listed.split(',').map(|item| (item, true))).map(|(item, listed)| {
        let item = item.replace(['(', ')', '}'], " ");
        let item = item.split_whitespace().collect::<Vec<_>>().join(" ");
        Import { source: source.to_owned(), item, listed }
    });
    // Nested lists would lose their paths.
    let flat = language != Language::Rust || listed.is_empty();
    flat.then(|| all.filter(|import| !["", "type"].contains(&import.item.as_str())).collect())
}

fn javascript(statement: Piece<'_>) -> Option<(&str, &str)> {
    let code = statement.code();
    let source = &statement.text()[code.find('"')?..=code.rfind('"')?];
    let items = match code.split_once(' ')? {
        ("import", rest) => rest.trim_end_matches('"').trim_end().strip_suffix("from")?,
        ("const", rest) => {
            let call = rest.strip_suffix("\")")?.trim_end_matches('"').strip_suffix("require(")?;
            call.trim_end().strip_suffix('=')?
        }
        _ => return None,
    };
    (!items.contains(['"', '('])).then(|| (source.trim_matches(['"', '\'']), items))
}

/// An import binds the last word of its path, or its alias; the compiler lets neither shadow a name.
fn go(statement: Piece) -> Option<Vec<Import>> {
    statement.words().next().filter(|word| *word == "import")?;
    let lines = match statement.ending_in('(') {
        Some((_, list)) => list.statements().into_iter().map(Piece::text).collect(),
        None => vec![statement.text().strip_prefix("import")?.trim()],
    };
    let import = |line: &str| Import { source: String::new(), item: line.into(), listed: false };
    Some(lines.into_iter().map(import).collect())
}
