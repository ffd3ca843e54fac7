//! Work that is not in the checkout: on the shelf between claims, or on a branch while parked.

use std::collections::HashSet;

use super::journal::{Entry, Job};
use super::session::Session;
use crate::checkout::{Claim, Taken};
use crate::error::Result;
use crate::event::Event;
use crate::git::{Change, Head, Oid, UNPROVED};
use crate::text;
use crate::tracker::Status;

pub(super) fn shelf(task: &str) -> String {
    format!("refs/rbp/work/{}", text::file_safe(task))
}

impl Session<'_> {
    /// The refs that may hold this job's work, the newer first.
    pub(super) fn shelves(&self, job: &Job) -> Vec<String> {
        let branch = self.board.get(job.id()).and_then(|bead| bead.standing.branch.as_ref());
        let shelved = self.shelved.contains(&shelf(job.id())).then(|| shelf(job.id()));
        shelved.into_iter().chain(branch.map(|name| format!("refs/heads/{name}"))).collect()
    }

    /// The commit that holds this job's earlier work, if there is any.
    pub(super) fn earlier_work(&self, job: &Job) -> Result<Option<Oid>> {
        for name in self.shelves(job) {
            if let Some(commit) = self.checkout.repo.resolve(&name)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    pub(super) fn earlier_work_onto(&self, job: &Job, base: &Oid) -> Result<Option<Taken>> {
        self.earlier_work(job)?.map(|commit| self.checkout.merge_work(&commit, base)).transpose()
    }

    pub(super) fn put_on_shelf(&mut self, task: &str, commit: &Oid) -> Result<()> {
        self.checkout.repo.set_refs(&[(shelf(task), Some(commit))])?;
        self.shelved.insert(shelf(task));
        Ok(())
    }

    pub(super) fn clear_shelves(&mut self, names: &[String]) -> Result<()> {
        self.shelved.retain(|name| !names.contains(name));
        let mut refs = Vec::new();
        for name in names {
            if name.starts_with("refs/rbp/") || self.give_up_branch(name)? {
                refs.push((name.clone(), None));
            }
        }
        if refs.is_empty() { Ok(()) } else { self.checkout.repo.set_refs(&refs) }
    }

    /// Saves a parked branch, to which a person may have added, unless it is checked out and must stay.
    fn give_up_branch(&self, name: &str) -> Result<bool> {
        let repo = &self.checkout.repo;
        let Some(commit) = repo.resolve(name)? else { return Ok(true) };
        self.checkout.save("parked-branch", &commit)?;
        Ok(!repo.is_checked_out(name)?)
    }

    /// Takes the task's work out of the checkout and onto the shelf, and ends the claim. Its paths
    /// are those that differed in `work`; whatever else has changed since is the user's.
    pub(super) fn shelve(&mut self, task: &str, claim: &Claim, work: &Oid) -> Result<()> {
        self.fresh = None;
        let (repo, pin) = (self.checkout.repo.clone(), &claim.pin);
        let committed = repo.diff(&pin.head.tree, &repo.head()?.tree)?;
        let committed: HashSet<_> = committed.into_iter().map(|change| change.path).collect();
        let own: HashSet<_> =
            self.checkout.work_since(claim, work)?.into_iter().map(|change| change.path).collect();
        let now = self.checkout.snapshot()?;
        let mut changes = self.checkout.work_since(claim, &now)?;
        changes.retain(|change| own.contains(&change.path) && !committed.contains(&change.path));
        if changes.is_empty() {
            self.clear_shelf(task)?;
            return self.record(Entry::Unclaimed);
        }
        self.checkout.leave_later_edits(work, &now, &mut changes)?;
        let commit = self.shelf_commit(task, &pin.head, &changes)?;
        self.put_on_shelf(task, &commit)?;
        self.record(Entry::Shelving { commit: commit.clone() })?;
        self.finish_shelving(&commit)
    }

    /// A commit that shows `changes` alone, on top of `head`.
    pub(super) fn shelf_commit(&self, task: &str, head: &Head, changes: &[Change]) -> Result<Oid> {
        let repo = &self.checkout.repo;
        // Of the user's uncommitted changes, only those to the same files come along, in a commit of their own.
        let before: Vec<Change> = changes.iter().map(Change::reversed).collect();
        let from = repo.edit_tree(&head.tree, &before)?;
        let parent = match (&head.commit, from == head.tree) {
            (Some(head), true) => head.clone(),
            (head, _) => {
                repo.commit_tree(&from, head.as_ref(), "Uncommitted changes at the claim")?
            }
        };
        self.unproved_commit(task, &repo.edit_tree(&from, changes)?, Some(&parent))
    }

    pub(super) fn unproved_commit(
        &self,
        task: &str,
        tree: &Oid,
        parent: Option<&Oid>,
    ) -> Result<Oid> {
        let title = self.board.get(task).map_or(String::new(), |bead| text::one_line(&bead.title));
        self.checkout.repo.commit_tree(tree, parent, &format!("{UNPROVED}{title}"))
    }

    pub(super) fn clear_shelf(&mut self, task: &str) -> Result<()> {
        let stale: Vec<_> = self.shelved.get(&shelf(task)).cloned().into_iter().collect();
        self.clear_shelves(&stale)
    }

    pub(super) fn finish_shelving(&mut self, commit: &Oid) -> Result<()> {
        let (_, changes) = self.checkout.repo.shown(commit)?;
        self.checkout.overwrite(
            "before-shelving",
            &changes.iter().map(Change::reversed).collect::<Vec<_>>(),
        )?;
        self.record(Entry::Unclaimed)
    }

    /// Parks the jobs that a kill caught between their last refusal and their parking.
    pub(super) fn finish_parking(&mut self) -> Result<()> {
        for job in self.open.jobs.clone().values() {
            let Some(reason) = &job.tally.parking else { continue };
            if self.open.claim.as_ref().is_some_and(|claim| claim.task == job.id()) {
                self.shelve_leftovers()?;
            }
            self.park(job, reason)?;
        }
        Ok(())
    }

    /// Gives the job up for now. Its work, which must be on the shelf, goes to a branch.
    pub(super) fn park(&mut self, job: &Job, reason: &str) -> Result<()> {
        let mut name = format!("rbp/parked/{}", text::file_safe(job.id()));
        let work = self.earlier_work(job)?;
        if let Some(commit) = &work {
            while !self.give_up_branch(&format!("refs/heads/{name}"))? {
                name.push_str("-again");
            }
            self.checkout.repo.set_refs(&[(format!("refs/heads/{name}"), Some(commit))])?;
        }
        let mut beads: Vec<_> = self.beads(&job.ids).into_iter().cloned().collect();
        for bead in &mut beads {
            bead.status = Status::Parked;
            bead.standing.attempts = bead.standing.attempts.max(self.job(job.id()).tally.attempts);
            bead.standing.reason = Some(reason.to_owned());
            bead.standing.branch = work.as_ref().map(|_| name.clone());
        }
        self.save(beads)?;
        self.record(Entry::Finished { tasks: job.ids.clone(), commit: None })?;
        self.clear_shelf(job.id())?;
        self.machine.parked();
        for bead in self.beads(&job.ids) {
            let (task_id, task_title) = (bead.id.clone(), bead.title.clone());
            self.emit(Event::TaskParked {
                iteration: self.machine.calls,
                task_id,
                task_title,
                reason: reason.to_owned(),
            });
        }
        Ok(())
    }
}
