//! Runs the project's commands and reads each test's outcome. One file a test runner.

mod report;

pub(crate) use report::{Broken, Commands, Outcome, Report, Step, StepKind, Test};
