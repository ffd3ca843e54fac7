//! What a replay asks of one commit. Each check gives what is wrong, if anything is.

use std::collections::BTreeSet;

use crate::checkout::Pin;
use crate::config::Grade;
use crate::error::Result;
use crate::gate::{Allowance, Brief, CommandSource, Examined, Findings, Gate, Verdict};
use crate::git::Oid;
use crate::plan_file::PlanInput;
use crate::project::{Options, Project};
use crate::proof::{Basis, Proof, Version};
use crate::suite::{Commands, Outcome, Report, StepKind};

fn excused(findings: &Findings) -> BTreeSet<&String> {
    findings.allowances.iter().filter_map(Allowance::excused).flatten().collect()
}

/// The gate never excuses a test that the commit itself broke, unless the commit edits that test.
pub(super) fn broken_here(
    gate: &mut Gate,
    proof: &Proof,
    commands: &Commands,
    report: &Report,
    version: &Version,
) -> Result<Option<String>> {
    if proof.basis == Basis::Work || report.with(Outcome::Failed).next().is_none() {
        return Ok(None);
    }
    let (repo, on_disk) = (gate.checkout.repo.clone(), gate.checkout.snapshot()?);
    let undone =
        gate.checkout.changes(&repo.head()?.tree, &repo.tree_of(version.parent.as_ref())?)?;
    let edited: BTreeSet<_> = undone.iter().map(|change| repo.project_path(&change.path)).collect();
    let before =
        gate.baseline(&on_disk, &repo.edit_tree(&on_disk, &undone)?, commands, &[])?.0.report;
    let passed: BTreeSet<_> = before.with(Outcome::Passed).map(|test| &test.id).collect();
    let mut suspects: Vec<_> =
        report.with(Outcome::Failed).filter(|test| passed.contains(&test.id)).collect();
    suspects.retain(|test| test.file.as_ref().is_some_and(|file| !edited.contains(file)));
    if !suspects.is_empty() {
        // A flaky test gets its second chance here too.
        gate.bench.forget_failures();
        let again = gate.baseline(&on_disk, &on_disk, commands, &proof.findings.owes)?.0.report;
        suspects.retain(|test| again.with(Outcome::Failed).any(|other| other.id == test.id));
    }
    Ok(suspects
        .first()
        .map(|test| format!("`{}` passed before this commit, and fails with it", test.id)))
}

/// A proof names its own command, which a forger could make `true`. So where the config, the plan or
/// the manifest at that commit gives another, that one is run too.
pub(super) fn own_command_fails(gate: &mut Gate, proof: &Proof) -> Result<Option<String>> {
    let options = Options { dir: Some(gate.checkout.repo.root()), ..Options::default() };
    let Ok(project) = Project::open(&options) else { return Ok(None) };
    let plan = proof
        .brief
        .plan
        .iter()
        .find_map(|file| project.read_plan(PlanInput::Path(file.into()), None).ok());
    let plans_own = plan.and_then(|reading| reading.plan.test_command);
    let own = CommandSource::new(&project).commands(plans_own.as_deref());
    let is_other = |line: &&String| Some(crate::event::redact(line)) != proof.commands.test;
    let Some(line) = own.test.as_ref().filter(is_other).filter(|_| proof.is_closed()) else {
        return Ok(None);
    };
    let commands =
        Commands { test: own.test.clone(), junit: own.junit.clone(), ..Commands::default() };
    let used = proof.commands.test.as_deref().unwrap_or("no command");
    Ok(run_again(gate, proof, &commands)?.0.map(|failure| {
        format!("the proof was made with `{used}`, but the project's test command is `{line}`, and with that {failure}")
    }))
}

/// A test that the commit removed, skipped or bent, and that none of `proofs` accounts for.
pub(super) fn lost_here(
    gate: &mut Gate,
    proof: &Proof,
    proofs: &[Proof],
    commands: &Commands,
    report: &Report,
    parent: &Oid,
) -> Result<Option<String>> {
    if gate.checkout.changes(parent, &gate.checkout.repo.head()?.tree)?.is_empty() {
        return Ok(None);
    }
    let brief = proof.brief.for_losses(report);
    let (refused, doubted) = match examine_from(gate, &brief, commands, parent)?.verdict {
        Verdict::Refused(reasons) => (reasons, Vec::new()),
        Verdict::NeedsReview(_, concerns) => (Vec::new(), concerns),
        Verdict::Proved(_) => return Ok(None),
    };
    let for_a_person = |proof: &Proof| {
        proof.approved.is_some() || !(proof.is_closed() || proof.concerns.is_empty())
    };
    let reviewed = proofs.iter().any(for_a_person);
    // Steps that were each sound, such as an edit and then a rename, can add up to a loss.
    let several = proofs.len() > 1;
    let noted: BTreeSet<_> =
        proofs.iter().filter(|_| several).flat_map(|proof| proof.findings.altered()).collect();
    let counts = |tests: &[String]| tests.iter().any(|test| !noted.contains(test));
    let refused = refused.iter().filter(|reason| counts(reason.lost()) && !(several && reviewed));
    let doubted = doubted.iter().filter(|concern| counts(concern.lost()) && !reviewed);
    Ok(refused.map(ToString::to_string).chain(doubted.map(ToString::to_string)).next())
}

