//! What stands between the loop and its workers: tmux, and a remote command.

use std::sync::Arc;

use super::StatusWindow;
use crate::attempt::{Remote, Tmux, Window};
use crate::config::Execution;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::run::session::Session;
use crate::tracker;

/// Whether turns run in worktrees. What comes back from another machine always lands by way of one.
pub(in crate::run) fn is_wanted(execution: &Execution) -> bool {
    execution.jobs > 1 || execution.remote.is_some()
}

/// Whether this machine needs the agent. Fails where the launchers could not work.
pub(in crate::run) fn agent_runs_here(execution: &Execution) -> Result<bool> {
    if execution.tmux {
        Tmux::check()?;
    }
    if execution.remote_tests && execution.remote.is_none() {
        return Err(
            Error::new("--remote-tests has nowhere to send the tests").help("add --remote COMMAND")
        );
    }
    Ok(execution.remote.is_none())
}

impl Session<'_> {
    pub(in crate::run) fn launchers(&mut self, status: &StatusWindow) -> Result<()> {
        let (root, settings) = (&self.project.root, &self.project.settings);
        if let Some(command) = &settings.execution.remote {
            self.checkout.repo.forget_bundles()?;
            self.bench.worker.remote = Some(Remote {
                command: command.clone(),
                tests: settings.execution.remote_tests,
                root: root.clone(),
                setup: settings.workspace.setup.clone(),
                setup_secs: settings.verification.timeout,
                left_out: vec![tracker::FOLDER.into()],
                ..Remote::default()
            });
        }
        if settings.execution.tmux {
            let _ = status.window.set(self.open_tmux()?);
        }
        Ok(())
    }

    /// Gives each later turn a window, and gives the session's first.
    pub(in crate::run) fn open_tmux(&mut self) -> Result<Window> {
        let tmux = Tmux::new(&self.project.root)?;
        let window = tmux.window("status")?;
        self.emit(Event::Tmux { attach_command: tmux.attach_command() });
        self.bench.worker.tmux = Some(Arc::new(tmux));
        Ok(window)
    }
}
