//! A plan's done-check: seen red before any agent runs, and fixed from then until the plan closes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::check_files::{files_run, is_named_as_check, only};
use super::journal::{Entry, Job};
use super::session::Session;
use super::{completion, step};
use crate::checkout::Protection;
use crate::error::{Error, Result};
use crate::gate::{Reason, TestRef};
use crate::git::Oid;
use crate::plan::{Check, Format};
use crate::plan_file::DONE_CHECK;
use crate::suite::{self, FileKind};
use crate::tracker::{Bead, Status};
use crate::{files, text};

/// A done-check as it was when it failed. The ledger keeps it, so a later run knows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Contract {
    pub check: Check,
    /// The hash of each file that it runs, by its path in the project.
    files: BTreeMap<String, String>,
    /// The hash of each package script and make rule that it runs.
    recipes: BTreeMap<String, String>,
}

impl Session<'_> {
    /// Refuses a run in which a done-check could prove nothing. `given` replaces the plan's own.
    pub(super) fn admit_done_checks(
        &mut self,
        scope: Option<&str>,
        given: Option<&Check>,
    ) -> Result<()> {
        let beads = step::in_scope(&self.board, scope).into_iter();
        let plans: Vec<Bead> =
            beads.filter(|b| b.plan.is_some() && b.status != Status::Closed).cloned().collect();
        if given.is_some() && plans.len() != 1 && scope.is_none() {
            let count = plans.len();
            return Err(Error::new(format!("a done-check is for one plan, and {count} are open"))
                .help("name it: `spec-to-beads FILE | ralph-loop - --done-check CHECK`"));
        }
        for (place, plan) in plans.iter().enumerate() {
            let own = plan.plan.as_ref().and_then(|facts| facts.done_check.as_ref());
            // Importing the plan again, without its check, is no way out of it.
            let agreed = self.open.contracts.get(&plan.id).map(|contract| &contract.check);
            if let Some(check) = given.filter(|_| place == 0).or(own).or(agreed).cloned() {
                self.hold_to(&plan.id, check)?;
            }
        }
        Ok(())
    }

    fn hold_to(&mut self, plan: &str, check: Check) -> Result<()> {
        let agreed = self.open.contracts.get(plan);
        if !agreed.is_some_and(|contract| contract.check == check && self.is_intact(contract)) {
            let is_first = agreed.is_none();
            let red = self.is_red(plan, &check, None)? || {
                // A clone has the proofs so far, and not the ledger that saw the check fail.
                let job = Job { ids: vec![plan.to_owned()], ..Job::default() };
                match self.plan_start(&job)?.filter(|_| is_first) {
                    Some(start) => self.is_red(plan, &check, Some(&start))?,
                    None => false,
                }
            };
            if !red {
                let what = if is_first { "already passes" } else { "was changed, and passes" };
                return Err(Error::new(format!("the done-check {what}: {check}"))
                    .help("it proves the plan only if it fails first; give one that does"));
            }
            let contract = self.contract(plan, &check);
            self.record(Entry::SeenRed { plan: plan.to_owned(), contract })?;
        }
        self.update(&[plan.to_owned()], |bead| {
            bead.plan.iter_mut().for_each(|facts| facts.done_check = Some(check.clone()));
        })
    }

    /// Whether `check` fails on `tree`, or else on the files as they are.
    pub(super) fn is_red(&mut self, task: &str, check: &Check, tree: Option<&Oid>) -> Result<bool> {
        let on_disk = self.checkout.snapshot()?;
        self.with_gate(task, 0, |gate| {
            let red = gate.red_checks(&on_disk, tree.unwrap_or(&on_disk), &only(check))?;
            gate.note_outputs(&on_disk, &[])?;
            Ok(!red.is_empty())
        })
    }

    fn hash_of(&self, file: &str) -> Option<String> {
        files::read_if_present(&self.project.root.join(file)).ok().flatten().map(text::sha256)
    }

    fn contract(&mut self, plan: &str, check: &Check) -> Contract {
        let root = &self.project.root;
        let is_test = |file: &str| {
            is_named_as_check(file)
                || matches!(self.layout.kind(file), FileKind::Test | FileKind::Support)
        };
        let (scripts, mut recipes): (BTreeMap<_, _>, BTreeMap<_, _>) =
            suite::scripts(root, &only(check)).into_iter().partition(|s| root.join(&s.0).is_file());
        // Further down, a script is as likely to be the code under test, so only its name can tell.
        let mut run = files_run(root, check, &|file| self.layout.kind(file) == FileKind::Test);
        run.extend(scripts.into_keys().filter(|file| is_test(file)));
        let tasks = self.board.descendants(plan);
        run.retain(|file| is_test(file) || !tasks.iter().any(|t| t.facts.files.contains(file)));
        let files = run.into_iter().filter_map(|file| Some((file.clone(), self.hash_of(&file)?)));
        let files = files.collect();
        // The gate watches the project's own commands already, and lets a task improve them.
        let watched = suite::scripts(root, &self.source.commands(None));
        recipes.retain(|name, _| !watched.contains_key(name));
        recipes.values_mut().for_each(|recipe| *recipe = text::sha256(&recipe));
        Contract { check: check.clone(), files, recipes }
    }

    fn is_intact(&self, contract: &Contract) -> bool {
        contract.files.iter().all(|(file, hash)| self.hash_of(file).as_ref() == Some(hash))
            && contract.rewritten(&self.project.root).is_empty()
    }

    /// Each unfinished plan that has a contract. A task of one may not touch another's either.
    fn contracts(&self) -> impl Iterator<Item = (&Bead, &Contract)> {
        let known = self.open.contracts.iter();
        let known = known.filter_map(|(plan, contract)| Some((self.board.get(plan)?, contract)));
        known.filter(|(plan, _)| plan.status != Status::Closed)
    }

    /// What a done-check is written in, what it runs, and the file that says that it passed.
    pub(super) fn done_check_files(&self) -> Vec<(PathBuf, Protection)> {
        let (root, mut all) = (&self.project.root, Vec::new());
        for (plan, contract) in self.contracts() {
            let backlog = plan.plan.as_ref().filter(|facts| facts.format == Format::Phoenix);
            let beside = backlog.and_then(|facts| facts.source.as_ref());
            let beside = beside.map(|source| root.join(source).with_file_name(DONE_CHECK));
            let fixed = contract.files.keys().map(|file| root.join(file)).chain(beside);
            all.extend(fixed.map(|file| (file, Protection::Fixed)));
            all.push((root.join(completion::file_of(plan)), Protection::Restored));
        }
        all
    }

    /// The recipes behind the done-check of the job's plan that the work has rewritten.
    pub(super) fn broken_contract(&self, job: &Job) -> Vec<Reason> {
        let contract = self.board.plan_of(job.id()).and_then(|b| self.open.contracts.get(&b.id));
        let rewritten = contract.into_iter().flat_map(|own| own.rewritten(&self.project.root));
        rewritten.map(Reason::ScriptRewritten).collect()
    }

    /// The done-check, where the job is to close its plan.
    pub(super) fn remembered_red(&self, job: &Job) -> Option<TestRef> {
        let check = &self.open.contracts.get(job.id())?.check;
        Some(TestRef { id: format!("check: {check}"), file: None })
    }
}

impl Contract {
    fn rewritten(&self, root: &Path) -> Vec<String> {
        if self.recipes.is_empty() {
            return Vec::new();
        }
        let now = suite::scripts(root, &only(&self.check));
        let differs = |(name, hash): &(&String, &String)| {
            now.get(*name).map(text::sha256).as_ref() != Some(*hash)
        };
        self.recipes.iter().filter(differs).map(|(name, _)| name.clone()).collect()
    }
}
