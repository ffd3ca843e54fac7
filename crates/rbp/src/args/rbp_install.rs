use std::path::PathBuf;

use crate::common::Common;

/// Set a project up for rbp: shims under scripts/rbp, a config, slash commands and hooks
#[derive(clap::Parser, Debug)]
#[command(name = "rbp-install", version, after_help = EXAMPLES)]
pub struct RbpInstall {
    /// The project [default: the current folder]
    #[arg(value_name = "DIR")]
    pub target: Option<PathBuf>,
    /// Only say what would change
    #[arg(long)]
    pub dry_run: bool,
    /// Back up and replace shims and /rbp: commands that were edited
    #[arg(long, conflicts_with = "uninstall")]
    pub force: bool,
    /// Also register rbp-mcp in .mcp.json, and its Stop hook
    #[arg(long, conflicts_with = "uninstall")]
    pub mcp: bool,
    /// With --mcp, leave the Stop hook out
    #[arg(long, requires = "mcp")]
    pub no_stop_hook: bool,
    /// Remove what was installed and not edited since, and put back what it replaced
    #[arg(long)]
    pub uninstall: bool,
    /// Do not ask before uninstalling
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub common: Common,
}

const EXAMPLES: &str = "Examples:
  rbp-install --dry-run ~/code/app
  rbp-install && rbp-validate
  rbp-install --uninstall --yes";
