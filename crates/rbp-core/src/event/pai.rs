//! Where each version of PAI keeps its events, and by which zone it names the day's file.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::clock;
use crate::config::environment;
use crate::error::{Error, Result};

const SKILL: &str = "skills/Observability";

pub(super) struct Pai {
    /// Without PAI the folder is the one that its first version would read.
    pub installed: bool,
    folder: PathBuf,
    zone: Option<TimeZone>,
}

impl Pai {
    pub fn find() -> Result<Self> {
        let home = environment::path("HOME");
        // The skill's own settings set PAI_DIR too, to the folder that it reads in any case.
        let is_the_skills = |dir: &PathBuf| {
            home.as_ref().is_some_and(|home| *dir == home.join(".claude"))
                && dir.join(SKILL).is_dir()
                && !dir.join("observability").is_dir()
        };
        let pack = pai_dir()
            .or_else(|| Some(home.as_ref()?.join(".config/pai")).filter(|dir| dir.is_dir()))
            .filter(|dir| !is_the_skills(dir));
        if let Some(pack) = pack {
            return Ok(Self {
                installed: true,
                folder: pack.join("history/raw-outputs"),
                zone: None,
            });
        }
        let unset = || Error::new("neither HOME nor PAI_DIR is set, so events have no place");
        let claude = home.ok_or_else(unset)?.join(".claude");
        let skill = claude.join(SKILL).is_dir();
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

/// PAI sets the variable in a JSON file, where no shell expands it.
fn pai_dir() -> Option<PathBuf> {
    let dir = environment::path("PAI_DIR")?;
    let below = ["~", "$HOME", "${HOME}"].iter().find_map(|home| dir.strip_prefix(home).ok());
    match below {
        Some(below) => Some(environment::path("HOME")?.join(below)),
        None => Some(dir),
    }
}

/// The script that starts the dashboard, where PAI has one.
pub(super) fn manager() -> Option<PathBuf> {
    let claude = environment::path("HOME").map(|home| home.join(".claude"));
    let folders = [pai_dir(), claude].into_iter().flatten();
    folders
        .flat_map(|dir| ["observability", SKILL].map(|name| dir.join(name)))
        .map(|dir| dir.join("manage.sh"))
        .find(|script| script.is_file())
}
