//! A working tree seen as git trees, and changed without ever losing a file.

mod claim;
mod guard;
mod ignored;
mod incoming;
mod link;
mod markers;
mod nested;
mod swap;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

pub(crate) use claim::{AGENT_REFLOG_ACTION, Claim, Pin};
pub(crate) use guard::{Guard, GuardedFile, Protection};
pub(crate) use incoming::Taken;
pub(crate) use link::{link_ignored, own_code_first, own_environment};
pub(crate) use markers::Markers;

use crate::error::{Error, Result};
use crate::git::{Change, Index, IndexStamp, Oid, Repo};

/// What package managers and compilers leave behind. A young project may not ignore it yet.
const GENERATED: [&str; 12] = [
    "node_modules",
    "__pycache__/",
    ".pytest_cache/",
    ".venv",
    "*.egg-info/",
    "**/target/debug/",
    "**/target/release/",
    "**/target/tmp/",
    "**/target/nextest/",
    "**/target/CACHEDIR.TAG",
    "**/target/.rust*_info.json",
    ".rbp/",
];

/// Where files are kept before rbp overwrites them. Each ref's name begins with the time, in UTC.
pub(crate) const SAVED: &str = "refs/rbp/saved/";
const SAVED_TIME: &str = "%Y%m%dT%H%M%S";

/// The Unix time in the name of a saved ref.
pub(crate) fn saved_at(name: &str) -> Option<i64> {
    let (time, _) = name.strip_prefix(SAVED)?.split_once('-')?;
    let time = jiff::civil::DateTime::strptime(SAVED_TIME, time).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_second())
}

pub(crate) struct Checkout {
    pub repo: Repo,
    index: Index,
    /// What `index` holds, once asked.
    tree: Option<Oid>,
    /// Files and folders that are never a change: rbp's own, the tracker's, and the plans.
    bookkeeping: Vec<PathBuf>,
    /// The tree whose ignore rules hold until the task lands, and whether it has edited them.
    rules: Option<(Oid, bool)>,
    /// The ignored files that are sheltered for each turn, once listed.
    precious: Option<Vec<PathBuf>>,
    /// The untracked repositories inside this one, as of the last snapshot.
    repositories: Vec<PathBuf>,
    /// What the user's index held, when it had this stamp.
    staged: Option<(IndexStamp, Oid)>,
    last_diff: RefCell<Option<(Oid, Oid, Vec<Change>)>>,
    /// Paths that a test run has written.
    pub outputs: BTreeSet<PathBuf>,
}

impl Checkout {
    /// `bookkeeping` is relative to the project. A swap that a kill cut short is undone first.
    pub fn open(repo: Repo, bookkeeping: &[PathBuf]) -> Result<Self> {
        let mut checkout = Self::as_found(repo, bookkeeping)?;
        checkout.undo_swap()?;
        Ok(checkout)
    }

    /// For looking at the files while another tree's may be swapped in.
    pub fn as_found(repo: Repo, bookkeeping: &[PathBuf]) -> Result<Self> {
        let bookkeeping = bookkeeping.iter().filter_map(|path| repo.repo_path(path)).collect();
        let index = Index::copy(&repo)?;
        let outputs = BTreeSet::new();
        Ok(Self {
            repo,
            index,
            tree: None,
            bookkeeping,
            rules: None,
            precious: None,
            repositories: Vec::new(),
            staged: None,
            last_diff: RefCell::default(),
            outputs,
        })
    }

    /// Starts again from the user's index, after someone else has moved HEAD.
    pub fn reopen(&mut self) -> Result<()> {
        self.index = Index::copy(&self.repo)?;
        (self.tree, self.precious) = (None, None);
        Ok(())
    }

    /// Takes up a claim of an earlier run. Its agent may have staged files that base ignores.
    pub fn resume(&mut self, pin: Pin) -> Result<Claim> {
        self.index.reset(&pin.base)?;
        self.tree = None;
        self.claim(pin)
    }

    pub fn is_bookkeeping(&self, path: &Path) -> bool {
        self.bookkeeping.iter().any(|own| path.starts_with(own))
    }

