//! Rust keeps tests in the same file as the code, so its files are swapped by halves.

/// The code and the closing `#[cfg(test)] mod ... { }` of a file; `None` if tests lie anywhere else.
pub(super) fn halves(source: &str) -> Option<(&str, &str)> {
    let is_test = |text: &str| text.contains("#[test]") || text.contains("::test]");
    let mut starts = source.match_indices("#[cfg(test)]").map(|(start, _)| start);
    let start = starts.find(|&start| {
        let (before, rest) = source.split_at(start);
        let item = rest["#[cfg(test)]".len()..].trim_start();
        let opens = item.lines().next().is_some_and(|line| line.contains('{'));
        (before.is_empty() || before.ends_with('\n')) && item.starts_with("mod ") && opens
    });
    let (code, tests) = source.split_at(start.unwrap_or(source.len()));
    let closings = tests.lines().filter(|line| line.starts_with('}')).count();
    let ends_the_file = closings <= 1 && (tests.is_empty() || tests.trim_end().ends_with('}'));
    let follows = tests.trim_end().lines().rev().skip(1).any(|line| line.starts_with('}'));
    (!is_test(code) && ends_the_file && !follows).then_some((code, tests))
}

/// The code of one version of a file with the tests of another.
pub(super) fn splice(code_from: &str, tests_from: &str) -> Option<String> {
    Some(format!("{}\n{}", halves(code_from)?.0, halves(tests_from)?.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TESTS: &str = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n    }\n}\n";

    #[test]
    fn a_closing_test_module_splits_off() {
        assert_eq!(halves(&format!("fn f() {{\n}}\n{TESTS}")), Some(("fn f() {\n}\n", TESTS)));
        assert_eq!(halves("fn f() {}\n"), Some(("fn f() {}\n", "")));
    }

    #[test]
    fn tests_among_the_code_do_not() {
        assert_eq!(halves(&format!("{TESTS}fn after() {{\n}}\n")), None);
        assert_eq!(halves(&format!("{TESTS}fn after() {{}}\n")), None);
        assert_eq!(halves("#[test]\nfn loose() {}\n"), None);
    }
}
