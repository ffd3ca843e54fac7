//! Adding whole lines to a file that other processes write and follow.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use crate::error::{OrCannot, Result};

/// Appends JSON lines to a file that only its owner may read.
pub(super) fn private(path: &Path, lines: &str) -> Result<()> {
    let write = || {
        let file = open(path, 0o600)?;
        if file.metadata()?.permissions().mode() & 0o077 != 0 {
            file.set_permissions(fs::Permissions::from_mode(0o600))?;
        }
        add(&file, lines, String::new)
    };
    write().or_cannot("write", path)
}

/// Appends to a log, which starts with `header` if it is new.
pub(super) fn log(path: &Path, lines: &str, header: impl FnOnce() -> String) -> Result<()> {
    open(path, 0o666).and_then(|file| add(&file, lines, header)).or_cannot("write", path)
}

fn open(path: &Path, mode: u32) -> io::Result<File> {
    let open = || OpenOptions::new().read(true).append(true).create(true).mode(mode).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| open())
        }
        (other, _) => other,
    }
}

fn add(mut file: &File, lines: &str, header: impl FnOnce() -> String) -> io::Result<()> {
    // Some network file systems have no locks; one appending write is still the best there is.
    let _ = file.lock();
    let length = file.metadata()?.len();
    let mut last = [b'\n'];
    let mut bytes = match length.checked_sub(1) {
        None => header(),
        // A writer that was killed may have left half a line, which must not spoil this one.
        Some(end) if file.read_at(&mut last, end).is_ok() && last != [b'\n'] => "\n".into(),
        Some(_) => String::new(),
    };
    bytes.extend([lines, "\n"]);
    file.write_all(bytes.as_bytes())
}
