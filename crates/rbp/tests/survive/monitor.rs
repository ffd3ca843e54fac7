//! `ralph-status` beside a run.

use rbp_testkit::eventually;

use crate::limits::limited_for;
use crate::night::Night;

#[test]
fn the_state_goes_from_stopped_through_running_to_complete() {
    let night = Night::of(&["a"]);
    assert_eq!(night.status()["state"], "stopped");
    let run = night.start("hold; work", &[]);
    night.await_note("holding");
    let status = night.status();
    assert!(status["state"] == "running" && status["run"]["pid"] == run.pid(), "{status}");
    night
        .run("ralph-status", &["--format", "text"])
        .says("Running: 1 in progress (ralph-loop, pid");
    night.note("go", "");
    run.wait().exits(0);
    let status = night.status();
    assert!(status["state"] == "complete" && status["run"].is_null(), "{status}");
}

#[test]
fn a_run_whose_tests_hang_is_stuck_and_once_killed_is_stopped() {
    let night = Night::of(&["a"]);
    let run = night.note("in-tests", "hang").start("work", &["--silence-timeout", "1"]);
    eventually("it is stuck", || night.status()["state"] == "stuck");
    run.signal("KILL");
    run.wait();
    assert_eq!(night.status()["state"], "stopped");
}

#[test]
fn a_wait_on_a_usage_limit_is_not_stuck_however_long_it_is() {
    let night = Night::of(&["a"]);
    let run = night.cli("claude", &limited_for(7200)).spawn(night.launch("ralph-loop", &[]));
    eventually("it says that it waits", || night.noted("stdout").contains("RBP:Waiting"));
    night.sh("find .git/rbp -type f -exec touch -t 202001010000 {} +").exits(0);
    let status = night.status();
    assert!(status["state"] == "running" && status["run"]["waiting_until"].is_i64(), "{status}");
    run.signal("INT");
    run.wait().exits(130);
}

#[test]
fn watching_logs_the_state_until_the_work_is_complete() {
    let night = Night::of(&["a"]);
    let watch = night.spawn(night.launch("ralph-status", &["--watch", "1", "--format", "text"]));
    eventually("the first line", || night.noted("stdout").contains("Z Stopped: 1 open\n"));
    night.work("until grep -q Running \"$OUT/stdout\"; do sleep 0.1; done; work", &[]).exits(0);
    assert!(watch.wait().exits(0).stdout.ends_with("Z Complete: 1 closed\n"));
}
