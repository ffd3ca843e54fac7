//! Stores a plan as beads, in one save. Importing it again changes only what its text changed.

mod identity;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use self::identity::Stored;
use super::{Bead, DEFAULT_PREFIX, Facts, PlanFacts, Standing, Status, Tracker, Ui, Wait};
use crate::config::Grade;
use crate::error::Result;
use crate::plan::{Plan, Task};
use crate::project::Project;

const TICKED: &str = "already ticked when the plan was imported";
const MANUAL: &str = "manual: a person has to do this";
const REMOVED: &str = "removed from the plan";

/// What an import did. The counts are of tasks and subtasks, without the plan's own bead.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// The plan's bead.
    pub id: String,
    pub created: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// Unfinished tasks that the plan no longer has.
    pub removed: usize,
}

impl Project {
    /// Stores `plan` in the project's tracker, creating one if need be, and fills in its ids.
    pub fn import(&self, plan: &mut Plan) -> Result<Imported> {
        import(super::open(self, true)?.as_mut(), plan)
    }
}

pub(crate) fn import(tracker: &mut dyn Tracker, plan: &mut Plan) -> Result<Imported> {
    let prefix = Some(tracker.id_prefix()?).filter(|prefix| is_safe(prefix));
    let all = tracker.load()?;
    let stored = Stored::new(&all);
    identity::assign_ids(plan, &stored, tracker, prefix.as_deref().unwrap_or(DEFAULT_PREFIX));
    let id = plan.id.clone().unwrap_or_default();

    let mut beads = Draft::of(plan, &stored);
    let mut imported = Imported { id, ..Imported::default() };
    for bead in beads.iter().skip(1) {
        match stored.get(&bead.id) {
            None => imported.created += 1,
            Some(old) if old == bead => imported.unchanged += 1,
            Some(_) => imported.updated += 1,
        }
    }
    let kept: HashSet<_> = beads.iter().map(|bead| bead.id.clone()).collect();
    beads.extend(leftovers(&imported.id, &kept, &stored));
    // The file now holds another plan, so nothing is left of those that it held before.
    for earlier in stored.plans_from(plan.source.as_deref()).filter(|old| old.id != imported.id) {
        beads.extend(leftovers(&earlier.id, &kept, &stored));
        beads.extend((earlier.status != Status::Closed).then(|| removed(earlier)));
    }
    beads.retain(|bead| stored.get(&bead.id) != Some(bead));
    imported.removed = beads.iter().filter(|b| b.facts.removed && b.plan.is_none()).count();
    tracker.save(&beads)?;
    Ok(imported)
}

/// Ids become file names and parts of git refs.
fn is_safe(prefix: &str) -> bool {
    prefix.starts_with(|c: char| c.is_ascii_alphanumeric())
        && prefix.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && !prefix.contains("..")
}

/// The plan's beads as they should now be: its own first, then each task before its subtasks.
struct Draft<'a> {
    stored: &'a Stored<'a>,
    beads: Vec<Bead>,
    /// For each bead, its task and the place after its last descendant.
    tasks: Vec<(Option<&'a Task>, usize)>,
}

/// What a subtask takes from the tasks above it.
#[derive(Clone, Copy, Default)]
struct Inherited {
    subtask: bool,
    done: bool,
    manual: bool,
    optional: bool,
    priority: Option<u8>,
}

impl<'a> Draft<'a> {
    fn of(plan: &'a Plan, stored: &'a Stored<'a>) -> Vec<Bead> {
        let mut draft = Self { stored, beads: Vec::new(), tasks: vec![(None, 0)] };
        let mut epic = draft.existing(plan.id.as_deref());
        (epic.title, epic.description) = (plan.title.clone(), plan.description.clone());
        let known_source = epic.plan.take().and_then(|old| old.source);
        epic.plan = Some(PlanFacts {
            format: plan.format,
            source: plan.source.clone().or(known_source),
            context: plan.context.clone(),
            test_command: plan.test_command.clone(),
            done_check: plan.done_check.clone(),
        });
        draft.beads.push(epic);
        draft.add_all(&plan.tasks, 0, Inherited::default());
        draft.link();
        draft.beads
    }

    /// The stored bead, back in the plan if it had been removed, or else a blank one.
    fn existing(&self, id: Option<&str>) -> Bead {
        let id = id.unwrap_or_default();
        let blank =
            || Bead { id: id.to_owned(), priority: Task::default().priority, ..Bead::default() };
        let mut bead = self.stored.get(id).cloned().unwrap_or_else(blank);
        if std::mem::take(&mut bead.facts.removed) {
            reopen(&mut bead);
        }
        bead
    }

    /// Adds `tasks` under the bead at `parent`, and says whether they hold new work.
    fn add_all(&mut self, tasks: &'a [Task], parent: usize, above: Inherited) -> bool {
        let mut new_work = false;
        for task in tasks {
            new_work |= self.add(task, parent, above);
        }
        self.tasks[parent].1 = self.beads.len();
        let bead = &mut self.beads[parent];
        if new_work && bead.status == Status::Closed {
            reopen(bead);
            set_status(bead, false, false, bead.facts.manual);
        }
        new_work
    }

