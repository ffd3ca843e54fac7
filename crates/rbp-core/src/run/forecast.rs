//! `ralph-execute --dry-run`: what the night would do, and where it would stall. No agent runs.

use std::time::Duration;

use serde::Serialize;

use super::session::{bookkeeping, state_of};
use super::{lock, step};
use crate::attempt::Worker;
use crate::checkout::Checkout;
use crate::config::Grade;
use crate::error::{Error, OrCannot, Result};
use crate::gate::{CommandSource, Names, Role};
use crate::git::{Change, Repo};
use crate::plan::Plan;
use crate::process::interrupt;
use crate::project::Project;
use crate::suite::{Commands, Outcome, Report, RunOptions, StepKind};
use crate::tracker::{self, Bead, Board, InMemory, Status, Ui};
use crate::{event, text};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    pub version: u32,
    pub title: String,
    pub source: Option<String>,
    /// What is left to do, in the order that one job would take it.
    pub tasks: Vec<ForecastTask>,
    /// If every task passes at its first attempt.
    pub agent_calls: u32,
    /// The commands that gate every task, each with its exit code now.
    pub commands: Vec<ForecastCommand>,
    pub suite: SuiteNow,
    pub stalls: Vec<Stall>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ForecastTask {
    pub key: String,
    pub title: String,
    /// Which agent call does it; a parent is only judged.
    pub call: Option<u32>,
    pub check: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ForecastCommand {
    pub command: String,
    pub exit_code: i32,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SuiteNow {
    pub passed: usize,
    pub skipped: usize,
    /// Tests that fail, and files that do not load.
    pub failing: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stall {
    /// The task's key, where it concerns one.
    pub task: Option<String>,
    pub why: String,
}

impl Project {
    /// Runs the project's commands once, and changes neither the tracker nor a file.
    pub fn forecast(&self, plan: &Plan) -> Result<Forecast> {
        let mut tracker = InMemory(tracker::open(self, false)?.load()?);
        let scope = tracker::import(&mut tracker, &mut plan.clone())?.id;
        let mut board = Board::new(tracker.0);
        let to_do: Vec<Bead> = board
            .descendants(&scope)
            .into_iter()
            .filter(|bead| !bead.has_landed())
            .cloned()
            .collect();

        let mut commands = CommandSource::new(self).commands(plan.test_command.as_deref());
        commands.playwright.take_if(|_| to_do.iter().all(|bead| bead.facts.ui == Ui::No));
        let repo = Repo::open(&self.root);
        let report = self.suite_now(repo.as_ref().ok(), &board, &commands)?;

        let mut stalls: Vec<_> =
            self.set_up_faults(repo).into_iter().map(|why| Stall { task: None, why }).collect();
        stalls.extend(
            self.suite_stalls(&commands, &report, &to_do)
                .into_iter()
                .map(|why| Stall { task: None, why }),
        );
        let (tasks, agent_calls) = self.imagine_the_run(&mut board, &scope);
        stalls.extend(
            board
                .descendants(&scope)
                .into_iter()
                .filter_map(|bead| self.task_stall(&board, bead, &to_do, &commands)),
        );
        if let Some(cap) = self.settings.execution.max_iterations.filter(|&cap| cap < agent_calls) {
            stalls.push(Stall { task: None, why: format!("the run stops after {cap} of its {agent_calls} agent calls; raise --max-iterations") });
        }
        let command = |step: &crate::suite::Step| ForecastCommand {
            command: event::redact(&step.command),
            exit_code: step.ending.code(),
        };
        Ok(Forecast {
            version: 1,
            title: plan.title.clone(),
            source: plan.source.clone(),
            tasks,
            agent_calls,
            commands: report.steps.iter().map(command).collect(),
            suite: SuiteNow {
                passed: report.with(Outcome::Passed).count(),
                skipped: report.with(Outcome::Skipped).count(),
                failing: failures(&report).into_iter().map(|(name, _)| name).collect(),
            },
            stalls,
        })
    }

    /// What the run writes, such as a lock file or coverage, is taken away again.
    fn suite_now(&self, repo: Option<&Repo>, board: &Board, commands: &Commands) -> Result<Report> {
        interrupt::install();
        let scratch = tempfile::tempdir().or_cannot("create", &std::env::temp_dir())?;
        let timeout = Duration::from_secs(self.settings.verification.timeout);
        let options = RunOptions {
            timeout,
            scratch: scratch.path().to_owned(),
            log: None,
            set_aside: Vec::new(),
        };
        let run = || Worker::default().suite(&self.root, commands, &options);
        // The files of a run that is at work here are not ours to put back.
        let idle =
            |repo: &&Repo| lock::holder(&state_of(repo)).is_none() && repo.unfinished().is_empty();
        let Some(repo) = repo.filter(idle) else { return run() };
        let mut checkout = Checkout::open(repo.clone(), &bookkeeping(self, board))?;
        let before = checkout.snapshot()?;
        let report = run()?;
        let after = checkout.snapshot()?;
        let back: Vec<Change> = checkout.changes(&after, &before)?;
        checkout.overwrite("written-in-a-dry-run", &back)?;
        Ok(report)
    }

    fn set_up_faults(&self, repo: Result<Repo>) -> Vec<String> {
        let mut faults: Vec<Error> = super::start::check_agents(self).err().into_iter().collect();
        match repo {
            Err(error) => faults.push(error),
            Ok(repo) => {
                faults.extend(repo.require_identity().err());
                faults.extend(lock::holder(&state_of(&repo)).map(|holder| holder.refusal()));
                faults.extend(
                    repo.unfinished()
                        .first()
                        .map(|what| Error::new(format!("a git {what} is unfinished here"))),
                );
            }
        }
        faults
            .iter()
            .map(|fault| text::one_line(&fault.to_string().replace("\nhelp:", ";")))
            .collect()
    }

    fn suite_stalls(&self, commands: &Commands, report: &Report, to_do: &[Bead]) -> Vec<String> {
        let settings = &self.settings.verification;
        let worked = || to_do.iter().filter(|bead| !bead.facts.manual);
        let names = Names(
            worked()
                .flat_map(|bead| bead.facts.files.iter().chain(&bead.facts.tests))
                .cloned()
                .collect(),
        );
        let failures = failures(report);
        let mut stalls = report.advice.clone();
        let unnamed: Vec<_> = failures
            .iter()
            .filter(|(_, files)| !files.iter().any(|file| names.covers(file)))
            .collect();
        if let (Some((first, _)), false) = (unnamed.first(), settings.allow_failing) {
            let more = if unnamed.len() > 1 {
                format!(" and {} more", unnamed.len() - 1)
            } else {
                String::new()
            };
            stalls.push(format!(
                "`{first}`{more} fails now, and no task names its file, so every task is refused until it is mended; \
                 mend it, name it in a task, or pass --allow-failing"
            ));
        }
        stalls
            .extend(report.cut_short.iter().map(|why| format!("the test run is cut short: {why}")));
        for step in report.steps.iter().filter(|step| !step.passed) {
            let is_test = matches!(step.kind, StepKind::Test | StepKind::Playwright);
            let last = text::one_line(step.tail.trim_end().lines().last().unwrap_or_default());
            match step.ending.code() {
                126 | 127 => stalls.push(format!("`{}` cannot run, as a program is missing: {last}", step.command)),
                124 => stalls.push(format!("`{}` does not finish in time; raise --test-timeout", step.command)),
                _ if is_test && (step.reported || !failures.is_empty()) => {}
                _ if !is_test && settings.allow_failing => {}
                code => stalls.push(format!("`{}` fails now with exit code {code}, so the first task has to mend it: {last}", step.command)),
            }
        }
        let by_exit_code =
            report.steps.iter().any(|step| step.kind == StepKind::Test && !step.reported);
        if let Some(least) =
            settings.evidence.filter(|&least| by_exit_code && least > Grade::ExitCode)
        {
            stalls.push(format!("the test command gives no per-test report, so a task with no check falls short of {least}"));
        }
        if commands.test.is_none()
            && settings.require_tests
            && worked().all(|bead| bead.facts.check.is_none())
        {
            stalls.push("the project has no test command yet, so tasks stay pending until one of them adds a passing test".into());
        }
        stalls.iter().map(|why| event::redact(why)).collect()
    }

    /// Closes each task on `board` as soon as it is ready.
    fn imagine_the_run(&self, board: &mut Board, scope: &str) -> (Vec<ForecastTask>, u32) {
        let (mut tasks, mut calls) = (Vec::new(), 0);
        loop {
            let ready = board.ready(Some(scope));
            let parent = ready.iter().find(|bead| step::role(board, bead) == Role::Parent);
            let Some(first) = parent.or(ready.first()) else { return (tasks, calls) };
            calls += u32::from(parent.is_none());
            let call = parent.is_none().then_some(calls);
            let beads: Vec<Bead> = step::step(board, first, &self.settings.execution)
                .iter()
                .filter_map(|id| board.get(id))
                .cloned()
                .collect();
            for bead in beads {
                let check = bead.facts.check.as_ref().map(ToString::to_string);
                tasks.push(ForecastTask {
                    key: bead.name().to_owned(),
                    title: bead.title.clone(),
                    call,
                    check,
                });
                board.update(Bead { status: Status::Closed, ..bead });
            }
        }
    }

    /// `board` is as the imagined run leaves it.
    fn task_stall(
        &self,
        board: &Board,
        bead: &Bead,
        to_do: &[Bead],
        commands: &Commands,
    ) -> Option<Stall> {
        let lacks_browser =
            self.settings.verification.require_playwright_for_ui && commands.playwright.is_none();
        let why = match bead.status {
            Status::Closed
                if bead.facts.ui == Ui::Required
                    && lacks_browser
                    && to_do.iter().any(|own| own.id == bead.id) =>
            {
                "is tagged [UI], and the project has no Playwright".to_owned()
            }
            Status::Closed => return None,
            Status::Parked if bead.facts.manual && bead.facts.optional => return None,
            Status::Parked if board.ancestors(&bead.id).iter().any(|above| above.facts.manual) => {
                return None;
            }
            Status::Parked if bead.facts.manual => "is manual, so it waits for a person".to_owned(),
            Status::Parked => "is parked; `ralph-loop --retry` takes it up again".to_owned(),
            Status::Pending if bead.standing.wait == Some(tracker::Wait::Review) => {
                "waits for review".to_owned()
            }
            Status::Pending => return None,
            Status::InProgress => "is in progress".to_owned(),
            _ => {
                "cannot start or finish, as it depends on a task that waits for a person".to_owned()
            }
        };
        Some(Stall { task: Some(bead.name().to_owned()), why: format!("\"{}\" {why}", bead.title) })
    }
}

/// Each failing test and unloadable file, with the files by which a task could name it.
fn failures(report: &Report) -> Vec<(String, Vec<String>)> {
    let tests = report
        .with(Outcome::Failed)
        .map(|test| (test.id.clone(), test.file.iter().cloned().collect()));
    let broken = report.broken.iter().map(|broken| {
        let files: Vec<String> = broken
            .blames
            .iter()
            .chain([&broken.path])
            .filter(|file| !file.is_empty())
            .cloned()
            .collect();
        (files.first().cloned().unwrap_or("the build".into()), files)
    });
    tests.chain(broken).collect()
}
