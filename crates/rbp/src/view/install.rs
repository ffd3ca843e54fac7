//! What `rbp-install` did, a file a line.

use rbp_core::{FileAction, FileChange, InstallOptions};

pub fn text(files: &[FileChange], options: &InstallOptions) -> String {
    let changed =
        |file: &FileChange| !matches!(file.action, FileAction::Unchanged | FileAction::Kept);
    let last = match (files.iter().any(changed), options.uninstall) {
        (true, _) if options.dry_run => "This was a dry run: nothing was changed.",
        (true, false) => "Installed. Check the project with rbp-validate.",
        (true, true) => "Uninstalled. Tasks, proofs and progress.txt are kept.",
        (false, false) => "Already up to date.",
        (false, true) => "Nothing to remove.",
    };
    let shown = files.iter().filter(|file| file.action != FileAction::Unchanged);
    shown.map(line).chain([last.to_owned()]).collect::<Vec<_>>().join("\n")
}

fn line(file: &FileChange) -> String {
    let note = match (file.action, &file.backup) {
        (FileAction::Kept, _) => " (yours)".to_owned(),
        (FileAction::Restored, Some(backup)) => format!(" (from {backup})"),
        (_, Some(backup)) => format!(" (the old one is {backup})"),
        (_, None) => String::new(),
    };
    format!("{:<9}{}{note}", format!("{:?}", file.action).to_lowercase(), file.path)
}
