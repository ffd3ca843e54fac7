//! The [`Tracker`] over either backend: what is cached, when it is read again, and how a save
//! keeps what others wrote meanwhile.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;

use super::backend::{Backend, Change, Outcome, Stamp};
use super::bd::{Bd, Launch};
use super::edges::Removal;
use super::embedded::Embedded;
use super::lines::Lines;
use super::owner::{self, FILE_NAME, Owner};
use super::shelter::Shelter;
use super::{Bead, FOLDER, Tracker, mapping, rollback};
use crate::config::TrackerChoice;
use crate::error::{Error, OrCannot, Result};
use crate::project::Project;

/// How often a save is made again after losing to a write in the same second.
const TRIES: usize = 3;

pub(super) struct Store {
    project: Project,
    launch: Launch,
    folder: PathBuf,
    /// `None` while the project has no tracker.
    backend: Option<Box<dyn Backend>>,
    shelter: Option<Shelter>,
    /// Turns that this process has sheltered and not yet recovered from.
    turns: usize,
    /// Others have written since the shelter was filled, or another process filled it.
    disturbed: bool,
    /// Sheltered beads that could not be put back.
    lost: Vec<String>,
    lines: Lines,
    /// The backend's stamp when `lines` were last known to be current.
    stamp: Option<Stamp>,
    /// `lines` hold what rbp sent to bd, which would hide a write that came during the call.
    assumed: bool,
    /// The caller has not been given what `lines` hold.
    unseen: bool,
    /// Beads that others have changed, as the caller still has them.
    given: HashMap<String, Bead>,
}

impl Store {
    pub fn open(project: &Project, launch: Launch, create: bool) -> Result<Self> {
        let mut store = Self {
            project: project.clone(),
            launch,
            folder: project.root.join(FOLDER),
            backend: None,
            shelter: Shelter::of(project),
            turns: 0,
            disturbed: true,
            lost: Vec::new(),
            lines: Lines::default(),
            stamp: None,
            assumed: false,
            unseen: true,
            given: HashMap::new(),
        };
        // A tracker that an agent removed must not be replaced by a new, empty one.
        let restored = create && store.restore_files()?;
        store.connect(create)?;
        if restored {
            store.restore_records()?;
        }
        Ok(store)
    }

    fn connect(&mut self, create: bool) -> Result<()> {
        let (folder, owner) = owner::locate(&self.project)?;
        let choice = self.project.settings.execution.tracker;
        let wants_bd = match choice {
            TrackerChoice::Auto => owner == Owner::Nobody && self.launch.is_installed(),
            choice => choice == TrackerChoice::Bd,
        };
        let new_or_file = |file: PathBuf| -> Result<Box<dyn Backend>> {
            if create && wants_bd {
                return Ok(Box::new(Bd::init(&self.launch, &self.project, &file)?));
            }
            Ok(Box::new(Embedded { file }))
        };
        self.backend = match owner {
            Owner::Bd(_) if choice == TrackerChoice::Embedded => {
                return Err(Error::new(format!("bd owns {}", folder.display())).help(
                    "rbp never writes behind bd; leave out --tracker embedded (or RBP_TRACKER)",
                ));
            }
            Owner::Bd(engine) => Some(Box::new(Bd::new(&self.launch, &folder, engine)?)),
            Owner::File(file) => Some(new_or_file(file)?),
            Owner::Nobody => create.then(|| new_or_file(folder.join(FILE_NAME))).transpose()?,
        };
        self.folder = folder;
        Ok(())
    }

    fn backend(&self) -> Result<&dyn Backend> {
        self.backend.as_deref().ok_or_else(|| {
            Error::new("this project has no tasks").help("import a plan with spec-to-beads FILE")
        })
    }

    /// Keeps other rbp processes out until dropped. The folder is locked, which leaves no file.
    fn lock(&self) -> Result<File> {
        fs::create_dir_all(&self.folder).or_cannot("create", &self.folder)?;
        let folder = File::open(&self.folder).or_cannot("open", &self.folder)?;
        folder.lock().or_cannot("lock", &self.folder)?;
        Ok(folder)
    }

    fn is_current(&self) -> bool {
        self.stamp.is_some() && self.stamp == self.backend.as_ref().and_then(|b| b.stamp())
    }

