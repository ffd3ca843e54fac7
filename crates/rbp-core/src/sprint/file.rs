//! BMAD's `sprint-status.yaml`: each story's key and status.

use std::path::{Path, PathBuf};

use crate::config::yaml::{self, Entry, Node};
use crate::error::{Error, Result};
use crate::files;

/// Where each version of BMAD keeps it, in the order tried.
pub(super) const PLACES: [&str; 6] = [
    "docs/bmm/sprint-status.yaml",
    "docs/bmm/implementation-artifacts/sprint-status.yaml",
    "_bmad/sprint-status.yaml",
    "sprint-status.yaml",
    "_bmad-output/implementation-artifacts/sprint-status.yaml",
    "docs/sprint-artifacts/sprint-status.yaml",
];

/// In the order in which stories are picked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    InProgress,
    Review,
    ReadyForDev,
    Drafted,
    Backlog,
    Done,
}

const WORDS: [(Stage, &str); 6] = [
    (Stage::InProgress, "in-progress"),
    (Stage::Review, "review"),
    (Stage::ReadyForDev, "ready-for-dev"),
    (Stage::Drafted, "drafted"),
    (Stage::Backlog, "backlog"),
    (Stage::Done, "done"),
];

impl Stage {
    pub fn word(self) -> &'static str {
        WORDS.iter().find(|(stage, _)| *stage == self).map_or("", |(_, word)| word)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Story {
    /// `EPIC-NUMBER`, and perhaps a slug.
    pub key: String,
    pub epic: u32,
    /// Such as `2`, or `2a` for one that was split.
    pub number: String,
    /// As the file spells it.
    pub status: String,
    line: usize,
}

impl Story {
    /// `None` for a status of the team's own, such as `blocked`.
    pub fn stage(&self) -> Option<Stage> {
        let status = self.status.to_lowercase().replace(['_', ' '], "-");
        WORDS.iter().find(|(_, word)| *word == status).map(|(stage, _)| *stage)
    }
}

pub(super) struct SprintFile {
    pub path: PathBuf,
    /// Relative to the project.
    pub name: &'static str,
}

impl SprintFile {
    pub fn find(root: &Path) -> Option<Self> {
        PLACES
            .into_iter()
            .map(|name| Self { path: root.join(name), name })
            .find(|it| it.path.is_file())
    }

    pub fn stories(&self) -> Result<Vec<Story>> {
        stories(&files::read_text(&self.path, yaml::SIZE_LIMIT)?, self.name)
    }

    /// Gives each of these stories its status in the file, and changes nothing else there.
    pub fn store(&self, wanted: &[Story]) -> Result<()> {
        let text = files::read_text(&self.path, yaml::SIZE_LIMIT)?;
        let changed = restate(&text, self.name, wanted)?;
        if changed == text { Ok(()) } else { files::replace(&self.path, changed.as_bytes()) }
    }
}

fn stories(text: &str, name: &str) -> Result<Vec<Story>> {
    fn collect(node: &Node, found: &mut Vec<Story>) {
        let Node::Map(entries) = node else { return };
        for entry in entries {
            found.extend(story(entry));
            collect(&entry.value, found);
        }
    }
    let mut found = Vec::new();
    collect(&yaml::parse(text, name)?, &mut found);
    Ok(found)
}

fn story(Entry { key, line, value }: &Entry) -> Option<Story> {
    let Node::Text(status) = value else { return None };
    let mut parts = key.split('-');
    let epic = parts.next()?.parse().ok()?;
    let number = parts.next().filter(|part| part.starts_with(|c: char| c.is_ascii_digit()))?;
    Some(Story {
        key: key.clone(),
        epic,
        number: number.into(),
        status: status.clone(),
        line: *line,
    })
}

fn restate(text: &str, name: &str, wanted: &[Story]) -> Result<String> {
    let mut lines: Vec<String> = text.split_inclusive('\n').map(String::from).collect();
    for old in stories(text, name)? {
        let differs = |new: &&Story| new.key == old.key && new.status != old.status;
        let Some(new) = wanted.iter().find(differs) else { continue };
        let place = lines.get_mut(old.line - 1).and_then(|line| {
            let after_key = line.find(&old.key)? + old.key.len();
            Some((after_key + line[after_key..].find(&old.status)?, line))
        });
        let Some((start, line)) = place else {
            let error = Error::new(format!("cannot change the status of story {}", old.key));
            return Err(error.at(name, old.line).help("write it on one line, as `KEY: STATUS`"));
        };
        line.replace_range(start..start + old.status.len(), &new.status);
    }
    Ok(lines.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "generated: 2026-01-20\r\ndevelopment_status:\r\n  epic-1: in-progress\r\n  \
        1-1-review-page: 'review'  # review twice\r\n  1-2a: Ready for Dev\r\n  \
        11-1-other: blocked\r\n  epic-1-retrospective: optional\r\n";

    #[test]
    fn only_stories_are_read_and_epic_eleven_is_not_epic_one() {
        let found = stories(FILE, "f").unwrap();
        let found: Vec<_> = found.iter().map(|s| (s.epic, s.number.as_str(), s.stage())).collect();
        assert_eq!(
            found,
            [(1, "1", Some(Stage::Review)), (1, "2a", Some(Stage::ReadyForDev)), (11, "1", None)]
        );
    }

    #[test]
    fn a_new_status_changes_no_other_byte() {
        let mut wanted = stories(FILE, "f").unwrap();
        wanted[0].status = "done".into();
        assert_eq!(restate(FILE, "f", &wanted).unwrap(), FILE.replace("'review'", "'done'"));
    }
}
