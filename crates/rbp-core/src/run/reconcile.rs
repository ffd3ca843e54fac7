//! Holds the tracker to the commits: a bead closes by a proof, and by nothing that happens in a turn.

use std::collections::HashSet;

use super::session::Session;
use crate::config::Grade;
use crate::error::{Error, Exit, Result};
use crate::proof::{self, Problem, Vouched};
use crate::tracker::{Bead, Board, Standing, Status};

impl Session<'_> {
    /// At the start: applies committed proofs, and reopens what the last run had claimed. Gives the
    /// beads that have landed with no proof, as a person may close one.
    pub(super) fn reconcile_with_proofs(&mut self) -> Result<Vec<String>> {
        if self.open.jobs.values().any(|job| job.in_turn) {
            self.reopen_unproved()?;
        }
        let repo = &self.checkout.repo;
        let versions = if self.project.root.join(proof::FOLDER).exists() {
            proof::versions(repo)?
        } else {
            Vec::new()
        };
        let (mut behind, mut proved) = (Vec::new(), HashSet::new());
        let (board, pending) = (&self.board, &mut self.pending);
        let problems =
            proof::audit(repo, &self.state, &versions, &mut |Vouched { proof, version }| {
                let Some(bead) = board.get(&proof.id) else { return };
                // A bead that knows this proof and is open all the same was reopened by a person.
                let knows_it = bead.standing.proof.as_ref() == Some(&version.hash);
                let same_task = proof.title == crate::event::redact(&bead.title)
                    || bead.standing.proof.is_some();
                let mut bead = bead.clone();
                if !knows_it && same_task && (bead.status != Status::Closed || proof.is_closed()) {
                    proof.apply(&mut bead, &version.hash);
                    behind.push(bead.clone());
                }
                proved.insert(bead.id.clone());
                if bead.status == Status::Pending {
                    pending.insert(bead.id, proof);
                }
            })?;
        let uncommitted = if problems.is_empty() {
            Vec::new()
        } else {
            repo.unstaged_under(&repo.prefix.join(proof::FOLDER))?
        };
        for problem in problems {
            match &problem {
                Problem::Ledger(error) => return Err(error.clone()),
                // A squash merge may drop the trailers; such a proof closes nothing, but need not stop the run.
                Problem::Unvouched(path) if !uncommitted.contains(&repo.prefix.join(path)) => {}
                _ => {
                    return Err(Error::new(problem.to_string())
                        .with_exit(Exit::Tampered)
                        .help("restore it from git, or remove it"));
                }
            }
        }
        self.save(behind)?;
        self.release_claimed()?;
        let unproved = |bead: &&Bead| {
            bead.has_landed()
                && !proved.contains(&bead.id)
                && bead.standing.evidence != Some(Grade::Imported)
        };
        Ok(self.board.iter().filter(unproved).map(|bead| bead.id.clone()).collect())
    }

    /// Beads that the loop marked as in progress become open again. Their jobs stay in the ledger.
    pub(super) fn release_claimed(&mut self) -> Result<()> {
        let claimed = self.open.jobs.values().flat_map(|job| self.beads(&job.ids));
        let claimed = claimed.filter(|bead| bead.status == Status::InProgress);
        let open: Vec<_> =
            claimed.map(|bead| Bead { status: Status::Open, ..bead.clone() }).collect();
        // Even if the tracker cannot be written now, the next run releases them, as the summary must say.
        open.iter().for_each(|bead| self.board.update(bead.clone()));
        self.save(open)
    }

    /// After a kill in mid-turn, when the board from before the turn is gone with the process.
    pub(super) fn reopen_unproved(&mut self) -> Result<()> {
        let versions = proof::versions(&self.checkout.repo)?;
        let committed: HashSet<_> =
            versions.iter().map(|version| (&version.id, &version.hash)).collect();
        let before: HashSet<_> = self.open.unproved.iter().collect();
        let mut reopened = Vec::new();
        for bead in self.board.iter().filter(|bead| bead.has_landed() && !before.contains(&bead.id))
        {
            let vouched = bead
                .standing
                .proof
                .as_ref()
                .is_some_and(|hash| committed.contains(&(&bead.id, hash)));
            if vouched && bead.standing.wait.is_some() && bead.status == Status::Closed {
                reopened.push(Bead { status: Status::Pending, ..bead.clone() });
            } else if !vouched && bead.standing.evidence != Some(Grade::Imported) {
                let standing = Standing {
                    evidence: None,
                    proof: None,
                    reason: None,
                    wait: None,
                    ..bead.standing.clone()
                };
                reopened.push(Bead { status: Status::Open, standing, ..bead.clone() });
            }
        }
        self.save(reopened)
    }

    /// Undoes what was done to the beads during a turn, but for new beads, notes and added dependencies.
    pub(super) fn reconcile_after_turn(&mut self) -> Result<()> {
        let Some(loaded) = self.tracker.load_if_changed()? else { return Ok(()) };
        let before = std::mem::replace(&mut self.board, Board::new(loaded));
        let mut undone: Vec<Bead> =
            before.iter().filter(|bead| self.board.get(&bead.id).is_none()).cloned().collect();
        for now in self.board.iter() {
            undone.extend(match before.get(&now.id) {
                Some(was) => restored(was, now),
                None => now.has_landed().then(|| Bead {
                    status: Status::Open,
                    standing: Standing::default(),
                    ..now.clone()
                }),
            });
        }
        if !undone.is_empty() {
            let ids: Vec<_> = undone.iter().take(10).map(|bead| bead.id.as_str()).collect();
            self.warn(format!("only the gate closes or redefines a task, so what was done to {} during the turn was undone", ids.join(", ")));
        }
        self.save(undone)
    }
}

fn restored(was: &Bead, now: &Bead) -> Option<Bead> {
    // A person may put a waiting task on hold, or take it on, while the loop runs.
    let may_move = matches!(was.status, Status::Open | Status::Parked) && !now.has_landed();
    let kept = |old: &[String], new: &[String]| old.iter().all(|id| new.contains(id));
    let intact = (was.status == now.status || may_move)
        && (&was.facts, &was.plan, &was.parent) == (&now.facts, &now.plan, &now.parent)
        && (&was.standing.proof, &was.standing.branch)
            == (&now.standing.proof, &now.standing.branch)
        && kept(&was.depends_on, &now.depends_on)
        && kept(&was.after, &now.after);
    (!intact).then(|| Bead { notes: now.notes.clone(), ..was.clone() })
}
