//! A run from start to end, and the driver for one job at a time, in the user's own checkout.

use std::collections::HashSet;
use std::time::Duration;

use super::claiming::Held;
use super::goal::Goal;
use super::journal::{Entry, Job, Turned};
use super::judging::{Judged, OnConcern, Refusal};
use super::machine::{AfterTurn, BeforeTurn};
use super::parallel::{self, StatusWindow};
use super::session::{Session, now, state_of};
use super::{lock, step, summary};
use crate::agent::{self, Agent};
use crate::config::Pick;
use crate::error::{Error, Exit, Result};
use crate::event::{Event, RunEnd, Sink};
use crate::gate::{Reason, Role};
use crate::git::Repo;
use crate::plan::{Check, Plan};
use crate::process::interrupt;
use crate::project::Project;
use crate::tracker::{Bead, Board, Status};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoopRequest {
    /// Work only on this plan or task, by its bead's id.
    pub scope: Option<String>,
    /// First reopen these parked tasks; an empty list means all of them.
    pub retry: Option<Vec<String>>,
    /// Work on this alone, in place of `scope`.
    pub goal: Option<Goal>,
    /// In place of the plan's own.
    pub done_check: Option<Check>,
}

/// What follows from a verdict.
pub(super) enum Outcome {
    /// The job is finished; with a reason to end the run, if it gave one.
    Over(Option<RunEnd>),
    Again,
    Park(String),
}

impl Project {
    /// Works the ready tasks until none is left or a cap is reached.
    pub fn run_loop(&self, request: &LoopRequest, sink: &dyn Sink) -> Result<Exit> {
        let window = StatusWindow::before(sink);
        let mut session = Session::open(self, &window, "ralph-loop")?;
        let mut request = request.clone();
        if let Err(error) = session.admit(&mut request).and_then(|()| session.launchers(&window)) {
            session.close(RunEnd::Failed)?;
            return Err(error);
        }
        let scope = request.scope.as_deref();
        let tasks = step::in_scope(&session.board, scope);
        let tasks_left = tasks
            .iter()
            .filter(|bead| bead.plan.is_none() && bead.status != Status::Closed)
            .count();
        let max_iterations = self.settings.execution.max_iterations.unwrap_or(0);
        session.emit(Event::LoopStart { iteration: 1, max_iterations, tasks_left });

        let in_worktrees = parallel::is_wanted(&self.settings.execution);
        let result =
            if in_worktrees { session.drive_in_parallel(scope) } else { session.drive(scope) };
        let result = result.and_then(|end| session.mark_completed().map(|()| end));
        let (status, iteration) = match &result {
            Ok(end) => (*end, session.machine.calls),
            Err(_) if interrupt::received().is_some() => {
                (RunEnd::Interrupted, session.machine.calls)
            }
            Err(_) => (RunEnd::Failed, session.machine.calls),
        };
        if let (Err(error), RunEnd::Failed) = (&result, status) {
            session.emit(Event::Error {
                iteration,
                task_id: String::new(),
                error_message: error.to_string(),
            });
        }
        let closed = session.release_claimed().and_then(|()| session.close(status));
        let summary = summary::summary(&session.board, scope, &session.machine, now());
        session.emit(Event::LoopEnd { iteration, status, summary });
        if let (Some(exit), RunEnd::Interrupted) = (interrupt::received(), status) {
            return Ok(exit);
        }
        request.goal.iter().zip(scope).for_each(|(_, id)| session.report_goal(id));
        result.and(closed)?;
        Ok(status.exit())
    }

    /// Imports `plan`, and works its tasks alone.
    pub fn run_plan(&self, plan: &mut Plan, sink: &dyn Sink) -> Result<Exit> {
        let scope = Some(self.import(plan)?.id);
        let spec_file = plan.source.clone().unwrap_or_else(|| "-".into());
        sink.emit(&Event::SpecParsed { spec_file, task_count: plan.tasks.len() });
        self.run_loop(&LoopRequest { scope, ..LoopRequest::default() }, sink)
    }

    /// Fails as [`Self::run_loop`] would on a project that is not set up, so that nothing need be imported first.
    pub fn check_loop(&self) -> Result<()> {
        let repo = Repo::open(&self.root)?;
        repo.require_identity()?;
        match lock::holder(&state_of(&repo)) {
            Some(holder) => Err(holder.refusal()),
            None => check_agents(self),
        }
    }