    fn refresh(&mut self) -> Result<()> {
        let Some(backend) = &self.backend else { return Ok(()) };
        let before = backend.stamp();
        let text = backend.read()?;
        let stamp = backend.stamp_of_read(before);
        if text.is_empty() && !self.lines.records().is_empty() {
            return Err(Error::new(format!("every task has vanished from {}", backend.name())));
        }
        self.accept(Lines::parse(&text, &backend.name())?, stamp);
        Ok(())
    }

    fn accept(&mut self, lines: Lines, stamp: Option<Stamp>) {
        for (id, line) in self.lines.records() {
            if lines.get(id) != Some(line)
                && !self.given.contains_key(id)
                && let Ok(bead) = read_line(line)
            {
                self.given.insert(id.to_owned(), bead);
            }
        }
        (self.lines, self.stamp, self.assumed, self.unseen) = (lines, stamp, false, true);
        self.disturbed = true;
    }

    fn refresh_if_stale(&mut self) -> Result<()> {
        if self.is_current() { Ok(()) } else { self.refresh() }
    }

    /// Works out each bead's new line, and puts it in `self.lines`.
    fn stage(&mut self, beads: &[Bead], removal: Removal) -> serde_json::Result<Vec<Change>> {
        let mut changes: Vec<Change> = Vec::new();
        let mut places = HashMap::new();
        for bead in beads {
            let old = self.lines.get(&bead.id);
            let merged = match (self.given.get(&bead.id), old) {
                (Some(given), Some(old)) => Some(merge(given, bead, read_line(old)?)),
                _ => None,
            };
            let Some(new) = mapping::write(merged.as_ref().unwrap_or(bead), old, removal)? else {
                continue;
            };
            let old = old.map(str::to_owned);
            self.lines.put(&new)?;
            // Of two lines for one id, bd 0.4x would take the first.
            let at = *places.entry(&bead.id).or_insert(changes.len());
            match changes.get_mut(at) {
                Some(earlier) => earlier.new = new,
                None => changes.push(Change { old, new }),
            }
        }
        Ok(changes)
    }

    fn commit(&mut self, changes: &[Change]) -> Result<Outcome> {
        // Until the write is known to have worked, `lines` are not what the backend holds.
        self.stamp = None;
        let backend = self.backend()?;
        let outcome = backend.write(&self.lines, changes)?;
        if outcome == Outcome::Written {
            (self.stamp, self.assumed) = (backend.stamp(), !backend.is_file());
        }
        Ok(outcome)
    }

    fn restore_files(&self) -> Result<bool> {
        self.shelter.as_ref().map_or(Ok(false), Shelter::restore_files)
    }

    fn restore_records(&mut self) -> Result<()> {
        let Some(shelter) = self.shelter.clone() else { return Ok(()) };
        let _lock = self.lock()?;
        let Some(sheltered) = shelter.records()? else { return Ok(()) };
        let backend = self.backend()?;
        let (before, is_file) = (backend.stamp(), backend.is_file());
        let text = backend.read();
        let stamp = backend.stamp_of_read(before);
        let (found, damaged) = match text.clone().and_then(|t| Lines::parse(&t, &backend.name())) {
            Ok(lines) => (lines, false),
            Err(error) if !is_file => return Err(error),
            Err(_) => {
                let text = text.unwrap_or_default();
                shelter.keep_damaged(&text)?;
                (Lines::salvage(&text), true)
            }
        };
        if !is_file {
            let ids = sheltered.records().into_iter().map(|(id, _)| id);
            let lost = ids.filter(|id| found.is_deleted(id) && !sheltered.is_deleted(id));
            self.lost = lost.map(str::to_owned).collect();
        }
        let (lines, changes) = rollback::mend(&sheltered, found, is_file).map_err(unreadable)?;
        self.accept(lines, stamp);
        if (damaged || !changes.is_empty()) && self.commit(&changes)? == Outcome::Overtaken {
            return Err(overtaken());
        }
        Ok(())
    }
}

impl Tracker for Store {
    fn load(&mut self) -> Result<Vec<Bead>> {
        if self.backend.is_none() {
            self.connect(false)?;
        }
        if self.assumed || !self.is_current() {
            self.refresh()?;
        }
        self.unseen = false;
        self.given.clear();
        self.lines.beads().map_err(unreadable)
    }

