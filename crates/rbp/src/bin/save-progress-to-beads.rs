use std::process::ExitCode;

use rbp::args::save_progress_to_beads::SaveProgressToBeads;
use rbp::common;
use rbp::view::hooks;

fn main() -> ExitCode {
    let args: SaveProgressToBeads = common::parse();
    let saved = args.common.project(&[]).and_then(|project| project.save_progress());
    hooks::finish(&args.common, saved, hooks::progress_saved)
}