fn examine_from(
    gate: &mut Gate,
    brief: &Brief,
    commands: &Commands,
    base: &Oid,
) -> Result<Examined> {
    let head = crate::git::Head { tree: base.clone(), ..gate.checkout.repo.head()? };
    let on_disk = gate.checkout.snapshot()?;
    // What setup left behind is on both sides.
    let strays = gate.checkout.changes(&gate.checkout.repo.head()?.tree, &on_disk)?;
    let base = gate.checkout.repo.edit_tree(base, &strays)?;
    let claim = gate.checkout.claim(Pin { head, base })?;
    let (baseline, work) = gate.baseline(&on_disk, &claim.pin.base, commands, &brief.owed)?;
    gate.examine(&claim, &work, brief, commands, &baseline)
}

/// The whole gate, on the same brief.
pub(super) fn judge_again(
    gate: &mut Gate,
    proof: &Proof,
    commands: &Commands,
    base: &Oid,
) -> Result<(Option<String>, Report)> {
    let examined = examine_from(gate, &proof.brief, commands, base)?;
    let listed = |items: Vec<String>| Some(items.join(" "));
    let failure = match examined.verdict {
        Verdict::Refused(reasons) => listed(reasons.iter().map(ToString::to_string).collect()),
        Verdict::NeedsReview(_, concerns)
            if proof.approved.is_none() && (proof.is_closed() || proof.concerns.is_empty()) =>
        {
            listed(concerns.iter().map(ToString::to_string).collect())
        }
        Verdict::Proved(found) | Verdict::NeedsReview(found, _) => {
            let claimed = proof.grade();
            let weaker = found.wait.is_some() || found.grade < Some(claimed);
            // The brief can excuse a failure, but only what the allowances list is shown to a reader.
            let (listed, flaky) =
                (excused(&proof.findings), |a: &&Allowance| matches!(a, Allowance::Flaky(_)));
            let needed =
                found.allowances.iter().filter(|a| !flaky(a)).filter_map(Allowance::excused);
            let unlisted = needed.flatten().find(|name| !listed.contains(name));
            (proof.is_closed() && claimed != Grade::Approved && weaker)
                .then(|| format!("the evidence no longer amounts to {claimed}"))
                .or(unlisted.map(|name| format!("`{name}` fails, and the proof does not say so")))
        }
    };
    Ok((failure, examined.report))
}

/// The suite alone: nothing may fail but what the proof itself excuses.
pub(super) fn run_again(
    gate: &mut Gate,
    proof: &Proof,
    commands: &Commands,
) -> Result<(Option<String>, Report)> {
    let tree = gate.checkout.snapshot()?;
    let report = gate.baseline(&tree, &tree, commands, &proof.findings.owes)?.0.report;
    let findings = &proof.findings;
    let excused = excused(findings);
    let test = report
        .with(Outcome::Failed)
        .find(|test| !excused.contains(&test.id))
        .map(|test| format!("`{}` fails", test.id));
    let broken = report.broken.iter().find(|b| {
        !excused.contains(&b.path) && !b.blames.iter().any(|file| excused.contains(file))
    });
    let failed_then =
        |kind: StepKind| findings.steps.iter().any(|step| step.kind == kind && step.exit_code != 0);
    let may_fail = |kind| {
        failed_then(kind)
            && (!excused.is_empty()
                || findings.counts.passed == 0 && proof.grade() != Grade::ExitCode)
    };
    let step = report.steps.iter().find(|step| !step.passed && !may_fail(step.kind));
    let none_ran = findings.counts.passed > 0 && report.with(Outcome::Passed).next().is_none();
    let failure = test
        .or(broken.map(|broken| format!("{} does not load", broken.path)))
        .or(step.map(|step| format!("`{}` fails", step.command)))
        .or(report
            .cut_short
            .first()
            .filter(|_| excused.is_empty() && findings.counts.passed > 0)
            .cloned())
        .or(none_ran.then(|| "no test ran".to_owned()));
    Ok((failure, report))
}
