//! What the store needs of the place where records are kept.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::lines::Lines;
use crate::error::Result;

pub(super) trait Backend: Send {
    /// For messages.
    fn name(&self) -> String;

    /// rbp writes every byte itself, and git can roll them back.
    fn is_file(&self) -> bool;

    /// Changes whenever the records do; `None` where that cannot be told cheaply.
    fn stamp(&self) -> Option<Stamp>;

    /// The stamp of what has just been read. With the one from `before`, a write during the read
    /// shows next time.
    fn stamp_of_read(&self, before: Option<Stamp>) -> Option<Stamp> {
        before
    }

    /// Every record, as JSONL.
    fn read(&self) -> Result<String>;

    /// `all` already holds the changes.
    fn write(&self, all: &Lines, changed: &[Change]) -> Result<Outcome>;

    fn id_prefix(&self, all: &Lines) -> Result<String>;
}

/// A record's line, before and after.
pub(super) struct Change {
    pub old: Option<String>,
    pub new: String,
}

impl Change {
    pub fn jsonl(changes: &[Self]) -> String {
        changes.iter().flat_map(|change| [&change.new, "\n"]).collect()
    }
}

#[derive(PartialEq, Eq)]
pub(super) enum Outcome {
    Written,
    /// Someone else's write came between our read and ours, and bd kept theirs.
    Overtaken,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub fn of(facts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        facts.hash(&mut hasher);
        Self(hasher.finish())
    }
}
