//! `--remote`, with a launcher that starts the worker in another folder and another home.

use rbp_testkit::{eventually, is_running};

use crate::guards::REHEARSING;
use crate::support::Crew;

/// `$JOB` counts from 1. The launcher's body runs the worker as `worker`.
const PRELUDE: &str = r#"echo "$RBP_TASK_ID $*" >> "$OUT/jobs"
JOB=$(($(wc -l < "$OUT/jobs")))
mkdir -p "$OUT/far" && cd "$OUT/far" || exit
worker() { HOME=$OUT/far ralph-attempt; }"#;

fn with_launcher(tasks: &[&str], agent: &str, launcher: &str) -> Crew {
    let crew = Crew::new(tasks, agent);
    crew.script(crew.outside("bin/launch"), &format!("{PRELUDE}\n{launcher}"));
    crew
}

const REMOTE: [&str; 2] = ["--remote", "launch"];

#[test]
fn a_plan_runs_on_a_worker_that_gets_everything_through_its_stdin() {
    let agent = r#"echo "$PWD $(cat draft) $(git log --format=%s | tail -1)" > "$OUT/$KEY.saw"
        echo "hello from $KEY"; chore; rm -f old; printf '\0\r\n\377' > "$KEY.bin"; ln -s src "$KEY.link""#;
    let crew = with_launcher(&["a", "b", "c a b"], agent, "echo Welcome; worker; echo Goodbye");
    crew.commit("old", "old\n");
    crew.write("draft", "draft");
    crew.work(&["--remote", "launch", "--jobs", "2"]).exits(0).says("hello from c");
    let saw = crew.out("c.saw");
    assert!(saw.contains("/far/.cache/rbp/remote/") && saw.ends_with(" draft Start\n"), "{saw}");
    assert!(crew.out("jobs").ends_with(&format!("{} ralph-attempt\n", crew.id("c"))));
    assert_eq!(std::fs::read(crew.root().join("c.bin")).unwrap(), b"\0\r\n\xff");
    assert!(!crew.has("old") && crew.has("c.link/c"));
    crew.sh("rm draft").exits(0);
    crew.assert_green_and_tidy();
}

#[test]
fn a_worker_with_a_cache_is_sent_only_what_it_lacks() {
    let launcher = r#"[ $JOB != 3 ] || rm -rf .cache; tee "$OUT/sent$JOB" | worker"#;
    let crew = with_launcher(&["a", "b a", "c b"], "chore", launcher);
    crew.sh("head -c 1000000 /dev/urandom > big && git add big && git commit -qm Big").exits(0);
    crew.work(&REMOTE).exits(0);
    let sent = ["out/sent1", "out/sent2", "out/sent3"]
        .map(|name| crew.outside(name).metadata().unwrap().len());
    assert!(sent[0] > 1_000_000 && sent[1] < 50_000 && sent[2] > 1_000_000, "{sent:?}");
}

#[test]
fn a_worker_that_is_lost_in_any_way_uses_up_no_attempt() {
    let launcher = r#"case $JOB in
        1) echo "connection refused" >&2; exit 255 ;;
        2) worker > result; head -c $(($(wc -c < result) - 40)) result ;;
        3) worker | LC_ALL=C tr P Q ;;
        *) worker ;;
    esac"#;
    // Only once the worker has ended does its output leave these launchers, so none hears its greeting.
    let crew = with_launcher(&["a"], "chore", launcher);
    let run = crew.work(&["--remote", "launch", "--max-attempts", "1"]).exits(0);
    run.says("connection refused").says("cut short").says("damaged");
    assert_eq!(crew.task("a")["attempts"], 1);
    crew.assert_green_and_tidy();
}

#[test]
fn what_a_worker_sends_back_is_gated_like_any_work() {
    let agent = r#"case $TURN in
        1) echo '  test_changes: allow' >> rbp-config.yaml; chore ;;
        *) echo false > tests/first.sh; echo "All tests pass." ;;
    esac"#;
    let crew = with_launcher(&["a"], agent, "worker");
    crew.work(&REMOTE).exits(3);
    assert!(crew.out("a.prompt2").contains("rbp-config.yaml"));
    assert_eq!(crew.git(&["log", "--format=%s"]), "Start");
    crew.assert_green_and_tidy();
}

