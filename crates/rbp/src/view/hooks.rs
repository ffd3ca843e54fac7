//! What the two hooks print, which Claude Code adds to the agent's context.

use std::process::ExitCode;

use rbp_core::{Exit, Outlook, Result};

use crate::common::Common;
use crate::output;

const MOST_FAILURE_LINES: usize = 20;

/// Prints the outlook, or nothing as text where there are no tasks.
pub fn finish(common: &Common, result: Result<Outlook>, text: fn(&Outlook) -> String) -> ExitCode {
    match result {
        Ok(outlook) if common.json() => output::json(&outlook),
        Ok(outlook) if outlook.total > 0 => output::line(&text(&outlook)),
        Ok(_) => {}
        // The shims are hooks, and a hook that fails can cancel a compaction.
        Err(error) if common.compat => output::warn(&error.to_string()),
        Err(error) => return common.finish(Err(error)),
    }
    common.finish(Ok(Exit::Done))
}

pub fn active_task(outlook: &Outlook) -> String {
    let Outlook { total, closed, pending, parked, .. } = outlook;
    let Some(task) = &outlook.task else {
        if closed == total {
            return format!("RBP Status: All {closed}/{total} tasks complete");
        }
        return format!(
            "RBP Status: {closed}/{total} tasks complete, and none is ready \
             ({parked} parked, {pending} pending). ralph-status says why."
        );
    };
    let mut lines = vec!["RBP Active Task".to_owned(), format!("{}: {}", task.id, task.title)];
    lines.extend(task.acceptance.iter().map(|criterion| format!("  Acceptance: {criterion}")));
    lines.extend(task.checkpoint.iter().map(|checkpoint| format!("  {checkpoint}")));
    if let Some(failure) = &task.failure {
        lines.push("  Its last attempt was refused:".into());
        lines.extend(failure.lines().take(MOST_FAILURE_LINES).map(|line| format!("    {line}")));
    }
    lines.extend([
        format!("Progress: {closed}/{total} tasks complete"),
        format!("To close it: close-with-proof {} (never bd close)", task.id),
        "To see every task: ralph-status".into(),
    ]);
    lines.join("\n")
}

pub fn progress_saved(outlook: &Outlook) -> String {
    let Outlook { total, closed, task, .. } = outlook;
    let current =
        task.as_ref().map_or("none".into(), |task| format!("{}: {}", task.id, task.title));
    format!("RBP Progress Saved:\n  Tasks: {closed}/{total} complete\n  Current: {current}")
}
