//! Applies `rbp-config.yaml` to the settings.

use super::slot::{Slot, Slots};
use super::yaml::{self, Entry, Node};
use super::{FILE_NAME, Settings};
use crate::error::{Error, Result};
use crate::text;

/// Keys of the shell scripts' template that are accepted and have no effect.
pub(super) const INERT: [&str; 3] = ["paths.beads", "hooks.session_start", "hooks.pre_compact"];

const MOST_WARNINGS: usize = 20;

/// Gives a warning for each key that it does not know.
pub(super) fn apply(source: &str, settings: &mut Settings) -> Result<Vec<String>> {
    let mut reader =
        Reader { slots: settings.slots(), warnings: Vec::new(), unknown: 0, emptied: Vec::new() };
    match yaml::parse(source, FILE_NAME)? {
        Node::Empty => {}
        Node::Map(entries) => reader.section("", &entries)?,
        Node::Text(_) | Node::List(_) => {
            let message = format!("{FILE_NAME} must hold sections of `key: value` lines");
            return Err(Error::new(message).at(FILE_NAME, 1));
        }
    }
    if let more @ 1.. = reader.unknown.saturating_sub(MOST_WARNINGS) {
        reader.warnings.push(format!("{FILE_NAME} has {more} more unknown keys"));
    }
    let Reader { warnings, emptied, .. } = reader;
    let steps = &mut settings.verification;
    for key in emptied {
        // The empty command skips a step that would be detected. The tests cannot be skipped.
        *match key.as_str() {
            "verification.typecheck_command" => &mut steps.typecheck_command,
            "verification.lint_command" => &mut steps.lint_command,
            "verification.build_command" => &mut steps.build_command,
            "verification.playwright_command" => &mut steps.playwright_command,
            _ => continue,
        } = Some(String::new());
    }
    Ok(warnings)
}

struct Reader<'a> {
    slots: Vec<Slot<'a>>,
    warnings: Vec<String>,
    unknown: usize,
    /// Keys that were given as `""`.
    emptied: Vec<String>,
}

impl Reader<'_> {
    fn section(&mut self, prefix: &str, entries: &[Entry]) -> Result<()> {
        for Entry { key, line, value } in entries {
            let key = [prefix, key].concat();
            let wrong = |problem: &str| Error::new(format!("{key} {problem}")).at(FILE_NAME, *line);
            let blank = match value {
                Node::Text(text) => text.trim().is_empty(),
                other => *other == Node::Empty,
            };
            if let Some(slot) = self.slots.iter_mut().find(|slot| slot.key == key) {
                if !blank {
                    slot.set(value).map_err(|problem| wrong(&problem))?;
                } else if *value != Node::Empty {
                    self.emptied.push(key);
                }
                continue;
            }
            let inside = format!("{key}.");
            let first_inside = self.keys().find(|known| known.starts_with(&inside));
            match (first_inside, value) {
                (Some(_), Node::Map(entries)) => self.section(&inside, entries)?,
                (Some(_), _) if blank => {}
                (Some(known), _) => {
                    let example = known.trim_start_matches(&inside);
                    let help =
                        format!("put its keys on indented lines below it, as `{example}: VALUE`");
                    return Err(wrong("is a section, and takes no value of its own").help(help));
                }
                (None, _) if INERT.contains(&key.as_str()) => {}
                (None, _) => self.warn(&key, *line),
            }
        }
        Ok(())
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        self.slots.iter().map(|slot| slot.key.as_str()).chain(INERT)
    }

    fn warn(&mut self, key: &str, line: usize) {
        self.unknown += 1;
        if self.unknown <= MOST_WARNINGS {
            let key = text::head(key, 80);
            let hint = self.nearest(key).map(|near| format!("; did you mean {near}?"));
            let hint = hint.unwrap_or_default();
            self.warnings.push(format!("{FILE_NAME}:{line}: unknown key {key} is ignored{hint}"));
        }
    }

    /// The same name in another section, or else a like name in the same one.
    fn nearest(&self, key: &str) -> Option<String> {
        let (prefix, name) = key.split_at(key.rfind('.').map_or(0, |dot| dot + 1));
        let name = name.to_lowercase().replace(['-', ' '], "_");
        let siblings =
            || self.keys().filter_map(|known| known.strip_prefix(prefix)?.split('.').next());
        let moved = self.keys().find(|known| known.rsplit('.').next() == Some(&name));
        match moved {
            Some(known) if !siblings().any(|sibling| sibling == name) => Some(known.to_owned()),
            _ => text::nearest(&name, siblings()).map(|near| [prefix, near].concat()),
        }
    }
}
