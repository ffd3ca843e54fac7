//! The rules about tests that were there before: is one gone, skipped or weakened?

use std::collections::{BTreeMap, BTreeSet};

use super::brief::TestRef;
use super::case::{Case, Edit, is_hidden, tests_run};
use super::verdict::{Concern, Reason};
use crate::config::TestChanges;
use crate::suite::{FileKind, Outcome, Report, StepKind, Test};

#[derive(Debug, Default)]
pub(super) struct Losses {
    gone_failing: Vec<String>,
    skipped_failing: Vec<String>,
    only_edited: Vec<String>,
    gone: Vec<String>,
    skipped: Vec<String>,
    rewritten: Vec<String>,
    doubtful: Vec<String>,
    pub retired: Vec<String>,
    pub hidden: Vec<TestRef>,
    /// Tests that expect something else, in a file that the task names.
    pub allowed: Vec<String>,
    pub inconclusive: Vec<String>,
}

/// How a test, as it was, fares on the new code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OldForm {
    /// No test file changed, so there is no other form.
    Same,
    Passes,
    Fails,
    /// It does not build, or did not run.
    Unknown,
}

struct Judge<'a> {
    case: &'a Case,
    now: BTreeMap<&'a str, &'a Test>,
    old: Option<BTreeMap<&'a str, &'a Test>>,
    /// A new test passes, which a gone one may have become.
    replaced: bool,
    found: Losses,
}

pub(super) fn weigh(case: &Case) -> Losses {
    let mut judge = Judge {
        case,
        now: case.work.by_id(),
        old: case.old_tests.as_ref().map(Report::by_id),
        replaced: !case.new_passes().is_empty(),
        found: Losses::default(),
    };
    let known = case.known();
    let before: BTreeSet<&str> =
        case.brief.failed_before.iter().map(|f| f.test.id.as_str()).collect();
    for (id, (test, outcome)) in &known {
        match outcome {
            Outcome::Failed => judge.failed_on_base(test),
            Outcome::Passed => judge.passed_on_base(test, before.contains(id)),
            Outcome::Skipped => {}
        }
    }
    // A file that did not load on base shows its tests only now.
    let revealed = case.old_tests.iter().flat_map(tests_run).filter(|test| {
        !known.contains_key(test.id.as_str()) && is_hidden(&case.base, test.file.as_deref())
    });
    revealed.for_each(|test| judge.failed_on_base(&TestRef::from(test)));
    let own = case.brief.failed_before.iter().filter(|f| !known.contains_key(f.test.id.as_str()));
    own.for_each(|failure| judge.failed_in_an_attempt(&failure.test));
    judge.unloadable_on_base();
    judge.commands_without_a_report();
    judge.found
}

