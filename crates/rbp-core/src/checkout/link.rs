//! Giving a second working tree the ignored files that the project needs in order to run.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::config::Workspace;
use crate::error::{OrCannot, Result};
use crate::git::{Index, Repo};

/// Links `workspace.link` from `from` into `to`.
pub(crate) fn link_ignored(from: &Repo, to: &Repo, settings: &Workspace) -> Result<()> {
    let paths = match &settings.link {
        Some(paths) => paths.iter().filter_map(|path| from.repo_path(path)).collect(),
        None => usual_links(from, settings.setup.is_some())?,
    };
    for path in paths {
        let (source, link) = (from.top.join(&path), to.top.join(&path));
        // A folder that holds only ignored files is in no other working tree.
        if let Some(folder) = link.parent().filter(|_| settings.link.is_some()) {
            fs::create_dir_all(folder).or_cannot("create", folder)?;
        }
        let has_place = link.parent().is_some_and(Path::is_dir) && link.symlink_metadata().is_err();
        if has_place && source.exists() {
            let made = if path.ends_with("node_modules") {
                mirror(&source, &link)
            } else {
                symlink(&source, &link)
            };
            made.or_cannot("link", &link)?;
        }
    }
    Ok(())
}

/// Where there is a setup command, installing is its business, and must not reach into the checkout.
fn usual_links(repo: &Repo, has_setup: bool) -> Result<Vec<PathBuf>> {
    let installed =
        |name: &str| !has_setup && matches!(name, "node_modules" | ".venv" | "venv" | "vendor");
    let wanted = |path: &PathBuf| {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        installed(name) || name == ".env" || name.starts_with(".env.")
    };
    let ignored =
        Index::copy(repo)?.ignored_on_disk()?.into_iter().map(|path| path.components().collect());
    let unignored = ["node_modules", ".venv"].map(|name| repo.prefix.join(name));
    Ok(ignored.chain(unignored).filter(wanted).collect())
}

/// Links each package. A workspace's own packages are relative links, and so lead to the new tree's code.
fn mirror(source: &Path, link: &Path) -> std::io::Result<()> {
    fs::create_dir(link)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        let name_text = name.to_string_lossy();
        if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, link.join(&name))?;
        } else if kind.is_dir() && (name_text.starts_with('@') || name_text == ".bin") {
            mirror(&entry.path(), &link.join(&name))?;
        } else if !matches!(&*name_text, ".cache" | ".vite" | ".vite-temp") {
            symlink(entry.path(), link.join(&name))?;
        }
    }
    Ok(())
}

/// A `PYTHONPATH` that puts this tree ahead of an editable install of the checkout, in a Python project.
pub(crate) fn own_code_first(root: &Path) -> Option<String> {
    ["pyproject.toml", "setup.py", "setup.cfg"].iter().find(|name| root.join(name).exists())?;
    let own = [root.join("src"), root.to_owned()].map(|path| path.display().to_string());
    Some(
        own.into_iter()
            .chain(crate::config::environment::variable("PYTHONPATH"))
            .collect::<Vec<_>>()
            .join(":"),
    )
}

/// The variables with which an agent in a second working tree runs that tree's code.
pub(crate) fn own_environment(root: &Path) -> Vec<(String, String)> {
    let python = own_code_first(root).map(|path| ("PYTHONPATH".into(), path));
    // `uv run` would point the checkout's editable install at this tree.
    let shared = root.join(".venv").is_symlink().then(|| ("UV_NO_SYNC".into(), "1".into()));
    python.into_iter().chain(shared).collect()
}
