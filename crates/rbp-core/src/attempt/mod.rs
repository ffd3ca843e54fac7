//! One agent turn or one suite run, in a process of its own that owns all that it starts.
//!
//! [`Worker`] is the caller's side, [`serve_attempt`] is `ralph-attempt`'s, and `wire` is what
//! passes between them. `tmux` shows a turn in a window, and `remote` takes one to another machine.

mod confine;
mod lock;
mod output;
mod remote;
mod serve;
#[cfg(test)]
mod tests;
mod tmux;
mod wire;
mod worker;

pub(crate) use confine::Confinement;
pub(crate) use lock::wait_for_workers;
pub(crate) use remote::Remote;
pub use serve::serve_attempt;
pub(crate) use tmux::{Tmux, Window};
pub(crate) use worker::Worker;
