use std::process::ExitCode;

use rbp::args::verify_proof::VerifyProof;
use rbp::{common, output, view};
use rbp_core::{Event, Exit, Result, Sink, VerifyRequest};

/// A replay is no part of any run, so its test runs stay out of the event files.
struct Unrecorded;

impl Sink for Unrecorded {
    fn emit(&self, _: &Event) {}
}

fn main() -> ExitCode {
    let args: VerifyProof = common::parse();
    args.common.finish(run(&args))
}

fn run(args: &VerifyProof) -> Result<Exit> {
    let project = args.common.project(&[
        ("verification.test_command", args.test_command.clone()),
        ("verification.timeout", args.test_timeout.map(|seconds| seconds.to_string())),
    ])?;
    let mut request = VerifyRequest::default();
    (request.id, request.rerun, request.since) = (args.id.clone(), args.rerun, args.since.clone());
    let verification = project.verify_proofs(&request, &Unrecorded)?;
    match args.common.json() {
        true => output::json(&verification),
        false => output::line(&view::verification::text(&verification)),
    }
    verification
        .problems
        .iter()
        .for_each(|problem| output::labelled(output::BAD, "error:", problem));
    Ok(verification.exit())
}
