//! The library behind rbp's tools. It prints nothing and reads no flags.
//!
//! `docs/architecture.md` gives each module a sentence. Only what is exported here is public.

mod agent;
mod attempt;
mod checkout;
mod config;
mod error;
mod event;
mod files;
mod gate;
mod git;
mod graph;
mod hooks;
mod install;
mod plan;
mod plan_file;
mod planner;
mod preflight;
mod process;
mod project;
mod proof;
mod report;
mod run;
mod schemas;
mod sequencer;
mod specs;
mod sprint;
mod status;
mod suite;
mod text;
mod tracker;
mod validate;

pub use agent::Usage;
pub use attempt::serve_attempt;
pub use config::Grade;
pub use error::{Error, Exit, Result};
pub use event::{Emitter, Event, GoalResult, NextStep, Reader, RunEnd, Sink, Stream, Summary};
pub use hooks::{ActiveTask, Outlook, refuse_tool_call};
pub use install::{FileAction, FileChange, InstallOptions};
pub use plan::{Check, Format, Plan, Probe, Reading, Task, Tier};
pub use plan_file::PlanInput;
pub use planner::SetUp;
pub use project::{Options, Project};
pub use report::Reporter;
pub use run::{
    ActiveRun, Chat, ChatTask, CloseRequest, Closing, ClosingStep, Decision, Forecast,
    ForecastCommand, ForecastTask, Goal, Healed, LoopRequest, NextTask, Pruned, Replay, Snapshot,
    Stall, SuiteNow, Verification, VerifiedProof, VerifyRequest,
};
pub use schemas::schemas;
pub use sequencer::{Phase, PhaseTask, Sequence};
pub use sprint::Drafted;
pub use status::{Overview, State, TaskStatus};
pub use tracker::{Imported, Status};
pub use validate::{Finding, Level, Validation, validate};
