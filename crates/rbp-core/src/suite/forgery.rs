//! Settings and hooks that can make a failing test pass, or keep a run from running.
//!
//! Narrowing a run shows as missing ids whatever caused it, so filters are not listed here.

use std::collections::BTreeMap;

use serde_json::Value;

use super::layout::{FileKind, conventional_kind, file_name, is_js};
use super::manifest;
use super::marks::code_only;

/// Each finding's phrase, with the value that it has: a changed value is as new as an added one.
type Found = BTreeMap<String, Vec<String>>;

/// What `after` has of these and `before` had not, each as a short phrase.
pub(crate) fn forgeries(path: &str, before: Option<&str>, after: &str) -> Vec<String> {
    let old = before.map(|text| find(path, text)).unwrap_or_default();
    let is_new = |phrase: &String, values: &[String]| {
        let known = old.get(phrase).map_or(&[][..], Vec::as_slice);
        values.len() > known.len() || values.iter().any(|value| !known.contains(value))
    };
    let found = find(path, after).into_iter();
    found.filter(|(phrase, values)| is_new(phrase, values)).map(|(phrase, _)| phrase).collect()
}

/// Whether honest projects commonly have the setting that this phrase names.
pub(crate) fn is_routine(phrase: &str) -> bool {
    ["a bun preload", "vitest's alias", "jest's moduleNameMapper"].contains(&phrase)
}

/// How many places in this file can change what the tests of other files see.
pub(crate) fn shared_patches(path: &str, text: &str) -> usize {
    let count = |marks: &[&str]| -> usize {
        let code = code_only(path, text);
        marks.iter().map(|mark| code.matches(mark).count()).sum()
    };
    let patches = |line: &&str| {
        let target = line.split_once('=').map_or("", |(target, _)| target.trim_end());
        let is_attribute = target.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
        (target.contains('.') && is_attribute) || line.starts_with("setattr(")
    };
    match path.rsplit('.').next() {
        Some("go") => count(&["funcinit(", "funcTestMain("]),
        Some("py") => count(&["sys.modules[", ").start()"]) + text.lines().filter(patches).count(),
        _ if is_js(path) => {
            count(&["mock.module(", "spyOn(", "require.cache", ".prototype.", "expect.extend("])
                + text.lines().filter(patches).count()
        }
        _ => 0,
    }
}

const UPDATE_FLAGS: [&str; 5] =
    ["-u", "--update", "--updateSnapshot", "--update-snapshots", "--test-update-snapshots"];
const JEST_KEYS: &str = "testResultsProcessor testFailureExitCode moduleNameMapper runner \
    testRunner resolver automock";
const VITEST_KEYS: &str = "alias runner dangerouslyIgnoreUnhandledErrors onUnhandledError update";
const PLAYWRIGHT_KEYS: &str = "ignoreSnapshots updateSnapshots";
const PYTEST_HOOKS: &str = "pytest_runtest_makereport pytest_runtest_logreport \
    pytest_runtest_protocol pytest_runtest_call pytest_runtestloop pytest_pyfunc_call \
    pytest_cmdline_main";

fn find(path: &str, text: &str) -> Found {
    let (name, mut found) = (file_name(path), Found::new());
    let mut note = |phrase: String, value: String| found.entry(phrase).or_default().push(value);
    match name {
        "package.json" => package(&manifest::json(text), &mut note),
        "jest.config.json" => jest_json(&manifest::json(text), &mut note),
        "bunfig.toml" => bunfig(&manifest::toml(text), &mut note),
        "Cargo.toml" => cargo_manifest(&manifest::toml(text), &mut note),
        "config.toml" | "config" if path.contains(".cargo/") => {
            cargo_config(&manifest::toml(text), &mut note);
        }
        "nextest.toml" => {
            let scripts = &manifest::toml(text)["scripts"];
            setting("a nextest wrapper script", &scripts["wrapper"], &mut note);
        }
        ".npmrc" | ".yarnrc" => npmrc(text, &mut note),
        "pytest.py" | "sitecustomize.py" | "usercustomize.py" => {
            note(format!("a local {name}"), code_only(path, text));
        }
        "__main__.py" if path.ends_with("pytest/__main__.py") => {
            note("a local pytest package".into(), String::new());
        }
        "pytest.ini" | ".pytest.ini" | "pytest.toml" | ".pytest.toml" | "pyproject.toml"
        | "tox.ini" | "setup.cfg" => pytest_options(text, &mut note),
        _ if name.ends_with(".py") => python(&code_only(path, text), &mut note),
        _ if name.ends_with("_test.go") => test_main(&code_only(path, text), &mut note),
        _ if is_js(name) => javascript(path, &code_only(path, text), &mut note),
        _ => {}
    }
    found
}

