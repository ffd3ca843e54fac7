//! Everything that the rules may look at. `examine` gathers it.

use std::collections::{BTreeMap, BTreeSet};

use super::brief::{Brief, TestRef};
use crate::suite::{self, Broken, Commands, FileKind, Outcome, Report, StepKind, Test};

#[derive(Clone, Debug, Default)]
pub(super) struct Case {
    pub brief: Brief,
    pub commands: Commands,
    /// From base to work.
    pub edits: Vec<Edit>,
    /// What a parent's subtasks changed.
    pub earlier_edits: Vec<Edit>,
    pub base: Report,
    pub work: Report,
    /// Work, with base's test files.
    pub old_tests: Option<Report>,
    /// Work, with the test files of the attempts that were refused.
    pub refused_tests: Vec<Report>,
    /// Base, with work's test files.
    pub old_code: Option<Report>,
    /// Tests that passed on base, and both failed and passed on work.
    pub flaky: BTreeSet<String>,
    pub seen: Seen,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Edit {
    pub path: String,
    pub kind: FileKind,
    pub added: bool,
    pub removed: bool,
    /// A Rust source file in which only the inline tests differ.
    pub only_inline_tests: bool,
    /// A Rust source file whose inline tests have other helpers or imports now.
    pub inline_helpers: bool,
    /// Its tests are all as they were, and it has gained only more of them.
    pub only_gained_tests: bool,
    /// A test or support file that has come to patch what the tests of other files see.
    pub reaches_others: bool,
}

impl Edit {
    pub fn is_test(&self) -> bool {
        matches!(self.kind, FileKind::Test | FileKind::Support) || self.only_inline_tests
    }

    /// A new test file that keeps to itself.
    pub fn is_new_test(&self) -> bool {
        self.added && self.kind == FileKind::Test && !self.reaches_others
    }

    /// A new file of the kind that running a program or an editor leaves behind.
    pub fn is_litter(&self) -> bool {
        let ends = [".log", ".tmp", ".bak", ".orig", ".swp", ".pid", "nohup.out", ".DS_Store"];
        self.added && !self.is_test() && ends.iter().any(|end| self.path.ends_with(end))
    }

    pub fn is_code(&self) -> bool {
        self.kind == FileKind::Code && !self.only_inline_tests
    }
}

/// What reading the files showed, without running them.
#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    /// Rust tests that were edited or removed: their file and name, and whether the same text lives on.
    pub inline: Vec<InlineEdit>,
    /// Rust doctests whose text is no longer there: their file, and how their id ends.
    pub doctests: Vec<(String, String)>,
    /// Source files in which other such examples were edited.
    pub examples: Vec<String>,
    /// Files that gained a mark which turns a failure into a pass.
    pub expected_failures: Vec<String>,
    /// Files that gained a setting which can forge a pass, with its description.
    pub forgeries: Vec<(String, String)>,
    /// Scripts behind a command that now say something else.
    pub scripts: Vec<(StepKind, String)>,
    /// Files that shape the test run, and that the task has put out of git's sight.
    pub ignored: Vec<String>,
    /// Test files that the task names, and whether each exists.
    pub named_tests: Vec<(String, bool)>,
    /// The source files that it names.
    pub named_code: Vec<String>,
    /// The test files among those that did not load on base.
    pub broken_tests: Vec<String>,
    /// Nothing in the project could be a test yet, so its runner has nothing to find.
    pub nothing_to_test: bool,
    /// The test command, as the project defines it, only prints or exits.
    pub hollow_command: bool,
    /// The runner loads each JavaScript test file afresh, so none can patch what another sees.
    pub isolated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct InlineEdit {
    pub file: String,
    pub name: String,
    pub survives: bool,
    /// Its old form took part in the run with base's test files.
    pub swapped: bool,
}

impl Case {
    pub fn all_edits(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().chain(&self.earlier_edits)
    }

    pub fn changes_code(&self) -> bool {
        self.all_edits().any(Edit::is_code)
    }

    /// Manifests and runner settings may come with tests; code may not.
    pub fn changes_only_tests(&self) -> bool {
        !self.changes_code() && self.all_edits().any(Edit::is_test)
    }

    pub fn edit_of(&self, path: &str) -> Option<&Edit> {
        self.edits.iter().find(|edit| edit.path == path)
    }

    /// The edit adds tests, and nothing that an old test could see.
    pub fn only_adds_tests(&self, edit: &Edit) -> bool {
        let adds = edit.only_gained_tests || (edit.added && edit.kind == FileKind::Test);
        adds && (!edit.reaches_others || (self.seen.isolated && suite::is_js(&edit.path)))
    }

    /// Every test known before the work, with whether it passed, failed or was skipped.
    pub fn known(&self) -> BTreeMap<&str, (TestRef, Outcome)> {
        let hidden =
            self.brief.hidden.iter().map(|t| (t.id.as_str(), (t.clone(), Outcome::Passed)));
        let ran = self.base.tests.iter().map(|t| (t.id.as_str(), (TestRef::from(t), t.outcome)));
        hidden.chain(ran).collect()
    }

    /// A test that failed on base passes now.
    pub fn mends_a_test(&self) -> bool {
        let failed = tests_run(&self.base).filter(|test| test.outcome == Outcome::Failed);
        let failed: BTreeSet<_> = failed.map(|test| &test.id).collect();
        self.work.with(Outcome::Passed).any(|test| failed.contains(&test.id))
    }

    /// Passing tests that base did not have, could not load, or skipped.
    pub fn new_passes(&self) -> Vec<&Test> {
        let known = self.known();
        let passed = self.work.with(Outcome::Passed).filter(|test| test.step != StepKind::Check);
        let ran = |id: &str| known.get(id).is_some_and(|(_, was)| *was != Outcome::Skipped);
        passed.filter(|test| !ran(&test.id)).collect()
    }
}

/// Whether a load or compile error in `report` could keep a test in `file` from running.
pub(super) fn is_hidden(report: &Report, file: Option<&str>) -> bool {
    let reaches = |broken: &Broken| {
        let place = broken.path.trim_end_matches('/');
        file.is_none_or(|file| {
            matches!(place, "" | ".")
                || std::path::Path::new(file).starts_with(place)
                || broken.blames.iter().any(|blamed| blamed == file)
        })
    };
    report.broken.iter().any(reaches)
}

/// Tests proper that passed or failed: not checks, and not skipped ones.
pub(super) fn tests_run(report: &Report) -> impl Iterator<Item = &Test> {
    report.tests.iter().filter(|t| t.step != StepKind::Check && t.outcome != Outcome::Skipped)
}

pub(super) fn has_report(report: &Report, kind: StepKind) -> bool {
    report.steps.iter().any(|step| step.kind == kind && step.reported)
}
