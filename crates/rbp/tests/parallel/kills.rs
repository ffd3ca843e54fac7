//! The kill drill, with eight jobs.

use rbp_testkit::Chore::{Committing, Hopeless, Stumbling};
use rbp_testkit::KillDrill;

const JOBS: [&str; 2] = ["--jobs", "8"];

fn eight() -> KillDrill {
    let chores = [
        Committing, Stumbling, Hopeless, Committing, Committing, Stumbling, Committing, Committing,
    ];
    KillDrill::new(&chores, &JOBS)
}

#[test]
fn kills_throughout_a_run_of_three_tasks_lose_nothing() {
    let drill = KillDrill::new(&[Committing, Stumbling, Hopeless], &JOBS);
    assert!(drill.kill_at(|place, _| KillDrill::in_full() || place % 29 == 0).len() >= 8);
}

#[test]
fn kills_at_random_with_eight_turns_running_lose_nothing() {
    eight().kill_at_random(7, KillDrill::kills(10));
}

#[test]
#[ignore = "needs bd"]
fn kills_at_random_lose_nothing_on_bd() {
    eight().on_bd("bd-1.3.0").kill_at_random(11, KillDrill::kills(3));
}
