use super::looping::Testing;
use crate::common::Common;

/// Serve the gate to a chat agent, as MCP tools on stdin and stdout
#[derive(clap::Parser, Debug)]
#[command(name = "rbp-mcp", version, after_help = EXAMPLES)]
pub struct RbpMcp {
    /// Act as Claude Code's Stop hook: keep the chat going while its task is unproved
    #[arg(long)]
    pub stop_hook: bool,
    #[command(flatten)]
    pub testing: Testing,
    #[command(flatten)]
    pub common: Common,
}

const EXAMPLES: &str = "Examples:
  rbp-install --mcp     # registers the server and the hook for Claude Code
  codex mcp add rbp -- rbp-mcp

Tools: next_task, sense, snapshot, heal, accept, verify_trace.";
