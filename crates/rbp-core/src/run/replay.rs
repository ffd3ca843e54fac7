//! Runs a proof again, from its commit and the one that it started from, in a scratch clone.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::session::{self, Progress};
use super::verify::Replay;
use crate::checkout::{self, Checkout, Pin};
use crate::config::Grade;
use crate::error::{OrCannot, Result};
use crate::event::Sink;
use crate::gate::{Allowance, CommandSource, Findings, Gate, Verdict};
use crate::git::{Oid, Repo};
use crate::plan_file::PlanInput;
use crate::process::interrupt;
use crate::project::{Options, Project};
use crate::proof::{Basis, Proof, Version};
use crate::suite::{Commands, Layout, Outcome, Report, StepKind};
use crate::text;
use crate::tracker::Board;

pub(super) struct Stage<'a> {
    project: &'a Project,
    repo: &'a Repo,
    versions: &'a [Version],
    sink: &'a dyn Sink,
    clone: Option<(tempfile::TempDir, crate::gate::Bench)>,
    /// The beads of one phase share their commit and their verdict.
    done: HashMap<String, Replay>,
}

/// The proof that `version` names, as its commit holds it. A squash merge keeps only the last of each.
fn committed(repo: &Repo, version: &Version) -> Result<Option<Proof>> {
    let path = repo.prefix.join(Proof::path(&version.id));
    let bytes =
        repo.file_at(&version.commit, &path)?.filter(|bytes| Proof::hash(bytes) == version.hash);
    bytes.map(|bytes| Proof::parse(&bytes, &path)).transpose()
}

/// The commit holds the work of more than one landing.
pub(super) fn is_squashed(repo: &Repo, version: &Version, versions: &[Version]) -> Result<bool> {
    let together: Vec<_> = versions.iter().filter(|other| other.commit == version.commit).collect();
    let mut landings = BTreeSet::new();
    for other in together.iter().filter(|_| together.len() > 1) {
        landings.insert(committed(repo, other)?.map(|proof| proof.ledger.head));
    }
    Ok(landings.len() > 1)
}

impl<'a> Stage<'a> {
    pub fn new(
        project: &'a Project,
        repo: &'a Repo,
        versions: &'a [Version],
        sink: &'a dyn Sink,
    ) -> Self {
        Self { project, repo, versions, sink, clone: None, done: HashMap::new() }
    }

    /// The first result that does not hold, among one bead's proofs.
    pub fn replay_all(&mut self, versions: &[&Version]) -> Result<Replay> {
        interrupt::install();
        let mut result = Replay::Fails("no commit holds the proof that its trailer names".into());
        for version in versions.iter().rev() {
            let Some(proof) = committed(self.repo, version)? else { continue };
            let same = format!(
                "{} {:?} {:?} {:?} {:?}",
                version.commit, proof.basis, proof.commands, proof.findings, proof.brief
            );
            let same = text::sha256(same);
            result = match self.done.get(&same) {
                Some(known) => known.clone(),
                None => self.replay(&proof, version)?,
            };
            self.done.insert(same, result.clone());
            if result != Replay::Holds {
                break;
            }
        }
        Ok(result)
    }

    fn replay(&mut self, proof: &Proof, version: &Version) -> Result<Replay> {
        let (project, settings) = (self.project, &self.project.settings);
        let (folder, bench) = match self.clone.take() {
            Some((folder, bench)) => (folder, Some(bench)),
            None => (
                tempfile::Builder::new()
                    .prefix("rbp-replay-")
                    .tempdir()
                    .or_cannot("create", &std::env::temp_dir())?,
                None,
            ),
        };
        let clone = self.repo.lend(&folder.path().join("clone"), &version.commit)?;
        checkout::furnish(
            self.repo,
            &clone,
            &settings.workspace,
            Duration::from_secs(settings.verification.timeout),
        )?;
        let mut bench = bench.unwrap_or_else(|| session::bench(project, &clone, None));
        let python = checkout::own_code_first(&clone.root());
        bench.worker.launcher = python
            .into_iter()
            .flat_map(|path| ["env".to_owned(), format!("PYTHONPATH={path}")])
            .collect();

        let mut commands = proof.commands.clone();
        if project.test_command_forced {
            commands.test = settings.verification.test_command.clone();
        }
        let mut checkout =
            Checkout::open(clone, &session::bookkeeping(project, &Board::default()))?;
        let (layout, observer) = (
            Layout::new(&settings.verification.test_files)?,
            Progress { sink: self.sink, iteration: 0, task: &proof.id },
        );
        let mut gate = Gate {
            checkout: &mut checkout,
            bench: &mut bench,
            layout: &layout,
            observer: &observer,
            runs: 0,
        };
        let (failure, report) =
            if proof.basis == Basis::Work && !is_squashed(self.repo, version, self.versions)? {
                // After a rebase the work starts from its new parent.
                let start = proof
                    .start
                    .as_ref()
                    .filter(|start| self.repo.is_ancestor(start, &version.commit) && proof.by_hand);
                judge_again(
                    &mut gate,
                    proof,
                    &commands,
                    &self.repo.tree_of(start.or(version.parent.as_ref()))?,
                )?
            } else {
                run_again(&mut gate, proof, &commands)?
            };
        let failure = match failure {
            None => broken_here(&mut gate, proof, &commands, &report, version)?,
            found => found,
        };
        let doubt = match failure {
            None if !project.test_command_forced => own_command_fails(&mut gate, proof)?,
            _ => None,
        };
        self.clone = Some((folder, bench));
        let Some(failure) = failure else {
            return Ok(
                doubt.map_or(Replay::Holds, |why| Replay::Inconclusive(crate::event::redact(&why)))
            );
        };
        let failure =
            crate::event::redact(&format!("at commit {}: {failure}", version.commit.short()));
        Ok(if report.steps.iter().any(|step| step.ending.code() == 127) {
            Replay::Inconclusive(format!("{failure} (a program is missing here)"))
        } else if proof.local {
            Replay::Inconclusive(format!("{failure} (the proof was made over uncommitted changes)"))
        } else {
            Replay::Fails(failure)
        })
    }
}

fn excused(findings: &Findings) -> BTreeSet<&String> {
    findings.allowances.iter().filter_map(Allowance::excused).flatten().collect()
}

/// The gate never excuses a test that the commit itself broke, unless the commit edits that test.
fn broken_here(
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
fn own_command_fails(gate: &mut Gate, proof: &Proof) -> Result<Option<String>> {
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

/// The whole gate, on the same brief.
fn judge_again(
    gate: &mut Gate,
    proof: &Proof,
    commands: &Commands,
    base: &Oid,
) -> Result<(Option<String>, Report)> {
    let head = crate::git::Head { tree: base.clone(), ..gate.checkout.repo.head()? };
    let on_disk = gate.checkout.snapshot()?;
    // What setup left behind is on both sides.
    let strays = gate.checkout.changes(&gate.checkout.repo.head()?.tree, &on_disk)?;
    let base = gate.checkout.repo.edit_tree(base, &strays)?;
    let claim = gate.checkout.claim(Pin { head, base })?;
    let (baseline, work) = gate.baseline(&on_disk, &claim.pin.base, commands, &proof.brief.owed)?;
    let examined = gate.examine(&claim, &work, &proof.brief, commands, &baseline)?;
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
fn run_again(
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
