//! Comparing trees. Each task takes several comparisons, so one git stays to make them.

use std::sync::{Arc, Mutex};

use super::trees::parse_changes;
use super::{Change, Oid, Repo, output};
use crate::error::Result;
use crate::process::Dialogue;

const DIFF: [&str; 8] = [
    "diff-tree",
    "-r",
    "-z",
    "--root",
    "--always",
    "--no-renames",
    "--no-show-signature",
    "--format=%H %T",
];
/// Git repeats a line that names no object, and no path holds this one.
const END: &str = "//\n";
/// Git keeps every tree that it has read, so it is started anew after this many.
const QUESTIONS: usize = 64;

/// The git that answers for a repository and its worktrees, and how many questions it has had.
pub(super) type Differ = Arc<Mutex<Option<(Dialogue, usize)>>>;

impl Repo {
    pub fn diff(&self, old: &Oid, new: &Oid) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        let question = format!("{old} {new}\n");
        let answer = self.ask_differ(&question);
        // Anything but two sound trees is for a git of its own, which says what is wrong.
        match answer.as_ref().and_then(|answer| answer.strip_prefix(question.as_bytes())) {
            Some(changes) => parse_changes(changes),
            None => parse_changes(&output(self.git(DIFF).args([old.as_str(), new.as_str()]))?),
        }
    }

    /// The tree of `commit`, and what it changed against its first parent.
    pub fn shown(&self, commit: &Oid) -> Result<(Oid, Vec<Change>)> {
        let answer = self.ask_differ(&format!("{commit}\n")).filter(|answer| !answer.is_empty());
        let shown =
            answer.map_or_else(|| output(self.git(DIFF).args([commit.as_str(), "--"])), Ok)?;
        let start = shown.iter().position(|&byte| byte == b':').unwrap_or(shown.len());
        let (ids, changes) = shown.split_at(start);
        let tree = ids.split(|byte| b" \0\n".contains(byte)).nth(1).unwrap_or_default();
        Ok((Oid::parse(tree)?, parse_changes(changes)?))
    }

    fn ask_differ(&self, question: &str) -> Option<Vec<u8>> {
        let mut kept = self.differ.lock().ok()?;
        let start = || Some((self.git(DIFF).arg("--stdin").converse().ok()?, 0));
        let (mut git, asked) = kept.take().or_else(start)?;
        let answer = git.ask(&format!("{question}{END}"), END).ok()?;
        *kept = (asked < QUESTIONS).then_some((git, asked + 1));
        Some(answer)
    }
}
