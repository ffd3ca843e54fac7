//! Reading commits back.

use std::path::Path;

use super::{Oid, Repo, output};
use crate::error::Result;

pub(crate) struct Logged {
    pub commit: Oid,
    pub parent: Option<Oid>,
    pub message: String,
}

impl Repo {
    /// The commits that lead to HEAD and have a line starting with `trailer`, newest first.
    pub fn log_with(&self, trailer: &str) -> Result<Vec<Logged>> {
        if self.resolve("HEAD")?.is_none() {
            return Ok(Vec::new());
        }
        let ask = ["log", "-z", "--topo-order", "--no-show-signature", "--format=%H %P%n%B"];
        let log = output(self.git(ask).arg(format!("--grep=^ *{trailer}")).args(["HEAD", "--"]))?;
        let records = log.split(|&byte| byte == 0).filter(|record| !record.is_empty());
        let read = |record| {
            let record = String::from_utf8_lossy(record);
            let (ids, message) = record.split_once('\n').unwrap_or((&record, ""));
            let mut ids = ids.split_whitespace().map(|id| Oid::parse(id.as_bytes()));
            let commit = ids.next().unwrap_or_else(|| Oid::parse(b""))?;
            Ok(Logged { commit, parent: ids.next().transpose()?, message: message.to_owned() })
        };
        records.map(read).collect()
    }

    /// Files under `folder` that differ from the user's index, ignored ones too.
    pub fn unstaged_under(&self, folder: &Path) -> Result<Vec<std::path::PathBuf>> {
        let ask = ["--literal-pathspecs", "ls-files", "-z", "--modified", "--others", "--"];
        Ok(super::split_paths(&output(self.git(ask).arg(folder))?))
    }

    pub fn is_ancestor(&self, older: &Oid, newer: &Oid) -> bool {
        let asked =
            self.git(["merge-base", "--is-ancestor", older.as_str(), newer.as_str()]).capture();
        asked.is_ok_and(|answer| answer.ending.success())
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// The start of HEAD's diff, read without holding more than `limit` bytes of it.
    pub fn last_patch(&self, limit: usize) -> Result<String> {
        let (mut patch, mut cut) = (Vec::new(), false);
        let ask = ["diff-tree", "--patch", "--find-renames", "--no-commit-id", "HEAD"];
        self.git(ask).stream(&mut |_, bytes| {
            let room = limit - patch.len();
            cut |= bytes.len() > room;
            patch.extend(bytes.iter().take(room));
        })?;
        let rest = if cut { "\n[cut short here; read the files for the rest]" } else { "" };
        Ok(String::from_utf8_lossy(&patch).into_owned() + rest)
    }

    /// A second repository at `dir` that borrows this one's objects and has `commit` checked out.
    pub fn lend(&self, dir: &Path, commit: &Oid) -> Result<Self> {
        if !dir.join(".git").exists() {
            let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--"];
            output(self.git(clone).arg(&self.common_dir).arg(dir))?;
        }
        let lent = Self { prefix: self.prefix.clone(), ..Self::open(dir)? };
        let no_hooks = ["-c", "core.hooksPath=/dev/null"];
        let checkout = ["checkout", "--quiet", "--force", "--detach", commit.as_str()];
        output(lent.git(no_hooks).args(checkout))?;
        Ok(lent)
    }
}
