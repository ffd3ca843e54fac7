//! Watching processes that a test has started.

use std::process::Command;
use std::time::{Duration, Instant};

/// Whether `pid` is a live process. A zombie that nobody has reaped yet is not.
pub fn is_running(pid: &str) -> bool {
    let state = if cfg!(target_os = "linux") {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        stat.rsplit(')').next().unwrap_or_default().to_owned()
    } else {
        let listed = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap();
        String::from_utf8_lossy(&listed.stdout).into_owned()
    };
    state.trim().chars().next().is_some_and(|state| state != 'Z')
}

/// Waits for `condition`, and fails the test if it has not held within a minute.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
