//! Cycles and dependency order over nested tasks. Pure.
//!
//! Each task is two moments, its start and its end. A subtask starts after its parent starts and
//! ends before its parent ends, so a cycle that runs through the nesting is found like any other.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::error::Error;

/// A task, which names others by their place in the same list.
pub(crate) struct Node {
    pub parent: Option<usize>,
    pub priority: u8,
    pub waits_for: Vec<usize>,
}

/// An edge leads from a moment to one that must come later. A moment's weight is its priority.
pub(crate) struct Graph(DiGraph<u8, ()>);

/// For each moment, the group of moments that all wait for one another.
pub(crate) struct Knots(Vec<usize>);

fn start(task: usize) -> NodeIndex {
    NodeIndex::new(2 * task)
}

fn end(task: usize) -> NodeIndex {
    NodeIndex::new(2 * task + 1)
}

fn task_of(moment: NodeIndex) -> usize {
    moment.index() / 2
}

impl Graph {
    pub fn new(nodes: impl IntoIterator<Item = Node>) -> Self {
        let mut graph = DiGraph::new();
        let mut edges = Vec::new();
        for (task, node) in nodes.into_iter().enumerate() {
            edges.push((graph.add_node(node.priority), graph.add_node(node.priority)));
            if let Some(parent) = node.parent {
                edges.extend([(start(parent), start(task)), (end(task), end(parent))]);
            }
            edges.extend(node.waits_for.iter().map(|&first| (end(first), start(task))));
        }
        graph.extend_with_edges(edges);
        Self(graph)
    }

    pub fn knots(&self) -> Knots {
        let mut knots = vec![0; self.0.node_count()];
        // Unlike Tarjan's, this one does not recurse, so a long chain cannot overflow the stack.
        for (knot, moments) in petgraph::algo::kosaraju_scc(&self.0).iter().enumerate() {
            moments.iter().for_each(|moment| knots[moment.index()] = knot);
        }
        Knots(knots)
    }

    /// Tasks of which each waits for the next and the last for the first, if there are any.
    pub fn cycle(&self) -> Option<Vec<usize>> {
        let Knots(knots) = self.knots();
        let earlier = |moment| self.0.neighbors_directed(moment, Incoming);
        let first = self.0.node_indices().find(|&moment| {
            earlier(moment).any(|other| knots[other.index()] == knots[moment.index()])
        })?;
        let (mut reached_from, mut queue) = (HashMap::new(), VecDeque::from([first]));
        while !reached_from.contains_key(&first) {
            let moment = queue.pop_front()?;
            for other in earlier(moment) {
                reached_from.entry(other).or_insert_with(|| {
                    queue.push_back(other);
                    moment
                });
            }
        }
        let back = std::iter::successors(Some(reached_from[&first]), |moment| {
            (*moment != first).then(|| reached_from[moment])
        });
        let mut tasks: Vec<_> = back.map(task_of).collect();
        tasks.reverse();
        tasks.dedup();
        if tasks.len() > 1 && tasks.first() == tasks.last() {
            tasks.pop();
        }
        Some(tasks)
    }

    /// The tasks in the order that one worker would finish them: by priority, then by place.
    /// Those in a cycle or behind one are left out.
    pub fn order(&self) -> Vec<usize> {
        let graph = &self.0;
        let waits = |moment| graph.neighbors_directed(moment, Incoming).count();
        let mut waiting: Vec<_> = graph.node_indices().map(waits).collect();
        let ranked = |moment| Reverse((graph[moment], moment));
        let free = graph.node_indices().filter(|moment| waiting[moment.index()] == 0);
        let mut ready: BinaryHeap<_> = free.map(ranked).collect();
        let mut order = Vec::new();
        while let Some(Reverse((_, moment))) = ready.pop() {
            if moment == end(task_of(moment)) {
                order.push(task_of(moment));
            }
            for later in graph.neighbors(moment) {
                waiting[later.index()] -= 1;
                if waiting[later.index()] == 0 {
                    ready.push(ranked(later));
                }
            }
        }
        order
    }
}

impl Knots {
    /// Whether `task` waiting for `first` is part of a cycle.
    pub fn holds(&self, task: usize, first: usize) -> bool {
        self.0[start(task).index()] == self.0[end(first).index()]
    }
}

/// The error for what [`Graph::cycle`] found, given the tasks' names.
pub(crate) fn cycle_error(names: &[&str]) -> Error {
    const SHOWN: usize = 12;
    let skipped = (names.len() > SHOWN).then_some(&"...");
    let path: Vec<_> =
        names.iter().take(SHOWN).chain(skipped).chain(names.first()).copied().collect();
    Error::new(format!("dependency cycle: {}", path.join(" -> ")))
        .help("remove one of these dependencies")
}