#[test]
fn an_agent_can_rehearse_on_the_worker_after_setup_has_run_there() {
    let crew = with_launcher(&["a"], &format!(r#"cp built "$OUT"; {REHEARSING}"#), "worker");
    crew.configure("workspace:\n  setup: echo built > built\n");
    crew.work(&REMOTE).exits(0);
    assert_eq!([crew.out("a.heard"), crew.out("built")], ["1 0\n", "built\n"]);
    crew.assert_green_and_tidy();
    assert!(!crew.has("built"));
}

#[test]
fn remote_tests_run_every_tree_on_a_worker_and_outlast_a_lost_one() {
    let launcher = r#"[ $RBP_TASK_ID != tests ] || [ -e lost ] || { touch lost; exit 1; }; worker"#;
    let crew = with_launcher(&["a"], "chore", launcher);
    crew.commit("tests/first.sh", r#"echo "$PWD $(ls src)" >> "$OUT/tested""#);
    crew.work(&["--remote", "launch", "--remote-tests"]).exits(0);
    let tested = crew.out("tested");
    let places: Vec<_> = tested.lines().map(|line| line.rsplit('/').next().unwrap()).collect();
    assert_eq!(places, ["tests-1 ", "tests-1 a", "tests-1 "]);
    assert_eq!(crew.task("a")["evidence"], "red-green");
    crew.assert_green_and_tidy();
}

#[test]
fn a_cancelled_run_gets_its_work_back_and_a_killed_one_leaves_no_agent() {
    let agent = r#"[ $TURN = 1 ] && chore; [ $TURN = 3 ] || linger"#;
    let crew = with_launcher(&["a"], agent, "worker");
    let run = crew.start(&REMOTE);
    crew.lingering("a");
    crew.run("ralph-loop", &["--cancel"]).exits(0);
    run.finish().exits(143);
    crew.signal("a.pid");
    let run = crew.start(&REMOTE);
    let agent = crew.lingering("a");
    drop(run);
    eventually("the agent is gone", || !is_running(&agent));
    crew.work(&REMOTE).exits(0);
    assert_eq!(crew.read("src/a"), "a\n");
    crew.assert_green_and_tidy();
}

#[test]
fn a_shallow_clone_can_be_sent() {
    let crew = with_launcher(&["a"], "chore", "worker");
    crew.commit("second", "");
    crew.sh("git rev-parse HEAD > .git/shallow").exits(0);
    crew.work(&REMOTE).exits(0);
}

#[test]
fn a_launcher_that_cannot_work_stops_the_run_with_the_reason() {
    let crew = with_launcher(&["a"], "chore", "worker < /dev/null");
    crew.work(&["--remote", "no-such-launcher"]).exits(2).says("cannot start a worker");
    crew.work(&REMOTE).exits(2).says("the request on stdin is not valid");
    crew.work(&["--remote-tests"]).exits(2).says("--remote COMMAND");
    assert_eq!((crew.turns("a"), &crew.task("a")["status"]), (0, &"open".into()));
}

#[test]
fn an_outage_after_a_worker_has_answered_is_waited_out() {
    let launcher = r#"[ $JOB = 1 ] || { echo "no route to host" >&2; exit 255; }; worker"#;
    let crew = with_launcher(&["a", "b a"], "chore", launcher);
    let run = crew.start(&["--remote", "launch", "--max-attempts", "1"]);
    let is_waiting = || crew.read(".git/rbp/events.jsonl").contains("RBP:Waiting");
    eventually("the fifth job is lost", || crew.out("jobs").lines().count() >= 5);
    eventually("the loop waits", is_waiting);
    crew.run("ralph-loop", &["--cancel"]).exits(0);
    run.finish().exits(143).says("no route to host");
    assert_eq!(crew.task("b")["attempts"], 0);
}

#[test]
fn the_files_of_a_repository_that_the_agent_makes_on_the_worker_come_back() {
    let crew = with_launcher(&["a"], "chore; git init -q src", "worker");
    crew.work(&REMOTE).exits(0);
    assert_eq!(crew.git(&["ls-files", "src"]), "src/a");
}
