//! What `verify-proof` found, as text.

use rbp_core::{Replay, Verification};

pub fn text(verification: &Verification) -> String {
    let mut lines = Vec::new();
    for proof in &verification.proofs {
        let grade = proof.evidence.map_or("pending".to_owned(), |grade| grade.to_string());
        let local = if proof.local { ", local" } else { "" };
        let (mark, why) = match &proof.rerun {
            None => ("intact", None),
            Some(Replay::Holds) => ("replayed", None),
            Some(Replay::Fails(why)) => ("FAILED", Some(why)),
            Some(Replay::Inconclusive(why)) => ("unknown", Some(why)),
            Some(_) => ("unknown", None),
        };
        let failing = match proof.excused.len() {
            0 => String::new(),
            count => format!(", {count} excused"),
        };
        let command = proof.test_command.as_deref().unwrap_or("no test command");
        let line =
            format!("{mark:>8} {} {} [{grade}{local}{failing}] {command}", proof.id, proof.title);
        lines.push(line);
        lines.extend(why.into_iter().chain(&proof.notes).map(|detail| format!("{:9}{detail}", "")));
    }
    lines.extend(
        verification
            .unproved
            .iter()
            .map(|id| format!("no proof {id} was closed, but not by the gate on this branch")),
    );
    if lines.is_empty() {
        lines.push("no proof".into());
    }
    lines.join("\n")
}
