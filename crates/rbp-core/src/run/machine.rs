//! What the loop does next. It is told the time and never looks at a file, so it is tested without either.

use serde::{Deserialize, Serialize};

use super::journal::Turned;
use crate::agent::{AgentOutcome, TurnEnd, Usage, tagged};
use crate::config::{Limits, Settings};
use crate::event::RunEnd;

const PARKED_IN_A_ROW: u32 = 3;
/// After this many, a worker that keeps getting lost counts as a failed attempt.
const LOST_IN_A_ROW: u32 = 3;
const FIRST_BACKOFF: i64 = 5;
const LONGEST_BACKOFF: i64 = 900;

/// What one job has used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tally {
    pub attempts: u32,
    pub usage: Usage,
    pub seconds: u64,
    /// The agent has heard the gate's concerns once.
    pub told: bool,
    /// The last refusal: its tree and its kinds of reason.
    pub last_refusal: Option<String>,
    pub lost: u32,
    /// The agent has named its task, and is held to it.
    pub picked: bool,
    /// Why the job is about to be parked, so that a kill does not earn it another attempt.
    pub parking: Option<String>,
}

impl Tally {
    pub fn spend(&mut self, usage: &Usage, seconds: u64) {
        self.usage.add(usage);
        self.seconds = self.seconds.saturating_add(seconds);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum BeforeTurn {
    /// With the fallback agent, or not.
    Call {
        fallback: bool,
        budget: Budget,
    },
    WaitUntil(i64),
    Stop(RunEnd),
}

/// What is left of the nearer cap.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Budget {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub seconds: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum AfterTurn {
    Judge(Turned),
    /// No attempt was used; the text says why.
    Again(String),
    Fatal(String),
    Interrupted,
}

#[derive(Debug)]
pub(super) struct Machine {
    max_calls: Option<u32>,
    max_attempts: u32,
    limits: Limits,
    started: i64,
    pub calls: u32,
    pub usage: Usage,
    parked_in_a_row: u32,
    /// The first agent, then the fallback if there is one.
    agents: Vec<Limited>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Limited {
    until: i64,
    backoff: i64,
}

impl Limited {
    /// Until the stated reset, or else for longer than the last time.
    fn wait(&mut self, resets_at: Option<i64>, now: i64) {
        // Turns that run at once meet the same limit, which is no reason to wait longer.
        if self.until <= now {
            self.backoff = self.backoff.saturating_mul(2);
        }
        self.backoff = self.backoff.clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        // A second late, so that a clock a little behind the service's does not ask twice.
        let stated = resets_at.filter(|&at| at >= now).map(|at| at.saturating_add(1));
        self.until = stated.unwrap_or(now + self.backoff);
    }
}

impl Machine {
    pub fn new(settings: &Settings, now: i64) -> Self {
        Self {
            max_calls: settings.execution.max_iterations,
            max_attempts: settings.execution.max_attempts,
            limits: settings.limits.clone(),
            started: now,
            calls: 0,
            usage: Usage::default(),
            parked_in_a_row: 0,
            agents: vec![Limited::default(); 1 + usize::from(settings.agent.fallback.is_some())],
        }
    }

    /// For a pass's agent: the run's caps on cost, tokens and time, and usage limits of its own.
    pub fn for_pass(&self) -> Self {
        let agents = vec![Limited::default(); self.agents.len()];
        Self { max_calls: None, parked_in_a_row: 0, limits: self.limits.clone(), agents, ..*self }
    }

    pub fn elapsed(&self, now: i64) -> u64 {
        u64::try_from(now - self.started).unwrap_or(0)
    }

    /// Why no further agent call may be made, if that is so.
    pub fn cap(&self, now: i64) -> Option<RunEnd> {
        if self.parked_in_a_row >= PARKED_IN_A_ROW {
            Some(RunEnd::TooManyParked)
        } else if self.max_calls.is_some_and(|max| self.calls >= max) {
            Some(RunEnd::MaxIterationsReached)
        } else {
            self.run_budget(now).spent().map(|_| RunEnd::CapReached)
        }
    }

    fn run_budget(&self, now: i64) -> Budget {
        let limits = &self.limits;
        Budget::left(
            (limits.run_cost_usd, limits.run_tokens, limits.run_seconds),
            &self.usage,
            self.elapsed(now),
        )
    }

    fn task_budget(&self, tally: &Tally) -> Budget {
        let limits = &self.limits;
        Budget::left(
            (limits.task_cost_usd, limits.task_tokens, limits.task_seconds),
            &tally.usage,
            tally.seconds,
        )
    }

    pub fn before_turn(&mut self, tally: &Tally, now: i64) -> BeforeTurn {
        if let Some(end) = self.cap(now) {
            return BeforeTurn::Stop(end);
        }
        if let Some(free) = self.agents.iter().position(|agent| agent.until <= now) {
            self.calls += 1;
            let budget = self.run_budget(now).least(self.task_budget(tally));
            return BeforeTurn::Call { fallback: free > 0, budget };
        }
        let until = self.agents.iter().map(|agent| agent.until).min().unwrap_or(now);
        match self.run_budget(until).spent() {
            Some(_) => BeforeTurn::Stop(RunEnd::CapReached),
            None => BeforeTurn::WaitUntil(until),
        }
    }

