//! The only place that calls git. It runs as a program, so that hooks, filters and signing behave.

mod bundle;
mod commit;
mod diffs;
mod history;
mod index;
mod kept;
mod patch;
mod refs;
mod status;
mod trees;
mod worktree;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub(crate) use commit::Committed;
pub(crate) use index::{Index, IndexStamp};
pub(crate) use kept::UNPROVED;
pub(crate) use patch::Patch;
pub(crate) use refs::Head;
pub(crate) use trees::{Change, Entry};

use crate::error::{Error, OrCannot, Result};
use crate::process::{Captured, Program};

/// The name of a git object.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(try_from = "String")]
pub(crate) struct Oid(String);

impl TryFrom<String> for Oid {
    type Error = String;

    /// Ids are read back from files that others can write, and then go on git's command line.
    fn try_from(text: String) -> Result<Self, String> {
        let valid = matches!(text.len(), 40 | 64) && text.bytes().all(|b| b.is_ascii_hexdigit());
        if valid { Ok(Self(text)) } else { Err(format!("{text:?} is not a git object id")) }
    }
}

impl Oid {
    fn parse(bytes: &[u8]) -> Result<Self> {
        Self::try_from(String::from_utf8_lossy(bytes).trim().to_owned()).map_err(Error::new)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl std::fmt::Display for Oid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// One working tree of a repository. Paths are relative to `top` unless a name says otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Repo {
    pub top: PathBuf,
    /// This working tree's own git directory.
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    /// Where the project lies under `top`.
    pub prefix: PathBuf,
    hooks: PathBuf,
    /// When the config that names `hooks` was written.
    configured: Option<SystemTime>,
    differ: diffs::Differ,
}

fn config_time(common_dir: &Path) -> Option<SystemTime> {
    common_dir.join("config").metadata().and_then(|file| file.modified()).ok()
}

/// Set when rbp is started from a git hook; they would point our calls at the wrong files.
const INHERITED: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

fn git_in(dir: &Path) -> Program {
    INHERITED.iter().fold(Program::new("git").dir(dir), Program::env_remove)
}

impl Repo {
    pub fn open(root: &Path) -> Result<Self> {
        // Git cannot make `.git/hooks` absolute in a linked worktree, where `.git` is a file.
        let hooks = git_in(root).args(["rev-parse", "--git-path", "hooks"]);
        let ask = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let found = hooks.args(ask).capture()?;
        let mut lines = found.stdout.split(|&byte| byte == b'\n').map(path_from);
        match (found.ending.success(), lines.next(), lines.next(), lines.next(), lines.next()) {
            (true, Some(hooks), Some(top), Some(git_dir), Some(common_dir)) => {
                let top = top.canonicalize().or_cannot("open", &top)?;
                let prefix = root.strip_prefix(&top).unwrap_or(Path::new("")).to_owned();
                Ok(Self {
                    configured: config_time(&common_dir),
                    top,
                    git_dir,
                    common_dir,
                    prefix,
                    hooks: root.join(hooks),
                    differ: diffs::Differ::default(),
                })
            }
            _ => Err(failure(&found).help("rbp records work as commits: run `git init` first")),
        }
    }

    /// The project's folder in this working tree.
    pub fn root(&self) -> PathBuf {
        self.top.join(&self.prefix).components().collect()
    }

    /// `path` as the project, its plan and its test reports name it.
    pub fn project_path(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.prefix).map(Path::to_owned).unwrap_or_else(|_| {
            let up: PathBuf = self.prefix.components().map(|_| Component::ParentDir).collect();
            up.join(path)
        });
        relative.to_string_lossy().into_owned()
    }

    /// The reverse of [`Self::project_path`]; `None` for a path outside the working tree.
    pub fn repo_path(&self, project_path: impl AsRef<Path>) -> Option<PathBuf> {
        let mut whole = PathBuf::new();
        for part in self.root().join(project_path).components() {
            match part {
                Component::ParentDir => drop(whole.pop()),
                other => whole.push(other),
            }
        }
        whole.strip_prefix(&self.top).ok().map(Path::to_owned)
    }

    fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Program {
        git_in(&self.top).args(args)
    }

    /// A missing identity would otherwise show only after the first task's work.
    pub fn require_identity(&self) -> Result<()> {
        let asked = self.git(["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"]);
        if asked.capture()?.ending.success() {
            return Ok(());
        }
        Err(Error::new("git has no identity to commit with")
            .help("run `git config user.name NAME` and `git config user.email ADDRESS`"))
    }
}

fn failure(captured: &Captured) -> Error {
    let said = String::from_utf8_lossy(&captured.stderr);
    let error = Error::new(format!("git failed: {}", crate::text::tail(said.trim(), 2000)));
    if said.contains("No space left") || said.contains("Out of diskspace") {
        return error.help("the disk is full; free some space and run the same command again");
    }
    error
}

/// Runs a git command that must succeed, and gives its stdout.
fn output(program: Program) -> Result<Vec<u8>> {
    let captured = program.capture()?;
    if captured.ending.success() { Ok(captured.stdout) } else { Err(failure(&captured)) }
}

fn path_from(bytes: &[u8]) -> PathBuf {
    PathBuf::from(OsStr::from_bytes(bytes))
}

fn split_paths(bytes: &[u8]) -> Vec<PathBuf> {
    bytes.split(|&byte| byte == 0).filter(|path| !path.is_empty()).map(path_from).collect()
}

/// Paths for `-z --stdin`, each after `prefix`.
fn join_paths(prefix: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    let one = |path: &Path| [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat();
    paths.into_iter().flat_map(|path| one(path.as_ref())).collect()
}
