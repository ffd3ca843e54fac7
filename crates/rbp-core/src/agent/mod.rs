//! The prompt, and one file an agent CLI.

mod claude;
mod cli;
mod codex;
mod command;
mod copilot;
mod failure;
mod gemini;
mod opencode;
mod progress;
mod prompt;
mod reader;
mod retell;
#[cfg(test)]
mod tests;
mod tiers;
mod turn;

pub(crate) use cli::{CommandLine, check, chosen, command_line};
pub(crate) use prompt::{DEFAULT_PROMPT, Prompt, PromptTask, tagged};
pub(crate) use reader::Reader;
pub(crate) use retell::retell;
pub use turn::Usage;
pub(crate) use turn::{Agent, AgentOutcome, Turn, TurnEnd};
