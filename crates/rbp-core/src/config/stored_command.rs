//! `.rbp/test-command`, where the shell scripts kept the test command of the last spec parsed.
//!
//! Their beads do not hold that command, so what they or a person wrote here counts. What rbp wrote
//! here does not: it came from a plan or a setting, and would outlive a change to either.

use std::path::Path;

use crate::error::Result;
use crate::files;

const FILE: &str = ".rbp/test-command";
/// A copy of what rbp last wrote. It lies beside the file, so that a clone has both or neither.
const WRITTEN: &str = ".rbp/test-command.written";
pub(crate) const FILES: [&str; 2] = [FILE, WRITTEN];

const LIMIT: u64 = 1 << 20;
/// What the scripts took for the command when a spec gave it in a fence.
const MISREAD: [&str; 6] = ["", "bash", "sh", "shell", "zsh", "console"];

/// The command, if someone other than rbp put one there.
pub(crate) fn read(root: &Path) -> Result<Option<String>> {
    let text = |name| {
        let file = Some(root.join(name)).filter(|file| file.is_file());
        let text = file.map(|file| files::read_text(&file, LIMIT)).transpose();
        text.map(|text| text.unwrap_or_default().trim().to_owned())
    };
    let command = text(FILE)?;
    Ok((!MISREAD.contains(&command.as_str()) && command != text(WRITTEN)?).then_some(command))
}

pub(crate) fn write(root: &Path, command: &str) -> Result<()> {
    let line = format!("{command}\n");
    FILES.iter().try_for_each(|name| files::replace(&root.join(name), line.as_bytes()))
}
