//! The commit that closes a task: only the given paths, on the user's branch, with their hooks.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Oid, Repo, failure, join_paths, output};
use crate::error::{Error, OrCannot, Result};
use crate::process::{Ending, interrupt};

pub(crate) enum Committed {
    Made,
    /// A hook said no; this is the end of what it printed.
    Rejected(String),
    /// A hook was ended, for taking too long or because of a signal.
    CutOff(String),
}

impl Repo {
    /// Commits `paths` as they are on disk. Whatever else the user has staged stays staged;
    /// `nothing_staged` says that there is no such thing, which saves git a second index.
    pub fn commit_only(
        &self,
        paths: &[PathBuf],
        nothing_staged: bool,
        message: &str,
        limit: Duration,
    ) -> Result<Committed> {
        await_release(&[self.git_dir.join("index.lock")], Duration::from_secs(30));
        // `--only` takes no path that git has never heard of.
        let there: Vec<_> = paths.iter().filter(|path| !self.is_gone(path)).collect();
        let add = self.git(["update-index", "--add", "--replace", "-z", "--stdin"]);
        output(add.stdin(join_paths("", &there)))?;

        // Housekeeping would detach, and outlive the run; the user's next commit does it.
        let mut commit = self.git(["-c", "maintenance.auto=false", "commit", "--quiet"]);
        if !nothing_staged || there.len() < paths.len() {
            let list = self.scratch().join("commit-paths");
            write_anew(&list, &join_paths(":(top,literal)", paths))?;
            commit =
                commit.args(["--only", "--pathspec-file-nul", "--pathspec-from-file"]).arg(list);
        }
        // Git holds its input open until it ends, even if rbp is killed; see `wait_for_commit`.
        let file = self.commit_message();
        write_anew(&file, message.as_bytes())?;
        let input = File::open(&file).and_then(|file| file.lock().map(|()| file));
        let input = input.or_cannot("lock", &file)?;
        let commit = commit
            .args(["--allow-empty", "--cleanup=whitespace", "--file=-"])
            .stdin_file(input)
            .merge_output()
            .interruptible()
            .timeout(limit);
        let mut said = Vec::new();
        let ending = commit.stream(&mut |_, bytes| {
            said.extend_from_slice(bytes);
            said.drain(..said.len().saturating_sub(4000));
        })?;
        let text = String::from_utf8_lossy(&said).trim().to_owned();
        match ending {
            Ending::Exited(0) => Ok(Committed::Made),
            // Git's own failures exit 128, but for some on a full disk.
            Ending::Exited(1) => self.require_space().map(|()| Committed::Rejected(text)),
            Ending::TimedOut | Ending::Stopped => {
                self.clear_stale_locks()?;
                Ok(Committed::CutOff(format!("{text}\n(it did not finish in time)")))
            }
            _ => {
                Err(failure(&crate::process::Captured { ending, stdout: Vec::new(), stderr: said }))
            }
        }
    }

    /// Whether a commit might run a hook, and so change files.
    pub fn may_run_hooks(&self) -> bool {
        let hooks = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
        super::config_time(&self.common_dir) != self.configured
            || hooks.iter().any(|hook| self.hooks.join(hook).exists())
    }

    fn commit_message(&self) -> PathBuf {
        self.scratch().join("message")
    }

    /// Returns once a commit that a killed run had started is over, one way or the other.
    pub fn wait_for_commit(&self, limit: Duration) -> Result<()> {
        let (message, started) = (self.commit_message(), Instant::now());
        let Ok(file) = File::open(&message) else { return Ok(()) };
        while matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            if started.elapsed() > limit {
                return Err(Error::new("a git commit of an earlier run still waits for its hook")
                    .help(format!("end the process that has {} open", message.display())));
            }
            interrupt::sleep(Duration::from_millis(20));
            interrupt::check()?;
        }
        Ok(())
    }

    /// Removes locks that a killed git left. Call it only once every git that rbp or its agent started has ended.
    pub fn clear_stale_locks(&self) -> Result<()> {
        let branch = fs::read_to_string(self.git_dir.join("HEAD")).unwrap_or_default();
        let branch = branch.strip_prefix("ref: ").map(|name| format!("{}.lock", name.trim()));
        let mut locks = vec![self.git_dir.join("index.lock"), self.git_dir.join("HEAD.lock")];
        let shared = branch.into_iter().chain(["packed-refs.lock".into()]);
        locks.extend(shared.map(|name| self.common_dir.join(name)));
        let mut own =
            ["refs/rbp", "refs/heads/rbp"].map(|name| self.common_dir.join(name)).to_vec();
        while let Some(path) = own.pop() {
            own.extend(crate::files::entries(&path));
            locks.extend(path.extension().is_some_and(|end| end == "lock").then_some(path));
        }
        await_release(&locks, Duration::from_secs(2));
        locks.iter().try_for_each(|lock| crate::files::remove_if_present(lock))
    }

    /// On a full disk agents, tests and hooks fail in ways that would be held against the task.
    pub fn require_space(&self) -> Result<()> {
        const LEAST: u64 = 1 << 20;
        // Some file systems do not count their blocks.
        let is_full = |disk: rustix::fs::StatVfs| {
            disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST
        };
        let folders = [&self.top, &self.common_dir];
        match folders.into_iter().find(|folder| rustix::fs::statvfs(*folder).is_ok_and(is_full)) {
            Some(folder) => Err(Error::io("write to", folder, &rustix::io::Errno::NOSPC.into())),
            None => Ok(()),
        }
    }

    /// Puts back the index that [`Self::keep_index`] kept at `kept`, if it has been replaced since.
    pub fn restore_index(&self, kept: &Path) -> Result<()> {
        let index = self.index_file();
        if crate::files::inode(kept) == crate::files::inode(&index) {
            return Ok(());
        }
        if !kept.exists() {
            return crate::files::remove_if_present(&index);
        }
        // A copy with a later time would hide edits made in the second that the index was written.
        let staged = self.scratch().join("index");
        let copy = || {
            fs::create_dir_all(self.scratch())?;
            fs::copy(kept, &staged)?;
            File::options()
                .write(true)
                .open(&staged)?
                .set_modified(fs::metadata(kept)?.modified()?)?;
            fs::rename(&staged, &index)
        };
        copy().or_cannot("restore", &index)
    }

    /// Gives the index the paths of `commit` as HEAD has them; a git killed in mid-commit may not have.
    pub fn align_index(&self, commit: &Oid) -> Result<()> {
        let (_, changes) = self.shown(commit)?;
        if changes.is_empty() {
            return Ok(());
        }
        let paths = join_paths(":(top,literal)", changes.iter().map(|change| &change.path));
        let reset = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"];
        output(self.git(reset).stdin(paths)).map(drop)
    }
}

/// Replacing a file makes ext4 write it out at once; making a new one does not.
fn write_anew(file: &Path, bytes: &[u8]) -> Result<()> {
    crate::files::remove_if_present(file)?;
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder).and_then(|()| fs::write(file, bytes)).or_cannot("write", file)
}

/// The user's editor or prompt may hold a lock for a moment.
fn await_release(locks: &[PathBuf], patience: Duration) {
    let started = Instant::now();
    while locks.iter().any(|lock| lock.exists()) && started.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(20));
    }
}
