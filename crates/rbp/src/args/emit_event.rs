use crate::common::Common;

/// Append an event to the file that PAI's dashboard follows
#[derive(clap::Parser, Debug)]
#[command(name = "emit-event", version, after_help = EXAMPLES)]
pub struct EmitEvent {
    /// The event's type, such as RBP:TaskStart; `-` reads whole events from stdin, one a line
    #[arg(value_name = "TYPE")]
    pub kind: String,
    /// The event's data; `-` reads it from stdin
    #[arg(value_name = "JSON", allow_negative_numbers = true)]
    pub data: Option<String>,
    /// Take TYPE as a function of emit-event.sh, with its NUL-ended arguments on stdin
    #[arg(long, hide = true)]
    pub call: bool,
    #[command(flatten)]
    pub common: Common,
}

const EXAMPLES: &str = r#"Examples:
  emit-event RBP:TaskStart '{"task_id":"app-1","task_title":"Add login"}'
  jq -Rs '{test_output: .}' test.log | emit-event RBP:TestResult -
  ssh build-box ralph-loop -C app | emit-event -"#;
