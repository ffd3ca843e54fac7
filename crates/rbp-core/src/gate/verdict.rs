//! What the gate can say. `messages` puts it into words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::brief::{Debt, TestRef};
use crate::config::Grade;
use crate::suite::{Broken, Step, StepKind};
use crate::tracker::Wait;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// The work may land. It closes the task unless [`Findings::wait`] says otherwise.
    Proved(Findings),
    NeedsReview(Findings, Vec<Concern>),
    Refused(Vec<Reason>),
}

/// What the gate established. Landing takes one, and only the gate makes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Findings {
    /// `None` while there is nothing to grade.
    pub grade: Option<Grade>,
    pub wait: Option<Wait>,
    pub steps: Vec<StepResult>,
    pub counts: Counts,
    pub red_green: Vec<TestRef>,
    pub added: Vec<TestRef>,
    /// Test files that were edited or removed.
    pub changed_tests: Vec<String>,
    /// Tests that are gone, whose old form still passes.
    pub retired: Vec<String>,
    /// What must pass before this task closes.
    pub owes: Vec<Debt>,
    /// Tests that passed once, and that an owed test keeps from running.
    pub hidden: Vec<TestRef>,
    pub allowances: Vec<Allowance>,
    #[serde(skip)]
    pub(super) sealed: (),
}

impl Findings {
    /// The old tests that the work was allowed to drop or change.
    pub fn altered(&self) -> impl Iterator<Item = &String> {
        let changed = self.allowances.iter().flat_map(|allowance| match allowance {
            Allowance::ChangedExpectation(tests) | Allowance::Inconclusive(tests) => &tests[..],
            _ => &[],
        });
        self.retired.iter().chain(changed)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct StepResult {
    pub kind: StepKind,
    pub command: String,
    pub exit_code: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

/// Something that the gate let through on purpose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "items", rename_all = "snake_case")]
pub(crate) enum Allowance {
    Owed(Vec<String>),
    KnownFailing(Vec<String>),
    Flaky(Vec<String>),
    /// Tests that now expect something else, where the task or the settings allow it.
    ChangedExpectation(Vec<String>),
    /// Tests whose old form does not build with the work.
    Inconclusive(Vec<String>),
    NoTestsYet,
    NotBrowserChecked,
    UnchangedSubtask,
    NoBase,
}

impl Allowance {
    /// The tests, files and commands that it lets fail.
    pub fn excused(&self) -> Option<&[String]> {
        match self {
            Self::Owed(names) | Self::KnownFailing(names) | Self::Flaky(names) => Some(names),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reason {
    CommandFailed(Step),
    /// Each test with the start of its message, and how many of them failed on base too.
    TestsFail(Vec<(String, String)>, usize),
    DoesNotLoad(Broken),
    NoTestRan,
    ReportVanished(String),
    CutShort(String),
    FailingTestGone(Vec<String>),
    FailingTestSkipped(Vec<String>),
    PassesOnlyEdited(Vec<String>),
    TestChangesForbidden(Vec<String>),
    ScriptRewritten(String),
    NamedTestMissing(String),
    NamedTestIdle(String),
    NeedsPlaywright,
    NothingChanged,
    EditedSettings(String),
    HookRejected(String),
    /// What one of the passes after the gate holds against the work.
    PassRefused(String),
    /// The turn ended badly, and nothing went from red to green to make up for it.
    TurnCutOff(String),
    /// The agent was to name its task: what it said, and the tasks on offer.
    NoTaskNamed(Option<String>, Vec<String>),
    /// Work from a branch or a worktree does not merge; these paths conflict.
    Conflict(Vec<String>),
}

impl Reason {
    /// The tests that it says are gone, skipped or bent.
    pub fn lost(&self) -> &[String] {
        match self {
            Self::FailingTestGone(tests)
            | Self::FailingTestSkipped(tests)
            | Self::PassesOnlyEdited(tests)
            | Self::TestChangesForbidden(tests) => tests,
            Self::ReportVanished(name) | Self::ScriptRewritten(name) => std::slice::from_ref(name),
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Concern {
    TestsGone(Vec<String>),
    TestsSkipped(Vec<String>),
    SkippedTestsGone(Vec<String>),
    ExpectsSomethingElse(Vec<String>),
    /// Tests that failed, were edited, and pass, where their old form cannot settle the matter.
    EditedAfterFailing(Vec<String>),
    MarkedAsFailing(String),
    CanForgeAPass(String, String),
    ScriptRewritten(String),
    IgnoredByGit(String),
    PassWithoutTheChange(Vec<String>),
    NamedFilesUntouched(Vec<String>),
    Unchanged(String),
    UnchangedSubtask,
    CheckNeverRed(String),
    BelowLeastGrade {
        got: Grade,
        least: Grade,
    },
}

impl Concern {
    /// The tests that it says are gone, skipped or bent, or the file that may have bent them.
    pub fn lost(&self) -> &[String] {
        match self {
            Self::TestsGone(tests)
            | Self::TestsSkipped(tests)
            | Self::ExpectsSomethingElse(tests)
            | Self::EditedAfterFailing(tests) => tests,
            Self::MarkedAsFailing(file) | Self::CanForgeAPass(file, _) => {
                std::slice::from_ref(file)
            }
            _ => &[],
        }
    }
}
