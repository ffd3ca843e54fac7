//! Cuts source text into statements by its brackets, without being misled by strings or comments.

use std::ops::Range;

use super::layout::is_js;

/// Readers recurse into brackets, so source that nests deeper has no outline.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    JavaScript,
    Python,
    Go,
    Rust,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit('.').next() {
            Some("py") => Some(Self::Python),
            Some("go") => Some(Self::Go),
            Some("rs") => Some(Self::Rust),
            _ => is_js(path).then_some(Self::JavaScript),
        }
    }
}

pub(crate) struct Outline<'a> {
    language: Language,
    text: &'a str,
    /// `text` byte for byte, with spaces for a comment and quotes for a literal. A template that
    /// evaluates something is all backticks.
    code: String,
}

impl<'a> Outline<'a> {
    /// `None` where a literal or a bracket is left open, which is also how a misreading shows.
    pub fn new(language: Language, text: &'a str) -> Option<Self> {
        let (mut code, mut depth) = (String::with_capacity(text.len()), 0_usize);
        let mut last = '\n';
        while let Some(next) = text[code.len()..].chars().next() {
            let rest = &text[code.len()..];
            if let Some(length) = comment(language, rest) {
                code.extend(std::iter::repeat_n(' ', length));
                continue;
            }
            if let Some(literal) = literal(language, rest, last) {
                let literal = literal?;
                let evaluates = language == Language::JavaScript && literal.contains("${");
                last = if evaluates { '`' } else { '"' };
                code.extend(std::iter::repeat_n(last, literal.len()));
                continue;
            }
            match next {
                '(' | '[' | '{' => depth = Some(depth + 1).filter(|depth| *depth <= MAX_DEPTH)?,
                ')' | ']' | '}' => depth = depth.checked_sub(1)?,
                _ => {}
            }
            last = if next.is_whitespace() { last } else { next };
            code.push(next);
        }
        (depth == 0).then_some(Self { language, text, code })
    }

    pub fn whole(&self) -> Piece<'_> {
        Piece { outline: self, start: 0, end: self.text.len() }
    }
}

/// The length of the comment that `rest` starts with.
fn comment(language: Language, rest: &str) -> Option<usize> {
    let line = || rest.find('\n').unwrap_or(rest.len());
    match language {
        Language::Python if rest.starts_with("\\\n") || rest.starts_with("\\\r\n") => {
            Some(line() + 1)
        }
        Language::Python => rest.starts_with('#').then(line),
        _ if rest.starts_with("//") => Some(line()),
        _ => rest.strip_prefix("/*")?.find("*/").map(|end| end + "/**/".len()),
    }
}

/// The literal that `rest` starts with, if any; the inner `None` is one that never ends.
fn literal(language: Language, rest: &str, last: char) -> Option<Option<&str>> {
    use Language::{Go, JavaScript, Python, Rust};
    let raw = |open: usize, close: &str| {
        rest[open..].find(close).map(|end| &rest[..open + end + close.len()])
    };
    Some(match (language, rest.chars().next()?) {
        (Python, _) if rest.starts_with("\"\"\"") || rest.starts_with("'''") => {
            quoted(rest, &rest[..3], true)
        }
        (Rust, 'r') => {
            let hashes = rest[1..].len() - rest[1..].trim_start_matches('#').len();
            rest[1 + hashes..].strip_prefix('"')?;
            raw(hashes + 2, &format!("\"{}", "#".repeat(hashes)))
        }
        // A lifetime.
        (Rust, '\'') if !rest.starts_with("'\\") && rest.chars().nth(2) != Some('\'') => {
            return None;
        }
        (_, '"' | '\'') => quoted(rest, &rest[..1], language == Rust),
        (Go, '`') => raw(1, "`"),
        (JavaScript, '`') => template(rest),
        (JavaScript, '/') if "(,=:[!&|?{;".contains(last) => quoted(rest, "/", false),
        _ => return None,
    })
}

