use super::looping::Testing;
use crate::common::Common;

/// Run the gate on one task, and close it only if the evidence holds
#[derive(clap::Parser, Debug)]
#[command(name = "close-with-proof", version, after_help = EXAMPLES)]
pub struct CloseWithProof {
    /// A bead's id, or a task's id in its plan
    pub id: String,
    /// Note the files as they are now, as the base for a later call
    #[arg(long, conflicts_with_all = ["base", "approve"])]
    pub begin: bool,
    /// Judge the work done since this revision
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Accept work that needs review, or a manual task, for this reason
    #[arg(long, value_name = "REASON", value_parser = reason)]
    pub approve: Option<String>,
    /// Require Playwright, as for a [UI] task
    #[arg(long)]
    pub playwright: bool,
    #[command(flatten)]
    pub testing: Testing,
    #[command(flatten)]
    pub common: Common,
}

/// Summaries and the page offer this command to be copied, and a proof keeps its reason for ever.
fn reason(text: &str) -> Result<String, &'static str> {
    match text {
        "REASON" => Err("say in your own words why the work is right; the proof keeps them"),
        _ => Ok(text.to_owned()),
    }
}

const EXAMPLES: &str = "Examples:
  close-with-proof task-002 --begin     # then do the work
  close-with-proof task-002
  close-with-proof task-003 --approve 'the old behaviour was the bug'

Called by an agent during its turn, it gives the same answer and closes nothing.
Exit: 0 proved, 1 refused, 2 bad set-up, 3 landed but pending, 4 tampering.";
