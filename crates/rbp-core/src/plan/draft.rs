//! A plan in the making: its tasks in one flat list, each with the place it came from.

use std::ops::Range;
use std::path::Path;

use super::{MAX_DEPTH, MAX_TASKS, Plan, Reading, Task};
use crate::error::{Error, Result};
use crate::text::{head, one_line};

/// Beads refuses a longer title.
const MAX_TITLE_BYTES: usize = 500;

pub(super) struct Draft {
    /// All but the tasks.
    pub plan: Plan,
    /// In document order, so a parent comes before its subtasks.
    pub entries: Vec<Entry>,
    /// Ids exist to be referred to, so a repeat is a mistake. Elsewhere they only number a list.
    pub ids_are_keys: bool,
    file: Option<String>,
    warnings: Vec<(usize, String)>,
}

#[derive(Default)]
pub(super) struct Entry {
    /// Without its subtasks. The key is the id as written, if any, until keys are assigned.
    pub task: Task,
    pub line: usize,
    pub parent: Option<usize>,
    pub mark: Option<Mark>,
    /// The heading above it, which tells apart two tasks with one title.
    pub group: String,
    pub needs: Vec<Need>,
    /// Entries that the document's order puts first.
    pub after: Vec<usize>,
    /// It may run alongside its neighbours.
    pub parallel: bool,
}

/// The text that says whether a task is done.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Mark {
    /// Empty where the mark has to be added.
    pub range: Range<usize>,
    pub ticked: &'static str,
}

/// A declared dependency, as written.
pub(super) struct Need {
    pub id: String,
    /// The last id of a range, which takes in every task that stands between the two.
    pub through: Option<String>,
    pub line: usize,
    /// Drawn from prose, where an id that is not in this plan may be another plan's.
    pub loose: bool,
}

impl Need {
    pub fn new(id: impl Into<String>, line: usize) -> Self {
        Self { id: id.into(), through: None, line, loose: false }
    }
}

impl Draft {
    pub fn new(source: Option<&str>) -> Self {
        let file = source.map(str::to_owned);
        let plan = Plan { source: file.clone(), ..Plan::default() };
        Self { plan, entries: Vec::new(), ids_are_keys: false, file, warnings: Vec::new() }
    }

    pub fn name(&self) -> &str {
        self.file.as_deref().unwrap_or("<stdin>")
    }

    pub fn error(&self, line: usize, message: impl Into<String>) -> Error {
        Error::new(message).at(self.name(), line)
    }

    pub fn no_tasks(&self, line: usize, help: &str) -> Error {
        self.error(line, "this plan has no tasks").help(help)
    }

    pub fn warn(&mut self, line: usize, message: impl Into<String>) {
        self.warnings.push((line, message.into()));
    }

    /// Adds a task, which takes on its parent's being manual or optional, and gives its index.
    pub fn push(&mut self, mut entry: Entry) -> Result<usize> {
        if self.entries.len() == MAX_TASKS {
            let message = format!("this plan is over the limit of {MAX_TASKS} tasks and subtasks");
            return Err(self.error(entry.line, message).help("split it into several plans"));
        }
        if self.lineage(entry.parent).count() == MAX_DEPTH {
            return Err(self.too_deep(entry.line));
        }
        let task = &mut entry.task;
        if let Some(parent) = entry.parent {
            task.manual |= self.entries[parent].task.manual;
            task.optional |= self.entries[parent].task.optional;
        }
        task.title = one_line(&task.title);
        if task.title.len() > MAX_TITLE_BYTES {
            task.description = format!("{}\n\n{}", task.title, task.description).trim().into();
            task.title = shortened(&task.title, MAX_TITLE_BYTES);
        }
        self.entries.push(entry);
        Ok(self.entries.len() - 1)
    }

    pub fn too_deep(&self, line: usize) -> Error {
        self.error(line, format!("this task is nested past the limit of {MAX_DEPTH} levels"))
            .help("move it up a level")
    }

    /// The entry and then each of its ancestors.
    pub fn lineage(&self, index: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(index, |&index| self.entries[index].parent)
    }

    /// The top-level entries, and then each entry's children.
    pub fn families(&self) -> Vec<Vec<usize>> {
        let mut families = vec![Vec::new(); self.entries.len() + 1];
        for (index, entry) in self.entries.iter().enumerate() {
            families[entry.parent.map_or(0, |parent| parent + 1)].push(index);
        }
        families
    }

    pub fn finish(mut self) -> Reading {
        let name = self.name().to_owned();
        self.warnings.sort_by_key(|(line, _)| *line);
        self.warnings.dedup();
        let warnings = self.warnings.iter().map(|(line, text)| format!("{name}:{line}: {text}"));
        let warnings = warnings.collect();

        let mut plan = self.plan;
        while let Some(Entry { mut task, parent, .. }) = self.entries.pop() {
            task.subtasks.reverse();
            match parent {
                Some(parent) => self.entries[parent].task.subtasks.push(task),
                None => plan.tasks.push(task),
            }
        }
        plan.tasks.reverse();
        if plan.title.trim().is_empty() {
            let stem = self.file.as_deref().and_then(|file| Path::new(file).file_stem()?.to_str());
            plan.title = stem.unwrap_or("Plan").to_owned();
        }
        plan.title = shortened(&one_line(&plan.title), MAX_TITLE_BYTES);
        Reading { plan, warnings }
    }
}

/// `text` in at most `limit` bytes, with an ellipsis where it was cut.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", head(text, limit - '…'.len_utf8()).trim_end())
}
