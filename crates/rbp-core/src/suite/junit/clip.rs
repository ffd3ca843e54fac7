//! Shortens XML as it is read, since a report may hold everything that its tests printed.

use std::io::{self, BufRead, Read};

/// How much of one text, attribute value or CDATA section is kept.
const KEPT: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Text,
    Tag,
    Value(u8),
    /// In a CDATA section or a comment, which ends with two of this byte and `>`.
    Section(u8),
}

/// Passes on the structure whole, the start of each long text, and only valid UTF-8.
pub(super) struct Clipped<R> {
    source: R,
    place: Place,
    /// The start of the text, tag or value that is being read.
    piece: Vec<u8>,
    last_two: [u8; 2],
    ready: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Clipped<R> {
    pub fn new(source: R) -> Self {
        let ready = io::Cursor::default();
        Self { source, place: Place::Text, piece: Vec::new(), last_two: [0; 2], ready }
    }

    /// Reads on until a piece is complete. False at the end of the file.
    fn advance(&mut self) -> io::Result<bool> {
        let bytes = self.source.fill_buf()?;
        let (mut used, mut next) = (0, None);
        for &byte in bytes {
            used += 1;
            next = match (self.place, byte) {
                (Place::Text, b'<') => Some(Place::Tag),
                (Place::Tag, b'>') => Some(Place::Text),
                (Place::Tag, b'"' | b'\'') => Some(Place::Value(byte)),
                (Place::Tag, b'[') if self.piece == b"![CDATA" => Some(Place::Section(b']')),
                (Place::Tag, b'-') if self.piece == b"!-" => Some(Place::Section(b'-')),
                (Place::Value(quote), _) if byte == quote => Some(Place::Tag),
                (Place::Section(end), b'>') if self.last_two == [end; 2] => Some(Place::Text),
                _ => None,
            };
            self.last_two = [self.last_two[1], byte];
            if next.is_some() {
                break;
            }
            if self.piece.len() < KEPT {
                self.piece.push(byte);
            }
        }
        self.source.consume(used);
        if let Some(next) = next {
            self.end_piece();
            self.place = next;
        }
        Ok(used > 0)
    }

    fn end_piece(&mut self) {
        let mut piece = std::mem::take(&mut self.piece);
        if piece.len() == KEPT {
            if let Place::Section(end) = self.place {
                piece.extend([end; 2]);
            } else if let Some(at) = piece.iter().rposition(|&byte| byte == b'&') {
                // The cut may have split an entity.
                piece.truncate(at);
            }
        }
        piece.push(self.last_two[1]);
        self.ready = io::Cursor::new(String::from_utf8_lossy(&piece).into_owned().into_bytes());
    }
}

impl<R: BufRead> Read for Clipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() && self.advance()? {}
        self.ready.read(buffer)
    }
}
