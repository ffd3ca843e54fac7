//! One agent turn outside the loop, which meets usage limits as the loop does.

use super::machine::{AfterTurn, BeforeTurn, Budget, Machine, Tally};
use super::session::now;
use super::turn::wait_until;
use crate::agent::{self, Agent, AgentOutcome, Turn};
use crate::config::Settings;
use crate::error::Result;
use crate::event::Sink;
use crate::process::interrupt;

/// Runs `turn` through `call` until no limit stops it, changing to the fallback agent or waiting.
/// Gives `None` where a cap of the run comes first.
pub(crate) fn past_limits(
    settings: &Settings,
    sink: &dyn Sink,
    turn: &Turn,
    call: &dyn Fn(&Turn) -> Result<AgentOutcome>,
) -> Result<Option<AgentOutcome>> {
    let mut machine = Machine::new(settings, now());
    let (mut tally, mut why) = (Tally::default(), String::new());
    loop {
        interrupt::check()?;
        let (fallback, Budget { cost_usd, tokens, seconds }) =
            match machine.before_turn(&tally, now()) {
                BeforeTurn::Stop(_) => return Ok(None),
                BeforeTurn::Call { fallback, budget } => (fallback, budget),
                BeforeTurn::WaitUntil(until) => {
                    wait_until(sink, until, &why)?;
                    continue;
                }
            };
        let mut turn = Turn {
            timeout_secs: turn.timeout_secs.into_iter().chain(seconds).min(),
            max_cost_usd: cost_usd,
            max_tokens: tokens,
            ..turn.clone()
        };
        if let Some(name) = settings.agent.fallback.filter(|_| fallback) {
            (turn.agent, turn.model) = (Agent::Cli(name), None);
        }
        agent::check(&turn.agent, settings.agent.sandbox)?;
        let outcome = call(&turn)?;
        match machine.after_turn(&mut tally, &outcome, fallback, now()) {
            AfterTurn::Again(detail) => why = detail,
            _ => return Ok(Some(AgentOutcome { usage: machine.usage, ..outcome })),
        }
    }
}
