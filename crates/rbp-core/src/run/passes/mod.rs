//! The optional passes over work that the gate has accepted. Each can hold work back; none can close a task.

mod aside;
mod build;
mod cleanup;
mod markers;
mod review;

use super::claiming::Held;
use super::journal::{Job, Turned};
use super::session::Session;
use crate::config::Passes;
use crate::error::Result;
use crate::event::Event;
use crate::gate::Examined;
use crate::proof::{Pass, PassRecord};

pub(super) use review::reviewer;

/// What a pass records, or else what the agent is to mend.
type Found<T = PassRecord> = std::result::Result<T, String>;

pub(super) fn is_on(settings: &Passes, pass: Pass) -> bool {
    let own = match pass {
        Pass::Markers => settings.markers,
        Pass::Build => settings.build,
        Pass::Review => settings.review,
        Pass::Cleanup => settings.cleanup,
    };
    own.unwrap_or(settings.thorough)
}

impl Session<'_> {
    /// Runs the passes that are on, cheapest first. A clean-up that is kept replaces `examined`.
    pub(super) fn passes(
        &mut self,
        job: &Job,
        held: &mut Held,
        turned: &Turned,
        examined: &mut Examined,
    ) -> Result<Found<Vec<PassRecord>>> {
        // A parent or a plan has no changes of its own, and its tasks have had their passes.
        if examined.changes.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let all = [Pass::Markers, Pass::Build, Pass::Review, Pass::Cleanup];
        self.run_passes(&all, job, held, turned, examined)
    }

    fn run_passes(
        &mut self,
        passes: &[Pass],
        job: &Job,
        held: &mut Held,
        turned: &Turned,
        examined: &mut Examined,
    ) -> Result<Found<Vec<PassRecord>>> {
        let (settings, mut records) = (&self.project.settings.passes, Vec::new());
        for &pass in passes.iter().filter(|&&pass| is_on(settings, pass)) {
            self.emit(Event::TaskProgress {
                iteration: self.machine.calls,
                task_id: job.id().to_owned(),
                status: format!("pass_{pass}"),
            });
            let found = match pass {
                Pass::Markers => self.find_markers(examined)?,
                Pass::Build => self.build_afresh(job, held, examined)?,
                Pass::Review => self.review(job, held, examined)?,
                Pass::Cleanup => Ok(self.clean_up(job, held, turned, examined)?),
            };
            match found {
                Ok(record) => records.push(record),
                Err(objection) => return Ok(Err(objection)),
            }
        }
        Ok(Ok(records))
    }
}
