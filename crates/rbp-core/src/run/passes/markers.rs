//! No note of unfinished work in a line that the task added.

use std::collections::HashMap;

use super::Found;
use crate::error::Result;
use crate::gate::Examined;
use crate::git::Entry;
use crate::proof::{Pass, PassResult};
use crate::run::session::Session;
use crate::suite::FileKind;
use crate::{files, text};

const MARKERS: [&str; 3] = ["TODO", "FIXME", "XXX"];
const MOST_SHOWN: usize = 20;
/// A larger file is data, not something that was typed.
const LARGEST_FILE: u64 = 8 << 20;

impl Session<'_> {
    pub(super) fn find_markers(&self, examined: &Examined) -> Result<Found> {
        let repo = &self.checkout.repo;
        let mut found = Vec::new();
        for change in &examined.changes {
            let (file, name) = (repo.top.join(&change.path), repo.project_path(&change.path));
            let typed =
                file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE);
            if typed && self.layout.kind(&name) != FileKind::Manifest {
                let content = files::read_if_present(&file)?.unwrap_or_default();
                found.extend(marked(&content).into_iter().map(|line| (name.clone(), line)));
            }
        }
        // Counted over all the files, so that a line which only moved is not an added one.
        let mut before: HashMap<String, usize> = HashMap::new();
        let old = examined.changes.iter().filter_map(|change| change.old.as_ref());
        for entry in old.filter(|entry| !found.is_empty() && Entry::is_file(entry)) {
            for (_, line) in marked(&repo.blob(&entry.oid)?) {
                *before.entry(line).or_default() += 1;
            }
        }
        found.retain(|(_, (_, line))| match before.get_mut(line) {
            Some(left @ 1..) => {
                *left -= 1;
                false
            }
            _ => true,
        });
        if found.is_empty() {
            return Ok(Ok(Pass::Markers.ended(PassResult::Passed, "")));
        }
        let shown = found.iter().take(MOST_SHOWN).map(|(file, (number, line))| {
            format!("\n  - {file}:{number}: {}", text::head(line, 200))
        });
        Ok(Err(format!(
            "Added lines hold {}. Finish that work, and take the note out.{}",
            MARKERS.join(" or "),
            shown.collect::<String>()
        )))
    }
}

/// Each marked line with its number. A binary file has no lines.
fn marked(content: &[u8]) -> Vec<(usize, String)> {
    if content.contains(&0) {
        return Vec::new();
    }
    let whole = String::from_utf8_lossy(content);
    let lines = (1..).zip(whole.trim_start_matches('\u{feff}').lines());
    let lines = lines.filter(|(_, line)| has_marker(line));
    lines.map(|(number, line)| (number, text::one_line(line))).collect()
}

fn has_marker(line: &str) -> bool {
    let mut places = MARKERS.iter().flat_map(|marker| line.match_indices(marker));
    places.any(|(at, marker)| {
        let (before, after) = (&line[..at], &line[at + marker.len()..]);
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        // A member, as in `Status.TODO`; a file's name; a mask, as in `XXX-XXXX`.
        let is_member = before.strip_suffix('.').is_some_and(|owner| owner.ends_with(in_word));
        let is_name = after.strip_prefix('.').is_some_and(|rest| rest.starts_with(in_word));
        let is_mask = marker == "XXX" && (after.starts_with('-') || before.ends_with('-'));
        !(before.ends_with(in_word)
            || after.starts_with(in_word)
            || is_member
            || is_name
            || is_mask)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_a_whole_word_in_capitals() {
        for line in ["// TODO: later", "#FIXME", "/* XXX */", "TODO(ann)", "x # TODO-12", "A TODO."]
        {
            assert!(has_marker(line), "{line}");
        }
        for line in ["todo list", "ADD_TODO", "TODOS", "Status.TODO", "TODO.md", "555-XXX-XXXX"] {
            assert!(!has_marker(line), "{line}");
        }
    }

    #[test]
    fn line_ends_and_indentation_make_no_other_line() {
        assert_eq!(marked(b"a\r\n\t# TODO  x\r\n"), marked(b"a\n# TODO x"));
        assert_eq!(marked(b"\xef\xbb\xbf# TODO x"), [(1, "# TODO x".to_owned())]);
        assert_eq!(marked(b"\0 TODO "), []);
    }
}
