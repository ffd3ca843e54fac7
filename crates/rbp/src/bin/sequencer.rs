use std::path::Path;
use std::process::ExitCode;

use rbp::args::sequencer::Sequencer;
use rbp::{common, convert, output, view};
use rbp_core::{Exit, Result};

fn main() -> ExitCode {
    let args: Sequencer = common::parse();
    args.common.finish(run(&args))
}

fn run(args: &Sequencer) -> Result<Exit> {
    let project = args.common.project(&[])?;
    let sequence = match args.id.as_str() {
        "-" => project.sequence_plan(&convert::read(&project, Path::new("-"), None)?, args.size)?,
        id => project.sequence(id, args.size)?,
    };
    if args.common.json() {
        output::json(&sequence);
    } else {
        output::line(&view::sequence::phases(&sequence));
    }
    Ok(Exit::Done)
}
