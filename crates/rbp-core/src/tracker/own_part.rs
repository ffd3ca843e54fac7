//! What rbp stores in a record beyond bd's own fields.
//!
//! The data is one line of JSON in `design`: every bd release keeps that field, no text of a bead
//! is ever written to it, and `bd update --notes` leaves it alone. A section of `notes` repeats
//! the standing for people, and is never read back.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::edges::OwnEdges;
use super::record::Record;
use super::{Facts, PlanFacts, Standing};
use crate::text;

const VERSION: u32 = 1;
const MARK: &str = "rbp-data: ";

/// Bytes of each text that the notes show. bd 0.4x takes no line over 64 KiB.
const SHOWN: usize = 6_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct OwnPart {
    pub version: u32,
    /// A copy in another record is only text. It also keeps bd 0.4x from merging twin tasks.
    pub id: String,
    /// Counts rbp's saves, so that a rollback shows whatever the clocks say.
    pub revision: u64,
    /// bd has no such status, and `blocked` alone may be a person's hold.
    pub pending: bool,
    /// The whole title, where bd cannot hold it.
    pub title: Option<String>,
    /// The criteria, where bd's text for them would read back differently.
    pub acceptance: Option<Vec<String>>,
    pub edges: OwnEdges,
    pub plan: Option<PlanFacts>,
    pub facts: Facts,
    pub standing: Standing,
    /// Names rbp's section of the notes.
    pub section: Option<String>,
}

impl OwnPart {
    pub fn new(id: &str) -> Self {
        Self { version: VERSION, id: id.to_owned(), ..Self::default() }
    }

    /// rbp's part of `record`, if it has one, and what people wrote around it.
    pub fn split(record: &Record) -> serde_json::Result<(Option<Self>, String)> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
            id: String,
        }
        let mut lines: Vec<_> = record.design.split('\n').collect();
        let found = lines.iter().enumerate().rev().find_map(|(at, line)| {
            let data = line.strip_prefix(MARK)?;
            let header: Header = serde_json::from_str(data).ok()?;
            (header.id == record.id).then_some((at, header.version, data))
        });
        let Some((at, version, data)) = found else { return Ok((None, record.design.clone())) };
        if version > VERSION {
            let message = format!("a newer rbp wrote this record (format {version})");
            return Err(serde::de::Error::custom(message));
        }
        lines.remove(at);
        Ok((Some(serde_json::from_str(data)?), lines.join("\n")))
    }

    /// The `design` field: people's text, then this.
    pub fn join(&self, design: &str) -> serde_json::Result<String> {
        let mut data = serde_json::to_value(self)?;
        let blank = Self { plan: Some(PlanFacts::default()), ..Self::default() };
        drop_defaults(&mut data, &serde_json::to_value(blank)?);
        let gap = if design.is_empty() { "" } else { "\n" };
        Ok(format!("{design}{gap}{MARK}{data}"))
    }

    /// `notes` without rbp's section.
    pub fn peoples_notes(&self, notes: &str) -> String {
        let without = |tag: &String| {
            let (start, end) = fences(tag);
            let (before, rest) = notes.rsplit_once(&start)?;
            let (_, after) = rest.split_once(&end)?;
            Some(match before.strip_suffix("\n\n") {
                Some(before) => format!("{before}{after}"),
                None => format!("{before}{}", after.strip_prefix('\n').unwrap_or(after)),
            })
        };
        self.section.as_ref().and_then(without).unwrap_or_else(|| notes.to_owned())
    }

    /// `notes` followed by the standing. The fences hold a hash of what lies between them, which
    /// that text therefore cannot contain.
    pub fn show_in(&mut self, notes: &str, status: &str) -> String {
        let Standing { reason, account, failure, branch, learned, .. } = &self.standing;
        let mut body = String::new();
        for (label, content) in [
            (status, reason.as_ref()),
            ("Branch", branch.as_ref()),
            ("Verdict", account.as_ref()),
            ("Last refusal", failure.as_ref().filter(|_| failure != account)),
            ("The agent said", learned.as_ref()),
        ] {
            let Some(content) = content else { continue };
            // Indented, it is a code block to bd's Markdown, and cannot pass for a label.
            let lines = text::head(content, SHOWN).lines();
            let lines = lines.map(|line| format!("    {}\n", line.replace(char::is_control, " ")));
            body += &format!("{label}:\n\n{}\n", lines.collect::<String>());
        }
        self.section = (!body.is_empty()).then(|| text::sha256(&body)[..12].to_owned());
        let Some((start, end)) = self.section.as_deref().map(fences) else { return notes.into() };
        let gap = if notes.is_empty() { "" } else { "\n\n" };
        format!("{notes}{gap}{start}\n\n{body}{end}")
    }
}

fn fences(tag: &str) -> (String, String) {
    (format!("[rbp {tag}]"), format!("[end rbp {tag}]"))
}

/// Leaves out what reading puts back, which keeps the line short enough to skim in `bd show`.
fn drop_defaults(value: &mut Value, default: &Value) {
    let (Value::Object(fields), Value::Object(defaults)) = (value, default) else { return };
    fields.retain(|key, value| {
        let Some(default) = defaults.get(key) else { return true };
        // A blank plan still says that the bead is one.
        let keep = !value.is_null() && (value != default || key == "plan");
        drop_defaults(value, default);
        keep
    });
}