    fn load_if_changed(&mut self) -> Result<Option<Vec<Bead>>> {
        if self.unseen || self.assumed || !self.is_current() {
            self.load().map(Some)
        } else {
            Ok(None)
        }
    }

    fn save(&mut self, beads: &[Bead]) -> Result<()> {
        if beads.is_empty() {
            return Ok(());
        }
        let is_file = self.backend()?.is_file();
        let _lock = self.lock()?;
        for _ in 0..TRIES {
            self.refresh_if_stale()?;
            let removal = if is_file { Removal::Possible } else { Removal::Impossible };
            let stamp = self.stamp.take();
            let changes = self.stage(beads, removal).map_err(unreadable)?;
            self.stamp = stamp;
            let outcome =
                if changes.is_empty() { Ok(Outcome::Written) } else { self.commit(&changes) };
            if outcome != Ok(Outcome::Written) {
                self.lines.undo(&changes).map_err(unreadable)?;
            }
            if outcome? == Outcome::Written {
                for bead in beads {
                    if let Some(given) = self.given.get_mut(&bead.id) {
                        given.clone_from(bead);
                    }
                }
                return self.shelter.as_ref().map_or(Ok(()), |shelter| shelter.append(&changes));
            }
        }
        Err(overtaken())
    }

    fn shelter(&mut self) -> Result<()> {
        if self.turns == 0 {
            // A killed run may have left one, which is then the only good copy.
            self.recover()?;
        }
        if let (Some(shelter), Some(_)) = (self.shelter.clone(), &self.backend)
            && self.turns == 0
        {
            let _lock = self.lock()?;
            self.refresh_if_stale()?;
            shelter.fill(&self.lines)?;
            self.disturbed = false;
        }
        self.turns += 1;
        Ok(())
    }

    fn recover(&mut self) -> Result<()> {
        self.turns = self.turns.saturating_sub(1);
        let Some(shelter) = self.shelter.clone().filter(Shelter::is_filled) else { return Ok(()) };
        if shelter.restore_files()? {
            self.stamp = None;
        }
        // The folder may also have a new owner: the agent can have run `bd init`.
        self.connect(false)?;
        if self.disturbed || !self.is_current() {
            self.restore_records()?;
        }
        if self.turns == 0 {
            shelter.empty()?;
        }
        if self.lost.is_empty() {
            return Ok(());
        }
        let lost = std::mem::take(&mut self.lost).join(", ");
        Err(Error::new(format!(
            "{lost} was deleted during a turn, and this bd cannot bring it back"
        ))
        .help("import the plan again, which gives the task a new bead"))
    }

    fn id_prefix(&mut self) -> Result<String> {
        if self.backend()?.is_file() {
            self.refresh_if_stale()?;
        }
        self.backend()?.id_prefix(&self.lines)
    }

    fn is_deleted(&self, id: &str) -> bool {
        self.lines.is_deleted(id)
    }
}

/// `ours`, with the present value of each of people's fields that it left as it was `given`.
fn merge(given: &Bead, ours: &Bead, present: Bead) -> Bead {
    fn pick<T: PartialEq + Clone>(given: &T, ours: &T, present: T) -> T {
        if ours == given { present } else { ours.clone() }
    }
    let notes = match ours.notes.strip_prefix(&given.notes).filter(|_| ours.notes != present.notes)
    {
        Some(added) if given.notes.is_empty() && !added.is_empty() && !present.notes.is_empty() => {
            format!("{}\n{added}", present.notes)
        }
        Some(added) => present.notes + added,
        None => ours.notes.clone(),
    };
    Bead {
        parent: pick(&given.parent, &ours.parent, present.parent),
        title: pick(&given.title, &ours.title, present.title),
        description: pick(&given.description, &ours.description, present.description),
        acceptance: pick(&given.acceptance, &ours.acceptance, present.acceptance),
        priority: pick(&given.priority, &ours.priority, present.priority),
        notes,
        ..ours.clone()
    }
}

fn read_line(line: &str) -> serde_json::Result<Bead> {
    mapping::read(&serde_json::from_str(line)?).map(|(bead, _)| bead)
}

fn unreadable(cause: serde_json::Error) -> Error {
    Error::new(format!("cannot read a record of the tracker: {cause}"))
}

fn overtaken() -> Error {
    Error::new("bd kept someone else's version of a task in place of rbp's")
        .help("something else is writing to the same tasks; stop it and run the command again")
}
