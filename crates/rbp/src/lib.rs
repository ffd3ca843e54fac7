//! What the binaries share: their flags and their output. Not an API; use the binaries.
#![doc(hidden)]

pub mod args;
pub mod chooser;
pub mod common;
pub mod convert;
pub mod looping;
pub mod mcp;
pub mod modes;
pub mod output;
pub mod page;
pub mod view;
pub mod watch;