    fn add(&mut self, task: &'a Task, parent: usize, above: Inherited) -> bool {
        let own_priority = Some(task.priority.min(4)).filter(|&p| p != Task::default().priority);
        let done = task.done || task.subtasks_done;
        let this = Inherited {
            subtask: true,
            done: above.done || done,
            manual: above.manual || task.manual,
            optional: above.optional || task.optional,
            priority: own_priority.or(above.priority),
        };
        let old = self.stored.get(task.id.as_deref().unwrap_or_default());
        let mut bead = self.existing(task.id.as_deref());
        let priority = this.priority.unwrap_or(task.priority);
        if bead.facts.planned_priority != Some(priority) {
            bead.priority = priority;
        }
        // Ticks above it were about the subtasks that the parent had then, not about a later one.
        let parent_is_new = self.stored.get(&self.beads[parent].id).is_none();
        let ticked = if old.is_none() && !parent_is_new { done } else { this.done };
        set_status(&mut bead, old.is_none(), ticked, this.manual);
        bead.parent = Some(self.beads[parent].id.clone());
        (bead.title, bead.description) = (task.title.clone(), task.description.clone());
        bead.acceptance.clone_from(&task.acceptance);
        bead.facts = Facts {
            key: Some(task.key.clone()),
            order: u32::try_from(self.beads.len()).unwrap_or(u32::MAX),
            subtask: above.subtask,
            ui: match (task.ui_required, task.ui) {
                (true, _) => Ui::Required,
                (_, true) => Ui::Keyword,
                _ => Ui::No,
            },
            manual: this.manual,
            optional: this.optional,
            files: task.files.clone(),
            tests: task.tests.clone(),
            check: task.check.clone(),
            tier: task.tier,
            planned_priority: Some(priority),
            retired: false,
            ..bead.facts
        };
        let is_new_work =
            bead.status != Status::Closed && old.is_none_or(|old| old.status == Status::Closed);
        let at = self.beads.len();
        self.beads.push(bead);
        self.tasks.push((Some(task), 0));
        let below = Inherited { done: ticked, ..this };
        self.add_all(&task.subtasks, at, below) | is_new_work
    }

    /// Turns keys into ids. An edge along the hierarchy is left out: bd would hold both ends for ever.
    fn link(&mut self) {
        let tasks = self.tasks.iter().zip(0..).filter_map(|(&(task, _), at)| Some((task?, at)));
        let places: HashMap<&str, usize> = tasks.clone().map(|(t, at)| (&*t.key, at)).collect();
        let within = |outer: usize, inner| (outer..self.tasks[outer].1).contains(&inner);
        for (task, at) in tasks {
            let added = self.beads[at].facts.added_edges.clone();
            let mut linked: HashSet<_> = added.iter().cloned().collect();
            let [depends_on, after] = [&task.depends_on, &task.after].map(|keys| {
                let targets = keys.iter().filter_map(|key| places.get(key.as_str()).copied());
                let apart = targets.filter(|&to| !within(at, to) && !within(to, at));
                let ids = apart.map(|to| self.beads[to].id.clone());
                ids.filter(|id| linked.insert(id.clone())).collect::<Vec<_>>()
            });
            (self.beads[at].depends_on, self.beads[at].after) =
                ([depends_on, added].concat(), after);
        }
    }
}

/// `bead.facts` are still those of the last import.
fn set_status(bead: &mut Bead, is_new: bool, ticked: bool, manual: bool) {
    let was_ticked =
        bead.standing.evidence == Some(Grade::Imported) && bead.status == Status::Closed;
    let was_manual = bead.facts.manual && bead.status == Status::Parked;
    if (was_ticked && !ticked) || (was_manual && !manual) {
        reopen(bead);
    }
    if is_new && ticked {
        bead.status = Status::Closed;
        (bead.standing.evidence, bead.standing.reason) =
            (Some(Grade::Imported), Some(TICKED.into()));
    } else if manual && bead.status == Status::Open {
        (bead.status, bead.standing.reason) = (Status::Parked, Some(MANUAL.into()));
    }
}

/// What proved it no longer covers all of it.
fn reopen(bead: &mut Bead) {
    bead.status = Status::Open;
    let Standing { evidence, reason, wait, proof, account, .. } = &mut bead.standing;
    (*evidence, *reason, *wait, *proof, *account) = (None, None, None, None, None);
}

/// The beads of `plan` that are not among `kept`. Work that has landed stays on the board.
fn leftovers(plan: &str, kept: &HashSet<String>, stored: &Stored) -> Vec<Bead> {
    let left = stored.tasks_of(plan).into_iter().filter(|bead| !kept.contains(&bead.id));
    left.map(|old| match (old.status, old.standing.wait) {
        (Status::Closed, _) | (Status::Pending, Some(Wait::Review)) if !old.facts.removed => {
            Bead { facts: Facts { retired: true, ..old.facts.clone() }, ..old.clone() }
        }
        _ => removed(old),
    })
    .collect()
}

fn removed(old: &Bead) -> Bead {
    let mut bead = old.clone();
    (bead.status, bead.facts.removed) = (Status::Closed, true);
    bead.standing.reason = Some(REMOVED.into());
    bead
}
