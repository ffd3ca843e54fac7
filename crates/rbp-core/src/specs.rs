//! Finding a spec by the name that a person types.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::error::{Error, OrCannot, Result};
use crate::project::Project;
use crate::text;

impl Project {
    /// `arg` as given, in the project, or in its specs folder, where `.md` may be left off.
    pub fn find_spec(&self, arg: &Path) -> Result<PathBuf> {
        let in_specs = self.specs_folder().join(arg);
        let with_ending = in_specs.with_added_extension("md");
        let places = [arg.to_owned(), self.root.join(arg), in_specs, with_ending];
        // A pipe, as from `<(...)`, is as good as a file.
        if let Some(found) = places.iter().find(|path| path.exists() && !path.is_dir()) {
            return std::path::absolute(found).or_cannot("open", found);
        }
        let specs = self.list_specs().unwrap_or_default();
        let stems = specs.iter().filter_map(|spec| spec.file_stem()?.to_str());
        let folder = &self.settings.paths.specs;
        let help =
            match text::nearest(&arg.file_stem().unwrap_or_default().to_string_lossy(), stems) {
                Some(near) => format!("did you mean {folder}/{near}.md?"),
                None => format!("give the path of a plan, or the name of one in {folder}/"),
            };
        Err(Error::new(format!("spec file not found: {}", arg.display())).help(help))
    }

    /// The Markdown files in the specs folder, by name.
    pub fn list_specs(&self) -> Result<Vec<PathBuf>> {
        markdown_files(&self.specs_folder())
    }

    /// Where specs are looked for: `paths.specs`.
    pub fn specs_folder(&self) -> PathBuf {
        self.root.join(&self.settings.paths.specs)
    }
}

pub(crate) fn markdown_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.or_cannot("read", folder)?,
    };
    let visible =
        entries.flatten().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut files: Vec<_> = visible.map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "md") && file.is_file());
    files.sort();
    Ok(files)
}
