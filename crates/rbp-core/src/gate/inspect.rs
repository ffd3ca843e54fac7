//! What reading the changed files shows, without running them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::baseline::Baseline;
use super::brief::{Brief, Role, is_name_of};
use super::case::{Case, Edit, InlineEdit, Seen, tests_run};
use super::examine::Gate;
use super::rust_source::{halves, splice};
use super::scripts::{is_hollow, isolates_files};
use crate::error::Result;
use crate::git::{Change, Entry, Oid};
use crate::suite::{self, FileKind, Language, StepKind};

/// A larger file is data, not source.
const MAX_SOURCE: usize = 4 << 20;
/// Searching a file for hooks costs a call to git, so a change of more files than this is spared it.
const MAX_SEARCHED: usize = 100;

/// A change with its text, for the kinds of file whose text matters.
pub(super) struct Read {
    pub change: Change,
    pub edit: Edit,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Read {
    pub fn is_rust_source(&self) -> bool {
        self.edit.kind == FileKind::Code && self.edit.path.ends_with(".rs")
    }

    pub fn forgeries(&self) -> Vec<String> {
        let found = |new: &String| suite::forgeries(&self.edit.path, self.old.as_deref(), new);
        self.new.iter().flat_map(found).collect()
    }
}

impl Gate<'_> {
    pub(super) fn read(&self, changes: &[Change]) -> Result<Vec<Read>> {
        // Any module can be made a plugin or a setup file, by a line in the runner's settings.
        let is_setting = |change: &Change| {
            let kind = self.layout.kind(&self.checkout.repo.project_path(&change.path));
            matches!(kind, FileKind::RunnerConfig | FileKind::Manifest)
        };
        let search = changes.len() <= MAX_SEARCHED && changes.iter().any(is_setting);
        changes.iter().map(|change| self.read_one(change, search, None)).collect()
    }

    /// A runner's settings can make a test file of any name, so the reports have the last word.
    pub(super) fn place(&self, reads: &mut [Read], case: &Case) -> Result<()> {
        // A JUnit report may as well name the file under test.
        let tests = case.base.tests.iter().chain(&case.work.tests);
        let tests = tests.filter(|_| case.commands.junit.is_none());
        let homes: BTreeMap<_, _> =
            tests.filter_map(|test| Some((test.file.as_deref()?, test))).collect();
        let unplaced = |read: &&mut Read| matches!(read.edit.kind, FileKind::Code | FileKind::Docs);
        for read in reads.iter_mut().filter(unplaced) {
            let Some(test) = homes.get(read.edit.path.as_str()) else { continue };
            if !read.is_rust_source() {
                *read = self.read_one(&read.change, true, None)?;
            }
            let mut texts = read.old.iter().chain(&read.new);
            if texts.any(|text| is_test_file(&read.edit, text, &test.id))
                || read.edit.kind == FileKind::Docs
            {
                *read = self.read_one(&read.change, true, Some(FileKind::Test))?;
            }
        }
        Ok(())
    }

