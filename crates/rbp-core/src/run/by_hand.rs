//! `close-with-proof`: the same gate and the same landing, for work that a person hands in.

use super::claiming::Held;
use super::closing::{Closing, Decision};
use super::journal::{Entry, Job, Stage, Turned};
use super::judging::{Judged, OnConcern, Refusal};
use super::landing::Landed;
use super::rehearsal::Rehearsal;
use super::session::{Session, state_of};
use super::settle::{self, Evidence};
use super::{lock, step};
use crate::checkout::{Pin, Taken};
use crate::config::{Grade, environment};
use crate::error::{Error, Exit, Result};
use crate::event::{RunEnd, Sink};
use crate::gate::{Brief, Names, Reason, Role, Verdict};
use crate::git::Repo;
use crate::project::Project;
use crate::proof::Proof;
use crate::tracker::{Bead, Status, Wait};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CloseRequest {
    /// A bead's id, or a task's id in its plan.
    pub id: String,
    /// Only note the files as they are, as the base for a later call.
    pub begin: bool,
    pub base: Option<String>,
    /// A person's reason for accepting what the gate cannot judge.
    pub approve: Option<String>,
    /// Require Playwright, whatever the task says.
    pub playwright: bool,
}

impl Project {
    pub fn close_with_proof(&self, request: &CloseRequest, sink: &dyn Sink) -> Result<Closing> {
        let repo = Repo::open(&self.root)?;
        let holder = lock::holder(&state_of(&repo));
        let in_turn = environment::variable("RBP_IN_TURN").is_some();
        if request.approve.as_ref().is_some_and(|why| why.trim().is_empty()) {
            return Err(Error::new("--approve needs a reason"));
        }
        if let Some(rehearsal) = Rehearsal::offered(&repo)?.filter(|_| in_turn || holder.is_some())
        {
            if request.approve.is_some() {
                return Err(Error::new(
                    "only a person can approve a task, and not during an agent's turn",
                ));
            } else if request.begin {
                return Ok(Closing::new(&request.id, Decision::Begun).rehearsed());
            }
            return rehearsal.play(self, repo, &request.id, sink);
        }
        super::chat::require_person(&repo)?;
        let mut session = Session::open(self, sink, "close-with-proof")?;
        let closing = session.by_hand(request);
        let closed =
            session.close(if closing.is_ok() { RunEnd::AllComplete } else { RunEnd::Failed });
        closing.and_then(|closing| closed.map(|()| closing))
    }
}

