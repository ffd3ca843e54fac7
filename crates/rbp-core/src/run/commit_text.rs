//! The subject of a task's commit.

use crate::proof::Proof;
use crate::suite::{FileKind, Layout};
use crate::{event, text};

const MAX_TITLE: usize = 72;

pub(super) fn subject(template: &str, proof: &Proof, layout: &Layout) -> String {
    let title = text::one_line(&event::redact(&proof.title));
    let key = text::one_line(proof.key.as_deref().unwrap_or(&proof.id));
    let values = [
        ("type}", kind(proof, layout)),
        ("key}", &key),
        ("title}", text::head(&title, MAX_TITLE).trim_end()),
    ];
    // In one pass, so that a title which holds `{key}` stays as it is.
    let mut parts = template.split('{');
    let mut subject = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match values.iter().find_map(|(name, value)| Some((value, part.strip_prefix(name)?))) {
            Some((value, rest)) => subject.extend([value, rest]),
            None => subject.extend(["{", part]),
        }
    }
    text::one_line(&subject)
}

fn kind(proof: &Proof, layout: &Layout) -> &'static str {
    let kinds: Vec<_> =
        proof.changes.iter().map(|change| layout.kind(&change.path.to_string_lossy())).collect();
    let verb = proof.title.split_whitespace().next().unwrap_or_default().to_lowercase();
    if kinds.is_empty() {
        "chore"
    } else if kinds.iter().all(|kind| *kind == FileKind::Docs) {
        "docs"
    } else if kinds.iter().all(|kind| matches!(kind, FileKind::Test | FileKind::Support)) {
        "test"
    } else if verb.starts_with("fix") {
        "fix"
    } else if ["refactor", "rename", "move", "extract", "simplify"].contains(&verb.as_str()) {
        "refactor"
    } else {
        "feat"
    }
}
