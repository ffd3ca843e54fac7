//! The end of an attempt's log, as text that is safe to show.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use crate::project::Project;
use crate::{agent, event, files, run, text};

/// Most of an agent CLI's log is tool output, which is not shown.
const READ: u64 = 256 << 10;
const SHOWN: usize = 16 << 10;

pub(super) fn agent(project: &Project, task: &str, attempt: u32) -> String {
    let log = file(project, task, attempt, "agent").and_then(end_of);
    shown(&agent::retell(&log.unwrap_or_default()))
}

pub(super) fn tests(project: &Project, task: &str, attempt: u32) -> String {
    shown(&file(project, task, attempt, "tests").and_then(end_of).unwrap_or_default())
}

/// Of the run on base or on any attempt, whichever was written last.
pub(super) fn latest_tests(project: &Project, task: &str) -> String {
    let latest = file(project, task, 0, "tests").and_then(|base| {
        let logs = files::entries(base.parent()?);
        let logs = logs.filter(|log| log.to_string_lossy().ends_with("-tests.log"));
        logs.max_by_key(|log| log.metadata().and_then(|log| log.modified()).ok())
    });
    shown(&latest.and_then(end_of).unwrap_or_default())
}

fn file(project: &Project, task: &str, attempt: u32, what: &str) -> Option<PathBuf> {
    Some(run::log_file(project.state.as_ref()?, task, attempt, what))
}

fn end_of(path: PathBuf) -> Option<String> {
    let skipped =
        path.symlink_metadata().ok().filter(|file| file.is_file())?.len().saturating_sub(READ);
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(skipped)).ok()?;
    file.take(READ).read_to_end(&mut bytes).ok()?;
    let log = String::from_utf8_lossy(&bytes);
    Some(if skipped > 0 { whole_lines(&log) } else { &log }.to_owned())
}

/// Secrets are taken out before the last cut, which could part one from its name.
fn shown(log: &str) -> String {
    let clean = event::redact(&text::without_escapes(log));
    match text::tail(&clean, SHOWN) {
        end if end.len() < clean.len() => {
            format!("[earlier output is left out]\n{}", whole_lines(end))
        }
        all => all.to_owned(),
    }
}

/// Without the first line, which was cut, unless it is the only one.
fn whole_lines(end: &str) -> &str {
    end.split_once('\n').map(|(_, rest)| rest).filter(|rest| !rest.is_empty()).unwrap_or(end)
}
