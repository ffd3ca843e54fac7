//! Jobs for those who work on rbp: `cargo xtask --help`.

mod bench;
mod demo;
mod shell;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Job {
    /// Run the real binaries on a copy of a small sample project
    Demo(demo::Demo),
    /// Measure the speed targets, as ratios within one run
    Bench(bench::Bench),
}

fn main() -> ExitCode {
    let result = match Job::parse() {
        Job::Demo(demo) => demo.run(),
        Job::Bench(bench) => bench.run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
