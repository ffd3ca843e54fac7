//! The task tree of `ralph-status`.

use jiff::Timestamp;
use rbp_core::{ActiveRun, Overview, State, Status, TaskStatus};

/// Deeper beads are indented no further, or a long chain of parents would fill the screen.
const MAX_DEPTH: usize = 16;

/// A reason may quote a stack trace; the JSON and the page have the whole of it.
const LONGEST_REASON: usize = 160;

const STATUSES: [(Status, &str, &str); 5] = [
    (Status::Closed, "[x]", "closed"),
    (Status::InProgress, "[>]", "in progress"),
    (Status::Pending, "[~]", "pending"),
    (Status::Parked, "[!]", "parked"),
    (Status::Open, "[ ]", "open"),
];

pub fn tree(overview: &Overview) -> String {
    let mut beads: Vec<_> = overview.plans.iter().chain(&overview.tasks).collect();
    if beads.is_empty() {
        return "No tasks yet. Import a plan with: spec-to-beads FILE".to_owned();
    }
    beads.sort_by_key(|bead| bead.outline);
    let rows: Vec<_> = beads.into_iter().map(row).collect();
    format!("{}\n\n{}", rows.join("\n"), totals(overview))
}

fn row(task: &TaskStatus) -> String {
    let known = STATUSES.iter().find(|(status, ..)| *status == task.status);
    let (mark, word) = known.map_or(("[?]", "unknown"), |&(_, mark, word)| (mark, word));
    let mut notes = Vec::new();
    match (task.status, task.evidence, &task.reason) {
        (_, Some(grade), _) => notes.push(grade.to_string()),
        (Status::Closed, ..) => notes.push("closed with no proof".to_owned()),
        (Status::Open, ..) => notes.extend(task.ready.then(|| "ready".to_owned())),
        (.., Some(reason)) => {
            let shown = &reason[..reason.floor_char_boundary(LONGEST_REASON)];
            let more = if shown.len() < reason.len() { "…" } else { "" };
            notes.push(format!("{word}: {shown}{more}"));
        }
        _ => notes.push(word.to_owned()),
    }
    if task.attempts > 1 {
        notes.push(format!("{} attempts", task.attempts));
    }
    let notes = if notes.is_empty() { String::new() } else { format!("  ({})", notes.join("; ")) };
    let indent = "  ".repeat(task.outline.1.min(MAX_DEPTH));
    let name = task.key.as_ref().unwrap_or(&task.id);
    // A line break in a title must not pass for another task.
    format!("{indent}{mark} {name}  {}{notes}", task.title).replace(['\n', '\r'], " ")
}

pub fn totals(overview: &Overview) -> String {
    let counts = STATUSES.iter().filter_map(|(status, _, word)| {
        let count = overview.tasks.iter().filter(|task| task.status == *status).count();
        (count > 0).then(|| format!("{count} {word}"))
    });
    let counts = counts.reduce(|all, count| format!("{all}, {count}"));
    let run = overview.run.as_ref().map(holder).unwrap_or_default();
    format!("{}: {}{run}", state(overview.state), counts.as_deref().unwrap_or("no tasks"))
}

fn holder(run: &ActiveRun) -> String {
    let ActiveRun { tool, pid, host, idle_seconds, .. } = run;
    let doing = match run.waiting_until.and_then(|until| Timestamp::from_second(until).ok()) {
        Some(until) => format!("waiting on a usage limit until {until}"),
        None => format!("last active {idle_seconds} s ago"),
    };
    format!(" ({tool}, pid {pid} on {host}, {doing})")
}

fn state(state: State) -> &'static str {
    match state {
        State::Running => "Running",
        State::Stuck => "Stuck",
        State::Complete => "Complete",
        _ => "Stopped",
    }
}
