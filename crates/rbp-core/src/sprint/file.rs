//! BMAD's `sprint-status.yaml`: where it is, and what it holds now.

use std::path::{Path, PathBuf};

use crate::config::yaml;
use crate::error::Result;
use crate::files;

/// Where each version of BMAD keeps it, in the order tried.
pub(super) const PLACES: [&str; 6] = [
    "docs/bmm/sprint-status.yaml",
    "docs/bmm/implementation-artifacts/sprint-status.yaml",
    "_bmad/sprint-status.yaml",
    "sprint-status.yaml",
    "_bmad-output/implementation-artifacts/sprint-status.yaml",
    "docs/sprint-artifacts/sprint-status.yaml",
];

/// What makes a BMAD project of one that has no sprint file.
const FOLDERS: [&str; 4] = ["docs/bmm", "docs/bmad", "_bmad", ".bmad-core"];

#[derive(Clone)]
pub(super) struct SprintFile {
    pub path: PathBuf,
    /// Relative to the project.
    pub name: String,
}

impl SprintFile {
    pub fn find(root: &Path) -> Option<Self> {
        PLACES.into_iter().map(|name| Self::at(root, name.into())).find(|it| it.path.is_file())
    }

    /// Where it would be, in a BMAD project that has not planned a sprint.
    pub fn unwritten(root: &Path) -> Option<Self> {
        let folder = FOLDERS.into_iter().find(|folder| root.join(folder).is_dir())?;
        Some(Self::at(root, format!("{folder}/sprint-status.yaml")))
    }

    fn at(root: &Path, name: String) -> Self {
        Self { path: root.join(&name), name }
    }

    /// Empty where the file is gone.
    pub fn text(&self) -> Result<String> {
        match self.path.exists() {
            true => files::read_text(&self.path, yaml::SIZE_LIMIT),
            false => Ok(String::new()),
        }
    }
}
