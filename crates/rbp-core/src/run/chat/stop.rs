//! The Stop hook: a chat goes on while its task is unproved.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Chat, TOOL, Talk, fixed, in_turn};
use crate::agent::tagged;
use crate::error::Result;
use crate::files;
use crate::git::Repo;
use crate::run::lock;
use crate::run::session::state_of;

/// For each task, and not in a row: a task that was abandoned must not hold every later chat.
const MOST_HOLDS: u32 = 5;
const INPUT_LIMIT: u64 = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stop {
    last_assistant_message: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Holds {
    version: u32,
    /// Tells one taking of a task from another.
    fixed: String,
    count: u32,
}

impl Chat {
    /// Why the agent is to go on, if it is. `input` is what the hook is given.
    pub fn reason_to_go_on(&self, input: impl Read) -> Result<Option<String>> {
        let input = files::read_limited(input, INPUT_LIMIT, Path::new("the hook's input"))?;
        let stop: Stop = serde_json::from_slice(&input).unwrap_or_default();
        let said = stop.last_assistant_message.unwrap_or_default();
        if in_turn() || tagged(&said, "blocked").is_some() {
            return Ok(None);
        }
        let repo = Repo::open(&self.options.root()?)?;
        let in_loop = lock::holder(&state_of(&repo)).is_some_and(|holder| holder.tool != TOOL);
        let Some(talk) = Talk::unfinished(&repo)?.talk.filter(|_| !in_loop) else {
            return Ok(None);
        };

        let file = fixed::folder(&repo).join("holds.json");
        let before = files::read_if_present(&file)?.unwrap_or_default();
        let before =
            serde_json::from_slice(&before).ok().filter(|it: &Holds| it.fixed == talk.fixed);
        let count = before.map_or(0, |holds| holds.count);
        if count >= MOST_HOLDS {
            return Ok(None);
        }
        files::replace_json(&file, &Holds { version: 1, fixed: talk.fixed, count: count + 1 })?;
        Ok(Some(format!(
            "Task {} is not proved yet. Finish it and call rbp's `accept`; `next_task` gives the task \
             again, and `sense` says what is missing. If it cannot be done, or you need the user, end \
             your message with `<rbp:blocked>why</rbp:blocked>`.",
            talk.job.id()
        )))
    }
}
