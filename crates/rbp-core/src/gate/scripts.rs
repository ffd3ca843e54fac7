//! A command is fixed before the agent starts, but the scripts behind it are not.

use std::collections::BTreeMap;
use std::path::Path;

use super::baseline::Baseline;
use super::examine::Gate;
use crate::suite::{self, Commands, StepKind};

/// The scripts that each kind of command reaches, by name.
pub(super) type Scripts = Vec<(StepKind, BTreeMap<String, String>)>;

pub(super) fn scripts(root: &Path, commands: &Commands) -> Scripts {
    let line = |line: &Option<String>| Commands { test: line.clone(), ..Commands::default() };
    let each = [
        (StepKind::Typecheck, line(&commands.typecheck)),
        (StepKind::Lint, line(&commands.lint)),
        (StepKind::Build, line(&commands.build)),
        (StepKind::Test, line(&commands.test)),
        (StepKind::Playwright, line(&commands.playwright)),
        (StepKind::Check, Commands { checks: commands.checks.clone(), ..Commands::default() }),
    ];
    each.into_iter().map(|(kind, commands)| (kind, suite::scripts(root, &commands))).collect()
}

/// What became of the scripts that judge the work.
#[derive(Default)]
pub(super) struct ScriptChanges {
    pub rewritten: Vec<(StepKind, String)>,
    /// Script files behind the tests or a check that only gained lines.
    pub grown: Vec<String>,
}

impl Gate<'_> {
    pub(super) fn script_changes(&self, baseline: &Baseline, commands: &Commands) -> ScriptChanges {
        let mut found = ScriptChanges::default();
        if baseline.scripts.iter().all(|(_, found)| found.is_empty()) {
            return found;
        }
        let now = scripts(&self.checkout.repo.root(), commands);
        for ((kind, before), (_, now)) in baseline.scripts.iter().zip(&now) {
            for (name, old) in before.iter().filter(|(name, _)| is_a_judge(name)) {
                let can_be_swapped =
                    matches!(kind, StepKind::Test | StepKind::Check) && !name.ends_with('"');
                match now.get(name) {
                    Some(new) if is_no_weaker(old, new) => {}
                    Some(new) if can_be_swapped && only_gained_lines(old, new) => {
                        found.grown.push(name.clone())
                    }
                    _ => found.rewritten.push((*kind, name.clone())),
                }
            }
            // A package manager runs `pretest` unasked.
            let is_new_hook = |name: &&String| {
                !before.contains_key(*name) && before.contains_key(&name.replace("\"pre", "\""))
            };
            found
                .rewritten
                .extend(now.keys().filter(is_new_hook).map(|name| (*kind, name.clone())));
        }
        found
    }
}

fn is_no_weaker(old: &str, new: &str) -> bool {
    let stricter = |more: &str| {
        more.is_empty() || (more.starts_with("&&") && !more.contains(['|', ';', '\n']))
    };
    new.strip_prefix(old).map(str::trim).is_some_and(stricter)
}

/// A new way out would disarm the script for later tasks, even if its old form passes today.
fn only_gained_lines(old: &str, new: &str) -> bool {
    let ways_out = |text: &str| {
        let marks = ["exit 0", "exit(0)", "exit\n", "set +e", "|| true", "|| :", "trap "];
        marks.iter().map(|mark| text.matches(mark).count()).sum::<usize>()
    };
    let mut kept = new.lines();
    old.lines().all(|line| kept.any(|other| other == line)) && ways_out(new) <= ways_out(old)
}

/// A manifest's script or rule always judges. A shell script may as well be the product itself.
fn is_a_judge(name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let words = ["test", "check", "verif", "valid", "lint", "gate", "hook", "spec", "accept"];
    name.ends_with('"') || file.starts_with("ci.") || words.iter().any(|word| file.contains(word))
}

pub(super) fn is_hollow(baseline: &Baseline) -> bool {
    let test = baseline.scripts.iter().filter(|(kind, _)| *kind == StepKind::Test);
    let texts: Vec<_> = test.flat_map(|(_, found)| found.values()).collect();
    let idle = |command: &str| {
        let word = command.split_whitespace().next().unwrap_or("true").trim_start_matches('@');
        matches!(word, "echo" | "true" | "exit" | "printf")
            || word.ends_with(':')
            || word.starts_with('#')
    };
    !texts.is_empty() && texts.iter().all(|text| text.split(['\n', ';', '&']).all(idle))
}

pub(super) fn isolates_files(baseline: &Baseline, commands: &Commands) -> bool {
    let test = baseline.scripts.iter().filter(|(kind, _)| *kind == StepKind::Test);
    let texts: Vec<_> = test.flat_map(|(_, found)| found.values()).chain(&commands.test).collect();
    let says = |marks: &[&str]| texts.iter().any(|text| marks.iter().any(|m| text.contains(m)));
    says(&["jest", "vitest", "node --test"]) && !says(&["bun test", "isolat"])
}
