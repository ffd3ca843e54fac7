//! A copy of the tracker under git's own folder, kept for the length of a turn.
//!
//! The records are copied, and later saves are appended to the copy. Everything else in the folder,
//! bd's database included, is hard-linked, which costs the same at any size.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::lines::Lines;
use super::own_part::OwnPart;
use super::owner::names_in;
use super::record::{Fields, Record};
use super::store::Change;
use super::{FOLDER, mapping};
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
        match fs::remove_dir_all(&self.links) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other.or_cannot("remove", &self.links),
        }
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
pub(super) fn link_missing(from: &Path, to: &Path) -> Result<bool> {
    fs::create_dir_all(to).or_cannot("create", to)?;
    let mut linked = false;
    for name in if from.is_dir() { names_in(from)? } else { Vec::new() } {
        let (source, target) = (from.join(&name), to.join(&name));
        // These belong to a running process, and mislead the next one.
        let passing = [".lock", ".pid", ".port", ".sock", "-shm", "-wal"];
        if passing.iter().any(|end| name.ends_with(end)) || target.symlink_metadata().is_ok() {
            continue;
        }
        let Ok(stat) = source.symlink_metadata() else { continue };
        if stat.is_dir() {
            link_missing(&source, &target)?;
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

/// `found` with each record that was lost or rolled back put back from `sheltered`. What others
/// added or changed in the meantime stays.
pub(super) fn mend(
    sheltered: &Lines,
    mut found: Lines,
    is_file: bool,
) -> serde_json::Result<(Lines, Vec<Change>)> {
    let (mut changes, mut undated) = (Vec::new(), Vec::new());
    for (id, line) in sheltered.records() {
        let old = found.get(id).map(str::to_owned);
        let new = match (sheltered.entry(id), found.entry(id), &old) {
            (_, _, Some(old)) if old == line => continue,
            (Some(was), Some(is), Some(old)) if was.deleted || !is.deleted => {
                // git cannot roll a database back, and there rbp's times may run ahead of bd's.
                let is_older = is_file && is.updated_at < was.updated_at;
                if was.revision > 0 && is.revision == 0 && has_new_design(line, old)? {
                    with_own_part(old, line)?
                } else if is.revision < was.revision || (is.revision == was.revision && is_older) {
                    line.to_owned()
                } else {
                    undated.extend((is_file && is.age() == was.age()).then_some(line));
                    continue;
                }
            }
            _ => line.to_owned(),
        };
        let new = match found.entry(id) {
            Some(is) if !is_file => with(&new, "updated_at", &mapping::later_than(is.updated_at))?,
            _ => new,
        };
        changes.push(Change { old, new });
    }
    if is_file {
        // An edit by hand leaves no date: it was rolled back only if something else was too.
        undated.retain(|_| !changes.is_empty());
        let lost = undated.into_iter().chain(sheltered.extras_missing_from(&found));
        changes.extend(lost.map(|line| Change { old: None, new: line.to_owned() }));
    }
    changes.iter().try_for_each(|change| found.put(&change.new))?;
    Ok((found, changes))
}

/// `bd update --design` replaces the field that holds rbp's part.
fn has_new_design(sheltered: &str, found: &str) -> serde_json::Result<bool> {
    let design = |line| Ok(OwnPart::split(&serde_json::from_str(line)?)?.1);
    design(found).and_then(|new: String| Ok(!new.is_empty() && new != design(sheltered)?))
}

fn with_own_part(found: &str, sheltered: &str) -> serde_json::Result<String> {
    let (part, _) = OwnPart::split(&serde_json::from_str(sheltered)?)?;
    let record: Record = serde_json::from_str(found)?;
    with(found, "design", &part.unwrap_or_default().join(&record.design)?)
}

fn with(line: &str, key: &str, value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut fields: Fields = serde_json::from_str(line)?;
    fields.set(key, value)?;
    serde_json::to_string(&fields)
}
