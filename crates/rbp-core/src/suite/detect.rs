//! The commands that a project's own files imply.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Commands;
use super::layout::{is_js, is_test_name};
use super::manifest::{self, Makefile};
use crate::text::shell_quote;

/// How many entries the search for test files looks at, nearest the top first.
const MAX_ENTRIES: usize = 5000;
const NOT_SEARCHED: [&str; 8] =
    ["node_modules", "target", "vendor", "venv", "dist", "build", "__pycache__", "fixtures"];

/// Starts no process. A project in several languages gets each one's test command, joined so that
/// all of them run.
pub(crate) fn detect(root: &Path) -> Commands {
    let text = manifest::text(&root.join("package.json")).unwrap_or_default();
    let mut package = manifest::json(&text);
    if package.is_null() && text.contains("\"test\"") {
        // A slip in the file is not a lack of tests. bun reads past it, and npm names the line.
        package = serde_json::json!({ "scripts": { "test": "unreadable" } });
    }
    let project = Project { root, package };
    let typecheck = ["typecheck", "type-check", "check-types", "check:types"];
    Commands {
        typecheck: typecheck.into_iter().find_map(|name| project.run_script(name)),
        test: project.test(),
        playwright: project.playwright(),
        ..Commands::default()
    }
}

/// The command that builds the project from nothing, where its manifest implies one.
pub(crate) fn detect_build(root: &Path) -> Option<String> {
    let package = manifest::json(&manifest::text(&root.join("package.json")).unwrap_or_default());
    let project = Project { root, package };
    let compiled = [("Cargo.toml", "cargo build --workspace"), ("go.mod", "go build ./...")];
    let compiled = compiled.into_iter().find(|(manifest, _)| project.has(&[manifest]));
    project.run_script("build").or(compiled.map(|(_, line)| line.to_owned()))
}

struct Project<'a> {
    root: &'a Path,
    package: Value,
}

