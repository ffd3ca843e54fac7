//! From a case to a verdict: refusals first, then the grade, then what only a person can judge.

use std::collections::BTreeSet;

use super::brief::{Debt, Names, Role, TestRef, is_name_of};
use super::case::{Case, Edit, has_report, is_hidden, tests_run};
use super::failures::{self, Failures};
use super::losses::{self, Losses};
use super::verdict::{Allowance, Concern, Counts, Findings, Reason, StepResult, Verdict};
use crate::config::Grade;
use crate::suite::{self, FileKind, Outcome, Report, StepKind, Test};
use crate::tracker::Wait;

pub(super) fn judge(case: &Case) -> Verdict {
    let mut failures = failures::weigh(case);
    let mut losses = losses::weigh(case);
    let (lost, mut concerns) = losses.outcome(case.brief.policy.test_changes);
    let mut reasons = std::mem::take(&mut failures.reasons);
    reasons.extend(lost);
    let unwritten = named_tests(case, &mut reasons);
    rewritten_scripts(case, &mut reasons, &mut concerns);
    concerns.extend(rewritten_judges(case));
    if case.brief.needs_browser && !browser_checked(case) {
        reasons.push(Reason::NeedsPlaywright);
    }
    let unchanged = is_unchanged(case);
    if unchanged && case.brief.role != Role::Subtask && case.brief.unchanged.is_none() {
        reasons.push(Reason::NothingChanged);
    }
    if !reasons.is_empty() {
        return Verdict::Refused(reasons);
    }

    let red_green = red_green(case);
    let grade = grade(case, &red_green);
    let owes = owes(case, &failures, unwritten, &red_green);
    let wait = if unchanged && case.brief.role == Role::Subtask {
        Some(Wait::Parent)
    } else if !owes.is_empty() || !losses.hidden.is_empty() {
        Some(Wait::OwedTests)
    } else {
        grade.is_none().then_some(Wait::FirstTests)
    };
    concerns.extend(suspect_files(case));
    if wait != Some(Wait::Parent) {
        concerns.extend(weak_evidence(case, &red_green));
    }
    if let (None, Some(got), Some(least)) = (wait, grade, case.brief.policy.least)
        && got < least
        && matches!(case.brief.role, Role::Task | Role::Parent)
    {
        concerns.push(Concern::BelowLeastGrade { got, least });
    }
    let findings = Findings {
        grade,
        wait,
        steps: case.work.steps.iter().map(step_result).collect(),
        counts: counts(case),
        red_green,
        added: added(case),
        changed_tests: changed_tests(case),
        allowances: allowances(case, failures, &mut losses, wait),
        retired: losses.retired,
        owes,
        hidden: losses.hidden,
        sealed: (),
    };
    if concerns.is_empty() {
        Verdict::Proved(findings)
    } else {
        Verdict::NeedsReview(findings, concerns)
    }
}

fn is_unchanged(case: &Case) -> bool {
    let counts = |edit: &Edit| !edit.is_litter() || case.brief.spells(&edit.path);
    case.brief.base_known && case.brief.role != Role::Plan && !case.all_edits().any(counts)
}

fn browser_checked(case: &Case) -> bool {
    let ran = case.work.steps.iter().any(|step| step.kind == StepKind::Playwright);
    let tested = tests_run(&case.work).any(|test| test.step == StepKind::Playwright);
    ran && (tested || !has_report(&case.work, StepKind::Playwright))
}

