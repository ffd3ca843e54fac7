//! Nothing that an agent says, or leaves unsaid, ends a task or a run.

use crate::night::Night;

fn closes_nothing(agent: &str) {
    let night = Night::of(&["a", "b"]);
    night.work(agent, &[]).exits(3);
    assert_eq!([&night.task("a")["status"], &night.task("b")["status"]], ["parked", "parked"]);
    assert_eq!(night.git(&["log", "--format=%s"]), "Start");
    night.work("work", &["--retry"]).exits(0);
}

#[test]
fn a_clean_and_silent_exit_closes_nothing() {
    closes_nothing("exit 0");
}

#[test]
fn a_question_closes_nothing() {
    closes_nothing("echo 'Shall I use tabs or spaces?'");
}

#[test]
fn a_claim_that_all_is_done_closes_nothing_and_the_run_can_be_restarted() {
    closes_nothing("echo 'All tasks are done. <promise>COMPLETE</promise> EXIT_SIGNAL: true'");
}

#[test]
fn words_of_completion_do_not_end_a_long_healthy_run_early() {
    let keys: Vec<_> = (1..=16).map(|number| format!("t{number}")).collect();
    let night = Night::of(&keys.iter().map(String::as_str).collect::<Vec<_>>());
    let agent =
        "work; cat \"$OUT/prompt\"; echo 'Done. <promise>COMPLETE</promise>' | tee -a README.md";
    night.work(agent, &[]).exits(0);
    assert_eq!(night.turns(), keys.join(" "));
}

#[test]
fn finished_work_closes_with_no_word_from_the_agent_and_is_never_handed_out_again() {
    let night = Night::of(&["a", "b"]);
    night.work("work", &[]).exits(0);
    night.work("work", &[]).exits(0);
    assert_eq!(night.turns(), "a b");
}

#[test]
fn a_manual_task_holds_what_depends_on_it_until_a_person_approves() {
    let night = Night::unstarted(&["a", "b", "c"]);
    let plan = night.read("plan.md").replace("Make b", "MANUAL: Look at it");
    night.write("plan.md", plan.replace("c\n- Dependencies: none", "c\n- Dependencies: b"));
    night.commit_all("Start");
    night.import();
    night.work("work", &[]).exits(3).says("--approve");
    assert_eq!(night.turns(), "a");
    night.run("close-with-proof", &["b", "--approve", "looks right"]).exits(0);
    night.work("work", &[]).exits(0);
    assert_eq!(night.turns(), "a c");
}
