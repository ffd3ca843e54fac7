//! A plan as a tree, and what importing it did.

use rbp_core::{Imported, Plan, Task};

pub fn tree(plan: &Plan) -> String {
    let format = serde_json::to_value(plan.format).unwrap_or_default();
    let mut text = format!("{} ({})\n", plan.title, format.as_str().unwrap_or_default());
    text.extend(plan.test_command.iter().map(|command| format!("Test command: {command}\n")));
    text.extend(plan.done_check.iter().map(|check| format!("Done when: {check}\n")));
    text.push('\n');
    for (depth, task) in plan.walk() {
        let (indent, mark) = ("    ".repeat(depth), if task.done { 'x' } else { ' ' });
        text += &format!("{indent}[{mark}] {}  {}{}\n", task.key, task.title, remarks(task));
        text.extend(task.check.iter().map(|check| format!("{indent}    check: {check}\n")));
    }
    text
}

fn remarks(task: &Task) -> String {
    let flags = [(task.manual, "manual"), (task.optional, "optional"), (task.ui, "UI")];
    let mut remarks: Vec<_> =
        flags.iter().filter(|(set, _)| *set).map(|(_, name)| (*name).to_owned()).collect();
    if !task.depends_on.is_empty() {
        remarks.push(format!("needs {}", task.depends_on.join(", ")));
    }
    if remarks.is_empty() { String::new() } else { format!("  ({})", remarks.join("; ")) }
}

fn counts(plan: &Plan) -> String {
    let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (tasks, all) = (plan.tasks.len(), plan.walk().count());
    let done = plan.walk().filter(|(_, task)| task.done).count();
    format!("{} and {}, {done} ticked", counted(tasks, "task"), counted(all - tasks, "subtask"))
}

pub fn dry_run(plan: &Plan) -> String {
    format!("{}. Dry run: nothing was created.", counts(plan))
}

pub fn imported(plan: &Plan, imported: &Imported) -> String {
    let Imported { id, created, updated, unchanged, removed, .. } = imported;
    format!(
        "{}.\nImported as {id}: {created} created, {updated} updated, {unchanged} unchanged, {removed} removed.",
        counts(plan)
    )
}

/// How `parse-spec-to-beads.sh` ended.
pub fn spec_converted(plan: &Plan, test_command: &str) -> String {
    let (id, tasks) = (plan.id.as_deref().unwrap_or_default(), plan.tasks.len());
    format!(
        "Conversion Complete\nSpec Bead: {id}\nTasks Created: {tasks}\nTest Command: {test_command}"
    )
}

/// How `parse-story-to-beads.sh` ended. It called every item a subtask, whatever its depth.
pub fn story_converted(plan: &Plan) -> String {
    let (id, items) = (plan.id.as_deref().unwrap_or_default(), plan.walk().count());
    let ui = plan.walk().any(|(_, task)| task.ui);
    format!("Conversion Complete\nStory Bead: {id}\nSubtasks Created: {items}\nUI Story: {ui}")
}
