//! What to run on a tree, and what came of it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::Check;
use crate::process::Ending;

/// The commands that gate a task, fixed before the agent starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Commands {
    pub typecheck: Option<String>,
    pub lint: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    /// A person chose `test`, so its exit code counts even where it gives no per-test report.
    pub test_configured: bool,
    /// Where the test command writes a JUnit report of its own, relative to the project.
    pub junit: Option<String>,
    pub playwright: Option<String>,
    pub checks: Vec<Check>,
}

impl Commands {
    /// Each command and check as a person reads it, in the order run.
    pub fn lines(&self) -> Vec<String> {
        let lines = [&self.typecheck, &self.lint, &self.build, &self.test, &self.playwright];
        lines
            .into_iter()
            .flatten()
            .cloned()
            .chain(self.checks.iter().map(Check::to_string))
            .collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Report {
    /// One for each command, in the order run.
    pub steps: Vec<Step>,
    pub tests: Vec<Test>,
    /// Files or packages that did not load or compile. These are not tests.
    pub broken: Vec<Broken>,
    /// Why the list of tests cannot be trusted to be whole, such as an exit in mid-run.
    pub cut_short: Vec<String>,
    /// Advice for the user, such as a reporter setting that keeps rbp from seeing each test.
    pub advice: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub kind: StepKind,
    pub command: String,
    pub ending: Ending,
    pub passed: bool,
    /// A runner gave a per-test report, even one with no tests in it.
    pub reported: bool,
    /// The end of its output, without terminal escapes.
    pub tail: String,
    pub millis: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepKind {
    Typecheck,
    Lint,
    Build,
    Test,
    Playwright,
    Check,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Test {
    /// Unique in a report, readable, and the same in every checkout and after unrelated edits.
    pub id: String,
    /// The file that defines it, relative to the project, where that can be known.
    pub file: Option<String>,
    pub outcome: Outcome,
    /// [`StepKind::Test`], [`StepKind::Playwright`] or [`StepKind::Check`].
    pub step: StepKind,
    /// The start of the failure message; empty unless it failed.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    /// Skipped, ignored, todo or expected to fail.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Broken {
    /// A file or a package's folder, relative to the project; empty when the whole build failed.
    pub path: String,
    /// The files that the errors point at.
    pub blames: Vec<String>,
    pub message: String,
}

impl Report {
    pub fn by_id(&self) -> BTreeMap<&str, &Test> {
        self.tests.iter().map(|test| (test.id.as_str(), test)).collect()
    }

    pub fn with(&self, outcome: Outcome) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(move |test| test.outcome == outcome)
    }

    /// Every command passed, and a whole report holds no failure.
    pub fn passed(&self) -> bool {
        self.steps.iter().all(|step| step.passed)
            && self.broken.is_empty()
            && self.cut_short.is_empty()
            && self.with(Outcome::Failed).next().is_none()
    }
}