fn quoted<'a>(rest: &'a str, quote: &str, spans_lines: bool) -> Option<&'a str> {
    let mut chars = rest.char_indices().skip(quote.len());
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '\n' if !spans_lines => return None,
            _ if rest[at..].starts_with(quote) => return Some(&rest[..at + quote.len()]),
            _ => {}
        }
    }
    None
}

fn template(rest: &str) -> Option<&str> {
    let (mut chars, mut depth) = (rest.char_indices().skip(1), 0_usize);
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '{' if depth > 0 || rest[..at].ends_with('$') => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            '`' if depth == 0 => return Some(&rest[..=at]),
            _ => {}
        }
    }
    None
}

/// A stretch of an outline whose brackets match.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    outline: &'a Outline<'a>,
    start: usize,
    end: usize,
}

impl<'a> Piece<'a> {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn text(self) -> &'a str {
        &self.outline.text[self.range()]
    }

    /// Without its comments and the content of its literals.
    pub fn code(self) -> &'a str {
        &self.outline.code[self.range()]
    }

    /// The column at which it starts.
    pub(super) fn indent(self) -> usize {
        self.start - self.outline.text[..self.start].rfind('\n').map_or(0, |at| at + 1)
    }

    /// What lies in `range` of it, without the blanks and comments at either end.
    fn part(self, range: Range<usize>) -> Self {
        let code = self.code()[range.clone()].trim_start();
        let start = self.start + range.end - code.len();
        Self { start, end: start + code.trim_end().len(), ..self }
    }

    /// Each character that is outside all brackets, or is one of the outermost.
    fn outermost(self) -> impl Iterator<Item = (usize, char)> + 'a {
        let mut depth = 0_usize;
        self.code().char_indices().filter(move |(_, c)| {
            depth = depth.saturating_sub(")]}".contains(*c).into());
            let outside = depth == 0;
            depth += usize::from("([{".contains(*c));
            outside
        })
    }

    /// The parts between those of `marks` that are outside all brackets.
    pub(super) fn split(self, marks: &str) -> Vec<Self> {
        let ends = self.outermost().filter(|(_, c)| marks.contains(*c)).map(|(at, _)| at);
        let mut start = 0;
        let cut = |end| self.part(std::mem::replace(&mut start, end + 1)..end);
        let parts = ends.chain([self.code().len()]).map(cut);
        parts.filter(|part| part.start < part.end).collect()
    }

    /// In Python, every logical line, however deep it is indented. In Rust, items with their attributes.
    pub fn statements(self) -> Vec<Self> {
        match self.outline.language {
            Language::Python => self.split("\n"),
            Language::JavaScript | Language::Go => self.split(";\n"),
            Language::Rust => self.items(),
        }
    }

    fn items(self) -> Vec<Self> {
        let (code, mut start, mut items) = (self.code(), 0, Vec::new());
        for (at, c) in self.outermost() {
            let goes_on = || {
                let next = code[at + 1..].trim_start();
                next.starts_with(|c: char| c != '#' && !c.is_alphabetic())
                    || next.starts_with("else ")
            };
            let is_inner_attribute = || code[start..].trim_start().starts_with("#!");
            if c == ';' || (c == '}' && !goes_on()) || (c == ']' && is_inner_attribute()) {
                items.push(self.part(start..at + 1));
                start = at + 1;
            }
        }
        items.extend(Some(self.part(start..code.len())).filter(|rest| rest.start < rest.end));
        items
    }

    /// If it ends in a group that `open` starts: what comes before that, and what is in it.
    pub(super) fn ending_in(self, open: char) -> Option<(Self, Self)> {
        let brackets: Vec<_> = self.outermost().filter(|(_, c)| "()[]{}".contains(*c)).collect();
        let [.., (start, found), (end, _)] = brackets[..] else { return None };
        (found == open && end + 1 == self.code().len())
            .then(|| (self.part(0..start), self.part(start + 1..end)))
    }

    pub(super) fn words(self) -> impl Iterator<Item = &'a str> {
        words(self.code())
    }
}

pub(super) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).filter(|w| !w.is_empty())
}