impl Session<'_> {
    fn by_hand(&mut self, request: &CloseRequest) -> Result<Closing> {
        let bead = self.board.find(&request.id)?.clone();
        let id = bead.id.as_str();
        if bead.status == Status::Closed || (bead.status == Status::Pending && request.begin) {
            if bead.standing.evidence.is_none() && bead.status == Status::Closed {
                return Err(Error::new(format!("{id} was closed in the tracker, with no proof"))
                    .help("reopen it, and run this again"));
            }
            return self.standing_of(id);
        }
        let named_base = request
            .base
            .as_deref()
            .map(|revision| self.checkout.repo.commit_named(revision))
            .transpose()?;
        // Work that a stopped loop left on this very task is handed in with the base that it had.
        let left = self
            .open
            .claim
            .clone()
            .filter(|claim| claim.task == id && matches!(claim.stage, Stage::Holding(_)));
        if left.is_none() {
            self.shelve_leftovers()?;
        }
        if request.begin {
            let pin = Pin { head: self.checkout.repo.head()?, base: self.checkout.snapshot()? };
            self.begin(id, pin)?;
            return Ok(Closing::new(id, Decision::Begun));
        }
        let has_base = named_base.is_some() || self.open.begun.contains_key(id);
        if bead.facts.manual && !has_base && request.approve.is_none() {
            return Err(Error::new(format!(
                "{id} is manual, so a passing suite says nothing of it"
            ))
            .with_exit(Exit::Refused)
            .help(format!("once it is done, run `close-with-proof {id} --approve REASON`")));
        }
        self.require_subtasks_landed(&bead)?;
        let mut job = self.job(id);
        job.ids = self.handed_in_with(&bead, job.ids.clone());
        if bead.status == Status::Pending {
            return self.revisit(&job, request.approve.as_deref());
        }
        let begun = match named_base {
            Some(commit) => {
                Some((Some(commit.clone()), self.checkout.repo.tree_of(Some(&commit))?))
            }
            None => left
                .map(|claim| claim.pin)
                .or(self.open.begun.get(id).cloned())
                .map(|pin| (pin.head.commit, pin.base)),
        };
        let shelved = begun.is_none() && !self.shelves(&job).is_empty();
        let mut held = if shelved { self.hold(&job)? } else { self.hold_by_hand(&job, begun)? };
        let earlier =
            if shelved { self.earlier_work_onto(&job, &held.claim.pin.base)? } else { None };
        if let Some(Taken::Conflicted(_, paths)) = &earlier {
            let paths = paths.iter().map(|path| path.display().to_string()).collect();
            let mut closing = Closing::refused(id, &Refusal::of(vec![Reason::Conflict(paths)]));
            closing.notes.push(format!("`ralph-loop --retry {id}` has the agent resolve it"));
            return Ok(closing);
        }
        self.take(&job, &mut held, earlier)?;
        if request.playwright {
            (held.brief.needs_browser, held.brief.wants_browser) = (true, true);
            held.commands.playwright = self.source.commands(None).playwright;
        }
        let on_concern = request.approve.as_deref().map_or(OnConcern::Land, OnConcern::Approve);
        let turned = Turned { unchanged: request.approve.clone(), ..Turned::default() };
        match self.judge(&job, &mut held, &turned, on_concern)? {
            Judged::Landed(proofs) if proofs.is_empty() => self.standing_of(id),
            Judged::Landed(_) => self.after_landing(id),
            Judged::Refused(refusal) => {
                // A person's own files stay where they are.
                if shelved {
                    self.shelve(id, &held.claim, &held.work)?
                } else {
                    self.release_by_hand(id, &held)?
                }
                self.store_failure(&job.ids, &refusal.text())?;
                Ok(Closing::refused(id, &refusal))
            }
        }
    }

    /// Notes `pin` as the base of work that is handed in later.
    pub(super) fn begin(&mut self, id: &str, pin: Pin) -> Result<()> {
        self.checkout.save("begun", &pin.base)?;
        self.record(Entry::Begun { task: id.to_owned(), pin })?;
        self.mark_in_progress(&[id.to_owned()])
    }

    /// A phase that was parked or stopped as one is handed in as one.
    fn handed_in_with(&self, bead: &Bead, started: Vec<String>) -> Vec<String> {
        let together = |other: &&Bead| {
            other.standing.branch.is_some() && other.standing.branch == bead.standing.branch
        };
        let mut ids = vec![bead.id.clone()];
        let others =
            self.board.iter().filter(together).map(|other| other.id.clone()).chain(started);
        ids.extend(others.filter(|id| *id != bead.id).collect::<std::collections::BTreeSet<_>>());
        ids
    }

    fn require_subtasks_landed(&self, bead: &Bead) -> Result<()> {
        let excused = |task: &Bead| {
            task.has_landed()
                || step::is_optional(&self.board, task)
                || (task.facts.manual && bead.plan.is_none())
        };
        match self.board.descendants(&bead.id).into_iter().rev().find(|task| !excused(task)) {
            None => Ok(()),
            Some(task) => Err(Error::new(format!(
                "{} has a task that is not done: {} ({})",
                bead.id, task.id, task.title
            ))
            .with_exit(Exit::Refused)
            .help("close its tasks first")),
        }
    }

    /// With no base, HEAD stands in: it shows what uncommitted changes did to the tests, and no more.
    pub(super) fn hold_by_hand(
        &mut self,
        job: &Job,
        begun: Option<(Option<crate::git::Oid>, crate::git::Oid)>,
    ) -> Result<Held> {
        let head = self.checkout.repo.head()?;
        let role = self.board.get(job.id()).map(|bead| step::role(&self.board, bead));
        if begun.is_none() && matches!(role, Some(Role::Parent | Role::Plan)) {
            return self.hold(job);
        }
        let base_known = begun.is_some();
        let (start, base) = begun.unwrap_or((head.commit.clone(), head.tree.clone()));
        let claim = self.checkout.claim(Pin { head, base })?;
        let on_disk = self.checkout.snapshot()?;
        let mut held = self.hold_at(job, &claim.pin, &on_disk)?;
        let index = self.checkout.index_tree()?;
        self.checkout.pin(&claim.pin, &index, self.ledger.mark().witness())?;
        (held.claim, held.start, held.brief.base_known) = (claim, start, base_known);
        Ok(held)
    }

    fn release_by_hand(&mut self, id: &str, held: &Held) -> Result<()> {
        self.record(Entry::Unclaimed)?;
        if !held.brief.base_known || self.open.begun.contains_key(id) {
            return Ok(());
        }
        let mut pin = held.claim.pin.clone();
        pin.head.commit = held.start.clone();
        self.record(Entry::Begun { task: id.to_owned(), pin })
    }

    /// A pending task's work has landed, so all that is asked is whether the suite passes now.
    fn revisit(&mut self, job: &Job, approve: Option<&str>) -> Result<Closing> {
        let id = job.id();
        let Some(mut proof) = self.pending.get(id).cloned() else {
            return Err(Error::new(format!(
                "{id} is pending, but its proof is not on this branch"
            ))
            .help("check out the branch that it landed on"));
        };
        let mut held = self.hold(job)?;
        self.take(job, &mut held, None)?;
        let owed = self.pending.values().flat_map(|proof| proof.findings.owes.clone()).collect();
        let (files, tests, subtasks) = (Names::default(), Names::default(), Default::default());
        let brief = Brief {
            role: Role::Plan,
            later_steps: true,
            owed,
            files,
            tests,
            subtasks,
            ..held.brief.clone()
        };
        let Held { claim, work, commands, baseline, .. } = &held;
        let examined =
            self.with_gate(id, 0, |gate| gate.examine(claim, work, &brief, commands, baseline))?;
        let findings = match examined.verdict {
            Verdict::Proved(findings) | Verdict::NeedsReview(findings, _) => findings,
            Verdict::Refused(reasons) => {
                self.record(Entry::Unclaimed)?;
                return Ok(Closing::refused(
                    id,
                    &Refusal { report: examined.report, ..Refusal::of(reasons) },
                ));
            }
        };
        let local = !self.checkout.uncommitted(&held.claim).is_empty();
        let witness = Proof { findings, commands: examined.commands, local, ..proof.clone() };
        let evidence = Evidence { report: &examined.report, witness: &witness };
        let mut own = Vec::new();
        if let Some(why) = approve {
            let paid = settle::pay(&mut proof.findings, &evidence);
            (proof.findings.grade, proof.findings.wait) =
                (Some(Grade::Approved), (!paid).then_some(Wait::OwedTests));
            proof.approved = Some(why.to_owned());
            settle::rest_on(&mut proof, &witness);
            own.push(proof);
        }
        let proofs = settle::settle(&self.board, &self.pending, own, &evidence);
        match self.commit(job, &mut held, proofs, &[])? {
            Landed::Done(_) => self.after_landing(id),
            Landed::Rejected(said) => {
                Ok(Closing::refused(id, &Refusal::of(vec![Reason::HookRejected(said)])))
            }
            Landed::Rewritten => Err(Error::new(
                "a git hook added other files to the proof's commit, which was undone",
            )),
        }
    }

    /// The last subtask brings its parent before the gate, and the last task its plan.
    pub(super) fn after_landing(&mut self, id: &str) -> Result<Closing> {
        for above in
            self.board.ancestors(id).into_iter().map(|bead| bead.id.clone()).collect::<Vec<_>>()
        {
            let due = self.board.ready(Some(&above)).iter().any(|bead| bead.id == above)
                || step::plans_due(&self.board, Some(&above)).contains(&above);
            if !due {
                break;
            }
            let job = Job { ids: vec![above], ..Job::default() };
            let mut held = self.hold(&job)?;
            self.take(&job, &mut held, None)?;
            // Subtasks that were handed in with no base leave nothing to judge their parent's changes on.
            let below = self.proofs_of(&self.board.descendants(job.id()))?;
            held.brief.base_known = below.iter().all(|proof| proof.brief.base_known);
            if let Judged::Refused(refusal) =
                self.judge(&job, &mut held, &Turned::default(), OnConcern::Land)?
            {
                self.record(Entry::Unclaimed)?;
                self.store_failure(&job.ids, &refusal.text())?;
                self.warn(format!("{} stays open:\n{}", job.id(), refusal.text()));
            }
        }
        self.standing_of(id)
    }

    fn standing_of(&self, id: &str) -> Result<Closing> {
        let standing = self.board.get(id).map(|bead| bead.standing.clone()).unwrap_or_default();
        let Some(proof) = Proof::read(&self.project.root, id)?.filter(|_| standing.proof.is_some())
        else {
            let verdict =
                if standing.evidence.is_some() { Decision::Proved } else { Decision::Pending };
            return Ok(Closing { evidence: standing.evidence, ..Closing::new(id, verdict) });
        };
        let reasons = standing.reason.into_iter().filter(|_| !proof.is_closed()).collect();
        Ok(Closing { proof: standing.proof, ..Closing::accepted(id, &proof.findings, reasons) })
    }
}
