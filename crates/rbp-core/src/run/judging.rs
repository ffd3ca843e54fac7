//! Puts the work in the checkout before the gate, and lands it or says why not.

use super::claiming::Held;
use super::journal::{Entry, Job, Turned};
use super::landing::{Landed, Landing};
use super::machine::Tally;
use super::session::{Session, now};
use crate::config::Grade;
use crate::error::Result;
use crate::event::{self, Event};
use crate::gate::{self, Concern, EarlierFailure, Examined, Reason, Verdict};
use crate::proof::Proof;
use crate::text;

/// A formatter settles at once; a hook that still rewrites after this many rounds never will.
const HOOK_ROUNDS: usize = 3;

/// What becomes of work that passes, but needs review.
#[derive(Clone, Copy)]
pub(super) enum OnConcern<'a> {
    /// It goes back to the agent, if the machine allows.
    Tell,
    Land,
    /// A person has accepted it, for this reason.
    Approve(&'a str),
}

pub(super) enum Judged {
    /// The proofs of the job's own beads; none for a plan that cannot close yet.
    Landed(Vec<Proof>),
    Refused(Refusal),
}

pub(super) struct Refusal {
    pub reasons: Vec<Reason>,
    /// Where these are all that is wrong, the agent is only being told.
    pub concerns: Vec<Concern>,
    pub failures: Vec<EarlierFailure>,
    pub report: crate::suite::Report,
}

impl Refusal {
    pub fn of(reasons: Vec<Reason>) -> Self {
        Self { reasons, concerns: Vec::new(), failures: Vec::new(), report: Default::default() }
    }

    pub fn text(&self) -> String {
        let text = if self.reasons.is_empty() {
            gate::concerns_text(&self.concerns)
        } else {
            gate::refusal_text(&self.reasons)
        };
        event::redact(&text)
    }

    /// The same for the same kinds of reason and the same failing tests, whatever times the output shows.
    fn fingerprint(&self, held: &Held) -> String {
        let kinds: Vec<_> = self.reasons.iter().map(std::mem::discriminant).collect();
        let tests: Vec<_> = self.failures.iter().map(|failure| &failure.test.id).collect();
        text::sha256(format!("{} {kinds:?} {tests:?}", held.work))
    }
}