    pub fn after_turn(
        &mut self,
        tally: &mut Tally,
        outcome: &AgentOutcome,
        fallback: bool,
        now: i64,
    ) -> AfterTurn {
        self.usage.add(&outcome.usage);
        let run_is_spent = self.run_budget(now).spent().is_some();
        let agent = &mut self.agents[usize::from(fallback)];
        let cut_off = match &outcome.end {
            TurnEnd::Interrupted => return AfterTurn::Interrupted,
            TurnEnd::Fatal { detail } => return AfterTurn::Fatal(detail.clone()),
            TurnEnd::Limited { resets_at, detail } => {
                agent.wait(*resets_at, now);
                return self.uncounted(detail);
            }
            TurnEnd::Lost { detail } | TurnEnd::Unreached { detail, .. } if tally.lost < LOST_IN_A_ROW => {
                tally.lost += 1;
                return self.uncounted(detail);
            }
            TurnEnd::Unreached { worked_before: false, detail } => {
                return AfterTurn::Fatal(format!("the remote command reaches no worker: {detail}"));
            }
            // An outage, which the fallback agent cannot get round.
            TurnEnd::Unreached { detail, .. } => {
                tally.lost = 0;
                self.agents.iter_mut().filter(|agent| agent.until <= now).for_each(|agent| agent.wait(None, now));
                return self.uncounted(detail);
            }
            // That is no fault of the task's.
            TurnEnd::TimedOut | TurnEnd::OverBudget if run_is_spent => {
                return AfterTurn::Again("the run reached its cap".into());
            }
            TurnEnd::Finished => None,
            TurnEnd::Lost { detail } | TurnEnd::Failed { detail } => Some(format!("The last turn failed: {detail}.")),
            TurnEnd::TimedOut => Some("The last turn timed out, and was ended. Take the most direct way.".into()),
            TurnEnd::OverBudget => Some("The last turn reached a cap on cost or tokens, and was ended.".into()),
            TurnEnd::Silent => Some(
                "The last turn was silent for too long, and was ended. Start nothing that waits for input or \
                 never exits, such as a watcher or a server."
                    .into(),
            ),
        };
        (agent.backoff, tally.lost) = (0, 0);
        AfterTurn::Judge(Turned {
            unchanged: tagged(&outcome.message, "unchanged"),
            blocked: tagged(&outcome.message, "blocked"),
            picked: super::pick::named_in(&outcome.message),
            model: outcome.model.clone(),
            cut_off,
            ..Turned::default()
        })
    }

    fn uncounted(&mut self, why: &str) -> AfterTurn {
        self.calls = self.calls.saturating_sub(1);
        AfterTurn::Again(why.to_owned())
    }

    /// Why the job gets no further attempt, if it does not.
    pub fn exhausted(&self, tally: &Tally) -> Option<String> {
        if tally.attempts >= self.max_attempts {
            return Some(format!("out of attempts ({})", tally.attempts));
        }
        self.task_budget(tally).spent().map(|what| format!("the task reached its cap on {what}"))
    }

    /// Notes a refusal, and gives the reason to park, if there is one. `failure` identifies the tree
    /// and what was wrong with it; a turn that was cut off has none, since the next may get further.
    pub fn after_refusal(&self, tally: &mut Tally, failure: Option<String>) -> Option<String> {
        let repeated = failure.is_some() && tally.last_refusal == failure;
        tally.last_refusal = failure;
        self.exhausted(tally)
            .or_else(|| repeated.then(|| "the same failure on the same tree, twice".into()))
    }

    /// Whether work that needs review goes back to the agent first.
    pub fn tells(&self, tally: &Tally, now: i64) -> bool {
        !tally.told && self.exhausted(tally).is_none() && self.cap(now).is_none()
    }

    pub fn landed(&mut self) {
        self.parked_in_a_row = 0;
    }

    pub fn parked(&mut self) {
        self.parked_in_a_row += 1;
    }
}

impl Budget {
    fn left(
        (cost, tokens, seconds): (Option<f64>, Option<u64>, Option<u64>),
        used: &Usage,
        elapsed: u64,
    ) -> Self {
        Self {
            cost_usd: cost.map(|cap| cap - used.cost_usd.unwrap_or(0.0)),
            tokens: tokens.map(|cap| cap.saturating_sub(used.tokens())),
            seconds: seconds.map(|cap| cap.saturating_sub(elapsed)),
        }
    }

    fn spent(&self) -> Option<&'static str> {
        let all = [
            (self.cost_usd.is_some_and(|left| left <= 0.0), "cost"),
            (self.tokens == Some(0), "tokens"),
            (self.seconds == Some(0), "time"),
        ];
        all.into_iter().find(|(spent, _)| *spent).map(|(_, what)| what)
    }

    fn least(self, other: Self) -> Self {
        let min =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).min().map(|left| left.max(1));
        Self {
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(f64::min),
            tokens: min(self.tokens, other.tokens),
            seconds: min(self.seconds, other.seconds),
        }
    }
}

#[cfg(test)]
#[path = "machine_tests.rs"]
mod tests;
