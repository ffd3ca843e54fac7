//! Agent turns that belong to no task: whatever they change in the checkout is undone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::machine::{AfterTurn, BeforeTurn, Tally};
use super::session::{Session, now};
use super::start::check_agents;
use crate::agent::{self, Agent, AgentOutcome, Turn};
use crate::attempt::Window;
use crate::checkout::{AGENT_REFLOG_ACTION, Checkout, Guard, Pin, Protection};
use crate::error::{Error, Exit, Result};
use crate::event::{Event, RunEnd, Sink};
use crate::process::interrupt;
use crate::project::Project;
use crate::tracker::{self, Board};

/// The files as they were before the last such turn, should a kill come before the undoing.
const BEFORE: &str = "refs/rbp/before-planning";

/// Holds the project's lock, since undoing a running loop's work would destroy it.
pub(crate) struct Visit<'a> {
    session: Session<'a>,
    tool: &'static str,
}

pub(crate) struct Question<'a> {
    /// From 1.
    pub round: u32,
    pub prompt: String,
    pub env: BTreeMap<String, String>,
    /// Put back afterwards even where git ignores them.
    pub protected: &'a [PathBuf],
}

pub(crate) struct Answer<T> {
    pub message: String,
    /// How the turn ended, where it did not finish.
    pub cut_off: Option<String>,
    pub gathered: T,
}

impl<'a> Visit<'a> {
    pub fn during<T>(
        project: &'a Project,
        sink: &'a dyn Sink,
        tool: &'static str,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        check_agents(project)?;
        let mut session = Session::open(project, sink, tool)?;
        // Here a plan or a progress log is a file like any other.
        let own = [tracker::FOLDER, tracker::GATE_LOCK].map(PathBuf::from);
        session.checkout = Checkout::open(session.checkout.repo.clone(), &own)?;
        let mut visit = Self { session, tool };
        let result = visit.open_tmux().and_then(|_window| action(&mut visit));
        visit.session.close(match (&result, interrupt::received()) {
            (Ok(_), _) => RunEnd::AllComplete,
            (Err(_), Some(_)) => RunEnd::Interrupted,
            (Err(_), None) => RunEnd::Failed,
        })?;
        result
    }

    /// The window that it gives keeps the session alive between turns.
    fn open_tmux(&mut self) -> Result<Option<Window>> {
        if !self.session.project.settings.execution.tmux {
            return Ok(None);
        }
        let window = self.session.open_tmux()?;
        window.line(&format!("{} is at work. Each turn is in the window \"agent\".", self.tool));
        Ok(Some(window))
    }

    pub fn board(&self) -> &Board {
        &self.session.board
    }

    /// A folder for this tool's logs and notes, out of git's sight.
    pub fn folder(&self) -> PathBuf {
        self.session.logs_of(self.tool)
    }

    /// Keeps `content` under a ref, and gives the ref's name.
    pub fn keep(&self, why: &str, content: &[u8]) -> Result<String> {
        let checkout = &self.session.checkout;
        checkout.save(why, &checkout.repo.store_blob(content)?)
    }

