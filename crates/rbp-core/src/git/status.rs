//! What differs from HEAD, as a person would be told it.

use super::{Repo, output, split_paths};
use crate::error::Result;

impl Repo {
    /// Changed and new files, as the project names them. It takes no lock, so it can run in a turn.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let ask = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall"];
        let entries = split_paths(&output(self.git(ask))?);
        let paths = entries.iter().filter_map(|entry| entry.to_str()?.get("XY ".len()..));
        Ok(paths.map(|path| self.project_path(path.as_ref())).collect())
    }
}
