//! Where tasks are stored: `bd`, or a JSONL file in its format. Stores only load and save.

mod backend;
mod bd;
mod bead;
mod board;
mod edges;
mod embedded;
mod import;
mod legacy;
mod lines;
mod mapping;
mod memory;
mod own_part;
mod owner;
mod record;
mod rollback;
mod shelter;
mod store;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use bead::Status;
pub(crate) use bead::{Bead, Facts, PlanFacts, Standing, Ui, Wait};
pub(crate) use board::Board;
pub use import::Imported;
pub(crate) use import::import;
pub(crate) use memory::InMemory;
pub(crate) use shelter::link_missing;

use crate::error::Result;
use crate::project::Project;

/// The tracker's folder, in the project's root.
pub(crate) const FOLDER: &str = ".beads";

/// bd 1.3 leaves this beside the folder.
pub(crate) const GATE_LOCK: &str = ".beads.gate.lock";

/// How ids start, unless the store insists on a prefix of its own.
const DEFAULT_PREFIX: &str = "rbp";

/// Opens the store that owns the project's tasks. Without `create`, a project that has none gets
/// one that loads nothing and creates nothing.
pub(crate) fn open(project: &Project, create: bool) -> Result<Box<dyn Tracker>> {
    let timeout = Duration::from_secs(project.settings.execution.tracker_timeout);
    Ok(Box::new(store::Store::open(project, bd::Launch::from_path(timeout), create)?))
}

pub(crate) trait Tracker: Send {
    /// Every bead, closed ones too, in a stable order. A store that fails is an error, never empty.
    fn load(&mut self) -> Result<Vec<Bead>>;

    /// Like [`Self::load`], but `None` where the store can tell cheaply that nobody else wrote.
    fn load_if_changed(&mut self) -> Result<Option<Vec<Bead>>>;

    /// Creates or updates these beads, keeping whatever else their records hold.
    fn save(&mut self, beads: &[Bead]) -> Result<()>;

    /// Before a turn: puts what [`Self::recover`] needs out of reach of `git stash`, `reset` and `clean`.
    fn shelter(&mut self) -> Result<()>;

    /// After a turn, or a kill in one: brings back a store that was removed, damaged or rolled back.
    /// It ends the shelter, so that what a person does to the tracker between turns stands.
    fn recover(&mut self) -> Result<()>;

    /// How the id of a new bead must start.
    fn id_prefix(&mut self) -> Result<String> {
        Ok(DEFAULT_PREFIX.to_owned())
    }

    /// Whether `id` belongs to a deleted bead, which bd 0.4x will not let another take.
    fn is_deleted(&self, _id: &str) -> bool {
        false
    }
}
