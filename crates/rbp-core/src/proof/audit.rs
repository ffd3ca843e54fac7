//! Checks the ledger and the proof files against each other and against the commits. Runs no test.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{FOLDER, Ledger, Proof, Version};
use crate::error::{Error, Exit, Result};
use crate::files;
use crate::git::Repo;

/// Something in the record that is not as rbp left it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    Ledger(Error),
    Edited(PathBuf, String),
    /// No commit names this proof, which is also what a rewritten commit message leaves.
    Unvouched(PathBuf),
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ledger(error) => error.fmt(f),
            Self::Edited(path, how) => write!(f, "the proof {} was edited: {how}", path.display()),
            Self::Unvouched(path) => {
                write!(f, "no commit names the proof {} in an RBP-Proof trailer", path.display())
            }
        }
    }
}

/// A proof file that a commit vouches for.
pub(crate) struct Vouched {
    pub proof: Proof,
    pub version: Version,
}

/// Reads every proof in the checkout. `each` gets those that are as they were committed.
pub(crate) fn audit(
    repo: &Repo,
    state: &Path,
    versions: &[Version],
    each: &mut dyn FnMut(Vouched),
) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    let mut heads = Vec::new();
    let mut ledger = match Ledger::read(state, &mut |_, mark| heads.push(mark.head.clone())) {
        Ok(ledger) => Some(ledger),
        Err(error) if error.exit() == Exit::Tampered => {
            problems.push(Problem::Ledger(error));
            None
        }
        Err(error) => return Err(error),
    };
    let kept_here: BTreeSet<String> = repo.refs_under("refs/rbp/ledgers")?.into_iter().collect();
    let mut by_file: HashMap<_, Vec<&Version>> = HashMap::new();
    versions
        .iter()
        .for_each(|version| by_file.entry(Proof::path(&version.id)).or_default().push(version));
    for path in proof_files(&repo.root()) {
        let bytes = files::read_if_present(&repo.root().join(&path))?.unwrap_or_default();
        let hash = Proof::hash(&bytes);
        let known = by_file.get(&path).map_or(&[][..], Vec::as_slice);
        let Some(version) = known.iter().find(|version| version.hash == hash) else {
            problems.push(match known.first() {
                Some(last) => Problem::Edited(
                    path,
                    format!("it is not what commit {} names", last.commit.short()),
                ),
                None => Problem::Unvouched(path),
            });
            continue;
        };
        let proof = match Proof::parse(&bytes, &path) {
            Ok(proof) => proof,
            Err(error) if error.exit() == Exit::Tampered => {
                problems.push(Problem::Edited(path, error.message().to_owned()));
                continue;
            }
            Err(error) => return Err(error),
        };
        let mark = &proof.ledger;
        let lacks = heads.get(mark.entries.wrapping_sub(1)) != Some(&mark.head);
        let is_its = |ledger: &mut Ledger| {
            ledger.mark().id == mark.id || kept_here.contains(&mark.witness())
        };
        if let Some(ledger) = ledger.take_if(|ledger| lacks && is_its(ledger)) {
            let how = if heads.len() < mark.entries { "shortened" } else { "rewritten" };
            let what = format!(
                "it was {how}, and lacks line {}, which {} names",
                mark.entries,
                path.display()
            );
            problems.push(Problem::Ledger(ledger.tampered(&what)));
        }
        each(Vouched { proof, version: (*version).clone() });
    }
    Ok(problems)
}

fn proof_files(root: &Path) -> BTreeSet<PathBuf> {
    let entries = root.join(FOLDER).read_dir().into_iter().flatten().flatten();
    let paths = entries.map(|entry| Path::new(FOLDER).join(entry.file_name()));
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
}
