//! One agent turn or test run: request on stdin, result on stdout.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use rbp::args::ralph_attempt::RalphAttempt;
use rbp::output;

fn main() -> ExitCode {
    let args = RalphAttempt::parse();
    let dir = args.dir.unwrap_or_else(|| ".".into());
    let mut show = |line: &str| _ = io::stderr().write_all((output::plain(line) + "\n").as_bytes());
    let exit = rbp_core::serve_attempt(&dir, io::stdin(), &mut io::stdout(), &mut show);
    let exit = exit.unwrap_or_else(|error| {
        output::error(&error, false);
        error.exit()
    });
    ExitCode::from(exit as u8)
}
