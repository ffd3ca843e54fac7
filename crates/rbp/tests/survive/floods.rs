//! Gigabytes of output, seen from the loop. Peaks are read from `/proc`, so these run on Linux.
#![cfg(target_os = "linux")]

use crate::night::Night;

const FLOOD: &str = "yes 'a line of output, of the usual length' | head -c 1000000000
    head -c 1000000000 /dev/zero | tr '\\0' x; echo; echo the end";

fn stays_small(night: &Night, agent: &str) {
    night.hook("post-commit", "grep VmHWM /proc/$LOOP/status >> \"$OUT/peaks\"");
    let run = night.work(agent, &[]).exits(0);
    let peaks = night.noted("peaks");
    let peaks: Vec<u64> = peaks.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    assert!(peaks.len() >= 2 && peaks.iter().all(|&kilobytes| kilobytes < 30_000), "{peaks:?}");
    assert!(run.stdout.len() < 1 << 20 && run.stderr.len() < 24 << 20);
    let prompt = night.noted("prompt");
    assert!(prompt.len() < 64 << 10 && prompt.contains("the end"));
    assert!(night.read(".beads/issues.jsonl").len() < 64 << 10);
    let megabytes = night.sh("du -sm .git/rbp | cut -f1").stdout.trim().parse::<u32>().unwrap();
    assert!(megabytes < 40, "{megabytes} MB of logs");
}

#[test]
fn an_agent_that_prints_gigabytes_with_and_without_newlines_leaves_every_process_small() {
    let note_peak = "grep VmHWM /proc/$PPID/status >> \"$OUT/peaks\"";
    let agent = format!("if once flood; then work wrong; {FLOOD}; {note_peak}; else work; fi");
    stays_small(&Night::of(&["a"]), &agent);
}

#[test]
fn a_test_that_prints_gigabytes_with_and_without_newlines_leaves_every_process_small() {
    let night = Night::of(&["a"]);
    let note_peak = "pid=$$; until grep -q ralph-attempt /proc/$pid/comm; do
        pid=$(grep PPid /proc/$pid/status | cut -f2); done; grep VmHWM /proc/$pid/status >> \"$OUT/peaks\"";
    night.note(
        "in-tests",
        &format!("if grep -qs wrong src/a && once flood; then {FLOOD}; {note_peak}; fi"),
    );
    stays_small(&night, "once wrong && work wrong || work");
}
