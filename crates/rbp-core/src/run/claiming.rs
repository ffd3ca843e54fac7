//! Starting a job: its beads, the checkout's pin, the baseline, and any work from the shelf.

use std::path::PathBuf;

use super::journal::{Entry, Job};
use super::judging::has_conflict_markers;
use super::session::Session;
use crate::checkout::{Claim, Markers, Pin, Protection, Taken};
use crate::config;
use crate::error::Result;
use crate::gate::{Baseline, Brief, POST_HOOKS, Role};
use crate::git::Oid;
use crate::plan::Check;
use crate::suite::{Commands, Outcome, StepKind};
use crate::tracker::Status;

/// A job's hold on the checkout, with all that was fixed before its agent started.
pub(super) struct Held {
    pub claim: Claim,
    /// The commit that the work started from. For work by hand it may lie behind the pin's.
    pub start: Option<Oid>,
    pub brief: Brief,
    pub commands: Commands,
    pub baseline: Baseline,
    /// The checkout as last seen.
    pub work: Oid,
    /// Paths in which shelved work came back with conflict markers.
    pub conflicts: Vec<String>,
    /// Plan files to which the agent added notes.
    pub annotated: Vec<PathBuf>,
}

impl Held {
    /// With no baseline yet.
    pub fn untested(claim: Claim, brief: Brief, commands: Commands) -> Self {
        Self {
            start: claim.pin.head.commit.clone(),
            work: claim.pin.base.clone(),
            baseline: Baseline::default(),
            conflicts: Vec::new(),
            annotated: Vec::new(),
            claim,
            brief,
            commands,
        }
    }
}

