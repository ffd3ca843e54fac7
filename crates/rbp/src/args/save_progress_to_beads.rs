use crate::common::Common;

/// Write a checkpoint to the task in hand and to progress.txt; Claude Code's PreCompact hook
#[derive(clap::Parser, Debug)]
#[command(name = "save-progress-to-beads", version, after_help = EXAMPLES)]
pub struct SaveProgressToBeads {
    #[command(flatten)]
    pub common: Common,
}

const EXAMPLES: &str = "Examples:
  save-progress-to-beads
  RBP_TASK_ID=app-7 save-progress-to-beads";