/// Refuses a named test file that is missing or idle; one that a later task fills in is owed.
fn named_tests(case: &Case, reasons: &mut Vec<Reason>) -> Vec<Debt> {
    let placed = case.work.steps.iter().any(|step| step.reported)
        && case.work.cut_short.is_empty()
        && tests_run(&case.work).all(|test| test.file.is_some());
    let mut unwritten = Vec::new();
    for (name, exists) in &case.seen.named_tests {
        let is_it = |file: &str| is_name_of(name, file);
        let ran = tests_run(&case.work).any(|test| test.file.as_deref().is_some_and(is_it));
        let unloadable =
            case.work.broken.iter().any(|b| is_it(&b.path)) || is_hidden(&case.work, Some(name));
        // The tests of a file that was moved or removed are followed one by one.
        let moved = case.all_edits().any(|edit| edit.removed && is_it(&edit.path));
        if ran || moved || (*exists && (unloadable || !placed)) {
            continue;
        }
        if case.brief.others.spells(name) && (*exists || case.brief.role == Role::Subtask) {
            unwritten.push(Debt::File(name.clone()));
        } else if *exists {
            reasons.push(Reason::NamedTestIdle(name.clone()));
        } else {
            reasons.push(Reason::NamedTestMissing(name.clone()));
        }
    }
    unwritten
}

/// A command is fixed, but a script behind it is not. Where there is a report, it shows any loss,
/// but not whether the code or the script turned a test green.
fn rewritten_scripts(case: &Case, reasons: &mut Vec<Reason>, concerns: &mut Vec<Concern>) {
    for (kind, script) in &case.seen.scripts {
        let named = script.split(' ').next().is_some_and(|file| case.brief.spells(file));
        let reported = has_report(&case.work, *kind);
        if (reported && (named || !case.mends_a_test())) || (named && *kind == StepKind::Check) {
            continue;
        }
        if !(named || reported || case.seen.hollow_command)
            && case.base.steps.iter().any(|step| step.kind == *kind && !step.passed)
        {
            reasons.push(Reason::ScriptRewritten(script.clone()));
        } else {
            concerns.push(Concern::ScriptRewritten(script.clone()));
        }
    }
}

/// Such a file may be the work all the same, which only a person can tell.
fn rewritten_judges(case: &Case) -> impl Iterator<Item = Concern> + '_ {
    let edited = case.edits.iter().filter(|edit| !edit.added).map(|edit| &edit.path);
    let judges = edited.filter(|path| case.brief.judges.contains(path) && !case.brief.spells(path));
    judges.cloned().map(Concern::ScriptRewritten)
}

/// Tests and checks that pass now, and were seen to fail without the work.
pub(super) fn red_green(case: &Case) -> Vec<TestRef> {
    let known = case.known();
    let without = case.old_code.as_ref().map(|report| (report, report.by_id()));
    let earlier = case.brief.red_at_start.iter().chain(&case.brief.subtasks.red_green);
    let earlier: BTreeSet<&str> = earlier.map(|test| test.id.as_str()).collect();
    let added: BTreeSet<&str> = case.brief.subtasks.added.iter().map(|t| t.id.as_str()).collect();
    let was_red = |test: &&Test| {
        let (id, file) = (test.id.as_str(), test.file.as_deref());
        let fails_without = || {
            without.as_ref().is_some_and(|(report, tests)| match tests.get(id) {
                Some(test) => test.outcome == Outcome::Failed,
                None => {
                    is_hidden(report, file) || report.steps.iter().any(|s| !s.passed && !s.reported)
                }
            })
        };
        // Rust's tests inside a new source file cannot be built without it.
        let in_new_code =
            || file.and_then(|f| case.edit_of(f)).is_some_and(|e| e.added && e.is_code());
        earlier.contains(id)
            || match known.get(id) {
                Some((_, Outcome::Skipped)) => fails_without(),
                Some((_, outcome)) => {
                    *outcome == Outcome::Failed || (added.contains(id) && fails_without())
                }
                None if test.step == StepKind::Check => false,
                None => is_hidden(&case.base, file) || in_new_code() || fails_without(),
            }
    };
    let steady = case.work.with(Outcome::Passed).filter(|test| !case.flaky.contains(&test.id));
    steady.filter(was_red).map(TestRef::from).collect()
}

