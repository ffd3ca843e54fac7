//! The record: the ledger of a repository's runs, the proof files, and checking both.

mod audit;
mod file;
mod history;
mod ledger;
mod passes;
mod stamp;

pub(crate) use audit::{Problem, Vouched, audit};
pub(crate) use file::{Basis, FOLDER, Proof};
pub(crate) use history::{Version, trailers, versions};
pub(crate) use ledger::{Ledger, LedgerMark};
pub(crate) use passes::{Pass, PassRecord, PassResult};
pub(crate) use stamp::Stamps;
