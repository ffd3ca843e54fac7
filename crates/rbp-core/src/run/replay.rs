//! Runs a proof again, from its commit and the one that it started from, in a scratch clone.

mod checks;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use self::checks::{broken_here, judge_again, lost_here, own_command_fails, run_again};
use super::session::{self, Progress};
use super::verify::Replay;
use crate::attempt::Worker;
use crate::checkout::{self, Checkout};
use crate::error::{OrCannot, Result};
use crate::event::Sink;
use crate::gate::Gate;
use crate::git::{Change, Oid, Repo};
use crate::process::interrupt;
use crate::project::Project;
use crate::proof::{Basis, Proof, Version};
use crate::suite::Layout;
use crate::text;
use crate::tracker::Board;

pub(super) struct Stage<'a> {
    project: &'a Project,
    repo: &'a Repo,
    versions: &'a [Version],
    sink: &'a dyn Sink,
    clone: Option<(tempfile::TempDir, crate::gate::Bench)>,
    /// The beads of one phase share their commit and their verdict.
    done: HashMap<String, Replay>,
}

/// What a proof answers for. Its own word for that is not enough: some proof has to answer for each
/// change that its commit makes.
#[derive(Clone, Copy)]
enum Scope<'a> {
    Work,
    /// Another proof in its commit answers for the work.
    Suite,
    SuiteAndLosses,
    /// The same, but each of these proofs may account for a lost test.
    Squash(&'a [Proof]),
}

/// The proof that `version` names, as its commit holds it. A squash merge keeps only the last of each.
fn committed(repo: &Repo, version: &Version) -> Result<Option<Proof>> {
    let path = repo.prefix.join(Proof::path(&version.id));
    let bytes =
        repo.file_at(&version.commit, &path)?.filter(|bytes| Proof::hash(bytes) == version.hash);
    bytes.map(|bytes| Proof::parse(&bytes, &path)).transpose()
}

/// The proofs that landed in the same commit as `version`, its own among them.
fn landed_with<'v>(
    repo: &Repo,
    version: &Version,
    versions: &'v [Version],
) -> Result<Vec<(Proof, &'v Version)>> {
    let mut proofs = Vec::new();
    for other in versions.iter().filter(|other| other.commit == version.commit) {
        proofs.extend(committed(repo, other)?.map(|proof| (proof, other)));
    }
    Ok(proofs)
}

/// The commit holds the work of more than one landing.
pub(super) fn is_squashed(repo: &Repo, version: &Version, versions: &[Version]) -> Result<bool> {
    let together: Vec<_> = versions.iter().filter(|other| other.commit == version.commit).collect();
    let mut landings = BTreeSet::new();
    for other in together.iter().filter(|_| together.len() > 1) {
        landings.insert(committed(repo, other)?.map(|proof| proof.ledger.head));
    }
    Ok(landings.len() > 1)
}

impl<'a> Stage<'a> {
    pub fn new(
        project: &'a Project,
        repo: &'a Repo,
        versions: &'a [Version],
        sink: &'a dyn Sink,
    ) -> Self {
        Self { project, repo, versions, sink, clone: None, done: HashMap::new() }
    }

    /// The first result that does not hold, among one bead's proofs.
    pub fn replay_all(&mut self, versions: &[&Version]) -> Result<Replay> {
        interrupt::install();
        let mut result = Replay::Fails("no commit holds the proof that its trailer names".into());
        for version in versions.iter().rev() {
            let Some(proof) = committed(self.repo, version)? else { continue };
            result = self.replay_once(&proof, version)?;
            if result != Replay::Holds {
                break;
            }
        }
        Ok(result)
    }

    fn replay_once(&mut self, proof: &Proof, version: &Version) -> Result<Replay> {
        let same = text::sha256(format!(
            "{} {:?} {:?} {:?} {:?} {:?}",
            version.commit,
            proof.basis,
            proof.commands,
            proof.findings,
            proof.brief,
            (&proof.start, proof.by_hand, proof.local, &proof.approved, &proof.concerns),
        ));
        if let Some(known) = self.done.get(&same) {
            return Ok(known.clone());
        }
        let squashed = is_squashed(self.repo, version, self.versions)?;
        let result = if proof.basis == Basis::Work && !squashed {
            self.replay(proof, version, Scope::Work)?
        } else {
            let together = landed_with(self.repo, version, self.versions)?;
            match together.iter().find(|(other, _)| other.basis == Basis::Work && !squashed) {
                Some((lead, its)) => match self.replay_once(lead, its)? {
                    Replay::Holds => self.replay(proof, version, Scope::Suite)?,
                    other => other,
                },
                None if squashed => {
                    let all: Vec<_> = together.into_iter().map(|(proof, _)| proof).collect();
                    self.replay(proof, version, Scope::Squash(&all))?
                }
                None => self.replay(proof, version, Scope::SuiteAndLosses)?,
            }
        };
        self.done.insert(same, result.clone());
        Ok(result)
    }

