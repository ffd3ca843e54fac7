//! Telling that a file of the record is untouched, without reading it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{FOLDER, Proof};

/// The change time is one that no program can set back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    inode: u64,
    pub size: u64,
    changed: (i64, i64),
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        Self { inode: file.ino(), size: file.len(), changed: (file.ctime(), file.ctime_nsec()) }
    }
}

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(Stamp::from)
}

/// Of every proof file. The default stands for files not yet looked at, and equals no look at them.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Stamps(Option<HashMap<OsString, Option<Stamp>>>);

impl Stamps {
    pub fn take(root: &Path) -> Self {
        let entries = root.join(FOLDER).read_dir().into_iter().flatten().flatten();
        Self(Some(
            entries
                .map(|entry| (entry.file_name(), entry.metadata().ok().map(Stamp::from)))
                .collect(),
        ))
    }

    /// Takes in a proof that rbp has just committed.
    pub fn note(&mut self, root: &Path, id: &str) {
        let file = root.join(Proof::path(id));
        if let (Some(known), Some(name)) = (&mut self.0, file.file_name()) {
            known.insert(name.to_owned(), stamp(&file));
        }
    }
}
