//! Kiro's `tasks.md`: numbered checkboxes, perhaps with a graph of waves at the end.

use std::collections::HashSet;

use serde::Deserialize;

use super::label::Style;
use super::outline::{Kind, Outline};
use super::tree::Tree;
use crate::error::Result;
use crate::plan::draft::Draft;
use crate::plan::{links, order};

pub(super) fn read<'a>(outline: &'a Outline, draft: &mut Draft) -> Result<Tree<'a>> {
    let boxes = super::in_numbered_lists(outline, |line| {
        line.label.is(Style::Number) || line.label.is(Style::Task)
    });
    let tree = super::add_whole_file(outline, |line| boxes.contains(&line.number), draft)?;
    let waves = waves(outline, draft);
    order::stages(draft, &waves.iter().map(Vec::as_slice).collect::<Vec<_>>());

    let in_waves: HashSet<_> =
        waves.iter().flatten().flat_map(|&index| draft.lineage(Some(index))).collect();
    for mut family in draft.families() {
        sort_by_number(&mut family, draft);
        if family.iter().any(|index| in_waves.contains(index)) {
            order_around_waves(&family, &in_waves, draft);
        } else {
            order::chain(draft, &family);
        }
    }
    Ok(tree)
}

/// Where numbers repeat or are missing, the order of the lines is all there is to go by.
fn sort_by_number(family: &mut [usize], draft: &Draft) {
    let number = |&index: &usize| -> Option<Vec<u32>> {
        draft.entries[index].task.key.split('.').map(|part| part.parse().ok()).collect()
    };
    let numbers: Option<HashSet<_>> = family.iter().map(number).collect();
    if numbers.is_some_and(|numbers| numbers.len() == family.len()) {
        family.sort_by_cached_key(number);
    }
}

/// Waves leave out checkpoints, each of which comes after all that stands above it.
fn order_around_waves(family: &[usize], in_waves: &HashSet<usize>, draft: &mut Draft) {
    let mut above = Vec::new();
    for &index in family {
        if !in_waves.contains(&index) {
            draft.entries[index].after.append(&mut above);
        }
        above.push(index);
    }
}

#[derive(Deserialize)]
struct Graph {
    waves: Vec<Wave>,
}

#[derive(Deserialize)]
struct Wave {
    tasks: Vec<serde_json::Value>,
}

/// The entries in each wave.
fn waves(outline: &Outline, draft: &mut Draft) -> Vec<Vec<usize>> {
    let mut blocks = outline.lines.chunk_by(|one, next| one.kind == next.kind);
    let block = blocks.find(|block| {
        block.iter().any(|line| line.kind == Kind::Code && line.raw.contains("\"waves\""))
    });
    let Some([fence, json @ .., _]) = block else { return Vec::new() };
    let json: String = json.iter().map(|line| line.raw.as_str()).collect();
    let Ok(graph) = serde_json::from_str::<Graph>(&json) else {
        draft.warn(fence.number, "these waves cannot be read, so tasks run in numeric order");
        return Vec::new();
    };
    let (keys, mut seen) = (links::Index::new(draft), HashSet::new());
    let mut find = |id: &serde_json::Value| {
        let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        let found = keys.find(&id);
        if found.is_none() {
            draft.warn(
                fence.number,
                format!("a wave names task {id}, which this plan does not have"),
            );
        }
        found.filter(|&index| seen.insert(index))
    };
    graph.waves.iter().map(|wave| wave.tasks.iter().filter_map(&mut find).collect()).collect()
}
