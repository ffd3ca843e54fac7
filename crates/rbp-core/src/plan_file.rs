//! Finds a plan's bytes, on disk or on stdin, and hands them to the readers.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::error::{Error, OrCannot, Result};
use crate::files;
use crate::plan::{self, Format, Reading};
use crate::project::Project;

const LIMIT: u64 = plan::MAX_BYTES as u64;
/// Lies beside a `backlog.json`, and holds the check that the whole plan has to turn green.
pub(crate) const DONE_CHECK: &str = "done-check.json";

/// Where a plan comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanInput {
    /// As a command line gives it: absolute, or relative to `-C DIR` or else the current folder.
    Path(PathBuf),
    Bytes(Vec<u8>),
}

impl PlanInput {
    /// The file that a command line names, where `-` is all of stdin.
    pub fn from_argument(argument: &Path) -> Result<Self> {
        if argument != Path::new("-") {
            return Ok(Self::Path(argument.to_owned()));
        }
        files::read_limited(std::io::stdin().lock(), LIMIT, Path::new("<stdin>")).map(Self::Bytes)
    }
}

impl Project {
    /// Reads a plan in the format `from`, or else in the one that its content shows.
    pub fn read_plan(&self, input: PlanInput, from: Option<Format>) -> Result<Reading> {
        let ui = &self.settings.ui_detection;
        let path = match input {
            PlanInput::Path(path) => path,
            PlanInput::Bytes(bytes) => {
                return plan::read(&files::decode(&bytes, Path::new("<stdin>"))?, None, from, ui);
            }
        };
        let (text, source) = self.read_source(&path)?;
        let mut reading = plan::read(&text, source.as_deref(), from, ui)?;
        let done_check = path.with_file_name(DONE_CHECK);
        if reading.plan.format == Format::Phoenix && self.start.join(&done_check).is_file() {
            let (check, warnings) = self.read_check(&done_check)?;
            reading.plan.done_check = Some(check);
            reading.warnings.extend(warnings);
        }
        Ok(reading)
    }

    /// A check as a command line gives it: JSON, a JSON file as `@FILE` or `FILE.json`, or else a
    /// shell command. Also gives any warnings about it.
    pub fn read_done_check(&self, argument: &str) -> Result<(plan::Check, Vec<String>)> {
        let given = argument.trim();
        let is_file = given.ends_with(".json")
            && (!given.contains(char::is_whitespace) || self.start.join(given).is_file());
        if let Some(file) = given.strip_prefix('@').or(is_file.then_some(given)) {
            self.read_check(Path::new(file))
        } else if given.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
            plan::read_check(given, Some("--done-check"))
        } else if given.is_empty() {
            Err(Error::new("the done-check is empty").help("give a command that fails now"))
        } else {
            Ok((plan::Check::Shell(given.to_owned()), Vec::new()))
        }
    }

    /// The one check in a file such as `done-check.json`, and any warnings about it.
    fn read_check(&self, path: &Path) -> Result<(plan::Check, Vec<String>)> {
        let (text, source) = self.read_source(path)?;
        plan::read_check(&text, source.as_deref())
    }

    /// A file's text and the one name that it has however it was spelled. A pipe has no name.
    fn read_source(&self, path: &Path) -> Result<(String, Option<String>)> {
        let full = self.start.join(path);
        if full.is_dir() {
            let error = Error::new(format!("{} is a folder", path.display()));
            return Err(error.help("name the plan file in it, such as tasks.md"));
        }
        let file = File::open(&full).or_cannot("read", path)?;
        let text = files::decode(&files::read_limited(file, LIMIT, path)?, path)?;
        let source = full.canonicalize().ok().filter(|real| real.is_file()).map(|real| {
            real.strip_prefix(&self.root).unwrap_or(&real).to_string_lossy().into_owned()
        });
        Ok((text, source))
    }
}
