use std::process::ExitCode;

use rbp::args::rbp_validate::RbpValidate;
use rbp::{common, output, view};
use rbp_core::{Exit, Result};

fn main() -> ExitCode {
    let args: RbpValidate = common::parse();
    args.common.finish(run(&args))
}

fn run(args: &RbpValidate) -> Result<Exit> {
    let validation = rbp_core::validate(&args.common.options(&[]), !args.skip_tests)?;
    if args.common.json() {
        output::json(&validation);
    } else {
        output::line(&view::validate::text(&validation));
    }
    Ok(if validation.ready { Exit::Done } else { Exit::Refused })
}
