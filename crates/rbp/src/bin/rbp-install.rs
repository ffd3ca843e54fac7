use std::io::IsTerminal;
use std::process::ExitCode;

use rbp::args::rbp_install::RbpInstall;
use rbp::{chooser, common, output, view};
use rbp_core::{Exit, InstallOptions, Result};

fn main() -> ExitCode {
    let mut args: RbpInstall = common::parse();
    let base = args.common.dir.take().unwrap_or_else(|| ".".into());
    args.common.dir = Some(base.join(args.target.take().unwrap_or_default()));
    args.common.finish(run(&args).map(|()| Exit::Done))
}

fn run(args: &RbpInstall) -> Result<()> {
    let project = args.common.project(&[])?;
    let asks = args.common.compat || std::io::stdin().is_terminal();
    if args.uninstall && asks && !args.yes && !args.dry_run {
        let question = format!("Remove rbp from {}? [y/N] ", project.root().display());
        let answer = chooser::ask(&question, &mut std::io::stderr());
        if !["y", "yes"].contains(&answer.to_lowercase().as_str()) {
            output::line("Nothing was removed.");
            return Ok(());
        }
    }
    let mut options = InstallOptions::default();
    (options.dry_run, options.force, options.uninstall) =
        (args.dry_run, args.force, args.uninstall);
    (options.mcp, options.no_stop_hook) = (args.mcp, args.no_stop_hook);
    let files = project.install(&options)?;
    if args.common.json() {
        output::json(&serde_json::json!({"dry_run": args.dry_run, "files": files}));
    } else {
        output::line(&view::install::text(&files, &options));
    }
    Ok(())
}
