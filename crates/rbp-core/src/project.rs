//! A project: its folder, its settings, and where rbp keeps its own files in it.

use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::error::{OrCannot, Result};

/// What the command line says about the project.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// `-C DIR`, or else the current folder.
    pub dir: Option<PathBuf>,
    /// Use the shell scripts' defaults.
    pub compat: bool,
    /// Flags, as a dotted config key and its value. They outrank every other source.
    pub settings: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Project {
    /// Absolute. It may lie below the top of its git repository.
    pub(crate) root: PathBuf,
    pub(crate) settings: Settings,
    /// A flag or variable gave the test command, so it outranks the plan's own.
    pub(crate) test_command_forced: bool,
    pub(crate) compat: bool,
    /// `rbp/` under the git common directory; `None` outside a repository.
    pub(crate) state: Option<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

impl Project {
    pub fn open(options: &Options) -> Result<Self> {
        let dir = options.dir.as_deref().unwrap_or(Path::new("."));
        let root = dir.canonicalize().or_cannot("open", dir)?;
        Ok(Self {
            state: root.join(".git").is_dir().then(|| root.join(".git/rbp")),
            root,
            settings: Settings::default(),
            test_command_forced: false,
            compat: options.compat,
            warnings: Vec::new(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What was odd about the settings, such as an unknown key.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
