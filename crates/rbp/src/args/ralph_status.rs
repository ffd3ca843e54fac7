use std::path::PathBuf;

use crate::common::Common;

const EXAMPLES: &str = "\
Examples:
  ralph-status
  ralph-status --serve
  ralph-status --html night.html
  ralph-status --markdown | gh pr create --title Cart --body-file -
  ralph-status --watch 60 --format text >> monitor.log
  ralph-status | jq -r '.tasks[] | select(.status == \"parked\") | .reason'";

/// Show every task and where it stands
#[derive(clap::Parser, Debug)]
#[command(name = "ralph-status", version, after_help = EXAMPLES)]
pub struct RalphStatus {
    /// Log the state every SECS, until the work is complete [default: 30]
    #[arg(long, group = "how", value_name = "SECS", num_args = 0..=1, default_missing_value = "30")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub watch: Option<u64>,
    /// Serve the live page on 127.0.0.1; 0 takes any free port [default: 7427, or else a free one]
    #[arg(long, group = "how", value_name = "PORT")]
    pub serve: Option<Option<u16>>,
    /// Stop serving when stdin closes
    #[arg(long, hide = true, requires = "serve")]
    pub tethered: bool,
    /// Write the page as one file, with the diffs and logs; - is stdout
    #[arg(long, group = "how", value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Print a summary for a pull request
    #[arg(long, group = "how")]
    pub markdown: bool,
    #[command(flatten)]
    pub common: Common,
}
