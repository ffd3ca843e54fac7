//! Finding what a merge left unresolved in a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::process::Lines;

/// How many lines of each kind a file has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Markers {
    /// Lines that open or close a conflict of rbp's own merge, which names its sides by object id.
    /// A document about conflicts has none of these.
    pub edges: usize,
    /// `=======`, which also underlines headings.
    pub dividers: usize,
}

impl Markers {
    pub fn of(file: &Path) -> Self {
        let is_file = file.symlink_metadata().is_ok_and(|found| found.is_file());
        is_file.then(|| File::open(file).ok()).flatten().map(Self::read).unwrap_or_default()
    }

    fn read(mut text: impl Read) -> Self {
        let (mut found, mut lines, mut buffer) = (Self::default(), Lines::new(64), [0; 1 << 14]);
        let mut count = |line: &str| {
            let edge = ["<<<<<<< ", ">>>>>>> "].iter().find_map(|mark| line.strip_prefix(mark));
            let id = edge.and_then(|label| label.get(..40));
            found.edges +=
                usize::from(id.is_some_and(|id| id.bytes().all(|b| b.is_ascii_hexdigit())));
            found.dividers += usize::from(line == "=======");
        };
        while let Ok(read @ 1..) = text.read(&mut buffer) {
            lines.push(&buffer[..read], &mut count);
        }
        lines.finish(&mut count);
        found
    }

    /// What the file may hold once its conflicts are resolved.
    pub fn resolved(self) -> Self {
        Self { edges: 0, dividers: self.dividers.saturating_sub(self.edges / 2) }
    }

    pub fn exceed(self, allowed: Self) -> bool {
        self.edges > allowed.edges || self.dividers > allowed.dividers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markers(text: &str) -> Markers {
        Markers::read(text.replace("ID", &"a1".repeat(20)).as_bytes())
    }

    #[test]
    fn a_divider_left_behind_is_unresolved_but_a_heading_is_not() {
        let allowed = markers("Install\n=======\n<<<<<<< ID\na\n=======\nb\n>>>>>>> ID").resolved();
        assert!(markers("Install\r\n=======\r\na\r\n=======\r\nb\r\n").exceed(allowed));
        assert!(markers("a\nb\n>>>>>>> ID:old/name").exceed(allowed));
        assert!(!markers("Install\n=======\na\nb\n").exceed(allowed));
    }

    #[test]
    fn a_document_about_conflicts_has_no_edges() {
        assert_eq!(markers("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n").edges, 0);
    }
}
