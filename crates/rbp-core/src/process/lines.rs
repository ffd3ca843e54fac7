//! Holding a program's output in a fixed amount of memory, however much it prints.

use std::io::BufRead;

/// Cuts a stream into lines, keeping only the start of one that is too long.
pub(crate) struct Lines {
    line: Vec<u8>,
    limit: usize,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self { line: Vec::new(), limit }
    }

    /// Calls `each` for every line that `bytes` completes.
    pub fn push(&mut self, mut bytes: &[u8], each: &mut dyn FnMut(&str)) {
        while !bytes.is_empty() {
            let start = bytes;
            let piece = &start[..bytes.skip_until(b'\n').unwrap_or(start.len())];
            let text = piece.strip_suffix(b"\n");
            let kept = text.unwrap_or(piece);
            self.line.extend_from_slice(&kept[..kept.len().min(self.limit - self.line.len())]);
            if text.is_some() {
                self.give(each);
            }
        }
    }

    /// Calls `each` for a last line that has no newline.
    pub fn finish(&mut self, each: &mut dyn FnMut(&str)) {
        if !self.line.is_empty() {
            self.give(each);
        }
    }

    fn give(&mut self, each: &mut dyn FnMut(&str)) {
        each(String::from_utf8_lossy(&self.line).trim_end_matches('\r'));
        self.line.clear();
    }
}

/// The last bytes of a stream.
pub(crate) struct Tail {
    bytes: Vec<u8>,
    limit: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { bytes: Vec::new(), limit }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        // Trimming only at twice the limit moves each byte once at most.
        if self.bytes.len() > 2 * self.limit {
            self.bytes.drain(..self.bytes.len() - self.limit);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.bytes.len().saturating_sub(self.limit)..]
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }
}
