//! `ralph-status --watch`: the state, logged at an interval.

use std::io::Write;
use std::time::Duration;

use jiff::Timestamp;
use rbp_core::{Exit, Overview, Project, Result, State};

use crate::{output, view};

#[derive(serde::Serialize)]
struct Logged<'a> {
    time: &'a str,
    #[serde(flatten)]
    overview: &'a Overview,
}

/// Prints a line every `interval`, until the work is complete or nobody reads.
pub fn log(project: &Project, interval: Duration, json: bool) -> Result<Exit> {
    let mut overview = project.status()?;
    loop {
        let time = format!("{:.0}", Timestamp::now());
        let line = match json {
            true => serde_json::to_string(&Logged { time: &time, overview: &overview }),
            false => Ok(output::plain(&format!("{time} {}", view::status::totals(&overview)))),
        };
        let read = line.is_ok_and(|line| writeln!(std::io::stdout(), "{line}").is_ok());
        if !read || overview.state == State::Complete {
            return Ok(Exit::Done);
        }
        overview = loop {
            std::thread::sleep(interval);
            // The tracker may be busy, or out of place for the length of a turn.
            match project.status() {
                Ok(overview) => break overview,
                Err(error) => output::warn(&error.to_string()),
            }
        };
    }
}
