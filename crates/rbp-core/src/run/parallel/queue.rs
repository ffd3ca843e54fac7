//! The landing queue: one job's work at a time is merged into the user's checkout and gated there.

use super::{Pool, Stage};
use crate::checkout::{AGENT_REFLOG_ACTION, Pin, Taken};
use crate::error::Result;
use crate::event::{Event, RunEnd};
use crate::gate::Reason;
use crate::git::{Change, Head, Oid};
use crate::run::claiming::Held;
use crate::run::drive::Outcome;
use crate::run::journal::{Entry, Job, Turned};
use crate::run::judging::Refusal;

/// A job whose work, if it has any, is on the shelf.
pub(super) struct Arrival {
    pub task: String,
    pub turned: Turned,
    pub had_turn: bool,
    /// Files in which the turn left conflict markers.
    pub unresolved: Vec<String>,
    /// What the shelf holds, where a turn of this run has just put it there.
    pub work: Option<Work>,
}

pub(super) struct Work {
    /// The turn's base.
    pub from: Oid,
    /// The worktree after the turn.
    pub tree: Oid,
    pub changes: Vec<Change>,
}

impl Pool<'_, '_> {
    /// Parents, parked work, and turns that a stopped run did not get to judge.
    pub(super) fn queue_what_needs_no_turn(&mut self) -> Result<()> {
        loop {
            let session = &*self.session;
            let mut ready = session.board.ready(self.scope).into_iter();
            let next = ready.find(|bead| {
                !self.active.contains_key(&bead.id) && session.without_turn(bead).is_some()
            });
            let Some(bead) = next else { return Ok(()) };
            let is_leaf = session.board.children(&bead.id).is_empty();
            self.queue_unturned(self.step(&bead.id), is_leaf)?;
        }
    }

    pub(super) fn queue_unturned(&mut self, ids: Vec<String>, is_leaf: bool) -> Result<()> {
        let first = self.session.beads(&ids).first().copied();
        let turned = first.and_then(|bead| self.session.without_turn(bead)).unwrap_or_default();
        let job = self.session.start(ids, is_leaf)?;
        let (task, had_turn) = (job.id().to_owned(), job.unjudged.is_some());
        self.enter(&task, Stage::Landing);
        self.queue.push_back(Arrival {
            task,
            turned,
            had_turn,
            unresolved: Vec::new(),
            work: None,
        });
        Ok(())
    }

    pub(super) fn land(&mut self, arrival: Arrival) -> Result<()> {
        let job = self.session.job(&arrival.task);
        let outcome = match arrival.turned.reason_to_park() {
            Some(reason) => Outcome::Park(reason),
            None => self.merge_and_judge(&job, arrival)?,
        };
        match outcome {
            Outcome::Again => {
                self.enter(job.id(), Stage::Waiting);
                return Ok(());
            }
            Outcome::Park(reason) => self.session.park(&job, &reason)?,
            Outcome::Over(end) => self.failed |= end == Some(RunEnd::Failed),
        }
        self.active.remove(job.id());
        Ok(())
    }

    /// Afterwards the work is either committed or out of the checkout again.
    fn merge_and_judge(&mut self, job: &Job, arrival: Arrival) -> Result<Outcome> {
        self.hold_branch()?;
        self.seen = None;
        let mut held = self.session.hold(job)?;
        self.head = held.claim.pin.head.clone();
        // The next landing has the same base unless this one succeeds.
        self.session.bench.kept = Some(held.claim.pin.base.clone());
        if !arrival.unresolved.is_empty() {
            held.work = arrival.work.map_or(held.work, |work| work.tree);
            let refusal = Refusal::of(vec![Reason::Conflict(arrival.unresolved)]);
            let park = self.session.refuse(job, &held, refusal)?;
            return Ok(park.map_or(Outcome::Again, Outcome::Park));
        }
        let base = &held.claim.pin.base;
        let merged = match arrival.work {
            Some(work) => {
                Some(self.session.checkout.merge_changes(&work.from, work.changes, base)?)
            }
            None => self.session.earlier_work_onto(job, base)?,
        };
        let changes = match merged {
            Some(Taken::Conflicted(_, paths)) => {
                let paths = paths.iter().map(|path| self.site.repo.project_path(path)).collect();
                self.send_back(job, &held, paths, arrival.had_turn)?;
                return Ok(Outcome::Again);
            }
            Some(Taken::Clean(changes)) => changes,
            None => Vec::new(),
        };
        held.annotated = self.enter(job.id(), Stage::Landing).annotated.clone();
        let session = &mut *self.session;
        if changes.is_empty() && arrival.had_turn {
            // All that such a turn can have mended is something that no tree shows.
            session.bench.kept = None;
            session.bench.forget_failures();
        }
        let install = session.installer(&changes);
        session.take(job, &mut held, Some(Taken::Clean(changes)))?;
        if let Some(command) = &install {
            session.install_for(job.id(), command, &mut held)?;
        }
        let outcome = session.decide(job, &mut held, &arrival.turned, arrival.had_turn)?;
        if let Outcome::Over(_) = outcome {
            if let Some(landed) = &session.fresh {
                session.bench.kept = Some(landed.base.clone());
                (self.head, self.seen) = (landed.head.clone(), Some(landed.clone()));
            }
            return Ok(outcome);
        }
        session.shelve(job.id(), &held.claim, &held.work)?;
        install.map_or(Ok(()), |command| session.install(job.id(), &command))?;
        Ok(outcome)
    }

