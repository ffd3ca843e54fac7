//! What a plan leaves once its done-check has turned green: `completed.json`, and a tag.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::journal::Entry;
use super::session::Session;
use crate::config::Grade;
use crate::error::Result;
use crate::event::Event;
use crate::git::Oid;
use crate::plan::Check;
use crate::proof::{self, Proof};
use crate::tracker::{Bead, Status};
use crate::{files, text};

const FILE: &str = "completed.json";

#[derive(Serialize)]
struct Completed<'a> {
    version: u32,
    completed_at: &'a str,
    /// The attempts that the plan and its tasks took.
    iterations: u32,
    /// The ledger's head at the proof.
    trace_sha256: &'a str,
    backlog_sha256: Option<String>,
    plan: &'a str,
    done_check: &'a Check,
    evidence: Grade,
    proof: &'a str,
    commit: &'a Oid,
    tag: &'a str,
    /// What was tested also held uncommitted changes, which the commit lacks.
    local: bool,
}

fn source_of(plan: &Bead) -> Option<&Path> {
    plan.plan.as_ref()?.source.as_deref().map(Path::new)
}

/// Beside the plan's file, and relative to the project as that is.
pub(super) fn file_of(plan: &Bead) -> PathBuf {
    source_of(plan).map_or_else(|| Path::new(".rbp").join(FILE), |file| file.with_file_name(FILE))
}

impl Session<'_> {
    /// Both marks follow from the proof alone, so the run after a kill makes the same ones.
    pub(super) fn mark_completed(&mut self) -> Result<()> {
        for (id, contract) in self.open.contracts.clone() {
            if let Some(plan) = self.board.get(&id).filter(|plan| plan.status == Status::Closed) {
                self.mark(plan, &contract.check)?;
                self.record(Entry::Completed { plan: id })?;
            }
        }
        Ok(())
    }

    fn mark(&self, plan: &Bead, check: &Check) -> Result<()> {
        let (root, repo) = (&self.project.root, &self.checkout.repo);
        let is_its = |version: &proof::Version| Some(&version.hash) == plan.standing.proof.as_ref();
        let version = proof::versions(repo)?.into_iter().find(is_its);
        let proof = Proof::read(root, &plan.id)?.filter(|p| p.commands.checks.contains(check));
        // A plan that a person closed in the tracker has nothing to show.
        let (Some(version), Some(proof)) = (version, proof) else { return Ok(()) };
        let day: String = proof.time.chars().filter(char::is_ascii_digit).take(8).collect();
        let tag = format!("rbp-completed-{day}-{}", version.commit.short());
        repo.set_refs(&[(format!("refs/tags/{tag}"), Some(&version.commit))])?;
        let backlog = source_of(plan).map(|file| files::read_if_present(&root.join(file)));
        let tasks = self.board.descendants(&plan.id).into_iter().chain([plan]);
        let completed = Completed {
            version: 1,
            completed_at: &proof.time,
            iterations: tasks.map(|task| task.standing.attempts).sum(),
            trace_sha256: &proof.ledger.head,
            backlog_sha256: backlog.transpose()?.flatten().map(text::sha256),
            plan: &plan.id,
            done_check: check,
            evidence: proof.grade(),
            proof: &version.hash,
            commit: &version.commit,
            tag: &tag,
            local: proof.local,
        };
        let json = serde_json::to_string_pretty(&completed).map_err(files::unwritable)?;
        files::replace(&root.join(file_of(plan)), format!("{json}\n").as_bytes())?;
        if proof.local {
            self.warn(format!("the plan was tested with uncommitted changes, which {tag} lacks"));
        }
        self.emit(Event::PlanTagged {
            plan_id: plan.id.clone(),
            commit: version.commit.to_string(),
            file: file_of(plan).display().to_string(),
            tag,
        });
        Ok(())
    }
}
