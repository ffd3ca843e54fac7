//! The moment of closing: the work, its proofs and the plan's ticks, in one commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use super::claiming::Held;
use super::journal::{Entry, Job, Turned};
use super::session::Session;
use super::settle::{self, Evidence};
use crate::checkout::{Checkout, Guard, GuardedFile, Pin, Protection};
use crate::config::Grade;
use crate::error::Result;
use crate::event::Event;
use crate::gate::{Concern, Examined, Findings, Role};
use crate::git::{Change, Committed, Head, Oid};
use crate::proof::{self, Basis, Proof};
use crate::tracker::Wait;
use crate::{files, text};

pub(super) struct Landing<'a> {
    pub examined: &'a Examined,
    pub findings: Findings,
    pub concerns: Vec<Concern>,
    pub approved: Option<String>,
    pub passes: &'a [proof::PassRecord],
    pub turned: &'a Turned,
}

pub(super) enum Landed {
    Done(Vec<Proof>),
    Rejected(String),
    /// A hook changed the work, or the user moved HEAD, so it has to be judged again.
    Rewritten,
}

impl Session<'_> {
    pub(super) fn land(&mut self, job: &Job, held: &mut Held, landing: &Landing) -> Result<Landed> {
        self.checkout.require_settled()?;
        let head = self.checkout.repo.head_since(&held.claim.pin.head)?;
        if head != held.claim.pin.head {
            return self.follow_while_judging(job, held, head).map(|()| Landed::Rewritten);
        }
        let own = self.proofs_for(job, held, landing);
        let Some(witness) = own.first().cloned() else { return Ok(Landed::Done(own)) };
        let evidence = Evidence { report: &landing.examined.report, witness: &witness };
        let mut proofs = settle::settle(&self.board, &self.pending, own, &evidence);
        // A plan whose tasks were all approved or imported has nothing to wait for.
        for proof in proofs.iter_mut().filter(|proof| proof.brief.role == Role::Plan) {
            proof.findings.wait.take_if(|wait| *wait == Wait::FirstTests);
        }
        // With no base, nothing tells the task's changes from the user's others.
        let changes = Checkout::against_head(
            &held.claim,
            if held.brief.base_known { &landing.examined.changes } else { &[] },
        );
        let landed = self.commit(job, held, proofs, &changes)?;
        if matches!(landed, Landed::Done(_)) {
            self.source.keep(&landing.examined.commands);
        }
        Ok(landed)
    }

    fn proofs_for(&self, job: &Job, held: &Held, landing: &Landing) -> Vec<Proof> {
        let Landing { examined, turned, .. } = landing;
        let mut findings = landing.findings.clone();
        if landing.approved.is_some() {
            findings.grade = Some(Grade::Approved);
            findings.wait.take_if(|wait| *wait != Wait::OwedTests);
        } else if !landing.concerns.is_empty() {
            findings.wait = Some(Wait::Review);
        }
        let brief = held.brief.for_the_record(&examined.report, &findings.owes);
        let judged_alone = matches!(brief.role, Role::Task | Role::Subtask) && brief.base_known;
        let uncommitted = match (brief.base_known, held.start == held.claim.pin.head.commit) {
            (false, _) => examined.changes.clone(),
            (true, true) => self.checkout.uncommitted(&held.claim),
            // Base differs from HEAD by the person's own commits.
            (true, false) => Vec::new(),
        };
        let local = uncommitted.iter().any(|change| self.bears_on_tests(change));
        let proof = |bead| Proof {
            basis: if judged_alone { Basis::Work } else { Basis::Suite },
            time: jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6fZ").to_string(),
            start: held.start.clone(),
            by_hand: held.start != held.claim.pin.head.commit,
            local,
            concerns: landing.concerns.iter().map(ToString::to_string).collect(),
            approved: landing.approved.clone(),
            passes: landing.passes.to_vec(),
            changes: examined.changes.clone(),
            agent: turned.agent.clone(),
            model: turned.model.clone(),
            usage: job.tally.usage,
            ..Proof::new(bead, findings.clone(), examined.commands.clone(), brief.clone())
        };
        self.beads(&job.ids).into_iter().map(proof).collect()
    }

    /// rbp's own shims and commands, fresh from the installer, do not make a proof local.
    fn bears_on_tests(&self, change: &Change) -> bool {
        let path = PathBuf::from(self.checkout.repo.project_path(&change.path));
        !path.starts_with(&self.project.settings.paths.scripts) && !path.starts_with(".claude")
    }

    /// Commits `changes`, which are against HEAD, with `proofs`; then closes their beads.
    pub(super) fn commit(
        &mut self,
        job: &Job,
        held: &mut Held,
        mut proofs: Vec<Proof>,
        changes: &[Change],
    ) -> Result<Landed> {
        if proofs.is_empty() {
            self.record(Entry::Finished { tasks: job.ids.clone(), commit: None })?;
            return Ok(Landed::Done(proofs));
        }
        proofs.iter_mut().for_each(|proof| proof.ledger = self.ledger.mark().clone());
        let contents = proofs.iter().map(Proof::to_bytes).collect::<Result<Vec<_>>>()?;
        let hashes: Vec<_> = proofs
            .iter()
            .zip(&contents)
            .map(|(proof, bytes)| (proof.id.clone(), Proof::hash(bytes)))
            .collect();
        let ticks = self.ticks(&proofs)?;
        let before = Guard::take(
            self.guard_copies(),
            ticks.keys().map(|file| (file.clone(), Protection::Restored)).collect(),
        )?;
        self.checkout.keep_index()?;
        self.record(Entry::Committing {
            work: held.work.clone(),
            proofs: hashes.clone(),
            guarded: before.files.clone(),
        })?;

        let repo = self.checkout.repo.clone();
        let mut paths: BTreeSet<PathBuf> =
            changes.iter().map(|change| change.path.clone()).collect();
        for (proof, bytes) in proofs.iter().zip(&contents) {
            files::replace(&self.project.root.join(Proof::path(&proof.id)), bytes)?;
            paths.extend(repo.repo_path(Proof::path(&proof.id)));
        }
        ticks.iter().try_for_each(|(file, bytes)| files::replace(file, bytes))?;
        paths.extend(self.committable(ticks.keys().chain(&held.annotated))?);
        drop_replaced(&mut paths, changes);
        self.checkout.keep_replaced(&held.claim, changes)?;

        let message = self.message(&proofs, &hashes);
        let limit = Duration::from_secs(self.project.settings.verification.timeout);
        let (gated, pin) = (held.work.clone(), held.claim.pin.clone());
        // A hook may stage more.
        let alone =
            self.checkout.known_index_tree() == Some(&pin.head.tree) && !repo.may_run_hooks();
        let made = repo.commit_only(&paths.into_iter().collect::<Vec<_>>(), alone, &message, limit);
        let index = repo.index_stamp().filter(|_| alone);
        if repo.may_run_hooks() {
            held.work = self.checkout.snapshot()?;
        }
        let own: BTreeSet<_> = changes.iter().map(|change| &change.path).collect();
        let reformatted = self
            .checkout
            .changes(&gated, &held.work)?
            .iter()
            .any(|change| own.contains(&change.path));
        let failure = match made {
            // Hooks such as pre-commit mend the files and then fail, expecting a second try.
            Ok(Committed::Rejected(_)) if reformatted => Ok(Landed::Rewritten),
            Ok(Committed::Rejected(said)) => Ok(Landed::Rejected(said)),
            Ok(Committed::CutOff(said)) => {
                // Hooks such as lint-staged hide the user's other changes while they run.
                let own = |path: &std::path::Path| changes.iter().any(|change| change.path == path);
                held.work = self.put_back_dropped(&held.claim, None, &own)?;
                crate::process::interrupt::check().map(|()| Landed::Rejected(said))
            }
            Err(error) => Err(error),
            Ok(Committed::Made) => match self.as_gated(changes)? {
                Some((commit, tree)) if !reformatted => {
                    if let Some(stamp) = index {
                        self.checkout.note_index_tree(stamp, &tree);
                    }
                    let head = Head { branch: pin.head.branch, commit: Some(commit), tree };
                    let now = Pin { head: head.clone(), base: held.work.clone() };
                    self.checkout.note_commit(&held.claim, changes, &now)?;
                    return self.close_beads(job, held, head, proofs, &hashes);
                }
                _ => Ok(Landed::Rewritten),
            },
        };
        self.undo_commit(&pin, &hashes, &before.files)?;
        self.record(Entry::NotCommitted { work: held.work.clone() })?;
        failure
    }

    /// The new content of each plan file in which a box is to be ticked.
    fn ticks(&mut self, proofs: &[Proof]) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let mut keys: BTreeMap<_, (_, Vec<&str>)> = BTreeMap::new();
        for proof in proofs.iter().filter(|proof| proof.is_closed()) {
            // A task that has left the plan may have lost its key to another.
            let in_plan = self.board.get(&proof.id).is_some_and(|bead| !bead.facts.retired);
            let plan = self
                .board
                .plan_of(&proof.id)
                .and_then(|bead| bead.plan.as_ref())
                .filter(|_| in_plan);
            if let (Some(plan), Some(source), Some(key)) =
                (plan, plan.and_then(|p| p.source.as_ref()), &proof.key)
            {
                keys.entry(self.project.root.join(source))
                    .or_insert((plan.format, Vec::new()))
                    .1
                    .push(key);
            }
        }
        let mut ticked = BTreeMap::new();
        for (file, (format, keys)) in keys.into_iter().filter(|(file, _)| file.is_file()) {
            let before = files::read_if_present(&file)?.unwrap_or_default();
            match self.ticker.tick(&before, format, &keys) {
                Ok(after) if after != before => drop(ticked.insert(file, after)),
                Ok(_) => {}
                Err(error) => {
                    self.warn(format!("{} was not ticked: {}", file.display(), error.message()))
                }
            }
        }
        Ok(ticked)
    }

    /// Those of these files that lie in the repository and are not ignored.
    fn committable<'p>(&self, plans: impl Iterator<Item = &'p PathBuf>) -> Result<Vec<PathBuf>> {
        let repo = &self.checkout.repo;
        let mut paths: Vec<_> =
            plans.filter_map(|file| repo.repo_path(file.canonicalize().ok()?)).collect();
        if !paths.is_empty() {
            let ignored = repo.ignored(&paths, None)?;
            paths.retain(|path| !ignored.contains(path));
        }
        Ok(paths)
    }

    fn message(&self, proofs: &[Proof], hashes: &[(String, String)]) -> String {
        let lead = &proofs[0];
        let subject = super::commit_text::subject(
            &self.project.settings.execution.commit_subject,
            lead,
            &self.layout,
        );
        let line = |proof: &Proof| {
            let standing =
                if proof.is_closed() { proof.grade().to_string() } else { "pending".into() };
            format!(
                "- {}: {standing}\n",
                text::head(&text::one_line(&crate::event::redact(&proof.title)), 80)
            )
        };
        let trailers = hashes.iter().rev().map(|(id, hash)| proof::trailers(id, hash));
        format!(
            "{subject}\n\n{}\n{}",
            proofs.iter().map(line).collect::<String>(),
            trailers.collect::<String>()
        )
    }

    /// HEAD's commit and tree, if it holds `changes` and nothing else that counts.
    pub(super) fn as_gated(&self, changes: &[Change]) -> Result<Option<(Oid, Oid)>> {
        let commit = self.checkout.repo.head_commit()?;
        let (tree, mut committed) = self.checkout.repo.shown(&commit)?;
        committed.retain(|change| !self.checkout.is_bookkeeping(&change.path));
        let entries = |changes: &[Change]| {
            changes.iter().map(|c| (c.path.clone(), c.new.clone())).collect::<BTreeMap<_, _>>()
        };
        Ok((entries(&committed) == entries(changes)).then_some((commit, tree)))
    }

    /// Takes back HEAD, the index, the proof files and the ticks. The work stays.
    pub(super) fn undo_commit(
        &mut self,
        pin: &Pin,
        proofs: &[(String, String)],
        plans: &[GuardedFile],
    ) -> Result<()> {
        self.checkout.return_to(pin)?;
        let repo = &self.checkout.repo;
        for (id, _) in proofs {
            let file = self.project.root.join(Proof::path(id));
            match repo.file_at(&pin.head.tree, &repo.prefix.join(Proof::path(id)))? {
                Some(earlier) => files::replace(&file, &earlier)?,
                None => files::remove_if_present(&file)?,
            }
        }
        Guard { copies: self.guard_copies(), files: plans.to_vec() }
            .enforce(&self.checkout, &pin.head.tree)
            .map(drop)
    }

    fn close_beads(
        &mut self,
        job: &Job,
        held: &Held,
        head: Head,
        proofs: Vec<Proof>,
        hashes: &[(String, String)],
    ) -> Result<Landed> {
        let mut beads = Vec::new();
        for (proof, (_, hash)) in proofs.iter().zip(hashes) {
            if let Some(mut bead) = self.board.get(&proof.id).cloned() {
                proof.apply(&mut bead, hash);
                beads.push(bead);
            }
        }
        self.clear_shelves(&self.shelves(job))?;
        self.save(beads)?;
        self.record(Entry::Finished { tasks: job.ids.clone(), commit: head.commit.clone() })?;
        // A file that is no longer ignored must join the next base, or it would pass for that task's work.
        self.fresh =
            (!self.checkout.rules_were_edited()).then(|| Pin { head, base: held.work.clone() });
        self.machine.landed();
        for (proof, (_, hash)) in proofs.iter().zip(hashes) {
            self.proof_files.note(&self.project.root, &proof.id);
            self.announce(proof, hash);
            match proof.is_closed() {
                true => self.pending.remove(&proof.id),
                false => self.pending.insert(proof.id.clone(), proof.clone()),
            };
        }
        Ok(Landed::Done(proofs.into_iter().filter(|proof| job.ids.contains(&proof.id)).collect()))
    }

    fn announce(&self, proof: &Proof, hash: &str) {
        let (iteration, id, title) = (self.machine.calls, proof.id.clone(), proof.title.clone());
        let before = self.pending.get(&proof.id).map(|before| before.findings.wait);
        self.emit(match (proof.findings.wait, proof.brief.role) {
            (None, Role::Plan) => Event::PlanComplete {
                plan_id: id,
                plan_title: title,
                evidence: proof.grade(),
                proof: hash.into(),
            },
            (None, _) => Event::TaskComplete {
                iteration,
                task_id: id,
                bead_status: "closed".into(),
                task_title: title,
                evidence: proof.grade(),
                proof: hash.into(),
            },
            (wait, _) if before == Some(wait) => return,
            (wait, _) => Event::TaskPending {
                iteration,
                task_id: id,
                task_title: title,
                reason: proof.reason(hash),
                needs_review: wait == Some(Wait::Review),
            },
        });
    }
}

/// Git fails on the old path of a file that has become a folder, or of a folder's files where it
/// has become a link. Committing the new path removes the old one anyway.
fn drop_replaced(paths: &mut BTreeSet<PathBuf>, changes: &[Change]) {
    let written = changes.iter().filter(|change| change.new.is_some());
    let written: BTreeSet<_> = written.map(|change| change.path.as_path()).collect();
    let folders: BTreeSet<_> = written.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    paths.retain(|path| {
        !folders.contains(path.as_path()) && !path.ancestors().skip(1).any(|p| written.contains(p))
    });
}
