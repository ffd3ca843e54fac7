//! Where tasks are stored: `bd`, or a JSONL file in its format. Stores only load and save.

mod bead;

pub use bead::Status;
pub(crate) use bead::{Bead, Facts, PlanFacts, Standing, Ui, Wait};

use crate::error::Result;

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
    fn recover(&mut self) -> Result<()>;
}
