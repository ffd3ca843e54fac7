//! Files that decide how a task is judged, which a turn may therefore not change.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Checkout;
use crate::error::{Error, Exit, OrCannot, Result};
use crate::files;
use crate::plan::{self, Format, PlanEdit};
use crate::text::sha256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Protection {
    /// An edit is undone and refused.
    Fixed,
    /// An edit is undone.
    Restored,
    /// Notes may be added; ticks are undone, and an edit of its commands is refused.
    Plan(Format),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GuardedFile {
    pub path: PathBuf,
    pub protection: Protection,
    /// The hash of its copy; `None` where there was no such file.
    pub sha256: Option<String>,
    /// A script that comes back without its permissions no longer runs.
    #[serde(default)]
    pub mode: Option<u32>,
}

/// Copies of the guarded files as they were before the turn, kept on disk to outlive a kill.
pub(crate) struct Guard {
    pub copies: PathBuf,
    pub files: Vec<GuardedFile>,
}

/// A file that was changed, what it should hold, and whether the edit is refused.
type Edit<'a> = (&'a GuardedFile, Option<Vec<u8>>, bool);

impl Guard {
    pub fn take(copies: PathBuf, wanted: Vec<(PathBuf, Protection)>) -> Result<Self> {
        let mut guard = Self { copies, files: Vec::new() };
        for (path, protection) in wanted {
            let content = files::read_if_present(&path)?;
            if let Some(content) = &content
                && files::read_if_present(&guard.copy_of(&path))?.as_ref() != Some(content)
            {
                files::replace(&guard.copy_of(&path), content)?;
            }
            let (sha256, mode) = (content.map(sha256), mode_of(&path));
            guard.files.push(GuardedFile { path, protection, sha256, mode });
        }
        Ok(guard)
    }

    fn copy_of(&self, path: &Path) -> PathBuf {
        self.copies.join(&sha256(path.as_os_str().as_encoded_bytes())[..16])
    }

    pub fn before(&self, file: &GuardedFile) -> Result<Option<Vec<u8>>> {
        let Some(hash) = &file.sha256 else { return Ok(None) };
        let copy = self.copy_of(&file.path);
        let content = files::read_if_present(&copy)?.filter(|content| sha256(content) == *hash);
        content.map(Some).ok_or_else(|| {
            let (name, copy) = (file.path.display(), copy.display());
            Error::new(format!("rbp's copy of {name} was changed: {copy}"))
                .with_exit(Exit::Tampered)
        })
    }

    fn edits(&self) -> Result<Vec<Edit<'_>>> {
        let mut edits = Vec::new();
        for file in &self.files {
            let now = files::read_if_present(&file.path)?;
            if now.as_ref().map(sha256) == file.sha256 {
                continue;
            }
            let before = self.before(file)?;
            let (wanted, refused) = match (file.protection, &before, &now) {
                (Protection::Plan(format), Some(old), Some(new)) => {
                    match plan::review_edit(old, new, format) {
                        PlanEdit::Keep(kept) => (Some(kept), false),
                        PlanEdit::Undo => (before, false),
                        PlanEdit::CommandsChanged => (before, true),
                    }
                }
                // `git stash -u` and `git clean` remove a file without meaning anything by it.
                (protection, ..) => (before, protection == Protection::Fixed && now.is_some()),
            };
            if wanted != now {
                edits.push((file, wanted, refused));
            }
        }
        Ok(edits)
    }

    /// The files whose edits [`Self::enforce`] would refuse.
    pub fn breaches(&self) -> Result<Vec<PathBuf>> {
        let refused = self.edits()?.into_iter().filter(|(_, _, refused)| *refused);
        Ok(refused.map(|(file, ..)| file.path.clone()).collect())
    }

    /// Undoes what may not stay, and gives the files whose edits are refused.
    pub fn enforce(
        &self,
        checkout: &Checkout,
        committed: &crate::git::Oid,
    ) -> Result<Vec<PathBuf>> {
        // A reset drops the user's uncommitted notes in a plan, which would pass for the agent's edit.
        for file in &self.files {
            let Some(now) = files::read_if_present(&file.path)? else { continue };
            if matches!(file.protection, Protection::Plan(_))
                && Some(sha256(&now)) != file.sha256
                && let Some(path) = checkout.repo.repo_path(&file.path)
                && checkout.repo.file_at(committed, &path)? == Some(now)
                && let Some(before) = self.before(file)?
            {
                files::replace(&file.path, &before)?;
            }
        }
        let mut breaches = Vec::new();
        for (file, wanted, refused) in self.edits()? {
            let now = files::read_if_present(&file.path)?;
            if let Some(now) = &now {
                // The edit may have been the user's own.
                checkout.save("undone-edit", &checkout.repo.store_blob(now)?)?;
            }
            match wanted {
                Some(content) => files::replace(&file.path, &content)?,
                None => files::remove_if_present(&file.path)?,
            }
            // A return to the committed text is `git stash` or `git reset`, not an edit.
            let path = checkout.repo.repo_path(&file.path).filter(|_| refused);
            let at_head = path.map(|path| checkout.repo.file_at(committed, &path)).transpose()?;
            if refused && at_head.flatten() != now {
                breaches.push(file.path.clone());
            }
        }
        for GuardedFile { path, mode, .. } in &self.files {
            if let Some(mode) = mode.filter(|&was| mode_of(path).is_some_and(|now| now != was)) {
                fs::set_permissions(path, PermissionsExt::from_mode(mode))
                    .or_cannot("write", path)?;
            }
        }
        Ok(breaches)
    }

    /// The plan files that now differ from their copies, by notes that the agent added.
    pub fn annotated_plans(&self) -> Result<Vec<PathBuf>> {
        let mut annotated = Vec::new();
        for file in self.files.iter().filter(|file| matches!(file.protection, Protection::Plan(_)))
        {
            if files::read_if_present(&file.path)?.map(sha256) != file.sha256 {
                annotated.push(file.path.clone());
            }
        }
        Ok(annotated)
    }
}

fn mode_of(path: &Path) -> Option<u32> {
    path.metadata().ok().map(|file| file.permissions().mode())
}
