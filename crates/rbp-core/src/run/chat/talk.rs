//! A chat's entries in the ledger, and what they say of the task in hand. Pure, but for reading them.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::gate::EarlierFailure;
use crate::git::{Oid, Repo};
use crate::proof::Ledger;
use crate::run::journal::{Entry, Job, Unfinished};
use crate::run::session::{place_of, state_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "tool", rename_all = "snake_case")]
pub(in crate::run) enum ChatStep {
    /// `fixed` is the hash of the file that says how the task is judged.
    NextTask {
        task: String,
        base: Oid,
        fixed: String,
    },
    Sense {
        ok: bool,
    },
    Snapshot {
        tree: Oid,
    },
    /// The files as they were are safe in the ref `saved`.
    Heal {
        saved: String,
    },
    /// It did not land. With `told`, all that was wrong is that it needs review.
    Accept {
        failures: Vec<EarlierFailure>,
        told: bool,
    },
}

/// The task that a chat has in hand.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::run) struct Talk {
    pub job: Job,
    pub fixed: String,
    pub snapshot: Oid,
    pub heals: u32,
}

impl ChatStep {
    pub fn apply(self, talk: &mut Option<Talk>) {
        match (self, talk) {
            (Self::NextTask { task, base, fixed }, talk) => {
                let job = Job { ids: vec![task], ..Job::default() };
                *talk = Some(Talk { job, fixed, snapshot: base, heals: 0 });
            }
            (Self::Snapshot { tree }, Some(talk)) => talk.snapshot = tree,
            (Self::Heal { .. }, Some(talk)) => talk.heals += 1,
            (Self::Accept { failures, told }, Some(talk)) => {
                talk.job.note_failures(failures);
                talk.job.tally.told |= told;
            }
            (Self::Sense { .. }, _) | (_, None) => {}
        }
    }
}

impl Talk {
    /// The ledger's state, for those who have no session.
    pub(super) fn unfinished(repo: &Repo) -> Result<Unfinished> {
        let mut open = Unfinished::default();
        Ledger::read(&state_of(repo), &mut |entry, _| {
            if let Ok(entry) = serde_json::from_str(entry.get()) {
                open.take(entry);
            }
        })?;
        let place = place_of(repo);
        if place != open.place {
            open.take(Entry::Moved { place });
        }
        Ok(open)
    }
}
