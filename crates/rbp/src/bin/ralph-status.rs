use std::process::ExitCode;

use rbp::args::ralph_status::RalphStatus;
use rbp::{common, output, view};
use rbp_core::{Exit, Result};

fn main() -> ExitCode {
    let args: RalphStatus = common::parse();
    args.common.finish(run(&args))
}

fn run(args: &RalphStatus) -> Result<Exit> {
    if let Some(interval) = args.watch.map(std::time::Duration::from_secs) {
        return rbp::watch::log(&args.common.project(&[])?, interval, args.common.json());
    }
    let overview = args.common.project(&[])?.status()?;
    if args.common.json() {
        output::json(&overview);
    } else {
        output::line(&view::status::tree(&overview));
    }
    Ok(Exit::Done)
}
