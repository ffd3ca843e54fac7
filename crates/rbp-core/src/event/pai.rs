//! Where each version of PAI keeps its events, and by which zone it names the day's file.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::clock;
use crate::config::environment;
use crate::error::{Error, Result};

pub(super) struct Pai {
    /// Without PAI the folder is the one that its first version would read.
    pub installed: bool,
    folder: PathBuf,
    zone: Option<TimeZone>,
}

impl Pai {
    pub fn find() -> Result<Self> {
        let home = environment::path("HOME");
        let pack = environment::path("PAI_DIR")
            .map(|dir| match (dir.strip_prefix("~"), &home) {
                // PAI sets the variable in a JSON file, where no shell expands it.
                (Ok(below), Some(home)) => home.join(below),
                _ => dir,
            })
            .or_else(|| Some(home.as_ref()?.join(".config/pai")).filter(|dir| dir.is_dir()));
        if let Some(pack) = pack {
            return Ok(Self {
                installed: true,
                folder: pack.join("history/raw-outputs"),
                zone: None,
            });
        }
        let unset = || Error::new("neither HOME nor PAI_DIR is set, so events have no place");
        let claude = home.ok_or_else(unset)?.join(".claude");
        let skill = claude.join("skills/Observability").is_dir();
        let history = ["History", "history"].map(|name| claude.join(name).join("raw-outputs"));
        let [capital, lower] = &history;
        let existing = history.iter().find(|folder| folder.is_dir());
        Ok(Self {
            installed: skill || existing.is_some() || claude.join("observability").is_dir(),
            folder: if existing == Some(capital) { capital.clone() } else { lower.clone() },
            zone: skill.then(clock::pacific),
        })
    }

    /// The file that the dashboard follows at `time`.
    pub fn file(&self, time: Timestamp) -> Result<PathBuf> {
        let zone = match (environment::variable("TIME_ZONE"), &self.zone) {
            (Some(name), _) => clock::named(&name).ok_or_else(|| {
                Error::new(format!("TIME_ZONE names no known time zone: {name}"))
                    .help("use a name such as America/Los_Angeles")
            })?,
            (None, Some(zone)) => zone.clone(),
            (None, None) => clock::local(),
        };
        let day = time.to_zoned_datetime(zone);
        Ok(self.folder.join(day.strftime("%Y-%m/%Y-%m-%d_all-events.jsonl").to_string()))
    }
}

/// The script that starts the dashboard, where PAI has one.
pub(super) fn manager() -> Option<PathBuf> {
    let claude = environment::path("HOME").map(|home| home.join(".claude"));
    let folders = [environment::path("PAI_DIR"), claude].into_iter().flatten();
    folders
        .flat_map(|dir| ["observability", "skills/Observability"].map(|name| dir.join(name)))
        .map(|dir| dir.join("manage.sh"))
        .find(|script| script.is_file())
}
