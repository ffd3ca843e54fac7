//! The prompt, and one file an agent CLI.

mod turn;

pub use turn::Usage;
pub(crate) use turn::{Agent, AgentOutcome, Turn, TurnEnd};
