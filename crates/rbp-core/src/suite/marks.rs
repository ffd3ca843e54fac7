//! Marks that turn a failing test into a passing or excused one under the same id.

use super::layout::is_js;

/// How many tests in this file are marked as expected to fail.
pub(crate) fn expected_failure_marks(path: &str, text: &str) -> usize {
    let count = |marks: &[&str]| {
        let code = code_only(path, text);
        marks.iter().map(|mark| code.matches(mark).count()).sum()
    };
    if is_js(path) {
        count(&JS_MARKS)
    } else if path.ends_with(".py") {
        count(&[".xfail", "@xfail", "expectedFailure"])
    } else if path.ends_with(".rs") {
        count(&["#[should_panic", ",should_panic"])
    } else {
        0
    }
}

const JS_MARKS: [&str; 13] = [
    ".failing(",
    ".failing.",
    ".failingIf(",
    ".fails(",
    ".fails.",
    "test.fail(",
    "test.fail.",
    "testInfo.fail(",
    "info().fail(",
    "{fails:true",
    ",fails:true",
    ".expectFailure(",
    "expectFailure:",
];

/// `text` without whitespace, or lines that are comments.
pub(super) fn code_only(path: &str, text: &str) -> String {
    let comment: &[&str] = if path.ends_with(".py") { &["#"] } else { &["//", "/*", "* "] };
    let is_code = |line: &&str| !comment.iter().any(|start| line.trim_start().starts_with(start));
    text.lines().filter(is_code).flat_map(str::split_whitespace).collect()
}
