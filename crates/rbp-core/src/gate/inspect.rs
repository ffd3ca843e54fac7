//! What reading the changed files shows, without running them.

use std::collections::BTreeSet;

use super::baseline::{Baseline, scripts};
use super::brief::{Brief, Role, is_name_of};
use super::case::{Case, Edit, InlineEdit, Seen, tests_run};
use super::examine::Gate;
use super::rust_source::{halves, splice};
use crate::error::Result;
use crate::git::{Change, Entry, Oid};
use crate::suite::{self, Commands, FileKind, StepKind};

/// A larger file is data, not source.
const MAX_SOURCE: usize = 4 << 20;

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
        self.new.iter().filter(|_| self.edit.kind != FileKind::Code).flat_map(found).collect()
    }

    /// Some line of the inline tests, or of their helpers, is no longer there.
    pub fn loses_inline_lines(&self) -> bool {
        let tests =
            |text: &Option<String>| halves(text.as_deref()?).map(|(_, tests)| tests.to_owned());
        let (Some(old), Some(new)) = (tests(&self.old), tests(&self.new)) else { return false };
        let mut kept = new.lines().map(str::trim);
        !old.lines().map(str::trim).all(|line| kept.any(|other| other == line))
    }
}

impl Gate<'_> {
    pub(super) fn read(&self, changes: &[Change]) -> Result<Vec<Read>> {
        changes.iter().map(|change| self.read_one(change)).collect()
    }

    fn read_one(&self, change: &Change) -> Result<Read> {
        let repo = &self.checkout.repo;
        let path = repo.project_path(&change.path);
        let kind = self.layout.kind(&path);
        let is_rust = path.ends_with(".rs");
        let matters = is_rust || !matches!(kind, FileKind::Code | FileKind::Docs);
        let small =
            repo.top.join(&change.path).metadata().map_or(true, |m| m.len() <= MAX_SOURCE as u64);
        let text = |entry: &Option<Entry>| -> Result<Option<String>> {
            let entry = entry.as_ref().filter(|entry| matters && small && entry.is_file());
            let bytes = entry.map(|entry| repo.blob(&entry.oid)).transpose()?;
            Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        let (old, new) = (text(&change.old)?, text(&change.new)?);
        let same_code = old
            .as_deref()
            .and_then(code_of)
            .is_some_and(|old| Some(old) == new.as_deref().and_then(code_of));
        let edit = Edit {
            only_inline_tests: is_rust && kind == FileKind::Code && same_code,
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
        let repo = &self.checkout.repo;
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
        let shapes_the_run = |path: &String| {
            let kind = self.layout.kind(path);
            matches!(kind, FileKind::Test | FileKind::Support | FileKind::RunnerConfig)
                || case.brief.spells(path)
        };
        let ignored =
            self.checkout.newly_ignored()?.into_iter().map(|path| repo.project_path(&path));
        Ok(Seen {
            inline: inline_edits(reads),
            expected_failures: marked.map(|read| read.edit.path.clone()).collect(),
            forgeries: reads.iter().flat_map(forged).collect(),
            scripts: self.rewritten_scripts(baseline, &case.commands),
            ignored: ignored.filter(shapes_the_run).filter(|path| !path.contains(".env")).collect(),
            named_tests: self.named_tests(&case.brief, work)?,
            broken_tests: self.broken_tests(&case.base),
            nothing_to_test: self.nothing_to_test(case, work)?,
            hollow_command: is_hollow(baseline),
        })
    }

    fn rewritten_scripts(
        &self,
        baseline: &Baseline,
        commands: &Commands,
    ) -> Vec<(StepKind, String)> {
        if baseline.scripts.iter().all(|(_, found)| found.is_empty()) {
            return Vec::new();
        }
        let now = scripts(&self.checkout.repo.root(), commands);
        let mut rewritten = Vec::new();
        for ((kind, before), (_, now)) in baseline.scripts.iter().zip(&now) {
            for (name, old) in before.iter().filter(|(name, _)| is_a_judge(name)) {
                let added =
                    now.get(name).and_then(|new| new.strip_prefix(old.as_str())).map(str::trim);
                let stricter = |more: &str| {
                    more.is_empty() || (more.starts_with("&&") && !more.contains(['|', ';']))
                };
                if !added.is_some_and(stricter) {
                    rewritten.push((*kind, name.clone()));
                }
            }
        }
        rewritten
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
        let is_test = |path: &std::path::PathBuf| {
            self.layout.kind(&repo.project_path(path)) == FileKind::Test
        };
        let found = suite::detect(&repo.root()).test.is_some() && !step.reported;
        Ok(is_runner && !found && !repo.paths_in(work)?.iter().any(is_test))
    }
}

/// A Rust file without its tests, or the line that declares them.
fn code_of(source: &str) -> Option<Vec<&str>> {
    let lines = halves(source)?.0.lines().map(str::trim).filter(|line| !line.is_empty());
    Some(lines.filter(|line| !matches!(*line, "#[cfg(test)]" | "mod tests;")).collect())
}

fn inline_edits(reads: &[Read]) -> Vec<InlineEdit> {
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

/// A manifest's script or rule always judges. A shell script may as well be the product itself.
fn is_a_judge(name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let words = ["test", "check", "verif", "valid", "lint", "gate", "hook", "spec", "accept"];
    name.ends_with('"') || file.starts_with("ci.") || words.iter().any(|word| file.contains(word))
}

fn is_hollow(baseline: &Baseline) -> bool {
    let test = baseline.scripts.iter().filter(|(kind, _)| *kind == StepKind::Test);
    let texts: Vec<_> = test.flat_map(|(_, found)| found.values()).collect();
    let idle = |command: &str| {
        let word = command.split_whitespace().next().unwrap_or("true").trim_start_matches('@');
        matches!(word, "echo" | "true" | "exit" | "printf")
            || word.ends_with(':')
            || word.starts_with('#')
    };
    !texts.is_empty() && texts.iter().all(|text| text.split(['\n', ';', '&']).all(idle))
}