impl Session<'_> {
    /// Marks the beads as in progress, and gives the job as an earlier run may have left it.
    pub(super) fn start(&mut self, ids: Vec<String>, needs_agent: bool) -> Result<Job> {
        let first = ids.first().cloned().unwrap_or_default();
        let is_new = !self.open.jobs.contains_key(&first);
        self.record(Entry::Started { tasks: ids.clone() })?;
        // A parent or a plan that closes at once is saved once, not twice.
        if needs_agent {
            self.mark_in_progress(&ids)?;
        }
        let earlier = self.board.get(&first).map_or(0, |bead| bead.standing.attempts);
        if let (Some(job), true) = (self.open.jobs.get_mut(&first), is_new) {
            job.tally.attempts = earlier;
        }
        // What a turn adds to the count reaches the tracker only with its verdict, which a kill may have lost.
        let attempts = self.job(&first).tally.attempts;
        if attempts > earlier {
            self.update(&ids, |bead| bead.standing.attempts = attempts)?;
        }
        Ok(self.job(&first))
    }

    pub(super) fn mark_in_progress(&mut self, ids: &[String]) -> Result<()> {
        self.update(ids, |bead| {
            // A person reopened it after it had landed, so it starts afresh.
            if bead.standing.proof.is_some() && !bead.has_landed() {
                bead.standing = crate::tracker::Standing::default();
            }
            bead.status = Status::InProgress;
        })
    }

    pub(super) fn job(&self, id: &str) -> Job {
        self.open.jobs.get(id).cloned().unwrap_or_default()
    }

    /// Pins the checkout as it is, and takes its baseline. No file changes yet.
    pub(super) fn hold(&mut self, job: &Job) -> Result<Held> {
        self.checkout.require_settled()?;
        self.checkout.hold_ignore_rules(None);
        let is_fresh = self.fresh.is_some();
        let mut pin = match self.fresh.take() {
            Some(pin) => pin,
            None => {
                self.checkout.reopen()?;
                Pin { head: self.checkout.repo.head()?, base: self.checkout.snapshot()? }
            }
        };
        // The same files make another tree once the index has the last landing's proofs.
        if let Some(kept) = self.bench.kept.clone()
            && self.checkout.changes(&kept, &pin.base)?.is_empty()
        {
            self.bench.extend_to(&kept, &pin.base);
        }
        let mut held = self.hold_at(job, &pin.clone(), &pin.base.clone())?;
        pin.base = held.work.clone();
        if !is_fresh {
            // The user may have committed while the tests ran.
            pin.head = self.checkout.repo.head_since(&pin.head)?;
            held.start.clone_from(&pin.head.commit);
        }
        held.claim = self.checkout.claim(pin)?;
        let pin = &held.claim.pin;
        let index = self.checkout.index_tree()?;
        self.checkout.pin(pin, &index, self.ledger.mark().witness())?;
        held.claim.staged = Some(index);
        Ok(held)
    }

    /// Fixes the brief and the commands, and tests `pin.base` while the checkout holds `on_disk`.
    pub(super) fn hold_at(&mut self, job: &Job, pin: &Pin, on_disk: &Oid) -> Result<Held> {
        let (brief, commands) = job.fixed.clone().unzip();
        let mut brief = brief.map_or_else(|| self.brief(job), Ok)?;
        let commands = commands.unwrap_or_else(|| self.commands(job, &brief));
        let owed = [&brief.owed[..], &brief.subtasks.owed].concat();
        let (baseline, work) = self
            .with_gate(job.id(), 0, |gate| gate.baseline(on_disk, &pin.base, &commands, &owed))?;
        let green = baseline.report.with(Outcome::Passed).any(|test| test.step == StepKind::Check);
        if let Some(start) = if green { self.plan_start(job)? } else { None } {
            let own = Commands {
                checks: self.own_checks(job, &commands, brief.role),
                ..Commands::default()
            };
            brief.red_at_start =
                self.with_gate(job.id(), 0, |gate| gate.red_checks(&work, &start, &own))?;
        }
        brief.red_at_start.extend(self.remembered_red(job));
        Ok(Held {
            baseline,
            work,
            ..Held::untested(Claim::unexamined(pin.clone()), brief, commands)
        })
    }

    /// A check that another task has already closed on is that task's evidence.
    fn own_checks(&self, job: &Job, commands: &Commands, role: Role) -> Vec<Check> {
        let below = self.board.descendants(job.id());
        let spent = |check: &Check| {
            let mut others =
                self.board.iter().filter(|bead| !below.iter().any(|own| own.id == bead.id));
            role != Role::Plan
                && others.any(|bead| bead.has_landed() && bead.facts.check.as_ref() == Some(check))
        };
        commands.checks.iter().filter(|check| !spent(check)).cloned().collect()
    }

    /// The tree at which the job's plan began, once a task of it has landed.
    pub(super) fn plan_start(&mut self, job: &Job) -> Result<Option<Oid>> {
        let Some(plan) = self.board.plan_of(job.id()).or(self.board.get(job.id())) else {
            return Ok(None);
        };
        if let Some(known) = self.plan_starts.get(&plan.id) {
            return Ok(Some(known.clone()));
        }
        let Some(first) = self.proofs_of(&self.board.descendants(&plan.id))?.into_iter().next()
        else {
            return Ok(None);
        };
        // After a rebase in another clone, that commit may be gone.
        let Ok(tree) = self.checkout.repo.tree_of(first.start.as_ref()) else { return Ok(None) };
        self.plan_starts.insert(plan.id.clone(), tree.clone());
        Ok(Some(tree))
    }

    /// Records the claim, and brings `work` into the checkout, conflict markers and all.
    pub(super) fn take(&mut self, job: &Job, held: &mut Held, work: Option<Taken>) -> Result<()> {
        let (changes, conflicts) = match work {
            Some(Taken::Clean(changes)) => (changes, Vec::new()),
            Some(Taken::Conflicted(changes, paths)) => (changes, paths),
            None => (Vec::new(), Vec::new()),
        };
        let pin = held.claim.pin.clone();
        let incoming = (!changes.is_empty())
            .then(|| self.checkout.prepare(&pin.base, &changes))
            .transpose()?;
        let taking = incoming.as_ref().map(|incoming| incoming.tree.clone());
        let outputs = self
            .checkout
            .outputs
            .iter()
            .filter(|path| path.to_str().is_some())
            .take(1000)
            .cloned()
            .collect();
        self.record(Entry::Claimed { task: job.id().to_owned(), pin, outputs, taking })?;
        self.note_conflicts(job.id(), &conflicts)?;
        if let Some(incoming) = &incoming {
            self.checkout.keep_replaced(&held.claim, &changes)?;
            // Base is pinned, so nothing that this overwrites is lost.
            held.work = self.checkout.receive(incoming)?;
            self.record(Entry::Taken { work: held.work.clone() })?;
        }
        // Work may have been shelved or parked with a conflict still in it.
        let top = &self.checkout.repo.top;
        let mut marked: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        marked.retain(|path| !conflicts.contains(path) && Markers::of(&top.join(path)).edges > 0);
        self.note_conflicts(job.id(), &marked)?;
        held.conflicts = self.conflicts_of(job.id());
        Ok(())
    }

    pub(super) fn note_conflicts(&mut self, task: &str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let paths = paths.iter().map(|path| self.checkout.repo.project_path(path)).collect();
        self.record(Entry::Conflicted { task: task.to_owned(), paths })
    }

    /// The job's files that still hold conflict markers.
    pub(super) fn conflicts_of(&self, task: &str) -> Vec<String> {
        let known: std::collections::BTreeSet<_> = self.job(task).conflicts.into_iter().collect();
        let marked = |path: &String| has_conflict_markers(&self.project.root.join(path));
        known.into_iter().filter(marked).collect()
    }

    /// The files that decide how a job is judged.
    pub(super) fn guarded(&self) -> Vec<(PathBuf, Protection)> {
        let root = &self.project.root;
        // A hook that is not there may not appear: it would be all the gate that later tasks meet.
        let mut all: Vec<_> = POST_HOOKS
            .into_iter()
            .chain([config::FILE_NAME])
            .map(|name| (root.join(name), Protection::Fixed))
            .collect();
        all.push((self.checkout.repo.common_dir.join("info/exclude"), Protection::Restored));
        all.push((
            root.join(&self.project.settings.paths.scripts).join("prompt.md"),
            Protection::Restored,
        ));
        all.retain(|(path, protection)| *protection == Protection::Fixed || path.exists());
        all.extend(
            config::stored_command::FILES.map(|name| (root.join(name), Protection::Restored)),
        );
        for plan in self
            .board
            .iter()
            .filter(|bead| bead.status != Status::Closed)
            .filter_map(|bead| bead.plan.as_ref())
        {
            let file =
                plan.source.as_ref().map(|source| root.join(source)).filter(|file| file.is_file());
            all.extend(file.map(|file| (file, Protection::Plan(plan.format))));
        }
        all.extend(self.done_check_files());
        all.extend(self.check_programs());
        all
    }
}
