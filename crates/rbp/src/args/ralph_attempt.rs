//! The flags of `ralph-attempt`.

/// Run one agent turn or one test run, and leave no process behind
///
/// The request is JSON on stdin, the result is one line of JSON on stdout, and the agent's
/// output goes to stderr. The exit code is 0 whenever there is a result, whatever it says.
#[derive(clap::Parser, Debug)]
#[command(name = "ralph-attempt", version, after_help = EXAMPLES)]
pub struct RalphAttempt {
    /// Work in DIR, unless the request names a folder
    #[arg(short = 'C', value_name = "DIR")]
    pub dir: Option<std::path::PathBuf>,
}

const EXAMPLES: &str = r#"Examples:
  echo '{"version":1,"turn":{"agent":{"cli":"claude"},"prompt":"Fix it"}}' |
    ralph-attempt
  echo '{"version":1,"turn":{"agent":{"command":"./agent.sh"},"prompt":"Hi"}}' |
    ralph-attempt
  echo '{"version":1,"suite":{"commands":{"test":"cargo test"}}}' |
    ralph-attempt | jq .report.tests"#;
