//! A diff for a person to read.

use std::path::Path;
use std::time::Instant;

use super::{Oid, Repo, failure};
use crate::error::Result;
use crate::process::{Captured, Stream};

pub(crate) struct Patch {
    pub text: String,
    /// There was more.
    pub cut: bool,
}

impl Repo {
    /// Whole lines of the diff of `paths`, or of everything if none is given, up to `limit` bytes.
    pub fn patch(
        &self,
        old: Option<&Oid>,
        new: &Oid,
        paths: &[&Path],
        limit: usize,
    ) -> Result<Patch> {
        let old = old.cloned().map_or_else(|| self.empty_tree(), Ok)?;
        // Unlike `git diff`, this runs none of the user's diff programs.
        let ask = ["--literal-pathspecs", "-c", "core.quotePath=false", "diff-tree", "-p", "-M"];
        let program = self.git(ask).args([old.as_str(), new.as_str(), "--"]).args(paths);
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ending = program.watch(&mut |stream, bytes| {
            let kept = if stream == Stream::Stdout { &mut stdout } else { &mut stderr };
            if kept.len() <= limit {
                kept.extend_from_slice(bytes);
            }
            (stdout.len() > limit).then(Instant::now)
        })?;
        let cut = stdout.len() > limit;
        if cut {
            let last = stdout[..limit].iter().rposition(|&byte| byte == b'\n');
            stdout.truncate(last.map_or(0, |at| at + 1));
        } else if !ending.success() {
            return Err(failure(&Captured { ending, stdout, stderr }));
        }
        Ok(Patch { text: String::from_utf8_lossy(&stdout).into_owned(), cut })
    }
}
