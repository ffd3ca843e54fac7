//! Gathers the evidence on the checkout, with as few suite runs as the work calls for.

use std::collections::BTreeSet;

use super::baseline::Baseline;
use super::bench::{Bench, Observer, Purpose, joined};
use super::brief::{Brief, Debt, EarlierFailure, TestRef};
use super::case::Case;
use super::compose::touches_old_tests;
use super::inspect::{Read, inline_edits};
use super::verdict::Verdict;
use super::{failures, rules};
use crate::checkout::{Checkout, Claim};
use crate::error::Result;
use crate::git::{Change, Oid};
use crate::suite::{self, Commands, FileKind, Layout, Outcome, Report, StepKind};

pub(crate) struct Gate<'a> {
    pub checkout: &'a mut Checkout,
    pub bench: &'a mut Bench,
    pub layout: &'a Layout,
    pub observer: &'a dyn Observer,
    /// How many times the suite, or a part of it, has run.
    pub runs: u32,
}

pub(crate) struct Examined {
    pub verdict: Verdict,
    /// The checkout afterwards.
    pub tree: Oid,
    /// What would be committed, from base to `tree`.
    pub changes: Vec<Change>,
    /// As given, with any that had to be detected from the work.
    pub commands: Commands,
    pub report: Report,
    /// The tests that failed, for the next attempt to answer for.
    pub failures: Vec<EarlierFailure>,
}

