//! `spec-to-beads`, `story-to-beads` and `sequencer`, as a user runs them.

mod convert;
mod real_plans;
mod sequencer;

use std::path::Path;

use rbp_testkit::TestProject;
use serde_json::Value;

/// A project that has this file from `fixtures/plans` under `plans/`.
fn project_with(name: &str) -> TestProject {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/plans").join(name);
    let project = TestProject::new();
    project.write(format!("plans/{name}"), std::fs::read(fixture).unwrap());
    project
}

/// The tasks in a plan's JSON, at every depth.
fn all_tasks(tasks: &Value) -> Vec<&Value> {
    let tasks = tasks.as_array().unwrap().iter();
    tasks.flat_map(|task| [vec![task], all_tasks(&task["subtasks"])].concat()).collect()
}
