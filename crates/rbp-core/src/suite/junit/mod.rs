//! Reads JUnit XML: bun's, pytest's, and that of any runner through a configured path.

mod clip;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::BufReader;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::Outcome;
use super::findings::{Findings, MAX_MESSAGE};
use crate::error::{Error, Result};

const MAX_DEPTH: usize = 200;

#[derive(Debug)]
pub(super) struct Case {
    /// The suites around it, outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    pub file: String,
    pub outcome: Outcome,
    /// The `message` of its failure, and the text inside.
    pub summary: String,
    pub detail: String,
}

impl Case {
    pub fn message(&self) -> String {
        if self.detail.contains(self.summary.trim()) {
            return self.detail.clone();
        }
        format!("{}\n{}", self.summary, self.detail)
    }
}

/// Hands each test case to `found`. A report that is not whole counts as cut short.
pub(super) fn read(
    path: &Path,
    runner: &str,
    findings: &mut Findings,
    found: &mut dyn FnMut(Case, &mut Findings),
) {
    findings.reported = true;
    if let Err(why) = walk(path, &mut |case| found(case, findings)) {
        findings.cut_short(format!("the JUnit report of {runner} cannot be read whole: {why}"));
    }
}

fn walk(path: &Path, found: &mut dyn FnMut(Case)) -> Result<(), Box<dyn std::error::Error>> {
    let file =
        encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?);
    let clipped = clip::Clipped::new(BufReader::new(file));
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(clipped));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut depth, mut any_suite) = (Vec::new(), 0, false);
    let mut suites: Vec<(String, String)> = Vec::new();
    let (mut case, mut in_failure) = (None::<Case>, false);
    loop {
        buffer.clear();
        let mut text = None;
        match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) => {
                depth += 1;
                if depth > MAX_DEPTH {
                    return Err(format!("it nests deeper than the limit of {MAX_DEPTH}").into());
                }
                any_suite |= tag.name().0.starts_with("testsuite");
                match (tag.name().0, &mut case) {
                    ("testsuite", _) => suites.push((value(&tag, "name"), value(&tag, "file"))),
                    ("testcase", _) => case = Some(start_case(&tag, &suites)),
                    // node writes both for a todo test that fails.
                    ("skipped", Some(case)) if case.outcome == Outcome::Passed => {
                        case.outcome = Outcome::Skipped;
                    }
                    ("failure" | "error", Some(case)) if case.outcome == Outcome::Passed => {
                        (case.outcome, case.summary) = (Outcome::Failed, value(&tag, "message"));
                        in_failure = true;
                    }
                    _ => {}
                }
            }
            Event::End(tag) => {
                (depth, in_failure) = (depth.saturating_sub(1), false);
                match tag.name().0 {
                    "testsuite" => drop(suites.pop()),
                    "testcase" => case.take().into_iter().for_each(&mut *found),
                    _ => {}
                }
            }
            Event::Text(part) if in_failure => text = Some(part.into_inner()),
            Event::CData(part) if in_failure => text = Some(part.into_inner()),
            Event::GeneralRef(name) if in_failure => {
                let entity = format!("&{};", name.into_inner());
                text = quick_xml::escape::unescape(&entity).ok().map(|c| c.into_owned().into());
            }
            Event::Eof if depth > 0 => return Err("it ends in the middle".into()),
            Event::Eof if !any_suite => return Err("it holds no test suite".into()),
            Event::Eof => return Ok(()),
            _ => {}
        }
        if let (Some(text), Some(case)) = (text, &mut case)
            && case.detail.len() < MAX_MESSAGE
        {
            case.detail.push_str(&text);
        }
    }
}

