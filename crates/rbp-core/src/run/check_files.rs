//! Which of the project's files a check runs, since whoever rewrites those decides its answer.

use std::path::{Path, PathBuf};

use super::session::Session;
use crate::checkout::Protection;
use crate::config::Pick;
use crate::plan::{Check, Probe};
use crate::suite::{self, Commands, FileKind};
use crate::tracker::Status;

/// Programs that run the first file that they are given.
const INTERPRETERS: [&str; 16] = [
    "sh", "bash", "zsh", "dash", "source", ".", "python", "pytest", "node", "bun", "deno", "tsx",
    "ruby", "perl", "php", "pwsh",
];

pub(super) fn only(check: &Check) -> Commands {
    Commands { checks: vec![check.clone()], ..Commands::default() }
}

/// Stricter than the gate's reading of a name, because such a file cannot be edited at all.
pub(super) fn is_named_as_check(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file).to_lowercase();
    let first = name.split(|c: char| !c.is_alphanumeric()).find(|word| *word != "run");
    let words = ["check", "verify", "test", "accept", "acceptance", "done"];
    first.is_some_and(|word| words.contains(&word.trim_end_matches('s')))
}

impl Session<'_> {
    /// Programs such as `check.py` behind the checks of the tasks at hand. The gate itself watches
    /// shell scripts and test files.
    pub(super) fn check_programs(&self) -> Vec<(PathBuf, Protection)> {
        let (root, mut all) = (&self.project.root, Vec::new());
        let may_be_picked = self.project.settings.execution.pick == Pick::Agent;
        for bead in self.board.iter() {
            let at_hand =
                bead.status == Status::InProgress || may_be_picked && bead.status == Status::Open;
            let Some(check) = bead.facts.check.as_ref().filter(|_| at_hand) else { continue };
            let lineage = [self.board.ancestors(&bead.id), vec![bead]].concat();
            let named =
                lineage.iter().flat_map(|own| own.facts.files.iter().chain(&own.facts.tests));
            let mut files = files_run(root, check, &|_| false);
            files.retain(|file| {
                is_named_as_check(file)
                    && self.layout.kind(file) != FileKind::Test
                    && !named.clone().any(|own| own == file)
                    && !suite::scripts(root, &only(check)).contains_key(file)
            });
            all.extend(files.into_iter().map(|file| (root.join(file), Protection::Fixed)));
        }
        all
    }
}

/// The project's files that the check's own words run. A file that it only reads is the work.
pub(super) fn files_run(root: &Path, check: &Check, is_test: &dyn Fn(&str) -> bool) -> Vec<String> {
    let (line, mut dir) = match check {
        Check::Shell(line) => (line.clone(), root.to_owned()),
        Check::Probe(Probe::CommandExit { target, cwd, .. }) => {
            // A word of the target may be one path with spaces, or a whole line for `sh -c`.
            let dir = root.join(cwd.as_deref().unwrap_or("."));
            let word =
                |w: &String| if dir.join(w).is_file() { w.replace(' ', "\0") } else { w.clone() };
            (target.iter().map(word).collect::<Vec<_>>().join(" "), dir)
        }
        Check::Probe(_) => return Vec::new(),
    };
    let mut found = Vec::new();
    for command in line.split(['\n', ';', '&', '|', '(', ')']) {
        let words =
            command.split_whitespace().map(|w| w.trim_matches(['"', '\'']).replace('\0', " "));
        let words: Vec<String> = words.collect();
        if let [cd, folder] = &words[..]
            && cd == "cd"
        {
            dir.push(folder);
        }
        let (mut runs_next, mut has_runner) = (true, false);
        for word in &words {
            let file = dir.join(word).canonicalize().ok().filter(|file| file.is_file());
            let file =
                file.and_then(|file| Some(file.strip_prefix(root).ok()?.to_str()?.to_owned()));
            let program = word.rsplit('/').next().unwrap_or(word);
            let program = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            if word == "." || INTERPRETERS.contains(&program) {
                (runs_next, has_runner) = (true, true);
            } else if let Some(file) = file {
                found.extend((runs_next || is_test(&file)).then_some(file));
                runs_next = false;
            } else if word == "-c" {
                has_runner = false;
            } else if !has_runner && !word.contains('=') && !["env", "exec"].contains(&program) {
                runs_next = false;
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkout_is_not_a_check() {
        assert!(["check.py", "ci/verify_cart.js", "run-tests"].into_iter().all(is_named_as_check));
        assert!(
            !["checkout.py", "spell_check.js", "check/a.py"].into_iter().any(is_named_as_check)
        );
    }

    #[test]
    fn a_check_runs_its_scripts_and_only_reads_their_arguments() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in ["ok.sh", "out.txt", "sub/ok.py", "tests/a.py", "my ok.sh"] {
            crate::files::replace(&root.join(file), b"").unwrap();
        }
        let run = |check| files_run(&root, &check, &|file| file.starts_with("tests/"));
        for (line, expected) in [
            ("sh -e ok.sh out.txt", &["ok.sh"][..]),
            ("CI=1 ./ok.sh && grep -q x out.txt", &["ok.sh"]),
            ("cd sub && uv run python3.12 ok.py", &["sub/ok.py"]),
            ("sh -c 'grep -e x out.txt'", &[]),
            ("npx mocha tests/a.py", &["tests/a.py"]),
            ("test -s out.txt", &[]),
        ] {
            assert_eq!(run(Check::Shell(line.into())), expected, "{line}");
        }
        let (target, cwd) = (vec!["bash".into(), "../my ok.sh".into()], Some("sub".into()));
        let probe = Probe::CommandExit { target, expect: 0, cwd, timeout_secs: None };
        assert_eq!(run(Check::Probe(probe)), ["my ok.sh"]);
    }
}
