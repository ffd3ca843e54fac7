//! The lines that the shell scripts printed, which Makefiles and agents' prompts look for.

use rbp_core::{Closing, Decision, Event, Project, Reader, RunEnd};

use crate::output;

pub const COMPLETE: &str = "<rbp:complete/>";
pub const TESTS_FAILED: &str = "<rbp:error>Tests failed - bead closure blocked</rbp:error>";
pub const CLOSE_FAILED: &str = "<rbp:error>Bead close failed - closure blocked</rbp:error>";

/// Prints a run on stdout as `ralph.sh` did. The details go to stderr, as in any other run.
pub struct RunLines {
    root: String,
    /// The epic, in a sprint.
    epic: Option<u32>,
    cap: u32,
}

impl RunLines {
    pub fn new(project: &Project, epic: Option<u32>) -> Self {
        Self { root: project.root().display().to_string(), epic, cap: 0 }
    }

    fn line(&mut self, event: &Event) -> Option<String> {
        Some(match event {
            Event::LoopStart { max_iterations, .. } => {
                self.cap = *max_iterations;
                let mode = if self.epic.is_some() { "bmad" } else { "beads" };
                format!("Project: {}\nMode: {mode}\nMax iterations: {}", self.root, self.cap)
            }
            Event::TaskStart { iteration, task_id, task_title, .. } => {
                format!("\nIteration {iteration} of {}: {task_id}: {task_title}", self.cap)
            }
            Event::TaskComplete { task_id, .. } => {
                format!("Task completed with verification: {task_id}")
            }
            Event::Error { task_id, .. } if !task_id.is_empty() => {
                format!("Task failed: {task_id}")
            }
            Event::LoopEnd { status, summary, .. } => match (status, self.epic) {
                (RunEnd::AllComplete, Some(epic)) => format!("\nEPIC {epic} COMPLETE!"),
                (RunEnd::AllComplete, None) => "\nALL TASKS COMPLETE!".into(),
                (RunEnd::MaxIterationsReached, _) => {
                    format!("\nRalph reached max iterations ({}).", self.cap)
                }
                _ => {
                    let steps = summary
                        .next
                        .iter()
                        .map(|step| format!("\n  {} ({})", step.why, step.command));
                    format!("\nRalph stopped with work left.{}", steps.collect::<String>())
                }
            },
            _ => return None,
        })
    }
}

impl Reader for RunLines {
    fn read(&mut self, event: &Event, _: Option<&str>) {
        self.line(event).iter().for_each(|line| output::line(line));
    }
}

/// `close-with-proof.sh`'s output: what failed, a summary line a step, and the marker.
pub fn closing(closing: &Closing) -> String {
    let failed = closing.steps.iter().filter(|step| !step.output.is_empty());
    let mut lines: Vec<_> =
        failed.map(|step| format!("$ {}\n{}\n", step.command, step.output.trim_end())).collect();
    lines.extend(closing.reasons.iter().chain(&closing.notes).cloned());
    // A test's output may hold a marker, and programs search the whole of ours for one.
    let mut lines: Vec<_> = lines.iter().map(|text| text.replace("<rbp:", "<rbp-")).collect();
    for kind in ["typecheck", "lint", "build", "test", "playwright", "check"] {
        let label = if kind == "test" { "bun test" } else { kind };
        let before = lines.len();
        lines.extend(closing.steps.iter().filter(|step| step.kind == kind).map(|step| {
            let outcome = if step.exit_code == 0 { "PASS" } else { "FAIL" };
            format!("{label}: {outcome} (exit code {})", step.exit_code)
        }));
        if lines.len() == before && ["typecheck", "test", "playwright"].contains(&kind) {
            lines.push(format!("{label}: SKIPPED"));
        }
    }
    lines.push(match closing.verdict {
        Decision::Begun => return format!("The base of {} is noted.", closing.id),
        Decision::Refused => TESTS_FAILED.into(),
        _ if closing.exit() == rbp_core::Exit::Done => COMPLETE.into(),
        _ => CLOSE_FAILED.into(),
    });
    lines.join("\n")
}
