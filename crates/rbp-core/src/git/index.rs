//! An index of rbp's own, through which it reads and writes files without touching the user's.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Change, Oid, Repo, join_paths, output, split_paths};
use crate::error::{OrCannot, Result};
use crate::process::Program;

pub(crate) struct Index {
    repo: Repo,
    folder: tempfile::TempDir,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct IndexStamp(u64, u64, SystemTime);

impl Repo {
    /// For this working tree's temporary files. Unlike the ledger, a sandboxed agent may write here.
    pub fn scratch(&self) -> PathBuf {
        self.git_dir.join("rbp-scratch")
    }

    pub fn scratch_folder(&self) -> Result<tempfile::TempDir> {
        let parent = self.scratch().join("tmp");
        let made = fs::create_dir_all(&parent).and_then(|()| tempfile::tempdir_in(&parent));
        made.or_cannot("write to", &parent)
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Changes whenever the user's index does, since git only ever replaces the file.
    pub fn index_stamp(&self) -> Option<IndexStamp> {
        let file = self.index_file().metadata().ok()?;
        Some(IndexStamp(file.ino(), file.len(), file.modified().ok()?))
    }

    /// Whether git would find no file, link or submodule at `path`.
    pub(super) fn is_gone(&self, path: &Path) -> bool {
        let file = self.top.join(path);
        let mut folders = file.ancestors().skip(1).take_while(|dir| *dir != self.top);
        folders.any(Path::is_symlink)
            || !file.symlink_metadata().is_ok_and(|m| !m.is_dir() || file.join(".git").exists())
    }

    /// Links the user's index to `to`. Git only ever replaces the file, so the link stays as it was.
    pub fn keep_index(&self, to: &Path) -> Result<()> {
        crate::files::remove_if_present(to)?;
        let index = self.index_file();
        if !index.exists() {
            return Ok(());
        }
        // Some file systems have no hard links.
        fs::hard_link(&index, to).or_else(|_| fs::copy(&index, to).map(drop)).or_cannot("write", to)
    }

    /// Which of `paths` are ignored: by today's rules, or by the `.gitignore` files of `tree`.
    pub fn ignored(&self, paths: &[PathBuf], tree: Option<&Oid>) -> Result<Vec<PathBuf>> {
        let mut check = self.git(["check-ignore", "-z", "--stdin"]).stdin(join_paths("./", paths));
        let folder = self.scratch_folder()?;
        if let Some(tree) = tree {
            for rules in self.paths_in(tree)?.iter().filter(|path| path.ends_with(".gitignore")) {
                let text = self.file_at(tree, rules)?.unwrap_or_default();
                crate::files::replace(&folder.path().join(rules), &text)?;
            }
            check = check.arg("--no-index").dir(folder.path());
            check = check.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", folder.path());
        }
        let found = check.capture()?;
        if found.ending.code() > 1 {
            return Err(super::failure(&found));
        }
        let bare = |path: PathBuf| path.strip_prefix(".").map(Path::to_owned).unwrap_or(path);
        Ok(split_paths(&found.stdout).into_iter().map(bare).collect())
    }

    /// Gives each path its new entry on disk, with a fresh time so that build tools notice.
    pub fn write_files(&self, changes: &[Change]) -> Result<()> {
        let plain: Vec<_> = changes.iter().filter(|c| !c.is_submodule()).cloned().collect();
        if plain.is_empty() {
            return Ok(());
        }
        let index = Index::empty(self)?;
        index.set(&plain)?;
        index.check_out(&plain)
    }
}

impl Index {
    pub fn empty(repo: &Repo) -> Result<Self> {
        Ok(Self { repo: repo.clone(), folder: repo.scratch_folder()? })
    }

