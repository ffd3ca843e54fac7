//! The runs and their turns, folded from the events that the loop kept.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::Usage;
use crate::event::{Event, HISTORY_FILES, RunEnd};

#[derive(Default)]
pub(super) struct History {
    /// Oldest first.
    pub runs: Vec<Run>,
    /// The places, as run and turn, of each task's turns.
    by_task: HashMap<String, Vec<(usize, usize)>>,
    stamp: Option<(u64, SystemTime)>,
}

/// Times are in milliseconds since 1970.
#[derive(Clone, Default, Serialize)]
pub(super) struct Run {
    pub start: i64,
    /// The time of its last event.
    pub end: i64,
    /// None while it runs, and if it was killed.
    pub status: Option<RunEnd>,
    /// The usage limit that it is sitting out: until when, and why.
    pub waiting: Option<(i64, String)>,
    /// What stopped it.
    pub error: Option<String>,
    pub turns: Vec<Turn>,
    /// The last turn in each lane.
    #[serde(skip)]
    lanes: Vec<usize>,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Turn {
    pub task: String,
    pub attempt: u32,
    /// Turns that overlap are in different lanes.
    pub lane: usize,
    pub start: i64,
    /// When the agent had finished and the gate took over.
    pub judged: Option<i64>,
    pub end: Option<i64>,
    pub outcome: Option<Outcome>,
    pub usage: Usage,
    #[serde(skip)]
    pub learned: String,
    #[serde(skip)]
    pub refusal: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Closed,
    Pending,
    Refused,
    Parked,
    /// It reached no verdict: a usage limit, a signal or a crash came first.
    Stopped,
}

impl History {
    pub fn refresh(&mut self, state: &Path) {
        let files = HISTORY_FILES.map(|name| state.join(name));
        let stamp =
            fs::metadata(&files[1]).and_then(|file| Ok((file.len(), file.modified()?))).ok();
        if stamp != self.stamp {
            let open = files.iter().filter_map(|file| File::open(file).ok());
            let lines =
                open.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
            *self = Self { stamp, ..Self::of(lines) };
        }
    }

    /// A line that is torn, or from another release, is passed over.
    pub fn of(lines: impl Iterator<Item = Vec<u8>>) -> Self {
        let mut history = Self::default();
        lines.filter_map(|line| unwrap(&line)).for_each(|(time, event)| history.take(time, event));
        history
    }

    pub fn turns_of(&self, task: &str) -> impl Iterator<Item = &Turn> {
        let places = self.by_task.get(task).into_iter().flatten();
        places.filter_map(|&(run, turn)| self.runs.get(run)?.turns.get(turn))
    }

    fn take(&mut self, time: i64, event: Event) {
        let over = self.runs.last().is_none_or(|run| run.status.is_some());
        if matches!(event, Event::LoopStart { .. })
            || (over && matches!(event, Event::TaskStart { .. }))
        {
            self.runs.last_mut().into_iter().for_each(Run::stop);
            self.runs.push(Run { start: time, ..Run::default() });
        } else if over {
            return;
        }
        let place = self.runs.len() - 1;
        let run = &mut self.runs[place];
        match event {
            Event::LoopStart { .. } => {}
            Event::LoopEnd { status, .. } => {
                (run.status, run.end) = (Some(status), time);
                run.stop();
            }
            Event::TaskStart { task_id, attempt, .. } => {
                self.by_task.entry(task_id.clone()).or_default().push((place, run.turns.len()));
                run.begin(Turn { task: task_id, attempt, start: time, ..Turn::default() });
            }
            Event::TurnEnd { task_id, learned, usage, .. } => {
                if let Some(turn) = run.at_work(&task_id) {
                    (turn.judged, turn.usage, turn.learned) = (Some(time), usage, learned);
                }
            }
            Event::Error { task_id, error_message, .. } if task_id.is_empty() => {
                run.error = Some(error_message);
            }
            Event::Error { task_id, error_message, .. } => {
                if let Some(turn) = run.finish(&task_id, time, Outcome::Refused) {
                    turn.refusal = error_message;
                }
            }
            Event::TaskComplete { task_id, .. } => _ = run.finish(&task_id, time, Outcome::Closed),
            Event::TaskPending { task_id, .. } => _ = run.finish(&task_id, time, Outcome::Pending),
            Event::TaskParked { task_id, .. } => _ = run.finish(&task_id, time, Outcome::Parked),
            Event::Waiting { until, reason } => {
                run.waiting = Some((until.saturating_mul(1000), reason));
            }
            Event::TestRun { task_id, .. } | Event::TestResult { task_id, .. } => {
                // The gate called by hand, long after a kill, does not lengthen that run.
                if run.at_work(&task_id).is_none() {
                    return;
                }
            }
            _ => return,
        }
        run.end = time;
    }
}

impl Run {
    fn at_work(&mut self, task: &str) -> Option<&mut Turn> {
        let is_it = |&&at: &&usize| self.turns[at].end.is_none() && self.turns[at].task == task;
        let at = *self.lanes.iter().find(is_it)?;
        self.turns.get_mut(at)
    }

    fn begin(&mut self, mut turn: Turn) {
        self.waiting = None;
        if let Some(lost) = self.at_work(&turn.task) {
            lost.stop(turn.start);
        }
        let free = self.lanes.iter().position(|&at| self.turns[at].end.is_some());
        turn.lane = free.unwrap_or(self.lanes.len());
        match self.lanes.get_mut(turn.lane) {
            Some(last) => *last = self.turns.len(),
            None => self.lanes.push(self.turns.len()),
        }
        self.turns.push(turn);
    }

    fn finish(&mut self, task: &str, time: i64, outcome: Outcome) -> Option<&mut Turn> {
        let turn = self.at_work(task)?;
        (turn.end, turn.outcome) = (Some(time), Some(outcome));
        Some(turn)
    }

    /// Ends whatever was still going on at its last event.
    pub fn stop(&mut self) {
        self.waiting = None;
        self.turns.iter_mut().for_each(|turn| turn.stop(self.end));
    }
}

impl Turn {
    pub fn stop(&mut self, time: i64) {
        if self.end.is_none() {
            (self.end, self.outcome) = (Some(self.judged.unwrap_or(time)), Some(Outcome::Stopped));
        }
    }
}

fn unwrap(line: &[u8]) -> Option<(i64, Event)> {
    #[derive(Deserialize)]
    struct Envelope {
        hook_event_type: String,
        timestamp: i64,
        payload: Payload,
    }
    #[derive(Deserialize)]
    struct Payload {
        rbp_data: Value,
    }
    let Envelope { hook_event_type, timestamp, payload } = serde_json::from_slice(line).ok()?;
    let event = json!({ "hook_event_type": hook_event_type, "rbp_data": payload.rbp_data });
    Some((timestamp, serde_json::from_value(event).ok()?))
}
