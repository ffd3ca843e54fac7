//! The driver for one job at a time, in the user's own checkout.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use super::claiming::Held;
use super::journal::{Entry, Job, Turned};
use super::judging::{Judged, OnConcern, Refusal};
use super::machine::{AfterTurn, BeforeTurn};
use super::session::{Session, now};
use super::{step, summary};
use crate::error::{Error, Result};
use crate::event::{Event, RunEnd};
use crate::gate::{Reason, Role};
use crate::git::{Change, Oid};
use crate::process::interrupt;
use crate::suite::FileKind;
use crate::tracker::{Bead, Status};

/// What follows from a verdict.
pub(super) enum Outcome {
    /// The job is finished; with a reason to end the run, if it gave one.
    Over(Option<RunEnd>),
    Again,
    Park(String),
}

impl Session<'_> {
    pub(super) fn drive(&mut self, scope: Option<&str>) -> Result<RunEnd> {
        let mut tried = HashSet::new();
        let mut failed = false;
        loop {
            interrupt::check()?;
            let ready = self.board.ready(scope);
            // A stopped run's job goes on first; a parent needs no agent, so no cap holds it back.
            let resumed = ready.iter().find(|bead| self.open.jobs.contains_key(&bead.id));
            let parent = || ready.iter().find(|bead| step::role(&self.board, bead) == Role::Parent);
            let ids = match self
                .picked_earlier(scope)
                .or(resumed.or_else(parent).or(ready.first()).copied())
            {
                Some(first) => step::step(&self.board, first, &self.project.settings.execution),
                None => match step::plans_due(&self.board, scope)
                    .into_iter()
                    .find(|id| tried.insert(id.clone()))
                {
                    Some(plan) => vec![plan],
                    None if failed => return Ok(RunEnd::Failed),
                    None => return Ok(summary::end(&self.board, scope)),
                },
            };
            match self.work(ids)? {
                Some(RunEnd::Failed) => failed = true,
                Some(end) => return Ok(end),
                None => {}
            }
        }
    }

    /// Takes one job to its landing or its parking, or gives the reason to stop.
    pub(super) fn work(&mut self, ids: Vec<String>) -> Result<Option<RunEnd>> {
        let Some(first) = self.beads(&ids).first().copied() else { return Ok(None) };
        let is_leaf = matches!(step::role(&self.board, first), Role::Task | Role::Subtask);
        let mut turned = self.without_turn(first);
        if let Some(end) = self.machine.cap(now()).filter(|_| turned.is_none()) {
            return Ok(Some(end));
        }
        let mut id = self.start(ids, is_leaf)?.id().to_owned();
        let (mut held, mut refused) = (self.claim(&self.job(&id))?, false);
        loop {
            let had_turn = self.job(&id).unjudged.is_some() || turned.is_none();
            let turned = match turned.take() {
                Some(turned) => turned,
                None => match self.next_turn(&id, &mut held, refused)? {
                    Ok(turned) => turned,
                    Err(end) => return Ok(Some(end)),
                },
            };
            let unnamed = self.follow_pick(&mut id, &mut held, &turned)?;
            let job = self.job(&id);
            let outcome = match unnamed.filter(|_| turned.blocked.is_none()) {
                Some(refusal) => {
                    self.refuse(&job, &held, refusal)?.map_or(Outcome::Again, Outcome::Park)
                }
                None => self.decide(&job, &mut held, &turned, had_turn)?,
            };
            match outcome {
                Outcome::Over(end) => return Ok(end),
                Outcome::Again => refused = true,
                Outcome::Park(reason) => {
                    self.shelve(&id, &held.claim, &held.work)?;
                    return self.park(&job, &reason).map(|()| None);
                }
            }
        }
    }

    /// What to judge, where the gate comes before any agent is paid for: a turn that a stopped run
    /// did not get to, parked work, or what a parent's subtasks did.
    pub(super) fn without_turn(&self, first: &Bead) -> Option<Turned> {
        let job = self.open.jobs.get(&first.id);
        let gate_first = matches!(step::role(&self.board, first), Role::Parent | Role::Plan)
            || (first.standing.branch.is_some() && job.is_none());
        job.and_then(|job| job.unjudged.clone()).or(gate_first.then(Turned::default))
    }

    /// Judges the work in the checkout, and lands it or books the refusal.
    pub(super) fn decide(
        &mut self,
        job: &Job,
        held: &mut Held,
        turned: &Turned,
        had_turn: bool,
    ) -> Result<Outcome> {
        if let Some(reason) = turned.reason_to_park() {
            return Ok(Outcome::Park(reason));
        }
        let on_concern = if had_turn { OnConcern::Tell } else { OnConcern::Land };
        let untested = held.work.clone();
        let judged = self.judge(job, held, turned, on_concern)?;
        if matches!(judged, Judged::Refused(_)) {
            held.work = self.without_edits_in_the_gate(held, &untested)?;
        }
        match judged {
            Judged::Landed(_) => Ok(Outcome::Over(None)),
            Judged::Refused(refusal)
                if held.brief.role == Role::Plan && !self.has_done_check(job.id()) =>
            {
                self.leave_plan_open(job, &refusal).map(Outcome::Over)
            }
            Judged::Refused(refusal) => {
                Ok(self.refuse(job, held, refusal)?.map_or(Outcome::Again, Outcome::Park))
            }
        }
    }

    /// What changed in other tracked files while the gate ran may be the user's edit. It is not the
    /// task's work, so it neither leaves the checkout with that nor lands with the next attempt.
    fn without_edits_in_the_gate(&self, held: &Held, untested: &Oid) -> Result<Oid> {
        let (checkout, repo) = (&self.checkout, &self.checkout.repo);
        if held.work == *untested {
            return Ok(held.work.clone());
        }
        let own = checkout.work_since(&held.claim, untested)?;
        let own: HashSet<_> = own.iter().map(|change| &change.path).collect();
        let is_manifest =
            |path: &Path| self.layout.kind(&repo.project_path(path)) == FileKind::Manifest;
        // A lock file follows the task's new dependency.
        let has_dependency = own.iter().any(|path| is_manifest(path));
        let mut others = checkout.work_since(&held.claim, &held.work)?;
        others.retain(|Change { path, .. }| {
            checkout.outputs.contains(path)
                && !own.contains(path)
                && !(has_dependency && is_manifest(path))
        });
        repo.edit_tree(&held.work, &others.iter().map(Change::reversed).collect::<Vec<_>>())
    }

    /// Ends the run after a turn that is not judged, or else says why the turn is to be repeated.
    pub(super) fn without_attempt(&self, after: AfterTurn) -> Result<String> {
        match after {
            AfterTurn::Again(detail) => {
                self.warn(format!("this turn uses up no attempt: {detail}"));
                Ok(detail)
            }
            AfterTurn::Fatal(detail) => Err(Error::new(format!("the agent cannot work: {detail}"))
                .help("mend that, and run the same command again")),
            _ => interrupt::check().map(|()| String::new()),
        }
    }

    fn claim(&mut self, job: &Job) -> Result<Held> {
        if self.project.settings.execution.iteration_delay.is_some_and(|seconds| seconds > 0) {
            self.fresh = None;
        }
        let mut held = self.hold(job)?;
        let earlier = self.earlier_work_onto(job, &held.claim.pin.base)?;
        self.take(job, &mut held, earlier)?;
        if !held.conflicts.is_empty() {
            self.store_failure(
                &job.ids,
                &Refusal::of(vec![Reason::Conflict(held.conflicts.clone())]).text(),
            )?;
        }
        Ok(held)
    }

    /// Calls the agent until a turn counts, waiting out its limits on the way.
    fn next_turn(
        &mut self,
        id: &str,
        held: &mut Held,
        refused: bool,
    ) -> Result<Result<Turned, RunEnd>> {
        let mut why = String::from("a usage limit");
        let mut waited = refused || self.job(id).tally.attempts > 0;
        let delay = self.project.settings.execution.iteration_delay.unwrap_or(0);
        if delay > 0 && self.machine.calls > 0 && self.machine.cap(now()).is_none() {
            interrupt::sleep(Duration::from_secs(delay));
            waited = true;
        }
        loop {
            interrupt::check()?;
            let (fallback, budget) = match self.machine.before_turn(&self.job(id).tally, now()) {
                BeforeTurn::Stop(end) => return Ok(Err(end)),
                BeforeTurn::Call { fallback, budget } => (fallback, budget),
                BeforeTurn::WaitUntil(until) => {
                    self.wait_until(until, &why)?;
                    waited = true;
                    continue;
                }
            };
            // What the user did between turns joins base, which takes a new claim.
            if waited
                && (self.checkout.snapshot()? != held.work
                    || self.checkout.repo.head()? != held.claim.pin.head)
            {
                self.shelve(id, &held.claim, &held.work)?;
                *held = self.claim(&self.job(id))?;
            }
            match self.turn_in_checkout(&self.job(id), held, fallback, budget)? {
                AfterTurn::Judge(turned) => return Ok(Ok(turned)),
                after => why = self.without_attempt(after)?,
            }
        }
    }

    fn has_done_check(&self, plan: &str) -> bool {
        self.board
            .get(plan)
            .and_then(|bead| bead.plan.as_ref())
            .is_some_and(|facts| facts.done_check.is_some())
    }

    /// No task is left that could mend the suite.
    fn leave_plan_open(&mut self, job: &Job, refusal: &Refusal) -> Result<Option<RunEnd>> {
        self.record(Entry::Finished { tasks: job.ids.clone(), commit: None })?;
        if self.board.descendants(job.id()).iter().any(|task| task.status == Status::Pending) {
            return Ok(None);
        }
        let text = refusal.text();
        self.store_failure(&job.ids, &text)?;
        let error_message = format!("Every task is closed, but the plan is not:\n{text}");
        self.emit(Event::Error {
            iteration: self.machine.calls,
            task_id: job.id().to_owned(),
            error_message,
        });
        Ok(Some(RunEnd::Failed))
    }
}
