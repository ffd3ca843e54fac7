//! Reports and diffs in, [`Verdict`] out.
//!
//! `examine` gathers a [`case::Case`] by running the suite; `rules`, `failures` and `losses` judge
//! it, and are pure.

mod baseline;
mod bench;
mod brief;
mod case;
mod commands;
mod compose;
mod examine;
mod failures;
mod inspect;
mod losses;
mod messages;
mod rules;
mod rust_source;
mod scripts;
#[cfg(test)]
mod tests;
mod verdict;

pub(crate) use baseline::Baseline;
pub(crate) use bench::{Bench, Observer, Purpose};
pub(crate) use brief::{Brief, Debt, EarlierFailure, Names, Policy, Role, Subtasks, TestRef};
pub(crate) use commands::{CommandSource, POST_HOOKS};
pub(crate) use examine::{Examined, Gate};
pub(crate) use messages::{concerns_text, refusal_text};
pub(crate) use verdict::{Allowance, Concern, Counts, Findings, Reason, StepResult, Verdict};
