//! `close-with-proof` as the agent calls it during its turn: the gate's answer, with nothing closed.
//!
//! The loop leaves all that it fixed in a file, so a rehearsal needs neither the lock nor the
//! tracker. The agent can edit that file, and would only fool itself.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::claiming::Held;
use super::closing::{Closing, Decision};
use super::journal::Job;
use super::judging::Refusal;
use super::session::{self, Progress, Session};
use crate::checkout::{Checkout, Guard, GuardedFile, Pin};
use crate::error::{Error, Result};
use crate::event::Sink;
use crate::files;
use crate::gate::{Brief, Gate, Reason, Verdict};
use crate::git::Repo;
use crate::process::interrupt;
use crate::project::Project;
use crate::suite::{Commands, Layout};

#[derive(Serialize, Deserialize)]
pub(super) struct Rehearsal {
    pub version: u32,
    /// The ids and keys by which the agent may call its task.
    pub names: Vec<String>,
    pub pin: Pin,
    pub brief: Brief,
    pub commands: Commands,
    pub bookkeeping: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    pub guard_copies: PathBuf,
    pub guarded: Vec<GuardedFile>,
}

/// In the working tree's scratch folder.
pub(super) const FILE_NAME: &str = "rehearsal.json";

fn file(repo: &Repo) -> PathBuf {
    repo.scratch().join(FILE_NAME)
}

impl Rehearsal {
    pub fn of(session: &Session, job: &Job, held: &Held, guard: &Guard) -> Self {
        let beads = session.beads(&job.ids).into_iter().chain(session.board.ancestors(job.id()));
        Self {
            version: 1,
            names: beads.flat_map(|bead| [bead.id.clone(), bead.name().to_owned()]).collect(),
            pin: held.claim.pin.clone(),
            brief: Brief { failed_before: job.failed_before.clone(), ..held.brief.clone() },
            commands: held.commands.clone(),
            bookkeeping: session::bookkeeping(session.project, &session.board),
            outputs: session.open.claim.iter().flat_map(|claim| claim.outputs.clone()).collect(),
            guard_copies: guard.copies.clone(),
            guarded: guard.files.clone(),
        }
    }

    pub fn offer(&self, repo: &Repo) -> Result<()> {
        files::replace_json(&file(repo), self)
    }

    pub fn withdraw(repo: &Repo) -> Result<()> {
        files::remove_if_present(&file(repo))
    }

    pub fn offered(repo: &Repo) -> Result<Option<Self>> {
        Ok(files::read_if_present(&file(repo))?
            .and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub fn play(
        self,
        project: &Project,
        repo: Repo,
        name: &str,
        sink: &dyn Sink,
    ) -> Result<Closing> {
        let id = self.names.first().cloned().unwrap_or_default();
        if !self.names.iter().any(|own| own == name) {
            return Err(Error::new(format!("{name} is not the task of this turn, which is {id}")));
        }
        interrupt::install();
        let breaches = Guard { copies: self.guard_copies, files: self.guarded }.breaches()?;
        if !breaches.is_empty() {
            let reasons =
                breaches.iter().map(|file| Reason::EditedSettings(file.display().to_string()));
            return Ok(Closing::refused(&id, &Refusal::of(reasons.collect())).rehearsed());
        }
        let mut bench = session::bench(project, &repo, None);
        let mut checkout = Checkout::open(repo, &self.bookkeeping)?;
        checkout.outputs.extend(self.outputs);
        let claim = checkout.claim(self.pin)?;
        let work = checkout.snapshot()?;
        let (layout, observer) = (
            Layout::new(&project.settings.verification.test_files)?,
            Progress { sink, iteration: 0, task: &id },
        );
        let mut gate = Gate {
            checkout: &mut checkout,
            bench: &mut bench,
            layout: &layout,
            observer: &observer,
            runs: 0,
        };
        let (baseline, work) =
            gate.baseline(&work, &claim.pin.base, &self.commands, &self.brief.owed)?;
        let examined = gate.examine(&claim, &work, &self.brief, &self.commands, &baseline)?;
        let closing = match examined.verdict {
            Verdict::Refused(reasons) => {
                Closing::refused(&id, &Refusal { report: examined.report, ..Refusal::of(reasons) })
            }
            Verdict::Proved(findings) => Closing::accepted(&id, &findings, Vec::new()),
            Verdict::NeedsReview(findings, concerns) => Closing {
                verdict: Decision::NeedsReview,
                evidence: None,
                ..Closing::accepted(
                    &id,
                    &findings,
                    concerns.iter().map(|it| it.advised()).collect(),
                )
            },
        };
        Ok(closing.rehearsed())
    }
}
