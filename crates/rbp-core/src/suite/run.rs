//! Runs each command of a gate in turn.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::findings::{Findings, MAX_MESSAGE};
use super::hooks::{Environment, Hooks};
use super::output::{Lines, Transcript};
use super::runners::{self, Watchers};
use super::{Commands, Report, Step, StepKind, junit, probe};
use crate::error::{OrCannot, Result};
use crate::plan::{Check, Probe};
use crate::process::{Ending, Program};
use crate::text::tail;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunOptions {
    /// For each command.
    pub timeout: Duration,
    /// A folder of rbp's own, kept between runs.
    pub scratch: PathBuf,
    /// Gets the output, after what it holds already.
    pub log: Option<PathBuf>,
    /// Test files that are expected not to load or compile. They are still tried, and reported as
    /// broken, but keep no other test from running.
    pub set_aside: Vec<String>,
}

/// Runs every step, even after one has failed.
pub(crate) fn run(root: &Path, commands: &Commands, options: &RunOptions) -> Result<Report> {
    run_in(Environment::new(std::env::vars_os()), root, commands, options)
}

pub(super) fn run_in(
    env: Environment,
    root: &Path,
    commands: &Commands,
    options: &RunOptions,
) -> Result<Report> {
    let root = root.canonicalize().or_cannot("open", root)?;
    fs::create_dir_all(&options.scratch).or_cannot("create", &options.scratch)?;
    let scratch = options.scratch.canonicalize().or_cannot("open", &options.scratch)?;
    let hooks = Hooks::install(&scratch, &env)?;
    let mut run = Run { findings: Findings::new(&root), root, scratch, hooks, options };

    let plain = [
        (StepKind::Typecheck, &commands.typecheck),
        (StepKind::Lint, &commands.lint),
        (StepKind::Build, &commands.build),
    ];
    for (kind, line) in plain {
        if let Some(line) = line {
            run.step(kind, line, |run, transcript| {
                run.plain(env.apply(run.shell(line)), transcript).map(with_success)
            })?;
        }
    }
    if let Some(line) = &commands.test {
        run.step(StepKind::Test, line, |run, transcript| match &commands.junit {
            Some(path) => run.with_junit(line, path, transcript).map(with_success),
            None => run.with_runners(line, transcript).map(with_success),
        })?;
    }
    if let Some(line) = &commands.playwright {
        run.step(StepKind::Playwright, line, |run, transcript| {
            run.with_runners(line, transcript).map(with_success)
        })?;
    }
    for check in &commands.checks {
        run.step(StepKind::Check, &check.to_string(), |run, log| run.check(check, log))?;
    }
    Ok(run.findings.into_report())
}

fn with_success(ending: Ending) -> (Ending, bool) {
    (ending, ending.success())
}

struct Run<'a> {
    root: PathBuf,
    scratch: PathBuf,
    hooks: Hooks,
    options: &'a RunOptions,
    findings: Findings,
}

impl Run<'_> {
    /// Records what `work` does as a step. It gives the ending, and whether that is a pass.
    fn step(
        &mut self,
        kind: StepKind,
        command: &str,
        work: impl FnOnce(&mut Self, &mut Transcript) -> Result<(Ending, bool)>,
    ) -> Result<()> {
        if self.findings.report.steps.last().is_some_and(|step| step.ending == Ending::Stopped) {
            return Ok(());
        }
        let started = Instant::now();
        let mut transcript = Transcript::open(self.options.log.as_deref(), command)?;
        (self.findings.step, self.findings.reported) = (kind, false);
        let (ending, passed) = work(self, &mut transcript)?;
        if ending == Ending::TimedOut {
            let note = format!("\nrbp: timed out after {} s\n", started.elapsed().as_secs());
            transcript.write(note.as_bytes());
        }
        let output = transcript.close()?;
        if kind == StepKind::Check {
            self.findings.check(command, passed, tail(&output, MAX_MESSAGE));
        }
        self.findings.report.steps.push(Step {
            kind,
            command: command.to_owned(),
            ending,
            passed,
            reported: self.findings.reported,
            tail: output,
            millis: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        });
        Ok(())
    }

    fn shell(&self, line: &str) -> Program {
        Program::shell(line).dir(&self.root).timeout(self.options.timeout)
    }

    fn plain(&self, program: Program, transcript: &mut Transcript) -> Result<Ending> {
        program.merge_output().stream(&mut |_, bytes| transcript.write(bytes))
    }

    fn with_junit(&mut self, line: &str, path: &str, log: &mut Transcript) -> Result<Ending> {
        let configured = junit::Configured::before_run(&self.root, path)?;
        let ending = self.plain(self.hooks.testing.apply(self.shell(line)), log)?;
        configured.read(&mut self.findings);
        Ok(ending)
    }

    fn with_runners(&mut self, line: &str, transcript: &mut Transcript) -> Result<Ending> {
        let reports = tempfile::Builder::new().prefix("reports-").tempdir_in(&self.scratch);
        let reports = reports.or_cannot("write in", &self.scratch)?;
        let mut env = self.hooks.reporting(reports.path());
        if self.findings.step == StepKind::Test {
            runners::set_aside(
                self.options,
                &self.hooks,
                reports.path(),
                &mut env,
                &mut self.findings,
            )?;
        }
        let program = env.apply(self.shell(line)).merge_output();
        let mut watchers = Watchers::new(reports.path());
        let findings = &mut self.findings;
        let mut lines = Lines { transcript, watchers: &mut watchers, findings, line: Vec::new() };
        let ending = program.stream(&mut |_, bytes| lines.feed(bytes))?;
        lines.end_line();
        watchers.finish(&mut self.findings);
        Ok(ending)
    }

    fn check(&self, check: &Check, transcript: &mut Transcript) -> Result<(Ending, bool)> {
        let verdict = match check {
            Check::Shell(line) => {
                let program = self.hooks.testing.apply(self.shell(line));
                return self.plain(program, transcript).map(with_success);
            }
            Check::Probe(Probe::CommandExit { target, expect, cwd, timeout_secs }) => {
                let timeout = timeout_secs.map_or(self.options.timeout, Duration::from_secs);
                match probe::command(&self.root, target, cwd.as_deref()) {
                    Ok(program) => {
                        let program = self.hooks.testing.apply(program.timeout(timeout));
                        let ending = self.plain(program, transcript)?;
                        return Ok((ending, ending == Ending::Exited(*expect)));
                    }
                    Err(why) => Err(why),
                }
            }
            Check::Probe(Probe::FileSha256 { target, expect }) => {
                probe::file_sha256(&self.root, target, expect)
            }
            Check::Probe(Probe::RegexInFile { target, expect }) => {
                probe::regex_in_file(&self.root, target, expect)
            }
        };
        if let Err(why) = &verdict {
            transcript.write(format!("{why}\n").as_bytes());
        }
        Ok(with_success(Ending::Exited(verdict.is_err().into())))
    }
}
