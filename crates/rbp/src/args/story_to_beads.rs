use std::path::PathBuf;

use crate::common::Common;

/// Turn a BMAD story into beads; importing it again updates them
#[derive(clap::Parser, Debug)]
#[command(name = "story-to-beads", version, after_help = EXAMPLES)]
pub struct StoryToBeads {
    /// The story; `-` reads stdin
    pub file: PathBuf,
    /// Only print the plan; create nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub common: Common,
}

const EXAMPLES: &str = "Examples:
  story-to-beads --dry-run docs/stories/1.2.story.md
  story-to-beads docs/stories/1.2.story.md | ralph-loop -";