impl Project<'_> {
    fn has(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.root.join(name).exists())
    }

    fn depends_on(&self, name: &str) -> bool {
        let lists = ["dependencies", "devDependencies"];
        lists.iter().any(|list| self.package[list].get(name).is_some())
    }

    fn manager(&self) -> &str {
        let declared = self.package["packageManager"].as_str().and_then(|m| m.split('@').next());
        match declared {
            Some(name @ ("npm" | "pnpm" | "yarn" | "bun")) => name,
            _ if self.has(&["bun.lock", "bun.lockb"]) => "bun",
            _ if self.has(&["pnpm-lock.yaml"]) => "pnpm",
            _ if self.has(&["yarn.lock"]) => "yarn",
            _ if self.has(&["package-lock.json"]) => "npm",
            _ if self.has(&["bunfig.toml"]) || self.depends_on("@types/bun") => "bun",
            _ if self.script("test").is_some_and(|line| line.starts_with("bun ")) => "bun",
            _ => "npm",
        }
    }

    fn script(&self, name: &str) -> Option<&str> {
        let line = self.package["scripts"][name].as_str()?.trim();
        (!line.is_empty() && !line.contains("no test specified")).then_some(line)
    }

    fn run_script(&self, name: &str) -> Option<String> {
        self.script(name)?;
        Some(match (self.manager(), name) {
            // `bun test` is bun's own runner, not the script.
            (manager, "test") if manager != "bun" => format!("{manager} test"),
            (manager, _) => format!("{manager} run {}", shell_quote(name)),
        })
    }

    /// Runs an installed package's program, and never downloads one.
    fn exec(&self, line: &str) -> String {
        match self.manager() {
            "bun" => format!("bun run {line}"),
            "pnpm" => format!("pnpm exec {line}"),
            "yarn" => format!("yarn {line}"),
            _ => format!("npx --no-install {line}"),
        }
    }

    fn test(&self) -> Option<String> {
        let mut found = Vec::from_iter(self.run_script("test"));
        let has_script = !found.is_empty();
        if self.has(&["Cargo.toml"]) {
            let is_workspace =
                manifest::toml_file(&self.root.join("Cargo.toml"))["workspace"].is_object();
            found.push(if is_workspace { "cargo test --workspace" } else { "cargo test" }.into());
        }
        if self.has(&["go.mod"]) {
            found.push("go test ./...".into());
        }
        // A test script speaks for the whole project if it starts these itself.
        let script = self.script("test").unwrap_or_default();
        found.retain(|line| {
            !["cargo ", "go "].iter().any(|tool| line.starts_with(tool) && has_word(script, tool))
        });
        let has_python = self.has(&["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"]);
        let make = Makefile::read(self.root).filter(|file| file.rules_for("test").next().is_some());
        let wants_pytest = self.configures_pytest();
        if !has_script && make.is_some() && (found.is_empty() || wants_pytest) {
            return Some("make test".into());
        }
        let files = if found.is_empty() || has_python { test_files(self.root) } else { Vec::new() };
        let is_python = |file: &PathBuf| file.extension().is_some_and(|end| end == "py");
        if (wants_pytest || files.iter().any(is_python)) && !script.contains("pytest") {
            found.push(self.pytest());
        }
        if found.is_empty() {
            found.extend(self.without_script(&files));
        }
        match found.as_slice() {
            [] | [_] => found.pop(),
            all => Some(format!("ok=0; {} || ok=1; exit $ok", all.join(" || ok=1; "))),
        }
    }

    fn configures_pytest(&self) -> bool {
        let sections = [
            ("pyproject.toml", "[tool.pytest"),
            ("setup.cfg", "[tool:pytest]"),
            ("tox.ini", "[pytest]"),
        ];
        let has_section = |(file, section)| {
            manifest::text(&self.root.join(file)).is_some_and(|text| text.contains(section))
        };
        self.has(&["pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"])
            || sections.into_iter().any(has_section)
    }

    fn pytest(&self) -> String {
        let venv = [".venv/bin/python", "venv/bin/python"].into_iter().find(|p| self.has(&[p]));
        let python = match venv {
            _ if self.has(&["uv.lock"]) => "uv run python",
            Some(python) => python,
            None if self.has(&["poetry.lock"]) => "poetry run python",
            None => "python3",
        };
        format!("{python} -m pytest")
    }

    /// JavaScript tests with no script to run them.
    fn without_script(&self, files: &[PathBuf]) -> Option<String> {
        if self.depends_on("vitest") {
            return Some(self.exec("vitest run"));
        } else if self.depends_on("jest") {
            return Some(self.exec("jest"));
        }
        let files = files.iter().filter(|file| is_js(&file.to_string_lossy()));
        let imported = files.take(20).filter_map(|file| manifest::text(file)).find_map(|source| {
            let runners = [("bun:test", "bun test"), ("node:test", "node --test")];
            runners.into_iter().find(|(module, _)| source.contains(module))
        });
        let uses_bun = self.manager() == "bun" || self.depends_on("bun-types");
        imported.map(|(_, line)| line).or(uses_bun.then_some("bun test")).map(String::from)
    }

    fn playwright(&self) -> Option<String> {
        let ends = ["ts", "js", "mts", "mjs", "cts", "cjs"];
        let configured = ends.iter().any(|end| self.has(&[&format!("playwright.config.{end}")]));
        let is_plain_run = |name: &&str| {
            self.script(name)
                .is_some_and(|line| line.contains("playwright test") && !line.contains("--ui"))
        };
        let script = ["test:e2e", "e2e", "test:playwright"].into_iter().find(is_plain_run);
        let installed = configured || self.depends_on("@playwright/test");
        script
            .and_then(|name| self.run_script(name))
            .or_else(|| installed.then(|| self.exec("playwright test")))
    }
}

fn has_word(line: &str, word: &str) -> bool {
    line.split_whitespace().any(|other| other == word.trim())
}

fn test_files(root: &Path) -> Vec<PathBuf> {
    let (mut found, mut pending, mut seen) = (Vec::new(), VecDeque::from([root.to_owned()]), 0);
    while let Some(folder) = pending.pop_front().filter(|_| seen < MAX_ENTRIES) {
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries.take(MAX_ENTRIES).collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        seen += entries.len();
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let for_node = folder.ends_with("test") && is_js(&name);
                found.extend((is_test_name(&name) || for_node).then(|| entry.path()));
            } else if !name.starts_with('.') && !NOT_SEARCHED.contains(&name.as_str()) {
                pending.push_back(entry.path());
            }
        }
    }
    found
}
