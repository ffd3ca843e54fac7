//! Taking a turn's work out of its worktree and onto the shelf.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::queue::{Arrival, Work};
use super::worktree::{Note, Site, Worktree};
use super::{Pool, Stage};
use crate::agent::{AgentOutcome, Turn, TurnEnd};
use crate::checkout::{Checkout, Guard, Markers, Protection};
use crate::error::{Exit, Result};
use crate::files;
use crate::gate::Brief;
use crate::git::Repo;
use crate::plan::{self, PlanEdit};
use crate::run::machine::AfterTurn;
use crate::run::session::{self, Session};

/// What a turn's thread hands back.
pub(super) struct Returned {
    pub task: String,
    pub number: usize,
    pub worktree: Option<Worktree>,
    pub turn: Turn,
    pub brief: Brief,
    pub fallback: bool,
    /// An error if the worktree could not be made ready.
    pub taken: Result<TurnTaken>,
}

pub(super) struct TurnTaken {
    pub note: Note,
    pub marked: BTreeMap<String, Markers>,
    pub outcome: Result<AgentOutcome>,
}

/// What a worktree held after a turn.
#[derive(Default)]
struct Yield {
    work: Option<Work>,
    breaches: Vec<String>,
    annotated: Vec<PathBuf>,
}

impl Pool<'_, '_> {
    pub(super) fn collect(&mut self, returned: Returned) -> Result<()> {
        let Returned { task, number, mut worktree, turn, brief, fallback, taken } = returned;
        self.enter(&task, Stage::Waiting);
        let tracked = self.session.tracker.recover().and_then(|()| self.reconcile());
        let TurnTaken { note, marked, outcome } = taken?;
        self.shared.enforce(&self.session.checkout, &self.head.tree)?;
        self.hold_branch()?;
        let repo = self.site.repo.worktree(&note.top, &note.git_dir)?;
        let mut found = Yield::default();
        if let Some(repo) = &repo {
            let branch = own_branch(repo).filter(|name| !self.branches.contains(name));
            found = self.session.empty_worktree(repo, &note, &brief, &self.site.note(number))?;
            branch.map_or(Ok(()), |name| repo.set_refs(&[(name, None)]))?;
        }
        self.session.restore_proofs(&self.head.tree)?;
        tracked?;
        let mut outcome = outcome?;
        if repo.is_none() {
            files::remove_if_present(&self.site.note(number))?;
            worktree = None;
            outcome.end = TurnEnd::Failed { detail: "its worktree was removed".into() };
        }
        self.free.push((number, worktree));

        let users = self.site.repo.clone();
        let active = self.enter(&task, Stage::Waiting);
        active.annotated.extend(found.annotated);
        active.marked.extend(marked);
        let root = repo.map(|repo| repo.root()).unwrap_or_default();
        let is_unresolved = |path: &String| {
            let (file, allowed) = (root.join(path), active.marked.get(path));
            let now = Markers::of(&file);
            allowed.map_or(now.edges > 0, |allowed| now.exceed(*allowed) || is_moved_aside(&file))
        };
        let changes = found.work.iter().flat_map(|work| &work.changes);
        let unresolved =
            changes.map(|change| users.project_path(&change.path)).filter(is_unresolved).collect();

        let (job, session) = (self.session.job(&task), &mut *self.session);
        match session.conclude_turn(&job, &turn, &outcome, fallback, None, found.breaches)? {
            AfterTurn::Judge(turned) => {
                self.enter(&task, Stage::Landing);
                let work = found.work;
                self.queue.push_back(Arrival { task, turned, had_turn: true, unresolved, work });
            }
            after => {
                let lost = session.job(&task).tally.lost;
                if lost > 0 && session.bench.worker.remote.is_some() {
                    // A cluster that has just lost a job may need a moment.
                    let pause = Duration::from_secs(1 << (lost - 1).min(5));
                    self.next_call = self.next_call.max(Instant::now() + pause);
                }
                self.setback = session.without_attempt(after)?;
            }
        }
        Ok(())
    }

    /// What turns have taught reaches the tracker only with their verdicts, so a reload must not drop it.
    fn reconcile(&mut self) -> Result<()> {
        let session = &mut *self.session;
        let ids: Vec<_> = self.active.keys().flat_map(|id| session.job(id).ids).collect();
        let before: Vec<_> = session.beads(&ids).into_iter().cloned().collect();
        session.reconcile_after_turn()?;
        for was in before {
            if let Some(mut bead) = session.board.get(&was.id).filter(|now| **now != was).cloned() {
                bead.standing = was.standing;
                session.board.update(bead);
            }
        }
        Ok(())
    }
}

/// Where a file and a folder want one name, git's merge leaves the file as `NAME~OBJECT-ID`.
fn is_moved_aside(file: &Path) -> bool {
    let name = file.to_string_lossy();
    let is_id = |id: &str| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.rsplit_once('~').is_some_and(|(_, id)| is_id(id)) && file.symlink_metadata().is_ok()
}

