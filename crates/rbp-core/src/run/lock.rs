//! The one lock of a repository, and who holds it.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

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
}

/// The system lets go of it when this process ends, however that happens.
pub(super) struct Lock {
    _file: File,
}

fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

impl Lock {
    pub fn take(state: &Path, tool: &str) -> Result<Self> {
        let path = state.join(FILE);
        fs::create_dir_all(state).or_cannot("create", state)?;
        let mut file =
            File::options().append(true).create(true).open(&path).or_cannot("open", &path)?;
        // Whoever asks who holds it takes a share for a moment.
        for tries_left in (0..10).rev() {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(Error::io("lock", &path, &cause)),
                Err(TryLockError::WouldBlock) if tries_left == 0 => {
                    return Err(read(&path).refusal());
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        let since = format!("{:.0}", jiff::Timestamp::now());
        let holder =
            Holder { version: 1, tool: tool.into(), pid: std::process::id(), host: host(), since };
        let line = serde_json::to_vec(&holder).map_err(crate::files::unwritable)?;
        file.set_len(0).and_then(|()| file.write_all(&line)).or_cannot("write", &path)?;
        Ok(Self { _file: file })
    }
}

fn read(path: &Path) -> Holder {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Who holds the lock now, if anyone does.
pub(crate) fn holder(state: &Path) -> Option<Holder> {
    let path = state.join(FILE);
    let held = matches!(File::open(&path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
    held.then(|| read(&path))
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
        sent.map_err(|cause| Error::new(format!("cannot stop pid {}: {cause}", self.pid)))
    }
}
