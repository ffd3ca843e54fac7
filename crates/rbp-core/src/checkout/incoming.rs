//! Bringing work that was done elsewhere, or earlier, onto the files as they are now.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Checkout;
use crate::error::Result;
use crate::git::{Change, Oid};

pub(crate) enum Taken {
    /// What to write to get the merged tree.
    Clean(Vec<Change>),
    /// The same, but these paths hold conflict markers.
    Conflicted(Vec<Change>, Vec<PathBuf>),
}

/// Changes that are about to be written.
pub(crate) struct Incoming<'a> {
    changes: &'a [Change],
    /// The tree that they will make.
    pub tree: Oid,
    /// Whether the checkout's own index has them already.
    indexed: bool,
}

impl Checkout {
    /// Works out what `changes` make of `base`. No file is written before [`Self::receive`].
    pub fn prepare<'a>(&mut self, base: &Oid, changes: &'a [Change]) -> Result<Incoming<'a>> {
        // What these two make of the files is for a snapshot to find out.
        let is_special =
            |change: &Change| change.is_submodule() || change.path.ends_with(".gitignore");
        if self.tree.as_ref() != Some(base) || changes.iter().any(is_special) {
            return Ok(Incoming {
                changes,
                tree: self.repo.edit_tree(base, changes)?,
                indexed: false,
            });
        }
        self.tree = None;
        self.index.set(changes)?;
        let tree = self.tree.insert(self.index.write_tree()?).clone();
        Ok(Incoming { changes, tree, indexed: true })
    }

    /// Writes the files, and gives the checkout as it is then.
    pub fn receive(&mut self, incoming: &Incoming) -> Result<Oid> {
        if incoming.indexed {
            return self.index.check_out(incoming.changes).map(|()| incoming.tree.clone());
        }
        self.repo.write_files(incoming.changes)?;
        self.snapshot()
    }

    /// Merges what the commit `work` changed into `onto`. No file is written.
    pub fn merge_work(&self, work: &Oid, onto: &Oid) -> Result<Taken> {
        let from = self.repo.origin_of(work)?;
        self.merge_changes(&from, self.changes(&from, work)?, onto)
    }

    /// The same for `theirs`, which were made to the tree `from`.
    pub fn merge_changes(&self, from: &Oid, mut theirs: Vec<Change>, onto: &Oid) -> Result<Taken> {
        let added = theirs.iter().filter(|change| change.old.is_none());
        let added: Vec<PathBuf> = added.map(|change| change.path.clone()).collect();
        if added.iter().any(|path| self.repo.top.join(path).exists()) {
            // No tree holds an ignored file, so nothing could bring it back.
            let ignored: HashSet<_> = self.repo.ignored(&added, None)?.into_iter().collect();
            theirs.retain(|change| !ignored.contains(&change.path));
        }
        let ours = self.changes(from, onto)?;
        let touched: HashSet<_> = ours.iter().flat_map(|change| change.path.ancestors()).collect();
        let files: HashSet<_> = ours.iter().map(|change| change.path.as_path()).collect();
        let overlaps = |change: &Change| {
            touched.contains(change.path.as_path())
                || change.path.ancestors().any(|p| files.contains(p))
        };
        if !theirs.iter().any(overlaps) {
            return Ok(Taken::Clean(theirs));
        }
        let (ours, theirs) =
            (self.repo.edit_tree(from, &ours)?, self.repo.edit_tree(from, &theirs)?);
        let merged = self.repo.merge(from, &ours, &theirs)?;
        let changes = self.changes(onto, &merged.tree)?;
        Ok(match merged.conflicts.is_empty() {
            true => Taken::Clean(changes),
            false => Taken::Conflicted(changes, merged.conflicts),
        })
    }
}
