//! Turns the board and the proofs so far into what the gate and the agent are told about a job.

use std::collections::{BTreeMap, BTreeSet};

use super::journal::Job;
use super::session::Session;
use super::step;
use crate::agent::{DEFAULT_PROMPT, Prompt, PromptTask};
use crate::config::Grade;
use crate::error::Result;
use crate::gate::{Brief, Names, Policy, Role, Subtasks, TestRef};
use crate::git::Change;
use crate::plan::Format;
use crate::proof::Proof;
use crate::suite::Commands;
use crate::tracker::{Bead, Status, Ui, Wait};
use crate::{event, files, text};

const PROGRESS_LINES: usize = 250;
/// For each of a bead's texts, the plan's background and the progress log.
const MAX_TEXT: usize = 60_000;
const MAX_PROTOCOL: u64 = 1 << 20;

fn names<'b>(beads: impl IntoIterator<Item = &'b Bead>) -> Names {
    Names(
        beads
            .into_iter()
            .flat_map(|bead| bead.facts.files.iter().chain(&bead.facts.tests))
            .cloned()
            .collect(),
    )
}

impl Session<'_> {
    pub(super) fn beads(&self, ids: &[String]) -> Vec<&Bead> {
        ids.iter().filter_map(|id| self.board.get(id)).collect()
    }

    pub(super) fn brief(&self, job: &Job) -> Result<Brief> {
        let (board, settings) = (&self.board, &self.project.settings.verification);
        let beads = self.beads(&job.ids);
        let plan = board.plan_of(job.id());
        let role = beads.first().map_or(Role::Task, |bead| step::role(board, bead));
        let below: BTreeSet<&str> =
            board.descendants(job.id()).iter().map(|bead| bead.id.as_str()).collect();
        let to_do = |bead: &&Bead| {
            !bead.has_landed()
                && bead.plan.is_none()
                && !bead.facts.manual
                && !job.ids.contains(&bead.id)
        };
        let others: Vec<&Bead> =
            board.iter().filter(to_do).filter(|bead| !below.contains(bead.id.as_str())).collect();
        let elsewhere = self
            .pending
            .values()
            .filter(|proof| role != Role::Parent || !below.contains(proof.id.as_str()));
        let ui = beads.iter().map(|bead| bead.facts.ui).max().unwrap_or_default();
        let about_tests = |bead: &&Bead| {
            ["test", "spec", "coverage"].iter().any(|w| bead.title.to_lowercase().contains(w))
        };
        let above = beads.iter().flat_map(|bead| board.ancestors(&bead.id));
        Ok(Brief {
            role,
            plan: plan.and_then(|bead| bead.plan.as_ref()?.source.clone()),
            files: Names(beads.iter().flat_map(|bead| bead.facts.files.clone()).collect()),
            tests: Names(beads.iter().flat_map(|bead| bead.facts.tests.clone()).collect()),
            inherited: names(
                above.chain(
                    board.descendants(job.id()).into_iter().filter(|_| role == Role::Parent),
                ),
            ),
            later_steps: role != Role::Plan && !others.is_empty(),
            others: if role == Role::Plan {
                self.names_outside(&others, job.id())
            } else {
                names(others)
            },
            judges: self.judges_of(&beads),
            about_tests: beads.iter().any(about_tests),
            names_are_hints: plan
                .and_then(|p| p.plan.as_ref())
                .is_some_and(|p| !matches!(p.format, Format::Spec | Format::Json)),
            needs_browser: ui == Ui::Required && settings.require_playwright_for_ui,
            wants_browser: ui != Ui::No,
            owed: elsewhere.flat_map(|proof| proof.findings.owes.clone()).collect(),
            hidden: self
                .pending
                .values()
                .flat_map(|p| p.findings.hidden.clone())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            awaiting_first_tests: self
                .pending
                .values()
                .any(|proof| proof.findings.wait == Some(Wait::FirstTests)),
            base_known: true,
            policy: Policy::from(settings),
            failed_before: job.failed_before.clone(),
            subtasks: if role == Role::Parent {
                self.subtasks(job.id())?
            } else {
                Subtasks::default()
            },
            ..Brief::default()
        })
    }

    /// A plan closes on the whole suite, but for tests that another plan's tasks have yet to mend.
    fn names_outside(&self, others: &[&Bead], plan: &str) -> Names {
        names(
            others
                .iter()
                .copied()
                .filter(|bead| self.board.plan_of(&bead.id).is_none_or(|p| p.id != plan)),
        )
    }

    /// The proofs of `beads` that have landed, oldest first.
    pub(super) fn proofs_of(&self, beads: &[&Bead]) -> Result<Vec<Proof>> {
        let mut proofs = Vec::new();
        for bead in beads.iter().filter(|bead| bead.has_landed() && bead.standing.proof.is_some()) {
            proofs.extend(Proof::read(&self.project.root, &bead.id)?);
        }
        proofs.sort_by(|a, b| a.time.cmp(&b.time));
        Ok(proofs)
    }

    fn subtasks(&self, parent: &str) -> Result<Subtasks> {
        let mut whole = Subtasks::default();
        let mut changes: BTreeMap<_, Change> = BTreeMap::new();
        let (mut red_green, mut added) = (BTreeSet::new(), BTreeSet::new());
        for proof in self.proofs_of(&self.board.descendants(parent))? {
            whole.one_unchanged |= proof.findings.wait == Some(Wait::Parent);
            whole.owed.extend(proof.findings.owes.iter().filter(|_| !proof.is_closed()).cloned());
            red_green.extend(proof.findings.red_green);
            added.extend(proof.findings.added);
            for change in proof.changes {
                changes
                    .entry(change.path.clone())
                    .and_modify(|sum| sum.new = change.new.clone())
                    .or_insert(change);
            }
        }
        whole.changes = changes.into_values().filter(|change| change.old != change.new).collect();
        (whole.red_green, whole.added) =
            (red_green.into_iter().collect(), added.into_iter().collect());
        Ok(whole)
    }

    /// Tests of this job's own that an earlier task of its plan turned green, without naming them itself.
    pub(super) fn turned_green_earlier(&self, job: &Job, brief: &Brief) -> Result<Vec<TestRef>> {
        let Some(plan) = self.board.plan_of(job.id()) else { return Ok(Vec::new()) };
        let mut tests = Vec::new();
        for proof in self.proofs_of(&self.board.descendants(&plan.id))? {
            let ours = |test: &TestRef| {
                test.file.as_deref().is_some_and(|f| brief.owns(f) && !proof.brief.covers(f))
            };
            tests.extend(proof.findings.red_green.iter().filter(|test| ours(test)).cloned());
        }
        Ok(tests)
    }

    pub(super) fn commands(&mut self, job: &Job, brief: &Brief) -> Commands {
        let plan =
            self.board.plan_of(job.id()).and_then(|bead| bead.plan.clone()).unwrap_or_default();
        let mut commands = self.source.commands(plan.test_command.as_deref());
        let is_end_to_end = |name: &String| name.contains("e2e") || name.contains("playwright");
        let in_browser = brief.wants_browser
            || brief.tests.0.iter().chain(&brief.files.0).any(is_end_to_end)
            || (brief.role == Role::Plan
                && self.board.descendants(job.id()).iter().any(|b| b.facts.ui != Ui::No));
        commands.playwright.take_if(|_| !in_browser);
        commands.checks =
            self.beads(&job.ids).iter().filter_map(|bead| bead.facts.check.clone()).collect();
        if brief.role == Role::Plan {
            commands.checks.extend(plan.done_check);
            // Where there are no tests, the tasks' checks are all the suite there is.
            if commands.test.is_none() || brief.awaiting_first_tests {
                let proved = self
                    .board
                    .descendants(job.id())
                    .into_iter()
                    .filter(|b| b.standing.evidence == Some(Grade::RedGreen));
                commands.checks.extend(proved.filter_map(|bead| bead.facts.check.clone()));
            }
        }
        let mut seen = BTreeSet::new();
        commands.checks.retain(|check| seen.insert(check.to_string()));
        commands
    }

    pub(super) fn prompt(&self, job: &Job, brief: &Brief, commands: &Commands) -> Result<String> {
        let own = self.project.root.join(&self.project.settings.paths.scripts).join("prompt.md");
        let protocol = if own.exists() {
            files::read_text(&own, MAX_PROTOCOL)?
        } else {
            DEFAULT_PROMPT.to_owned()
        };
        self.prompt_under(&protocol, job, brief, commands)
    }

    pub(super) fn prompt_under(
        &self,
        protocol: &str,
        job: &Job,
        brief: &Brief,
        commands: &Commands,
    ) -> Result<String> {
        let beads = self.beads(&job.ids);
        let mut parents: Vec<&Bead> = Vec::new();
        for above in beads.iter().flat_map(|bead| self.board.ancestors(&bead.id)) {
            if !parents.iter().any(|known| known.id == above.id) {
                parents.push(above);
            }
        }
        parents.sort_by_key(|bead| bead.plan.is_some());
        let plan = self.board.plan_of(job.id()).and_then(|bead| bead.plan.as_ref());
        let source = plan
            .and_then(|plan| plan.source.as_ref())
            .map(|file| format!("The whole plan is in {file}.\n\n"));
        let context = source.unwrap_or_default()
            + plan.map_or("", |plan| text::head(&plan.context, MAX_TEXT));
        let landed = self
            .board
            .descendants(job.id())
            .into_iter()
            .filter(|b| b.status != Status::Parked && brief.role == Role::Parent);
        let landed: Vec<_> = landed.map(|bead| format!("- {}", bead.title)).collect();
        let mut tasks: Vec<_> = beads.iter().map(|bead| describe(bead)).collect();
        if let (Some(task), false) = (tasks.first_mut(), landed.is_empty()) {
            task.description += &format!(
                "\n\nEach subtask has had its turn; now make the whole hold:\n{}",
                landed.join("\n")
            );
        }
        let has_shims = self.project.root.join(&self.project.settings.paths.scripts).is_dir();
        Prompt {
            task_json: beads.first().filter(|_| has_shims).map(|bead| {
                serde_json::json!({ "id": bead.id, "title": bead.title, "priority": bead.priority })
                    .to_string()
            }),
            protocol: protocol.trim_end().to_owned(),
            failure: beads
                .first()
                .and_then(|bead| bead.standing.failure.as_deref())
                .map(|f| f.trim_end().to_owned()),
            tasks,
            parents: parents.into_iter().map(describe).collect(),
            context: context.trim_end().to_owned(),
            commands: commands.lines(),
            owed: brief.owed.iter().take(40).map(|debt| debt.name().to_owned()).collect(),
            progress: text::tail(
                event::progress_tail(self.project, PROGRESS_LINES).trim_end(),
                MAX_TEXT,
            )
            .to_owned(),
        }
        .render()
    }
}

fn describe(bead: &Bead) -> PromptTask {
    let bounded = |whole: &str| text::head(whole.trim(), MAX_TEXT).to_owned();
    PromptTask {
        id: bead.id.clone(),
        key: if bead.plan.is_some() { "the plan".into() } else { bead.name().to_owned() },
        title: bead.title.clone(),
        description: bounded(&bead.description),
        notes: bounded(&bead.notes),
        files: bead.facts.files.clone(),
        tests: bead.facts.tests.clone(),
        acceptance: bead.acceptance.clone(),
        check: bead.facts.check.as_ref().map(ToString::to_string),
    }
}
