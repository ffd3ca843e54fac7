//! Putting another tree's files in the checkout for one test run.
//!
//! The swap is made in place because only there do node_modules, an editable Python install and a
//! warm cargo target all resolve to the code under test. A note on disk lets the next process undo it.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Checkout;
use crate::error::Result;
use crate::files;
use crate::git::{Change, Oid};

#[derive(Serialize, Deserialize)]
struct SwapNote {
    version: u32,
    work: Oid,
    swapped: Oid,
}

impl Checkout {
    fn swap_note(&self) -> PathBuf {
        self.repo.scratch().join("swap.json")
    }

    /// Runs `action` with the files of `other` in place of those of `work`, which the checkout holds now.
    pub fn with_tree<T>(
        &mut self,
        work: &Oid,
        other: &Oid,
        action: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut changes = self.swappable(work, other)?;
        // A file that `work` lacks and the disk has is ignored, so no tree could bring it back.
        let is_ignored = |change: &mut Change| {
            let on_disk = || self.repo.top.join(&change.path).symlink_metadata();
            change.old.is_none() && on_disk().is_ok_and(|found| !found.is_dir())
        };
        let spared: Vec<_> = changes.extract_if(.., is_ignored).map(|c| c.reversed()).collect();
        let other = &self.repo.edit_tree(other, &spared)?;
        if changes.is_empty() {
            return action();
        }
        let name = crate::text::sha256(self.repo.git_dir.as_os_str().as_encoded_bytes());
        self.repo.set_refs(&[(format!("refs/rbp/swap/{}", &name[..8]), Some(work))])?;
        let note = SwapNote { version: 1, work: work.clone(), swapped: other.clone() };
        files::replace_json(&self.swap_note(), &note)?;

        self.repo.write_files(&changes)?;
        let written = self.times(&changes);
        let result = action();
        let back: Vec<Change> = changes.iter().map(Change::reversed).collect();
        if self.times(&changes) == written {
            self.repo.write_files(&back)?;
        } else {
            self.overwrite("edited-during-tests", &back)?;
        }
        files::remove_if_present(&self.swap_note())?;
        result
    }

    /// Ignore rules stay, so that what they hide stays hidden while the files are swapped.
    fn swappable(&self, from: &Oid, to: &Oid) -> Result<Vec<Change>> {
        let mut changes = self.changes(from, to)?;
        changes.retain(|change| !change.path.ends_with(".gitignore"));
        Ok(changes)
    }

    fn times(&self, changes: &[Change]) -> Vec<Option<SystemTime>> {
        let time =
            |change: &Change| self.repo.top.join(&change.path).symlink_metadata()?.modified();
        changes.iter().map(|change| time(change).ok()).collect()
    }

    /// Ends a swap that its process did not live to end: ours, or a rehearsal's.
    pub fn undo_swap(&mut self) -> Result<()> {
        let Some(bytes) = files::read_if_present(&self.swap_note())? else { return Ok(()) };
        if let Ok(note) = serde_json::from_slice::<SwapNote>(&bytes) {
            let back = self.swappable(&note.swapped, &note.work)?;
            self.overwrite("cut-off-test-run", &back)?;
        }
        files::remove_if_present(&self.swap_note())
    }
}