impl Session<'_> {
    pub(super) fn judge(
        &mut self,
        job: &Job,
        held: &mut Held,
        turned: &Turned,
        on_concern: OnConcern,
    ) -> Result<Judged> {
        let mut early: Vec<_> =
            turned.breaches.iter().cloned().map(Reason::EditedSettings).collect();
        early.extend(self.broken_contract(job));
        held.conflicts.retain(|path| has_conflict_markers(&self.project.root.join(path)));
        early
            .extend((!held.conflicts.is_empty()).then(|| Reason::Conflict(held.conflicts.clone())));
        if !early.is_empty() {
            return Ok(Judged::Refused(Refusal::of(early)));
        }
        let approved = match on_concern {
            OnConcern::Approve(why) => Some(why.to_owned()),
            _ => None,
        };
        // A person's approval outranks the passes, and a hook's reformatting does not repeat them.
        let mut passes = approved.as_ref().map(|_| Vec::new());
        for _ in 0..HOOK_ROUNDS {
            let mut examined = self.examine(job, held, turned)?;
            let mut weighed = self.weigh(job, turned, &examined, on_concern);
            if weighed.is_ok() && passes.is_none() {
                weighed = match self.passes(job, held, turned, &mut examined)? {
                    Ok(records) => {
                        passes = Some(records);
                        self.weigh(job, turned, &examined, OnConcern::Land)
                    }
                    Err(said) => Err(Box::new(Refusal::of(vec![Reason::PassRefused(said)]))),
                };
            }
            let (findings, concerns) = match weighed {
                Ok(accepted) => accepted,
                Err(refusal) => {
                    return Ok(Judged::Refused(Refusal {
                        failures: examined.failures,
                        report: examined.report,
                        ..*refusal
                    }));
                }
            };
            let (approved, passes) = (approved.clone(), passes.as_deref().unwrap_or_default());
            let landing =
                Landing { examined: &examined, findings, concerns, approved, passes, turned };
            match self.land(&Job { tally: self.spent(job), ..job.clone() }, held, &landing)? {
                Landed::Done(proofs) => return Ok(Judged::Landed(proofs)),
                Landed::Rejected(said) => {
                    return Ok(Judged::Refused(Refusal {
                        report: examined.report,
                        ..Refusal::of(vec![Reason::HookRejected(said)])
                    }));
                }
                Landed::Rewritten => {}
            }
        }
        Ok(Judged::Refused(Refusal::of(vec![Reason::HookRejected(
            "a hook rewrites the files anew at every commit".into(),
        )])))
    }

    /// The job's tally, with what its passes have used since.
    fn spent(&self, job: &Job) -> Tally {
        let booked = self.open.jobs.get(job.id()).map_or(&job.tally, |open| &open.tally);
        Tally { usage: booked.usage, seconds: booked.seconds, ..job.tally.clone() }
    }

    pub(super) fn examine(
        &mut self,
        job: &Job,
        held: &mut Held,
        turned: &Turned,
    ) -> Result<Examined> {
        held.brief.failed_before = job.failed_before.clone();
        held.brief.unchanged = turned.unchanged.clone();
        if turned.unchanged.is_some() {
            let earlier = self.turned_green_earlier(job, &held.brief)?;
            held.brief.red_at_start.retain(|test| !earlier.contains(test));
            held.brief.red_at_start.extend(earlier);
        }
        let Held { claim, work, brief, commands, baseline, .. } = &*held;
        let examined = self.with_gate(job.id(), job.tally.attempts, |gate| {
            gate.examine(claim, work, brief, commands, baseline)
        })?;
        held.work = examined.tree.clone();
        for advice in &examined.report.advice {
            if !self.advice.contains(advice) {
                self.advice.push(advice.clone());
                self.warn(advice.clone());
            }
        }
        Ok(examined)
    }

    /// The verdict, in the light of how the turn ended and whether the agent has been told.
    fn weigh(
        &self,
        job: &Job,
        turned: &Turned,
        examined: &Examined,
        on_concern: OnConcern,
    ) -> Result<(gate::Findings, Vec<Concern>), Box<Refusal>> {
        let cut_off = turned.cut_off.iter().cloned().map(Reason::TurnCutOff);
        let (findings, concerns) = match examined.verdict.clone() {
            Verdict::Refused(reasons) => {
                return Err(Box::new(Refusal::of(cut_off.chain(reasons).collect())));
            }
            Verdict::Proved(findings) => (findings, Vec::new()),
            Verdict::NeedsReview(findings, concerns) => (findings, concerns),
        };
        // Half a task leaves a suite as green as a whole one does.
        if turned.cut_off.is_some()
            && (findings.grade != Some(Grade::RedGreen) || examined.changes.is_empty())
        {
            return Err(Box::new(Refusal::of(cut_off.collect())));
        }
        if !concerns.is_empty()
            && matches!(on_concern, OnConcern::Tell)
            && self.machine.tells(&job.tally, now())
        {
            return Err(Box::new(Refusal { concerns, ..Refusal::of(Vec::new()) }));
        }
        Ok((findings, concerns))
    }

    /// Stores the refusal for the next prompt, and gives the reason to park, if there is one.
    pub(super) fn refuse(
        &mut self,
        job: &Job,
        held: &Held,
        refusal: Refusal,
    ) -> Result<Option<String>> {
        let (mut tally, text) = (self.spent(job), refusal.text());
        let cut_off = refusal.reasons.iter().any(|reason| matches!(reason, Reason::TurnCutOff(_)));
        let park = if refusal.reasons.is_empty() {
            tally.told = true;
            None
        } else {
            let failure = (!cut_off && tally.attempts > 0).then(|| refusal.fingerprint(held));
            self.machine.after_refusal(&mut tally, failure)
        };
        let first =
            refusal.reasons.iter().find(|reason| !matches!(reason, Reason::CommandFailed(_)));
        let first =
            first.or(refusal.reasons.first()).map(|reason| text::one_line(&reason.to_string()));
        let (task, work) = (job.id().to_owned(), held.work.clone());
        let why = |why| format!("{why}: {}", text::head(&first.unwrap_or_default(), 400));
        let park = park.map(why).map(|why| event::redact(&why));
        tally.parking.clone_from(&park);
        // Stored first: after a kill in between the work is judged again, not retried with no reasons.
        self.store_failure(&job.ids, &text)?;
        crate::files::replace(&self.log(job.id(), job.tally.attempts, "refusal"), text.as_bytes())?;
        self.record(Entry::Refused { task, work, failures: refusal.failures, tally })?;
        let (iteration, task_id) = (self.machine.calls, job.id().to_owned());
        self.emit(Event::Error { iteration, task_id: task_id.clone(), error_message: text });
        self.emit(Event::TaskProgress { iteration, task_id, status: "iteration_complete".into() });
        Ok(park)
    }

    pub(super) fn store_failure(&mut self, ids: &[String], text: &str) -> Result<()> {
        let mut beads: Vec<_> = self.beads(ids).into_iter().cloned().collect();
        for bead in &mut beads {
            bead.standing.account = Some(format!("FAILED: {}", event::stamp()));
            bead.standing.failure = Some(text.to_owned());
        }
        self.save(beads)
    }
}

pub(super) fn has_conflict_markers(file: &std::path::Path) -> bool {
    let marked = |line: &[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
    std::fs::read(file).is_ok_and(|text| text.split(|&byte| byte == b'\n').any(marked))
}
