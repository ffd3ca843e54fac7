//! `verify-proof`: checks the record, and has `replay` run it again.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::replay::Stage;
use super::session::state_of;
use crate::config::Grade;
use crate::error::{Error, Exit, Result};
use crate::event::Sink;
use crate::gate::Allowance;
use crate::git::Repo;
use crate::project::Project;
use crate::proof::{self, Basis, Problem, Proof, Version, Vouched};
use crate::text;
use crate::tracker::{self, Board, Status};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyRequest {
    /// One bead, by its id or its id in the plan; otherwise every proof.
    pub id: Option<String>,
    pub rerun: bool,
    /// Replay only what was committed after this revision.
    pub since: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Verification {
    pub version: u32,
    pub ok: bool,
    /// What in the record is not as rbp left it.
    pub problems: Vec<String>,
    pub proofs: Vec<VerifiedProof>,
    /// Beads that are closed with no proof on this branch, other than those imported as done.
    pub unproved: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct VerifiedProof {
    pub id: String,
    pub title: String,
    pub status: Status,
    pub evidence: Option<Grade>,
    pub commit: String,
    pub local: bool,
    pub test_command: Option<String>,
    /// The tests, files and commands that the proof lets fail.
    pub excused: Vec<String>,
    /// What the gate let through.
    pub notes: Vec<String>,
    pub rerun: Option<Replay>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "result", content = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Replay {
    Holds,
    Fails(String),
    /// It failed, but for want of a program or of the uncommitted files that a local proof was made
    /// over; or it holds, but only with a test command that is not the project's.
    Inconclusive(String),
}

impl Verification {
    pub fn exit(&self) -> Exit {
        let fails = |proof: &VerifiedProof| matches!(proof.rerun, Some(Replay::Fails(_)));
        match self.ok {
            true => Exit::Done,
            false if !self.problems.is_empty() || self.proofs.iter().any(fails) => Exit::Tampered,
            false => Exit::Refused,
        }
    }
}

impl Project {
    /// Changes nothing in the project, and needs no lock.
    pub fn verify_proofs(&self, request: &VerifyRequest, sink: &dyn Sink) -> Result<Verification> {
        let repo = Repo::open(&self.root)?;
        let versions = proof::versions(&repo)?;
        // A clone need not have the tracker at all.
        let board = Board::new(
            tracker::open(self, false).and_then(|mut tracker| tracker.load()).unwrap_or_default(),
        );
        let mut vouched = Vec::new();
        let problems =
            proof::audit(&repo, &state_of(&repo), &versions, &mut |found| vouched.push(found))?;
        if repo.is_shallow()
            && (request.rerun || problems.iter().any(|p| matches!(p, Problem::Unvouched(_))))
        {
            return Err(Error::new("this clone is too shallow to hold the proofs' commits")
                .help("run `git fetch --unshallow`"));
        }
        let only = request
            .id
            .as_deref()
            .map(|name| find(name, &vouched, &versions, &board))
            .transpose()?;
        let wanted = |id: &str| only.as_ref().is_none_or(|only| only == id);
        let concerns = |problem: &&Problem| match problem {
            Problem::Ledger(_) => true,
            Problem::Edited(path, _) | Problem::Unvouched(path) => {
                only.as_ref().is_none_or(|id| Proof::path(id) == *path)
            }
        };
        let mut problems: Vec<String> =
            problems.iter().filter(concerns).map(ToString::to_string).collect();
        let mut history: BTreeMap<&str, Vec<&Version>> = BTreeMap::new();
        versions
            .iter()
            .filter(|version| wanted(&version.id))
            .for_each(|version| history.entry(&version.id).or_default().push(version));
        for id in history.keys().filter(|id| !self.root.join(Proof::path(id)).exists()) {
            let still_landed = board.get(id).is_some_and(|bead| bead.has_landed());
            if still_landed || !repo.unstaged_under(&repo.prefix.join(Proof::path(id)))?.is_empty()
            {
                problems.push(format!("the proof {} was removed", Proof::path(id).display()));
            }
        }
        vouched.retain(|found| wanted(&found.proof.id));
        vouched.sort_by(|a, b| a.proof.time.cmp(&b.proof.time));
        for found in &vouched {
            problems.extend(amended(&repo, found, &versions)?);
        }
        let old =
            request.since.as_deref().map(|revision| repo.commit_named(revision)).transpose()?;
        let mut stage = Stage::new(self, &repo, &versions, sink);
        let mut proofs = Vec::new();
        for Vouched { proof, version } in vouched {
            let mut all = history.remove(proof.id.as_str()).unwrap_or_default();
            all.retain(|version| {
                request.rerun
                    && old.as_ref().is_none_or(|old| !repo.is_ancestor(&version.commit, old))
            });
            let allowances = &proof.findings.allowances;
            let approved = proof.approved.iter().map(|why| format!("approved: {why}"));
            let remarks = proof.findings.retirements().into_iter().chain(approved);
            proofs.push(VerifiedProof {
                rerun: if all.is_empty() { None } else { Some(stage.replay_all(&all)?) },
                status: if proof.is_closed() { Status::Closed } else { Status::Pending },
                evidence: proof.is_closed().then(|| proof.grade()),
                commit: version.commit.to_string(),
                local: proof.local,
                excused: allowances
                    .iter()
                    .filter_map(Allowance::excused)
                    .flatten()
                    .cloned()
                    .collect(),
                notes: allowances.iter().map(ToString::to_string).chain(remarks).collect(),
                test_command: proof.commands.test,
                id: proof.id,
                title: proof.title,
            });
        }
        let proved: std::collections::HashSet<_> =
            versions.iter().map(|version| &version.id).collect();
        let unproved = board.iter().filter(|bead| {
            bead.status == Status::Closed && bead.standing.evidence != Some(Grade::Imported)
        });
        let unproved = unproved
            .filter(|bead| wanted(&bead.id) && !proved.contains(&bead.id))
            .map(|bead| bead.id.clone())
            .collect();
        let holds = proofs.iter().all(|proof| matches!(proof.rerun, None | Some(Replay::Holds)));
        let ok = problems.is_empty() && holds && (only.is_none() || !proofs.is_empty());
        Ok(Verification { version: 1, ok, problems, proofs, unproved })
    }
}

fn find(name: &str, vouched: &[Vouched], versions: &[Version], board: &Board) -> Result<String> {
    if versions.iter().any(|version| version.id == name) {
        return Ok(name.to_owned());
    }
    let keyed: Vec<_> =
        vouched.iter().filter(|found| found.proof.key.as_deref() == Some(name)).collect();
    match keyed[..] {
        [found] => Ok(found.proof.id.clone()),
        _ => board.find(name).map(|bead| bead.id.clone()),
    }
}

/// A commit that kept its place and its trailers, but no longer holds the work that was proved.
fn amended(
    repo: &Repo,
    Vouched { proof, version }: &Vouched,
    versions: &[Version],
) -> Result<Option<String>> {
    let in_place = proof.basis == Basis::Work && proof.start == version.parent && !proof.local;
    if !in_place || proof.changes.is_empty() || super::replay::is_squashed(repo, version, versions)?
    {
        return Ok(None);
    }
    let (_, committed) = repo.shown(&version.commit)?;
    let committed: BTreeMap<_, _> =
        committed.iter().map(|change| (change.path.to_string_lossy(), &change.new)).collect();
    let differs = proof
        .changes
        .iter()
        .find(|change| committed.get(&change.path.to_string_lossy()) != Some(&&change.new));
    Ok(differs.map(|change| {
        let (commit, path) =
            (version.commit.short(), text::one_line(&change.path.to_string_lossy()));
        format!(
            "commit {commit} holds another {path} than the one that {} proves",
            Proof::path(&proof.id).display()
        )
    }))
}