fn start_case(tag: &BytesStart, suites: &[(String, String)]) -> Case {
    let own = value(tag, "file");
    let mut files = std::iter::once(&own).chain(suites.iter().rev().map(|(_, file)| file));
    let not_run = ["notrun", "disabled", "skipped"].contains(&value(tag, "status").as_str());
    Case {
        suites: suites.iter().map(|(name, _)| name.clone()).collect(),
        class: value(tag, "classname"),
        name: value(tag, "name"),
        file: files.find(|file| !file.is_empty()).cloned().unwrap_or_default(),
        outcome: if not_run { Outcome::Skipped } else { Outcome::Passed },
        summary: String::new(),
        detail: String::new(),
    }
}

fn value(tag: &BytesStart, name: &str) -> String {
    let Ok(Some(attribute)) = tag.try_get_attribute(name) else { return String::new() };
    let text = attribute.normalized_value(XmlVersion::Explicit1_0);
    text.unwrap_or(attribute.value).into_owned()
}

/// The report that a project's settings name: a file, a folder of them, or a glob.
pub(super) struct Configured {
    name: String,
    top: PathBuf,
    glob: Option<globset::GlobMatcher>,
    before: BTreeMap<PathBuf, Stamp>,
}

/// The inode and its change time, which unlike the modification time cannot be set back.
type Stamp = (u64, i64, i64);

impl Configured {
    /// Notes what is there already, so that a stale report does not count.
    pub fn before_run(root: &Path, name: &str) -> Result<Self> {
        let is_fixed = |part: &&str| !part.contains(['*', '?', '[', '{']);
        let fixed = name.split('/').take_while(is_fixed).collect::<Vec<_>>().join("/");
        let pattern = name.get(fixed.len()..).unwrap_or_default().trim_start_matches('/');
        let glob = (!pattern.is_empty()).then(|| globset::Glob::new(pattern)).transpose();
        let glob = glob.map_err(|cause| Error::new(format!("verification.junit: {cause}")))?;
        let glob = glob.map(|glob| glob.compile_matcher());
        let mut this =
            Self { name: name.to_owned(), top: root.join(fixed), glob, before: BTreeMap::new() };
        this.before = this.files();
        Ok(this)
    }

    fn files(&self) -> BTreeMap<PathBuf, Stamp> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![self.top.clone()]);
        while let Some(path) = pending.pop() {
            let inner = path.strip_prefix(&self.top).unwrap_or(&path);
            let is_top = path == self.top;
            let Ok(meta) = (if is_top { path.metadata() } else { path.symlink_metadata() }) else {
                continue;
            };
            let wanted = match &self.glob {
                Some(glob) => glob.is_match(inner),
                None => is_top || path.extension().is_some_and(|end| end == "xml"),
            };
            if meta.is_dir() && !inner.ends_with("node_modules") && !inner.ends_with(".git") {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                pending.extend(entries.map(|entry| entry.path()));
            } else if meta.is_file() && wanted {
                found.insert(path, (meta.ino(), meta.ctime(), meta.ctime_nsec()));
            }
        }
        found
    }

    pub fn read(self, findings: &mut Findings) {
        let mut fresh = self.files();
        fresh.retain(|path, stamp| self.before.get(path) != Some(stamp));
        if fresh.is_empty() {
            findings.cut_short(format!("the test command wrote no new report at {}", self.name));
        }
        for path in fresh.keys() {
            read(path, "the test command", findings, &mut any_runner);
        }
    }
}

fn any_runner(case: Case, findings: &mut Findings) {
    let named = [&case.file, &case.class].into_iter().chain(&case.suites);
    let mut named = named.map(|name| findings.root().join(name));
    let file = named.find(|path| path.is_file()).and_then(|path| findings.relative(&path));
    // An outermost suite is often named for the run, with a host or a time in it.
    let inner = case.suites.iter().skip(usize::from(!case.class.is_empty()));
    let mut parts: Vec<&str> = Vec::new();
    for part in file.iter().chain(inner).chain([&case.class]) {
        if !part.is_empty() && *part != case.name && !parts.contains(&part.as_str()) {
            parts.push(part);
        }
    }
    parts.push(&case.name);
    let id = parts.join(" > ");
    findings.test(&id, file, case.outcome, &case.message());
}
