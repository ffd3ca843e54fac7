use std::io::{Write, stdin, stdout};
use std::process::ExitCode;

use rbp::args::emit_event::EmitEvent;
use rbp::common;
use rbp_core::{Emitter, Error, Exit, Project, Result};

fn main() -> ExitCode {
    let args: EmitEvent = common::parse_ignoring_extras();
    args.common.finish(run(&args).map(|()| Exit::Done))
}

fn run(args: &EmitEvent) -> Result<()> {
    // A script may emit hundreds of events, and the shell's emitter was silent.
    let project = match args.common.compat {
        true => Project::open(&args.common.options(&[]))?,
        false => args.common.project(&[])?,
    };
    let emitter = Emitter::new(&project);
    match (args.kind.as_str(), args.data.as_deref()) {
        (function, _) if args.call => {
            // The caller captures this text, so it goes out byte for byte.
            if let Some(text) = emitter.call(function, stdin().lock())? {
                let _ = writeln!(stdout(), "{text}");
            }
            Ok(())
        }
        ("-", None) => emitter.emit_lines(stdin().lock()),
        (kind, Some("-")) => emitter.emit(kind, stdin().lock()),
        (kind, Some(data)) => emitter.emit(kind, data.as_bytes()),
        (_, None) => Err(Error::new("the event has no data")
            .help("Usage: emit-event <event_type> <rbp_data_json>")),
    }
}
