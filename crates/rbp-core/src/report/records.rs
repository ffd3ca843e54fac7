//! The tracker, the proofs and the events as last read.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::history::History;
use crate::error::Result;
use crate::files;
use crate::git::Repo;
use crate::project::Project;
use crate::proof::{self, Proof, Version};
use crate::run::ActiveRun;
use crate::tracker::{self, Bead, Board, Tracker};

/// However often the page asks, the tracker rests this many times as long as it last took to answer.
const REST: u32 = 10;
const LONGEST_REST: Duration = Duration::from_secs(30);

pub(super) struct Records {
    pub project: Project,
    pub run: Option<ActiveRun>,
    pub board: Board,
    pub history: History,
    /// Why the board may be out of date.
    pub trouble: Option<String>,
    tracker: Box<dyn Tracker>,
    next_load: Instant,
    /// By bead: the hash that the bead names, and what its file holds.
    proofs: HashMap<String, (String, Result<Proof, String>)>,
    repo: OnceCell<Result<Repo>>,
    versions: OnceCell<HashMap<String, Vec<Version>>>,
}

impl Records {
    pub fn open(project: &Project) -> Result<Self> {
        let mut records = Self {
            project: project.clone(),
            run: None,
            board: Board::new(Vec::new()),
            history: History::default(),
            trouble: None,
            tracker: tracker::open(project, false)?,
            next_load: Instant::now(),
            proofs: HashMap::new(),
            repo: OnceCell::new(),
            versions: OnceCell::new(),
        };
        records.load()?;
        records.refresh();
        Ok(records)
    }

    /// A tracker that fails, as it may while an agent is at work, leaves the last board standing.
    pub fn refresh(&mut self) {
        let was_running = self.run.is_some();
        self.run = self.project.state.as_deref().and_then(ActiveRun::find);
        // A run that has just ended must not look stopped with work left.
        if Instant::now() >= self.next_load || was_running != self.run.is_some() {
            self.trouble = self.load().err().map(|error| error.to_string());
        }
        if let Some(state) = &self.project.state {
            self.history.refresh(state);
        }
    }

    fn load(&mut self) -> Result<()> {
        let started = Instant::now();
        let loaded = self.tracker.load_if_changed();
        self.next_load = Instant::now() + (started.elapsed() * REST).min(LONGEST_REST);
        if let Some(beads) = loaded? {
            self.board = Board::new(beads);
            self.versions.take();
        }
        for bead in self.board.iter() {
            // A status that a person changed in the tracker leaves the old standing behind.
            let Some(hash) = bead.standing.proof.as_ref().filter(|_| bead.has_landed()) else {
                self.proofs.remove(&bead.id);
                continue;
            };
            if !matches!(self.proofs.get(&bead.id), Some((known, Ok(_))) if known == hash) {
                let proof = read_proof(&self.project, &bead.id, hash);
                self.proofs.insert(bead.id.clone(), (hash.clone(), proof));
            }
        }
        Ok(())
    }

    pub fn proof(&self, bead: &Bead) -> Option<&Proof> {
        self.proofs.get(&bead.id)?.1.as_ref().ok()
    }

    /// Why the proof that this bead names cannot be shown.
    pub fn doubt(&self, bead: &Bead) -> Option<&String> {
        self.proofs.get(&bead.id)?.1.as_ref().err()
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo.get_or_init(|| Repo::open(&self.project.root)).as_ref().map_err(Clone::clone)
    }

    /// The commits that vouch for this bead, newest first.
    pub fn versions(&self, id: &str) -> &[Version] {
        let by_bead = self.versions.get_or_init(|| {
            let mut by_bead: HashMap<_, Vec<_>> = HashMap::new();
            for version in self.repo().and_then(proof::versions).unwrap_or_default() {
                by_bead.entry(version.id.clone()).or_default().push(version);
            }
            by_bead
        });
        by_bead.get(id).map_or(&[], Vec::as_slice)
    }
}

/// An edited file must not be shown as evidence.
fn read_proof(project: &Project, id: &str, hash: &str) -> Result<Proof, String> {
    let path = Proof::path(id);
    match files::read_if_present(&project.root.join(&path)).map_err(|error| error.to_string())? {
        None => Err(format!("its proof, {}, is not in this checkout", path.display())),
        Some(bytes) if Proof::hash(&bytes) != hash => {
            Err(format!("{} is not the proof that the tracker names", path.display()))
        }
        Some(bytes) => Proof::parse(&bytes, &path).map_err(|error| error.to_string()),
    }
}