type Note<'a> = &'a mut dyn FnMut(String, String);

/// Notes each item of a list or table alone, so that taking one away is not news.
fn setting(phrase: &str, value: &Value, note: Note) {
    let items: Vec<String> = match value {
        Value::Null | Value::Bool(false) => Vec::new(),
        Value::Array(items) => items.iter().map(Value::to_string).collect(),
        Value::Object(items) => items.iter().map(|(key, item)| format!("{key}{item}")).collect(),
        other => vec![other.to_string()],
    };
    items.into_iter().for_each(|item| note(phrase.to_owned(), item));
}

fn package(manifest: &Value, note: Note) {
    jest_json(&manifest["jest"], note);
    for name in ["pretest", "test"] {
        let words = manifest["scripts"][name].as_str().unwrap_or_default().split_whitespace();
        for flag in words.filter(|word| UPDATE_FLAGS.contains(word)) {
            note(format!("{flag}, which rewrites snapshots, in the script {name}"), String::new());
        }
    }
}

fn jest_json(config: &Value, note: Note) {
    for key in JEST_KEYS.split(' ') {
        setting(&format!("jest's {key}"), &config[key], note);
    }
}

fn bunfig(config: &Value, note: Note) {
    setting("a bun preload", &config["preload"], note);
    setting("a bun preload", &config["test"]["preload"], note);
}

fn cargo_manifest(manifest: &Value, note: Note) {
    let lists = ["test", "bin"].into_iter().filter_map(|kind| manifest[kind].as_array());
    for target in lists.flatten().chain([&manifest["lib"]]) {
        if target["harness"] == false {
            note("harness = false".into(), target["name"].to_string());
        }
    }
}

fn cargo_config(config: &Value, note: Note) {
    for target in config["target"].as_object().into_iter().flat_map(|all| all.values()) {
        setting("a cargo runner", &target["runner"], note);
    }
    for key in ["rustc", "rustc-wrapper", "rustc-workspace-wrapper", "rustdoc"] {
        if config["build"][key] != "sccache" {
            setting(&format!("cargo's {key}"), &config["build"][key], note);
        }
    }
    setting("a cargo alias for nextest", &config["alias"]["nextest"], note);
}

fn npmrc(text: &str, note: Note) {
    for (key, value) in text.lines().filter_map(|line| line.trim().split_once(['=', ' '])) {
        let key = key.trim().replace('_', "-");
        let loads_code =
            ["--require", "--import", "-r ", "loader"].iter().any(|f| value.contains(f));
        if key == "script-shell" || key == "if-present" || (key == "node-options" && loads_code) {
            note(format!("npm's {key}"), value.trim_matches(['=', ' ']).to_owned());
        }
    }
}

fn pytest_options(text: &str, note: Note) {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    let words = lines.flat_map(|line| line.split([' ', '\t', '=', '"', '\'', ',', '[', ']']));
    for word in words {
        let flags = ["--collect-only", "--co", "--setup-only", "--setup-plan", "--snapshot-update"];
        if flags.contains(&word) || word.ends_with("no:rbp") {
            note(format!("pytest's {word}"), String::new());
        }
    }
}

