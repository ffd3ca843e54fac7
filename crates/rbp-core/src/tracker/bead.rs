//! A task as stored, in rbp's terms. Each store maps this to and from bd's record.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Grade;
use crate::plan::{Check, Format, Tier};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Bead {
    pub id: String,
    pub parent: Option<String>,
    pub title: String,
    pub description: String,
    pub acceptance: Vec<String>,
    /// What people and other tools wrote in the notes; rbp's own part is [`Standing`].
    pub notes: String,
    pub priority: u8,
    pub status: Status,
    /// Bead ids that must be closed or pending first.
    pub depends_on: Vec<String>,
    /// Bead ids that come first unless they are parked.
    pub after: Vec<String>,
    /// Present on a plan's bead, and on any other epic.
    pub plan: Option<PlanFacts>,
    pub facts: Facts,
    pub standing: Standing,
}

impl Bead {
    /// Closed or pending: its work is in the tree, and what depends on it may start.
    pub fn has_landed(&self) -> bool {
        matches!(self.status, Status::Closed | Status::Pending)
    }

    /// What a person calls it: its key in the plan, or else its id.
    pub fn name(&self) -> &str {
        self.facts.key.as_deref().unwrap_or(&self.id)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    #[default]
    Open,
    InProgress,
    /// Its work has landed and later tasks go on, but it is not closed.
    Pending,
    /// Out of attempts, given up by the agent, manual, or put on hold in the tracker.
    Parked,
    Closed,
}

/// What the plan says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PlanFacts {
    pub format: Format,
    pub source: Option<String>,
    pub context: String,
    pub test_command: Option<String>,
    pub done_check: Option<Check>,
}

/// What the plan says of one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Facts {
    /// Its id in the plan; a bead made by hand has none.
    pub key: Option<String>,
    /// Its place in the plan, counted through tasks and subtasks.
    pub order: u32,
    /// Its parent is a task, not the plan.
    pub subtask: bool,
    pub ui: Ui,
    pub manual: bool,
    pub optional: bool,
    pub files: Vec<String>,
    pub tests: Vec<String>,
    pub check: Option<Check>,
    pub tier: Option<Tier>,
    /// The priority that the plan gave, so that one set in the tracker outlasts the next import.
    pub planned_priority: Option<u8>,
    /// It was taken out of the plan unfinished. While it is closed, a board leaves it out.
    pub removed: bool,
    /// It was taken out of the plan after its work had landed, so its key may now be another's.
    pub retired: bool,
    /// Those of `depends_on` that people added in the tracker, and only they can remove.
    #[serde(skip)]
    pub added_edges: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ui {
    #[default]
    No,
    /// Playwright runs where the project has it.
    Keyword,
    /// It cannot close without Playwright.
    Required,
}

/// What the loop and the gate have found so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Standing {
    pub attempts: u32,
    pub evidence: Option<Grade>,
    /// One line: why it is pending or parked, or its close reason.
    pub reason: Option<String>,
    /// What a pending task waits for.
    pub wait: Option<Wait>,
    /// The hash of its proof file.
    pub proof: Option<String>,
    /// The proof or the last refusal as a person reads it in `bd show`.
    pub account: Option<String>,
    /// The last refusal, which leads the next prompt.
    pub failure: Option<String>,
    /// The end of what the agent said in its last turn.
    pub learned: Option<String>,
    /// The branch that keeps a parked task's work.
    pub branch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Wait {
    /// Tests that it added still fail; later steps owe them.
    OwedTests,
    /// It changed nothing, and closes with its parent.
    Parent,
    /// The project has no test yet; it closes with the first passing suite.
    FirstTests,
    /// It is proved, but one of its subtasks is still pending.
    Subtasks,
    /// Only a person can judge it.
    Review,
}
