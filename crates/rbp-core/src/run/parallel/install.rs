//! What an agent installs in its worktree is not in the checkout, where its work is gated.

use std::time::Duration;

use crate::error::Result;
use crate::git::Change;
use crate::process::{Program, Tail, interrupt};
use crate::run::session::Session;
use crate::suite::FileKind;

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

    /// A failure is left for the gate to find, since the task's own manifest may be the cause.
    pub(super) fn install(&self, command: &str) -> Result<()> {
        let limit = Duration::from_secs(self.project.settings.verification.timeout);
        let program = Program::shell(command).dir(&self.project.root).merge_output();
        let mut tail = Tail::new(2000);
        let ending =
            program.timeout(limit).supervised().stream(&mut |_, bytes| tail.push(bytes))?;
        interrupt::check()?;
        if !ending.success() {
            self.warn(format!(
                "`{command}` failed with exit code {}:\n{}",
                ending.code(),
                tail.text()
            ));
        }
        Ok(())
    }
}
