//! What rbp's tests share: temporary projects, scripted agents and a loopback model server.

mod project;
mod run;
mod tools;

pub use project::TestProject;
pub use run::Run;
pub use tools::{shared_file, tool};