    /// The turn could not know what would land while it ran, so it uses up no attempt. That cannot
    /// go on for ever: each such conflict takes another landing.
    fn send_back(
        &mut self,
        job: &Job,
        held: &Held,
        paths: Vec<String>,
        had_turn: bool,
    ) -> Result<()> {
        self.enter(job.id(), Stage::Waiting).profile.contested = paths.clone();
        let (session, mut tally) = (&mut *self.session, job.tally.clone());
        tally.attempts = tally.attempts.saturating_sub(u32::from(had_turn));
        for mut bead in session.beads(&job.ids).into_iter().cloned().collect::<Vec<_>>() {
            bead.standing.attempts = tally.attempts;
            session.board.update(bead);
        }
        let (task, work) = (job.id().to_owned(), held.work.clone());
        session.record(Entry::Refused { task: task.clone(), work, failures: Vec::new(), tally })?;
        let error_message = Refusal::of(vec![Reason::Conflict(paths)]).text();
        session.store_failure(&job.ids, &error_message)?;
        let iteration = session.machine.calls;
        session.emit(Event::Error { iteration, task_id: task, error_message });
        Ok(())
    }

    /// What a turn starts from: the user's HEAD, with their uncommitted changes.
    pub(super) fn look(&mut self) -> Result<Pin> {
        if let Some(pin) = &self.seen {
            return Ok(pin.clone());
        }
        self.hold_branch()?;
        let checkout = &mut self.session.checkout;
        checkout.hold_ignore_rules(None);
        checkout.reopen()?;
        Ok(self.seen.insert(Pin { head: self.head.clone(), base: checkout.snapshot()? }).clone())
    }

    /// Every worktree can move the user's branch. An agent's move is undone, and the user's stands.
    pub(super) fn hold_branch(&mut self) -> Result<()> {
        let (repo, now) = (&self.site.repo, self.site.repo.head_since(&self.head)?);
        if now == self.head {
            return Ok(());
        }
        (self.seen, self.session.fresh) = (None, None);
        self.head = self.before_agents_moves(&now)?;
        if let Some(commit) = now.commit.as_ref().filter(|_| self.head != now) {
            let kept = self.session.checkout.save("agent-commits", commit)?;
            repo.move_head(&self.head)?;
            repo.align_index(commit)?;
            self.session.warn(format!(
                "only the gate moves your branch, so an agent's commit was taken off it and kept as {kept}"
            ));
        }
        Ok(())
    }

    /// Goes back through the branch's reflog to the last move that was no agent's.
    fn before_agents_moves(&self, now: &Head) -> Result<Head> {
        let (repo, mut head) = (&self.site.repo, now.clone());
        let Some(branch) = now.branch.as_ref().filter(|_| now.branch == self.head.branch) else {
            return Ok(head);
        };
        // `git update-ref` gives no reason, and no everyday command does without one.
        let by_agent = |why: String| why.is_empty() || why.starts_with(AGENT_REFLOG_ACTION);
        let (entry, mut back) = (|back: usize| format!("{branch}@{{{back}}}"), 0);
        while head != self.head && repo.last_move_of(&entry(back))?.is_some_and(by_agent) {
            back += 1;
            let Some(commit) = repo.resolve(&entry(back))? else { return Ok(self.head.clone()) };
            (head.tree, head.commit) = (repo.tree_of(Some(&commit))?, Some(commit));
        }
        Ok(head)
    }
}
