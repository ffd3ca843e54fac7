//! Tests of the suite, against the real runners.

mod bun;
mod commands;
mod files;
mod go;
mod growth;
mod javascript;
mod junit;
#[cfg(target_os = "linux")]
mod memory;
mod projects;
mod python;
mod rust;

use std::time::Duration;

use rbp_testkit::TestProject;

use super::hooks::Environment;
use super::{Commands, Outcome, Report, RunOptions};

fn options(project: &TestProject) -> RunOptions {
    RunOptions {
        timeout: Duration::from_secs(300),
        scratch: project.outside("scratch space"),
        log: Some(project.outside("log")),
        set_aside: Vec::new(),
    }
}

fn testing(line: &str) -> Commands {
    Commands { test: Some(line.to_owned()), ..Commands::default() }
}

/// Runs `commands` in the project's cleared environment.
fn run_with(project: &TestProject, commands: &Commands, options: &RunOptions) -> Report {
    let command = project.command("sh");
    let variables = command.get_envs().map(|(name, value)| (name.into(), value.unwrap().into()));
    super::run::run_in(Environment::new(variables), &project.root(), commands, options).unwrap()
}

fn run(project: &TestProject, line: &str) -> Report {
    run_with(project, &testing(line), &options(project))
}

fn run_setting_aside(project: &TestProject, line: &str, files: &[&str]) -> Report {
    let set_aside = files.iter().map(|&file| file.to_owned()).collect();
    run_with(project, &testing(line), &RunOptions { set_aside, ..options(project) })
}

/// Asserts all that a report holds, a line for each test, broken file and cut.
#[track_caller]
fn assert_report(report: &Report, expected: &[&str]) {
    let tests = report.tests.iter().map(|test| {
        let word = match test.outcome {
            Outcome::Passed => "pass",
            Outcome::Failed => "FAIL",
            Outcome::Skipped => "skip",
        };
        format!("{word} {}", test.id)
    });
    let broken =
        report.broken.iter().map(|it| format!("broken {:?} by {}", it.path, it.blames.join(" ")));
    let mut broken: Vec<_> = broken.map(|line| line.replace('"', "'")).collect();
    broken.sort();
    let cuts = report.cut_short.iter().map(|why| format!("cut: {why}"));
    let found: Vec<_> = tests.chain(broken).chain(cuts).collect();
    let tails: Vec<_> = report.steps.iter().map(|step| step.tail.as_str()).collect();
    assert_eq!(found, expected, "\n{}", tails.join("\n"));
}

#[track_caller]
fn assert_message(report: &Report, id: &str, part: &str) {
    let message = &report.by_id()[id].message;
    assert!(message.contains(part), "no {part:?} in {message:?}");
}

fn file_of<'a>(report: &'a Report, id: &str) -> Option<&'a str> {
    report.by_id()[id].file.as_deref()
}
