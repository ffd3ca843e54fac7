//! The Markdown formats. Each says which lines are tasks and in what order; the rest is shared.

mod about;
mod bmad;
mod checklist;
mod command;
mod criteria;
mod detect;
mod fields;
mod hidden;
mod inline;
mod kiro;
mod label;
mod needs;
mod outline;
mod spec;
mod speckit;
mod task;
mod tree;
mod untaken;

use std::collections::HashSet;

use super::Format;
use super::draft::Draft;
use crate::error::Result;
use outline::{Kind, Line, Outline};
use tree::Tree;

pub(super) fn read(text: &str, from: Option<Format>, draft: &mut Draft) -> Result<()> {
    let outline = Outline::new(text);
    draft.plan.format =
        from.unwrap_or_else(|| detect::format(&outline, draft.plan.source.as_deref()));
    let tree = match draft.plan.format {
        Format::Spec => spec::read(&outline, draft),
        Format::Bmad => bmad::read(&outline, draft),
        Format::Speckit => speckit::read(&outline, draft),
        Format::Kiro => kiro::read(&outline, draft),
        _ => checklist::read(&outline, draft),
    }?;
    about::describe(&outline, &tree, &mut draft.plan);
    weigh_ticks(draft);
    Ok(())
}

/// A task with no box is as done as its subtasks, and a ticked one takes its open subtasks along.
fn weigh_ticks(draft: &mut Draft) {
    let families = draft.families();
    for (index, children) in families.iter().skip(1).enumerate().rev() {
        let subtasks = children.iter().map(|&child| &draft.entries[child].task);
        let open: Vec<_> = subtasks.filter(|task| !task.done && !task.subtasks_done).collect();
        let all_ticked = !children.is_empty() && open.is_empty();
        let required = open.iter().filter(|task| !task.optional && !task.manual).count();
        let entry = &mut draft.entries[index];
        entry.task.subtasks_done = all_ticked && entry.mark.is_none() && entry.task.check.is_none();
        if entry.task.done && required > 0 {
            let message = format!(
                "this task is ticked and {required} of its subtasks not; a first import closes them all"
            );
            let line = entry.line;
            draft.warn(line, message);
        }
    }
}

/// Adds the tasks among `lines`, so that each node has the entry at its own index.
fn add_tasks<'a>(
    lines: impl IntoIterator<Item = &'a Line>,
    is_task: impl Fn(&Line) -> bool,
    draft: &mut Draft,
) -> Result<Tree<'a>> {
    let tree = Tree::new(lines, is_task, draft)?;
    tree.nodes.iter().try_for_each(|node| task::add(node, draft))?;
    Ok(tree)
}

/// Adds the tasks of a format that has no task section: those with a checkbox that `takes` accepts,
/// and those that only a heading names.
fn add_whole_file<'a>(
    outline: &'a Outline,
    takes: impl Fn(&Line) -> bool,
    draft: &mut Draft,
) -> Result<Tree<'a>> {
    let named = tree::named_tasks(outline.lines.iter().filter(|line| line.level() != Some(1)));
    let is_task =
        |line: &Line| named.contains(&line.number) || line.checkbox.is_some() && takes(line);
    let tree = add_tasks(&outline.lines, is_task, draft)?;
    if tree.nodes.is_empty() {
        let help = "write each as `- [ ] what to do`, or under a `### Task 1: Title` heading";
        return Err(draft.no_tasks(1, help));
    }
    untaken::warn(&outline.lines, &tree, draft);
    Ok(tree)
}

/// The line numbers of the checkboxes that share a list, or a heading task, with one that `has_id`.
/// Other lists in a numbered plan are checklists about it. With no id anywhere, every box counts.
fn in_numbered_lists(outline: &Outline, has_id: impl Fn(&Line) -> bool) -> HashSet<usize> {
    let is_numbered = |line: &Line| line.checkbox.is_some() && has_id(line);
    let none_is = !outline.lines.iter().any(is_numbered);
    let (mut boxes, mut task_level) = (HashSet::new(), None);
    let continues = |_: &Line, next: &Line| {
        next.level().is_none() && (next.kind != Kind::Text || next.indent > 0)
    };
    for list in outline.lines.chunk_by(continues) {
        if let Some(heading) = list.first().filter(|line| line.level().is_some()) {
            task_level = task_level.filter(|&level| Some(level) < heading.level());
            task_level = task_level.or(heading.level().filter(|_| heading.label.names_a_task()));
        }
        if none_is || task_level.is_some() || list.iter().any(is_numbered) {
            boxes
                .extend(list.iter().filter(|line| line.checkbox.is_some()).map(|line| line.number));
        }
    }
    boxes
}