impl Gate<'_> {
    /// Judges the files as they are, which `work` is the snapshot of.
    pub fn examine(
        &mut self,
        claim: &Claim,
        work: &Oid,
        brief: &Brief,
        commands: &Commands,
        baseline: &Baseline,
    ) -> Result<Examined> {
        let (first, rewritten) = self.examine_once(claim, work, brief, commands, baseline)?;
        if !rewritten || matches!(first.verdict, Verdict::Refused(_)) {
            return Ok(first);
        }
        // A formatter, or the code under test, rewrote the work: what lands must be what passed.
        Ok(self.examine_once(claim, &first.tree, brief, commands, baseline)?.0)
    }

    fn examine_once(
        &mut self,
        claim: &Claim,
        work: &Oid,
        brief: &Brief,
        commands: &Commands,
        baseline: &Baseline,
    ) -> Result<(Examined, bool)> {
        let changes = self.checkout.work_since(claim, work)?;
        let mut reads = self.read(&changes)?;
        let mut earlier = self.read(&brief.subtasks.changes)?;
        let edits = |reads: &[Read]| reads.iter().map(|read| read.edit.clone()).collect();
        let mut case = Case {
            commands: self.completed(commands, brief),
            edits: edits(&reads),
            earlier_edits: edits(&earlier),
            base: baseline.report.clone(),
            brief: brief.clone(),
            ..Case::default()
        };
        let runs = self.runs;
        let aside = self.expected_to_break(&case);
        self.run_work(&mut case, work, &aside)?;
        let (mut tree, mut written) = (work.clone(), Vec::new());
        if self.runs > runs {
            let known = self.checkout.outputs.clone();
            (tree, written) = self.note_outputs(work, &changes)?;
            // A tracked file that every run writes anew would pass for a change.
            let rewrites =
                |read: &Read| written.iter().any(|change| change.path == read.change.path);
            reads.retain(|r| {
                !(known.contains(&r.change.path) && rewrites(r)) || brief.spells(&r.edit.path)
            });
        }
        self.place(&mut reads, &case)?;
        self.place(&mut earlier, &case)?;
        (case.edits, case.earlier_edits) = (edits(&reads), edits(&earlier));
        // A test script that only gained lines is a test file, whose old form can be run.
        let scripts = self.script_changes(baseline, &case.commands);
        for edit in reads.iter_mut().map(|read| &mut read.edit).chain(&mut case.edits) {
            if scripts.grown.contains(&edit.path) {
                edit.kind = FileKind::Test;
            }
        }
        case.seen = self.inspect(&reads, &case, baseline, work)?;
        case.seen.scripts = scripts.rewritten;
        if failures::weigh(&case).reasons.is_empty() {
            let runs = self.runs;
            self.run_composed(&mut case, &tree, &reads, &earlier, &aside)?;
            if self.runs > runs {
                tree = self.note_outputs(&tree, &changes)?.0;
            }
        }
        let rewritten = written.iter().any(|w| reads.iter().any(|read| read.change.path == w.path));
        if !rewritten {
            self.bench.extend_to(work, &tree);
        }
        let failing = case.work.with(Outcome::Failed);
        let failing =
            failing.filter(|test| test.step != StepKind::Check && !case.flaky.contains(&test.id));
        let examined = Examined {
            verdict: rules::judge(&case),
            failures: failing
                .map(|t| EarlierFailure { test: TestRef::from(t), tree: tree.clone() })
                .collect(),
            changes: if tree == *work { changes } else { self.to_commit(claim, &tree, &changes)? },
            tree,
            commands: case.commands,
            report: case.work,
        };
        Ok((examined, rewritten))
    }

    /// The task's paths as the run left them, and the lock file that its new dependency changed.
    fn to_commit(&self, claim: &Claim, tree: &Oid, own: &[Change]) -> Result<Vec<Change>> {
        let own: BTreeSet<_> = own.iter().map(|change| &change.path).collect();
        let is_manifest =
            |path| self.layout.kind(&self.checkout.repo.project_path(path)) == FileKind::Manifest;
        let follows_manifest = own.iter().any(|path| is_manifest(path));
        let all = self.checkout.work_since(claim, tree)?;
        let kept = all
            .iter()
            .filter(|c| own.contains(&c.path) || (follows_manifest && is_manifest(&c.path)));
        Ok(kept.cloned().collect())
    }

    /// Where base had no command, the work may have brought one.
    fn completed(&self, commands: &Commands, brief: &Brief) -> Commands {
        let mut commands = commands.clone();
        let lacks_test = commands.test.is_none() && !commands.test_configured;
        let lacks_browser =
            commands.playwright.is_none() && (brief.needs_browser || brief.wants_browser);
        if lacks_test || lacks_browser {
            let found = suite::detect(&self.checkout.repo.root());
            commands.test = commands.test.or(found.test.filter(|_| lacks_test));
            commands.playwright =
                commands.playwright.or(found.playwright.filter(|_| lacks_browser));
        }
        commands
    }

    /// Test files that may fail to compile without that being this step's fault.
    fn expected_to_break(&self, case: &Case) -> Vec<String> {
        let owed = case.brief.owed.iter().chain(&case.brief.subtasks.owed).filter_map(Debt::file);
        let first = case
            .edits
            .iter()
            .filter(|edit| case.changes_only_tests() && edit.kind == FileKind::Test);
        let first = first.map(|edit| edit.path.as_str());
        owed.chain(first).map(String::from).chain(self.broken_tests(&case.base)).collect()
    }

    fn run_work(&mut self, case: &mut Case, work: &Oid, aside: &[String]) -> Result<()> {
        let first = self.run(Purpose::Work, work, work, &case.commands, aside)?;
        let base = case.base.by_id();
        let passed_on_base =
            |id: &str| base.get(id).is_some_and(|test| test.outcome == Outcome::Passed);
        if !first.with(Outcome::Failed).any(|t| t.step != StepKind::Check && passed_on_base(&t.id))
        {
            case.work = first;
            return Ok(());
        }
        self.bench.forget(work);
        let mut second = self.run(Purpose::Work, work, work, &case.commands, aside)?;
        let before = first.by_id();
        for test in &mut second.tests {
            let Some(other) = before.get(test.id.as_str()) else { continue };
            let outcomes = [other.outcome, test.outcome];
            if !(outcomes.contains(&Outcome::Passed) && outcomes.contains(&Outcome::Failed)) {
                continue;
            }
            if passed_on_base(&test.id) {
                case.flaky.insert(test.id.clone());
            } else if other.outcome == Outcome::Failed {
                *test = (*other).clone();
            }
        }
        // A flaky failure must not become the next task's red test.
        if second.with(Outcome::Failed).any(|test| case.flaky.contains(&test.id)) {
            self.bench.forget(work);
        }
        case.work = second;
        Ok(())
    }

    fn run_composed(
        &mut self,
        case: &mut Case,
        tree: &Oid,
        reads: &[Read],
        earlier: &[Read],
        aside: &[String],
    ) -> Result<()> {
        let tests_only = Commands { typecheck: None, lint: None, ..case.commands.clone() };
        let swapped = case.seen.inline.iter().any(|edit| edit.swapped);
        let seeks_red = case.changes_code()
            && !rules::added(case).is_empty()
            && rules::red_green(case).is_empty();
        // Reading stands in for a run only where that run would be the third, and no test has failed.
        let may_read = seeks_red && case.brief.failed_before.is_empty();
        let in_doubt = |read: &Read| {
            touches_old_tests(read) && !(may_read && case.only_adds_tests(&read.edit))
        };
        if reads.iter().any(in_doubt) || swapped {
            case.old_tests = Some(self.run_old_tests(tree, reads, &tests_only, aside)?);
        }
        let known = case.known();
        let own =
            case.brief.failed_before.iter().filter(|f| !known.contains_key(f.test.id.as_str()));
        for refused in own.map(|failure| failure.tree.clone()).collect::<BTreeSet<_>>() {
            let mut since = self.read(&self.checkout.changes(&refused, tree)?)?;
            self.place(&mut since, case)?;
            if since.iter().any(touches_old_tests) || !inline_edits(&since).is_empty() {
                case.refused_tests.push(self.run_old_tests(tree, &since, &tests_only, aside)?);
            }
        }
        if seeks_red {
            // Where both changed a file, the subtasks' older version is applied last.
            let composed = self.with_old_code(tree, reads.iter().chain(earlier))?;
            let commands = Commands { checks: Vec::new(), ..tests_only };
            case.old_code = Some(self.run(Purpose::OldCode, tree, &composed, &commands, aside)?);
        }
        Ok(())
    }

    fn run_old_tests(
        &mut self,
        tree: &Oid,
        reads: &[Read],
        commands: &Commands,
        aside: &[String],
    ) -> Result<Report> {
        let composed = self.with_old_tests(tree, reads)?;
        // An old test file that no longer compiles must not hide the others.
        let old = reads.iter().filter(|read| read.edit.kind == FileKind::Test && !read.edit.added);
        let aside: Vec<_> =
            old.map(|read| read.edit.path.clone()).chain(aside.iter().cloned()).collect();
        self.run(Purpose::OldTests, tree, &composed, commands, &aside)
    }

    /// The gate's one primitive: `commands` on `tree`, while the checkout holds `on_disk`.
    pub(super) fn run(
        &mut self,
        purpose: Purpose,
        on_disk: &Oid,
        tree: &Oid,
        commands: &Commands,
        aside: &[String],
    ) -> Result<Report> {
        let (known, rest) = self.bench.recall(tree, commands);
        let idle = Commands {
            test_configured: rest.test_configured,
            junit: rest.junit.clone(),
            ..Commands::default()
        };
        if rest == idle {
            return Ok(known);
        }
        self.observer.starting(purpose, &rest);
        let (root, bench) = (self.checkout.repo.root(), &mut *self.bench);
        bench.options.set_aside = aside.to_vec();
        let fresh = self
            .checkout
            .with_tree(on_disk, tree, || bench.worker.suite(&root, &rest, &bench.options))?;
        self.runs += 1;
        self.observer.finished(purpose, &fresh);
        let report = joined(known, fresh);
        self.bench.remember(tree, commands, &report);
        Ok(report)
    }

    /// The checkout after a run, and what the run wrote. Paths among `own` stay the task's.
    pub fn note_outputs(&mut self, before: &Oid, own: &[Change]) -> Result<(Oid, Vec<Change>)> {
        let after = self.checkout.snapshot()?;
        let written = self.checkout.changes(before, &after)?;
        let own: BTreeSet<_> = own.iter().map(|change| &change.path).collect();
        let paths = written.iter().map(|change| &change.path).filter(|path| !own.contains(path));
        self.checkout.outputs.extend(paths.cloned());
        Ok((after, written))
    }
}