    /// Stops the run that holds this project, and returns its process id once it has let go.
    pub fn cancel_loop(&self) -> Result<Option<u32>> {
        let state = state_of(&Repo::open(&self.root)?);
        let Some(holder) = lock::holder(&state) else { return Ok(None) };
        holder.stop()?;
        while lock::holder(&state).is_some_and(|now| now.pid == holder.pid) {
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(Some(holder.pid))
    }
}

impl Session<'_> {
    /// Settles what the run works on, and sees the checks fail that it has to turn green.
    fn admit(&mut self, request: &mut LoopRequest) -> Result<()> {
        let execution = &self.project.settings.execution;
        if execution.pick == Pick::Agent && parallel::is_wanted(execution) {
            return Err(Error::new("agents that work side by side cannot choose their tasks")
                .help("use `--pick agent` with `--jobs 1`"));
        }
        if let Some(goal) = &request.goal {
            let bead = self.admit_goal(goal)?;
            request.retry = (bead.status == Status::Parked).then(|| vec![bead.id.clone()]);
            request.scope = Some(bead.id);
        }
        self.prepare(request)?;
        self.admit_done_checks(request.scope.as_deref(), request.done_check.as_ref())
    }

    /// Refuses a run that could not work, before anything has changed.
    fn prepare(&mut self, request: &LoopRequest) -> Result<()> {
        if self.board.iter().len() == 0 {
            return Err(Error::new("this project has no tasks")
                .help("import a plan with `spec-to-beads FILE`, or run `ralph-execute FILE`"));
        }
        let scope = request.scope.as_deref();
        scope.map(|id| self.board.find(id)).transpose()?;
        let retried = request
            .retry
            .as_ref()
            .map(|names| to_retry(&self.board, names, scope))
            .transpose()?
            .unwrap_or_default();
        if !(self.board.ready(scope).is_empty() && retried.is_empty()) {
            check_agents(self.project)?;
        }
        self.shelve_leftovers()?;
        self.clear_worktrees()?;
        if !retried.is_empty() {
            self.record(Entry::Finished { tasks: retried.clone(), commit: None })?;
        }
        self.update(&retried, |bead| {
            bead.status = Status::Open;
            (bead.standing.attempts, bead.standing.reason) = (0, None);
        })
    }

    fn drive(&mut self, scope: Option<&str>) -> Result<RunEnd> {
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
        let mut held = self.claim(&self.job(&id))?;
        loop {
            let had_turn = self.job(&id).unjudged.is_some() || turned.is_none();
            let turned = match turned.take() {
                Some(turned) => turned,
                None => match self.next_turn(&id, &mut held)? {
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
                Outcome::Again => {}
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
        match self.judge(job, held, turned, on_concern)? {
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
    fn next_turn(&mut self, id: &str, held: &mut Held) -> Result<Result<Turned, RunEnd>> {
        let mut why = String::from("a usage limit");
        let mut waited = self.job(id).tally.attempts > 0;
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

pub(super) fn check_agents(project: &Project) -> Result<()> {
    if !parallel::agent_runs_here(&project.settings.execution)? {
        return Ok(());
    }
    let settings = &project.settings.agent;
    let mut agents = [agent::chosen(settings)].into_iter().chain(settings.fallback.map(Agent::Cli));
    if super::passes::is_on(&project.settings.passes, crate::proof::Pass::Review) {
        agent::check(&super::passes::reviewer(&project.settings).0, settings.sandbox)?;
    }
    agents.try_for_each(|agent| agent::check(&agent, settings.sandbox))
}

/// The named tasks with those that were parked together with them, or else every parked one.
fn to_retry(board: &Board, names: &[String], scope: Option<&str>) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    let parked = |bead: &&Bead| bead.status == Status::Parked && !bead.facts.manual;
    for name in names {
        let bead = board.find(name)?;
        let companions = board.iter().filter(|other| {
            other.standing.branch.is_some() && other.standing.branch == bead.standing.branch
        });
        let before = ids.len();
        ids.extend(
            companions
                .chain(board.descendants(&bead.id))
                .chain([bead])
                .filter(parked)
                .map(|bead| bead.id.clone()),
        );
        ids.extend((bead.status == Status::InProgress).then(|| bead.id.clone()));
        if ids.len() == before {
            let help = if bead.facts.manual {
                format!(
                    "it is manual: do it, then run `close-with-proof {} --approve REASON`",
                    bead.id
                )
            } else {
                "`ralph-status` lists the tasks".into()
            };
            return Err(Error::new(format!("{name} is not a parked task that an agent can take"))
                .help(help));
        }
    }
    if names.is_empty() {
        let by_the_loop = |bead: &&Bead| bead.standing.attempts > 0;
        ids.extend(
            step::in_scope(board, scope)
                .into_iter()
                .filter(parked)
                .filter(by_the_loop)
                .map(|bead| bead.id.clone()),
        );
    }
    ids.sort();
    ids.dedup();
    Ok(ids)
}
