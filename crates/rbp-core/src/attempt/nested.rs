//! Repositories that a turn made inside the working tree, as project generators do.
//!
//! Git does not look into one, so its files would be tested and never committed, or be removed with a worktree.

use std::fs;
use std::time::SystemTime;

use crate::error::{OrCannot, Result};
use crate::files::TEMPORARY_PREFIX;
use crate::git::Repo;

/// Makes the files of each repository that is newer than `since` plain files, by moving its `.git`
/// away. A clone stays as it is, since it may be there only to be read. Gives a remark on each.
pub(crate) fn open_new_repositories(repo: &Repo, since: SystemTime) -> Result<Vec<String>> {
    let mut remarks = Vec::new();
    for name in repo.uncommitted()? {
        let git = repo.root().join(&name).join(".git");
        let Ok(found) = git.symlink_metadata() else { continue };
        // One of the user's keeps its time of birth even if the agent moves it.
        if !found.created().is_ok_and(|born| born >= since) {
            continue;
        }
        let is_own = fs::read_to_string(git.join("config")).is_ok_and(|c| !c.contains("[remote "));
        if !is_own {
            remarks.push(format!("{name} is a clone or a submodule, and is no part of the work"));
            continue;
        }
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6f");
        let aside = format!("{TEMPORARY_PREFIX}-git-{time}");
        let mut kept = repo.scratch().join(&aside);
        // A worktree may lie on another file system than git's folder.
        if fs::rename(&git, &kept).is_err() {
            kept = git.with_file_name(aside);
            fs::rename(&git, &kept).or_cannot("move", &git)?;
        }
        remarks.push(format!("{name}/.git hid its files from git, and is now {}", kept.display()));
    }
    Ok(remarks)
}
