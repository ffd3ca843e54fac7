//! A job's working tree: made once, reset for each turn, and removed when the run ends.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::checkout::{self, Checkout, GuardedFile, Pin};
use crate::config::{Workspace, environment};
use crate::error::{Error, Result};
use crate::git::{Change, Index, Oid, Repo};
use crate::run::session::state_of;
use crate::suite::{FileKind, Layout};
use crate::{files, text};

/// Where a project's worktrees are.
#[derive(Clone)]
pub(super) struct Site {
    /// The user's checkout.
    pub repo: Repo,
    /// Apart from the checkout, so that no tool sees the one from the other.
    pub folder: PathBuf,
    /// Beside the ledger: what the next run needs to know of the turns that a kill cut off.
    pub notes: PathBuf,
    /// How their names start, which tells them from the user's own and from another project's.
    prefix: String,
}

/// Kept from just before a turn until its work is on the shelf.
#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    pub version: u32,
    pub task: String,
    pub top: PathBuf,
    pub git_dir: PathBuf,
    pub pin: Pin,
    /// Untracked paths that are not the task's work.
    pub outputs: Vec<PathBuf>,
    pub guard_copies: PathBuf,
    pub guarded: Vec<GuardedFile>,
}

impl Site {
    pub fn of(repo: &Repo) -> Self {
        let name = repo.top.file_name().unwrap_or_default().to_string_lossy();
        let hash = text::sha256(repo.root().as_os_str().as_encoded_bytes());
        let own = format!("{}-{}", text::head(&text::file_safe(&name), 40), &hash[..12]);
        let cache = environment::cache_folder().filter(|cache| !cache.starts_with(&repo.top));
        let folder = match cache {
            Some(cache) => cache.join("worktrees").join(own),
            None => std::env::temp_dir().join(format!("rbp-worktrees-{own}")),
        };
        let notes = state_of(repo).join("worktrees").join(&hash[..12]);
        Self { repo: repo.clone(), folder, notes, prefix: format!("rbp-{}-job", &hash[..6]) }
    }

    pub fn note(&self, job: usize) -> PathBuf {
        self.notes.join(format!("{job}.json"))
    }

    /// The notes that are left, with their files.
    pub fn left(&self) -> Vec<(PathBuf, Note)> {
        let files = files::entries(&self.notes);
        let read = |file: PathBuf| {
            let note = serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
            Some((file, note))
        };
        files.filter_map(read).collect()
    }

    pub fn clear(&self) -> Result<()> {
        self.repo.forget_worktrees(&self.prefix)?;
        files::remove_folder(&self.notes)?;
        files::remove_folder(&self.folder)
    }
}

pub(super) struct Worktree {
    pub repo: Repo,
    /// What linking and set-up put here.
    furniture: Vec<PathBuf>,
    /// The part of it that git does not ignore, such as a link where the rule names a folder.
    pub unignored: Vec<PathBuf>,
    /// The tree that it was last furnished for.
    furnished: Option<Oid>,
}

impl Worktree {
    pub fn add(site: &Site, job: usize, commit: &Oid) -> Result<Self> {
        let repo =
            site.repo.add_worktree(&site.folder.join(format!("{}{job}", site.prefix)), commit)?;
        Ok(Self { repo, furniture: Vec::new(), unignored: Vec::new(), furnished: None })
    }

    /// Gives it its dependencies and `.env`, unless it has them for these manifests.
    /// `run` runs a command in it, and says how that failed.
    pub fn furnish(
        &mut self,
        site: &Site,
        checkout: &mut Checkout,
        base: &Oid,
        settings: &Workspace,
        run: &dyn Fn(&str) -> Result<Option<String>>,
    ) -> Result<()> {
        if self.is_furnished(checkout, base)? {
            return Ok(());
        }
        if settings.setup.is_none() {
            // A mirror of node_modules lacks the packages that have been installed since.
            let mirrors = self.furniture.iter().filter(|path| path.ends_with("node_modules"));
            mirrors
                .map(|path| self.repo.top.join(path))
                .try_for_each(|p| files::remove_folder(&p))?;
        }
        checkout::link_ignored(&site.repo, &self.repo, settings)?;
        if let Some(how) = settings.setup.as_deref().map(run).transpose()?.flatten() {
            return Err(Error::new(format!("workspace.setup {how}")));
        }
        let furnished = checkout.snapshot()?;
        let changes = checkout.changes(base, &furnished)?.into_iter();
        let (added, edited): (Vec<_>, Vec<_>) = changes.partition(|change| change.old.is_none());
        // A lock file that the set-up rewrote would pass for the task's work.
        self.repo.write_files(&edited.iter().map(Change::reversed).collect::<Vec<_>>())?;
        self.unignored = added.into_iter().map(|change| change.path).collect();
        self.furniture = Index::copy(&self.repo)?.ignored_on_disk()?;
        self.furniture.extend(self.unignored.iter().cloned());
        self.furniture.extend(Some(self.repo.prefix.join("node_modules")).filter(|p| self.has(p)));
        self.furnished = Some(base.clone());
        Ok(())
    }

    /// The paths that a reset must leave.
    pub fn kept(&self) -> &[PathBuf] {
        // Past this many, the command line might not hold them; they are made again instead.
        &self.furniture[..self.furniture.len().min(1000)]
    }

    fn has(&self, path: &Path) -> bool {
        self.repo.top.join(path).symlink_metadata().is_ok()
    }

    fn is_furnished(&self, checkout: &Checkout, base: &Oid) -> Result<bool> {
        let Some(furnished) = &self.furnished else { return Ok(false) };
        let (layout, changes) = (Layout::new(&[])?, checkout.changes(furnished, base)?);
        let mut kinds = changes.iter().map(|c| layout.kind(&self.repo.project_path(&c.path)));
        Ok(!kinds.any(|kind| kind == FileKind::Manifest)
            && self.furniture.iter().all(|p| self.has(p)))
    }
}
