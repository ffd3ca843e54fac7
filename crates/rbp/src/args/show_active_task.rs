use crate::common::Common;

/// Show the task in hand and how far the work is; Claude Code's SessionStart hook
#[derive(clap::Parser, Debug)]
#[command(name = "show-active-task", version, after_help = EXAMPLES)]
pub struct ShowActiveTask {
    /// Be the PreToolUse hook instead: exit 2 if the tool call on stdin would close a bead
    #[arg(long)]
    pub pre_tool_use: bool,
    #[command(flatten)]
    pub common: Common,
}

const EXAMPLES: &str = "Examples:
  show-active-task
  show-active-task | jq -r .task.id";
