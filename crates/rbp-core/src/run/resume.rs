//! Brings the checkout back to a known state, from wherever the last run was cut off.

use super::journal::{Entry, OpenClaim, Stage};
use super::session::Session;
use crate::agent::Usage;
use crate::checkout::{AGENT_REFLOG_ACTION, Claim, Guard, GuardedFile};
use crate::error::{Exit, Result};
use crate::git::{Change, Oid};
use crate::proof;

impl Session<'_> {
    /// Afterwards there is no open claim, or one that merely holds its work between turns.
    pub(super) fn recover_checkout(&mut self) -> Result<()> {
        let Some(open) = self.open.claim.clone() else { return Ok(()) };
        let claim = self.reclaim(&open)?;
        match &open.stage {
            Stage::Holding(_) => Ok(()),
            Stage::Taking(taking) => {
                let taken = self
                    .checkout
                    .changes(taking.as_ref().unwrap_or(&open.pin.base), &open.pin.base)?;
                self.checkout.overwrite("cut-off-claim", &taken)?;
                self.record(Entry::Unclaimed)
            }
            Stage::Shelving(commit) => self.finish_shelving(commit),
            Stage::InTurn(guarded) => self.recover_turn(&open, claim, guarded),
            Stage::Committing { work, proofs, guarded } => {
                self.recover_commit(&open, &claim, work, proofs, guarded)
            }
        }
    }

    pub(super) fn reclaim(&mut self, open: &OpenClaim) -> Result<Claim> {
        self.checkout.outputs.extend(open.outputs.iter().cloned());
        self.checkout.claim(open.pin.clone())
    }

    /// Work that a stopped run left in the checkout goes to the shelf, from which its job takes it again.
    pub(super) fn shelve_leftovers(&mut self) -> Result<()> {
        let Some(open) = self.open.claim.clone() else { return Ok(()) };
        let Stage::Holding(work) = &open.stage else { return Ok(()) };
        let claim = self.reclaim(&open)?;
        self.shelve(&open.task, &claim, work)
    }

    fn recover_turn(
        &mut self,
        open: &OpenClaim,
        mut claim: Claim,
        guarded: &[GuardedFile],
    ) -> Result<()> {
        let repo = self.checkout.repo.clone();
        let head = repo.head()?;
        if head != open.pin.head && !repo.last_move()?.starts_with(AGENT_REFLOG_ACTION) {
            // The user has committed or switched since the kill. That stands, and is not the task's work.
            let theirs: Vec<Change> = self.checkout.changes(&open.pin.head.tree, &head.tree)?;
            let pin = crate::checkout::Pin { base: repo.edit_tree(&open.pin.base, &theirs)?, head };
            self.checkout.keep_index()?;
            self.record(Entry::Claimed {
                task: open.task.clone(),
                pin: pin.clone(),
                outputs: open.outputs.clone(),
                taking: None,
            })?;
            claim = self.checkout.claim(pin)?;
        }
        let (guard, job) =
            (Guard { copies: self.guard_copies(), files: guarded.to_vec() }, self.job(&open.task));
        let settled = self.settle_turn(&claim, &self.brief(&job)?, &guard);
        if settled.as_ref().is_err_and(|error| error.exit() != Exit::Tampered) {
            return settled.map(drop);
        }
        let work = Some(self.checkout.snapshot()?);
        // The job stays marked as cut off in a turn until the beads have been looked at too.
        self.reopen_unproved()?;
        self.record(Entry::TurnEnded {
            task: open.task.clone(),
            work,
            usage: Usage::default(),
            seconds: 0,
            turn: None,
        })?;
        settled.map(drop)
    }

    fn recover_commit(
        &mut self,
        open: &OpenClaim,
        claim: &Claim,
        work: &Oid,
        proofs: &[(String, String)],
        guarded: &[GuardedFile],
    ) -> Result<()> {
        let repo = self.checkout.repo.clone();
        let versions = proof::versions(&repo)?;
        let made =
            versions.iter().find(|version| proofs.iter().any(|(_, hash)| *hash == version.hash));
        let head = repo.head()?;
        if let Some(version) = made {
            let recorded = crate::proof::Proof::read(&self.project.root, &open.task)?
                .filter(|_| proofs.iter().any(|(id, _)| *id == open.task));
            let gated = recorded.map(|proof| proof.changes).unwrap_or_default();
            let rewritten = |(_, _, committed): (Oid, Oid, Vec<Change>)| {
                let counts = |change: &&Change| !self.checkout.is_bookkeeping(&change.path);
                committed
                    .iter()
                    .filter(counts)
                    .any(|change| !gated.iter().any(|own| own.new == change.new))
            };
            // A hook that rewrote the work is only found out after the commit.
            if head.commit.as_ref() != Some(&version.commit) || !rewritten(repo.shown("HEAD")?) {
                let job = self.job(&open.task);
                repo.align_index(&version.commit)?;
                self.clear_shelves(&self.shelves(&job))?;
                let tasks = job.ids.into_iter().chain([open.task.clone()]).collect();
                return self
                    .record(Entry::Finished { tasks, commit: Some(version.commit.clone()) });
            }
        }
        let mut pin = claim.pin.clone();
        if made.is_none() && head != pin.head {
            pin.head = head;
            self.checkout.keep_index()?;
        }
        self.undo_commit(&pin, proofs, guarded)?;
        self.record(Entry::NotCommitted { work: work.clone() })
    }
}
