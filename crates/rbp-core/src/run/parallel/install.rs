//! What an agent installs in its worktree is not in the checkout, where its work is gated.

use crate::error::Result;
use crate::git::Change;
use crate::run::claiming::Held;
use crate::run::journal::Entry;
use crate::run::session::Session;
use crate::suite::{FileKind, RunOptions};

/// Cargo, Go and uv fetch what they lack as they run, and a linked virtual environment is shared.
const BY_LOCK_FILE: [(&str, &str); 5] = [
    ("bun.lock", "bun install"),
    ("bun.lockb", "bun install"),
    ("pnpm-lock.yaml", "pnpm install"),
    ("yarn.lock", "yarn install"),
    ("package-lock.json", "npm install --no-audit --no-fund"),
];

impl Session<'_> {
    /// The command that brings the checkout's dependencies in line with `changes`, if they call for one.
    pub(super) fn installer(&self, changes: &[Change]) -> Option<String> {
        if self.project.settings.execution.remote_tests {
            return None;
        }
        let written = changes.iter().filter(|change| change.new.is_some());
        let mut paths = written.map(|change| self.checkout.repo.project_path(&change.path));
        match &self.project.settings.workspace.install {
            Some(own) => {
                paths.any(|path| self.layout.kind(&path) == FileKind::Manifest).then(|| own.clone())
            }
            None => paths
                .find_map(|path| BY_LOCK_FILE.iter().find(|(name, _)| *name == path))
                .map(|(_, command)| (*command).to_owned()),
        }
    }

    /// Installs for the work in the checkout. What changes meanwhile, other than the task's files
    /// and lock files, may be the user's edit, and joins base.
    pub(super) fn install_for(&mut self, task: &str, command: &str, held: &mut Held) -> Result<()> {
        let own = self.checkout.work_since(&held.claim, &held.work)?;
        self.install(task, command)?;
        let installed = self.checkout.snapshot()?;
        let mut others = self.checkout.changes(&held.work, &installed)?;
        others.retain(|Change { path, .. }| {
            self.layout.kind(&self.checkout.repo.project_path(path)) != FileKind::Manifest
                && own.iter().all(|change| change.path != *path)
        });
        held.work = installed;
        if !others.is_empty() {
            let (mut pin, staged) = (held.claim.pin.clone(), held.claim.staged.take());
            pin.base = self.checkout.repo.edit_tree(&pin.base, &others)?;
            self.record(Entry::Repinned { pin: pin.clone() })?;
            held.claim = self.checkout.resume(pin)?;
            (held.claim.staged, held.work) = (staged, self.checkout.snapshot()?);
        }
        self.record(Entry::Taken { work: held.work.clone() })
    }

    /// A failure is left for the gate to find, since the task's own manifest may be the cause.
    pub(super) fn install(&self, task: &str, command: &str) -> Result<()> {
        let options = self.setup_options(task);
        if let Some(how) = self.bench.worker.command(&self.project.root, command, &options)? {
            self.warn(format!("`{command}` {how}"));
        }
        Ok(())
    }

    pub(super) fn setup_options(&self, task: &str) -> RunOptions {
        RunOptions { log: Some(self.log(task, 0, "setup")), ..self.bench.options.clone() }
    }
}