fn grade(case: &Case, red_green: &[TestRef]) -> Option<Grade> {
    let trusted = case.commands.test_configured
        || !(case.brief.awaiting_first_tests
            || case.seen.hollow_command
            || case.base.steps.is_empty());
    let exit_code =
        case.work.steps.iter().any(|s| s.kind == StepKind::Test && s.passed && !s.reported);
    let steady = |test: &&Test| test.outcome == Outcome::Passed && !case.flaky.contains(&test.id);
    if !red_green.is_empty() {
        Some(Grade::RedGreen)
    } else if tests_run(&case.work).any(|test| steady(&test)) {
        Some(Grade::Green)
    } else if exit_code && trusted {
        Some(Grade::ExitCode)
    } else {
        (!case.brief.policy.require_tests).then_some(Grade::Untested)
    }
}

/// What keeps this task pending: the failing tests that it added, or its own that it left failing.
fn owes(
    case: &Case,
    failures: &Failures,
    unwritten: Vec<Debt>,
    red_green: &[TestRef],
) -> Vec<Debt> {
    let is_own = |file: Option<&str>| file.is_some_and(|file| case.brief.owns(file));
    let progressed =
        red_green.iter().any(|test| test.file.is_none() || is_own(test.file.as_deref()));
    let left = failures.owed.iter().filter(|debt| !progressed && is_own(debt.file()));
    let debts: BTreeSet<Debt> = left.chain(&failures.added).cloned().chain(unwritten).collect();
    debts.into_iter().collect()
}

fn suspect_files(case: &Case) -> Vec<Concern> {
    let seen = &case.seen;
    let marks = seen.expected_failures.iter().cloned().map(Concern::MarkedAsFailing);
    let matters =
        |(path, what): &&(String, String)| !(suite::is_routine(what) && forges_nothing(case, path));
    let forgeries = seen
        .forgeries
        .iter()
        .filter(matters)
        .cloned()
        .map(|(path, what)| Concern::CanForgeAPass(path, what));
    marks.chain(forgeries).chain(seen.ignored.iter().cloned().map(Concern::IgnoredByGit)).collect()
}

/// No old test needs the new setting in `path`: there was none, or they pass without it.
fn forges_nothing(case: &Case, path: &str) -> bool {
    let known = case.known();
    let is_old = |test: &&Test| {
        known.contains_key(test.id.as_str()) || is_hidden(&case.base, test.file.as_deref())
    };
    let swapped = case.edit_of(path).is_some_and(|edit| edit.kind != FileKind::Manifest);
    let without =
        case.old_tests.as_ref().filter(|_| swapped).map(Report::by_id).unwrap_or_default();
    let holds =
        |test: &Test| without.get(test.id.as_str()).is_some_and(|old| old.outcome == test.outcome);
    tests_run(&case.work).filter(is_old).all(holds)
}

/// All passes, but little ties that to this task.
fn weak_evidence(case: &Case, red_green: &[TestRef]) -> Vec<Concern> {
    let brief = &case.brief;
    let mut concerns = Vec::new();
    if red_green.is_empty() && brief.base_known {
        concerns.extend(case.commands.checks.iter().map(|c| Concern::CheckNeverRed(c.to_string())));
    }
    if !brief.base_known || brief.role == Role::Plan {
        return concerns;
    }
    let is_own = |test: &TestRef| {
        test.file.as_deref().map_or(test.id.starts_with("check:"), |f| brief.covers(f))
    };
    if is_unchanged(case) {
        if !red_green.iter().any(is_own) {
            concerns.push(Concern::Unchanged(brief.unchanged.clone().unwrap_or_default()));
        }
        return concerns;
    }
    if brief.subtasks.one_unchanged && red_green.is_empty() {
        concerns.push(Concern::UnchangedSubtask);
    }
    if let (Some(without), true) = (&case.old_code, case.changes_code()) {
        let named = |test: &TestRef| test.file.as_deref().is_some_and(|file| brief.lists(file));
        let new: BTreeSet<String> =
            added(case).into_iter().filter(named).map(|test| test.id).collect();
        let idle = without.with(Outcome::Passed).filter(|test| new.contains(&test.id)).count();
        // A Rust test that could not be told from its file's code ran with the new code, or not at all.
        if idle > 0 && idle == new.len() {
            concerns.push(Concern::PassWithoutTheChange(new.into_iter().collect()));
        }
    }
    let names = if brief.files.is_empty() { &brief.tests } else { &brief.files };
    let touched = case.all_edits().any(|edit| {
        names.lists(&edit.path)
            || ((brief.about_tests || brief.names_are_hints) && brief.owns(&edit.path))
    });
    let proved_anyway = if brief.files.is_empty() || brief.names_are_hints {
        !red_green.is_empty() || brief.files.is_empty() && !brief.about_tests
    } else {
        false
    };
    if !names.is_empty() && !touched && !proved_anyway {
        concerns.push(Concern::NamedFilesUntouched(names.0.clone()));
    } else if wrote_only_passing_tests(case) && red_green.is_empty() {
        concerns.push(Concern::NamedFilesUntouched(case.seen.named_code.clone()));
    }
    concerns
}

