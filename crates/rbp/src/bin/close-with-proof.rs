use std::process::ExitCode;

use rbp::args::close_with_proof::CloseWithProof;
use rbp::view::progress::Progress;
use rbp::{common, output, view};
use rbp_core::{CloseRequest, Exit, Result, Stream};

fn main() -> ExitCode {
    let args: CloseWithProof = common::parse_ignoring_extras();
    let result = run(&args);
    let failed = result.is_err();
    let exit = args.common.finish(result);
    if failed && args.common.compat && !args.common.json() {
        output::line(view::compat::CLOSE_FAILED);
    }
    exit
}

fn run(args: &CloseWithProof) -> Result<Exit> {
    let project = args.common.project(&args.testing.overrides())?;
    let mut request = CloseRequest::default();
    (request.id, request.begin, request.playwright) =
        (args.id.clone(), args.begin, args.playwright);
    (request.base, request.approve) = (args.base.clone(), args.approve.clone());
    let stream = Stream::new(&project, "RBP", vec![Box::new(Progress::new(false))]);
    let closing = project.close_with_proof(&request, &stream)?;
    match args.common.json() {
        true => output::json(&closing),
        false if args.common.compat => output::line(&view::compat::closing(&closing)),
        false => output::line(&view::closing::text(&closing)),
    }
    Ok(closing.exit())
}
