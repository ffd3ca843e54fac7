//! The forecast of a run, as text.

use rbp_core::Forecast;

pub fn text(forecast: &Forecast) -> String {
    let mut lines =
        vec![forecast.title.clone(), String::new(), "Tasks, in order, by agent call:".into()];
    for task in &forecast.tasks {
        let call = task.call.map_or("-".to_owned(), |call| call.to_string());
        let check =
            task.check.as_ref().map_or(String::new(), |check| format!("  (check: {check})"));
        lines.push(format!("{call:>5}  {}  {}{check}", task.key, task.title));
    }
    lines.push(format!("Agent calls, if each task passes first time: {}", forecast.agent_calls));
    lines.extend([String::new(), "The gate runs:".into()]);
    for command in &forecast.commands {
        let now = if command.exit_code == 0 {
            "passes now".into()
        } else {
            format!("exits {} now", command.exit_code)
        };
        lines.push(format!("  {}  ({now})", command.command));
    }
    if forecast.commands.is_empty() {
        lines.push("  nothing yet".into());
    }
    let suite = &forecast.suite;
    lines.push(format!(
        "Tests now: {} pass, {} fail, {} skipped",
        suite.passed,
        suite.failing.len(),
        suite.skipped
    ));
    lines.extend(suite.failing.iter().take(20).map(|name| format!("  fails: {name}")));
    lines.extend([
        String::new(),
        if forecast.stalls.is_empty() { "No stall is in sight." } else { "Stalls:" }.into(),
    ]);
    for stall in &forecast.stalls {
        lines.push(format!(
            "  - {}{}",
            stall.task.as_ref().map_or(String::new(), |key| format!("{key} ")),
            stall.why
        ));
    }
    lines.join("\n")
}
