//! The ledger's entries, and what they say is unfinished. Pure.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::chat::{ChatStep, Talk};
use super::done_check::Contract;
use super::machine::Tally;
use crate::agent::Usage;
use crate::checkout::{GuardedFile, Pin};
use crate::event::RunEnd;
use crate::gate::EarlierFailure;
use crate::git::Oid;

/// `task` is the first bead of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub(super) enum Entry {
    /// `unproved` are the beads that had landed, with no proof, before any agent of this run.
    RunStarted {
        tool: String,
        unproved: Vec<String>,
    },
    /// What follows is of another project or working tree of this repository.
    Moved {
        place: String,
    },
    /// A person set the base for work by hand.
    Begun {
        task: String,
        pin: Pin,
    },
    Chat(ChatStep),
    Started {
        tasks: Vec<String>,
    },
    /// The checkout is pinned. With `taking`, shelved work is about to make it that tree.
    Claimed {
        task: String,
        pin: Pin,
        outputs: Vec<PathBuf>,
        taking: Option<Oid>,
    },
    /// The shelved work is in the checkout.
    Taken {
        work: Oid,
    },
    /// The user has committed or switched branch under an open claim.
    Repinned {
        pin: Pin,
    },
    /// The work holds conflict markers in these files.
    Conflicted {
        task: String,
        paths: Vec<String>,
    },
    /// `guarded` is absent for a turn that runs outside the checkout.
    TurnStarted {
        task: String,
        attempt: u32,
        guarded: Option<Vec<GuardedFile>>,
    },
    TurnEnded {
        task: String,
        work: Option<Oid>,
        usage: Usage,
        seconds: u64,
        turn: Option<Turned>,
    },
    Refused {
        task: String,
        work: Oid,
        failures: Vec<EarlierFailure>,
        tally: Tally,
    },
    /// An agent's turn in one of the passes after the gate.
    PassEnded {
        task: String,
        pass: crate::proof::Pass,
        usage: Usage,
        seconds: u64,
    },
    /// The checkout is about to go from proved work to its cleaned form, which may yet be dropped.
    CleaningUp {
        work: Oid,
        cleaned: Oid,
    },
    CleanedUp {
        work: Oid,
    },
    /// Each proof's bead and hash, and the plan files as they were before their ticks.
    Committing {
        work: Oid,
        proofs: Vec<(String, String)>,
        guarded: Vec<GuardedFile>,
    },
    /// The commit was rejected or undone.
    NotCommitted {
        work: Oid,
    },
    /// The work is safe in `commit`, and about to leave the checkout.
    Shelving {
        commit: Oid,
    },
    Unclaimed,
    Finished {
        tasks: Vec<String>,
        commit: Option<Oid>,
    },
    /// The agent named the task that its work is for. Where that is another, the job becomes that one's.
    Picked {
        task: String,
        chosen: String,
    },
    /// The plan's done-check fails, and is fixed until the plan is completed.
    SeenRed {
        plan: String,
        contract: Contract,
    },
    Completed {
        plan: String,
    },
    RunEnded {
        status: RunEnd,
    },
}

/// What the gate needs to know of a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Turned {
    pub unchanged: Option<String>,
    pub blocked: Option<String>,
    /// The task that it says it did.
    pub picked: Option<String>,
    /// How it ended, where it did not finish.
    pub cut_off: Option<String>,
    /// Files that it may not edit, and did.
    pub breaches: Vec<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
}

impl Turned {
    pub fn reason_to_park(&self) -> Option<String> {
        self.blocked.as_ref().map(|why| format!("the agent is blocked: {why}"))
    }
}

/// The beads that one agent call takes on, and how it has gone so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Job {
    pub ids: Vec<String>,
    pub tally: Tally,
    pub failed_before: Vec<EarlierFailure>,
    /// A turn that ended and has not been judged.
    pub unjudged: Option<Turned>,
    /// A turn began and was not seen to end.
    pub in_turn: bool,
    /// Files that have held conflict markers.
    pub conflicts: Vec<String>,
    /// How it is judged, where an earlier process has fixed that.
    pub fixed: Option<(crate::gate::Brief, crate::suite::Commands)>,
}

impl Job {
    pub fn id(&self) -> &str {
        self.ids.first().map_or("", String::as_str)
    }

