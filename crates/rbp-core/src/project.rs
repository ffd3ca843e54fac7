//! A project: its folder, its settings, and where rbp keeps its own files in it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::{self, Settings, Sources, environment};
use crate::error::{Error, OrCannot, Result};
use crate::files;

/// What the command line says about the project.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// `-C DIR`. Without it, the nearest project at or above the current folder.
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
    /// Where a path on the command line starts from: `-C DIR`, or else the current folder.
    pub(crate) start: PathBuf,
    pub(crate) settings: Settings,
    /// A flag or variable gave the test command, so it outranks the plan's own.
    pub(crate) test_command_forced: bool,
    /// `rbp/` under the git common directory; `None` outside a repository.
    pub(crate) state: Option<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

impl Project {
    pub fn open(options: &Options) -> Result<Self> {
        let root = options.root()?;
        let file = root.join(config::FILE_NAME);
        let mut source = String::new();
        if fs::symlink_metadata(&file).is_ok() {
            source = files::read_text(&file, config::yaml::SIZE_LIMIT)?;
        }
        let mut loaded = config::load(&Sources {
            flags: &options.settings,
            variable: &environment::variable,
            file: &source,
            package: &|| fs::read_to_string(root.join("package.json")).unwrap_or_default(),
            compat: options.compat,
        })?;
        if !loaded.test_command_forced
            && let Some(command) = config::stored_command::read(&root)?
        {
            loaded.settings.verification.test_command = Some(command);
        }
        if file.with_extension("yml").exists() {
            let name = config::FILE_NAME;
            loaded.warnings.push(format!("rbp-config.yml is not read; rename it to {name}"));
        }
        Ok(Self {
            state: root.ancestors().find_map(git_common_dir).map(|git| git.join("rbp")),
            root,
            start: options.dir.clone().unwrap_or_default(),
            settings: loaded.settings,
            test_command_forced: loaded.test_command_forced,
            warnings: loaded.warnings,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What was odd about the settings, such as an unknown key.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// `progress.txt`: where the project's earlier tools kept it, or else out of git's sight.
    pub(crate) fn progress_file(&self) -> PathBuf {
        let scripts = self.root.join(&self.settings.paths.scripts);
        let beside_plans = self.root.join("plans/progress.txt");
        if beside_plans.is_file() {
            beside_plans
        } else if scripts.is_dir() {
            scripts.join("progress.txt")
        } else {
            self.state_folder().join("progress.txt")
        }
    }

    /// For what is kept even outside a repository.
    pub(crate) fn state_folder(&self) -> PathBuf {
        self.state.clone().unwrap_or_else(|| self.root.join(".rbp"))
    }
}

impl Options {
    pub(crate) fn root(&self) -> Result<PathBuf> {
        let dir = self.dir.as_deref().unwrap_or(Path::new("."));
        let start = dir.canonicalize().or_cannot("open", dir)?;
        if !start.is_dir() {
            return Err(Error::new(format!("{} is not a folder", dir.display())));
        }
        if self.dir.is_some() {
            return Ok(start);
        }
        let is_project = |folder: &&Path| {
            let has = |name| folder.join(name).exists();
            // bd keeps files of its own in ~/.beads, which make no project of the home folder.
            let is_home = || environment::path("HOME").is_some_and(|home| home == *folder);
            has(config::FILE_NAME) || has(".git") || (has(".beads") && !is_home())
        };
        Ok(start.ancestors().find(is_project).unwrap_or(&start).to_owned())
    }
}

/// Follows `.git` as git does, since starting git would cost every tool milliseconds. In a linked
/// worktree or a submodule it is a file that names the real folder.
fn git_common_dir(folder: &Path) -> Option<PathBuf> {
    let mut git = folder.join(".git");
    if git.is_file() {
        git = folder.join(fs::read_to_string(&git).ok()?.strip_prefix("gitdir:")?.trim());
    }
    if !git.join("HEAD").exists() {
        return None;
    }
    if let Ok(common) = fs::read_to_string(git.join("commondir")) {
        git.push(common.trim());
    }
    git.canonicalize().ok()
}
