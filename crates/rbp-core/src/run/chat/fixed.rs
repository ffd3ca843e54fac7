//! All that decides how a chat's task is judged, as it stood when the task was taken.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Talk;
use crate::checkout::{Checkout, Guard, Protection};
use crate::error::{Error, Exit, Result};
use crate::git::Repo;
use crate::run::journal::Stage;
use crate::run::lock;
use crate::run::rehearsal::Rehearsal;
use crate::run::session::{Session, place_of, state_of};
use crate::tracker::{self, Bead, Board, Facts, PlanFacts, Standing, Status};
use crate::{files, text};

#[derive(Serialize, Deserialize)]
pub(super) struct Fixed {
    version: u32,
    pub gate: Rehearsal,
    /// Each bead that had not landed.
    beads: BTreeMap<String, Definition>,
}

#[derive(Serialize, Deserialize)]
struct Definition {
    status: Status,
    facts: Facts,
    plan: Option<PlanFacts>,
}

/// Each project and working tree has its own task in hand.
pub(super) fn folder(repo: &Repo) -> PathBuf {
    state_of(repo).join("chat").join(text::file_safe(&place_of(repo)))
}

fn file(repo: &Repo) -> PathBuf {
    folder(repo).join("task.json")
}

/// Links to the tracker's files as the last call left them.
fn kept_tracker(repo: &Repo) -> PathBuf {
    folder(repo).join("tracker")
}

impl Fixed {
    pub fn new(gate: Rehearsal, board: &Board) -> Self {
        let define = |bead: &Bead| {
            let (status, facts, plan) = (bead.status, bead.facts.clone(), bead.plan.clone());
            (bead.id.clone(), Definition { status, facts, plan })
        };
        let beads = board.iter().filter(|bead| !bead.has_landed()).map(define).collect();
        Self { version: 1, gate, beads }
    }

    /// Gives the hash, which the ledger keeps.
    pub fn write(&self, repo: &Repo) -> Result<String> {
        let bytes = serde_json::to_vec(self).map_err(files::unwritable)?;
        files::replace(&file(repo), &bytes)?;
        Ok(text::sha256(bytes))
    }

    pub fn read(repo: &Repo, talk: &Talk) -> Result<Self> {
        let bytes = files::read_if_present(&file(repo))?.unwrap_or_default();
        let whole = serde_json::from_slice(&bytes).ok();
        whole.filter(|_| text::sha256(&bytes) == talk.fixed).ok_or_else(|| {
            let id = talk.job.id();
            Error::new(format!("{} was tampered with", file(repo).display()))
                .with_exit(Exit::Tampered)
                .help(format!("a person can take the task over with `close-with-proof {id}`"))
        })
    }

    pub fn guard(&self) -> Guard {
        Guard { copies: self.gate.guard_copies.clone(), files: self.gate.guarded.clone() }
    }
}

/// Undoes edits to the config and the plan since the task in hand was taken, and names those that are refused.
pub(super) fn undo_edits(repo: &Repo) -> Result<Vec<String>> {
    if let Some(holder) = lock::holder(&state_of(repo)) {
        return Err(holder.refusal());
    }
    let open = Talk::unfinished(repo)?;
    let Some(talk) = open.talk else { return Ok(Vec::new()) };
    let beads = repo.root().join(tracker::FOLDER);
    if !beads.exists() {
        tracker::link_missing(&kept_tracker(repo), &beads)?;
    }
    let fixed = Fixed::read(repo, &talk)?;
    let checkout = Checkout::open(repo.clone(), &fixed.gate.bookkeeping)?;
    let mut guard = fixed.guard();
    // The ticks are those of an `accept` that was cut off; they stand or fall with its commit.
    if open.claim.is_some_and(|claim| matches!(claim.stage, Stage::Committing { .. })) {
        guard.files.retain(|file| !matches!(file.protection, Protection::Plan(_)));
    }
    let (refused, root) = (guard.enforce(&checkout, &fixed.gate.pin.head.tree)?, repo.root());
    let name = |path: &PathBuf| path.strip_prefix(&root).unwrap_or(path).display().to_string();
    Ok(refused.iter().map(name).collect())
}

impl Session<'_> {
    /// Puts the tracker out of reach of `git stash -u` and `git clean`, while a task is in hand.
    pub(super) fn keep_tracker(&self) -> Result<()> {
        let kept = kept_tracker(&self.checkout.repo);
        files::remove_folder(&kept)?;
        if self.open.talk.is_some() {
            tracker::link_missing(&self.project.root.join(tracker::FOLDER), &kept)?;
        }
        Ok(())
    }

    /// The task in hand. Beads that were redefined since it was taken, or closed with no proof, are put back.
    pub(super) fn in_hand(&mut self) -> Result<(Talk, Fixed)> {
        let Some(talk) = self.open.talk.clone() else {
            return Err(Error::new("no task is in hand").help("call next_task first"));
        };
        let (fixed, id) = (Fixed::read(&self.checkout.repo, &talk)?, talk.job.id());
        if self.board.get(id).is_none() {
            return Err(Error::new(format!("{id}, the task in hand, is gone from the tracker"))
                .help("import its plan again with spec-to-beads"));
        }
        let unproved: HashSet<_> = self.open.unproved.iter().cloned().collect();
        let ids: Vec<_> = fixed.beads.keys().cloned().collect();
        self.update(&ids, |bead| {
            let Some(was) = fixed.beads.get(&bead.id) else { return };
            if unproved.contains(&bead.id) {
                let failure = bead.standing.failure.take();
                (bead.status, bead.standing) =
                    (was.status, Standing { failure, ..Default::default() });
            }
            let added_edges = std::mem::take(&mut bead.facts.added_edges);
            (bead.facts, bead.plan) =
                (Facts { added_edges, ..was.facts.clone() }, was.plan.clone());
        })?;
        self.checkout.outputs.extend(fixed.gate.outputs.iter().cloned());
        Ok((talk, fixed))
    }
}
