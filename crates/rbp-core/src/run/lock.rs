//! The one lock of a repository, and who holds it.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::Settings;
use crate::error::{Error, OrCannot, Result};

const FILE: &str = "lock";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Holder {
    pub version: u32,
    pub tool: String,
    pub pid: u32,
    pub host: String,
    pub since: String,
    /// How long, by its own settings, it may show no sign of life.
    pub patience_secs: u64,
    /// The Unix time at which its latest wait on a usage limit ends.
    pub waits_until: Option<i64>,
}

/// The system lets go of it when this process ends, however that happens.
pub(super) struct Lock {
    file: File,
    holder: Holder,
}

fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

impl Lock {
    pub fn take(state: &Path, tool: &str, settings: &Settings) -> Result<Self> {
        let path = state.join(FILE);
        fs::create_dir_all(state).or_cannot("create", state)?;
        let file =
            File::options().append(true).create(true).open(&path).or_cannot("open", &path)?;
        // Whoever asks who holds it takes a share for a moment.
        for tries_left in (0..30).rev() {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(Error::io("lock", &path, &cause)),
                Err(TryLockError::WouldBlock) if tries_left == 0 => {
                    return Err(read(&path).refusal());
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        let delay = settings.execution.iteration_delay.unwrap_or(0);
        let holder = Holder {
            version: 1,
            tool: tool.into(),
            pid: std::process::id(),
            host: host(),
            since: format!("{:.0}", jiff::Timestamp::now()),
            patience_secs: settings.agent.silence_timeout.max(delay),
            waits_until: None,
        };
        let lock = Self { file, holder };
        lock.file.set_len(0).and_then(|()| lock.say(&lock.holder)).or_cannot("write", &path)?;
        Ok(lock)
    }

    /// The last whole line counts, so that a reader never finds the file empty.
    fn say(&self, holder: &Holder) -> std::io::Result<()> {
        (&self.file).write_all(format!("{}\n", serde_json::to_string(holder)?).as_bytes())
    }

    /// Tells the monitor that the silence to come is a wait.
    pub fn note_wait(&self, until: i64) {
        let _ = self.say(&Holder { waits_until: Some(until), ..self.holder.clone() });
    }

    /// Says that the run has left nothing half done; see [`was_cut_off`].
    pub fn sign_off(&self) {
        let _ = self.file.set_len(0);
    }
}

fn read(path: &Path) -> Holder {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().rev().find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default()
}

/// Whether the last holder is gone without having signed off. Cheaper to ask than the ledger.
pub(super) fn was_cut_off(state: &Path) -> bool {
    fs::metadata(state.join(FILE)).is_ok_and(|file| file.len() > 0) && holder(state).is_none()
}

/// Who holds the lock now, if anyone does.
pub(crate) fn holder(state: &Path) -> Option<Holder> {
    let path = state.join(FILE);
    let mut found = None;
    // For a moment at either end of a run, the lock is held and the file names nobody.
    for _ in 0..50 {
        if !matches!(File::open(&path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        if found.insert(read(&path)).pid != 0 {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    found
}

impl Holder {
    pub(super) fn refusal(&self) -> Error {
        let Self { tool, pid, host, since, .. } = self;
        Error::new(format!(
            "{tool} is already at work on this project: pid {pid} on {host}, since {since}"
        ))
        .help("wait for it, or stop it with `ralph-loop --cancel`")
    }

    /// Asks the holder to stop, as SIGTERM does.
    pub(super) fn stop(&self) -> Result<()> {
        let pid = i32::try_from(self.pid).ok().and_then(rustix::process::Pid::from_raw);
        let Some(pid) = pid.filter(|_| self.host == host()) else {
            return Err(Error::new(format!("the run is on {}; stop it there", self.host)));
        };
        let sent = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        // A run that was suspended with Ctrl-Z would never see it.
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::CONT);
        sent.map_err(|cause| Error::new(format!("cannot stop pid {}: {cause}", self.pid)))
    }
}
