//! Taking a task in a chat, and putting it before the gate.

use super::fixed::{self, Fixed};
use super::{ChatStep, ChatTask, NextTask};
use crate::checkout::{Guard, Pin};
use crate::error::{Exit, Result};
use crate::event::{Event, RunEnd};
use crate::gate::{Brief, Reason};
use crate::run::journal::{Entry, Job, Turned};
use crate::run::judging::{Judged, OnConcern, Refusal};
use crate::run::rehearsal::Rehearsal;
use crate::run::session::Session;
use crate::run::{Closing, Decision, step, summary};
use crate::text;

const PROTOCOL: &str = include_str!("protocol.md");

impl Session<'_> {
    pub(super) fn next_in_chat(&mut self) -> Result<NextTask> {
        // A plan that was imported anew may have dropped it. A tracker that is gone whole has dropped nothing.
        let held = self.open.talk.as_ref().map(|talk| talk.job.ids.clone());
        let dropped = |ids: &Vec<String>| self.beads(ids).is_empty() && self.board.iter().len() > 0;
        if let Some(tasks) = held.filter(dropped) {
            self.record(Entry::Finished { tasks, commit: None })?;
        }
        if self.open.talk.is_none() {
            let ready = self.board.ready(None).first().map(|bead| bead.id.clone());
            match ready.or_else(|| self.plan_to_mend()) {
                Some(id) => self.begin_in_chat(id)?,
                None => return Ok(self.no_task()),
            }
        }
        let (talk, fixed) = self.in_hand()?;
        let Rehearsal { brief, commands, .. } = &fixed.gate;
        let prompt = self.prompt_under(PROTOCOL, &talk.job, brief, commands)?;
        let task = self.board.get(talk.job.id()).map(|bead| ChatTask {
            id: bead.id.clone(),
            key: bead.name().to_owned(),
            title: bead.title.clone(),
            prompt,
        });
        Ok(NextTask { version: 1, task, complete: false, waiting: Vec::new() })
    }

    /// A plan whose tasks are all closed, and which is not. One with a pending task waits for a person.
    fn plan_to_mend(&self) -> Option<String> {
        let waits = |plan: &str| {
            self.board.descendants(plan).iter().any(|task| self.pending.contains_key(&task.id))
        };
        step::plans_due(&self.board, None).into_iter().find(|plan| !waits(plan))
    }

    fn no_task(&self) -> NextTask {
        let closed = summary::end(&self.board, None) == RunEnd::AllComplete;
        let complete = closed && self.board.iter().len() > 0;
        NextTask {
            version: 1,
            task: None,
            complete,
            waiting: summary::next_steps(&self.board, None),
        }
    }

    fn begin_in_chat(&mut self, task: String) -> Result<()> {
        self.shelve_leftovers()?;
        let plan = self.board.plan_of(&task).map_or(task.clone(), |plan| plan.id.clone());
        self.admit_done_checks(Some(&plan), None)?;
        let job = Job { ids: vec![task.clone()], ..Job::default() };
        let held = self.hold(&job)?;
        let guard =
            Guard::take(fixed::folder(&self.checkout.repo).join("guarded"), self.guarded())?;
        let mut gate = Rehearsal::of(self, &job, &held, &guard);
        gate.outputs =
            self.checkout.outputs.iter().filter(|path| path.to_str().is_some()).cloned().collect();
        let base = held.claim.pin.base.clone();
        self.begin(&task, held.claim.pin)?;
        let fixed = Fixed::new(gate, &self.board).write(&self.checkout.repo)?;
        self.record(Entry::Chat(ChatStep::NextTask { task: task.clone(), base, fixed }))?;
        let task_title = self.board.get(&task).map(|bead| bead.title.clone()).unwrap_or_default();
        self.emit(Event::TaskStart { iteration: 0, task_id: task, task_title, attempt: 1 });
        Ok(())
    }

    pub(super) fn sense(&mut self, undone: Vec<String>) -> Result<Closing> {
        let (talk, Fixed { mut gate, .. }) = self.in_hand()?;
        gate.brief.failed_before = talk.job.failed_before.clone();
        let mut closing =
            gate.play(self.project, self.checkout.repo.clone(), talk.job.id(), self.sink)?;
        closing
            .notes
            .extend(undone.into_iter().map(|file| Reason::EditedSettings(file).to_string()));
        self.record(Entry::Chat(ChatStep::Sense { ok: closing.exit() == Exit::Done }))?;
        Ok(closing)
    }

    pub(super) fn accept(
        &mut self,
        unchanged: Option<&str>,
        undone: Vec<String>,
    ) -> Result<Closing> {
        let (talk, fixed) = self.in_hand()?;
        // A claim on this very task is an `accept` that was cut off, and its work stays in the checkout.
        if self.open.claim.as_ref().is_some_and(|claim| claim.task != talk.job.id()) {
            self.shelve_leftovers()?;
        }
        let annotated = fixed.guard().annotated_plans()?;
        let Rehearsal { pin, brief, commands, .. } = fixed.gate;
        let put_back = self.put_back_in_chat(&pin, &brief)?;
        let job = Job { fixed: Some((brief, commands)), ..talk.job };
        let mut held = self.hold_by_hand(&job, Some((pin.head.commit, pin.base)))?;
        held.annotated = annotated;
        self.take(&job, &mut held, None)?;
        let unchanged = unchanged.map(|why| text::head(&text::one_line(why), 1000).to_owned());
        let unchanged = unchanged.filter(|why| !why.is_empty());
        let turned = Turned { unchanged, breaches: undone, ..Turned::default() };
        let refusal = match self.judge(&job, &mut held, &turned, OnConcern::Tell)? {
            Judged::Landed(_) => {
                let mut closing = self.after_landing(job.id())?;
                closing.notes.extend(put_back);
                return self.mark_completed().map(|()| closing);
            }
            Judged::Refused(refusal) => refusal,
        };
        let (mut closing, said) = (answer(job.id(), &refusal), refusal.text());
        closing.notes.extend(put_back);
        self.record(Entry::Unclaimed)?;
        let told = refusal.reasons.is_empty();
        self.record(Entry::Chat(ChatStep::Accept { failures: refusal.failures, told }))?;
        self.store_failure(&job.ids, &said)?;
        self.emit(Event::Error { iteration: 0, task_id: job.id().to_owned(), error_message: said });
        Ok(closing)
    }

    /// Puts back the user's uncommitted changes that were dropped, and gives a note if there were any.
    fn put_back_in_chat(&mut self, pin: &Pin, brief: &Brief) -> Result<Option<String>> {
        let (claim, repo) = (self.checkout.claim(pin.clone())?, self.checkout.repo.clone());
        // Whoever went to another branch put them away on purpose.
        if repo.head()?.branch != pin.head.branch {
            return Ok(None);
        }
        let before = self.checkout.snapshot()?;
        let after =
            self.put_back_dropped(&claim, None, &|path| brief.spells(&repo.project_path(path)))?;
        let back = self.checkout.changes(&before, &after)?;
        let names: Vec<_> = back.iter().take(20).map(|it| repo.project_path(&it.path)).collect();
        Ok((!names.is_empty()).then(|| {
            format!(
                "The user's uncommitted changes were dropped, and are put back: {}",
                names.join(", ")
            )
        }))
    }
}

fn answer(id: &str, refusal: &Refusal) -> Closing {
    let mut closing = Closing::refused(id, refusal);
    if refusal.reasons.iter().any(|reason| matches!(reason, Reason::NothingChanged)) {
        closing.notes.push("In a chat, that reason is the `unchanged` argument of accept.".into());
    }
    if closing.verdict == Decision::Refused && refusal.reasons.is_empty() {
        closing
            .reasons
            .extend(refusal.concerns.iter().map(|it| crate::event::redact(&it.advised())));
        closing.notes.push(
            "All passes, but this needs a person's review as it stands. If the task calls for it, \
             call accept again: the work will land, and wait for that person."
                .into(),
        );
    }
    closing
}
