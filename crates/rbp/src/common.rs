//! The flags that every tool takes, and the way that every tool ends.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use rbp_core::{Exit, Options, Project, Result};

use crate::output;

#[derive(clap::Args, Debug)]
pub struct Common {
    /// Work on the project in DIR
    #[arg(short = 'C', value_name = "DIR")]
    pub dir: Option<PathBuf>,
    /// How to print results [default: text on a terminal, else json]
    #[arg(long, value_enum)]
    pub format: Option<OutputFormat>,
    /// Where tasks are stored
    #[arg(long, value_parser = ["auto", "bd", "embedded"])]
    pub tracker: Option<String>,
    /// Behave as the RBP shell scripts did: their defaults and text, and exit 1 for every failure
    #[arg(long)]
    pub compat: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    Text,
    Json,
}

impl Common {
    pub fn json(&self) -> bool {
        match self.format {
            Some(format) => format == OutputFormat::Json,
            None => !self.compat && !std::io::stdout().is_terminal(),
        }
    }

    /// Opens the project; `flags` pairs a config key with the flag that overrides it.
    pub fn project(&self, flags: &[(&str, Option<String>)]) -> Result<Project> {
        let project = Project::open(&self.options(flags))?;
        project.warnings().iter().for_each(|warning| output::warn(warning));
        Ok(project)
    }

    pub fn options(&self, flags: &[(&str, Option<String>)]) -> Options {
        let mut options = Options::default();
        options.dir = self.dir.clone();
        options.compat = self.compat;
        let tracker = ("execution.tracker", self.tracker.clone());
        let flags = flags.iter().cloned().chain([tracker]);
        options.settings =
            flags.filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        options
    }

    /// Prints the error, if any, and gives the exit code.
    pub fn finish(&self, result: Result<Exit>) -> ExitCode {
        let exit = result.unwrap_or_else(|error| {
            output::error(&error, self.compat);
            error.exit()
        });
        match exit {
            Exit::Usage | Exit::Waiting | Exit::Tampered if self.compat => ExitCode::FAILURE,
            exit => ExitCode::from(exit as u8),
        }
    }
}

/// Parses the command line. Under `--compat` bad usage is exit 1 and goes to stdout, as it did.
pub fn parse<T: clap::Parser>() -> T {
    try_parse(&Vec::from_iter(std::env::args_os())).unwrap_or_else(|error| bad_usage(&error))
}

/// Of a flag given twice the last counts, so that a Makefile's default can be overridden.
fn try_parse<T: clap::Parser>(args: &[OsString]) -> Result<T, clap::Error> {
    T::from_arg_matches(&T::command().args_override_self(true).try_get_matches_from(args)?)
}

/// Like [`parse`], but under `--compat` an unknown argument is only a warning.
pub fn parse_ignoring_extras<T: clap::Parser>() -> T {
    let mut args: Vec<_> = std::env::args_os().collect();
    loop {
        let error = match try_parse(&args) {
            Ok(parsed) => return parsed,
            Err(error) => error,
        };
        let unknown = error.get(ContextKind::InvalidArg).map(ToString::to_string);
        let unknown = unknown.filter(|_| error.kind() == ErrorKind::UnknownArgument && is_compat());
        match unknown.and_then(|word| args.iter().rposition(|arg| *arg == *word)) {
            Some(at) => output::warn(&format!("{} is ignored", args.remove(at).display())),
            None => bad_usage(&error),
        }
    }
}

fn is_compat() -> bool {
    std::env::args_os().any(|arg| arg == "--compat")
}

fn bad_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && is_compat() {
        output::line(error.render().to_string().trim_end());
        std::process::exit(1);
    }
    error.exit()
}
