//! What rbp's tests share: temporary projects, scripted agents and a loopback model server.

mod drill;
mod model;
mod processes;
mod project;
mod run;
mod runners;
mod shell_suite;
mod tools;

pub use drill::{Chore, KillDrill};
pub use model::{INPUT_TOKENS, ModelServer, OUTPUT_TOKENS, Reply, Request};
pub use processes::{eventually, is_running};
pub use project::TestProject;
pub use run::Run;
pub use tools::{shared_file, tool};
