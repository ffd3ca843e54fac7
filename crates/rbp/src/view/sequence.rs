//! Phases, in the lines that `sequencer.sh` printed.

use std::collections::HashSet;

use rbp_core::{PhaseTask, Sequence, Status};

pub fn phases(sequence: &Sequence) -> String {
    let mut lines = vec![sequence.title.clone()];
    for phase in &sequence.phases {
        lines.push(format!("\nPhase {}:", phase.phase));
        lines.extend(phase.tasks.iter().map(item));
    }
    let keys: HashSet<_> = sequence.ready.iter().collect();
    let ready = sequence
        .phases
        .iter()
        .flat_map(|phase| &phase.tasks)
        .filter(|task| keys.contains(&task.key));
    lines.push(if keys.is_empty() { "\nNothing is ready." } else { "\nReady now:" }.to_owned());
    lines.extend(ready.take(sequence.phase_size).map(item));
    if keys.len() > sequence.phase_size {
        lines.push(format!(
            "  ... and {} more in subsequent phases",
            keys.len() - sequence.phase_size
        ));
    }
    lines.join("\n")
}

fn item(task: &PhaseTask) -> String {
    let status = match task.status {
        Status::InProgress => " (in progress)",
        Status::Pending => " (pending)",
        Status::Parked => " (parked)",
        Status::Closed => " (closed)",
        _ => "",
    };
    format!("  - {}: {}{status}", task.key, task.title)
}
