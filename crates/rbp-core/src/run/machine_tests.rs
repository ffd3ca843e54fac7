use super::*;
use crate::config::AgentName;

fn machine(change: impl FnOnce(&mut Settings)) -> Machine {
    let mut settings = Settings::default();
    change(&mut settings);
    Machine::new(&settings, 0)
}

fn turn(machine: &mut Machine, tally: &mut Tally, end: TurnEnd, now: i64) -> AfterTurn {
    let BeforeTurn::Call { fallback, .. } = machine.before_turn(tally, now) else {
        panic!("no call at {now}")
    };
    machine.after_turn(tally, &AgentOutcome::unstarted(end), fallback, now)
}

fn limited(resets_at: Option<i64>) -> TurnEnd {
    TurnEnd::Limited { resets_at, detail: "limit".into() }
}

#[test]
fn a_usage_limit_waits_for_its_reset_and_uses_up_no_call() {
    let (mut machine, mut tally) =
        (machine(|s| s.execution.max_iterations = Some(1)), Tally::default());
    assert_eq!(
        turn(&mut machine, &mut tally, limited(Some(600)), 0),
        AfterTurn::Again("limit".into())
    );
    assert_eq!(machine.before_turn(&tally, 1), BeforeTurn::WaitUntil(601));
    assert!(matches!(turn(&mut machine, &mut tally, TurnEnd::Finished, 601), AfterTurn::Judge(_)));
    assert_eq!(machine.before_turn(&tally, 602), BeforeTurn::Stop(RunEnd::MaxIterationsReached));
}

#[test]
fn a_limit_with_no_reset_backs_off_further_each_time() {
    let (mut machine, mut tally, mut now) = (machine(|_| {}), Tally::default(), 0);
    for wait in [5, 10, 20, 40, 80, 160, 320, 640, 900, 900] {
        turn(&mut machine, &mut tally, limited(None), now);
        assert_eq!(machine.before_turn(&tally, now), BeforeTurn::WaitUntil(now + wait));
        now += wait;
    }
}

#[test]
fn the_fallback_agent_stands_in_until_the_reset() {
    let (mut machine, mut tally) =
        (machine(|s| s.agent.fallback = Some(AgentName::Codex)), Tally::default());
    turn(&mut machine, &mut tally, limited(Some(100)), 0);
    assert!(matches!(machine.before_turn(&tally, 1), BeforeTurn::Call { fallback: true, .. }));
    assert!(matches!(machine.before_turn(&tally, 101), BeforeTurn::Call { fallback: false, .. }));
}

#[test]
fn a_wait_that_would_outlast_the_run_ends_it_now() {
    let (mut machine, mut tally) = (machine(|s| s.limits.run_seconds = Some(60)), Tally::default());
    turn(&mut machine, &mut tally, limited(Some(600)), 0);
    assert_eq!(machine.before_turn(&tally, 1), BeforeTurn::Stop(RunEnd::CapReached));
}

#[test]
fn a_turn_gets_what_is_left_of_the_nearer_cap() {
    let mut machine = machine(|s| {
        (s.limits.run_tokens, s.limits.task_tokens, s.limits.run_seconds) =
            (Some(1000), Some(300), Some(90))
    });
    let mut tally = Tally::default();
    tally.spend(&Usage { input_tokens: 100, ..Usage::default() }, 0);
    let budget = Budget { cost_usd: None, tokens: Some(200), seconds: Some(60) };
    assert_eq!(machine.before_turn(&tally, 30), BeforeTurn::Call { fallback: false, budget });
    tally.spend(&Usage { output_tokens: 200, ..Usage::default() }, 0);
    assert_eq!(machine.exhausted(&tally).unwrap(), "the task reached its cap on tokens");
}

#[test]
fn the_same_failure_on_the_same_tree_is_not_tried_again() {
    let (machine, mut tally) = (machine(|_| {}), Tally { attempts: 1, ..Tally::default() });
    assert_eq!(machine.after_refusal(&mut tally, Some("a".into())), None);
    assert_eq!(machine.after_refusal(&mut tally, Some("b".into())), None);
    assert!(machine.after_refusal(&mut tally, Some("b".into())).is_some());
    assert_eq!(machine.after_refusal(&mut tally, None), None);
    assert_eq!(machine.after_refusal(&mut tally, None), None);
}

#[test]
fn only_parked_tasks_in_a_row_stop_the_run() {
    let mut machine = machine(|_| {});
    for _ in 0..5 {
        machine.parked();
        machine.parked();
        assert_eq!(machine.cap(0), None);
        machine.landed();
    }
    (0..3).for_each(|_| machine.parked());
    assert_eq!(machine.cap(0), Some(RunEnd::TooManyParked));
}

#[test]
fn a_lost_worker_is_free_until_it_keeps_happening() {
    let (mut machine, mut tally) = (machine(|_| {}), Tally::default());
    let mut lose = || turn(&mut machine, &mut tally, TurnEnd::Lost { detail: "gone".into() }, 0);
    (0..3).for_each(|_| assert_eq!(lose(), AfterTurn::Again("gone".into())));
    assert!(matches!(lose(), AfterTurn::Judge(Turned { cut_off: Some(_), .. })));
}

#[test]
fn workers_that_cannot_be_reached_never_cost_an_attempt() {
    let (mut machine, mut tally, mut now) = (machine(|_| {}), Tally::default(), 0);
    let end = |worked_before| TurnEnd::Unreached { worked_before, detail: "down".into() };
    for wait in [5, 10, 20] {
        for _ in 0..4 {
            let after = turn(&mut machine, &mut tally, end(true), now);
            assert_eq!(after, AfterTurn::Again("down".into()));
        }
        assert_eq!(machine.before_turn(&tally, now), BeforeTurn::WaitUntil(now + wait));
        now += wait;
    }
    assert_eq!(machine.calls, 0);
    let last = (0..4).map(|_| turn(&mut machine, &mut tally, end(false), now)).last();
    assert!(matches!(last, Some(AfterTurn::Fatal(why)) if why.contains("down")));
}
