//! Starts `bd` so that it asks nothing, sends nothing anywhere, and cannot hang rbp.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::process::{Ending, Program};
use crate::text;

/// No metrics, daemon, push, backup, `git add` or change of output format.
const QUIET: [(&str, &str); 8] = [
    ("BD_DISABLE_METRICS", "1"),
    ("DOLT_DISABLE_EVENT_FLUSH", "1"),
    ("BEADS_NO_DAEMON", "1"),
    ("BD_DOLT_AUTO_PUSH", "false"),
    ("BD_BACKUP_ENABLED", "false"),
    ("BD_EXPORT_GIT_ADD", "false"),
    ("BD_JSON_ENVELOPE", "0"),
    ("BD_ACTOR", "rbp"),
];

/// These would point bd, or the git that it runs, at something other than the folder meant.
const REDIRECTS: [&str; 7] = [
    "BEADS_DB",
    "BD_DB",
    "BEADS_JSONL",
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
];

/// Added to the time limit for each record of an import.
const TIME_A_RECORD: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(in crate::tracker) struct Launch {
    pub program: PathBuf,
    pub timeout: Duration,
    pub env: Vec<(&'static str, OsString)>,
}

impl Launch {
    pub fn from_path(timeout: Duration) -> Self {
        Self { program: "bd".into(), timeout, env: Vec::new() }
    }

    pub fn is_installed(&self) -> bool {
        which::which(&self.program).is_ok()
    }

    /// Runs bd on the workspace in `folder`, and gives its stdout.
    pub(super) fn run(&self, folder: &Path, args: &[&str], input: &str) -> Result<String> {
        let records = u32::try_from(input.lines().count()).unwrap_or(u32::MAX);
        let timeout = self.timeout.saturating_add(TIME_A_RECORD * records);
        let program = Program::new(&self.program).args(args).stdin(input).timeout(timeout);
        let program = program.dir(folder.parent().unwrap_or(folder)).env("BEADS_DIR", folder);
        let program = REDIRECTS.iter().fold(program, Program::env_remove);
        let program = QUIET.iter().fold(program, |program, (name, value)| program.env(name, value));
        let program =
            self.env.iter().fold(program, |program, (name, value)| program.env(name, value));
        let output = program.capture()?;
        let command = args.first().unwrap_or(&"");
        match output.ending {
            Ending::Exited(0) => String::from_utf8(output.stdout)
                .map_err(|_| Error::new(format!("bd {command} printed text that is not UTF-8"))),
            Ending::TimedOut => {
                let seconds = timeout.as_secs();
                Err(Error::new(format!("bd {command} gave no answer in {seconds} s")).help(
                    "another bd may hold the database; if it is only slow, raise execution.tracker_timeout",
                ))
            }
            ending => {
                // bd puts some errors on stdout.
                let said =
                    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
                let (code, said) = (ending.code(), text::tail(said.trim(), 2_000));
                Err(Error::new(format!("bd {command} failed with exit code {code}: {said}")))
            }
        }
    }
}
