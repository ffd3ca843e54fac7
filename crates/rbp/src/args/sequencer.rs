use std::num::NonZeroUsize;

use crate::common::Common;

/// Split a plan's tasks, or a task's subtasks, into phases in dependency order
#[derive(clap::Parser, Debug)]
#[command(name = "sequencer", version, after_help = EXAMPLES)]
pub struct Sequencer {
    /// A bead's id or a task's key; `-` reads plan JSON from stdin
    pub id: String,
    /// Tasks in a phase [default: execution.phase_size, or 5]
    #[arg(value_parser = size)]
    pub size: Option<NonZeroUsize>,
    #[command(flatten)]
    pub common: Common,
}

fn size(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "a phase holds 1 task or more")
}

const EXAMPLES: &str = "Examples:
  sequencer task-002 3
  spec-to-beads --dry-run specs/auth.md | sequencer - | jq '.phases'";
