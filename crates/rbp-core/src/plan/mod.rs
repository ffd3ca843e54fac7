//! Text in, [`Plan`] out. One file a format; nothing here touches the disk.

mod model;

pub use model::{Check, Format, Plan, Probe, Task, Tier};
