//! `ralph-plan` on a terminal: its rounds on stderr, and what it left.

use anstyle::Style;
use rbp_core::{Event, Plan, Reader, SetUp};

use super::progress::Progress;
use crate::output;

pub struct Rounds(Progress);

impl Default for Rounds {
    fn default() -> Self {
        Self(Progress::new(false))
    }
}

impl Reader for Rounds {
    fn read(&mut self, event: &Event, line: Option<&str>) {
        match event {
            Event::TaskProgress { task_id, status, .. } => {
                output::labelled(Style::new().bold(), " planning", &format!("{task_id}, {status}"))
            }
            _ => self.0.read(event, line),
        }
    }
}

pub fn saved(plan: &Plan) -> String {
    let file = plan.source.as_deref().unwrap_or_default();
    format!("{}\nSaved as {file}. Read it, then run: ralph-execute {file}", super::plan::tree(plan))
}

pub fn templates(done: &SetUp) -> String {
    let created = done.created.iter().map(|file| format!("created {file}"));
    let kept = done.kept.iter().map(|file| format!("kept {file}"));
    created.chain(kept).collect::<Vec<_>>().join("\n")
}
