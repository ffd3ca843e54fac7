//! However an attempt ends, nothing that it started keeps running.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use rbp_testkit::{Run, TestProject, eventually, is_running};
use serde_json::{Value, json};

use crate::{assert_ends, attempt, outcome, suite_of, turn_of, with};

/// A plain child, a double-forked one, one that ignores SIGTERM, and one in a session of its own
/// (or, with no `setsid`, a group) and with a cleared environment. Each notes its pid.
const BROOD: &str = r#"
note='echo $$ >> pids; exec sleep 600'
sh -c "$note" &
(sh -c "$note" &)
sh -c "trap '' TERM; $note" &
if command -v setsid >/dev/null; then (env -i PATH="$PATH" setsid sh -c "$note" &)
else set -m; sh -c "$note" & set +m; fi
echo $$ >> pids
until [ "$(wc -l < pids)" -ge 5 ]; do sleep 0.01; done
touch ready
"#;

fn brood_then(rest: &str) -> Value {
    turn_of(&format!("{BROOD}{rest}"))
}

fn survivors(project: &TestProject) -> Vec<String> {
    let pids = project.read("pids");
    assert_eq!(pids.lines().count(), 5);
    pids.lines().filter(|pid| is_running(pid)).map(String::from).collect()
}

#[track_caller]
fn assert_none_left(project: &TestProject) {
    assert_eq!(survivors(project), [""; 0]);
}

/// Starts `program` with `request` on a stdin that stays open, and waits for the brood.
fn start(project: &TestProject, program: &[&str], request: &Value) -> Child {
    let mut command = project.command(program[0]);
    command.args(&program[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.process_group(0).spawn().unwrap();
    writeln!(child.stdin.as_mut().unwrap(), "{request}").unwrap();
    eventually("the brood is up", || project.has("ready"));
    child
}

fn signal(project: &TestProject, name: &str, child: &Child) {
    project.sh(&format!("kill -{name} {}", child.id())).exits(0);
}

fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_normal_exit_leaves_nothing_though_children_hold_the_pipes() {
    let project = TestProject::new();
    assert_ends(&outcome(&project, &brood_then("yes >&2 & echo done")), "finished", "");
    assert_none_left(&project);
}

#[test]
fn a_timeout_leaves_nothing_even_of_an_agent_that_ignores_sigterm() {
    let project = TestProject::new();
    let request = brood_then("trap '' TERM; while :; do echo busy; sleep 0.1; done");
    assert_ends(&outcome(&project, &with(request, "timeout_secs", 3)), "timed_out", "");
    assert_none_left(&project);
}

#[test]
fn silence_leaves_nothing() {
    let project = TestProject::new();
    let request = with(brood_then("echo 'Error: no messages'; wait"), "silence_secs", 3);
    assert_ends(&outcome(&project, &request), "silent", "");
    assert_none_left(&project);
}

#[test]
fn each_signal_reaches_the_agent_as_sigterm_and_leaves_nothing() {
    for (name, code) in [("INT", 130), ("TERM", 143), ("HUP", 143)] {
        let project = TestProject::new();
        let request = turn_of(&format!("trap 'echo tidied; exit' TERM\n{BROOD}wait"));
        // perl undoes a `nohup` that the tests themselves may be running under.
        let default_hup = ["perl", "-e", "$SIG{HUP} = 'DEFAULT'; exec 'ralph-attempt'"];
        let ignored = project.sh("kill -HUP $$").code == 0;
        let child =
            start(&project, if ignored { &default_hup } else { &["ralph-attempt"] }, &request);
        signal(&project, name, &child);
        let outcome = finish(child).exits(code).json()["outcome"].take();
        assert_ends(&outcome, "interrupted", "");
        assert_eq!(outcome["message"], "tidied");
        assert_none_left(&project);
    }
}

#[test]
fn under_nohup_a_hangup_ends_nothing() {
    let project = TestProject::new();
    let request = brood_then("kill -HUP $PPID; sleep 0.3");
    let run = finish(start(&project, &["nohup", "ralph-attempt"], &request)).exits(0);
    assert_ends(&run.json()["outcome"], "finished", "");
}

#[test]
fn the_death_of_a_tethered_caller_leaves_nothing() {
    let project = TestProject::new();
    let mut request = brood_then("while :; do echo busy; sleep 0.1; done");
    request["tethered"] = json!(true);
    let mut child = start(&project, &["ralph-attempt"], &request);
    // All that SIGKILL does to a caller, as seen from here, is to close its ends of the pipes.
    drop((child.stdin.take(), child.stdout.take(), child.stderr.take()));
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert_none_left(&project);
}

#[test]
fn a_test_run_leaves_nothing_when_it_passes_or_times_out() {
    for (rest, ending) in [("true", json!({"exited": 0})), ("wait", json!("timed_out"))] {
        let project = TestProject::new();
        let mut request = suite_of(&format!("{BROOD}{rest}"));
        request["suite"]["timeout_secs"] = json!(3);
        let result = attempt(&project, &request).exits(0).json();
        assert_eq!(result["report"]["steps"][0]["ending"], ending);
        assert_none_left(&project);
    }
}

#[test]
fn a_test_run_whose_caller_dies_leaves_nothing_starts_nothing_and_gives_no_report() {
    let project = TestProject::new();
    let request = json!({
        "version": 1, "tethered": true,
        "suite": {"commands": {"build": format!("{BROOD}wait"), "test": "touch tested"}},
    });
    let result = finish(start(&project, &["ralph-attempt"], &request)).exits(143).json();
    assert_eq!(result, json!({"version": 1, "error": "stopped by a signal"}));
    assert!(!project.has("tested"));
    assert_none_left(&project);
}

#[test]
fn one_attempt_never_ends_anothers_processes() {
    let (busy, quick) = (TestProject::new(), TestProject::new());
    let child = start(&busy, &["ralph-attempt"], &brood_then("wait"));
    outcome(&quick, &brood_then(""));
    assert_eq!(survivors(&busy).len(), 5);
    signal(&busy, "TERM", &child);
    finish(child).exits(143);
    assert_none_left(&busy);
}

#[test]
fn a_child_from_before_the_attempt_is_left_alone() {
    let project = TestProject::new();
    let launcher = "sleep 600 >/dev/null 2>&1 & echo $! > earlier; exec ralph-attempt";
    finish(start(&project, &["sh", "-c", launcher], &brood_then(""))).exits(0);
    assert_none_left(&project);
    assert!(is_running(project.read("earlier").trim()));
    project.sh("kill $(cat earlier)").exits(0);
}

#[test]
fn a_daemon_that_the_agent_stops_really_vanishes() {
    let agent = "(sleep 600 & echo $! > pid); kill $(cat pid)
        while kill -0 $(cat pid) 2>/dev/null; do sleep 0.01; done";
    let request = with(turn_of(agent), "timeout_secs", 30);
    assert_ends(&outcome(&TestProject::new(), &request), "finished", "");
}