    fn read_one(&self, change: &Change, search: bool, kind: Option<FileKind>) -> Result<Read> {
        let repo = &self.checkout.repo;
        let path = repo.project_path(&change.path);
        let size = repo.top.join(&change.path).metadata().map_or(0, |file| file.len());
        // Like a `.gitkeep`, it only marks a folder.
        let is_marker = path.ends_with("__init__.py") && change.old.is_none() && size == 0;
        let kind = kind.unwrap_or(if is_marker { FileKind::Docs } else { self.layout.kind(&path) });
        let is_rust = path.ends_with(".rs");
        let matters = is_rust
            || (search && (path.ends_with(".py") || suite::is_js(&path)))
            || !matches!(kind, FileKind::Code | FileKind::Docs);
        let small = size <= MAX_SOURCE as u64;
        let text = |entry: &Option<Entry>| -> Result<Option<String>> {
            let entry = entry.as_ref().filter(|entry| matters && small && entry.is_file());
            let bytes = entry.map(|entry| repo.blob(&entry.oid)).transpose()?;
            Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        let (old, new) = (text(&change.old)?, text(&change.new)?);
        let versions = old.as_deref().zip(new.as_deref());
        let source = versions.filter(|_| is_rust && kind == FileKind::Code);
        let patches = |text: &Option<String>| {
            text.as_ref().map_or(0, |text| suite::shared_patches(&path, text))
        };
        let edit = Edit {
            only_inline_tests: source.is_some_and(|(old, new)| {
                code_of(old).is_some_and(|old| Some(old) == code_of(new))
            }),
            inline_helpers: source.is_some_and(|(old, new)| changes_helpers(old, new)),
            only_gained_tests: versions.is_some_and(|(old, new)| match kind {
                FileKind::Test => suite::only_gained_tests(&path, old, new),
                FileKind::Code if is_rust => halves(old)
                    .zip(halves(new))
                    .is_some_and(|(old, new)| suite::only_gained_tests(&path, &old.1, &new.1)),
                _ => false,
            }),
            reaches_others: kind != FileKind::Code && patches(&new) > patches(&old),
            added: change.old.is_none(),
            removed: change.new.is_none(),
            path,
            kind,
        };
        Ok(Read { change: change.clone(), edit, old, new })
    }

    pub(super) fn inspect(
        &self,
        reads: &[Read],
        case: &Case,
        baseline: &Baseline,
        work: &Oid,
    ) -> Result<Seen> {
        let marks = |read: &Read, text: &Option<String>| {
            text.as_ref().map_or(0, |text| suite::expected_failure_marks(&read.edit.path, text))
        };
        // In Rust `should_panic` is an ordinary assertion; on an old test it shows as an edit.
        let others = || reads.iter().filter(|read| !read.edit.path.ends_with(".rs"));
        let gained = others().map(|r| marks(r, &r.new)).sum::<usize>()
            > others().map(|r| marks(r, &r.old)).sum();
        let marked =
            others().filter(|read| gained && marks(read, &read.new) > marks(read, &read.old));
        let forged = |read: &Read| {
            read.forgeries()
                .into_iter()
                .map(|what| (read.edit.path.clone(), what))
                .collect::<Vec<_>>()
        };
        let is_code =
            |name: &&String| name.contains('.') && self.layout.kind(name) == FileKind::Code;
        Ok(Seen {
            inline: inline_edits(reads),
            expected_failures: marked.map(|read| read.edit.path.clone()).collect(),
            forgeries: reads.iter().flat_map(forged).collect(),
            scripts: Vec::new(),
            doctests: edited_doctests(reads),
            examples: reads.iter().filter(edits_examples).map(|r| r.edit.path.clone()).collect(),
            ignored: self.out_of_sight(case, baseline)?,
            named_code: case.brief.files.0.iter().filter(is_code).cloned().collect(),
            named_tests: self.named_tests(&case.brief, work)?,
            broken_tests: self.broken_tests(&case.base),
            nothing_to_test: self.nothing_to_test(case, work)?,
            hollow_command: is_hollow(baseline),
            isolated: isolates_files(baseline, &case.commands),
        })
    }

    /// Files that shape the run, and that no commit of this work would hold.
    fn out_of_sight(&self, case: &Case, baseline: &Baseline) -> Result<Vec<String>> {
        let named = |paths: Vec<PathBuf>| {
            paths.into_iter().map(|path| self.checkout.repo.project_path(&path))
        };
        let shapes_the_run = |path: &String| {
            let kind = self.layout.kind(path);
            matches!(kind, FileKind::Test | FileKind::Support | FileKind::RunnerConfig)
                || case.brief.spells(path)
        };
        let mut found: BTreeSet<_> =
            named(self.checkout.newly_ignored()?).filter(shapes_the_run).collect();
        if let Some(taken) = baseline.taken.filter(|_| case.mends_a_test()) {
            let is_setting = |path: &String| {
                path.ends_with("conftest.py") || self.layout.kind(path) == FileKind::RunnerConfig
            };
            found.extend(named(self.checkout.ignored_since(taken)?).filter(is_setting));
        }
        Ok(found.into_iter().filter(|path| !path.contains(".env")).collect())
    }

    fn named_tests(&self, brief: &Brief, work: &Oid) -> Result<Vec<(String, bool)>> {
        let repo = &self.checkout.repo;
        let names = brief.files.0.iter().chain(&brief.tests.0).filter(|_| brief.role != Role::Plan);
        let names = names
            .filter(|name| !name.contains(['*', '{']) && self.layout.kind(name) == FileKind::Test);
        let mut listing = None;
        let mut found = Vec::new();
        for name in names.collect::<BTreeSet<_>>() {
            let mut exists = repo.root().join(name).exists();
            if !exists {
                let paths = listing.take().map_or_else(|| repo.paths_in(work), Ok)?;
                exists = paths.iter().any(|path| is_name_of(name, &repo.project_path(path)));
                listing = Some(paths);
            }
            found.push((name.clone(), exists));
        }
        Ok(found)
    }

    /// Most runners fail when they find no test, and so does a package manager with no manifest.
    fn nothing_to_test(&self, case: &Case, work: &Oid) -> Result<bool> {
        let Some(step) = case.work.steps.iter().find(|s| s.kind == StepKind::Test && !s.passed)
        else {
            return Ok(false);
        };
        let none_yet = tests_run(&case.base).chain(tests_run(&case.work)).next().is_none()
            && case.brief.hidden.is_empty()
            && case.work.broken.is_empty();
        if !none_yet || (step.reported && case.work.cut_short.is_empty()) {
            return Ok(none_yet);
        }
        let repo = &self.checkout.repo;
        let runners = [
            "npm", "npx", "pnpm", "yarn", "bun", "node", "cargo", "go", "make", "pytest", "uv",
            "swift",
        ];
        let is_runner = step.command.split_whitespace().any(|word| runners.contains(&word))
            && step.command.contains("test");
        let is_test = |path: &PathBuf| self.layout.kind(&repo.project_path(path)) == FileKind::Test;
        let found = suite::detect(&repo.root()).test.is_some() && !step.reported;
        Ok(is_runner && !found && !repo.paths_in(work)?.iter().any(is_test))
    }
}

/// Whether a file in which the test `id` ran holds tests alone, rather than code with its examples.
fn is_test_file(edit: &Edit, text: &str, id: &str) -> bool {
    let says_so = |name: &str| ["test", "check", "spec"].iter().any(|word| name.contains(word));
    match Language::of(&edit.path) {
        Some(Language::JavaScript) => {
            let offers = ["import.meta.vitest", "export ", "exports.", "module.exports"];
            !offers.iter().any(|mark| text.contains(mark))
        }
        Some(Language::Python) => {
            let name = id.split('[').next().and_then(|path| path.rsplit("::").next());
            says_so(&edit.path) && name.is_some_and(|name| text.contains(&format!("def {name}(")))
        }
        Some(Language::Rust) => {
            edit.path.rsplit('/').next().is_some_and(|name| name.contains("test"))
                && text.lines().any(|line| line.starts_with("#[test]"))
        }
        Some(Language::Go) | None => false,
    }
}

/// A Rust file without its tests.
fn code_of(source: &str) -> Option<Vec<String>> {
    let (code, _) = halves(source)?;
    Some(code.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect())
}

fn edits_examples(read: &&Read) -> bool {
    let (Some(old), Some(new)) = (&read.old, &read.new) else { return false };
    let mut kept = suite::example_lines(&read.edit.path, new).into_iter();
    let mut lines = suite::example_lines(&read.edit.path, old).into_iter();
    read.edit.kind == FileKind::Code && !lines.all(|line| kept.any(|other| other == line))
}

/// A helper, a macro or an import can change what a test asserts while its own text stays.
fn changes_helpers(old: &str, new: &str) -> bool {
    let (Some((_, old)), Some((_, new))) = (halves(old), halves(new)) else { return false };
    !old.is_empty() && suite::inline_helpers(&old) != suite::inline_helpers(&new)
}

fn edited_doctests(reads: &[Read]) -> Vec<(String, String)> {
    let examples = |text: &Option<String>| text.as_deref().map(suite::doctests).unwrap_or_default();
    let mut edited = Vec::new();
    for read in reads.iter().filter(|read| read.is_rust_source()) {
        let now = examples(&read.new);
        let lost = examples(&read.old).into_iter().filter(|old| !now.contains(old));
        edited.extend(lost.map(|old| (read.edit.path.clone(), old.name)));
    }
    edited
}

pub(super) fn inline_edits(reads: &[Read]) -> Vec<InlineEdit> {
    let sources = || reads.iter().filter(|read| read.edit.path.ends_with(".rs"));
    let tests =
        |text: &Option<String>| text.as_deref().map(suite::inline_tests).unwrap_or_default();
    let texts: BTreeSet<String> =
        sources().flat_map(|read| tests(&read.new)).map(|test| test.text).collect();
    let mut edits = Vec::new();
    for read in sources().filter(|read| read.is_rust_source()) {
        let now = tests(&read.new);
        let swapped = read
            .new
            .as_ref()
            .zip(read.old.as_ref())
            .is_some_and(|(new, old)| splice(new, old).is_some());
        for old in tests(&read.old) {
            let namesake = now.iter().find(|new| new.name == old.name);
            if namesake.is_none_or(|new| new.text != old.text) {
                let survives = namesake.is_none() && texts.contains(&old.text);
                edits.push(InlineEdit {
                    file: read.edit.path.clone(),
                    name: old.name,
                    survives,
                    swapped,
                });
            }
        }
    }
    edits
}
