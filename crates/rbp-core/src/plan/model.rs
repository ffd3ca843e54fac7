//! A plan as data. Its JSON form is a public contract.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Plan {
    pub version: u32,
    /// The plan's bead, once imported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub format: Format,
    /// The file it was read from, relative to the project where it lies inside.
    pub source: Option<String>,
    pub title: String,
    pub description: String,
    /// Background that every task's prompt carries, such as a story's Dev Notes.
    pub context: String,
    pub test_command: Option<String>,
    /// Must fail before the work and pass after it for the plan to close.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done_check: Option<Check>,
    pub tasks: Vec<Task>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            version: 1,
            id: None,
            format: Format::Json,
            source: None,
            title: String::new(),
            description: String::new(),
            context: String::new(),
            test_command: None,
            done_check: None,
            tasks: Vec::new(),
        }
    }
}

impl Plan {
    /// Every task and subtask in plan order, each with its depth from 0.
    pub fn walk(&self) -> impl Iterator<Item = (usize, &Task)> {
        let mut stack: Vec<_> = self.tasks.iter().rev().map(|task| (0, task)).collect();
        std::iter::from_fn(move || {
            let (depth, task) = stack.pop()?;
            stack.extend(task.subtasks.iter().rev().map(|subtask| (depth + 1, subtask)));
            Some((depth, task))
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// A quick-plan spec.
    Spec,
    Bmad,
    Speckit,
    Kiro,
    Openspec,
    Checklist,
    /// `prd.json`, as an object or an array.
    Ralph,
    /// `backlog.json`.
    Phoenix,
    /// Plan JSON.
    #[default]
    Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Task {
    /// The task's bead, once imported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Its id in the plan, unique at every depth.
    pub key: String,
    pub title: String,
    pub description: String,
    pub done: bool,
    /// It has no checkbox or check of its own and every subtask is ticked, which stands for a tick.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub subtasks_done: bool,
    /// 0 (first) to 4, as in Beads.
    pub priority: u8,
    /// Declared dependencies: these must be closed or pending first.
    pub depends_on: Vec<String>,
    /// Order that the document only implies; it also gives way to a parked task.
    pub after: Vec<String>,
    /// Tagged `[UI]`, or holding a UI keyword.
    pub ui: bool,
    /// Tagged `[UI]`: it cannot close without Playwright.
    pub ui_required: bool,
    pub manual: bool,
    pub optional: bool,
    pub files: Vec<String>,
    pub tests: Vec<String>,
    pub acceptance: Vec<String>,
    pub check: Option<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    pub subtasks: Vec<Task>,
}

impl Default for Task {
    fn default() -> Self {
        Self {
            id: None,
            key: String::new(),
            title: String::new(),
            description: String::new(),
            done: false,
            subtasks_done: false,
            priority: 2,
            depends_on: Vec::new(),
            after: Vec::new(),
            ui: false,
            ui_required: false,
            manual: false,
            optional: false,
            files: Vec::new(),
            tests: Vec::new(),
            acceptance: Vec::new(),
            check: None,
            tier: None,
            subtasks: Vec::new(),
        }
    }
}

/// A task's own test of being done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Check {
    /// A shell command that exits 0.
    Shell(String),
    Probe(Probe),
}

/// A check given as data, which needs no shell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Probe {
    CommandExit { target: Vec<String>, expect: i32, cwd: Option<String>, timeout_secs: Option<u64> },
    FileSha256 { target: String, expect: String },
    RegexInFile { target: String, expect: String },
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shell(line) => f.write_str(line),
            Self::Probe(Probe::CommandExit { target, expect, .. }) => {
                let words: Vec<_> = target.iter().map(|w| crate::text::shell_quote(w)).collect();
                f.write_str(&words.join(" "))?;
                if *expect == 0 { Ok(()) } else { write!(f, " (must exit {expect})") }
            }
            Self::Probe(Probe::FileSha256 { target, expect }) => {
                write!(f, "{target} has SHA-256 {expect}")
            }
            Self::Probe(Probe::RegexInFile { target, expect }) => {
                write!(f, "{target} matches /{expect}/")
            }
        }
    }
}

/// How strong a model a task gets.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Tier {
    Low,
    Standard,
    Thorough,
}
