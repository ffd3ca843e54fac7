//! Giving free jobs their next turn.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::collecting::{Returned, TurnTaken};
use super::schedule::{self, Profile};
use super::worktree::{Note, Site, Worktree};
use super::{Pool, Stage};
use crate::agent::Turn;
use crate::attempt::{Confinement, Worker};
use crate::checkout::{self, Checkout, Claim, Guard, Markers, Pin, Protection, Taken};
use crate::config::Sandbox;
use crate::error::{Error, Result};
use crate::event::{Event, RunEnd, Sink};
use crate::files;
use crate::gate::{Brief, Reason};
use crate::git::{Change, Head, Oid};
use crate::process::Halt;
use crate::project::Project;
use crate::run::claiming::Held;
use crate::run::journal::{Entry, Job};
use crate::run::judging::Refusal;
use crate::run::machine::{BeforeTurn, Budget};
use crate::run::rehearsal::{self, Rehearsal};
use crate::run::session::now;
use crate::run::step;
use crate::suite::RunOptions;

const NOT_ALONE: &str = "
Other agents are at work on other tasks, each in a worktree like this one. Stay inside this folder,
and do not use `git stash`, which all worktrees share. Your work is merged with theirs before it is judged.
";

/// What starts a turn's thread, hears back from it, and stops it.
pub(super) struct Crew<'t, 'e> {
    pub threads: &'t Scope<'t, 'e>,
    pub sender: Sender<Returned>,
    pub halt: Halt,
}

/// Why a task that could have a turn gets none yet.
pub(super) enum HeldBack {
    Cap(RunEnd),
    /// A usage limit, until this Unix time.
    Limit(i64),
    Delay,
}

/// All that a turn's thread needs, fixed by the main thread.
struct Order<'a> {
    project: &'a Project,
    sink: &'a dyn Sink,
    site: Site,
    number: usize,
    task: String,
    commit: Oid,
    /// The task's work so far, against base.
    earlier: Vec<Change>,
    conflicts: Vec<PathBuf>,
    /// By their paths in the user's checkout.
    guarded: Vec<(PathBuf, Protection)>,
    rehearsal: Rehearsal,
    turn: Turn,
    worker: Worker,
    confinement: Confinement,
    log: PathBuf,
    setup: RunOptions,
}

