//! The one error type, and the exit codes that every tool shares.

use std::fmt;
use std::path::Path;

/// How a tool ended. The numbers are a public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// The job is done.
    Done = 0,
    /// The gate refused, or a cap stopped the run with work left.
    Refused = 1,
    /// Bad usage, input or set-up.
    Usage = 2,
    /// All that is left waits for a person.
    Waiting = 3,
    /// The ledger or a proof was tampered with.
    Tampered = 4,
    /// SIGINT.
    Interrupted = 130,
    /// SIGTERM.
    Terminated = 143,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure that names the thing, the place and the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    exit: Exit,
    message: String,
    place: Option<String>,
    help: Option<String>,
}

impl Error {
    /// Bad usage, input or set-up.
    pub fn new(message: impl Into<String>) -> Self {
        Self { exit: Exit::Usage, message: message.into(), place: None, help: None }
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn exit(&self) -> Exit {
        self.exit
    }

    pub(crate) fn with_exit(mut self, exit: Exit) -> Self {
        self.exit = exit;
        self
    }

    pub(crate) fn at(mut self, file: impl fmt::Display, line: usize) -> Self {
        self.place = Some(format!("{file}:{line}"));
        self
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        let error = Self::new(format!("cannot {action} {}: {cause}", path.display()));
        match cause.kind() {
            std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => {
                error.help("the disk is full; free some space and run the same command again")
            }
            _ => error,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(place) = &self.place {
            write!(f, "\n  --> {place}")?;
        }
        if let Some(help) = &self.help {
            write!(f, "\nhelp: {help}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Names the action and the path in an I/O error: `fs::read(p).or_cannot("read", p)?`.
pub(crate) trait OrCannot<T> {
    fn or_cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> OrCannot<T> for std::io::Result<T> {
    fn or_cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, &cause))
    }
}
