//! Rust keeps tests in the same file as the code, so its files are swapped by halves.

use crate::suite::{Language, Outline, Piece};

/// A file's code, and the top-level items that only a test build has; `None` if tests lie deeper.
pub(super) fn halves(source: &str) -> Option<(String, String)> {
    let outline = Outline::new(Language::Rust, source)?;
    let (mut code, mut tests, mut taken) = (String::new(), String::new(), 0);
    for item in outline.whole().statements() {
        if !is_for_tests(item) {
            if has_test(item.code()) {
                return None;
            }
            continue;
        }
        let before = without_closing_docs(&source[taken..item.range().start]);
        code.push_str(before);
        tests.extend([item.text(), "\n"]);
        taken = item.range().end;
    }
    code.push_str(&source[taken..]);
    Some((code, tests))
}

/// The code of one version of a file with the tests of another.
pub(super) fn splice(code_from: &str, tests_from: &str) -> Option<String> {
    Some(format!("{}\n{}", halves(code_from)?.0, halves(tests_from)?.1))
}

fn has_test(code: &str) -> bool {
    ["#[test]", "::test]", "::test("].iter().any(|mark| {
        let is_attribute =
            |at| code[..at].rsplit(['\n', ' ']).next().is_some_and(|s: &str| s.starts_with("#["));
        code.match_indices(mark).any(|(at, _)| mark.starts_with('#') || is_attribute(at))
    })
}

fn is_for_tests(item: Piece) -> bool {
    let head = item.code().split('{').next().unwrap_or_default();
    let is_marked = ["#[cfg(test)]", "#[cfg(all(test,"].iter().any(|mark| head.contains(mark));
    // A macro has to stay above its uses.
    let is_macro = head.contains("macro_use") || head.contains("macro_rules");
    head.starts_with("#[") && (is_marked || has_test(head)) && !is_macro
}

/// A doc comment with no item after it does not compile.
fn without_closing_docs(text: &str) -> &str {
    let is_doc = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with("///");
    let docs: usize = text.split_inclusive('\n').rev().take_while(is_doc).map(str::len).sum();
    &text[..text.len() - docs]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_module_splits_off_wherever_and_however_it_is_written() {
        for tests in [
            "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n    }\n}\n",
            "#[cfg(test)]\n#[allow(unused)]\npub(crate) mod tests { const A: &str = r#\"{\n}\"#; }\n",
            "#[cfg(all(test, unix))]\nmod tests;\n",
            "#[test]\nfn loose() {}\n",
        ] {
            let source = format!("#![no_std]\n/// Why.\n{tests}const A: T = T {{ a: '}}' }};\n");
            let code = "#![no_std]\n\nconst A: T = T { a: '}' };\n";
            assert_eq!(halves(&source), Some((code.into(), tests.into())));
        }
        assert_eq!(halves("fn f() {}\n"), Some(("fn f() {}\n".into(), String::new())));
    }

    #[test]
    fn tests_inside_the_code_do_not() {
        assert_eq!(
            halves("mod cart {\n    #[cfg(test)]\n    mod tests { #[test] fn a() {} }\n}"),
            None
        );
        assert_eq!(halves("fn open() {"), None);
    }
}
