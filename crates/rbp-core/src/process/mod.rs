//! The only place that starts programs.

mod program;

pub(crate) use program::{Captured, Ending, Program, Stream};
