//! The trailers by which a commit vouches for its proofs.

use crate::error::Result;
use crate::git::{Oid, Repo};

const PROOF: &str = "RBP-Proof: ";
const BEAD: &str = "Bead: ";

/// One committed version of one bead's proof. A task that was pending has more than one.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    pub id: String,
    pub hash: String,
    pub commit: Oid,
    pub parent: Option<Oid>,
}

pub(crate) fn trailers(id: &str, hash: &str) -> String {
    format!("{PROOF}{hash}\n{BEAD}{}\n", crate::text::one_line(id))
}

/// Newest first. Trailers are read anywhere in a message, since a squash merge strings messages together.
pub(crate) fn versions(repo: &Repo) -> Result<Vec<Version>> {
    let mut versions = Vec::new();
    for logged in repo.log_with(PROOF)? {
        let lines: Vec<&str> = logged.message.lines().map(str::trim).collect();
        for pair in lines.windows(2) {
            if let (Some(hash), Some(id)) =
                (pair[0].strip_prefix(PROOF), pair[1].strip_prefix(BEAD))
            {
                let (commit, parent) = (logged.commit.clone(), logged.parent.clone());
                versions.push(Version { id: id.to_owned(), hash: hash.to_owned(), commit, parent });
            }
        }
    }
    Ok(versions)
}
