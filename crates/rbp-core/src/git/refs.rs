//! HEAD, branches, and the refs that keep rbp's trees from being collected.

use serde::{Deserialize, Serialize};

use super::{Oid, Repo, output};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// The full name of the branch; `None` when detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<Oid>,
    pub tree: Oid,
}

impl Repo {
    pub fn head(&self) -> Result<Head> {
        let ask = ["rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--"];
        let found = self.git(ask).capture()?;
        let text = String::from_utf8_lossy(&found.stdout);
        if let (true, [commit, tree, branch, ..]) =
            (found.ending.success(), &text.lines().collect::<Vec<_>>()[..])
        {
            return Ok(Head {
                branch: branch.starts_with("refs/").then(|| (*branch).to_owned()),
                commit: Some(Oid::parse(commit.as_bytes())?),
                tree: Oid::parse(tree.as_bytes())?,
            });
        }
        let branch = output(self.git(["symbolic-ref", "HEAD"]))?;
        let branch = String::from_utf8_lossy(&branch).trim().to_owned();
        Ok(Head { branch: Some(branch), commit: None, tree: self.empty_tree()? })
    }

    /// As [`Self::head`], but git is not started where its plain files show HEAD still at `last`.
    pub fn head_since(&self, last: &Head) -> Result<Head> {
        match self.plain_head() {
            Some((branch, commit)) if last.commit.as_ref() == Some(&commit) => {
                Ok(Head { branch, ..last.clone() })
            }
            _ => self.head(),
        }
    }

    /// HEAD's commit, which must exist.
    pub fn head_commit(&self) -> Result<Oid> {
        self.plain_head().map_or_else(|| self.commit_named("HEAD"), |(_, commit)| Ok(commit))
    }

    /// HEAD's branch, if it has one, and its commit, where each is in a file of its own.
    fn plain_head(&self) -> Option<(Option<String>, Oid)> {
        let head = std::fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        let Some(branch) = head.trim_end().strip_prefix("ref: ") else {
            return Some((None, Oid::parse(head.as_bytes()).ok()?));
        };
        let commit = Oid::parse(&std::fs::read(self.common_dir.join(branch)).ok()?).ok()?;
        Some((Some(branch.to_owned()), commit))
    }

    pub fn empty_tree(&self) -> Result<Oid> {
        Oid::parse(&output(self.git(["mktree"]))?)
    }

    /// Points HEAD, and its branch, back at `head`. No file and no index entry changes.
    pub fn move_head(&self, head: &Head) -> Result<()> {
        let reason = ["update-ref", "-m", "rbp: back to where the task began"];
        let update = match (&head.branch, &head.commit) {
            (Some(branch), Some(commit)) => self.git(reason).args(["--", branch, commit.as_str()]),
            (None, Some(commit)) => self.git(reason).args(["--no-deref", "HEAD", commit.as_str()]),
            (Some(branch), None) => self.git(reason).args(["-d", "--", branch]),
            (None, None) => return Ok(()),
        };
        // In this order, so that a kill in between leaves HEAD's last move as the agent's.
        output(update)?;
        let attach = |branch: &String| output(self.git(["symbolic-ref", "--", "HEAD", branch]));
        head.branch.as_ref().map(attach).transpose().map(drop)
    }

    /// Sets each ref, or deletes it where it has no object, in one call.
    pub fn set_refs(&self, refs: &[(String, Option<&Oid>)]) -> Result<()> {
        let line = |(name, oid): &(String, Option<&Oid>)| match oid {
            Some(oid) => format!("update {name}\0{oid}\0\0"),
            None => format!("delete {name}\0\0"),
        };
        let input: String = refs.iter().map(line).collect();
        output(self.git(["update-ref", "-z", "--stdin"]).stdin(input)).map(drop)
    }

    /// The full names of the refs under `prefix`.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<String>> {
        let listed = output(self.git(["for-each-ref", "--format=%(refname)", prefix]))?;
        Ok(String::from_utf8_lossy(&listed).lines().map(String::from).collect())
    }

    /// Whether any working tree is on this branch.
    pub fn is_checked_out(&self, branch: &str) -> Result<bool> {
        let place = output(self.git(["for-each-ref", "--format=%(worktreepath)", branch]))?;
        Ok(!place.trim_ascii().is_empty())
    }

    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let ask = ["rev-parse", "--verify", "--quiet", "--end-of-options", revision];
        let found = self.git(ask).capture()?;
        found.ending.success().then(|| Oid::parse(&found.stdout)).transpose()
    }

    pub fn commit_named(&self, revision: &str) -> Result<Oid> {
        let commit = self.resolve(&format!("{revision}^{{commit}}"))?;
        commit.ok_or_else(|| Error::new(format!("this repository has no commit {revision:?}")))
    }

    /// The tree of `commit`, or the empty tree for none.
    pub fn tree_of(&self, commit: Option<&Oid>) -> Result<Oid> {
        let Some(commit) = commit else { return self.empty_tree() };
        Oid::parse(&output(self.git(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]))?)
    }

    /// Why HEAD last moved, as its reflog has it.
    pub fn last_move(&self) -> Result<String> {
        let found = self.git(["reflog", "-1", "--format=%gs"]).capture()?;
        Ok(String::from_utf8_lossy(&found.stdout).into_owned())
    }

    /// The commands whose merge, rebase or pick is unfinished here.
    pub fn unfinished(&self) -> Vec<&'static str> {
        let signs = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        signs.iter().filter(|(file, _)| self.git_dir.join(file).exists()).map(|s| s.1).collect()
    }

    /// Forgets unfinished operations and leaves the files as they are.
    pub fn quit_unfinished(&self) -> Result<()> {
        for command in self.unfinished() {
            self.git([command, "--quit"]).capture()?;
        }
        Ok(())
    }
}
