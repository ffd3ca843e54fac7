//! Checks given as data. An error here is a failed check, not a failed run.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::{Error, OrCannot, Result};
use crate::files;
use crate::process::Program;

const MAX_SEARCHED: u64 = 16 << 20;

pub(super) fn command(root: &Path, words: &[String], cwd: Option<&str>) -> Result<Program> {
    let dir = root.join(cwd.unwrap_or("."));
    if words.is_empty() {
        return Err(Error::new("this check names no command"));
    }
    if !dir.is_dir() {
        return Err(Error::new(format!("there is no folder {}", cwd.unwrap_or("."))));
    }
    // Through `exec`, a missing program is exit 127 and the words stay words.
    Ok(Program::shell(r#"exec "$@""#).arg("sh").args(words).dir(&dir))
}

pub(super) fn file_sha256(root: &Path, target: &str, expect: &str) -> Result<()> {
    let name = Path::new(target);
    let mut file = BufReader::new(File::open(existing(root, target)?).or_cannot("read", name)?);
    let mut hasher = Sha256::new();
    while let bytes @ [_, ..] = file.fill_buf().or_cannot("read", name)? {
        hasher.update(bytes);
        let count = bytes.len();
        file.consume(count);
    }
    let found: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    if found.eq_ignore_ascii_case(expect.trim()) {
        return Ok(());
    }
    Err(Error::new(format!("{target} has the SHA-256 {found}")))
}

pub(super) fn regex_in_file(root: &Path, target: &str, pattern: &str) -> Result<()> {
    let regex = regex::RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
    let regex = regex.map_err(|cause| Error::new(cause.to_string()))?;
    if regex.is_match(&files::read_text(&existing(root, target)?, MAX_SEARCHED)?) {
        return Ok(());
    }
    Err(Error::new(format!("nothing in {target} matches {pattern}")))
}

/// Only a regular file will do: a pipe or a device would never end.
fn existing(root: &Path, target: &str) -> Result<PathBuf> {
    let path = root.join(target);
    if path.is_file() { Ok(path) } else { Err(Error::new(format!("there is no file {target}"))) }
}
