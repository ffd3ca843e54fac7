//! Pinning the user's branch, index and files before a turn, and returning to them after it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Checkout;
use crate::error::Result;
use crate::files::inode;
use crate::git::{Change, Entry, Head, Index, IndexStamp, Oid};

/// Set for the agent, so that after a kill its commits can be told from the user's.
pub(crate) const AGENT_REFLOG_ACTION: &str = "rbp-agent";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub head: Head,
    /// The files at the claim, the user's uncommitted changes among them.
    pub base: Oid,
}

/// A pin, with what was uncommitted when it was made.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub pin: Pin,
    dirty: Vec<Change>,
    /// The user's index as a tree, where it is known.
    pub staged: Option<Oid>,
}

impl Claim {
    /// A stand-in, until [`Checkout::claim`] has looked at what is uncommitted.
    pub fn unexamined(pin: Pin) -> Self {
        Self { pin, dirty: Vec::new(), staged: None }
    }
}

impl Checkout {
    /// From now on, files that base ignores stay out of every snapshot.
    pub fn claim(&mut self, pin: Pin) -> Result<Claim> {
        self.hold_ignore_rules(Some(&pin.base));
        Ok(Claim { dirty: self.changes(&pin.head.tree, &pin.base)?, pin, staged: None })
    }

    /// What the task has changed. An untracked file that the tests write is not its work.
    pub fn work_since(&self, claim: &Claim, work: &Oid) -> Result<Vec<Change>> {
        let untracked = claim.dirty.iter().filter(|change| change.old.is_none());
        let untracked: HashSet<_> = untracked.map(|change| &change.path).collect();
        let mut changes = self.changes(&claim.pin.base, work)?;
        changes.retain(|change| {
            let tracked = change.old.is_some() && !untracked.contains(&change.path);
            tracked || !self.outputs.contains(&change.path)
        });
        Ok(changes)
    }

    /// After a commit of all that changed since the claim, what is still uncommitted follows without asking git.
    pub fn note_commit(&self, claim: &Claim, committed: &[Change], now: &Pin) -> Result<()> {
        let paths: HashSet<_> = committed.iter().map(|change| &change.path).collect();
        let changed = self.changes(&claim.pin.base, &now.base)?;
        if changed.len() == paths.len() && changed.iter().all(|change| paths.contains(&change.path))
        {
            let left = claim.dirty.iter().filter(|change| !paths.contains(&change.path));
            self.last_diff.replace(Some((
                now.head.tree.clone(),
                now.base.clone(),
                left.cloned().collect(),
            )));
        }
        Ok(())
    }

    /// The same changes as git will see them: against HEAD, not against base.
    pub fn against_head(claim: &Claim, changes: &[Change]) -> Vec<Change> {
        let committed: HashMap<_, _> = claim.dirty.iter().map(|c| (&c.path, &c.old)).collect();
        let rebased = changes.iter().map(|change| Change {
            old: committed.get(&change.path).map_or(&change.old, |old| old).clone(),
            ..change.clone()
        });
        rebased.filter(|change| change.old != change.new).collect()
    }

    fn kept_index(&self) -> PathBuf {
        self.repo.git_dir.join("rbp-claimed-index")
    }

    /// Keeps HEAD, the index and base from being lost, whatever happens to the checkout next.
    pub fn pin(&self, pin: &Pin, index_tree: &Oid, ledger_ref: String) -> Result<()> {
        self.keep_index()?;
        self.repo.set_refs(&[
            ("refs/rbp/claim/head".into(), pin.head.commit.as_ref()),
            ("refs/rbp/claim/index".into(), Some(index_tree)),
            ("refs/rbp/claim/base".into(), Some(&pin.base)),
            (ledger_ref, Some(&pin.base)),
        ])
    }

    /// What the user has staged, as a tree.
    pub fn index_tree(&mut self) -> Result<Oid> {
        if let Some(tree) = self.known_index_tree() {
            return Ok(tree.clone());
        }
        let stamp = self.repo.index_stamp();
        let tree = Index::copy(&self.repo)?.write_tree()?;
        self.staged = stamp.map(|stamp| (stamp, tree.clone()));
        Ok(tree)
    }

    /// The same, where nobody has touched the index since it was last seen.
    pub fn known_index_tree(&self) -> Option<&Oid> {
        let (stamp, tree) = self.staged.as_ref()?;
        (self.repo.index_stamp() == Some(*stamp)).then_some(tree)
    }

    /// The index with this stamp holds `tree`, as after a commit of all that was staged.
    pub fn note_index_tree(&mut self, stamp: IndexStamp, tree: &Oid) {
        self.staged = Some((stamp, tree.clone()));
    }

    pub fn keep_index(&self) -> Result<()> {
        self.repo.keep_index(&self.kept_index())
    }

    pub fn restore_index(&self) -> Result<()> {
        self.repo.restore_index(&self.kept_index())
    }

    /// The files that the agent's own merge, pick or `git stash pop` has left in conflict.
    pub fn unmerged(&self) -> Result<Vec<PathBuf>> {
        let untouched = inode(&self.kept_index()) == inode(&self.repo.index_file());
        if untouched { Ok(Vec::new()) } else { Index::copy(&self.repo)?.unmerged() }
    }

