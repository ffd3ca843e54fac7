use std::path::PathBuf;

use super::looping::AgentChoice;
use crate::common::Common;

/// Turn requirements into a spec, with up to three fresh agents and rbp's parser between them
#[derive(clap::Parser, Debug)]
#[command(name = "ralph-plan", version, after_help = EXAMPLES)]
pub struct RalphPlan {
    /// The requirements, in any words; `-` or nothing reads stdin
    #[arg(value_name = "FILE|-")]
    pub file: Option<PathBuf>,
    /// Propose a backlog from the code, as plans/prd.json
    #[arg(long, conflicts_with = "file")]
    pub setup: bool,
    /// Call no agent: write plans/prd.json and plans/progress.txt empty, where they are missing
    #[arg(long, conflicts_with = "file")]
    pub no_generate: bool,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten, next_help_heading = "The agent")]
    pub agent: AgentChoice,
}

const EXAMPLES: &str = "Examples:
  ralph-plan requirements.md
  ralph-plan requirements.md | spec-to-beads - | ralph-loop -
  ralph-plan --setup --agent codex

Exit: 0 a plan was made, 1 none was, 2 bad set-up, 3 an agent is blocked.";
