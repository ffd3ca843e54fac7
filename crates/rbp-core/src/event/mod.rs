//! The one stream that progress text, the PAI file, notifications and the page all read.

mod append;
mod clock;
mod dashboard;
mod emitter;
mod envelope;
mod functions;
mod kinds;
mod pai;
pub(crate) mod progress;
mod redact;
mod secrets;
mod stream;

pub(crate) use clock::stamp;
pub use emitter::Emitter;
pub(crate) use envelope::Envelope;
pub use kinds::{Event, GoalResult, NextStep, RunEnd, Summary};
pub(crate) use progress::tail as progress_tail;
pub(crate) use redact::redact;
pub(crate) use stream::HISTORY_FILES;
pub use stream::{Reader, Stream};

/// A reader of the event stream. A sink that fails never stops the run.
pub trait Sink: Sync {
    fn emit(&self, event: &Event);
}