impl<'a> Pool<'_, 'a> {
    pub(super) fn launch_all<'t>(&mut self, crew: &Crew<'t, '_>) -> Result<Option<HeldBack>>
    where
        'a: 't,
    {
        while let Some(profile) = self.next() {
            let (time, tally) = (now(), self.session.job(&profile.id).tally);
            if Instant::now() < self.next_call && self.session.machine.cap(time).is_none() {
                return Ok(Some(HeldBack::Delay));
            }
            match self.session.machine.before_turn(&tally, time) {
                BeforeTurn::Stop(end) => return Ok(Some(HeldBack::Cap(end))),
                BeforeTurn::WaitUntil(until) => return Ok(Some(HeldBack::Limit(until))),
                BeforeTurn::Call { fallback, budget } => {
                    self.launch(crew, profile, fallback, budget)?;
                }
            }
            let delay = self.session.project.settings.execution.iteration_delay;
            self.next_call = Instant::now() + Duration::from_secs(delay.unwrap_or(0));
        }
        Ok(None)
    }

    fn next(&mut self) -> Option<Profile> {
        if self.free.is_empty() {
            return None;
        }
        let (board, jobs) = (&self.session.board, &self.session.open.jobs);
        let mut new = board.ready(self.scope);
        new.retain(|bead| !self.active.contains_key(&bead.id));
        if new.iter().any(|bead| !self.chains.contains_key(&bead.id)) {
            self.chains = schedule::chains(board);
        }
        let new = new.into_iter().map(|bead| Profile {
            id: bead.id.clone(),
            chain: self.chains.get(&bead.id).copied().unwrap_or(1),
            resumed: jobs.contains_key(&bead.id),
            files: schedule::named_files(board, bead),
            contested: Vec::new(),
        });
        let ready: Vec<_> = self.at(Stage::Waiting).into_iter().cloned().chain(new).collect();
        let (running, landing) = (self.at(Stage::Running), self.at(Stage::Landing));
        schedule::pick(&ready, &running, &landing, self.free.len()).cloned()
    }

    /// The beads of one agent call, short of any that follows a subtask which another job has.
    pub(super) fn step(&self, id: &str) -> Vec<String> {
        let (board, jobs) = (&self.session.board, &self.session.open.jobs);
        let Some(first) = board.get(id) else { return Vec::new() };
        let taken: Vec<_> =
            self.active.keys().filter_map(|id| jobs.get(id)).flat_map(|job| &job.ids).collect();
        let is_free = |next: &String| {
            next == id
                || board.get(next).is_some_and(|b| !b.after.iter().any(|a| taken.contains(&a)))
        };
        let ids = step::step(board, first, &self.session.project.settings.execution);
        ids.into_iter().take_while(is_free).collect()
    }

    fn launch<'t>(
        &mut self,
        crew: &Crew<'t, '_>,
        profile: Profile,
        fallback: bool,
        budget: Budget,
    ) -> Result<()>
    where
        'a: 't,
    {
        let id = profile.id.clone();
        let job = match self.active.contains_key(&id) {
            true => self.session.job(&id),
            false => {
                let ids = self.step(&id);
                self.session.start(ids, true)?
            }
        };
        let (number, worktree) = self.free.pop().ok_or_else(|| Error::new("no job is free"))?;
        let mut order = self.order(&job, number, fallback, budget)?;
        order.worker.halts.push(crew.halt.clone());
        self.session.tracker.shelter()?;
        let (task, attempt) = (id.clone(), job.tally.attempts + 1);
        self.session.record(Entry::TurnStarted { task, attempt, guarded: None })?;
        self.enter(&id, Stage::Running).profile = Profile { resumed: true, ..profile };

        let sender = crew.sender.clone();
        let thread = std::thread::Builder::new().spawn_scoped(crew.threads, move || {
            let (mut worktree, turn, brief) =
                (worktree, order.turn.clone(), order.rehearsal.brief.clone());
            let taken = order.carry_out(&mut worktree);
            let _ =
                sender.send(Returned { task: id, number, worktree, turn, brief, fallback, taken });
        });
        thread.map(drop).map_err(|cause| Error::new(format!("cannot start a thread: {cause}")))
    }

    fn order(
        &mut self,
        job: &Job,
        number: usize,
        fallback: bool,
        budget: Budget,
    ) -> Result<Order<'a>> {
        let Pin { head, base } = self.look()?;
        let session = &mut *self.session;
        let (earlier, conflicts) = match session.earlier_work_onto(job, &base)? {
            Some(Taken::Conflicted(changes, paths)) => (changes, paths),
            Some(Taken::Clean(changes)) => (changes, Vec::new()),
            None => Default::default(),
        };
        let repo = session.checkout.repo.clone();
        if !conflicts.is_empty() {
            let paths = conflicts.iter().map(|path| repo.project_path(path)).collect();
            let text = Refusal::of(vec![Reason::Conflict(paths)]).text();
            let before = session.board.get(job.id()).and_then(|bead| bead.standing.failure.clone());
            let before = before.unwrap_or_default();
            if !before.contains(&text) {
                session.store_failure(&job.ids, &format!("{text}\n{before}"))?;
            }
        }
        // A worktree needs a commit to stand on, even before the project's first.
        let commit = match head.commit {
            Some(commit) => commit,
            None => repo.commit_tree(&head.tree, None, "Nothing yet")?,
        };
        let pin = Pin { head: Head { branch: None, commit: Some(commit.clone()), ..head }, base };
        let brief: Brief = session.brief(job)?;
        let commands = session.commands(job, &brief);
        let mut turn = session.announce_turn(job, &brief, &commands, fallback, budget)?;
        turn.prompt += NOT_ALONE;
        let held = Held::untested(Claim::unexamined(pin), brief, commands);
        let guard = Guard { copies: self.site.notes.join(number.to_string()), files: Vec::new() };
        let outputs = session.checkout.outputs.iter().cloned().collect();
        Ok(Order {
            project: session.project,
            sink: session.sink,
            site: self.site.clone(),
            task: job.id().to_owned(),
            guarded: session.guarded(),
            rehearsal: Rehearsal { outputs, ..Rehearsal::of(session, job, &held, &guard) },
            worker: session.bench.worker.clone(),
            confinement: session.confinement()?,
            log: session.log(job.id(), job.tally.attempts + 1, "agent"),
            setup: session.setup_options(job.id()),
            number,
            commit,
            earlier,
            conflicts,
            turn,
        })
    }
}

