//! Results as text for a terminal.
pub mod closing;
pub mod forecast;
pub mod plan;
pub mod progress;
pub mod sequence;
pub mod status;
pub mod verification;
