//! Timing a program, and printing a figure as a row of the table.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::shell::{Result, succeed};

pub fn millis(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    succeed(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()))?;
    Ok(started.elapsed().as_secs_f64() * 1000.0)
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied().unwrap_or(f64::NAN)
}

/// The medians of two measurements that take turns, so that both meet the same load.
pub fn paired(rounds: usize, mut both: impl FnMut() -> Result<(f64, f64)>) -> Result<(f64, f64)> {
    let (first, second) = (0..rounds).map(|_| both()).collect::<Result<(Vec<_>, Vec<_>)>>()?;
    Ok((median(first), median(second)))
}

pub fn ratio(figure: &str, (measured, floor): (f64, f64), against: &str, target: Option<f64>) {
    let time = |millis: f64| {
        if millis >= 10_000.0 {
            format!("{:.1} s", millis / 1000.0)
        } else {
            format!("{millis:.1} ms")
        }
    };
    row(
        figure,
        &time(measured),
        &format!("{}, {against}", time(floor)),
        measured / floor,
        "×",
        target,
    );
}

pub fn row(
    figure: &str,
    measured: &str,
    against: &str,
    result: f64,
    unit: &str,
    target: Option<f64>,
) {
    let (target, mark) = match target {
        Some(most) => (format!("{most}{unit}"), if result <= most { "met" } else { "missed" }),
        None => (String::new(), ""),
    };
    println!("| {figure} | {measured} | {against} | {result:.2}{unit} | {target} | {mark} |");
}
