//! `.rbp/proofs/<id>.json`: what the gate ran and found, committed with the work.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LedgerMark, PassRecord};
use crate::agent::Usage;
use crate::config::Grade;
use crate::error::{Error, Exit, Result};
use crate::gate::{Brief, Debt, Findings};
use crate::git::{Change, Oid};
use crate::suite::Commands;
use crate::tracker::{Bead, Status, Wait};
use crate::{event, files, text};

pub(crate) const FOLDER: &str = ".rbp/proofs";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Proof {
    pub version: u32,
    pub id: String,
    pub key: Option<String>,
    pub title: String,
    pub basis: Basis,
    pub time: String,
    /// The commit that the work started from; none in an empty repository.
    pub start: Option<Oid>,
    /// A person committed some of the work, so `start` lies further back than this commit's parent.
    pub by_hand: bool,
    /// Made over uncommitted changes, so a clone may not be able to replay it.
    pub local: bool,
    pub commands: Commands,
    /// The task is closed unless these say what it waits for.
    #[serde(flatten)]
    pub findings: Findings,
    /// What a person has to judge, or has judged.
    pub concerns: Vec<String>,
    /// That person's reason.
    pub approved: Option<String>,
    /// The optional passes that followed the gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passes: Vec<PassRecord>,
    pub changes: Vec<Change>,
    pub brief: Brief,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub attempts: u32,
    pub usage: Usage,
    pub ledger: LedgerMark,
}

/// What this version of a proof rests on, which says how to replay it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    /// The gate's verdict on the work since `start`.
    Work,
    /// The suite at this commit: for a parent, a plan, or a pending task whose wait is over.
    Suite,
}

impl Proof {
    /// A proof of `findings`, which only the gate can make.
    pub fn new(bead: &Bead, findings: Findings, commands: Commands, brief: Brief) -> Self {
        Self {
            version: VERSION,
            id: bead.id.clone(),
            key: bead.facts.key.clone(),
            title: bead.title.clone(),
            basis: Basis::Work,
            time: String::new(),
            start: None,
            by_hand: false,
            local: false,
            commands,
            findings,
            concerns: Vec::new(),
            approved: None,
            passes: Vec::new(),
            changes: Vec::new(),
            brief,
            agent: None,
            model: None,
            attempts: bead.standing.attempts,
            usage: Usage::default(),
            ledger: LedgerMark::default(),
        }
    }

    /// Relative to the project.
    pub fn path(id: &str) -> PathBuf {
        Path::new(FOLDER).join(format!("{}.json", text::file_safe(id)))
    }

    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if serde_json::from_slice(bytes).is_ok_and(|file: Versioned| file.version > VERSION) {
            return Err(Error::new(format!("a later release of rbp wrote {}", path.display()))
                .help("upgrade rbp"));
        }
        serde_json::from_slice(bytes).map_err(|error| {
            Error::new(format!("this is not a proof: {error}"))
                .at(path.display(), error.line())
                .with_exit(Exit::Tampered)
        })
    }

    pub fn read(root: &Path, id: &str) -> Result<Option<Self>> {
        let path = root.join(Self::path(id));
        files::read_if_present(&path)?.map(|bytes| Self::parse(&bytes, &path)).transpose()
    }

    /// Line ends aside, so that a checkout which converts them changes no hash.
    pub fn hash(bytes: &[u8]) -> String {
        text::sha256(bytes.iter().copied().filter(|&byte| byte != b'\r').collect::<Vec<_>>())
    }

    /// The file's content, with the secrets taken out of its free text.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut proof = self.clone();
        let commands = &mut proof.commands;
        let lines = [
            &mut commands.typecheck,
            &mut commands.lint,
            &mut commands.build,
            &mut commands.test,
            &mut commands.playwright,
        ];
        let optional =
            lines.into_iter().chain([&mut proof.approved, &mut proof.brief.unchanged]).flatten();
        let steps = proof.findings.steps.iter_mut().map(|step| &mut step.command);
        for free in optional.chain(steps).chain(&mut proof.concerns).chain([&mut proof.title]) {
            *free = event::redact(free);
        }
        let mut bytes = serde_json::to_vec_pretty(&proof).map_err(files::unwritable)?;
        bytes.push(b'\n');
        Ok(bytes)
    }

    pub fn is_closed(&self) -> bool {
        self.findings.wait.is_none()
    }

    pub fn grade(&self) -> Grade {
        self.findings.grade.unwrap_or(Grade::Untested)
    }

    /// One line: what the task waits for, or its close reason.
    pub fn reason(&self, hash: &str) -> String {
        let hidden = self.findings.hidden.iter().map(|test| test.id.as_str());
        let owed = self.findings.owes.iter().map(Debt::name).chain(hidden);
        let line = match self.findings.wait {
            None => return format!("Proved: {}. RBP-Proof: {hash}", self.grade()),
            Some(Wait::OwedTests) => {
                format!("waits for tests to pass: {}", owed.take(5).collect::<Vec<_>>().join(", "))
            }
            Some(Wait::Parent) => "changed nothing, and closes with its parent".into(),
            Some(Wait::FirstTests) => "waits for the project's first passing test".into(),
            Some(Wait::Subtasks) => "waits for a pending subtask".into(),
            Some(Wait::Review) => format!("needs review: {}", self.concerns.join(" ")),
        };
        event::redact(text::head(&text::one_line(&line), 1000))
    }

    /// The proof as a person reads it on the bead.
    pub fn account(&self) -> String {
        let findings = &self.findings;
        let mut lines =
            vec![format!("Verified: {} ({})", self.time, Self::path(&self.id).display())];
        lines.extend(findings.steps.iter().map(|step| {
            let result = if step.exit_code == 0 { "PASS" } else { "FAIL" };
            format!("{}: {result} (exit code {})", text::one_line(&step.command), step.exit_code)
        }));
        let counts = findings.counts;
        lines.push(format!(
            "tests: {} passed, {} failed, {} skipped",
            counts.passed, counts.failed, counts.skipped
        ));
        lines.extend(
            findings.red_green.iter().take(10).map(|test| format!("red to green: {}", test.id)),
        );
        lines.extend(findings.allowances.iter().map(ToString::to_string));
        lines.extend(self.approved.iter().map(|why| format!("approved: {why}")));
        event::redact(&lines.join("\n"))
    }

    /// Gives `bead` the standing that this proof, with this hash, grants it.
    pub fn apply(&self, bead: &mut Bead, hash: &str) {
        bead.status = if self.is_closed() { Status::Closed } else { Status::Pending };
        let standing = &mut bead.standing;
        standing.evidence = self.is_closed().then(|| self.grade());
        standing.reason = Some(self.reason(hash));
        standing.wait = self.findings.wait;
        standing.proof = Some(hash.to_owned());
        standing.account = Some(self.account());
        standing.attempts = standing.attempts.max(self.attempts);
        (standing.failure, standing.branch) = (None, None);
    }
}
