use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use rbp::args::ralph_plan::RalphPlan;
use rbp::view::planning;
use rbp::{common, output};
use rbp_core::{Error, Exit, PlanInput, Result, Stream};

fn main() -> ExitCode {
    let args: RalphPlan = common::parse();
    args.common.finish(run(&args))
}

fn run(args: &RalphPlan) -> Result<Exit> {
    let project = args.common.project(&args.agent.overrides())?;
    if args.no_generate {
        let written = project.write_templates()?;
        match args.common.json() {
            true => output::json(&written),
            false => output::line(&planning::templates(&written)),
        }
        return Ok(Exit::Done);
    }
    let stream = Stream::new(&project, "RBP-Plan", vec![Box::new(planning::Rounds::default())]);
    let reading = if args.setup {
        project.propose_backlog(&stream)?
    } else if args.file.is_none() && std::io::stdin().is_terminal() {
        return Err(Error::new("no requirements were given").help("name a file, or pipe them in"));
    } else {
        let input = PlanInput::from_argument(args.file.as_deref().unwrap_or(Path::new("-")))?;
        project.make_plan(input, &stream)?
    };
    reading.warnings.iter().for_each(|warning| output::warn(warning));
    match args.common.json() {
        true => output::json(&reading.plan),
        false => output::line(&planning::saved(&reading.plan)),
    }
    Ok(Exit::Done)
}
