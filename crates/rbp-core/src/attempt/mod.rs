//! One agent turn or one suite run, in a process of its own that owns all that it starts.
//!
//! [`Worker`] is the caller's side, [`serve_attempt`] is `ralph-attempt`'s, and `wire` is what
//! passes between them.

mod confine;
mod lock;
mod output;
mod serve;
#[cfg(test)]
mod tests;
mod tmux;
mod wire;
mod worker;

pub(crate) use confine::Confinement;
pub(crate) use lock::wait_for_workers;
pub use serve::serve_attempt;
pub(crate) use tmux::{Tmux, Window};
pub(crate) use worker::Worker;
