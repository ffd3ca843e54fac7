//! Tells a test file that only gained tests from one whose old tests may have been weakened.
//!
//! The answer spares a suite run, so anything that is not plainly harmless gets a no.

use std::collections::HashSet;

use super::imports::{Import, imports};
use super::layout::is_test_word;
use super::outline::{Language, Outline, Piece, words};

/// Runners lift these above every test of the file, wherever they stand.
const HOISTED: [&str; 3] = [".mock(", ".unmock(", ".hoisted("];
/// pytest calls what has such a name, whoever defined it.
const HOOK_STARTS: [&str; 4] = ["setup", "teardown", "pytest_", "pytestmark"];

/// All of `old` is kept, and `new` adds only test cases after the last old one, and imports of new
/// names. Such a change can do no more to the old tests than a new test file could.
pub(crate) fn only_gained_tests(path: &str, old: &str, new: &str) -> bool {
    let Some(language) = Language::of(path) else { return false };
    let (Some(old), Some(new)) = (Outline::new(language, old), Outline::new(language, new)) else {
        return false;
    };
    let growth = Growth { path, language, taken: old.whole().words().collect() };
    growth.block(old.whole(), new.whole())
}

struct Growth<'a> {
    path: &'a str,
    language: Language,
    /// Every word of the old file. A new name that is one of these might shadow it.
    taken: HashSet<&'a str>,
}

#[derive(Default)]
struct Block<'a> {
    /// Each with the number of other statements before it.
    imports: Vec<(usize, Import)>,
    others: Vec<Piece<'a>>,
}

fn same(old: &Piece, new: &Piece) -> bool {
    old.text() == new.text() && old.indent() == new.indent()
}

impl Growth<'_> {
    fn read<'a>(&self, source: Piece<'a>) -> Block<'a> {
        let mut block = Block::default();
        for statement in source.statements() {
            let is_local = self.language == Language::Python && statement.indent() > 0;
            match imports(self.language, statement).filter(|_| !is_local) {
                Some(found) => {
                    block.imports.extend(found.into_iter().map(|one| (block.others.len(), one)))
                }
                None => block.others.push(statement),
            }
        }
        block
    }

    fn block(&self, old: Piece, new: Piece) -> bool {
        let (mut old, mut new) = (self.read(old), self.read(new));
        // `unittest.main()` stays at the end.
        let guard = old.others.iter().rposition(|line| line.code().starts_with("if __name__"));
        for line in old.others.split_off(guard.unwrap_or(old.others.len())).iter().rev() {
            if !new.others.pop().is_some_and(|other| same(line, &other)) {
                return false;
            }
        }
        let Some((kept, added)) = new.others.split_at_checked(old.others.len()) else {
            return false;
        };
        let holds = |(at, (old, new)): (usize, (&Piece, &Piece))| {
            same(old, new) || (at + 1 == kept.len() && self.group_grew(*old, *new))
        };
        self.imports_grew(&old, &new)
            && old.others.iter().zip(kept).enumerate().all(holds)
            && self.are_tests(added, kept)
    }

    fn imports_grew(&self, old: &Block, new: &Block) -> bool {
        let mut missing = old.imports.iter().peekable();
        let mut added = new.imports.iter().filter(|one| missing.next_if_eq(one).is_none());
        added.all(|(_, import)| self.is_harmless(import)) && missing.next().is_none()
    }

    fn is_harmless(&self, import: &Import) -> bool {
        let is_hook = |name: &str| HOOK_STARTS.iter().any(|s| name.to_lowercase().starts_with(s));
        // Loading a test's helper may register a mock, a hook or a fixture for the whole file.
        let is_helper = match self.language {
            Language::JavaScript => {
                let own = import.source.contains('/');
                import.source.starts_with("./") && self.path.split('/').any(is_test_word)
                    || own && import.source.split(['/', '.']).any(is_test_word)
            }
            Language::Python => {
                import.source.starts_with('.') || import.source.split('.').any(is_test_word)
            }
            Language::Go => return !import.item.starts_with(['_', '.']),
            Language::Rust => false,
        };
        !is_helper && import.name().is_some_and(|name| self.is_new(name) && !is_hook(name))
    }

    fn is_new(&self, name: &str) -> bool {
        !self.taken.contains(name)
    }

    /// The same `describe` or `mod`, with more tests at its end.
    fn group_grew(&self, old: Piece, new: Piece) -> bool {
        let opened = |group| match self.language {
            Language::JavaScript => described(group),
            Language::Rust => {
                Piece::ending_in(group, '{').filter(|(head, _)| head.words().any(|w| w == "mod"))
            }
            Language::Python | Language::Go => None,
        };
        let Some(((old_head, before), (new_head, after))) = opened(old).zip(opened(new)) else {
            return false;
        };
        let title = |group: Piece, head: Piece| {
            group.text()[..head.range().end - group.range().start].to_owned()
        };
        title(old, old_head) == title(new, new_head) && self.block(before, after)
    }

    fn are_tests(&self, added: &[Piece], kept: &[Piece]) -> bool {
        let is_hoisted = |piece: &Piece| HOISTED.iter().any(|mark| piece.code().contains(mark));
        match self.language {
            Language::JavaScript => {
                added.iter().all(|new| is_js_test(*new, false) && !is_hoisted(new))
            }
            Language::Python => self.are_python_tests(added, kept),
            Language::Go => added.iter().all(|function| {
                let name = function.code().strip_prefix("func ").unwrap_or_default();
                name.starts_with("Test") && !name.starts_with("TestMain")
            }),
            Language::Rust => added.iter().all(|item| {
                let (marks, rest) = item.code().split_once("fn ").unwrap_or_default();
                ["#[test]", "::test]", "::test("].iter().any(|mark| marks.contains(mark))
                    && !marks.contains('{')
                    && words(rest).next().is_some_and(|name| self.is_new(name))
            }),
        }
    }

    /// Test functions, methods of the last class, and test classes; none may extend an old body.
    fn are_python_tests(&self, added: &[Piece], kept: &[Piece]) -> bool {
        let last = kept.iter().rposition(|line| line.indent() == 0).map(|at| &kept[at..]);
        let mut members = match last {
            Some([class, first, ..]) if class.code().starts_with("class ") => first.indent(),
            _ => 0,
        };
        let (mut in_new_class, mut function) = (false, None);
        added.iter().all(|line| {
            let (code, indent) = (line.code(), line.indent());
            if function.is_some_and(|function| indent > function) {
                return true;
            }
            function = None;
            if indent == 0 {
                (in_new_class, members) = (false, 0);
            } else if indent != members && !in_new_class {
                return false;
            }
            match line.words().filter(|word| *word != "async").take(2).collect::<Vec<_>>()[..] {
                _ if code.starts_with('@') => code.starts_with("@pytest.mark.") || in_new_class,
                ["def", name] => {
                    function = Some(indent);
                    in_new_class || (name.starts_with("test") && self.is_new(name))
                }
                ["class", name] if indent == 0 => {
                    in_new_class = true;
                    name.contains("Test") && self.is_new(name) && code.ends_with(':')
                }
                _ => in_new_class && is_literal(*line),
            }
        })
    }
}