impl Order<'_> {
    fn carry_out(mut self, place: &mut Option<Worktree>) -> Result<TurnTaken> {
        // One that an earlier turn left beyond repair is made anew.
        let reused = place.take().filter(|old| old.repo.reset_to(&self.commit, old.kept()).is_ok());
        let worktree = place.insert(match reused {
            Some(worktree) => worktree,
            None => {
                let new = Worktree::add(&self.site, self.number, &self.commit)?;
                new.repo.reset_to(&self.commit, &[])?;
                new
            }
        });
        let note = self.lay_out(worktree)?;
        let (repo, root) = (&worktree.repo, worktree.repo.root());
        let allowed = |path: &PathBuf| {
            (repo.project_path(path), Markers::of(&repo.top.join(path)).resolved())
        };
        let marked: BTreeMap<_, _> = self.conflicts.iter().map(allowed).collect();
        if let Some(remote) = &mut self.worker.remote {
            // The guard's copies stay on this machine, where it is enforced.
            self.rehearsal.guarded.clear();
            let text = serde_json::to_string(&self.rehearsal).map_err(files::unwritable)?;
            remote.scratch.insert(rehearsal::FILE_NAME.into(), text);
            remote.base = Some(note.pin.base.clone());
        } else {
            self.rehearsal.offer(repo)?;
            self.turn.env.extend(checkout::own_environment(&root));
        }
        if self.confinement.sandbox != Sandbox::None {
            let own = self.confinement.read_only.iter().filter_map(|path| self.moved(path, repo));
            // The user's checkout itself stays open, since git's own folder is in it.
            let own: Vec<_> = own.collect();
            self.confinement.read_only.extend(own);
        }
        files::replace_json(&self.site.note(self.number), &note)?;

        let mut show = |line: &str| {
            self.sink.emit(&Event::AgentOutput { task_id: self.task.clone(), line: line.into() })
        };
        let outcome = self.worker.turn(&root, &self.turn, &self.confinement, &self.log, &mut show);
        Ok(TurnTaken { note, marked, outcome })
    }

    /// Where a file of the user's checkout is in `repo`.
    fn moved(&self, path: &std::path::Path, repo: &crate::git::Repo) -> Option<PathBuf> {
        let inside = self.site.repo.repo_path(path).filter(|path| !path.starts_with(".git"))?;
        Some(repo.top.join(inside))
    }

    /// Makes the worktree what the checkout would be for a single job.
    fn lay_out(&mut self, worktree: &mut Worktree) -> Result<Note> {
        let (repo, pin) = (worktree.repo.clone(), self.rehearsal.pin.clone());
        let mut checkout = Checkout::open(repo.clone(), &self.rehearsal.bookkeeping)?;
        repo.write_files(&checkout.changes(&pin.head.tree, &pin.base)?)?;
        if self.worker.remote.is_none() {
            let options =
                RunOptions { scratch: repo.scratch().join("suite"), ..self.setup.clone() };
            let run = |line: &str| self.worker.command(&repo.root(), line, &options);
            let settings = &self.project.settings.workspace;
            worktree.furnish(&self.site, &mut checkout, &pin.base, settings, &run)?;
        }
        repo.write_files(&self.earlier)?;

        // No tree holds a plan's latest text, or settings that git ignores.
        let mut wanted = Vec::new();
        for (path, protection) in &self.guarded {
            let Some(own) = self.moved(path, &repo) else { continue };
            // A link may lead back to the user's own file.
            if own.is_symlink() {
                continue;
            }
            if let Some(content) = files::read_if_present(path)?
                && files::read_if_present(&own)?.as_ref() != Some(&content)
            {
                files::replace(&own, &content)?;
            }
            wanted.push((own, *protection));
        }
        let guard = Guard::take(self.rehearsal.guard_copies.clone(), wanted)?;
        checkout.keep_index()?;
        self.rehearsal.guarded = guard.files.clone();
        self.rehearsal.outputs.extend(worktree.unignored.iter().cloned());
        let outputs = self.rehearsal.outputs.iter().filter(|path| path.to_str().is_some());
        Ok(Note {
            version: 1,
            task: self.task.clone(),
            outputs: outputs.cloned().collect(),
            top: repo.top,
            git_dir: repo.git_dir,
            guard_copies: guard.copies,
            guarded: guard.files,
            pin,
        })
    }
}
