//! Brings the checkout back to a known state, from wherever the last run was cut off.

use std::collections::HashSet;

use super::claiming::Held;
use super::journal::{Entry, Job, OpenClaim, Stage};
use super::lock;
use super::session::Session;
use crate::agent::Usage;
use crate::checkout::{AGENT_REFLOG_ACTION, Claim, Guard, GuardedFile, Pin, SAVED};
use crate::error::{Error, Exit, Result};
use crate::event::{RunEnd, Sink};
use crate::git::{Head, Oid};
use crate::project::Project;
use crate::{config, files, proof};

impl Project {
    /// Clears up after a run that was killed, and says whether there was one. Its agent may have
    /// changed the settings or a plan, so they are to be read again afterwards.
    pub fn recover(&self, sink: &dyn Sink) -> Result<bool> {
        if !self.state.as_deref().is_some_and(lock::was_cut_off) {
            return Ok(false);
        }
        match Session::open(self, sink, "ralph-loop") {
            Ok(mut session) => session.close(RunEnd::Interrupted).map(|()| true),
            // Either the settings were put back, or the run itself will meet the same fault.
            Err(error) if error.exit() == Exit::Usage => Ok(true),
            Err(error) => Err(error),
        }
    }
}

impl Session<'_> {
    /// Settings that a cut-off turn had edited were read before they could be put back.
    pub(super) fn recover_under_same_settings(&mut self) -> Result<()> {
        let file = self.project.root.join(config::FILE_NAME);
        let read = files::read_if_present(&file)?;
        self.recover_checkout()?;
        if files::read_if_present(&file)? == read {
            return Ok(());
        }
        let name = config::FILE_NAME;
        Err(Error::new(format!("{name} changed in a turn that was cut off, and was put back"))
            .help("run the same command again"))
    }

    /// The user has committed or switched branch under a claim. That stands, and is not the task's work.
    fn follow(&mut self, pin: &Pin, head: Head) -> Result<Claim> {
        let theirs = self.checkout.changes(&pin.head.tree, &head.tree)?;
        self.checkout.save("uncommitted-at-claim", &pin.base)?;
        let pin = Pin { base: self.checkout.repo.edit_tree(&pin.base, &theirs)?, head };
        self.checkout.keep_index()?;
        self.record(Entry::Repinned { pin: pin.clone() })?;
        self.checkout.resume(pin)
    }

    /// The same while the tests ran, so the baseline has to be taken again.
    pub(super) fn follow_while_judging(
        &mut self,
        job: &Job,
        held: &mut Held,
        head: Head,
    ) -> Result<()> {
        if held.start == held.claim.pin.head.commit {
            held.start.clone_from(&head.commit);
        }
        held.claim = self.follow(&held.claim.pin, head)?;
        let on_disk = self.checkout.snapshot()?;
        let anew = self.hold_at(job, &held.claim.pin, &on_disk)?;
        (held.baseline, held.work) = (anew.baseline, anew.work);
        Ok(())
    }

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
            Stage::CleaningUp { work, cleaned } => {
                let back = self.checkout.changes(cleaned, work)?;
                self.checkout.overwrite("cut-off-clean-up", &back)?;
                self.record(Entry::CleanedUp { work: work.clone() })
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
        self.checkout.resume(open.pin.clone())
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
            claim = self.follow(&open.pin, head)?;
        }
        let (guard, job) =
            (Guard { copies: self.guard_copies(), files: guarded.to_vec() }, self.job(&open.task));
        let contents = || guarded.iter().map(|file| std::fs::read(&file.path).ok());
        let found: Vec<_> = contents().collect();
        let settled = self.settle_turn(&claim, &self.brief(&job)?, &guard);
        if settled.as_ref().is_err_and(|error| error.exit() != Exit::Tampered) {
            return settled.map(drop);
        }
        // The edit may be the user's own, made after the kill.
        for ((file, found), now) in guarded.iter().zip(found).zip(contents()) {
            if found.is_some() && found != now {
                let name = file.path.display();
                self.warn(format!(
                    "{name} changed after the last turn began, and was put back; the other version is under {SAVED}"
                ));
            }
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
            let (tree, committed) = repo.shown(&version.commit)?;
            let own: HashSet<_> =
                committed.iter().chain(&gated).map(|change| &change.path).collect();
            // A hook that rewrote the work is only found out after the commit.
            let rewritten =
                self.checkout.changes(work, &tree)?.iter().any(|c| own.contains(&c.path));
            if head.commit.as_ref() != Some(&version.commit) || !rewritten {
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