    /// Saves what the user had at the claim, if `changes` replace any of it. The claim's own refs
    /// last only until the next one.
    pub fn keep_replaced(&self, claim: &Claim, changes: &[Change]) -> Result<()> {
        let paths: HashSet<_> = changes.iter().map(|change| &change.path).collect();
        let replaced = |users: &[Change]| users.iter().any(|change| paths.contains(&change.path));
        if replaced(&claim.dirty) {
            self.save("uncommitted-at-claim", &claim.pin.base)?;
        }
        if let Some(staged) = &claim.staged
            && replaced(&self.changes(&claim.pin.head.tree, staged)?)
        {
            self.save("staged-at-claim", staged)?;
        }
        Ok(())
    }

    /// Undoes what the agent did to HEAD and the index, and leaves its files as they are.
    pub fn return_to(&mut self, pin: &Pin) -> Result<()> {
        if self.repo.git_dir.join("index.lock").exists() {
            self.repo.clear_stale_locks()?;
        }
        self.repo.quit_unfinished()?;
        let now = self.repo.head_since(&pin.head)?;
        if now != pin.head {
            if let Some(commit) = &now.commit {
                self.save("agent-commits", commit)?;
            }
            self.repo.clear_stale_locks()?;
            self.repo.move_head(&pin.head)?;
        }
        self.restore_index()?;
        self.undo_swap()
    }

    /// The user's uncommitted changes at the claim.
    pub fn uncommitted(&self, claim: &Claim) -> Vec<Change> {
        claim.dirty.iter().filter(|change| !self.outputs.contains(&change.path)).cloned().collect()
    }

    /// An edit that the user made while the tests ran passes for their output, and is not put back.
    pub fn keep_dropped_outputs(&self, claim: &Claim, work: &Oid) -> Result<()> {
        let dirty = claim.dirty.iter().map(|change| &change.path);
        let outputs: HashSet<_> = dirty.filter(|path| self.outputs.contains(*path)).collect();
        if !outputs.is_empty()
            && self.changes(&claim.pin.base, work)?.iter().any(|c| outputs.contains(&c.path))
        {
            self.save("uncommitted-at-claim", &claim.pin.base)?;
        }
        Ok(())
    }

    /// Puts back those of the user's changes that `changes` dropped, and gives their paths.
    /// A file that the task names may be deleted.
    pub fn put_back(
        &mut self,
        uncommitted: &[Change],
        changes: &[Change],
        named: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let theirs: HashMap<_, _> =
            uncommitted.iter().map(|change| (&change.path, change)).collect();
        let mut back = Vec::new();
        for change in changes {
            let Some(users) = theirs.get(&change.path) else { continue };
            let wanted = match (&users.old, &users.new, &change.new) {
                (_, Some(_), None) if named(&change.path) => continue,
                (_, Some(_), None) => users.new.clone(),
                (old, _, new) if old == new => users.new.clone(),
                (Some(old), Some(users), Some(agents)) => {
                    match self.reapplied(old, users, agents)? {
                        Some(oid) => Some(Entry { oid, mode: agents.mode }),
                        None => continue,
                    }
                }
                _ => continue,
            };
            back.push(Change { new: wanted, ..change.reversed() });
        }
        self.overwrite("before-putting-back", &back)?;
        Ok(back.into_iter().map(|change| change.path).collect())
    }

    /// Where the user has edited a file of the task's `work` since, each of `changes` starts from
    /// base with that edit, so that taking the work away leaves it. Edits that overlap are the work's.
    pub fn leave_later_edits(&self, work: &Oid, now: &Oid, changes: &mut [Change]) -> Result<()> {
        let later: HashMap<_, _> =
            self.changes(work, now)?.into_iter().map(|change| (change.path, change.old)).collect();
        for change in changes {
            if let (Some(base), Some(Some(agents)), Some(users)) =
                (&mut change.old, later.get(&change.path), &change.new)
                && [&*base, agents, users].into_iter().all(Entry::is_file)
                && let Some(oid) = self.repo.merge_blobs(&agents.oid, &users.oid, &base.oid)?
            {
                base.oid = oid;
            }
        }
        Ok(())
    }

    /// The agent's version with the user's edit on top, if the agent began by throwing that edit away.
    fn reapplied(&self, committed: &Entry, users: &Entry, agents: &Entry) -> Result<Option<Oid>> {
        if ![committed, users, agents].into_iter().all(Entry::is_file) {
            return Ok(None);
        }
        let lines = |entry: &Entry| -> Result<HashSet<Vec<u8>>> {
            let text = self.repo.blob(&entry.oid)?;
            Ok(text.split(|&byte| byte == b'\n').map(|line| line.trim_ascii().to_vec()).collect())
        };
        let (before, agents_lines) = (lines(committed)?, lines(agents)?);
        if lines(users)?.difference(&before).any(|line| agents_lines.contains(line)) {
            return Ok(None);
        }
        let merged = self.repo.merge_blobs(&committed.oid, &users.oid, &agents.oid)?;
        Ok(merged.filter(|oid| *oid != agents.oid))
    }
}
