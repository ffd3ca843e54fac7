//! What a tool holds while it has the project's lock: the ledger, the tracker and the checkout.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::journal::{Entry, Stage, Unfinished};
use super::lock::Lock;
use super::machine::Machine;
use crate::attempt::{self, Worker};
use crate::checkout::{Checkout, Pin};
use crate::error::{Error, Result};
use crate::event::{Event, RunEnd, Sink};
use crate::gate::{Bench, CommandSource, Gate, Observer, Purpose};
use crate::git::{Oid, Repo};
use crate::process::interrupt;
use crate::project::Project;
use crate::proof::{Ledger, Proof};
use crate::suite::{Commands, Layout, Report, RunOptions, StepKind};
use crate::text;
use crate::tracker::{self, Bead, Board, Tracker};

pub(super) struct Session<'a> {
    pub project: &'a Project,
    pub sink: &'a dyn Sink,
    pub state: PathBuf,
    pub ledger: Ledger,
    /// What the ledger says, kept in step with it.
    pub open: Unfinished,
    pub tracker: Box<dyn Tracker>,
    pub board: Board,
    /// The proofs of the pending tasks.
    pub pending: BTreeMap<String, Proof>,
    /// The proof files as they were when last known to be as committed.
    pub proof_files: crate::proof::Stamps,
    pub checkout: Checkout,
    pub bench: Bench,
    pub layout: Layout,
    pub source: CommandSource,
    pub machine: Machine,
    /// HEAD and the files right after our own commit, which saves the next claim from asking again.
    pub fresh: Option<Pin>,
    /// For each plan, the tree that it began from.
    pub plan_starts: HashMap<String, Oid>,
    /// The refs under which work is shelved.
    pub shelved: BTreeSet<String>,
    pub advice: Vec<String>,
    pub ticker: crate::plan::Ticker,
    /// The ignored `.env` files, once listed.
    pub env_files: Option<Vec<PathBuf>>,
    lock: Lock,
}

pub(super) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

pub(super) fn state_of(repo: &Repo) -> PathBuf {
    repo.common_dir.join("rbp")
}

/// Projects and working trees share the ledger, and must not take up each other's claims.
pub(super) fn place_of(repo: &Repo) -> String {
    let worktree = repo.git_dir.strip_prefix(&repo.common_dir).unwrap_or(&repo.git_dir);
    format!("{}:{}", worktree.display(), repo.prefix.display()).trim_end_matches(':').to_owned()
}

/// One attempt's logs are `<task>/<attempt>-agent.log` and `<task>/<attempt>-tests.log`.
pub(crate) fn log_file(state: &Path, task: &str, attempt: u32, what: &str) -> PathBuf {
    logs_of(state, task).join(format!("{attempt}-{what}.log"))
}

fn logs_of(state: &Path, task: &str) -> PathBuf {
    state.join("logs").join(text::file_safe(task))
}

/// Paths that are never a task's work, relative to the project.
pub(crate) fn bookkeeping(project: &Project, board: &Board) -> Vec<PathBuf> {
    let own = [tracker::FOLDER, tracker::GATE_LOCK, ".rbp", "progress.txt", "plans/progress.txt"]
        .map(PathBuf::from);
    let plans = board.iter().filter(|bead| bead.status != tracker::Status::Closed);
    let plans = plans.filter_map(|bead| bead.plan.as_ref()?.source.as_ref()).map(PathBuf::from);
    let checked = |bead: &&Bead| bead.plan.as_ref().is_some_and(|plan| plan.done_check.is_some());
    let completed = board.iter().filter(checked).map(super::completion::file_of);
    own.into_iter()
        .chain([project.progress_file()])
        .chain(project.sprint_path())
        .chain(plans)
        .chain(completed)
        .collect()
}

pub(super) fn bench(project: &Project, repo: &Repo, lock: Option<PathBuf>) -> Bench {
    let timeout = Duration::from_secs(project.settings.verification.timeout);
    let options = RunOptions {
        timeout,
        scratch: repo.scratch().join("suite"),
        log: None,
        set_aside: Vec::new(),
    };
    Bench::new(Worker { lock, ..Worker::default() }, options)
}

impl<'a> Session<'a> {
    /// Takes the lock, and finishes or undoes whatever the last run left half done.
    pub fn open(project: &'a Project, sink: &'a dyn Sink, tool: &str) -> Result<Self> {
        interrupt::install();
        let repo = Repo::open(&project.root)?;
        repo.require_identity()?;
        let state = state_of(&repo);
        let lock = Lock::take(&state, tool, &project.settings)?;
        let workers = state.join("workers.lock");
        attempt::wait_for_workers(&workers)?;
        repo.wait_for_commit(Duration::from_secs(project.settings.verification.timeout))?;

        let (mut open, mut unknown) = (Unfinished::default(), None);
        let mut ledger =
            Ledger::read(&state, &mut |entry, mark| match serde_json::from_str(entry.get()) {
                Ok(entry) => open.take(entry),
                Err(error) => drop(unknown.get_or_insert((mark.entries, error))),
            })?;
        if let Some((line, error)) = unknown {
            return Err(Error::new(format!(
                "line {line} of the ledger is a step that this release does not know: {error}"
            ))
            .help("upgrade rbp"));
        }
        ledger.mend()?;
        let place = place_of(&repo);
        if place != open.place {
            ledger.append(&Entry::Moved { place: place.clone() })?;
            open.take(Entry::Moved { place });
        }
        if open.killed {
            repo.clear_stale_locks()?;
            let _ = std::fs::remove_dir_all(repo.scratch().join("tmp"));
        }
        let mut tracker = tracker::open(project, false)?;
        if open.killed || open.jobs.values().any(|job| job.in_turn) {
            tracker.recover()?;
            tracker = tracker::open(project, false)?;
        }
        let board = Board::new(tracker.load()?);
        let mut session = Self {
            bench: bench(project, &repo, Some(workers)),
            shelved: repo.refs_under("refs/rbp/work")?.into_iter().collect(),
            checkout: Checkout::open(repo, &bookkeeping(project, &board))?,
            layout: Layout::new(&project.settings.verification.test_files)?,
            source: CommandSource::new(project),
            machine: Machine::new(&project.settings, now()),
            pending: BTreeMap::new(),
            proof_files: Default::default(),
            fresh: None,
            plan_starts: HashMap::new(),
            ticker: crate::plan::Ticker::default(),
            advice: Vec::new(),
            env_files: None,
            lock,
            project,
            sink,
            state,
            ledger,
            open,
            tracker,
            board,
        };
        session.recover_under_same_settings()?;
        session.checkout.require_settled()?;
        let unproved = session.reconcile_with_proofs()?;
        session.record(Entry::RunStarted { tool: tool.to_owned(), unproved })?;
        session.finish_parking()?;
        Ok(session)
    }

