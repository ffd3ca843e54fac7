//! One file a runner. Each start of a runner leaves a numbered file in the step's reports folder.
//!
//! node, jest, vitest, Playwright and pytest write records there, through the reporters in
//! `hooks/`. cargo, nextest and go are read from the output between their stand-in's marks.

mod bun;
mod cargo;
mod go;
mod libtest;
mod nextest;
mod pytest;
mod records;
mod rustc;

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::RunOptions;
use super::findings::Findings;
use super::hooks::{BUN_FALLBACK, Environment, Hooks, PYTEST_FALLBACK};
use super::output::MARK;
use crate::error::Result;
use crate::text::without_escapes;

/// One start of a runner, as its stand-in recorded it.
struct Launch {
    record: PathBuf,
    /// Where the runner was started.
    dir: PathBuf,
}

impl Launch {
    fn read(record: PathBuf) -> Self {
        let dir = fs::read_to_string(&record).unwrap_or_default();
        Self { record, dir: dir.trim_end_matches('\n').into() }
    }

    /// A file that the stand-in leaves beside the record.
    fn file(&self, extension: &str) -> PathBuf {
        self.record.with_added_extension(extension)
    }

    /// None if the runner never ended.
    fn succeeded(&self) -> Option<bool> {
        fs::read_to_string(self.file("status")).ok().map(|status| status.trim() == "0")
    }
}

/// Reads one runner's output.
trait Watcher {
    /// Gives what the log is to show for `line`.
    fn line<'a>(&mut self, line: &'a str, findings: &mut Findings) -> Option<Cow<'a, str>>;

    fn finish(self: Box<Self>, findings: &mut Findings);
}

pub(super) struct Watchers {
    reports: PathBuf,
    /// The folder's name is new for each step, so no stored text can pass for a mark.
    mark: String,
    open: Vec<(String, Box<dyn Watcher>)>,
    seen: HashSet<String>,
}

impl Watchers {
    pub fn new(reports: &Path) -> Self {
        let name = reports.file_name().unwrap_or_default().display();
        let mark = format!("{}{name} ", char::from(MARK));
        Self { reports: reports.to_owned(), mark, open: Vec::new(), seen: HashSet::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.open.is_empty()
    }

    pub fn line(&mut self, line: &str, findings: &mut Findings) -> Option<String> {
        match line.strip_prefix(&self.mark).and_then(|rest| rest.split_once(' ')) {
            Some(("begin", name)) => self.begin(name),
            Some((_, name)) => {
                for (_, watcher) in self.open.extract_if(.., |(other, _)| other == name) {
                    watcher.finish(findings);
                }
            }
            None => {
                // Runners that work side by side, as under `make -j`, each pick out their own.
                let mut shown = Some(without_escapes(line).into_owned());
                for (_, watcher) in &mut self.open {
                    shown = watcher.line(&shown?, findings).map(Cow::into_owned);
                }
                return shown;
            }
        }
        None
    }

    fn begin(&mut self, name: &str) {
        let launch = Launch::read(self.reports.join(name));
        let watcher: Box<dyn Watcher> = match name.split_once('.') {
            Some((_, "bun")) => Box::new(bun::Bun::new(launch)),
            Some((_, "cargo")) => Box::new(cargo::Cargo::new(launch)),
            Some((_, "nextest")) => Box::new(nextest::Nextest::new(launch)),
            Some((_, "go")) => Box::new(go::Go::new(launch)),
            _ => return,
        };
        if self.seen.insert(name.to_owned()) {
            self.open.push((name.to_owned(), watcher));
        }
    }

    /// Reads what the runners left, once the command has ended.
    pub fn finish(self, findings: &mut Findings) {
        for (_, watcher) in self.open {
            watcher.finish(findings);
        }
        let entries = fs::read_dir(&self.reports).into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let mut names: Vec<_> = files.filter_map(|e| e.file_name().into_string().ok()).collect();
        names.retain(|name| !self.seen.contains(name));
        // By length first, which puts the numbers in order.
        names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        let root = findings.root().to_owned();
        for name in names {
            let path = self.reports.join(&name);
            match name.split_once('.').map_or("", |(_, kind)| kind) {
                "records" => records::read(&path, findings),
                "bun" => Box::new(bun::Bun::new(Launch::read(path))).finish(findings),
                runner @ ("cargo" | "nextest" | "go") => findings.advise(format!(
                    "the test command redirects the output of {runner}, so rbp sees only its exit \
                     code; drop the redirection, or set verification.junit"
                )),
                _ if name == BUN_FALLBACK => bun::read(&path, &root, findings),
                _ if name == PYTEST_FALLBACK => pytest::read_junit(&path, findings),
                _ => {}
            }
        }
    }
}

/// Keeps test files that do not compile from stopping the others. The runners of interpreted
/// languages need no telling.
pub(super) fn set_aside(
    options: &RunOptions,
    hooks: &Hooks,
    reports: &Path,
    env: &mut Environment,
    findings: &mut Findings,
) -> Result<()> {
    if options.set_aside.iter().any(|file| file.ends_with(".rs")) {
        env.set("RBP_SUITE_RUSTC_WRAPPER", hooks.rustc_wrapper());
    }
    let overlay = reports.join("overlay.json");
    if go::write_overlay(&overlay, options, &hooks.testing, findings)? {
        env.set("RBP_SUITE_OVERLAY", overlay);
    }
    Ok(())
}
