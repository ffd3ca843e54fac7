//! The ways into the loop besides a ready-made plan: the planner, a backlog, a goal, a done-check.
//!
//! Agents are `sh` scripts beside the project. A feature is done when a file of its name exists.

mod backlog;
mod done_check;
mod goal;
mod planner;

use rbp_testkit::{Run, TestProject};

/// A project whose agent is `body`. There `$CALL` counts its calls, and `$PROMPT` is its prompt's file.
fn with_agent(body: &str) -> TestProject {
    let mut project = TestProject::new();
    project.write("README.md", "A shop.\n").commit_all("Start");
    let agent = project.outside("agent");
    project.set_env("RBP_AGENT_COMMAND", agent);
    set_agent(&project, body);
    project
}

fn set_agent(project: &TestProject, body: &str) {
    let count = "echo >> ../calls; CALL=$(($(wc -l < ../calls))); PROMPT=../prompt-$CALL";
    project.script(project.outside("agent"), &format!("{count}\ncat > $PROMPT\n{body}"));
}

fn calls(project: &TestProject) -> usize {
    if project.has("../calls") { project.read("../calls").lines().count() } else { 0 }
}

fn prompt(project: &TestProject, call: usize) -> String {
    project.read(format!("../prompt-{call}"))
}

/// The titles of the tasks that a run closed, in order.
fn closed(run: &Run) -> Vec<String> {
    let events = run.events("RBP:TaskComplete");
    events.iter().map(|event| event["task_title"].as_str().unwrap().to_owned()).collect()
}
