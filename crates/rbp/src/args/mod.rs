//! Each tool's flags, kept apart from its `main` so that man pages and completions can be made from them.
pub mod emit_event;
pub mod ralph_attempt;