/// The branch that the agent put its worktree on.
fn own_branch(repo: &Repo) -> Option<String> {
    let head = std::fs::read_to_string(repo.git_dir.join("HEAD")).ok()?;
    let name = head.trim().strip_prefix("ref: ")?;
    // With reftables the file names no real branch.
    (!name.ends_with("/.invalid") && !name.starts_with("refs/heads/rbp/")).then(|| name.into())
}

impl Session<'_> {
    /// Shelves the work of the turns that were cut off, and removes every worktree.
    pub(in crate::run) fn clear_worktrees(&mut self) -> Result<()> {
        let site = Site::of(&self.checkout.repo);
        if !site.notes.exists() {
            return Ok(());
        }
        for (file, note) in site.left() {
            let Some(repo) = site.repo.worktree(&note.top, &note.git_dir)? else { continue };
            let brief = self.brief(&self.job(&note.task))?;
            match self.empty_worktree(&repo, &note, &brief, &file) {
                Err(error) if error.exit() == Exit::Tampered => return Err(error),
                Err(error) => {
                    let aside =
                        note.top.with_file_name(format!("../kept-{}", uuid::Uuid::new_v4()));
                    std::fs::rename(&note.top, &aside).map_err(|_| error.clone())?;
                    let aside = aside.canonicalize().unwrap_or(aside);
                    self.warn(format!(
                        "the work on {} is kept in {}: {error}",
                        note.task,
                        aside.display()
                    ));
                }
                Ok(_) => {}
            }
        }
        if let Err(error) = site.clear() {
            self.warn(format!("a worktree is left behind: {}", error.message()));
        }
        Ok(())
    }

    /// Settles the turn as if `repo` were the checkout, shelves its work, and removes the note's file.
    fn empty_worktree(
        &mut self,
        repo: &Repo,
        note: &Note,
        brief: &Brief,
        file: &Path,
    ) -> Result<Yield> {
        let mut other =
            Checkout::open(repo.clone(), &session::bookkeeping(self.project, &self.board))?;
        // The agent's index is its own affair; a snapshot starts from the one that it was given.
        other.restore_index()?;
        other.reopen()?;
        other.outputs.extend(note.outputs.iter().cloned());
        let claim = other.claim(note.pin.clone())?;
        let guard = Guard { copies: note.guard_copies.clone(), files: note.guarded.clone() };
        std::mem::swap(&mut self.checkout, &mut other);
        let settled = self.settle_turn(&claim, brief, &guard);
        std::mem::swap(&mut self.checkout, &mut other);
        let work = match &settled {
            Ok((work, _)) => work.clone(),
            Err(error) if error.exit() == Exit::Tampered => other.snapshot()?,
            Err(error) => return Err(error.clone()),
        };

        let (task, changes) = (&note.task, other.work_since(&claim, &work)?);
        if changes.is_empty() {
            self.clear_shelf(task)?;
        } else {
            let head = &claim.pin.head;
            // With nothing uncommitted mixed in, the snapshot will do, which saves the queue six calls to git.
            let commit = match repo.diff(&head.tree, &work)? == changes {
                true => self.unproved_commit(task, &work, head.commit.as_ref())?,
                false => self.shelf_commit(task, head, &changes)?,
            };
            match self.open.jobs.contains_key(task) {
                true => self.put_on_shelf(task, &commit)?,
                // A person has finished the task since the kill.
                false => drop(self.checkout.save("overtaken-work", &commit)?),
            }
        }
        files::remove_if_present(file)?;
        let named = |path: &Path| repo.project_path(path.strip_prefix(&repo.top).unwrap_or(path));
        Ok(Yield {
            breaches: settled?.1.iter().map(|path| named(Path::new(path))).collect(),
            annotated: self.adopt_notes(repo, &guard)?,
            work: Some(Work { from: claim.pin.base, tree: work, changes }),
        })
    }

    /// Carries the notes that an agent added to its copy of a plan over to the user's.
    fn adopt_notes(&self, from: &Repo, guard: &Guard) -> Result<Vec<PathBuf>> {
        let (annotated, repo) = (guard.annotated_plans()?, &self.checkout.repo);
        let mut adopted = Vec::new();
        for file in guard.files.iter().filter(|file| annotated.contains(&file.path)) {
            let (Protection::Plan(format), Some(path)) =
                (file.protection, from.repo_path(&file.path))
            else {
                continue;
            };
            let users = repo.top.join(&path);
            let texts = (
                guard.before(file)?,
                files::read_if_present(&users)?,
                files::read_if_present(&file.path)?,
            );
            let (Some(before), Some(now), Some(noted)) = texts else { continue };
            let noted = repo.store_blob(&noted)?;
            let merged =
                repo.merge_blobs(&repo.store_blob(&before)?, &repo.store_blob(&now)?, &noted)?;
            match merged
                .map(|oid| repo.blob(&oid))
                .transpose()?
                .map(|text| plan::review_edit(&now, &text, format))
            {
                Some(PlanEdit::Keep(text)) => {
                    files::replace(&users, &text)?;
                    adopted.push(users);
                }
                _ => {
                    let (name, kept) = (path.display(), self.checkout.save("plan-notes", &noted)?);
                    self.warn(format!(
                        "an agent's notes no longer fit into {name}; they are kept as {kept}"
                    ));
                }
            }
        }
        Ok(adopted)
    }
}
