use std::path::Path;
use std::process::ExitCode;

use rbp::args::ralph_loop::{RalphLoop, Target};
use rbp::{common, convert, looping, output};
use rbp_core::{Error, Exit, Format, LoopRequest, Project, Result};

fn main() -> ExitCode {
    let mut args: RalphLoop = common::parse();
    for target in &args.targets {
        if let Target::Calls(calls) = target {
            args.looping.max_iterations = Some(*calls);
        }
    }
    args.common.finish(run(&args))
}

fn run(args: &RalphLoop) -> Result<Exit> {
    let project = args.common.project(&args.looping.overrides())?;
    if args.cancel {
        let stopped = project.cancel_loop()?;
        match (args.common.json(), stopped) {
            (true, _) => {
                output::json(&serde_json::json!({ "cancelled": stopped.is_some(), "pid": stopped }))
            }
            (false, Some(pid)) => output::line(&format!("stopped the run with pid {pid}")),
            (false, None) => output::line("no run is at work on this project"),
        }
        return Ok(Exit::Done);
    }
    let mut request = LoopRequest::default();
    request.retry = args.retry.clone();
    request.scope =
        args.targets.contains(&Target::Stdin).then(|| plan_on_stdin(&project)).transpose()?;
    project.run_loop(&request, &looping::stream(&project, &args.common, "RBP"))
}

fn plan_on_stdin(project: &Project) -> Result<String> {
    convert::read(project, Path::new("-"), Some(Format::Json))?.id.ok_or_else(|| {
        Error::new("the plan on stdin has not been imported")
            .help("pipe it through `spec-to-beads -` first")
    })
}
