//! Turns the ids that a plan names, and the order it implies, into edges that can all be met.

use std::collections::{HashMap, HashSet};

use super::draft::{Draft, Need};
use crate::error::{Error, Result};
use crate::graph::{Graph, Node};
use crate::text::nearest;

/// Fills each task's `depends_on` and `after` with keys.
pub(super) fn resolve(draft: &mut Draft) -> Result<()> {
    let declared = declared(draft)?;
    if let Some(cycle) = graph(draft, |index| declared[index].clone()).cycle() {
        return Err(cycle_error(draft, &cycle));
    }

    // What the author declared outranks what the order of the lines suggests.
    let both = |index: usize| [&declared[index][..], &draft.entries[index].after].concat();
    let knots = graph(draft, both).knots();
    for (index, declared) in declared.iter().enumerate() {
        let mut seen: HashSet<_> = declared.iter().copied().collect();
        let implied = draft.entries[index].after.iter().copied().filter(|&first| {
            !knots.holds(index, first) && !related(draft, index, first) && seen.insert(first)
        });
        let key = |other: usize| draft.entries[other].task.key.clone();
        let edges = (declared.iter().copied().map(key).collect(), implied.map(key).collect());
        let task = &mut draft.entries[index].task;
        (task.depends_on, task.after) = edges;
    }
    Ok(())
}

fn graph(draft: &Draft, waits_for: impl Fn(usize) -> Vec<usize>) -> Graph {
    Graph::new(draft.entries.iter().enumerate().map(|(index, entry)| Node {
        parent: entry.parent,
        priority: entry.task.priority,
        waits_for: waits_for(index),
    }))
}

fn related(draft: &Draft, one: usize, other: usize) -> bool {
    draft.lineage(Some(one.max(other))).any(|ancestor| ancestor == one.min(other))
}

/// Finds entries by key, forgiving a difference of case.
pub(super) struct Index(HashMap<String, usize>);

impl Index {
    pub fn new(draft: &Draft) -> Self {
        let keys = || draft.entries.iter().map(|entry| &entry.task.key).zip(0..draft.entries.len());
        let folded = keys().rev().map(|(key, index)| (key.to_lowercase(), index));
        Self(folded.chain(keys().rev().map(|(key, index)| (key.clone(), index))).collect())
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.0.get(id).or_else(|| self.0.get(&id.to_lowercase())).copied()
    }
}

fn declared(draft: &mut Draft) -> Result<Vec<Vec<usize>>> {
    let keys = Index::new(draft);
    let mut all = Vec::with_capacity(draft.entries.len());
    for index in 0..draft.entries.len() {
        let (mut targets, mut seen) = (Vec::new(), HashSet::new());
        for need in std::mem::take(&mut draft.entries[index].needs) {
            match keys.find(&need.id) {
                None if need.loose => draft.warn(need.line, unknown(draft, index, &need).message()),
                None => return Err(with_suggestion(draft, index, &need)),
                Some(target)
                    if (target != index || need.loose) && related(draft, index, target) =>
                {
                    let message = "is this task, its parent or its subtask; dependency left out";
                    draft.warn(need.line, format!("{} {message}", need.id));
                }
                Some(target) => targets.extend(seen.insert(target).then_some(target)),
            }
        }
        all.push(targets);
    }
    Ok(all)
}

fn unknown(draft: &Draft, index: usize, need: &Need) -> Error {
    let key = &draft.entries[index].task.key;
    draft.error(need.line, format!("{key} depends on {:?}, which this plan does not have", need.id))
}

pub(super) fn with_suggestion(draft: &Draft, index: usize, need: &Need) -> Error {
    let others = draft.entries.iter().enumerate().filter(|(other, _)| *other != index);
    let slip = crate::text::head(&need.id, 100);
    let help = match nearest(slip, others.map(|(_, entry)| entry.task.key.as_str())) {
        Some(key) => format!("did you mean {key}?"),
        None => "name the id of a task in this plan, or remove the dependency".to_owned(),
    };
    unknown(draft, index, need).help(help)
}

fn cycle_error(draft: &Draft, cycle: &[usize]) -> Error {
    let keys: Vec<_> = cycle.iter().map(|&index| draft.entries[index].task.key.as_str()).collect();
    let line = cycle.first().map_or(1, |&index| draft.entries[index].line);
    crate::graph::cycle_error(&keys).at(draft.name(), line)
}
