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

/// Remembers where the marks are in the file that it gave last, so that a long plan is not read
/// again for each of its tasks.
#[derive(Default)]
pub(crate) struct Ticker(Option<(Format, Saved)>);

impl Ticker {
    /// Marks the tasks `keys` as done, and changes no other byte. A task with no mark is left alone.
    pub fn tick(&mut self, file: &[u8], format: Format, keys: &[&str]) -> Result<Vec<u8>> {
        let mut saved = match self.0.take() {
            Some((known, saved)) if known == format && saved.bytes == file => saved,
            _ => Saved::read(file, format)?,
        };
        let keys: HashSet<_> = keys.iter().copied().collect();
        let mut edits = Vec::new();
        for entry in &mut saved.draft.entries {
            if !entry.task.done && keys.contains(entry.task.key.as_str()) {
                edits.extend(entry.mark.take().map(|mark| (mark.range, mark.ticked)));
            }
        }
        saved.apply(edits);
        Ok(self.0.insert((format, saved)).1.bytes.clone())
    }
}

pub(crate) fn review_edit(before: &[u8], after: &[u8], format: Format) -> PlanEdit {
    if before == after {
        return PlanEdit::Keep(after.to_vec());
    }
    let (Ok(old), Ok(mut new)) = (Saved::read(before, format), Saved::read(after, format)) else {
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
    let marks = marks.collect();
    new.apply(marks);
    let restored = new.bytes;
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
struct Saved {
    bytes: Vec<u8>,
    text: String,
    draft: Draft,
}

impl Saved {
    fn read(bytes: &[u8], format: Format) -> Result<Self> {
        const NAME: &str = "the plan file";
        let text = files::decode(bytes, Path::new(NAME))?;
        let draft = super::draft(&text, Some(NAME), Some(format))?;
        let saved = Self { bytes: bytes.to_vec(), draft, text };
        if !bytes.ends_with(&saved.encode(&saved.text)) {
            return Err(Error::new("the plan file is not valid UTF-16").help("save it as UTF-8"));
        }
        Ok(saved)
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        match self.bytes[..] {
            [0xff, 0xfe, ..] => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into(),
        }
    }

    /// Replaces these parts of the text. The marks that follow each one move with it.
    fn apply(&mut self, mut edits: Vec<(Range<usize>, &str)>) {
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        // Where each edit ends, in the old text and in the new.
        let mut ends = vec![(0, 0)];
        for (range, replacement) in edits {
            text.extend([&self.text[copied..range.start], replacement]);
            copied = range.end;
            ends.push((copied, text.len()));
        }
        text.push_str(&self.text[copied..]);
        for mark in self.draft.entries.iter_mut().filter_map(|entry| entry.mark.as_mut()) {
            let (old, new) = ends[ends.partition_point(|(old, _)| *old <= mark.range.start) - 1];
            mark.range = mark.range.start - old + new..mark.range.end - old + new;
        }
        self.bytes.truncate(self.bytes.len() - self.encode(&self.text).len());
        self.bytes.extend(self.encode(&text));
        self.text = text;
    }
}
