//! Text in, [`Plan`] out. One file a format; nothing here touches the disk.
//!
//! A format's reader fills a [`draft::Draft`], which remembers the line and the mark of each task.
//! Keys, dependencies and cycles are then settled in one way for every format.

mod draft;
mod json;
mod keys;
mod links;
mod markdown;
mod model;
mod order;
mod paths;
mod tags;
#[cfg(test)]
mod tests;
mod write_back;

pub(crate) use json::read_check;
pub use model::{Check, Format, Plan, Probe, Task, Tier};
pub(crate) use paths::{add_files, add_tests};
pub(crate) use write_back::{PlanEdit, Ticker, review_edit};

use crate::config::UiDetection;
use crate::error::{Error, Result};
use draft::Draft;

pub(crate) const MAX_BYTES: usize = 16 << 20;
const MAX_LINES: usize = 500_000;
/// Tasks and subtasks together.
const MAX_TASKS: usize = 50_000;
/// A task and seven levels of subtasks.
const MAX_DEPTH: usize = 8;

/// A plan, and what was odd about its file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    pub plan: Plan,
    /// Each starts with `FILE:LINE: `.
    pub warnings: Vec<String>,
}

/// Reads a plan in the format `from`, or else in the one that its content shows.
pub(crate) fn read(
    text: &str,
    source: Option<&str>,
    from: Option<Format>,
    ui: &UiDetection,
) -> Result<Reading> {
    let mut draft = draft(text, source, from)?;
    draft.entries.iter_mut().for_each(|entry| tags::detect_ui(&mut entry.task, ui));
    Ok(draft.finish())
}

fn draft(text: &str, source: Option<&str>, from: Option<Format>) -> Result<Draft> {
    let mut draft = Draft::new(source);
    check_size(text, &draft)?;
    match from {
        Some(Format::Ralph | Format::Phoenix | Format::Json) => json::read(text, from, &mut draft)?,
        None if json::is_json(text) => json::read(text, from, &mut draft)?,
        _ => markdown::read(text, from, &mut draft)?,
    }
    keys::assign(&mut draft)?;
    links::resolve(&mut draft)?;
    Ok(draft)
}

fn check_size(text: &str, draft: &Draft) -> Result<()> {
    if text.len() > MAX_BYTES || text.lines().count() > MAX_LINES {
        let (name, megabytes) = (draft.name(), MAX_BYTES >> 20);
        let message = format!("{name} is over the limit of {megabytes} MiB or {MAX_LINES} lines");
        return Err(Error::new(message).help("split it into several plans"));
    }
    match text.lines().position(|line| line.contains('\0')) {
        Some(index) => {
            Err(draft.error(index + 1, "this file holds NUL bytes").help("save it as UTF-8 text"))
        }
        None => Ok(()),
    }
}
