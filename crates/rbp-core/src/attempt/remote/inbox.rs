//! What a remote worker writes to stdout, taken as it comes.

use std::io::Write;

use super::Note;
use crate::attempt::wire::{Answer, RESULT_LIMIT, Reply};
use crate::git::Oid;
use crate::process::Lines;

/// One turn's changes, compressed.
const BUNDLE_LIMIT: u64 = 2 << 30;
/// A worker has one for each of its working trees.
const MOST_KNOWN: usize = 512;

pub(super) struct Inbox<W> {
    lines: Lines,
    pub has: Option<Vec<Oid>>,
    pub answer: Option<Answer>,
    /// The commit that the bundle brings, once its line has come.
    pub brings: Option<Option<Oid>>,
    /// The bytes of the bundle that are still to come.
    left: u64,
    bundle: W,
    pub fault: Option<String>,
}

impl<W: Write> Inbox<W> {
    pub fn new(bundle: W) -> Self {
        let lines = Lines::new(RESULT_LIMIT);
        Self { lines, has: None, answer: None, brings: None, left: 0, bundle, fault: None }
    }

    /// Nothing more of use will come.
    pub fn is_over(&self) -> bool {
        self.is_whole() || self.fault.is_some() || matches!(self.answer, Some(Answer::Error(_)))
    }

    pub fn is_whole(&self) -> bool {
        self.brings.is_some() && self.left == 0 && self.fault.is_none()
    }

    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && !self.is_over() {
            let line_end =
                || bytes.iter().position(|&byte| byte == b'\n').map_or(usize::MAX, |at| at + 1);
            let wanted = if self.left > 0 {
                usize::try_from(self.left).unwrap_or(usize::MAX)
            } else {
                line_end()
            };
            let (piece, rest) = bytes.split_at(wanted.min(bytes.len()));
            bytes = rest;
            if self.left > 0 {
                self.left -= piece.len() as u64;
                self.fault = self.bundle.write_all(piece).err().map(|cause| cause.to_string());
                continue;
            }
            // A launcher may print lines of its own.
            let (mut note, answer) = (None, &mut self.answer);
            self.lines.push(piece, &mut |line| match Reply::read(line) {
                Some(given) => *answer = Some(given),
                None => note = serde_json::from_str(line).ok(),
            });
            match note {
                Some(Note::Has(known)) => {
                    self.has = Some(known.into_iter().take(MOST_KNOWN).collect())
                }
                Some(Note::Bundle { bytes, .. }) if bytes > BUNDLE_LIMIT => {
                    self.fault =
                        Some(format!("its bundle is over the limit of {} GiB", BUNDLE_LIMIT >> 30));
                }
                Some(Note::Bundle { commit, bytes }) => {
                    (self.brings, self.left) = (Some(commit), bytes)
                }
                None => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STREAM: &[u8] = b"Welcome to node 7\r\n{\"has\":[]}\n\
        {\"version\":1,\"report\":{\"steps\":[],\"tests\":[],\"broken\":[],\"cut_short\":[],\"advice\":[]}}\n\
        {\"bundle\":{\"commit\":null,\"bytes\":5}}\n\0\n\xff\r\npod deleted\n";

    #[test]
    fn a_bundle_comes_whole_between_a_launchers_own_lines_however_the_stream_is_cut() {
        for size in 1..=STREAM.len() {
            let mut inbox = Inbox::new(Vec::new());
            STREAM.chunks(size).for_each(|piece| inbox.push(piece));
            assert!(inbox.is_whole() && inbox.has.is_some() && inbox.answer.is_some());
            assert_eq!(inbox.bundle, b"\0\n\xff\r\n");
        }
    }

    #[test]
    fn a_bundle_that_is_cut_short_or_too_large_is_not_whole() {
        let mut inbox = Inbox::new(Vec::new());
        inbox.push(&STREAM[..STREAM.len() - "\npod deleted\n".len()]);
        assert!(!inbox.is_over());

        let mut inbox = Inbox::new(Vec::new());
        inbox.push(b"{\"bundle\":{\"commit\":null,\"bytes\":9000000000}}\nmore");
        assert!(inbox.is_over() && !inbox.is_whole() && inbox.bundle.is_empty());
    }
}
