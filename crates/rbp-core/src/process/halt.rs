//! A request to stop some programs, while the rest of the process goes on.

use std::io::{PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use crate::error::{Error, Result};

/// Clones share one state.
#[derive(Clone, Debug)]
pub(crate) struct Halt(Arc<(PipeReader, Mutex<Option<PipeWriter>>)>);

impl Halt {
    pub fn new() -> Result<Self> {
        let (reader, writer) =
            std::io::pipe().map_err(|cause| Error::new(format!("cannot make a pipe: {cause}")))?;
        Ok(Self(Arc::new((reader, Mutex::new(Some(writer))))))
    }

    pub fn call(&self) {
        if let Ok(mut writer) = self.0.1.lock() {
            *writer = None;
        }
    }

    pub fn is_called(&self) -> bool {
        !self.0.1.lock().is_ok_and(|writer| writer.is_some())
    }

    /// Sleeps for `limit`, or until it is called.
    pub fn wait(&self, limit: Duration) {
        let (wake, until) = (self.wake(), Instant::now() + limit);
        while !self.is_called()
            && Instant::now() < until
            && super::wait_until(&mut [PollFd::new(&wake, PollFlags::IN)], Some(until)).is_ok()
        {
        }
    }

    /// Readable once it is called.
    pub(super) fn wake(&self) -> BorrowedFd<'_> {
        self.0.0.as_fd()
    }
}
