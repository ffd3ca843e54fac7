//! Results as text for a terminal.
pub mod plan;
pub mod sequence;
pub mod status;
