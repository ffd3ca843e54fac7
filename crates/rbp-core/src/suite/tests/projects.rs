//! What is read from a project without running it.

use super::testing;
use crate::suite::{detect, scripts};

type Files<'a> = &'a [(&'a str, &'a str)];

fn folder(files: Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        crate::files::replace(&folder.path().join(path), text.as_bytes()).unwrap();
    }
    folder
}

const SCRIPT: (&str, &str) = ("package.json", r#"{"scripts":{"test":"vitest"}}"#);
const PLACEHOLDER: (&str, &str) =
    ("package.json", r#"{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}"#);
const MAKEFILE: (&str, &str) = ("Makefile", "X := a:b\r\nlint test: build\r\n\t./check\r\n");

#[test]
fn the_test_command_follows_from_the_projects_files() {
    let cases: &[(Files, Option<&str>)] = &[
        (&[], None),
        (&[SCRIPT], Some("npm test")),
        (&[("package.json", "\u{feff}{\"scripts\":{\"test\":\"jest\"}}\r\n")], Some("npm test")),
        (&[SCRIPT, ("pnpm-lock.yaml", "")], Some("pnpm test")),
        (&[SCRIPT, ("yarn.lock", "")], Some("yarn test")),
        (&[SCRIPT, ("bun.lock", "")], Some("bun run test")),
        (&[("package.json", r#"{"scripts":{"test":"jest",}}"#)], Some("npm test")),
        (&[PLACEHOLDER], None),
        (&[PLACEHOLDER, ("test/cart.js", "require('node:test')")], Some("node --test")),
        (&[("package.json", "{}"), ("bun.lockb", "")], Some("bun test")),
        (
            &[("package.json", r#"{"devDependencies":{"jest":"30"}}"#)],
            Some("npx --no-install jest"),
        ),
        (&[("src/a.test.ts", "import {test} from 'bun:test'")], Some("bun test")),
        (&[("node_modules/x/a.test.js", "require('node:test')")], None),
        (&[("Cargo.toml", "[package]")], Some("cargo test")),
        (&[("Cargo.toml", "[workspace]")], Some("cargo test --workspace")),
        (&[("go.mod", ""), MAKEFILE], Some("go test ./...")),
        (&[MAKEFILE, ("test_a.py", "")], Some("make test")),
        (&[("Makefile", ".PHONY: test\nall:\n")], None),
        (&[("pyproject.toml", "[project]")], None),
        (&[("tests/test_a.py", "")], Some("python3 -m pytest")),
        (&[("pytest.ini", ""), (".venv/bin/python", "")], Some(".venv/bin/python -m pytest")),
        (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], Some("uv run python -m pytest")),
        (
            &[SCRIPT, ("go.mod", "")],
            Some("ok=0; npm test || ok=1; go test ./... || ok=1; exit $ok"),
        ),
        (
            &[("package.json", r#"{"scripts":{"test":"go test ."}}"#), ("go.mod", "")],
            Some("npm test"),
        ),
    ];
    for (files, expected) in cases {
        assert_eq!(detect(folder(files).path()).test.as_deref(), *expected, "{files:?}");
    }
}

#[test]
fn typecheck_and_playwright_are_found_only_where_the_project_has_them() {
    let plain = detect(folder(&[SCRIPT, ("tsconfig.json", "{}")]).path());
    assert_eq!((plain.typecheck, plain.playwright), (None, None));
    let package = r#"{"scripts":{"typecheck":"tsc","e2e":"playwright test"}}"#;
    let full = detect(folder(&[("package.json", package)]).path());
    assert_eq!(full.typecheck.as_deref(), Some("npm run typecheck"));
    assert_eq!(full.playwright.as_deref(), Some("npm run e2e"));
}

#[test]
fn a_command_reaches_its_scripts_and_no_others() {
    let package = r#"{"workspaces":["apps/*"],"scripts":{"pretest":"npm run lint","lint":"eslint",
        "test":"CI=1 sh ci/run.sh && npm test --workspaces","start":"node ."}}"#;
    let makefile = "RUN = $(TOOL) test\nTOOL = npm\nOTHER = 1\n\
        test: build cart.c\n\t@$(RUN)\n\tnpm test\nbuild:\n\tcc\nclean:\n\trm x\n";
    let project = folder(&[
        ("package.json", package),
        ("apps/web/package.json", r#"{"scripts":{"test":"vitest"}}"#),
        ("Makefile", makefile),
        ("ci/run.sh", "./ci/inner\ngrep x ci/read.sh\nmake test\n"),
        ("ci/inner", "#!/usr/bin/env bash\nexit 0\n"),
        ("ci/read.sh", ""),
    ]);
    let found = scripts(project.path(), &testing("make test"));
    assert_eq!(
        found.keys().collect::<Vec<_>>(),
        [
            "Makefile target \"build\"",
            "Makefile target \"test\"",
            "Makefile variable \"RUN\"",
            "Makefile variable \"TOOL\"",
            "apps/web/package.json script \"test\"",
            "ci/inner",
            "ci/run.sh",
            "package.json script \"lint\"",
            "package.json script \"pretest\"",
            "package.json script \"test\"",
        ]
    );
    assert_eq!(found["Makefile target \"test\""], "test: build\n\t@$(RUN)\n\tnpm test");
    assert!(scripts(project.path(), &testing("bun test")).is_empty());
}
