//! bun test: a JUnit report for each start, and its output for what that leaves out.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::{Launch, Watcher};
use crate::suite::findings::{Findings, add_line};
use crate::suite::{junit, manifest};

const MAX_ERRORS: usize = 500;

pub(super) struct Bun {
    launch: Launch,
    /// The last line that could be a file's heading.
    heading: String,
    /// Load errors by file, which older releases leave out of the report.
    errors: Vec<(String, String)>,
    /// How many of the two rules around an error are still to come.
    rules_left: u8,
    /// bun found nothing to run, in which case it writes no report.
    no_tests: bool,
}

impl Bun {
    pub fn new(launch: Launch) -> Self {
        Self { launch, heading: String::new(), errors: Vec::new(), rules_left: 0, no_tests: false }
    }

    /// `[test.reporter] junit` in bunfig.toml beats the flags, so the report may be there.
    fn configured_report(&self) -> Option<PathBuf> {
        let config = manifest::toml_file(&self.launch.dir.join("bunfig.toml"));
        let path = self.launch.dir.join(config.pointer("/test/reporter/junit")?.as_str()?);
        let written = |path: &Path| path.metadata().and_then(|meta| meta.modified()).ok();
        (written(&path)? >= written(&self.launch.record)?).then_some(path)
    }
}

impl Watcher for Bun {
    fn line<'a>(&mut self, line: &'a str, _: &mut Findings) -> Option<Cow<'a, str>> {
        if self.rules_left > 0 {
            if line.starts_with("-----") {
                self.rules_left -= 1;
            } else if let Some((_, message)) = self.errors.last_mut() {
                add_line(message, line);
            }
        } else if line == "# Unhandled error between tests" && self.errors.len() < MAX_ERRORS {
            self.errors.push((self.heading.clone(), String::new()));
            self.rules_left = 2;
        } else if let Some(file) = line.strip_suffix("s:").or(line.strip_suffix("x:"))
            && file.contains('.')
        {
            line.trim_start_matches("::group::")
                .trim_end_matches(':')
                .clone_into(&mut self.heading);
        }
        let empty = ["Ran 0 tests ", "No tests found", "The following filters did not match"];
        self.no_tests |= empty.iter().any(|start| line.starts_with(start));
        Some(line.into())
    }

    fn finish(self: Box<Self>, findings: &mut Findings) {
        let (dir, succeeded) = (&self.launch.dir, self.launch.succeeded());
        let ours = Some(self.launch.file("xml")).filter(|path| path.is_file());
        let report = ours.or_else(|| self.configured_report());
        let known = findings.report.broken.len();
        findings.reported = true;
        if let Some(report) = &report {
            read(report, dir, findings);
        }
        // A test can print anything, but it cannot make a passing run hold a load error.
        let unexplained = succeeded == Some(false) && findings.report.broken.len() == known;
        for (file, message) in self.errors.iter().filter(|_| unexplained) {
            let file = Some(dir.join(file)).filter(|file| file.is_file());
            findings.broken(file.as_deref(), dir, message);
        }
        let nothing_to_report = self.no_tests || (unexplained && !self.errors.is_empty());
        if succeeded.is_none() || (report.is_none() && !nothing_to_report) {
            findings.cut_short("bun ended before it had reported every test".to_owned());
        }
    }
}

pub(super) fn read(report: &Path, dir: &Path, findings: &mut Findings) {
    junit::read(report, "bun", findings, &mut |case, findings| {
        let file = dir.join(&case.file);
        if case.name == "(unhandled error)" {
            return findings.broken(Some(&file), dir, &case.message());
        }
        let names: Vec<_> = case.suites.iter().skip(1).chain([&case.name]).cloned().collect();
        findings.test_in(&file, &names.join(" > "), case.outcome, &case.message());
    });
}
