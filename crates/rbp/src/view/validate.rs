//! `rbp-validate`'s checks, each with its remedy below it.

use rbp_core::{Level, Validation};

pub fn text(validation: &Validation) -> String {
    let mut text = String::new();
    for check in &validation.checks {
        let mark = match check.level {
            Level::Ok => '✓',
            Level::Warning => '!',
            _ => '✗',
        };
        text += &format!("[{mark}] {}\n", check.message.replace('\n', "\n    "));
        text.extend(check.remedy.iter().map(|remedy| format!("    fix: {remedy}\n")));
    }
    let clean = validation.checks.iter().all(|check| check.level == Level::Ok);
    let status = match (validation.ready, clean) {
        (true, true) => "READY",
        (true, false) => "READY (with warnings)",
        (false, _) => "NOT READY",
    };
    format!("{text}\nRBP Stack: {status}")
}
