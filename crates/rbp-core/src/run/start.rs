//! Starting and ending a run: what is checked and reopened before it, and what is said after it.

use std::time::Duration;

use super::goal::Goal;
use super::journal::Entry;
use super::parallel::{self, StatusWindow};
use super::session::{Session, now, state_of};
use super::{lock, step, summary};
use crate::agent::{self, Agent};
use crate::config::Pick;
use crate::error::{Error, Exit, Result};
use crate::event::{Event, RunEnd, Sink};
use crate::git::Repo;
use crate::plan::{Check, Plan};
use crate::process::interrupt;
use crate::project::{Options, Project};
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
}

impl Options {
    /// Stops the run that holds this project, and returns its process id once it has let go.
    /// It reads no settings, which the agent may just have broken.
    pub fn cancel_loop(&self) -> Result<Option<u32>> {
        let state = state_of(&Repo::open(&self.root()?)?);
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
