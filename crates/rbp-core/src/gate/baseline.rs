//! What was true before the work: the report on base, and what the commands meant there.

use std::time::SystemTime;

use super::bench::Purpose;
use super::brief::{Debt, TestRef};
use super::examine::Gate;
use super::scripts::{Scripts, scripts};
use crate::error::Result;
use crate::git::Oid;
use crate::suite::{Commands, FileKind, Outcome, Report};

#[derive(Clone, Debug, Default)]
pub(crate) struct Baseline {
    pub report: Report,
    pub(super) scripts: Scripts,
    /// When it was taken. No tree holds an ignored file, so only its time tells that it is new.
    pub(super) taken: Option<SystemTime>,
}

impl Gate<'_> {
    /// The baseline of `base`, while the checkout holds `on_disk`. Also gives the checkout's tree afterwards.
    pub fn baseline(
        &mut self,
        on_disk: &Oid,
        base: &Oid,
        commands: &Commands,
        owed: &[Debt],
    ) -> Result<(Baseline, Oid)> {
        let root = self.checkout.repo.root();
        let scripts = self.checkout.with_tree(on_disk, base, || Ok(scripts(&root, commands)))?;
        let runs = self.runs;
        let mut aside: Vec<String> = owed.iter().filter_map(Debt::file).map(String::from).collect();
        let mut report = self.run(Purpose::Base, on_disk, base, commands, &aside)?;
        // One Rust or Go test file that does not compile hides every other test of its package.
        let mut hiding = self.broken_tests(&report);
        hiding.retain(|file| {
            (file.ends_with(".rs") || file.ends_with(".go")) && !aside.contains(file)
        });
        if self.runs > runs && !hiding.is_empty() {
            aside.extend(hiding);
            self.bench.forget(base);
            report = self.run(Purpose::Base, on_disk, base, commands, &aside)?;
        }
        let after =
            if self.runs > runs { self.note_outputs(on_disk, &[])?.0 } else { on_disk.clone() };
        if on_disk == base {
            self.bench.extend_to(base, &after);
        }
        Ok((Baseline { report, scripts, taken: Some(SystemTime::now()) }, after))
    }

    /// Which of the checks failed on `start`, the tree at which the plan began.
    pub fn red_checks(
        &mut self,
        on_disk: &Oid,
        start: &Oid,
        commands: &Commands,
    ) -> Result<Vec<TestRef>> {
        let checks = Commands { checks: commands.checks.clone(), ..Commands::default() };
        let report = self.run(Purpose::Base, on_disk, start, &checks, &[])?;
        Ok(report.with(Outcome::Failed).map(TestRef::from).collect())
    }

    /// The test files that `report` could not load.
    pub(super) fn broken_tests(&self, report: &Report) -> Vec<String> {
        let files =
            report.broken.iter().flat_map(|broken| broken.blames.iter().chain([&broken.path]));
        files.filter(|file| self.layout.kind(file) == FileKind::Test).cloned().collect()
    }
}
