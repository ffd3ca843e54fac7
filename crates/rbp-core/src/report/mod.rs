//! What the status page and the summary for a pull request show. It only reads.

mod detail;
mod history;
mod logs;
mod markdown;
mod overview;
mod records;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Serialize;

use self::detail::Detail;
use self::overview::Report;
use self::records::Records;
use crate::error::Result;
use crate::project::Project;

/// The diffs and logs in one file take no more bytes than this, together.
const EXCERPTS_LIMIT: usize = 16 << 20;

/// Reports on a project as often as it is asked, and reads again only what has changed.
///
/// The data is for rbp's own page, and its shape is not promised; [`Project::status`] is.
pub struct Reporter {
    records: Records,
}

#[derive(Serialize)]
struct Whole {
    #[serde(flatten)]
    report: Report,
    details: BTreeMap<String, Detail>,
    /// When it was made, if a run was going on, so that what it shows is already past.
    as_of: Option<i64>,
}

impl Project {
    pub fn reporter(&self) -> Result<Reporter> {
        Records::open(self).map(|records| Reporter { records })
    }
}

impl Reporter {
    /// What needs a person, every task, the attempts of each run, and what is being written now.
    pub fn overview(&mut self) -> impl Serialize + use<> {
        self.records.refresh();
        Report::of(&self.records)
    }

    /// One task's proof, diff and logs; `None` if there is no such bead.
    pub fn task(&mut self, id: &str) -> Option<impl Serialize + use<>> {
        self.records.refresh();
        let mut detail = Detail::of(&self.records, self.records.board.get(id)?);
        detail.add_excerpts(&self.records, id);
        Some(detail)
    }

    /// The overview, with every task under `details`.
    pub fn whole(&self) -> impl Serialize + use<> {
        let (records, report) = (&self.records, Report::of(&self.records));
        // What needs a person is served first, should the room run out.
        let first = report.attention.iter().filter_map(|step| step.task_id.as_deref());
        let beads = first.filter_map(|id| records.board.get(id)).chain(records.board.iter());
        let (mut details, mut used) = (BTreeMap::new(), 0);
        for bead in beads {
            details.entry(bead.id.clone()).or_insert_with(|| {
                let mut detail = Detail::of(records, bead);
                if used < EXCERPTS_LIMIT {
                    used += detail.add_excerpts(records, &bead.id);
                } else {
                    detail.notices.push("This file had no room left for the diff and logs.".into());
                }
                detail
            });
        }
        let as_of = records.run.as_ref().map(|_| jiff::Timestamp::now().as_millisecond());
        Whole { report, details, as_of }
    }

    /// A summary for a pull request.
    pub fn markdown(&self) -> String {
        markdown::summary(&Report::of(&self.records), &self.records)
    }
}
