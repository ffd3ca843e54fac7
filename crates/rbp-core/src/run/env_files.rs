//! Copies of the user's ignored `.env` files, for the agent that runs `cp .env.example .env`.
//!
//! No tree holds these files, and neither a hard link nor a worktree's link survives an edit in place.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::session::Session;
use crate::error::{OrCannot, Result};
use crate::files;
use crate::git::Index;

const LARGEST: u64 = 1 << 20;

impl Session<'_> {
    /// Before and after each turn. A file that has lost lines may have been edited on purpose, so
    /// it stays as it is, and its earlier text is kept for the user.
    pub(super) fn copy_env_files(&mut self) -> Result<()> {
        let repo = &self.checkout.repo;
        if self.env_files.is_none() {
            let mut paths = Index::copy(repo)?.ignored_on_disk()?;
            paths.retain(|path| is_env_file(&repo.top.join(path)));
            self.env_files = Some(paths);
        }
        for path in self.env_files.iter().flatten() {
            // One that cannot be read is no reason to stop.
            let Ok(now) = fs::read(repo.top.join(path)) else { continue };
            let copy = self.env_copies().join(path);
            let before = files::read_if_present(&copy)?;
            if before.as_ref() == Some(&now) {
                continue;
            }
            if let Some(before) = before.filter(|before| !lines(before).is_subset(&lines(&now))) {
                let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3f").to_string();
                let kept = self.env_copies().with_file_name(time).join(path);
                write_privately(&kept, &before)?;
                let (name, kept) = (path.display(), kept.display());
                self.warn(format!(
                    "{name} lost lines during the run; its earlier text is in {kept}"
                ));
            }
            write_privately(&copy, &now)?;
        }
        Ok(())
    }

    /// When a run ends. The copies of a killed run stay, for the next one to compare.
    pub(super) fn drop_env_copies(&mut self) -> Result<()> {
        if !self.env_copies().exists() {
            return Ok(());
        }
        self.copy_env_files()?;
        files::remove_folder(&self.env_copies())
    }

    fn env_copies(&self) -> PathBuf {
        self.checkout.repo.git_dir.join("rbp-env/latest")
    }
}

fn is_env_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    (name.starts_with(b".env") || name.ends_with(b".env"))
        && file.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST)
}

fn lines(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|l| !l.is_empty()).collect()
}

fn write_privately(file: &Path, text: &[u8]) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).or_cannot("create", folder)?;
    files::replace(file, text)
}