    /// Starts from the user's index, whose record of file times saves reading every file.
    pub fn copy(repo: &Repo) -> Result<Self> {
        let index = Self::empty(repo)?;
        repo.keep_index(&index.file())?;
        Ok(index)
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Program {
        self.repo.git(["-c", "core.splitIndex=false"]).args(args).env("GIT_INDEX_FILE", self.file())
    }

    pub(super) fn read_tree(&self, tree: &Oid) -> Result<()> {
        output(self.git(["read-tree", tree.as_str()])).map(drop)
    }

    /// Makes it hold `tree`, and keeps what it knows of the files that are the same there.
    pub fn reset(&self, tree: &Oid) -> Result<()> {
        output(self.git(["read-tree", "--reset", "-i", tree.as_str()])).map(drop)
    }

    /// Files that a merge, a pick or `git stash pop` left in conflict.
    pub fn unmerged(&self) -> Result<Vec<PathBuf>> {
        let listed = output(self.git(["ls-files", "-z", "--unmerged"]))?;
        let records = listed.split(|&byte| byte == 0);
        let paths = records.filter_map(|record| record.splitn(2, |&byte| byte == b'\t').nth(1));
        let mut paths: Vec<_> = paths.map(super::path_from).collect();
        paths.dedup();
        Ok(paths)
    }

    pub fn set(&self, changes: &[Change]) -> Result<()> {
        let lines: Vec<u8> = changes.iter().flat_map(Change::index_line).collect();
        output(self.git(["update-index", "-z", "--replace", "--index-info"]).stdin(lines)).map(drop)
    }

    /// Carries `changes`, which this index has been given, over to the files.
    pub fn check_out(&self, changes: &[Change]) -> Result<()> {
        let (gone, kept): (Vec<_>, Vec<_>) = changes.iter().partition(|c| c.new.is_none());
        for change in gone {
            let file = self.repo.top.join(&change.path);
            if file.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                crate::files::remove_if_present(&file)?;
            }
            let root = self.repo.root();
            let folders = file.ancestors().skip(1).take_while(|dir| !root.starts_with(dir));
            folders.take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
        }
        if kept.is_empty() {
            return Ok(());
        }
        let write = self.git(["checkout-index", "--force", "--index", "-z", "--stdin"]);
        output(write.stdin(join_paths("", kept.iter().map(|change| &change.path)))).map(drop)
    }

    pub fn write_tree(&self) -> Result<Oid> {
        Oid::parse(&output(self.git(["write-tree"]))?)
    }

    fn list(&self, which: &[&str], excludes: &[String]) -> Result<Vec<PathBuf>> {
        let list = self.git(["ls-files", "-z", "--exclude-standard"]).args(which);
        Ok(split_paths(&output(list.args(excludes.iter().map(|x| format!("--exclude={x}"))))?))
    }

    /// Files that differ from this index: changed, removed, or new and not ignored.
    /// Then the untracked repositories inside this one, which git does not look into.
    pub fn stale(&self, excludes: &[String]) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let paths = self.list(&["--modified", "--others"], excludes)?.into_iter();
        Ok(paths.partition(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/")))
    }

    /// Files that this index holds although they are ignored.
    pub fn held_but_ignored(&self) -> Result<Vec<PathBuf>> {
        self.list(&["--cached", "--ignored"], &[])
    }

    /// Ignored files on disk; a folder that is ignored whole is not looked into.
    pub fn ignored_on_disk(&self) -> Result<Vec<PathBuf>> {
        self.list(&["--others", "--ignored", "--directory"], &[])
    }

    /// Takes these paths as they are on disk.
    pub fn add(&self, paths: &[PathBuf]) -> Result<()> {
        // Removals go first, since a folder may have become a file or a link.
        let (gone, there): (Vec<_>, Vec<_>) = paths.iter().partition(|p| self.repo.is_gone(p));
        self.update(&["--force-remove"], &gone)?;
        self.update(&["--add", "--remove", "--replace"], &there)
    }

    pub fn forget(&self, paths: &[PathBuf]) -> Result<()> {
        self.update(&["--force-remove"], &paths.iter().collect::<Vec<_>>())
    }

    fn update(&self, how: &[&str], paths: &[&PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let update = self.git(["update-index"]).args(how).args(["-z", "--stdin"]);
        output(update.stdin(join_paths("", paths))).map(drop)
    }
}