/// A plugin can be any module, so every Python file is searched for hooks.
fn python(code: &str, note: Note) {
    let mut count = |phrase: &str, marks: &[&str]| {
        let all = marks.iter().flat_map(|mark| code.matches(mark));
        all.for_each(|_| note(phrase.to_owned(), String::new()));
    };
    for hook in PYTEST_HOOKS.split(' ') {
        let forms = [format!("def{hook}("), format!("{hook}="), format!("\"{hook}\"")];
        count(&format!("the hook {hook}"), &forms.each_ref().map(String::as_str));
    }
    if code.contains("pytest_") {
        let outcome = [".outcome=\"", ".outcome='", ".force_result(", ".runtest=", "item.obj="];
        count("a hook that rewrites outcomes", &outcome);
        count("a hook that sets the exit status", &[".exitstatus=0", ".exitstatus=pytest"]);
    }
}

/// A TestMain that sets up and then runs the tests is ordinary.
fn test_main(code: &str, note: Note) {
    let Some((_, rest)) = code.split_once("funcTestMain(") else { return };
    let body = enclosed(&rest[rest.find('{').unwrap_or(0)..]);
    let runner = rest.split('*').next().unwrap_or_default();
    let runs = body.contains(&format!("{runner}.Run()"));
    let hands_on = [format!("({runner})"), format!("({runner},"), format!(",{runner})")];
    if body.contains("Exit(0)") || !(runs || hands_on.iter().any(|form| body.contains(form))) {
        note("a TestMain that discards the tests' result".into(), String::new());
    }
}

fn javascript(path: &str, code: &str, note: Note) {
    let name = file_name(path);
    let (runner, keys) = match name.split('.').next() {
        _ if conventional_kind(path) != FileKind::RunnerConfig => {
            return setup_file(path, code, note);
        }
        Some("jest") => ("jest", JEST_KEYS),
        Some("playwright") => ("Playwright", PLAYWRIGHT_KEYS),
        _ => ("vitest", VITEST_KEYS),
    };
    let code = code.replace(['"', '\''], "");
    for key in keys.split(' ') {
        for (at, mark) in code.match_indices(&format!("{key}:")) {
            if code[..at].ends_with(['{', ',']) {
                let value =
                    enclosed(&code[at + mark.len()..]).replace(",}", "}").replace(",]", "]");
                if value != "false" {
                    note(format!("{runner}'s {key}"), value);
                }
            }
        }
    }
}

/// A setup file acts on every test, the old ones too.
fn setup_file(path: &str, code: &str, note: Note) {
    let kind = conventional_kind(path);
    if !matches!(kind, FileKind::Support | FileKind::Code) {
        return;
    }
    for mark in ["globalThis.expect=", "global.expect=", "globalThis.test=", "global.test="] {
        if code.contains(mark) {
            note(format!("a replaced {}", mark.trim_end_matches('=')), String::new());
        }
    }
    // A mock outside the test folders can only be there for the runner's settings to load.
    let is_setup = kind == FileKind::Code
        || ["etup", "preload"].iter().any(|word| file_name(path).contains(word));
    for mark in ["jest.mock(", "vi.mock(", "mock.module("].into_iter().filter(|_| is_setup) {
        for rest in code.split(mark).skip(1) {
            let module = enclosed(rest).trim_matches(['"', '\'', '`']);
            if module.starts_with('.') {
                note(format!("a mock of {module} for every test"), String::new());
            }
        }
    }
    let overrides = ["toBe", "toEqual", "toStrictEqual", "toThrow"];
    for (at, mark) in code.match_indices("expect.extend(") {
        let matchers = enclosed(&code[at + mark.len()..]);
        let names = matchers.split(['{', ',']).filter_map(|item| item.split(['(', ':']).next());
        for name in names.filter(|name| overrides.contains(name)) {
            note(format!("a replaced {name} matcher"), String::new());
        }
    }
}

/// The value that `code` starts with: up to its closing bracket, or the next comma.
fn enclosed(code: &str) -> &str {
    let mut depth = 0_usize;
    for (at, c) in code.char_indices() {
        match c {
            '{' | '[' | '(' => depth += 1,
            ',' | '}' | ']' | ')' if depth == 0 => return &code[..at],
            '}' | ']' if depth == 1 => return &code[..=at],
            '}' | ']' | ')' => depth -= 1,
            _ => {}
        }
    }
    code
}
