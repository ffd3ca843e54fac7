//! SIGKILL at every step. [`KillDrill`] says what is checked after each.

use rbp_testkit::{Chore, KillDrill};

const ALL: [Chore; 3] = [Chore::Committing, Chore::Stumbling, Chore::Hopeless];

/// A call that only works on rbp's private index, or reads a file's text, leaves what the next point finds.
fn may_differ(_: usize, point: &str) -> bool {
    let private = point.contains("core.splitIndex")
        && !point.contains("ls-files")
        && !point.contains("checkout-index");
    !private && !point.contains("cat-file")
}

#[track_caller]
fn assert_covers(killed: &[String], steps: &[&str]) {
    for step in steps {
        assert!(killed.iter().any(|point| point.starts_with(step)), "no {step} in {killed:#?}");
    }
}

#[test]
fn a_kill_at_any_step_of_a_task_lands_it_once() {
    let killed = KillDrill::new(&[Chore::Committing], &[]).kill_at(|_, _| true);
    let steps = ["agent starts", "agent ends", "tests run", "hook starts", "after git commit"];
    assert_covers(&killed, &steps);
}

#[test]
fn a_kill_at_any_step_of_a_refusal_or_a_hooks_rewrite_lands_the_task_once() {
    let killed = KillDrill::new(&[Chore::Stumbling], &[]).kill_at(may_differ);
    assert_covers(
        &killed,
        &["agent has stashed", "hook ends", "after git update-ref -m rbp: back"],
    );
}

#[test]
fn a_kill_at_any_step_of_parking_keeps_the_work_on_its_branch() {
    let killed = KillDrill::new(&[Chore::Hopeless], &[]).kill_at(may_differ);
    assert_covers(&killed, &["agent has cleaned", "before git commit-tree"]);
}

#[test]
fn a_hundred_random_kills_lose_nothing() {
    KillDrill::new(&ALL, &[]).kill_at_random(2026, 100);
}

#[test]
#[ignore = "needs bd"]
fn a_kill_around_each_write_to_bd_lands_the_task_once() {
    let wanted = |_, point: &str| {
        KillDrill::in_full()
            || point.contains(" import ")
            || point == "agent ends"
            || point.starts_with("after git commit")
    };
    let killed = KillDrill::new(&[Chore::Committing], &[]).on_bd("bd-1.3.0").kill_at(wanted);
    assert_covers(&killed, &["before bd", "after bd", "agent ends", "after git commit"]);
}

#[test]
#[ignore = "needs bd"]
fn random_kills_on_bd_lose_nothing() {
    KillDrill::new(&ALL, &[]).on_bd("bd-1.3.0").kill_at_random(2026, KillDrill::kills(5));
}