    /// Calls a fresh agent, waiting out its limits. `lay_out` and `gather` see the files just before
    /// and just after the turn. Gives `None` at a cap on calls, cost, tokens or time.
    pub fn ask<T>(
        &mut self,
        question: &Question,
        lay_out: &dyn Fn() -> Result<()>,
        gather: &dyn Fn() -> Result<T>,
    ) -> Result<Option<Answer<T>>> {
        let (mut tally, mut why) = (Tally::default(), String::from("a usage limit"));
        loop {
            interrupt::check()?;
            let session = &mut self.session;
            let (fallback, budget) = match session.machine.before_turn(&tally, now()) {
                BeforeTurn::Stop(_) => return Ok(None),
                BeforeTurn::Call { fallback, budget } => (fallback, budget),
                BeforeTurn::WaitUntil(until) => {
                    session.wait_until(until, &why)?;
                    continue;
                }
            };
            let settings = &session.project.settings.agent;
            let (agent, model) = match settings.fallback.filter(|_| fallback) {
                Some(name) => (Agent::Cli(name), None),
                None => (agent::chosen(settings), settings.model.clone()),
            };
            let round = question.round.to_string();
            let env = [
                ("RBP_ATTEMPT", round.as_str()),
                ("RBP_IN_TURN", "1"),
                ("GIT_REFLOG_ACTION", AGENT_REFLOG_ACTION),
            ];
            let env = env.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
            let turn = Turn {
                model,
                env: env.chain(question.env.clone()).collect(),
                whole_message: true,
                timeout_secs: budget.seconds.into_iter().chain([settings.timeout]).min(),
                silence_secs: Some(settings.silence_timeout),
                max_cost_usd: budget.cost_usd,
                max_tokens: budget.tokens,
                ..Turn::new(agent, &question.prompt)
            };
            let log = session.log(self.tool, question.round, "agent");
            let (outcome, gathered) = self.undoing(question.protected, |session| {
                lay_out()?;
                Ok((session.lone_turn(&turn, &log)?, gather()))
            })?;
            match self.session.machine.after_turn(&mut tally, &outcome, fallback, now()) {
                AfterTurn::Judge(turned) => {
                    if let Some(why) = turned.blocked {
                        let error = Error::new(format!("the agent is blocked: {why}"));
                        return Err(error.with_exit(Exit::Waiting));
                    }
                    let (message, cut_off) = (outcome.message, turned.cut_off);
                    return Ok(Some(Answer { message, cut_off, gathered: gathered? }));
                }
                AfterTurn::Again(detail) => why = detail,
                AfterTurn::Interrupted => interrupt::check()?,
                AfterTurn::Fatal(detail) => {
                    return Err(Error::new(format!("the agent cannot work: {detail}")));
                }
            }
        }
    }

    fn undoing<T>(
        &mut self,
        protected: &[PathBuf],
        action: impl FnOnce(&Session) -> Result<T>,
    ) -> Result<T> {
        let session = &mut self.session;
        session.checkout.hold_ignore_rules(None);
        let pin = Pin { head: session.checkout.repo.head()?, base: session.checkout.snapshot()? };
        session.checkout.hold_ignore_rules(Some(&pin.base));
        session.checkout.repo.set_refs(&[(BEFORE.into(), Some(&pin.base))])?;
        session.checkout.keep_index()?;
        let files = session.guarded().into_iter().map(|(file, _)| file).chain(protected.to_vec());
        let files = files.map(|file| (file, Protection::Restored)).collect();
        let guard = Guard::take(session.guard_copies(), files)?;
        session.checkout.shelter_ignored()?;
        session.tracker.shelter()?;

        let result = action(session);

        session.checkout.return_to(&pin)?;
        guard.enforce(&session.checkout, &pin.head.tree)?;
        session.checkout.restore_ignored(&|_| false)?;
        let left = session.checkout.snapshot()?;
        let back = session.checkout.changes(&left, &pin.base)?;
        if let Some(first) = back.first() {
            let kept = session.checkout.save("undone-planning", &left)?;
            session.checkout.repo.write_files(&back)?;
            session.warn(format!(
                "planning changes no file, so edits to {}, such as {}, were undone; {kept} keeps them",
                if back.len() == 1 { "1 file".into() } else { format!("{} files", back.len()) },
                first.path.display()
            ));
        }
        session.tracker.recover()?;
        session.reconcile_after_turn()?;
        result
    }
}

impl Session<'_> {
    fn lone_turn(&self, turn: &Turn, log: &Path) -> Result<AgentOutcome> {
        let mut show = |line: &str| {
            self.emit(Event::AgentOutput { task_id: String::new(), line: line.to_owned() });
        };
        self.bench.worker.turn(&self.project.root, turn, &self.confinement()?, log, &mut show)
    }
}
