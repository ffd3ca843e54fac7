//! An agent that prints a gigabyte. The peak is read from `/proc`, so these run on Linux.
#![cfg(target_os = "linux")]

use rbp_testkit::TestProject;
use serde_json::json;

use crate::{assert_ends, attempt, suite_of, turn_of, with};

const GIGABYTE: &str = "head -c 1000000000";
const NOTE_PEAK: &str = "grep VmHWM /proc/$PPID/status > peak";

fn assert_small(project: &TestProject) {
    let kilobytes: u64 = project.read("peak").split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(kilobytes < 30_000, "ralph-attempt grew to {kilobytes} kB");
}

fn stays_small(agent: &str, flood: &str) {
    let project = TestProject::new();
    let script = format!("{flood}; echo; echo the end; {NOTE_PEAK}");
    let mut request = turn_of(&script);
    if agent != "command" {
        project.script(project.outside("bin").join(agent), &script);
        request = with(request, "agent", json!({"cli": agent}));
    }
    request["log"] = json!(project.outside("log"));
    let run = attempt(&project, &request).exits(0);
    let outcome = &run.json()["outcome"];
    assert_ends(outcome, "finished", "");
    assert!(outcome["message"].as_str().unwrap().ends_with("the end"));
    assert_small(&project);
    let log = project.read(project.outside("log"));
    assert!(log.len() < 18 << 20 && log.contains("[rbp left out ") && log.contains("the end\n"));
    assert!(run.stdout.len() < 200_000 && run.stderr.len() < 30 << 20);
}

#[test]
fn a_gigabyte_of_short_lines_leaves_it_small() {
    stays_small("command", &format!("yes | {GIGABYTE}"));
}

#[test]
fn a_gigabyte_with_no_newline_leaves_it_small() {
    stays_small("command", &format!("{GIGABYTE} /dev/zero"));
}

#[test]
fn a_gigabyte_on_stderr_leaves_it_small() {
    stays_small("command", &format!("{GIGABYTE} /dev/zero >&2"));
}

#[test]
fn an_event_of_a_gigabyte_leaves_it_small() {
    stays_small("claude", &format!("printf '{{\"type\":\"'; {GIGABYTE} /dev/zero"));
}

#[test]
fn a_test_that_prints_a_gigabyte_leaves_it_small() {
    let project = TestProject::new();
    attempt(&project, &suite_of(&format!("{GIGABYTE} /dev/zero; {NOTE_PEAK}"))).exits(0);
    assert_small(&project);
}
