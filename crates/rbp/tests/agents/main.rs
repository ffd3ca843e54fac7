//! `ralph-attempt` with shell commands, the real agent CLIs and a sandbox.

mod command;
mod floods;
mod orphans;
mod real_clis;
mod request;
mod sandbox;

use rbp_testkit::{Run, TestProject};
use serde_json::{Value, json};

/// A request for one turn of the shell command `agent`.
fn turn_of(agent: &str) -> Value {
    json!({"version": 1, "turn": {"agent": {"command": agent}, "prompt": "Do the task."}})
}

/// A request for a run of the test command `line`.
fn suite_of(line: &str) -> Value {
    json!({"version": 1, "suite": {"commands": {"test": line}}})
}

/// `request` with one more field in its turn.
fn with(mut request: Value, field: &str, value: impl Into<Value>) -> Value {
    request["turn"][field] = value.into();
    request
}

#[track_caller]
fn attempt(project: &TestProject, request: &Value) -> Run {
    project.run_with_input("ralph-attempt", &[], format!("{request}\n"))
}

#[track_caller]
fn outcome(project: &TestProject, request: &Value) -> Value {
    attempt(project, request).exits(0).json()["outcome"].take()
}

#[track_caller]
fn assert_ends(outcome: &Value, kind: &str, detail: &str) {
    let said = outcome["end"]["detail"].as_str().unwrap_or_default();
    assert!(outcome["end"]["kind"] == kind && said.contains(detail), "{outcome:#}");
}