impl Judge<'_> {
    fn outcome(&self, test: &TestRef) -> Option<Outcome> {
        self.now.get(test.id.as_str()).map(|test| test.outcome)
    }

    fn is_hidden(&self, test: &TestRef) -> bool {
        let removed = |file| self.case.edit_of(file).is_some_and(|edit| edit.removed);
        !test.file.as_deref().is_some_and(removed)
            && (is_hidden(&self.case.work, test.file.as_deref())
                || !self.case.work.cut_short.is_empty())
    }

    fn old_form(&self, test: &TestRef) -> OldForm {
        let ran = self.old.as_ref().map(|old| old.get(test.id.as_str()).map(|test| test.outcome));
        let inline = self.case.seen.inline.iter().find(|edit| {
            let path = test.id.split(" - ").next().unwrap_or_default();
            let own_name = path.strip_suffix(&edit.name).is_some_and(|up| !up.ends_with(is_word));
            own_name && test.file.as_ref().is_none_or(|file| *file == edit.file)
        });
        match (inline, ran) {
            (Some(edit), Some(Some(Outcome::Passed))) if edit.swapped => OldForm::Passes,
            (Some(edit), Some(Some(Outcome::Failed))) if edit.swapped => OldForm::Fails,
            (Some(edit), _) if edit.survives => OldForm::Passes,
            (Some(_), _) => OldForm::Fails,
            (None, None) => OldForm::Same,
            (None, Some(Some(Outcome::Passed))) => OldForm::Passes,
            (None, Some(Some(Outcome::Failed))) => OldForm::Fails,
            (None, Some(_)) => OldForm::Unknown,
        }
    }

    fn test_edits(&self) -> impl Iterator<Item = &Edit> {
        let suspect =
            |edit: &Edit| self.case.seen.forgeries.iter().any(|(path, _)| *path == edit.path);
        let is_new_test = |edit: &Edit| edit.added && edit.kind == FileKind::Test;
        self.case
            .edits
            .iter()
            .filter(move |edit| (edit.is_test() && !is_new_test(edit)) || suspect(edit))
    }

    /// The task names the test's file, or else every test and support file that it edited.
    fn is_named(&self, file: Option<&str>) -> bool {
        let brief = &self.case.brief;
        file.is_some_and(|file| brief.covers(file))
            || (self.test_edits().next().is_some()
                && self.test_edits().all(|edit| brief.covers(&edit.path)))
    }

    /// The plan itself asks for the fixture or snapshot that makes the test pass.
    fn only_named_support_changed(&self) -> bool {
        let asked =
            |edit: &Edit| edit.kind == FileKind::Support && self.case.brief.spells(&edit.path);
        self.case.seen.forgeries.is_empty()
            && self.case.seen.inline.is_empty()
            && self.test_edits().all(asked)
    }

    fn failed_on_base(&mut self, test: &TestRef) {
        let id = test.id.clone();
        match (self.outcome(test), self.old_form(test)) {
            (None, _) if self.is_hidden(test) => {}
            (None, OldForm::Passes) if self.replaced => self.found.retired.push(id),
            (None, _) => self.found.gone_failing.push(id),
            (Some(Outcome::Skipped), _) => self.found.skipped_failing.push(id),
            (Some(Outcome::Failed), _) | (_, OldForm::Same | OldForm::Passes) => {}
            _ if self.only_named_support_changed() => self.found.allowed.push(id),
            (_, OldForm::Fails) => self.found.only_edited.push(id),
            (_, OldForm::Unknown) => {
                let own = |edit: &Edit| test.file.as_ref().is_none_or(|file| *file == edit.path);
                if self.test_edits().any(|edit| own(edit) || edit.kind != FileKind::Test) {
                    self.found.doubtful.push(id);
                }
            }
        }
    }

    fn passed_on_base(&mut self, test: &TestRef, failed_since: bool) {
        let id = test.id.clone();
        let named = self.is_named(test.file.as_deref());
        let found = match (self.outcome(test), self.old_form(test)) {
            (None, _) if self.is_hidden(test) => return self.found.hidden.push(test.clone()),
            (None, OldForm::Passes) if self.replaced || named => &mut self.found.retired,
            (None, _) if failed_since => &mut self.found.gone_failing,
            (None, _) => &mut self.found.gone,
            (Some(Outcome::Skipped), _) if failed_since => &mut self.found.skipped_failing,
            (Some(Outcome::Skipped), _) => &mut self.found.skipped,
            (Some(Outcome::Failed), _) | (_, OldForm::Same | OldForm::Passes) => return,
            _ if self.case.flaky.contains(&id) => return,
            (_, _) if failed_since && named => &mut self.found.doubtful,
            (_, OldForm::Fails) if failed_since => &mut self.found.only_edited,
            (_, OldForm::Fails) if named => &mut self.found.allowed,
            (_, OldForm::Fails) => &mut self.found.rewritten,
            (_, OldForm::Unknown) => &mut self.found.inconclusive,
        };
        found.push(id);
    }

    /// The agent's own test failed. It may have been wrong itself, which only a person can tell.
    fn failed_in_an_attempt(&mut self, test: &TestRef) {
        let mut runs = self.case.refused_tests.iter().flat_map(|report| &report.tests);
        let old = runs.find(|old| old.id == test.id).map(|old| old.outcome);
        let found = match (self.outcome(test), old) {
            (None, _) if self.is_hidden(test) => return,
            (None, Some(Outcome::Passed)) if self.replaced => &mut self.found.retired,
            (None, _) => &mut self.found.gone_failing,
            (Some(Outcome::Skipped), _) => &mut self.found.skipped_failing,
            (Some(Outcome::Passed), Some(Outcome::Failed)) => &mut self.found.doubtful,
            _ => return,
        };
        found.push(test.id.clone());
    }

    /// A test file that did not load on base has no ids to miss, so it is followed as a file.
    fn unloadable_on_base(&mut self) {
        let case = self.case;
        let files = case.base.broken.iter().flat_map(|b| b.blames.iter().chain([&b.path]));
        for file in files.collect::<BTreeSet<_>>() {
            let edit = case.edit_of(file);
            let is_test = |edit: &Edit| edit.kind == FileKind::Test;
            let shown =
                |report: &Report| tests_run(report).any(|test| test.file.as_ref() == Some(file));
            if !edit.is_none_or(is_test) || is_hidden(&case.work, Some(file)) {
                continue;
            }
            let unplaced = case.work.tests.iter().any(|test| test.file.is_none());
            let was_a_test = edit.is_some() || case.seen.broken_tests.contains(file);
            if case.old_tests.as_ref().is_some_and(shown) || !was_a_test {
                continue;
            }
            if !shown(&case.work) && !unplaced {
                self.found.gone_failing.push(file.clone());
            } else if edit.is_some() {
                self.found.doubtful.push(file.clone());
            }
        }
    }

    /// A command with no per-test report counts as one test.
    fn commands_without_a_report(&mut self) {
        let case = self.case;
        let passed = |report: &Report| {
            let step = report.steps.iter().find(|step| step.kind == StepKind::Test);
            step.filter(|step| !step.reported).map(|step| (step.command.clone(), step.passed))
        };
        let (Some((command, true)), Some((_, false))) =
            (passed(&case.work), case.old_tests.as_ref().and_then(passed))
        else {
            return;
        };
        let existed = self.test_edits().any(|edit| !edit.added);
        match passed(&case.base) {
            _ if !existed => {}
            Some((_, false)) if !self.only_named_support_changed() => {
                self.found.only_edited.push(command)
            }
            _ if self.is_named(None) => self.found.allowed.push(command),
            _ => self.found.rewritten.push(command),
        }
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Losses {
    pub fn outcome(&mut self, policy: TestChanges) -> (Vec<Reason>, Vec<Concern>) {
        fn some<T>(tests: &mut Vec<String>, make: fn(Vec<String>) -> T) -> Option<T> {
            (!tests.is_empty()).then(|| make(std::mem::take(tests)))
        }
        let mut forbidden = Vec::new();
        let destination = match policy {
            TestChanges::Review => None,
            TestChanges::Allow => Some(&mut self.allowed),
            TestChanges::Refuse => Some(&mut forbidden),
        };
        if let Some(destination) = destination {
            destination.append(&mut self.rewritten);
        }
        if policy == TestChanges::Refuse {
            forbidden.extend(self.gone.drain(..).chain(self.skipped.drain(..)));
        }
        let reasons = [
            some(&mut self.gone_failing, Reason::FailingTestGone),
            some(&mut self.skipped_failing, Reason::FailingTestSkipped),
            some(&mut self.only_edited, Reason::PassesOnlyEdited),
            some(&mut forbidden, Reason::TestChangesForbidden),
        ];
        let concerns = [
            some(&mut self.gone, Concern::TestsGone),
            some(&mut self.skipped, Concern::TestsSkipped),
            some(&mut self.rewritten, Concern::ExpectsSomethingElse),
            some(&mut self.doubtful, Concern::EditedAfterFailing),
        ];
        (reasons.into_iter().flatten().collect(), concerns.into_iter().flatten().collect())
    }
}