    pub fn record(&mut self, entry: Entry) -> Result<()> {
        if matches!(entry, Entry::TurnStarted { .. } | Entry::Refused { .. }) {
            self.checkout.repo.require_space()?;
        }
        self.ledger.append(&entry)?;
        self.open.take(entry);
        Ok(())
    }

    pub fn close(&mut self, status: RunEnd) -> Result<()> {
        self.drop_env_copies()?;
        self.record(Entry::RunEnded { status })?;
        self.ledger.anchor()?;
        if self.open.claim.as_ref().is_none_or(|claim| matches!(claim.stage, Stage::Holding(_))) {
            self.lock.sign_off();
        }
        Ok(())
    }

    pub fn emit(&self, event: Event) {
        self.sink.emit(&event);
    }

    /// Sits out a usage limit, and tells the monitor that this silence is no hang.
    pub(super) fn wait_until(&self, until: i64, reason: &str) -> Result<()> {
        self.lock.note_wait(until);
        super::turn::wait_until(self.sink, until, reason)
    }

    pub fn warn(&self, message: String) {
        self.emit(Event::Warning { message });
    }

    pub fn warn_once(&mut self, message: String) {
        if !self.advice.contains(&message) {
            self.advice.push(message.clone());
            self.warn(message);
        }
    }

    /// Changes these beads, and saves them in one call if anything differs.
    pub fn update(&mut self, ids: &[String], mut change: impl FnMut(&mut Bead)) -> Result<()> {
        let changed = self.beads(ids).into_iter().filter_map(|before| {
            let mut bead = before.clone();
            change(&mut bead);
            (bead != *before).then_some(bead)
        });
        let changed = changed.collect();
        self.save(changed)
    }

    pub fn save(&mut self, beads: Vec<Bead>) -> Result<()> {
        if !beads.is_empty() {
            self.tracker.save(&beads)?;
        }
        beads.into_iter().for_each(|bead| self.board.update(bead));
        Ok(())
    }

    pub fn log(&self, task: &str, attempt: u32, what: &str) -> PathBuf {
        log_file(&self.state, task, attempt, what)
    }

    pub fn logs_of(&self, task: &str) -> PathBuf {
        logs_of(&self.state, task)
    }

    pub fn with_gate<T>(
        &mut self,
        task: &str,
        attempt: u32,
        action: impl FnOnce(&mut Gate) -> Result<T>,
    ) -> Result<T> {
        self.bench.options.log = Some(self.log(task, attempt, "tests"));
        let observer = Progress { sink: self.sink, iteration: self.machine.calls, task };
        let (checkout, bench, layout) = (&mut self.checkout, &mut self.bench, &self.layout);
        action(&mut Gate { checkout, bench, layout, observer: &observer, runs: 0 })
    }
}

/// Reports the gate's runs as events. Only the run on the work is a test result; the others are meant to fail.
pub(super) struct Progress<'a> {
    pub sink: &'a dyn Sink,
    pub iteration: u32,
    pub task: &'a str,
}

impl Observer for Progress<'_> {
    fn starting(&self, purpose: Purpose, commands: &Commands) {
        let (iteration, task_id) = (self.iteration, || self.task.to_owned());
        let status = match purpose {
            Purpose::Base => "testing_base",
            Purpose::OldTests => "testing_old_tests",
            Purpose::OldCode => "testing_old_code",
            Purpose::Work => {
                for test_command in commands.lines() {
                    self.sink.emit(&Event::TestRun { iteration, task_id: task_id(), test_command });
                }
                return;
            }
        };
        self.sink.emit(&Event::TaskProgress {
            iteration,
            task_id: task_id(),
            status: status.into(),
        });
    }

    fn finished(&self, purpose: Purpose, report: &Report) {
        for step in report.steps.iter().filter(|_| purpose == Purpose::Work) {
            let probe = step.kind == StepKind::Check && step.passed != step.ending.success();
            let test_exit_code = if probe { i32::from(!step.passed) } else { step.ending.code() };
            let (task_id, test_output) = (self.task.to_owned(), step.tail.clone());
            self.sink.emit(&Event::TestResult {
                iteration: self.iteration,
                task_id,
                test_exit_code,
                test_output,
            });
        }
    }
}
