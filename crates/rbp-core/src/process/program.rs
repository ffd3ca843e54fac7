//! Runs one program to its end, feeding its input and draining its output without threads.

use std::ffi::OsStr;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// It printed nothing for too long.
    Silent,
    /// rbp ended it, having been told to stop.
    Stopped,
}

impl Ending {
    pub fn success(self) -> bool {
        self == Self::Exited(0)
    }

    /// The number that a shell, or `timeout`, would give.
    pub fn code(self) -> i32 {
        match self {
            Self::Exited(code) => code,
            Self::Signalled(signal) => 128 + signal,
            Self::TimedOut | Self::Silent => 124,
            Self::Stopped => 143,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

pub(crate) struct Captured {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub(crate) struct Program {
    command: Command,
    input: Vec<u8>,
    timeout: Option<Duration>,
    merged: bool,
}

impl Program {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { command: Command::new(program), input: Vec::new(), timeout: None, merged: false }
    }

    pub fn shell(line: &str) -> Self {
        Self::new("sh").args(["-c", line])
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Gives stderr the same pipe as stdout, which keeps the order of their lines.
    pub fn merge_output(mut self) -> Self {
        self.merged = true;
        self
    }

    /// Keeps all output in memory: for git and bd, never for an agent or a test.
    pub fn capture(self) -> Result<Captured> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ending = self.stream(&mut |stream, bytes| match stream {
            Stream::Stdout => stdout.extend_from_slice(bytes),
            Stream::Stderr => stderr.extend_from_slice(bytes),
        })?;
        Ok(Captured { ending, stdout, stderr })
    }

    /// Hands over output as it comes, in pieces that need not be whole lines.
    pub fn stream(self, output: &mut dyn FnMut(Stream, &[u8])) -> Result<Ending> {
        let name = self.command.get_program().to_string_lossy().into_owned();
        self.supervise(output).map_err(|cause| Error::new(format!("cannot run {name}: {cause}")))
    }

    fn supervise(self, output: &mut dyn FnMut(Stream, &[u8])) -> std::io::Result<Ending> {
        let Self { mut command, input, timeout, merged } = self;
        let (out, out_end) = std::io::pipe()?;
        let mut pipes = vec![(Stream::Stdout, out)];
        if merged {
            command.stderr(out_end.try_clone()?);
        } else {
            let (err, err_end) = std::io::pipe()?;
            command.stderr(err_end);
            pipes.push((Stream::Stderr, err));
        }
        command.stdout(out_end).process_group(0);
        command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = command.spawn()?;
        // The command still holds our copies of the write ends, which would keep the pipes open.
        drop(command);
        let mut stdin = child.stdin.take().map(|end| std::fs::File::from(OwnedFd::from(end)));
        if let Some(end) = &stdin {
            rustix::io::ioctl_fionbio(end, true)?;
        }
        let (started, mut unsent, mut buffer) = (Instant::now(), &input[..], vec![0; 1 << 16]);
        let mut nap = Duration::from_micros(50);
        loop {
            let status = child.try_wait()?;
            if status.is_none() && timeout.is_some_and(|limit| started.elapsed() > limit) {
                end_group(&mut child);
                return Ok(Ending::TimedOut);
            }
            let mut fds: Vec<_> =
                pipes.iter().map(|(_, p)| PollFd::new(p, PollFlags::IN)).collect();
            fds.extend(stdin.iter().map(|end| PollFd::new(end, PollFlags::OUT)));
            let wait = match (status, pipes.is_empty()) {
                (Some(_), _) => Duration::ZERO,
                (None, true) => nap,
                (None, false) => Duration::from_millis(50),
            };
            if pipes.is_empty() {
                nap = (nap * 2).min(Duration::from_millis(50));
            }
            match rustix::event::poll(&mut fds, Timespec::try_from(wait).ok().as_ref()) {
                Err(rustix::io::Errno::INTR) => continue,
                other => other?,
            };
            let ready: Vec<bool> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();
            if let Some(status) = status
                && !ready[..pipes.len()].contains(&true)
            {
                let signalled = Ending::Signalled(status.signal().unwrap_or(0));
                return Ok(status.code().map_or(signalled, Ending::Exited));
            }
            if let Some(end) = &mut stdin {
                match end.write(unsent) {
                    Ok(sent) => unsent = &unsent[sent..],
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    // A program need not read its input.
                    Err(_) => unsent = &[],
                }
                stdin.take_if(|_| unsent.is_empty());
            }
            let mut ready = ready.into_iter();
            pipes.retain_mut(|(stream, pipe)| {
                ready.next() != Some(true)
                    || pipe.read(&mut buffer).is_ok_and(|count| {
                        output(*stream, &buffer[..count]);
                        count > 0
                    })
            });
        }
    }
}

fn end_group(child: &mut Child) {
    let _ = rustix::process::kill_process_group(Pid::from_child(child), Signal::KILL);
    let _ = child.wait();
}
