//! `execution.pick: agent`. The agent's word selects the task to judge, and proves nothing.

use super::claiming::Held;
use super::journal::{Entry, Job, Turned};
use super::judging::Refusal;
use super::session::Session;
use super::step;
use crate::config::Pick;
use crate::error::Result;
use crate::event::Event;
use crate::gate::{Reason, Role};
use crate::plan::Format;
use crate::text;
use crate::tracker::{Bead, Status};

const LABEL: &str = "COMPLETED_TASK_ID";
/// How many tasks a prompt lists, and how much it says of each.
const MAX_LISTED: usize = 50;
const MAX_ABOUT: usize = 600;

/// The id on the last line that gives one, without the Markdown or quotes around it.
pub(super) fn named_in(message: &str) -> Option<String> {
    let dress = |c: char| "*_`'\"<>[]()#.,:=".contains(c) || c.is_whitespace();
    message.lines().rev().find_map(|line| {
        let rest = line.rsplit_once(LABEL)?.1.trim_start_matches(['*', '`', '"', ' ']);
        let id =
            rest.strip_prefix([':', '='])?.trim_start_matches(dress).split_whitespace().next()?;
        Some(text::head(id.trim_end_matches(dress), 200).to_owned())
    })
}

impl Session<'_> {
    fn agent_picks(&self, job: &Job) -> bool {
        let role = self.board.get(job.id()).map(|bead| step::role(&self.board, bead));
        self.project.settings.execution.pick == Pick::Agent
            && matches!(role, Some(Role::Task | Role::Subtask))
    }

    /// The untried tasks of the same plan that could be done instead. Once the gate has seen the
    /// work there are none, or a new name would be a way out of a refusal.
    fn alternatives(&self, job: &Job) -> Vec<&Bead> {
        let board = &self.board;
        let has_parked_work = self.beads(&job.ids).iter().any(|b| b.standing.branch.is_some());
        if job.tally.picked || has_parked_work {
            return Vec::new();
        }
        let plan = board.plan_of(job.id());
        let mut open = board.ready(plan.map(|plan| plan.id.as_str()));
        // In a backlog, the order of the list is the very thing that the agent is asked to decide.
        let is_backlog = |plan: &&Bead| {
            let format = plan.plan.as_ref().map(|facts| facts.format);
            matches!(format, Some(Format::Ralph | Format::Phoenix | Format::Checklist))
        };
        if let Some(backlog) = plan.filter(is_backlog) {
            let landed = |id: &String| board.get(id).is_none_or(Bead::has_landed);
            let items = board.children(&backlog.id).into_iter();
            open.retain(|bead| bead.facts.subtask);
            open.extend(items.filter(|item| {
                item.status == Status::Open
                    && !item.facts.manual
                    && item.depends_on.iter().all(landed)
            }));
        }
        open.retain(|bead| {
            matches!(step::role(board, bead), Role::Task | Role::Subtask)
                && board.plan_of(&bead.id).map(|p| &p.id) == plan.map(|p| &p.id)
                && !job.ids.contains(&bead.id)
                && !self.open.jobs.contains_key(&bead.id)
                && bead.standing.branch.is_none()
        });
        open
    }

    /// A stopped run's choice. It was taken out of order, so it need not be ready.
    pub(super) fn picked_earlier(&self, scope: Option<&str>) -> Option<&Bead> {
        let picked = self.open.jobs.values().filter(|job| job.tally.picked);
        picked.filter_map(|job| self.board.get(job.id())).find(|bead| {
            let is_in = |id| self.board.ancestors(&bead.id).iter().any(|above| above.id == id);
            bead.status == Status::Open && scope.is_none_or(is_in)
        })
    }

    /// The end of the prompt: the tasks on offer, and how to name one.
    pub(super) fn offer_choice(&self, job: &Job) -> String {
        if !self.agent_picks(job) {
            return String::new();
        }
        let others = self.alternatives(job);
        let mut offer = String::from("\n## Name your task\n\n");
        if !others.is_empty() {
            offer += "The current task is only the first in line. If one of these matters more, \
                      do that one instead, and no other:\n\n";
            offer.extend(others.iter().take(MAX_LISTED).map(|bead| describe(bead)));
            offer += "\n";
        }
        let current = self.board.get(job.id()).map_or("", Bead::name);
        offer
            + &format!(
                "End your final message with a line that holds {LABEL}, a colon and the id of the \
                 task that you did. The current task's id is {current}. That line only tells the \
                 gate which task to test.\n"
            )
    }

    /// Hands the work to the task that the agent named, which `id` and `held` then describe.
    /// Gives a refusal where it named none of those on offer.
    pub(super) fn follow_pick(
        &mut self,
        id: &mut String,
        held: &mut Held,
        turned: &Turned,
    ) -> Result<Option<Refusal>> {
        let job = self.job(id);
        if job.unjudged.is_none() || !self.agent_picks(&job) {
            return Ok(None);
        }
        let said = turned.picked.as_deref().unwrap_or_default();
        let offered = [self.beads(&job.ids), self.alternatives(&job)].concat();
        let called = |same: fn(&str, &str) -> bool| {
            offered.iter().find(|bead| same(&bead.id, said) || same(bead.name(), said))
        };
        let Some(chosen) = called(|a, b| a == b).or_else(|| called(str::eq_ignore_ascii_case))
        else {
            let names = offered.iter().take(MAX_LISTED).map(|bead| bead.name().to_owned());
            let unnamed = Reason::NoTaskNamed(turned.picked.clone(), names.collect());
            let cut_off = turned.cut_off.iter().cloned().map(Reason::TurnCutOff);
            return Ok(Some(Refusal::of(cut_off.chain([unnamed]).collect())));
        };
        let to = if job.ids.contains(&chosen.id) { id.clone() } else { chosen.id.clone() };
        self.record(Entry::Picked { task: id.clone(), chosen: to.clone() })?;
        if to != *id {
            self.hand_over(&job, &to, held)?;
            *id = to;
        }
        Ok(None)
    }

    /// The claim stays as it is; what the gate asks of the work becomes that of `to`.
    fn hand_over(&mut self, from: &Job, to: &str, held: &mut Held) -> Result<()> {
        let learned = self.board.get(from.id()).and_then(|bead| bead.standing.learned.clone());
        self.update(&from.ids, |bead| {
            bead.status = Status::Open;
            let standing = &mut bead.standing;
            standing.attempts = 0;
            (standing.learned, standing.failure, standing.account) = (None, None, None);
        })?;
        let job = self.job(to);
        self.mark_in_progress(&job.ids)?;
        self.update(&job.ids, |bead| {
            (bead.standing.attempts, bead.standing.learned) = (job.tally.attempts, learned.clone());
        })?;
        self.clear_shelves(&self.shelves(from))?;
        // The turn's log follows its work; a log that is missing is no reason to stop.
        let log = |task| self.log(task, job.tally.attempts, "agent");
        let _ = std::fs::create_dir_all(self.logs_of(to))
            .and_then(|()| std::fs::rename(log(from.id()), log(to)));
        let (iteration, task_id) = (self.machine.calls, to.to_owned());
        self.emit(Event::TaskProgress { iteration, task_id, status: "picked".into() });
        let theirs = self.hold_at(&job, &held.claim.pin.clone(), &held.work.clone())?;
        (held.brief, held.commands) = (theirs.brief, theirs.commands);
        (held.baseline, held.work) = (theirs.baseline, theirs.work);
        Ok(())
    }
}