    pub fn note_failures(&mut self, failures: Vec<EarlierFailure>) {
        let known: std::collections::HashSet<_> =
            self.failed_before.iter().map(|f| f.test.id.clone()).collect();
        self.failed_before
            .extend(failures.into_iter().filter(|failure| !known.contains(&failure.test.id)));
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct OpenClaim {
    pub task: String,
    pub pin: Pin,
    pub outputs: Vec<PathBuf>,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stage {
    /// The checkout holds base, or is on its way to this tree, whose work is still on the shelf.
    Taking(Option<Oid>),
    InTurn(Vec<GuardedFile>),
    /// Between turns, with this work.
    Holding(Oid),
    CleaningUp {
        work: Oid,
        cleaned: Oid,
    },
    Committing {
        work: Oid,
        proofs: Vec<(String, String)>,
        guarded: Vec<GuardedFile>,
    },
    Shelving(Oid),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Unfinished {
    pub jobs: BTreeMap<String, Job>,
    pub claim: Option<OpenClaim>,
    pub begun: BTreeMap<String, Pin>,
    pub talk: Option<Talk>,
    pub unproved: Vec<String>,
    /// By plan.
    pub contracts: BTreeMap<String, Contract>,
    /// The last run did not live to end itself.
    pub killed: bool,
    /// Which project and working tree all this is of; empty for the top of the main one.
    pub place: String,
    elsewhere: BTreeMap<String, Unfinished>,
}

impl Unfinished {
    pub fn take(&mut self, entry: Entry) {
        match entry {
            Entry::RunStarted { unproved, .. } => {
                (self.unproved, self.killed) = (unproved, true);
                self.jobs.values_mut().for_each(|job| job.in_turn = false);
            }
            Entry::RunEnded { .. } => self.killed = false,
            Entry::Moved { place } => {
                let mut elsewhere = std::mem::take(&mut self.elsewhere);
                let there = elsewhere.remove(&place).unwrap_or_default();
                elsewhere.insert(self.place.clone(), std::mem::take(self));
                *self = Self { place, elsewhere, ..there };
            }
            Entry::Taken { work } => self.stage(Some(Stage::Holding(work))),
            Entry::Repinned { pin } => self.claim.iter_mut().for_each(|c| c.pin = pin.clone()),
            Entry::Conflicted { task, paths } => self.job(&task, |job| job.conflicts.extend(paths)),
            Entry::Begun { task, pin } => {
                self.talk.take_if(|talk| talk.job.id() == task);
                self.begun.insert(task, pin);
            }
            Entry::Chat(step) => step.apply(&mut self.talk),
            Entry::Started { tasks } => {
                self.jobs.entry(tasks.first().cloned().unwrap_or_default()).or_default().ids =
                    tasks.clone();
            }
            Entry::Claimed { task, pin, outputs, taking } => {
                self.claim = Some(OpenClaim { task, pin, outputs, stage: Stage::Taking(taking) });
            }
            Entry::TurnStarted { task, guarded, .. } => {
                self.job(&task, |job| (job.in_turn, job.unjudged) = (true, None));
                self.stage(guarded.map(Stage::InTurn));
            }
            Entry::TurnEnded { task, work, usage, seconds, turn } => {
                self.job(&task, |job| {
                    job.tally.spend(&usage, seconds);
                    job.tally.attempts += u32::from(turn.is_some());
                    (job.in_turn, job.unjudged) = (false, turn);
                });
                self.stage(work.map(Stage::Holding));
            }
            Entry::Refused { task, work, failures, tally } => {
                self.job(&task, |job| {
                    job.note_failures(failures);
                    (job.tally, job.unjudged) = (tally, None);
                });
                self.stage(
                    self.claim
                        .as_ref()
                        .filter(|claim| claim.task == task)
                        .map(|_| Stage::Holding(work)),
                );
            }
            Entry::Committing { work, proofs, guarded } => {
                self.stage(Some(Stage::Committing { work, proofs, guarded }))
            }
            Entry::PassEnded { task, usage, seconds, .. } => {
                self.job(&task, |job| job.tally.spend(&usage, seconds))
            }
            Entry::CleaningUp { work, cleaned } => {
                self.stage(Some(Stage::CleaningUp { work, cleaned }))
            }
            Entry::NotCommitted { work } | Entry::CleanedUp { work } => {
                self.stage(Some(Stage::Holding(work)))
            }
            Entry::Shelving { commit } => self.stage(Some(Stage::Shelving(commit))),
            Entry::Picked { task, chosen } => {
                let Some(mut job) = self.jobs.remove(&task) else { return };
                if chosen != task {
                    job.ids = vec![chosen.clone()];
                    self.claim.iter_mut().for_each(|claim| claim.task = chosen.clone());
                }
                job.tally.picked = true;
                self.jobs.insert(chosen, job);
            }
            Entry::SeenRed { plan, contract } => drop(self.contracts.insert(plan, contract)),
            Entry::Completed { plan } => drop(self.contracts.remove(&plan)),
            Entry::Unclaimed => self.claim = None,
            Entry::Finished { tasks, .. } => {
                self.claim.take_if(|claim| tasks.contains(&claim.task));
                self.jobs.retain(|id, _| !tasks.contains(id));
                self.talk.take_if(|talk| tasks.iter().any(|id| id == talk.job.id()));
                self.begun.retain(|id, _| !tasks.contains(id));
            }
        }
    }

    fn job(&mut self, task: &str, change: impl FnOnce(&mut Job)) {
        if let Some(job) = self.jobs.get_mut(task) {
            change(job);
        }
    }

    fn stage(&mut self, stage: Option<Stage>) {
        if let (Some(claim), Some(stage)) = (&mut self.claim, stage) {
            claim.stage = stage;
        }
    }
}
