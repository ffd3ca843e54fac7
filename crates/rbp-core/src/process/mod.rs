//! The only place that starts programs, and the one that ends them.

mod dialogue;
mod halt;
pub(crate) mod interrupt;
mod lines;
mod pipes;
mod program;
mod running;
mod table;
#[cfg(test)]
mod tests;
pub(crate) mod tree;

pub(crate) use dialogue::Dialogue;
pub(crate) use halt::Halt;
pub(crate) use lines::{Lines, Tail};
pub(crate) use pipes::wait_until;
pub(crate) use program::{Captured, Ending, Program, Stream};
