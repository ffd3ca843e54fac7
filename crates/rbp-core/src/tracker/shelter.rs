//! A copy of the tracker under git's own folder, kept for the length of a turn.
//!
//! The records are copied, and later saves are appended to the copy. Everything else in the folder,
//! bd's database included, is hard-linked, which costs the same at any size.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::FOLDER;
use super::backend::Change;
use super::lines::Lines;
use super::owner::names_in;
use crate::error::{OrCannot, Result};
use crate::project::Project;
use crate::{files, text};

#[derive(Clone)]
pub(super) struct Shelter {
    /// The project's `.beads`.
    folder: PathBuf,
    links: PathBuf,
    /// Written last and removed first, so it also says that the shelter is filled.
    records: PathBuf,
}

impl Shelter {
    pub fn of(project: &Project) -> Option<Self> {
        // Worktrees, and projects in one repository, share the state folder.
        let name = text::sha256(project.root.as_os_str().as_encoded_bytes());
        let home = project.state.as_ref()?.join("tracker").join(&name[..12]);
        let (links, records) = (home.join("files"), home.join("records.jsonl"));
        Some(Self { folder: project.root.join(FOLDER), links, records })
    }

    pub fn is_filled(&self) -> bool {
        self.records.exists()
    }

    pub fn fill(&self, lines: &Lines) -> Result<()> {
        self.empty()?;
        link_missing(&self.folder, &self.links)?;
        files::replace(&self.records, lines.text().as_bytes())
    }

    pub fn empty(&self) -> Result<()> {
        files::remove_if_present(&self.records)?;
        files::remove_folder(&self.links)
    }

    pub fn append(&self, changes: &[Change]) -> Result<()> {
        match OpenOptions::new().append(true).open(&self.records) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            opened => opened
                .and_then(|mut file| file.write_all(Change::jsonl(changes).as_bytes()))
                .or_cannot("write", &self.records),
        }
    }

    pub fn records(&self) -> Result<Option<Lines>> {
        let bytes = files::read_if_present(&self.records)?;
        // A kill can tear the last line.
        Ok(bytes.map(|bytes| Lines::salvage(&String::from_utf8_lossy(&bytes))))
    }

    /// Puts back whatever has gone from the folder, and says whether anything had.
    pub fn restore_files(&self) -> Result<bool> {
        if self.is_filled() { link_missing(&self.links, &self.folder) } else { Ok(false) }
    }

    /// Keeps a file that is about to be mended, in case a person was half-way through editing it.
    pub fn keep_damaged(&self, text: &str) -> Result<()> {
        files::replace(&self.records.with_file_name("damaged.jsonl"), text.as_bytes())
    }
}

/// Gives `to` each entry of `from` that it lacks, and says whether there was one. A database
/// folder that exists is left alone: the files that it has dropped must stay dropped.
pub(crate) fn link_missing(from: &Path, to: &Path) -> Result<bool> {
    let Ok(folder) = from.metadata() else { return Ok(false) };
    let made = DirBuilder::new().recursive(true).mode(folder.mode()).create(to);
    made.or_cannot("create", to)?;
    let mut linked = false;
    for name in names_in(from)? {
        let (source, target) = (from.join(&name), to.join(&name));
        let Ok(stat) = source.symlink_metadata() else { continue };
        if is_passing(&name) || target.symlink_metadata().is_ok() {
            continue;
        }
        if stat.is_dir() {
            // By rename, since half a database would later pass for a whole one.
            let partial = to.join(format!("{}-{name}", files::TEMPORARY_PREFIX));
            files::remove_folder(&partial)?;
            link_missing(&source, &partial)?;
            fs::rename(&partial, &target).or_cannot("create", &target)?;
        } else if let Err(error) = fs::hard_link(&source, &target)
            && error.kind() != ErrorKind::NotFound
            && stat.is_file()
        {
            fs::copy(&source, &target).or_cannot("write", &target)?;
        }
        linked = true;
    }
    Ok(linked)
}

/// It belongs to a running process, and would mislead the next one.
fn is_passing(name: &str) -> bool {
    [".lock", ".pid", ".port", ".sock", "-shm", "-wal"].iter().any(|end| name.ends_with(end))
        || name.starts_with(files::TEMPORARY_PREFIX)
}
