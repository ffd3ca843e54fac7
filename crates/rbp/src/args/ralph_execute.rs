use std::path::PathBuf;

use rbp_core::Format;

use super::looping::Looping;
use super::plan_input::format_parser;
use crate::common::Common;

/// Review a plan, import it, and work through its tasks
#[derive(clap::Parser, Debug)]
#[command(name = "ralph-execute", version, after_help = EXAMPLES)]
pub struct RalphExecute {
    /// A plan file, a name under specs/, or `-` for stdin [default: choose from specs/]
    pub file: Option<PathBuf>,
    /// Read the plan as this format, whatever it looks like
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(), ignore_case = true)]
    pub from: Option<Format>,
    /// Forecast the run and its stalls; call no agent and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Leave out the review by Codex
    #[arg(long)]
    pub skip_review: bool,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub looping: Looping,
}

const EXAMPLES: &str = "Examples:
  ralph-execute specs/auth.md --dry-run
  ralph-execute specs/auth.md
  ralph-execute docs/stories/1.2.story.md --agent codex --max-iterations 20

Exit: 0 done, 1 stopped with work left, 2 bad input or set-up,
      3 the rest waits for a person, 4 tampering.";
