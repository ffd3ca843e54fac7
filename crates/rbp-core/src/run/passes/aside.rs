//! A throwaway copy of the work, and an agent's turn in it.
//!
//! Whatever a pass does happens there. So nothing has to be undone afterwards, a kill leaves the
//! checkout as the gate saw it, and what the user edits meanwhile is not taken for the agent's.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use crate::agent::{Agent, AgentOutcome, Turn};
use crate::attempt::Confinement;
use crate::checkout;
use crate::error::{Error, Exit, OrCannot, Result};
use crate::event::Event;
use crate::gate::Examined;
use crate::git::{Oid, Repo};
use crate::process::interrupt;
use crate::proof::Pass;
use crate::run::claiming::Held;
use crate::run::journal::{Entry, Job};
use crate::run::machine::{AfterTurn, BeforeTurn, Tally};
use crate::run::session::{Session, now};
use crate::text;
use crate::tracker::Bead;

const MAX_DESCRIPTION: usize = 20_000;
const MOST_NEIGHBOURS: usize = 1000;
const MOST_FILES: usize = 200;

pub(super) struct Aside {
    pub repo: Repo,
    _folder: tempfile::TempDir,
}

impl Session<'_> {
    /// A clone whose last commit takes base to base with `changes`.
    pub(super) fn aside(&self, held: &Held, changes: &[crate::git::Change]) -> Result<Aside> {
        let (repo, pin, settings) = (&self.checkout.repo, &held.claim.pin, &self.project.settings);
        let base = repo.commit_tree(&pin.base, held.start.as_ref(), "Before the task")?;
        let work =
            repo.commit_tree(&repo.edit_tree(&pin.base, changes)?, Some(&base), "The task")?;
        // Outside the repository, so that no build tool finds the checkout's files above it.
        let folder = tempfile::Builder::new().prefix("rbp-pass-").tempdir();
        let folder = folder.or_cannot("create", &std::env::temp_dir())?;
        let name = repo.top.file_name().unwrap_or("copy".as_ref());
        let copy = repo.lend(&folder.path().join(name), &work)?;
        link_neighbours(&repo.top, folder.path());
        let limit = Duration::from_secs(settings.verification.timeout);
        checkout::link_ignored(repo, &copy, &settings.workspace)?;
        self.bench.worker.set_up(&copy, settings.workspace.setup.as_deref(), limit)?;
        Ok(Aside { repo: copy, _folder: folder })
    }

    /// The job and its changed files, as a pass's prompt gives them.
    pub(super) fn case_text(&self, job: &Job, examined: &Examined) -> String {
        let task = |bead: &Bead| {
            let description = text::head(bead.description.trim(), MAX_DESCRIPTION);
            let criteria: String = bead.acceptance.iter().map(|it| format!("- {it}\n")).collect();
            format!("### {}: {}\n\n{description}\n\n{criteria}\n", bead.name(), bead.title)
        };
        let tasks: String = self.beads(&job.ids).into_iter().map(task).collect();
        let above = self.board.ancestors(job.id()).into_iter();
        let above: String = above.map(|bead| format!("Part of: {}\n", bead.title)).collect();
        let changed = examined.changes.iter().take(MOST_FILES);
        let changed = changed.map(|change| self.checkout.repo.project_path(&change.path));
        let changed: String = changed.map(|path| format!("- {path}\n")).collect();
        quoted(&format!("## The task\n\n{tasks}{above}\n## The files that it changed\n\n{changed}"))
    }

    /// Calls `wanted`'s agent in `aside` until a turn counts, waiting out its limits on the way.
    pub(super) fn turn_aside(
        &mut self,
        pass: Pass,
        job: &Job,
        examined: &Examined,
        aside: &Aside,
        wanted: &Turn,
    ) -> Result<AgentOutcome> {
        let (mut machine, mut tally) = (self.machine.for_pass(), Tally::default());
        let mut why = String::new();
        loop {
            interrupt::check()?;
            let (fallback, budget) = match machine.before_turn(&tally, now()) {
                BeforeTurn::Call { fallback, budget } => (fallback, budget),
                BeforeTurn::WaitUntil(until) => {
                    self.wait_until(until, &why)?;
                    continue;
                }
                BeforeTurn::Stop(_) => {
                    return Err(Error::new(format!("a cap was reached before the {pass} pass"))
                        .with_exit(Exit::Refused)
                        .help("the work is kept; run the same command again"));
                }
            };
            let (agent, model) = match self.project.settings.agent.fallback.filter(|_| fallback) {
                Some(name) => (Agent::Cli(name), None),
                None => (wanted.agent.clone(), wanted.model.clone()),
            };
            let plain = Turn { agent, model, ..wanted.clone() };
            let mut turn = self.within_limits(plain, job, job.tally.attempts.max(1), budget);
            turn.env.insert("RBP_PASS".into(), pass.to_string());
            let outcome = self.call_aside(pass, job, examined, aside, &turn)?;
            match machine.after_turn(&mut tally, &outcome, fallback, now()) {
                AfterTurn::Judge(_) => return Ok(outcome),
                AfterTurn::Again(detail) => why = detail,
                AfterTurn::Interrupted => {}
                AfterTurn::Fatal(detail) => {
                    return Err(Error::new(format!("the {pass} pass cannot run: {detail}"))
                        .help("the work is kept; mend that, and run the same command again"));
                }
            }
        }
    }

    fn call_aside(
        &mut self,
        pass: Pass,
        job: &Job,
        examined: &Examined,
        aside: &Aside,
        turn: &Turn,
    ) -> Result<AgentOutcome> {
        let (sink, task) = (self.sink, job.id().to_owned());
        let log = self.log(&task, job.tally.attempts, &pass.to_string());
        let mut show = |line: &str| {
            sink.emit(&Event::AgentOutput { task_id: task.clone(), line: line.to_owned() })
        };
        let confinement =
            Confinement { sandbox: self.project.settings.agent.sandbox, read_only: Vec::new() };
        self.tracker.shelter()?;
        let outcome =
            self.bench.worker.turn(&aside.repo.root(), turn, &confinement, &log, &mut show);
        self.tracker.recover()?;
        self.reconcile_after_turn()?;
        self.restore_own_files(examined, &examined.tree)?;

        let outcome = outcome?;
        let (usage, seconds) = (outcome.usage, outcome.millis.div_ceil(1000));
        self.machine.usage.add(&usage);
        self.record(Entry::PassEnded { task, pass, usage, seconds })?;
        Ok(outcome)
    }

    /// Makes the task's files in the checkout what they are in `tree`. Any other file is the user's.
    pub(super) fn restore_own_files(&mut self, examined: &Examined, tree: &Oid) -> Result<()> {
        let own: HashSet<_> = examined.changes.iter().map(|change| &change.path).collect();
        let now = self.checkout.snapshot()?;
        let mut back = self.checkout.changes(&now, tree)?;
        back.retain(|change| own.contains(&change.path));
        self.checkout.overwrite("during-a-pass", &back)
    }
}

/// So that `../lib` in a manifest or a command means in the copy what it means in the checkout.
fn link_neighbours(checkout: &Path, beside_copy: &Path) {
    let entries = checkout.parent().and_then(|parent| parent.read_dir().ok());
    for entry in entries.into_iter().flatten().flatten().take(MOST_NEIGHBOURS) {
        // The copy has taken the checkout's own name, so that one link fails.
        let _ = std::os::unix::fs::symlink(entry.path(), beside_copy.join(entry.file_name()));
    }
}

/// Others' text in a prompt must not be able to pass for the agent's answer when it is echoed.
pub(super) fn quoted(text: &str) -> String {
    text.replace("<rbp:", "&lt;rbp:").replace("</rbp:", "&lt;/rbp:").replace('\0', "")
}
