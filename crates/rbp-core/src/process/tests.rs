use std::time::{Duration, Instant};

use rbp_testkit::{eventually, is_running};

use super::{Ending, Lines, Program, Tail, table};

const BRIEF: Duration = Duration::from_millis(300);

#[test]
fn input_larger_than_a_pipe_comes_back_whole() {
    let input = "0123456789".repeat(100_000);
    let captured = Program::shell("cat; echo aside >&2; exit 3").stdin(&*input).capture().unwrap();
    assert!(captured.stdout == input.as_bytes());
    assert_eq!((captured.ending, &*captured.stderr), (Ending::Exited(3), &b"aside\n"[..]));
}

#[test]
fn a_background_child_that_writes_for_ever_stalls_nothing() {
    let captured = Program::shell("echo first; yes >&2 & sleep 0.05").capture().unwrap();
    assert_eq!((captured.ending, &*captured.stdout), (Ending::Exited(0), &b"first\n"[..]));
}

#[test]
fn a_program_that_closes_its_pipes_still_times_out() {
    let program = Program::shell("exec >&- 2>&-; sleep 600").timeout(BRIEF);
    assert_eq!(program.capture().unwrap().ending, Ending::TimedOut);
}

#[test]
fn a_silent_program_is_ended() {
    let program = Program::shell("sleep 600").silence(BRIEF).timeout(Duration::MAX);
    assert_eq!(program.capture().unwrap().ending, Ending::Silent);
}

#[test]
fn a_watcher_can_end_the_program_and_still_reads_its_last_words() {
    let mut seen = Vec::new();
    let script = "trap 'echo bye; exit' TERM; echo hello; while :; do sleep 0.1 & wait; done";
    let ending = Program::shell(script).watch(&mut |_, bytes| {
        seen.extend_from_slice(bytes);
        Some(Instant::now())
    });
    assert_eq!((ending, &*seen), (Ok(Ending::Stopped), &b"hello\nbye\n"[..]));
}

#[test]
fn a_supervised_programs_group_ends_with_it() {
    let captured = Program::shell("sleep 600 & printf $!").supervised().capture().unwrap();
    let pid = String::from_utf8(captured.stdout).unwrap();
    assert!(pid.parse::<u32>().is_ok());
    eventually("the child has gone", || !is_running(&pid));
}

#[test]
fn a_missing_program_is_named() {
    let error = Program::new("no-such-program").capture().err().unwrap();
    assert!(error.message().starts_with("cannot run no-such-program"));
}

#[test]
fn lines_are_the_same_however_the_stream_is_cut() {
    let stream = "één\r\n\n0123456789abc\nlast".as_bytes();
    for size in 1..=stream.len() {
        let (mut lines, mut seen) = (Lines::new(10), Vec::new());
        let mut keep = |line: &str| seen.push(line.to_owned());
        stream.chunks(size).for_each(|piece| lines.push(piece, &mut keep));
        lines.finish(&mut keep);
        assert_eq!(seen, ["één", "", "0123456789", "last"]);
    }
}

#[test]
fn a_tail_is_the_last_bytes() {
    let mut tail = Tail::new(4);
    ["abc", "defghijkl", "m"].iter().for_each(|piece| tail.push(piece.as_bytes()));
    assert_eq!(tail.text(), "jklm");
}

#[test]
fn a_listing_by_ps_gives_the_live_processes_and_their_marks() {
    let listing = "  10     1    10 Ss   node server.js HOME=/h MARK=1\n  11    10    10 Z    (sh)\n\
        12    10    10 R    /bin/ps -axwwE MARK=1\n  13    10     9 S+   sleep 5\n";
    let read = table::parse_ps(listing, "MARK=");
    let read: Vec<_> = read.iter().map(|p| (p.pid, p.parent, p.group, p.marked)).collect();
    assert_eq!(read, [(10, 1, 10, true), (13, 10, 9, false)]);
}
