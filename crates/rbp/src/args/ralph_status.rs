use crate::common::Common;

const EXAMPLES: &str = "\
Examples:
  ralph-status
  ralph-status --watch 60 --format text >> monitor.log
  ralph-status | jq -r '.tasks[] | select(.status == \"parked\") | .reason'";

/// Show every task and where it stands
#[derive(clap::Parser, Debug)]
#[command(name = "ralph-status", version, after_help = EXAMPLES)]
pub struct RalphStatus {
    /// Log the state every SECS, until the work is complete [default: 30]
    #[arg(long, value_name = "SECS", num_args = 0..=1, default_missing_value = "30")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub watch: Option<u64>,
    #[command(flatten)]
    pub common: Common,
}
