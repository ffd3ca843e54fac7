//! Sets tasks' marks in a plan file, and judges what an agent did to one.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use super::draft::Draft;
use super::{Format, Task};
use crate::error::{Error, Result};
use crate::files;

/// What an agent did to the plan file in a turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PlanEdit {
    /// The file with its notes kept, and every task's mark put back as it was.
    Keep(Vec<u8>),
    /// It cannot be read now, or its tasks, their files, tests, criteria or order changed.
    Undo,
    /// The test command or a check changed.
    CommandsChanged,
}

/// Marks the tasks `keys` as done, and changes no other byte. A task with no mark is left alone.
pub(crate) fn tick(file: &[u8], format: Format, keys: &[&str]) -> Result<Vec<u8>> {
    let saved = Saved::read(file, format)?;
    let keys: HashSet<_> = keys.iter().copied().collect();
    let entries = saved.draft.entries.iter();
    let open = entries.filter(|entry| !entry.task.done && keys.contains(entry.task.key.as_str()));
    let marks = open.filter_map(|entry| entry.mark.clone());
    Ok(saved.edited(marks.map(|mark| (mark.range, mark.ticked)).collect()))
}

pub(crate) fn review_edit(before: &[u8], after: &[u8], format: Format) -> PlanEdit {
    if before == after {
        return PlanEdit::Keep(after.to_vec());
    }
    let (Ok(old), Ok(new)) = (Saved::read(before, format), Saved::read(after, format)) else {
        return PlanEdit::Undo;
    };
    if commands(&old.draft) != commands(&new.draft) {
        return PlanEdit::CommandsChanged;
    }
    let pairs = old.draft.entries.iter().zip(&new.draft.entries);
    let marks = pairs.filter_map(|(old_entry, new_entry)| {
        let (was, is) = (old_entry.mark.clone()?, new_entry.mark.clone()?);
        if was.range.is_empty() && was.ticked != is.ticked {
            // The item had no mark, and now has one just as `tick` would have added it.
            let added = is.range.end.checked_sub(was.ticked.len())?..is.range.end;
            return (new.text.get(added.clone()) == Some(was.ticked)).then_some((added, ""));
        }
        (was.ticked == is.ticked).then(|| (is.range, &old.text[was.range]))
    });
    let restored = new.edited(marks.collect());
    match Saved::read(&restored, format) {
        Ok(kept) if terms(&kept.draft).eq(terms(&old.draft)) => PlanEdit::Keep(restored),
        _ => PlanEdit::Undo,
    }
}

/// Everything that rbp would run. Moving a task does not change it.
fn commands(draft: &Draft) -> Vec<String> {
    let checks = draft.entries.iter().filter_map(|entry| entry.task.check.as_ref());
    let mut commands: Vec<_> = checks.map(|check| format!("{check:?}")).collect();
    commands.sort();
    commands.push(format!("{:?} {:?}", draft.plan.test_command, draft.plan.done_check));
    commands
}

/// What each task is held to: all of it but its notes.
fn terms(draft: &Draft) -> impl Iterator<Item = (Option<usize>, Task)> {
    draft.entries.iter().map(|entry| {
        let title = super::tags::without_result(&entry.task.title).to_owned();
        (entry.parent, Task { title, description: String::new(), ..entry.task.clone() })
    })
}

/// A plan file, with the way back from a place in its text to a place in its bytes.
struct Saved<'a> {
    bytes: &'a [u8],
    text: String,
    draft: Draft,
}

impl<'a> Saved<'a> {
    fn read(bytes: &'a [u8], format: Format) -> Result<Self> {
        const NAME: &str = "the plan file";
        let text = files::decode(bytes, Path::new(NAME))?;
        let saved = Self { bytes, draft: super::draft(&text, Some(NAME), Some(format))?, text };
        if !bytes.ends_with(&saved.encode(&saved.text)) {
            return Err(Error::new("the plan file is not valid UTF-16").help("save it as UTF-8"));
        }
        Ok(saved)
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        match self.bytes {
            [0xff, 0xfe, ..] => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into(),
        }
    }

    fn edited(&self, mut edits: Vec<(Range<usize>, &str)>) -> Vec<u8> {
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (range, replacement) in edits {
            text.extend([&self.text[copied..range.start], replacement]);
            copied = range.end;
        }
        text.push_str(&self.text[copied..]);
        let byte_order_mark = &self.bytes[..self.bytes.len() - self.encode(&self.text).len()];
        [byte_order_mark, &self.encode(&text)].concat()
    }
}
