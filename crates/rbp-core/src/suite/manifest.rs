//! Reads a project's own files for hints. One that is missing or malformed gives none: the runner
//! that needs it will say what is wrong.

use std::path::Path;

use serde_json::Value;

use crate::files;

const MAX_SIZE: u64 = 4 << 20;

pub(super) fn text(path: &Path) -> Option<String> {
    path.is_file().then(|| files::read_text(path, MAX_SIZE).ok())?
}

pub(super) fn json(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

pub(super) fn toml(text: &str) -> Value {
    toml::from_str(text).unwrap_or_default()
}

pub(super) fn json_file(path: &Path) -> Value {
    json(&text(path).unwrap_or_default())
}

pub(super) fn toml_file(path: &Path) -> Value {
    toml(&text(path).unwrap_or_default())
}

/// A rule of a Makefile.
pub(super) struct Rule {
    pub targets: Vec<String>,
    pub prerequisites: Vec<String>,
    pub recipe: Vec<String>,
}

#[derive(Default)]
pub(super) struct Makefile {
    pub name: &'static str,
    pub rules: Vec<Rule>,
    /// Each assignment's variable and value.
    pub variables: Vec<(String, String)>,
}

impl Makefile {
    pub fn read(dir: &Path) -> Option<Self> {
        let mut names = ["GNUmakefile", "Makefile", "makefile"].into_iter();
        let (name, source) = names.find_map(|name| Some((name, text(&dir.join(name))?)))?;
        let mut file = Self { name, ..Self::default() };
        for line in source.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            file.line(line);
        }
        Some(file)
    }

    fn line(&mut self, line: &str) {
        let words = |text: &str| text.split_whitespace().map(String::from).collect();
        if let Some((command, rule)) = line.strip_prefix('\t').zip(self.rules.last_mut()) {
            if !command.trim().is_empty() && !command.trim().starts_with('#') {
                rule.recipe.push(command.trim().to_owned());
            }
            return;
        }
        let line = line.split('#').next().unwrap_or_default();
        let assignment = line.split_once('=').map(|(name, value)| {
            (name.trim_end_matches([':', '?', '+', '!']).trim(), value.trim())
        });
        if let Some((name, value)) = assignment.filter(|(name, _)| !name.contains(':')) {
            let name = name.rsplit(' ').next().unwrap_or(name);
            self.variables.push((name.to_owned(), value.to_owned()));
        } else if let Some((targets, rest)) = line.split_once(':') {
            let (prerequisites, command) = rest.split_once(';').unwrap_or((rest, ""));
            let recipe = Some(command.trim().to_owned()).filter(|command| !command.is_empty());
            self.rules.push(Rule {
                targets: words(targets),
                prerequisites: words(prerequisites.trim_start_matches(':')),
                recipe: recipe.into_iter().collect(),
            });
        }
    }

    pub fn rules_for(&self, target: &str) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.targets.iter().any(|other| other == target))
    }
}
