use std::process::ExitCode;

use rbp::args::story_to_beads::StoryToBeads;
use rbp::{common, convert, view};
use rbp_core::Format;

fn main() -> ExitCode {
    let StoryToBeads { file, dry_run, common } = common::parse();
    common.finish(convert::run(&common, &file, Some(Format::Bmad), dry_run, |_, plan| {
        Ok(view::plan::story_converted(plan))
    }))
}
