use std::process::ExitCode;

use rbp::args::show_active_task::ShowActiveTask;
use rbp::view::hooks;
use rbp::{common, output};

fn main() -> ExitCode {
    let args: ShowActiveTask = common::parse();
    if !args.pre_tool_use {
        let outlook = args.common.project(&[]).and_then(|project| project.outlook());
        return hooks::finish(&args.common, outlook, hooks::active_task);
    }
    let Some(reason) = rbp_core::refuse_tool_call(std::io::stdin().lock()) else {
        return ExitCode::SUCCESS;
    };
    output::labelled(output::BAD, "refused:", reason);
    // The one code that makes Claude Code hold the call back.
    ExitCode::from(2)
}
