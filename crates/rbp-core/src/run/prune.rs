//! Removing old logs and saved refs, but never the only copy of anything.

use std::collections::HashSet;
use std::fs;

use serde::Serialize;

use super::monitor::modified;
use super::session::{Session, now};
use super::shelving::shelf;
use crate::checkout::{SAVED, saved_at};
use crate::error::{OrCannot, Result};
use crate::event::{RunEnd, Sink};
use crate::project::Project;
use crate::tracker::Status;
use crate::{files, text};

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    pub version: u32,
    /// How many logs were removed.
    pub logs: usize,
    /// The refs that were removed.
    pub refs: Vec<String>,
    /// Refs that are old enough, but hold a version of a file that is on no branch and not on disk.
    pub kept: Vec<String>,
}

impl Project {
    /// Removes what is at least `days` old. The logs and work of tasks that are not closed stay.
    pub fn prune(&self, days: u32, sink: &dyn Sink) -> Result<Pruned> {
        let mut session = Session::open(self, sink, "ralph-loop --prune")?;
        let before = now() - i64::from(days) * 86_400;
        let pruned = session.prune_refs(before).and_then(|pruned| {
            Ok(Pruned { version: 1, logs: session.prune_logs(before)?, ..pruned })
        });
        session.close(RunEnd::AllComplete).and(pruned)
    }
}

impl Session<'_> {
    fn closed_ids(&self) -> impl Iterator<Item = &str> {
        self.board.iter().filter(|bead| bead.status == Status::Closed).map(|bead| bead.id.as_str())
    }

    fn prune_logs(&self, before: i64) -> Result<usize> {
        let mut removed = 0;
        for id in self.closed_ids() {
            let folder = self.state.join("logs").join(text::file_safe(id));
            for log in files::entries(&folder) {
                if log.is_file() && modified(&log).is_some_and(|time| time <= before) {
                    fs::remove_file(&log).or_cannot("remove", &log)?;
                    removed += 1;
                }
            }
            let _ = fs::remove_dir(&folder);
        }
        Ok(removed)
    }

    fn prune_refs(&mut self, before: i64) -> Result<Pruned> {
        let (on_disk, repo) = (self.checkout.snapshot()?, &self.checkout.repo);
        let mut old = repo.refs_under(SAVED)?;
        old.retain(|name| saved_at(name).is_some_and(|time| time <= before));
        old.extend(self.closed_ids().map(shelf).filter(|name| self.shelved.contains(name)));
        let held = old.iter().map(|name| repo.blobs_beyond(name, &on_disk));
        let held = held.collect::<Result<Vec<_>>>()?;
        let all: HashSet<_> = held.iter().flatten().cloned().collect();
        let unique = repo.found_nowhere_else(all, &on_disk)?;
        let mut pruned = Pruned::default();
        for (name, blobs) in old.into_iter().zip(held) {
            let is_only_copy = blobs.iter().any(|blob| unique.contains(blob));
            if is_only_copy { pruned.kept.push(name) } else { pruned.refs.push(name) }
        }
        self.clear_shelves(&pruned.refs)?;
        Ok(pruned)
    }
}
