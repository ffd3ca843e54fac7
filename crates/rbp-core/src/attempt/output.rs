//! Where an agent's output goes: a log and a person's screen, neither of them without limit.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::{OrCannot, Result};
use crate::process::{Lines, Stream, Tail};

const LOG_HEAD: usize = 16 << 20;
const LOG_TAIL: usize = 1 << 20;
const SHOWN_LINE: usize = 2000;
const SHOWN_PER_SECOND: usize = 256 << 10;
const SHOWN_PER_TURN: usize = 16 << 20;

/// Opens a file that only its owner may read, since raw output can hold secrets.
pub(super) fn open_to_append(path: &Path) -> Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path)).or_cannot("write", path)?;
    File::options().append(true).create(true).mode(0o600).open(path).or_cannot("write", path)
}

/// The start and the end of a turn's raw output. A log that cannot grow does not end the turn.
pub(super) struct Log {
    file: File,
    total: usize,
    tail: Tail,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { file: open_to_append(path)?, total: 0, tail: Tail::new(LOG_TAIL) })
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(LOG_HEAD.saturating_sub(self.total).min(bytes.len()));
        let _ = self.file.write_all(head);
        if !rest.is_empty() {
            // The monitor takes the log's time as a sign of life.
            let _ = self.file.set_modified(std::time::SystemTime::now());
        }
        self.tail.push(rest);
        self.total = self.total.saturating_add(bytes.len());
    }

    pub fn finish(mut self) {
        let left_out = self.total.saturating_sub(LOG_HEAD + LOG_TAIL);
        if left_out > 0 {
            let _ = writeln!(self.file, "\n[rbp left out {left_out} bytes here]");
        }
        let _ = self.file.write_all(self.tail.bytes());
    }
}

/// Whole lines for a person, no faster than a terminal can take them.
pub(super) struct Screen<'a> {
    show: &'a mut dyn FnMut(&str),
    lines: [Lines; 2],
    second: Instant,
    shown: usize,
    shown_earlier: usize,
}

impl<'a> Screen<'a> {
    pub fn new(show: &'a mut dyn FnMut(&str)) -> Self {
        let lines = [Lines::new(SHOWN_LINE), Lines::new(SHOWN_LINE)];
        Self { show, lines, second: Instant::now(), shown: 0, shown_earlier: 0 }
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        if self.shown_earlier > SHOWN_PER_TURN {
            return;
        }
        if self.second.elapsed() > Duration::from_secs(1) {
            self.shown_earlier += self.shown;
            if self.shown_earlier > SHOWN_PER_TURN {
                return (self.show)("[the rest of this turn's output is in its log]");
            }
            (self.second, self.shown) = (Instant::now(), 0);
        }
        if self.shown > SHOWN_PER_SECOND {
            return;
        }
        // Each line costs something, however short.
        const PER_LINE: usize = 64;
        let (show, shown) = (&mut self.show, &mut self.shown);
        self.lines[stream as usize].push(bytes, &mut |line| {
            if *shown <= SHOWN_PER_SECOND {
                show(line);
                *shown += PER_LINE;
            }
        });
        self.shown += bytes.len();
        if self.shown > SHOWN_PER_SECOND {
            self.finish();
            (self.show)("[more output than can be shown]");
        }
    }

    pub fn finish(&mut self) {
        self.lines.iter_mut().for_each(|lines| lines.finish(self.show));
    }
}
