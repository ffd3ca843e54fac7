//! Hard links to the user's ignored files, such as `.env`, for the length of a turn.
//!
//! No tree holds them, so nothing else could bring them back after `git clean -fdx`.

use std::fs;
use std::path::{Path, PathBuf};

use super::Checkout;
use crate::error::{OrCannot, Result};
use crate::files::{entries, inode};

/// A folder with more is taken for something installed or built.
const MOST_IN_A_FOLDER: usize = 200;
const MOST: usize = 1000;
/// Where the file system has no hard links.
const LARGEST_COPY: u64 = 1 << 20;

/// Folders that tools make again. An agent may rightly delete them, and must not get them back stale.
const REBUILT: &str = "node_modules vendor venv .venv .tox target build dist out coverage __pycache__ \
    .cache .pytest_cache .mypy_cache .ruff_cache .next .nuxt .turbo .gradle test-results playwright-report";

impl Checkout {
    fn ignored_shelter(&self) -> PathBuf {
        self.repo.git_dir.join("rbp-ignored")
    }

    /// Before a turn.
    pub fn shelter_ignored(&mut self) -> Result<()> {
        let shelter = self.ignored_shelter();
        let _ = fs::remove_dir_all(&shelter);
        if self.precious.is_none() {
            self.precious = Some(self.list_precious()?);
        }
        for path in self.precious.iter().flatten().collect::<std::collections::BTreeSet<_>>() {
            let (file, link) = (self.repo.top.join(path), shelter.join(path));
            let Ok(found) = file.symlink_metadata() else { continue };
            fs::create_dir_all(link.parent().unwrap_or(&shelter)).or_cannot("write", &link)?;
            if fs::hard_link(&file, &link).is_err()
                && found.is_file()
                && found.len() <= LARGEST_COPY
            {
                // A file that cannot be read, such as a container's, is no reason to stop.
                let _ = fs::copy(&file, &link);
            }
        }
        Ok(())
    }

    fn list_precious(&self) -> Result<Vec<PathBuf>> {
        let top = &self.repo.top;
        let rebuilt = |path: &PathBuf| {
            path.iter().any(|name| REBUILT.split_whitespace().any(|folder| name == folder))
        };
        let mut listed = self.index.ignored_on_disk()?;
        listed.retain(|path| !rebuilt(path));
        let found = listed.iter().flat_map(|path| files_under(&top.join(path), MOST_IN_A_FOLDER));
        let mut paths: Vec<PathBuf> =
            found.filter_map(|file| Some(file.strip_prefix(top).ok()?.to_owned())).collect();
        paths.retain(|path| !rebuilt(path) && !self.is_bookkeeping(path));
        paths.sort_by(|a, b| (a.iter().count(), a).cmp(&(b.iter().count(), b)));
        paths.truncate(MOST);
        // No tree holds the progress logs either.
        let is_log = |path: &&PathBuf| path.ends_with("progress.txt") && !path.starts_with(".git");
        paths.extend(self.bookkeeping.iter().filter(is_log).cloned());
        Ok(paths)
    }

    /// After a turn: puts back a missing `.env` or progress log, and all the rest if the turn swept them all away.
    /// A single file that has gone was deleted on purpose, as was one that the task names.
    pub fn restore_ignored(&self, named: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let (shelter, top) = (self.ignored_shelter(), &self.repo.top);
        let links = files_under(&shelter, usize::MAX);
        let paths = || links.iter().filter_map(|link| link.strip_prefix(&shelter).ok());
        let swept = paths()
            .filter(|path| !self.is_bookkeeping(path))
            .all(|path| inode(&top.join(path)) != inode(&shelter.join(path)));
        let mut back = Vec::new();
        for path in paths().filter(|path| inode(&top.join(path)).is_none() && !named(path)) {
            let is_env = path.iter().any(|name| name.as_encoded_bytes().starts_with(b".env"));
            if swept || is_env || self.is_bookkeeping(path) {
                let (link, file) = (shelter.join(path), top.join(path));
                let moved = fs::create_dir_all(file.parent().unwrap_or(top)).and_then(|()| {
                    fs::rename(&link, &file).or_else(|_| fs::copy(&link, &file).map(drop))
                });
                moved.or_cannot("put back", &file)?;
                back.push(path.to_owned());
            }
        }
        let _ = fs::remove_dir_all(&shelter);
        Ok(back)
    }
}

/// `path` itself or the files below it; none where there are more than `most` entries.
fn files_under(path: &Path, most: usize) -> Vec<PathBuf> {
    let (mut open, mut found, mut seen) = (vec![path.to_owned()], Vec::new(), 0);
    while let Some(path) = open.pop() {
        seen += 1;
        match path.symlink_metadata() {
            _ if seen > most => return Vec::new(),
            Ok(kind) if kind.is_dir() => open.extend(entries(&path).take(most)),
            Ok(kind) if kind.is_file() || kind.is_symlink() => found.push(path),
            _ => {}
        }
    }
    found
}