fn describe(bead: &Bead) -> String {
    let facts = &bead.facts;
    let listed = |label: &str, items: &[String]| match items {
        [] => String::new(),
        items => format!("{label}: {}.", items.join("; ")),
    };
    let about = [
        listed("Check", &Vec::from_iter(facts.check.as_ref().map(ToString::to_string))),
        listed("Files", &facts.files),
        listed("Tests", &facts.tests),
        listed("Acceptance", &bead.acceptance),
        bead.description.clone(),
    ];
    let about = text::one_line(&about.join(" "));
    let line = format!("- {}: {}. {}", bead.name(), bead.title, text::head(&about, MAX_ABOUT));
    format!("{}\n", line.trim_end())
}

#[cfg(test)]
mod tests {
    use super::named_in;

    #[test]
    fn an_id_is_read_however_the_agent_dresses_it() {
        for line in [
            "COMPLETED_TASK_ID: US-2",
            "COMPLETED_TASK_ID:US-2\r\n",
            "**COMPLETED_TASK_ID:** `US-2`.",
            "Done. `COMPLETED_TASK_ID`: \"US-2\" (the cart)",
            "COMPLETED_TASK_ID: US-1\nOn second thought,\nCOMPLETED_TASK_ID: US-2\nBye",
        ] {
            assert_eq!(named_in(line).as_deref(), Some("US-2"), "{line}");
        }
        for line in ["", "COMPLETED_TASK_ID:", "a line that holds COMPLETED_TASK_ID, a colon"] {
            assert_eq!(named_in(line), None, "{line}");
        }
    }
}
