//! The only place that reads settings: flags, `RBP_*` variables and `rbp-config.yaml`.

mod choices;
mod settings;

pub use choices::Grade;
pub(crate) use choices::{AgentName, Sandbox, StepSize, TestChanges, TrackerChoice};
pub(crate) use settings::*;
