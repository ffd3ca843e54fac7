use crate::common::Common;

const EXAMPLES: &str = "\
Examples:
  ralph-status
  ralph-status | jq -r '.tasks[] | select(.status == \"parked\") | .reason'";

/// Show every task and where it stands
#[derive(clap::Parser, Debug)]
#[command(name = "ralph-status", version, after_help = EXAMPLES)]
pub struct RalphStatus {
    #[command(flatten)]
    pub common: Common,
}
