//! The gate for an agent in a chat, which takes a task, works for as long as it likes, and hands it in.
//!
//! Between two calls nothing is held but what the ledger says, so a chat can end and another go on.

mod answers;
mod fixed;
mod healing;
mod presence;
mod stop;
mod talk;
mod tasks;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub use answers::{ChatTask, Healed, NextTask, Snapshot};
pub(super) use presence::require_person;
pub(super) use talk::{ChatStep, Talk};

use super::session::Session;
use super::{Closing, Verification, VerifyRequest};
use crate::config::environment;
use crate::error::{Error, Exit, Result};
use crate::event::{RunEnd, Stream};
use crate::git::Repo;
use crate::process::interrupt;
use crate::project::{Options, Project};
use presence::Presence;

const TOOL: &str = "rbp-mcp";

/// One chat's way to the gate. It reads the project's settings anew for each task.
pub struct Chat {
    options: Options,
    /// Locked for the length of a call.
    presence: Mutex<Option<Presence>>,
}

impl Chat {
    pub fn new(options: Options) -> Self {
        Self { options, presence: Mutex::new(None) }
    }

    /// The task in hand, or else the next that is ready, with the files as they are as its base.
    pub fn next_task(&self) -> Result<NextTask> {
        self.call(|session, _| session.next_in_chat())
    }

    /// What the gate would say now. Nothing is committed or closed.
    pub fn sense(&self) -> Result<Closing> {
        self.call(|session, undone| session.sense(undone))
    }

    /// Keeps the files as they are, for [`Self::heal`].
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.call(|session, _| session.snapshot_in_chat())
    }

    /// Takes the files back to the last snapshot, or to the task's base.
    pub fn heal(&self) -> Result<Healed> {
        self.call(|session, _| session.heal())
    }

    /// Puts the task in hand before the gate. `unchanged` says why it needs no change, if it does not.
    pub fn accept(&self, unchanged: Option<&str>) -> Result<Closing> {
        self.call(|session, undone| session.accept(unchanged, undone))
    }

    /// Checks the ledger and the proofs.
    pub fn verify_trace(&self) -> Result<Verification> {
        let project = Project::open(&self.options)?;
        project.verify_proofs(&VerifyRequest::default(), &stream(&project))
    }

    /// Returns once a signal has come and the call that it cut short has ended.
    pub fn wait_for_signal(&self) -> Exit {
        interrupt::install();
        loop {
            if let Some(exit) = interrupt::received() {
                drop(self.presence.lock());
                return exit;
            }
            interrupt::sleep(Duration::from_secs(3600));
        }
    }

    /// `action` is also given the files whose edits had to be undone first.
    fn call<T>(&self, action: impl FnOnce(&mut Session, Vec<String>) -> Result<T>) -> Result<T> {
        let mut presence = self.presence.lock().unwrap_or_else(PoisonError::into_inner);
        interrupt::check()?;
        if in_turn() {
            return Err(Error::new(
                "the loop has given you a task, and judges it when your turn ends",
            )
            .help("`close-with-proof ID` tells you what the gate would say"));
        }
        let repo = Repo::open(&self.options.root()?)?;
        // Before the settings are read, since they are among what is put back.
        let undone = fixed::undo_edits(&repo)?;
        let project = Project::open(&self.options)?;
        let stream = stream(&project);
        let mut session = Session::open(&project, &stream, TOOL)?;
        let result = action(&mut session, undone);
        if presence.is_none() && session.open.talk.is_some() {
            *presence = Some(Presence::show(&repo)?);
        }
        let end = if result.is_ok() { RunEnd::AllComplete } else { RunEnd::Failed };
        let closed = session.close(end).and_then(|()| session.keep_tracker());
        result.and_then(|answer| closed.map(|()| answer))
    }
}

fn in_turn() -> bool {
    environment::variable("RBP_IN_TURN").is_some()
}

fn stream(project: &Project) -> Stream {
    Stream::new(project, "RBP", Vec::new())
}