fn is_literal(piece: Piece) -> bool {
    piece.code().chars().all(|c| c == '"') || piece.code().parse::<u64>().is_ok()
}

/// Evaluating it runs nothing.
fn is_function(piece: Piece) -> bool {
    let code = piece.code().strip_prefix("async").unwrap_or(piece.code()).trim_start();
    let (head, _) = code.split_once("=>").unwrap_or(("?", ""));
    let head = head.trim_end();
    let parameters = head.strip_prefix('(').and_then(|head| head.strip_suffix(')'));
    parameters.map_or(words(head).eq([head]), |list| !list.contains(['(', ')']))
        || (words(code).next() == Some("function") && piece.ending_in('{').is_some())
}

/// For `describe("title", () => { ... })`: the callback's head, and its body.
fn described(call: Piece<'_>) -> Option<(Piece<'_>, Piece<'_>)> {
    let (callee, arguments) = call.ending_in('(')?;
    let [title, callback] = arguments.split(",")[..] else { return None };
    let (head, body) = callback.ending_in('{')?;
    let is_whole = head.code().ends_with("=>") || head.code().starts_with("function");
    (["describe", "suite", "test.describe"].contains(&callee.code())
        && is_literal(title)
        && is_function(callback)
        && is_whole)
        .then_some((head, body))
}

/// A new `describe` may have hooks and variables, which the old tests are outside of.
fn is_js_test(statement: Piece, in_new_group: bool) -> bool {
    if let Some((_, body)) = described(statement) {
        return body.statements().into_iter().all(|inner| is_js_test(inner, true));
    }
    let is_inert = |code: &str| !code.contains(['(', '`', '=']);
    if let Some(("let" | "const", declared)) = statement.code().split_once(' ') {
        return in_new_group && is_inert(&declared.replacen('=', "", 1));
    }
    let Some((callee, arguments)) = statement.ending_in('(') else { return false };
    let defines = match callee.ending_in('(') {
        Some((each, table)) => {
            ["test.each", "it.each"].contains(&each.code()) && is_inert(table.code())
        }
        None if ["beforeEach", "afterEach"].contains(&callee.code()) => in_new_group,
        None => ["test", "it"].contains(&callee.code()),
    };
    defines && arguments.split(",").into_iter().all(|one| is_literal(one) || is_function(one))
}
