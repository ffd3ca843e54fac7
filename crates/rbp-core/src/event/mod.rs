//! The one stream that progress text, the PAI file, notifications and the page all read.

mod kinds;

pub use kinds::{Event, NextStep, RunEnd, Summary};

/// A reader of the event stream. A sink that fails never stops the run.
pub trait Sink: Sync {
    fn emit(&self, event: &Event);
}