    /// The files as they are now. Bookkeeping files stay as they were when the checkout was opened.
    pub fn snapshot(&mut self) -> Result<Oid> {
        let temporary = format!("{}*", crate::files::TEMPORARY_PREFIX);
        let excludes: Vec<_> = GENERATED.map(String::from).into_iter().chain([temporary]).collect();
        let mut stale;
        (stale, self.repositories) = self.index.stale(&excludes)?;
        stale.retain(|path| !self.is_bookkeeping(path));
        if let Some((base, edited)) = &mut self.rules {
            *edited |= stale.iter().any(|path| path.ends_with(".gitignore"));
            if *edited && !stale.is_empty() {
                let base = base.clone();
                self.apply_both_rules(&base, &mut stale)?;
            }
        }
        if let (true, Some(tree)) = (stale.is_empty(), &self.tree) {
            return Ok(tree.clone());
        }
        self.index.add(&stale)?;
        let tree = self.index.write_tree()?;
        self.tree = Some(tree.clone());
        Ok(tree)
    }

    /// A new file is left out if it was ignored at the claim, such as `.env`, or is ignored now.
    fn apply_both_rules(&mut self, base: &Oid, stale: &mut Vec<PathBuf>) -> Result<()> {
        let known: HashSet<PathBuf> = self.repo.paths_in(base)?.into_iter().collect();
        let mut ignored_now = self.index.held_but_ignored()?;
        ignored_now.retain(|path| !known.contains(path));
        self.index.forget(&ignored_now)?;
        self.tree = None;
        let ignored_then = self.repo.ignored(stale, Some(base))?;
        let out: HashSet<PathBuf> = ignored_then.into_iter().chain(ignored_now).collect();
        stale.retain(|path| known.contains(path) || !out.contains(path));
        Ok(())
    }

    /// Keeps the ignore rules of `base` in force, whatever the task does to them; `None` ends that.
    pub fn hold_ignore_rules(&mut self, base: Option<&Oid>) {
        self.rules = base.map(|base| (base.clone(), false));
    }

    /// Whether the task has edited a `.gitignore`, so that snapshots will differ once it has landed.
    pub fn rules_were_edited(&self) -> bool {
        matches!(self.rules, Some((_, true)))
    }

    /// Files that the task's edit of the ignore rules has put out of git's sight.
    pub fn newly_ignored(&self) -> Result<Vec<PathBuf>> {
        let Some((base, true)) = &self.rules else { return Ok(Vec::new()) };
        let mut ignored = self.index.ignored_on_disk()?;
        ignored.retain(|path| self.repo.top.join(path).is_file());
        let before: HashSet<_> = self.repo.ignored(&ignored, Some(base))?.into_iter().collect();
        ignored.retain(|path| !before.contains(path));
        Ok(ignored)
    }

    /// Ignored files that were written after `time`, outside the folders that are ignored whole.
    pub fn ignored_since(&self, time: std::time::SystemTime) -> Result<Vec<PathBuf>> {
        let mut ignored = self.index.ignored_on_disk()?;
        ignored.retain(|path| {
            let file = self.repo.top.join(path).metadata();
            file.is_ok_and(|file| file.is_file() && file.modified().is_ok_and(|at| at > time))
        });
        Ok(ignored)
    }

    /// What differs between two trees, bookkeeping aside.
    pub fn changes(&self, old: &Oid, new: &Oid) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        if let Some((.., known)) =
            self.last_diff.borrow().as_ref().filter(|last| (&last.0, &last.1) == (old, new))
        {
            return Ok(known.clone());
        }
        let mut changes = self.repo.diff(old, new)?;
        changes.retain(|change| !self.is_bookkeeping(&change.path));
        self.last_diff.replace(Some((old.clone(), new.clone(), changes.clone())));
        Ok(changes)
    }

    /// Keeps `object` under `refs/rbp/saved/`, and gives the ref's name.
    pub fn save(&self, why: &str, object: &Oid) -> Result<String> {
        let time = jiff::Timestamp::now().strftime(SAVED_TIME);
        let name = format!("{SAVED}{time}-{why}-{}", object.short());
        self.repo.set_refs(&[(name.clone(), Some(object))])?;
        Ok(name)
    }

    /// Gives each path its new entry, after saving the checkout as it is.
    pub fn overwrite(&mut self, why: &str, changes: &[Change]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let now = self.snapshot()?;
        self.save(why, &now)?;
        self.repo.write_files(changes)
    }

    /// A half-done merge is the user's to finish; a task's commit would complete it by accident.
    pub fn require_settled(&self) -> Result<()> {
        match self.repo.unfinished().first() {
            None => Ok(()),
            Some(command) => Err(Error::new(format!("a git {command} is unfinished here"))
                .help(format!("finish it, or run `git {command} --abort`"))),
        }
    }
}
