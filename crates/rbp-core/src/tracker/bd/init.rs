//! Makes a bd workspace without any of `bd init`'s side effects.
//!
//! In a project, `bd init` commits whatever is staged, edits `.gitignore` and git's config, writes
//! AGENTS.md and asks the remote for data. No set of flags stops all of that, so it runs in an
//! empty folder outside any repository, and only the `.beads` that it made is brought over.

use std::path::Path;

use super::{Bd, Launch};
use crate::error::{Error, OrCannot, Result};
use crate::files;
use crate::project::Project;
use crate::tracker::backend::Backend;
use crate::tracker::embedded::{Embedded, prefix_of};
use crate::tracker::lines::Lines;
use crate::tracker::owner::{self, Owner};
use crate::tracker::shelter::link_missing;
use crate::tracker::{FOLDER, GATE_LOCK};

impl Bd {
    /// Makes one in the folder of `file`, and moves into it any tasks that the file holds.
    pub fn init(launch: &Launch, project: &Project, file: &Path) -> Result<Self> {
        let folder = file.parent().unwrap_or(file);
        if !launch.is_installed() {
            return Err(Error::new("bd is not on PATH")
                .help("install Beads, or use --tracker embedded, which needs nothing"));
        }
        let existing = Embedded { file: file.to_owned() };
        let lines = Lines::parse(&existing.read()?, &existing.name())?;

        let scratch = tempfile::tempdir().or_cannot("write in", &std::env::temp_dir())?;
        let made = scratch.path().join("workspace").join(FOLDER);
        let workspace = made.parent().unwrap_or(&made);
        std::fs::create_dir(workspace).or_cannot("create", workspace)?;
        let mut apart = launch.clone();
        apart.env.push(("GIT_CEILING_DIRECTORIES", scratch.path().into()));
        let prefix = format!("--prefix={}", prefix_of(folder, &lines));
        let mut args = vec!["init", "--quiet", "--skip-hooks", &prefix];
        args.extend(flags(&apart.run(&made, &["version"], "")?)?);
        apart.run(&made, &args, "")?;
        let Owner::Bd(engine) = owner::owner(&made)? else {
            return Err(Error::new("bd init made no database"));
        };
        // Still apart, so that a failure leaves the project as it was.
        if !lines.records().is_empty() {
            let records = lines.records();
            let jsonl: String = records.iter().flat_map(|(_, line)| [line, "\n"]).collect();
            Self::new(&apart, &made, engine)?.import(&jsonl)?;
        }

        files::remove_if_present(&folder.join("metadata.json"))?;
        link_missing(&made, folder)?;
        exclude_gate_lock(project)?;
        Self::new(launch, folder, engine)
    }
}

/// `version` is such as `bd version 1.3.0 (dev)`.
fn flags(version: &str) -> Result<&'static [&'static str]> {
    let number = version.split_whitespace().find_map(|word| {
        let mut parts = word.trim_start_matches('v').split('.').map(str::parse::<u32>);
        Some((parts.next()?.ok()?, parts.next()?.ok()?))
    });
    match number {
        Some((0, ..50)) => Ok(&["--skip-merge-driver"]),
        Some((1.., _)) => Ok(&["--skip-agents", "--non-interactive", "--role=maintainer"]),
        // Those between keep their data in a server, whose folder cannot be moved.
        _ => Err(Error::new(format!("rbp cannot set up {:?}", version.trim()))
            .help("run `bd init` yourself, or use --tracker embedded")),
    }
}

/// bd would have put its lock in the project's `.gitignore`; git's private list changes no file.
fn exclude_gate_lock(project: &Project) -> Result<()> {
    let Some(state) = &project.state else { return Ok(()) };
    let file = state.with_file_name("info").join("exclude");
    let mut list = files::read_if_present(&file)?.unwrap_or_default();
    if list.split(|&byte| byte == b'\n').any(|line| line == GATE_LOCK.as_bytes()) {
        return Ok(());
    }
    list.extend(format!("\n{GATE_LOCK}\n").bytes());
    files::replace(&file, &list)
}
