//! Several jobs at once, with one loop and one gate.
//!
//! The main thread keeps the [`Session`]. Each turn is a thread with a git worktree (`worktree`),
//! which `launching` starts and `collecting` turns into a commit on the shelf. From there `queue`
//! lands it in the user's checkout, as it would a single job's work.

mod collecting;
mod install;
mod launchers;
mod launching;
mod queue;
mod schedule;
mod status;
mod worktree;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;
use std::time::{Duration, Instant};

use self::collecting::Returned;
pub(super) use self::launchers::{agent_runs_here, is_wanted};
use self::launching::{Crew, HeldBack};
use self::queue::Arrival;
use self::schedule::Profile;
pub(super) use self::status::StatusWindow;
use self::worktree::{Site, Worktree};
use super::session::{Session, now};
use super::{step, summary};
use crate::checkout::{Guard, Markers, Pin, Protection};
use crate::error::{OrCannot, Result};
use crate::event::RunEnd;
use crate::git::Head;
use crate::process::{Halt, interrupt};

struct Pool<'s, 'a> {
    session: &'s mut Session<'a>,
    scope: Option<&'s str>,
    site: Site,
    /// The jobs that have no turn to run, by number; each gets its worktree when first used.
    free: Vec<(usize, Option<Worktree>)>,
    /// Every job that has started and has neither landed nor been parked.
    active: BTreeMap<String, Active>,
    /// Turns that are over, in the order that they ended.
    queue: VecDeque<Arrival>,
    chains: HashMap<String, usize>,
    /// The user's checkout, unless time has passed since it was looked at.
    seen: Option<Pin>,
    /// Where the user's branch stood when it was last known to be in order.
    head: Head,
    /// The branches from before any agent's.
    branches: HashSet<String>,
    /// Guards the ignore rules that all worktrees share.
    shared: Guard,
    /// The end of `execution.iteration_delay`, or of the pause after a lost worker.
    next_call: Instant,
    /// Why the last turn did not count.
    setback: String,
    /// A plan could not close.
    failed: bool,
}

#[derive(Default)]
struct Active {
    stage: Stage,
    profile: Profile,
    /// For each file that came with conflicts, what it may hold once they are resolved.
    marked: BTreeMap<String, Markers>,
    /// The user's plan files that have taken this job's notes.
    annotated: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    /// For a free job to give it a turn.
    #[default]
    Waiting,
    Running,
    Landing,
}

impl Session<'_> {
    pub(super) fn drive_in_parallel(&mut self, scope: Option<&str>) -> Result<RunEnd> {
        let (halt, (sender, returns)) = (Halt::new()?, mpsc::channel());
        let mut pool = Pool::new(self, scope)?;
        let result = std::thread::scope(|threads: &Scope| {
            let result = pool.drive(&Crew { threads, sender, halt: halt.clone() }, &returns);
            halt.call();
            result
        });
        // However the run ends, each turn's work goes to the shelf, and none stays in the checkout.
        let mut tidied = Ok(());
        if result.is_err() {
            tidied = leave_checkout(pool.session);
        }
        for returned in returns.try_iter() {
            tidied = tidied.and(pool.collect(returned));
        }
        drop(pool);
        let cleared = self.clear_worktrees();
        result.and_then(|end| tidied.and(cleared).map(|()| end))
    }
}

fn leave_checkout(session: &mut Session) -> Result<()> {
    session.recover_checkout()?;
    session.shelve_leftovers()
}

impl<'s, 'a> Pool<'s, 'a> {
    fn new(session: &'s mut Session<'a>, scope: Option<&'s str>) -> Result<Self> {
        let (repo, project) = (&session.checkout.repo, session.project);
        for path in project.settings.workspace.link.iter().flatten() {
            if !repo.repo_path(path).is_some_and(|path| repo.top.join(path).exists()) {
                let path = std::path::Path::new(path).display();
                session.warn(format!("workspace.link names {path}, which is not in the checkout"));
            }
        }
        let site = Site::of(repo);
        std::fs::create_dir_all(&site.notes).or_cannot("create", &site.notes)?;
        let exclude = vec![(repo.common_dir.join("info/exclude"), Protection::Restored)];
        Ok(Self {
            free: (1..=session.project.settings.execution.jobs).rev().map(|n| (n, None)).collect(),
            active: BTreeMap::new(),
            queue: VecDeque::new(),
            chains: HashMap::new(),
            seen: None,
            head: repo.head()?,
            branches: repo.refs_under("refs/heads")?.into_iter().collect(),
            shared: Guard::take(site.notes.join("shared"), exclude)?,
            next_call: Instant::now(),
            setback: "a usage limit".into(),
            failed: false,
            session,
            scope,
            site,
        })
    }

    fn drive<'t>(&mut self, crew: &Crew<'t, '_>, returns: &Receiver<Returned>) -> Result<RunEnd>
    where
        'a: 't,
    {
        let mut tried = HashSet::new();
        loop {
            interrupt::check()?;
            returns.try_iter().try_for_each(|returned| self.collect(returned))?;
            self.queue_what_needs_no_turn()?;
            // Free jobs get their tasks first, since a landing runs the whole suite.
            let held_back = self.launch_all(crew)?;
            if let Some(arrival) = self.queue.pop_front() {
                self.land(arrival)?;
                continue;
            }
            let pause = match (held_back, self.at(Stage::Running).is_empty()) {
                (Some(HeldBack::Cap(end)), true) => return Ok(end),
                (Some(HeldBack::Limit(until)), true) => {
                    self.session.wait_until(until, &self.setback)?;
                    Duration::ZERO
                }
                (Some(HeldBack::Limit(until)), false) => {
                    Duration::from_secs(u64::try_from(until - now()).unwrap_or(0).min(30))
                }
                (Some(HeldBack::Delay), true) => {
                    interrupt::sleep(self.next_call.saturating_duration_since(Instant::now()));
                    Duration::ZERO
                }
                (Some(HeldBack::Delay), false) => {
                    self.next_call.saturating_duration_since(Instant::now())
                }
                // A signal ends every turn, so this wait needs no alarm of its own.
                (_, false) => Duration::MAX,
                (None, true) => {
                    let due = step::plans_due(&self.session.board, self.scope);
                    match due.into_iter().find(|plan| tried.insert(plan.clone())) {
                        Some(plan) => self.queue_unturned(vec![plan], false)?,
                        None if self.failed => return Ok(RunEnd::Failed),
                        None => return Ok(summary::end(&self.session.board, self.scope)),
                    }
                    continue;
                }
            };
            let returned = returns.recv_timeout(pause);
            (self.seen, self.session.fresh) = (None, None);
            returned.into_iter().try_for_each(|returned| self.collect(returned))?;
        }
    }

    fn at(&self, stage: Stage) -> Vec<&Profile> {
        self.active.values().filter(|job| job.stage == stage).map(|job| &job.profile).collect()
    }

    /// Moves a job to `stage`, making it active if it was not.
    fn enter(&mut self, id: &str, stage: Stage) -> &mut Active {
        let job = self.active.entry(id.to_owned()).or_default();
        (job.stage, job.profile.id, job.profile.resumed) = (stage, id.to_owned(), true);
        job
    }
}