    fn replay(&mut self, proof: &Proof, version: &Version, scope: Scope) -> Result<Replay> {
        let (project, settings) = (self.project, &self.project.settings);
        let (folder, bench) = match self.clone.take() {
            Some((folder, bench)) => (folder, Some(bench)),
            None => (
                tempfile::Builder::new()
                    .prefix("rbp-replay-")
                    .tempdir()
                    .or_cannot("create", &std::env::temp_dir())?,
                None,
            ),
        };
        let clone = self.repo.lend(&folder.path().join("clone"), &version.commit)?;
        checkout::link_ignored(self.repo, &clone, &settings.workspace)?;
        let limit = Duration::from_secs(settings.verification.timeout);
        Worker::default().set_up(&clone, settings.workspace.setup.as_deref(), limit)?;
        let mut bench = bench.unwrap_or_else(|| session::bench(project, &clone, None));
        let python = checkout::own_code_first(&clone.root());
        bench.worker.launcher = python
            .into_iter()
            .flat_map(|path| ["env".to_owned(), format!("PYTHONPATH={path}")])
            .collect();

        let mut commands = proof.commands.clone();
        if project.test_command_forced {
            commands.test = settings.verification.test_command.clone();
        }
        let mut checkout =
            Checkout::open(clone, &session::bookkeeping(project, &Board::default()))?;
        let (layout, observer) = (
            Layout::new(&settings.verification.test_files)?,
            Progress { sink: self.sink, iteration: 0, task: &proof.id },
        );
        let mut gate = Gate {
            checkout: &mut checkout,
            bench: &mut bench,
            layout: &layout,
            observer: &observer,
            runs: 0,
        };
        let parent = self.repo.tree_of(version.parent.as_ref())?;
        let mut guessed = false;
        let (failure, report) = if matches!(scope, Scope::Work) {
            let base = start_of(gate.checkout, proof, version, &parent)?;
            guessed = base.is_none();
            let base = base.map_or_else(|| rebuilt_start(gate.checkout, proof, &parent), Ok)?;
            judge_again(&mut gate, proof, &commands, &base)?
        } else {
            run_again(&mut gate, proof, &commands)?
        };
        let failure = match failure {
            None => broken_here(&mut gate, proof, &commands, &report, version)?,
            found => found,
        };
        let mut lost = |all| lost_here(&mut gate, proof, all, &commands, &report, &parent);
        let (failure, doubt) = match (failure, scope) {
            (None, Scope::SuiteAndLosses) => (lost(std::slice::from_ref(proof))?, None),
            // A squashed branch may hold a person's own commits too.
            (None, Scope::Squash(all)) => (None, lost(all)?),
            (failure, _) => (failure, None),
        };
        let doubt = match (&failure, doubt) {
            (None, None) if !project.test_command_forced => own_command_fails(&mut gate, proof)?,
            (_, doubt) => doubt,
        };
        self.clone = Some((folder, bench));
        let Some(failure) = failure else {
            return Ok(
                doubt.map_or(Replay::Holds, |why| Replay::Inconclusive(crate::event::redact(&why)))
            );
        };
        let failure =
            crate::event::redact(&format!("at commit {}: {failure}", version.commit.short()));
        Ok(if report.steps.iter().any(|step| step.ending.code() == 127) {
            Replay::Inconclusive(format!("{failure} (a program is missing here)"))
        } else if proof.local {
            Replay::Inconclusive(format!("{failure} (the proof was made over uncommitted changes)"))
        } else if guessed {
            Replay::Inconclusive(format!("{failure} (the commits of its work were rewritten)"))
        } else {
            Replay::Fails(failure)
        })
    }
}

/// The tree that the work started from, unless a rebase has parted the person's commits from it.
fn start_of(
    checkout: &Checkout,
    proof: &Proof,
    version: &Version,
    parent: &Oid,
) -> Result<Option<Oid>> {
    if !proof.by_hand {
        return Ok(Some(parent.clone()));
    }
    let repo = &checkout.repo;
    if proof.start.as_ref().is_some_and(|start| !repo.is_ancestor(start, &version.commit)) {
        return Ok(None);
    }
    let start = repo.tree_of(proof.start.as_ref())?;
    let proved: BTreeSet<_> = proof.changes.iter().map(|change| &change.path).collect();
    let mut since = checkout.changes(&start, &repo.head()?.tree)?;
    since.retain(|change| Some(repo.project_path(&change.path)) != proof.brief.plan);
    Ok(since.iter().all(|change| proved.contains(&change.path)).then_some(start))
}

/// `parent` with the person's commits undone. What the proof's own commit did is never taken on trust.
fn rebuilt_start(checkout: &Checkout, proof: &Proof, parent: &Oid) -> Result<Oid> {
    let repo = &checkout.repo;
    let own = checkout.changes(parent, &repo.head()?.tree)?;
    let own: BTreeSet<_> = own.iter().map(|change| &change.path).collect();
    let can_be_undone = |change: &&Change| {
        !own.contains(&change.path)
            && change.old.as_ref().is_none_or(|old| repo.blob(&old.oid).is_ok())
    };
    let undone: Vec<_> = proof.changes.iter().filter(can_be_undone).map(Change::reversed).collect();
    repo.edit_tree(parent, &undone)
}
