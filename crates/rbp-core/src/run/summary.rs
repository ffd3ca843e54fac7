//! How a run ended, and what a person has to do now. Pure.

use super::machine::Machine;
use super::step::{in_scope, is_optional};
use crate::event::{NextStep, RunEnd, Summary};
use crate::text::shell_quote;
use crate::tracker::{Bead, Board, Status, Wait};

/// With nothing left that the loop can do. An empty ready list is not completion.
pub(super) fn end(board: &Board, scope: Option<&str>) -> RunEnd {
    let closed_plan =
        |bead: &Bead| board.plan_of(&bead.id).is_some_and(|plan| plan.status == Status::Closed);
    let done = |bead: &&Bead| {
        bead.status == Status::Closed || (is_optional(board, bead) && closed_plan(bead))
    };
    if in_scope(board, scope).iter().all(done) { RunEnd::AllComplete } else { RunEnd::NeedsHelp }
}

pub(super) fn summary(board: &Board, scope: Option<&str>, machine: &Machine, now: i64) -> Summary {
    let beads = in_scope(board, scope);
    let count = |statuses: &[Status]| {
        beads.iter().filter(|bead| bead.plan.is_none() && statuses.contains(&bead.status)).count()
    };
    Summary {
        closed: count(&[Status::Closed]),
        pending: count(&[Status::Pending]),
        parked: count(&[Status::Parked]),
        open: count(&[Status::Open, Status::InProgress]),
        agent_calls: machine.calls,
        usage: machine.usage,
        seconds: machine.elapsed(now),
        next: next_steps(board, scope),
    }
}

pub(crate) fn next_steps(board: &Board, scope: Option<&str>) -> Vec<NextStep> {
    let mut next: Vec<_> = in_scope(board, scope).into_iter().filter_map(for_a_person).collect();
    if !board.ready(scope).is_empty() {
        next.push(NextStep {
            task_id: None,
            why: "tasks are ready".into(),
            command: "ralph-loop".into(),
        });
    }
    next
}

fn for_a_person(bead: &Bead) -> Option<NextStep> {
    let id = shell_quote(&bead.id);
    let approve = format!("close-with-proof {id} --approve REASON");
    let (fallback, command) = match (bead.status, bead.standing.wait) {
        (Status::Parked, _) if bead.facts.manual => ("a manual task", approve),
        (Status::Parked, _) => ("on hold in the tracker", format!("ralph-loop --retry {id}")),
        (Status::Pending, Some(Wait::Review | Wait::FirstTests)) => ("needs review", approve),
        (Status::InProgress, _) => {
            ("someone else has it in progress", format!("close-with-proof {id}"))
        }
        (Status::Open, _) if bead.plan.is_some() && bead.standing.failure.is_some() => {
            ("the suite fails", format!("close-with-proof {id}"))
        }
        _ => return None,
    };
    let reason = bead
        .standing
        .reason
        .as_deref()
        .filter(|_| matches!(bead.status, Status::Parked | Status::Pending));
    Some(NextStep {
        task_id: Some(bead.id.clone()),
        why: format!("{}: {}", bead.title, reason.unwrap_or(fallback)),
        command,
    })
}
