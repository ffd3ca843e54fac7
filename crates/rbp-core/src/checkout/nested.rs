//! Repositories that a turn made inside the working tree, as project generators do.
//!
//! Git does not look into one, so its files would be tested and never committed, or be removed with a worktree.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use super::Checkout;
use crate::error::{OrCannot, Result};
use crate::files::TEMPORARY_PREFIX;
use crate::git::{Oid, Repo};

impl Checkout {
    /// A snapshot that also holds the files of each repository that is newer than `since`.
    /// Gives a remark on each of those.
    pub fn snapshot_of_turn(&mut self, since: SystemTime) -> Result<(Oid, Vec<String>)> {
        let (mut remarks, mut seen) = (Vec::new(), Vec::new());
        loop {
            let tree = self.snapshot()?;
            let before = remarks.len();
            // One that has been opened may hold another.
            for folder in std::mem::take(&mut self.repositories) {
                if !seen.contains(&folder) {
                    remarks.extend(open_if_new(&self.repo, &folder, since)?);
                    seen.push(folder);
                }
            }
            if remarks.len() == before {
                return Ok((tree, remarks));
            }
        }
    }
}

/// Makes its files plain files, by moving its `.git` away. A clone stays as it is, since it may be
/// there only to be read.
fn open_if_new(repo: &Repo, folder: &Path, since: SystemTime) -> Result<Option<String>> {
    let (git, name) = (repo.top.join(folder).join(".git"), repo.project_path(folder));
    // One of the user's keeps its time of birth even if the agent moves it.
    if !git.symlink_metadata().and_then(|found| found.created()).is_ok_and(|born| born >= since) {
        return Ok(None);
    }
    let is_own = fs::read_to_string(git.join("config")).is_ok_and(|c| !c.contains("[remote "));
    if !is_own {
        return Ok(Some(format!("{name} is a clone or a submodule, and is no part of the work")));
    }
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6f");
    let aside = format!("{TEMPORARY_PREFIX}-git-{time}");
    let mut kept = repo.scratch().join(&aside);
    // A worktree may lie on another file system than git's folder.
    if fs::rename(&git, &kept).is_err() {
        kept = git.with_file_name(aside);
        fs::rename(&git, &kept).or_cannot("move", &git)?;
    }
    Ok(Some(format!("{name}/.git hid its files from git, and is now {}", kept.display())))
}
