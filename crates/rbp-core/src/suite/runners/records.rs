//! The records that rbp's own reporters write for node, jest, vitest, Playwright and pytest.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::suite::Outcome;
use crate::suite::findings::Findings;

/// The reporters cut each text to 4,000 characters, which stays well below this.
const MAX_RECORD: u64 = 256 << 10;

#[derive(Deserialize)]
#[serde(tag = "record", rename_all = "snake_case")]
enum Record {
    Start { runner: String, file: Option<PathBuf> },
    Test { file: PathBuf, name: String, outcome: Outcome, message: String },
    Broken { file: Option<PathBuf>, message: String },
    End,
}

pub(super) fn read(path: &Path, findings: &mut Findings) {
    findings.reported = true;
    let (mut who, mut whole) = ("a test runner".to_owned(), false);
    let root = findings.root().to_owned();
    for record in records(path) {
        match record {
            Record::Start { runner, file } => {
                let file = file.and_then(|file| findings.relative(&file));
                who = file.map_or_else(|| runner.clone(), |file| format!("{runner}, in {file},"));
            }
            Record::Test { file, name, outcome, message } if who == "pytest" => {
                super::pytest::test(&file, &name, outcome, &message, findings);
            }
            Record::Test { file, name, outcome, message } => {
                findings.test_in(&file, &name, outcome, &message);
            }
            Record::Broken { file, message } => findings.broken(file.as_deref(), &root, &message),
            Record::End => whole = true,
        }
    }
    if !whole {
        findings.cut_short(format!("{who} ended before it had reported every test"));
    }
}

/// The records up to the first that cannot be read.
fn records(path: &Path) -> impl Iterator<Item = Record> {
    let mut file = File::open(path).ok().map(BufReader::new);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        file.as_mut()?.take(MAX_RECORD).read_until(b'\n', &mut line).ok()?;
        serde_json::from_slice(&line).ok()
    })
}
