//! Plans of a given shape, as plan JSON.

use serde_json::{Value, json};

/// Task `n` depends on the tasks `needs(n)`. The test command does nothing.
pub fn graph(tasks: usize, mut needs: impl FnMut(usize) -> Vec<usize>) -> Value {
    let task = |n| {
        let depends_on: Vec<_> = needs(n).iter().map(|other| format!("t{other}")).collect();
        json!({ "key": format!("t{n}"), "title": format!("Write file {n}"), "depends_on": depends_on })
    };
    json!({ "version": 1, "title": "Bench", "test_command": "true", "tasks": (0..tasks).map(task).collect::<Vec<_>>() })
}

pub fn chains(tasks: usize, width: usize) -> Value {
    graph(tasks, |n| n.checked_sub(width).into_iter().collect())
}

/// Each task needs up to three earlier ones. Also gives the number of tasks in the longest chain.
pub fn random(tasks: usize) -> (Value, usize) {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |bound: usize| {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        (state % bound as u64) as usize
    };
    let mut depths: Vec<usize> = Vec::new();
    let plan = graph(tasks, |n| {
        let mut needs: Vec<usize> = (0..below(4).min(n)).map(|_| below(n)).collect();
        needs.sort_unstable();
        needs.dedup();
        depths.push(1 + needs.iter().map(|&other| depths[other]).max().unwrap_or(0));
        needs
    });
    (plan, depths.into_iter().max().unwrap_or(0))
}
