//! Runs the project's commands and reads each test's outcome. One file a test runner.

mod detect;
mod findings;
mod forgery;
mod growth;
mod hooks;
mod imports;
mod inline;
mod junit;
mod layout;
mod manifest;
mod marks;
mod outline;
mod output;
mod probe;
mod report;
mod run;
mod runners;
mod scripts;
#[cfg(test)]
mod tests;

pub(crate) use detect::{detect, detect_build};
pub(crate) use forgery::{forgeries, is_routine, shared_patches};
pub(crate) use growth::only_gained_tests;
pub(crate) use inline::{doctests, example_lines, inline_helpers, inline_tests};
pub(crate) use layout::{FileKind, Layout, is_js, is_plain_data, same_stem};
pub(crate) use marks::expected_failure_marks;
pub(crate) use outline::{Language, Outline, Piece};
pub(crate) use report::{Broken, Commands, Outcome, Report, Step, StepKind, Test};
pub(crate) use run::{RunOptions, run};
pub(crate) use scripts::scripts;
