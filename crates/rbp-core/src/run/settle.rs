//! Which pending tasks one landing lets close, and whether the job's own beads may. Pure.

use std::collections::BTreeMap;

use super::step::is_optional;
use crate::config::Grade;
use crate::gate::{Concern, Debt, Findings, Role, TestRef};
use crate::proof::{Basis, Proof};
use crate::suite::{Outcome, Report};
use crate::tracker::{Bead, Board, Status, Wait};

/// What the suite showed on the tree that is landing.
pub(super) struct Evidence<'a> {
    pub report: &'a Report,
    /// One of the job's own proofs, for its commands and results.
    pub witness: &'a Proof,
}

/// The job's own proofs, then a new version of each pending one that moves on.
pub(super) fn settle(
    board: &Board,
    pending: &BTreeMap<String, Proof>,
    own: Vec<Proof>,
    evidence: &Evidence,
) -> Vec<Proof> {
    let ids: Vec<String> = own.iter().map(|proof| proof.id.clone()).collect();
    let mut all: BTreeMap<String, Proof> = pending.clone();
    all.extend(own.into_iter().map(|proof| (proof.id.clone(), proof)));
    for proof in all.values_mut().filter(|proof| !ids.contains(&proof.id)) {
        end_wait(proof, evidence);
    }
    // Children follow their parent on the board, so backwards each parent sees its children settled.
    let beads: Vec<&Bead> = board.iter().rev().filter(|bead| all.contains_key(&bead.id)).collect();
    for bead in beads.iter().filter(|bead| !board.children(&bead.id).is_empty()) {
        let waits = |task: &&Bead| match all.get(&task.id) {
            Some(proof) => !matches!(proof.findings.wait, None | Some(Wait::Parent)),
            None => task.status == Status::Pending,
        };
        let held = board
            .descendants(&bead.id)
            .into_iter()
            .filter(|task| !is_optional(board, task) || bead.facts.optional)
            .any(|task| waits(&task));
        let Some(proof) = all.get_mut(&bead.id) else { continue };
        match (proof.findings.wait, held) {
            _ if held && proof.brief.role == Role::Plan => drop(all.remove(&bead.id)),
            (None, true) => proof.findings.wait = Some(Wait::Subtasks),
            (Some(Wait::Subtasks), false) => proof.findings.wait = None,
            _ => {}
        }
    }
    for bead in beads.iter().rev() {
        let parent =
            bead.parent.as_ref().and_then(|id| all.get(id)).filter(|parent| parent.is_closed());
        if let (Some(grade), Some(proof)) = (parent.map(Proof::grade), all.get_mut(&bead.id))
            && proof.findings.wait == Some(Wait::Parent)
        {
            (proof.findings.wait, proof.findings.grade) = (None, Some(grade));
        }
    }
    let mut landing: Vec<Proof> = ids.iter().filter_map(|id| all.remove(id)).collect();
    for mut proof in all.into_values().filter(|proof| pending.get(&proof.id) != Some(proof)) {
        rest_on(&mut proof, evidence.witness);
        landing.push(proof);
    }
    landing
}

/// From here on the proof rests on the suite as `witness` saw it.
pub(super) fn rest_on(proof: &mut Proof, witness: &Proof) {
    proof.basis = Basis::Suite;
    proof.local |= witness.local;
    proof.commands = witness.commands.clone();
    let Findings { steps, counts, .. } = witness.findings.clone();
    (proof.findings.steps, proof.findings.counts) = (steps, counts);
    proof.findings.allowances.retain(|allowance| allowance.excused().is_none());
    proof
        .findings
        .allowances
        .extend(witness.findings.allowances.iter().filter(|a| a.excused().is_some()).cloned());
}

/// Strikes off the tests that pass now; true if none is left.
pub(super) fn pay(findings: &mut Findings, evidence: &Evidence) -> bool {
    let report = evidence.report;
    // Only the landing that renames or moves a test knows of it, so those go at once.
    let retired = |name: &str| {
        let is_its =
            |rest: &str| rest.is_empty() || rest.starts_with(" > ") || rest.starts_with("::");
        evidence
            .witness
            .findings
            .retired
            .iter()
            .any(|gone| gone.strip_prefix(name).is_some_and(is_its))
    };
    findings.owes.retain(|debt| debt.is_paid(report) || !retired(debt.name()));
    findings.hidden.retain(|test| !retired(&test.id));
    let paid = |debt: &Debt| debt.is_paid(report);
    let runs = |test: &TestRef| paid(&Debt::Test(test.clone()));
    if !(findings.owes.iter().all(paid) && findings.hidden.iter().all(runs)) {
        return false;
    }
    let was_owed = |test: &&crate::suite::Test| {
        findings
            .owes
            .iter()
            .any(|debt| debt.name() == test.id || test.file.as_deref() == Some(debt.name()))
    };
    let turned: Vec<_> = report.with(Outcome::Passed).filter(was_owed).map(TestRef::from).collect();
    findings.red_green.extend(turned);
    (findings.owes, findings.hidden) = (Vec::new(), Vec::new());
    true
}

fn end_wait(proof: &mut Proof, evidence: &Evidence) {
    let (findings, seen) = (&mut proof.findings, &evidence.witness.findings);
    // A person's approval of one task is no test of another.
    let tested = seen.grade != Some(Grade::Approved) || seen.counts.passed > 0;
    let suite = seen
        .grade
        .filter(|grade| tested && *grade >= Grade::ExitCode)
        .map(|grade| grade.min(Grade::Green));
    let wait = findings.wait;
    let grade = match wait {
        Some(Wait::OwedTests) if pay(findings, evidence) => {
            Some(if findings.red_green.is_empty() { Grade::Green } else { Grade::RedGreen })
        }
        Some(Wait::FirstTests) if evidence.report.passed() => suite,
        // It stays for review, but what it owed is no longer excused.
        Some(Wait::Review) => {
            pay(findings, evidence);
            None
        }
        _ => None,
    };
    let Some(got) = grade else { return };
    (findings.grade, findings.wait) = (Some(got), None);
    if proof.approved.is_some() {
        findings.grade = Some(Grade::Approved);
    } else if let Some(least) =
        proof.brief.policy.least.filter(|least| got < *least && proof.brief.role != Role::Subtask)
    {
        findings.wait = Some(Wait::Review);
        proof.concerns.push(Concern::BelowLeastGrade { got, least }.to_string());
    }
}
