use std::process::ExitCode;

use rbp::args::rbp_mcp::RbpMcp;
use rbp::{common, mcp, output};
use rbp_core::Chat;

fn main() -> ExitCode {
    let args: RbpMcp = common::parse();
    let chat = Chat::new(args.common.options(&args.testing.overrides()));
    if !args.stop_hook {
        return args.common.finish(mcp::serve(chat));
    }
    // Always exit 0: to Claude Code a 2 means "go on", which no count would bound.
    match chat.reason_to_go_on(std::io::stdin().lock()) {
        Ok(Some(reason)) => {
            output::json(&serde_json::json!({"decision": "block", "reason": reason}))
        }
        Ok(None) => {}
        Err(error) => output::warn(&error.to_string()),
    }
    ExitCode::SUCCESS
}
