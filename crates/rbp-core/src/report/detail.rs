//! All that is known of one task: its proof, its attempts and its diff.

use serde::Serialize;

use super::history::Turn;
use super::logs;
use super::records::Records;
use crate::error::Result;
use crate::event;
use crate::gate::{Counts, StepResult};
use crate::git::{Oid, Patch};
use crate::proof::Proof;
use crate::tracker::{Bead, Status};

const DIFF_LIMIT: usize = 128 << 10;
const MOST_FILES: usize = 200;
const MOST_TESTS: usize = 200;
const MOST_ATTEMPTS: usize = 10;

#[derive(Serialize)]
pub(super) struct Detail {
    description: String,
    acceptance: Vec<String>,
    /// The last refusal, while the task is not done.
    failure: Option<String>,
    branch: Option<String>,
    proof: Option<Evidence>,
    attempts: Vec<Attempt>,
    commit: Option<Oid>,
    diff: String,
    /// What is left out, and why.
    pub notices: Vec<String>,
}

#[derive(Serialize)]
struct Evidence {
    steps: Vec<StepResult>,
    counts: Counts,
    red_green: Names,
    added: Names,
    changed_tests: Names,
    owes: Names,
    allowances: Vec<String>,
    concerns: Vec<String>,
    approved: Option<String>,
    agent: Option<String>,
    model: Option<String>,
    local: bool,
}

/// The start of a list, and its whole length.
#[derive(Serialize)]
struct Names {
    first: Vec<String>,
    count: usize,
}

#[derive(Serialize)]
struct Attempt {
    #[serde(flatten)]
    turn: Turn,
    learned: String,
    refusal: String,
    agent_log: String,
    tests_log: String,
}

impl Detail {
    pub fn of(records: &Records, bead: &Bead) -> Self {
        let turns: Vec<_> = records.history.turns_of(&bead.id).collect();
        let earlier = turns.len().saturating_sub(MOST_ATTEMPTS);
        let running = records.run.is_some();
        let attempt = |turn: &&Turn| {
            let (learned, refusal, mut turn) =
                (turn.learned.clone(), turn.refusal.clone(), (*turn).clone());
            if !running {
                turn.stop(turn.start);
            }
            Attempt { turn, learned, refusal, agent_log: String::new(), tests_log: String::new() }
        };
        let left_out = (earlier > 0).then(|| format!("{earlier} earlier attempts are left out."));
        Self {
            description: event::redact(&bead.description),
            acceptance: bead.acceptance.iter().map(|line| event::redact(line)).collect(),
            failure: bead.standing.failure.clone().filter(|_| !bead.has_landed()),
            branch: bead.standing.branch.clone().filter(|_| bead.status == Status::Parked),
            proof: records.proof(bead).map(Evidence::of),
            attempts: turns[earlier..].iter().map(attempt).collect(),
            commit: None,
            diff: String::new(),
            notices: left_out.into_iter().collect(),
        }
    }

    /// Adds the diff and the logs, and gives their size.
    pub fn add_excerpts(&mut self, records: &Records, id: &str) -> usize {
        match self.patch(records, id) {
            Ok(Some(Patch { text, cut })) => {
                self.diff = event::redact(&text);
                if cut {
                    self.notices.push("The diff is cut short; git has the whole of it.".into());
                }
            }
            Ok(None) => {}
            Err(error) => self.notices.push(format!("The diff cannot be shown: {error}")),
        }
        // A retried task counts its attempts from 1 again, and adds to the same logs.
        let mut shown = Vec::new();
        for attempt in self.attempts.iter_mut().rev() {
            let number = attempt.turn.attempt;
            if !shown.contains(&number) {
                shown.push(number);
                attempt.agent_log = logs::agent(&records.project, id, number);
                attempt.tests_log = logs::tests(&records.project, id, number);
            }
        }
        let logs = self.attempts.iter().map(|one| one.agent_log.len() + one.tests_log.len());
        self.diff.len() + logs.sum::<usize>()
    }

    fn patch(&mut self, records: &Records, id: &str) -> Result<Option<Patch>> {
        if let Some(branch) = &self.branch {
            let repo = records.repo()?;
            let Some(work) = repo.resolve(&format!("refs/heads/{branch}"))? else {
                return Ok(None);
            };
            let from = repo.resolve(&format!("{work}^"))?;
            return repo.patch(from.as_ref(), self.commit.insert(work), &[], DIFF_LIMIT).map(Some);
        }
        let Some(proof) = records.board.get(id).and_then(|bead| records.proof(bead)) else {
            return Ok(None);
        };
        // A task that was pending closes with another's commit; its own work came earlier.
        let versions = records.versions(id);
        let own = versions.iter().find(|version| version.parent == proof.start);
        let Some(version) = own.or(versions.last()) else {
            self.notices.push("No commit on this branch names the proof.".into());
            return Ok(None);
        };
        self.commit = Some(version.commit.clone());
        let paths: Vec<_> =
            proof.changes.iter().take(MOST_FILES).map(|c| c.path.as_path()).collect();
        if paths.is_empty() {
            return Ok(None);
        }
        // After a rebase `start` may be gone.
        let from = if proof.by_hand { &proof.start } else { &version.parent };
        let mut patch =
            records.repo()?.patch(from.as_ref(), &version.commit, &paths, DIFF_LIMIT)?;
        patch.cut |= paths.len() < proof.changes.len();
        Ok(Some(patch))
    }
}

impl Evidence {
    fn of(proof: &Proof) -> Self {
        let findings = &proof.findings;
        Self {
            steps: findings.steps.clone(),
            counts: findings.counts,
            red_green: Names::of(&findings.red_green, |test| &test.id),
            added: Names::of(&findings.added, |test| &test.id),
            changed_tests: Names::of(&findings.changed_tests, String::as_str),
            owes: Names::of(&findings.owes, |debt| debt.name()),
            allowances: findings.allowances.iter().map(ToString::to_string).collect(),
            concerns: proof.concerns.clone(),
            approved: proof.approved.clone(),
            agent: proof.agent.clone(),
            model: proof.model.clone(),
            local: proof.local,
        }
    }
}

impl Names {
    fn of<T>(items: &[T], name: fn(&T) -> &str) -> Self {
        let first = items.iter().take(MOST_TESTS).map(|item| name(item).to_owned());
        Self { first: first.collect(), count: items.len() }
    }
}
