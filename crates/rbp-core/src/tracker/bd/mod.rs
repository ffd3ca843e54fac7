//! The real `bd` as a backend: `bd export` reads, and `bd import` writes.

mod init;
mod launch;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(super) use launch::Launch;
use serde::Deserialize;

use super::DEFAULT_PREFIX;
use super::lines::Lines;
use super::owner::{EMBEDDED_DOLT, Engine, names_in};
use super::record::{CLOSED, Record};
use super::store::{Backend, Change, Outcome, Stamp};
use crate::error::{Error, Result};

/// bd 0.4x imports no longer line.
const SQLITE_LINE_LIMIT: usize = 64 << 10;

pub(super) struct Bd {
    launch: Launch,
    folder: PathBuf,
    engine: Engine,
}

/// What `bd import --json` says of the rows that it left as they were.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ImportReport {
    stale_skipped_ids: Vec<String>,
    tie_kept_local_ids: Vec<String>,
}

impl Bd {
    pub fn new(launch: &Launch, folder: &Path, engine: Engine) -> Result<Self> {
        if !launch.is_installed() {
            return Err(Error::new(format!("bd owns {}, but is not on PATH", folder.display()))
                .help("install Beads from https://github.com/gastownhall/beads"));
        }
        Ok(Self { launch: launch.clone(), folder: folder.to_owned(), engine })
    }

    fn run(&self, args: &[&str], input: &str) -> Result<String> {
        // bd would go on looking, and might find another project's tasks in a folder above.
        if !self.folder.is_dir() {
            return Err(Error::new(format!("{} has vanished", self.folder.display())));
        }
        self.launch.run(&self.folder, args, input)
    }

    fn import(&self, jsonl: &str) -> Result<Outcome> {
        if self.engine == Engine::Sqlite {
            return self.run(&["import"], jsonl).map(|_| Outcome::Written);
        }
        // Dolt releases before 1.0.3 take only a path.
        let output = self.run(&["import", "/dev/stdin", "--json"], jsonl)?;
        let report: ImportReport = serde_json::from_str(&output).unwrap_or_default();
        let won = report.stale_skipped_ids.is_empty() && report.tie_kept_local_ids.is_empty();
        Ok(if won { Outcome::Written } else { Outcome::Overtaken })
    }

    /// bd 0.4x imports a close reason only with a new record.
    fn add_close_reasons(&self, changed: &[Change]) -> Result<()> {
        let read = |line: &str| serde_json::from_str::<Record>(line).ok();
        let mut ids_by_reason: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for change in changed {
            if let (Some(old), Some(new)) =
                (change.old.as_deref().and_then(read), read(&change.new))
                && new.status == CLOSED
                && new.close_reason != old.close_reason
            {
                ids_by_reason.entry(new.close_reason.replace('\0', " ")).or_default().push(new.id);
            }
        }
        for (reason, ids) in ids_by_reason {
            let reason = format!("--reason={reason}");
            let mut args = vec!["close", "--force", &reason, "--"];
            args.extend(ids.iter().map(String::as_str));
            self.run(&args, "")?;
        }
        Ok(())
    }
}

impl Backend for Bd {
    fn name(&self) -> String {
        "bd export".to_owned()
    }

    fn is_file(&self) -> bool {
        false
    }

    fn stamp(&self) -> Option<Stamp> {
        let stat = |file: PathBuf| fs::metadata(file).ok();
        match self.engine {
            Engine::Sqlite => {
                let names = names_in(&self.folder).ok()?;
                let data =
                    names.iter().filter(|name| name.ends_with(".db") || name.ends_with("-wal"));
                let stats = data.filter_map(|name| stat(self.folder.join(name)));
                let facts =
                    stats.filter(|s| s.len() > 0).map(|s| (s.ino(), s.len(), s.modified().ok()));
                Some(Stamp::of(facts.collect::<Vec<_>>()))
            }
            // Dolt only ever appends, and reading touches its files without making them longer.
            Engine::EmbeddedDolt => {
                let top = self.folder.join(EMBEDDED_DOLT);
                let mut sizes = Vec::new();
                for chunks in
                    names_in(&top).ok()?.iter().map(|name| top.join(name).join(".dolt/noms"))
                {
                    for name in names_in(&chunks).unwrap_or_default() {
                        sizes.push((stat(chunks.join(&name))?.len(), name));
                    }
                }
                (!sizes.is_empty()).then(|| Stamp::of(sizes))
            }
            Engine::DoltServer | Engine::DoltClone => None,
        }
    }

    fn read(&self) -> Result<String> {
        self.run(&["export"], "")
    }

    fn write(&self, _all: &Lines, changed: &[Change]) -> Result<Outcome> {
        let sqlite = self.engine == Engine::Sqlite;
        if sqlite && let Some(long) = changed.iter().find(|c| c.new.len() >= SQLITE_LINE_LIMIT) {
            let title = serde_json::from_str::<Record>(&long.new).unwrap_or_default().title;
            return Err(Error::new(format!(
                "{title:?} is over the 64 KiB that this bd can import"
            ))
            .help("shorten its text, or use bd 1.0 or later"));
        }
        let outcome = self.import(&Change::jsonl(changed))?;
        if sqlite {
            self.add_close_reasons(changed)?;
        }
        Ok(outcome)
    }

    fn id_prefix(&self, _all: &Lines) -> Result<String> {
        // Dolt takes any prefix, and a fixed one gives a plan the same ids in every clone.
        if self.engine != Engine::Sqlite {
            return Ok(DEFAULT_PREFIX.to_owned());
        }
        let answer = self.run(&["config", "get", "issue_prefix"], "")?;
        let prefix = answer.trim();
        let is_set = !prefix.is_empty() && !prefix.contains(' ');
        Ok(if is_set { prefix } else { DEFAULT_PREFIX }.to_owned())
    }
}