/// The task asks for code, and got tests that the old code passes.
fn wrote_only_passing_tests(case: &Case) -> bool {
    let (brief, code) = (&case.brief, Names(case.seen.named_code.clone()));
    let asks_for_code = !(code.is_empty() || brief.about_tests || brief.names_are_hints);
    let touched = case.all_edits().any(|edit| code.lists(&edit.path));
    asks_for_code && !touched && case.changes_only_tests() && case.work.passed()
}

/// The passing tests that the task, or its subtasks, wrote.
pub(super) fn added(case: &Case) -> Vec<TestRef> {
    let written = |test: &&Test| {
        let file = test.file.as_deref();
        file.is_none_or(|file| case.edit_of(file).is_some()) && !case.edits.is_empty()
    };
    let now = case.new_passes().into_iter().filter(written).map(TestRef::from);
    now.chain(case.brief.subtasks.added.iter().cloned()).collect()
}

fn changed_tests(case: &Case) -> Vec<String> {
    let files =
        case.edits.iter().filter(|edit| edit.is_test() && !edit.added).map(|edit| &edit.path);
    let files: BTreeSet<_> = files.chain(case.seen.inline.iter().map(|edit| &edit.file)).collect();
    files.into_iter().cloned().collect()
}

fn step_result(step: &crate::suite::Step) -> StepResult {
    StepResult { kind: step.kind, command: step.command.clone(), exit_code: step.ending.code() }
}

fn counts(case: &Case) -> Counts {
    let count =
        |outcome| case.work.with(outcome).filter(|test| test.step != StepKind::Check).count();
    Counts {
        passed: count(Outcome::Passed),
        failed: count(Outcome::Failed),
        skipped: count(Outcome::Skipped),
    }
}

fn allowances(
    case: &Case,
    failures: Failures,
    losses: &mut Losses,
    wait: Option<Wait>,
) -> Vec<Allowance> {
    let listed = |items: Vec<String>, make: fn(Vec<String>) -> Allowance| {
        (!items.is_empty()).then(|| make(items))
    };
    let all = [
        listed(failures.owed.iter().map(|debt| debt.name().to_owned()).collect(), Allowance::Owed),
        listed(failures.known, Allowance::KnownFailing),
        listed(case.flaky.iter().cloned().collect(), Allowance::Flaky),
        listed(std::mem::take(&mut losses.allowed), Allowance::ChangedExpectation),
        listed(std::mem::take(&mut losses.inconclusive), Allowance::Inconclusive),
        (wait == Some(Wait::FirstTests)).then_some(Allowance::NoTestsYet),
        (wait == Some(Wait::Parent)).then_some(Allowance::UnchangedSubtask),
        (case.brief.wants_browser && !browser_checked(case))
            .then_some(Allowance::NotBrowserChecked),
        (!case.brief.base_known).then_some(Allowance::NoBase),
    ];
    all.into_iter().flatten().collect()
}
