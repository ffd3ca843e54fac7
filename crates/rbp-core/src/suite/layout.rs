//! What part a file plays in testing, judged by its path alone.

use globset::{Glob, GlobSet, GlobSetBuilder};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Test,
    /// Used by tests only: conftest, snapshots, fixtures, mocks, helpers in test folders.
    Support,
    /// Decides which tests run, and how.
    RunnerConfig,
    /// A manifest or a lock file.
    Manifest,
    Docs,
    Code,
}

const MANIFESTS: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml \
    pnpm-workspace.yaml yarn.lock bun.lock bun.lockb deno.json deno.lock Cargo.toml Cargo.lock \
    go.mod go.sum go.work go.work.sum pyproject.toml setup.py setup.cfg uv.lock poetry.lock \
    Pipfile Pipfile.lock Gemfile Gemfile.lock pom.xml build.gradle build.gradle.kts \
    composer.json composer.lock tsconfig.json jsconfig.json";
const RUNNER_CONFIGS: &str = "bunfig.toml .npmrc .yarnrc .yarnrc.yml node.config.json pytest.ini \
    .pytest.ini pytest.toml .pytest.toml tox.ini pytest.py sitecustomize.py usercustomize.py";
const RUNNER_CONFIG_STARTS: &str = "jest.config. vitest.config. vitest.workspace. vite.config. \
    playwright.config. .mocharc.";
const RUNNER_CONFIG_PATHS: &str = ".cargo/config.toml .cargo/config .config/nextest.toml";
const SETUP_STARTS: &str = "jest.setup. vitest.setup. setupTests. test-setup. test.setup. \
    test-utils. testUtils. test-helpers. testHelpers.";
const TEST_FOLDERS: &str = "test tests __tests__ e2e";
const SUPPORT_FOLDERS: &str = "__mocks__ __snapshots__ __fixtures__ testdata test-data test_data \
    test-fixtures test_fixtures testutil testutils test-utils test_utils test-helpers \
    test_helpers testhelpers";
/// These hold no tests when they are inside a test folder.
const HELPER_NAMES: &str = "fixtures fixture helpers helper support common utils util setup mocks";
const DOC_ENDS: &str = "md mdx markdown rst adoc";
const DOC_NAMES: &str = "README LICENSE LICENCE COPYING NOTICE CHANGELOG AUTHORS CONTRIBUTING";
/// No test can depend on these.
const HOUSEKEEPING: &str = ".gitignore .gitattributes .gitkeep .editorconfig";
const JS_ENDS: &str = "js jsx mjs cjs ts tsx mts cts";

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|other| other == word)
}

fn starts_with_any(list: &str, name: &str) -> bool {
    list.split(' ').any(|start| name.starts_with(start))
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn split_extension(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or((name, ""))
}

pub(crate) fn is_js(path: &str) -> bool {
    among(JS_ENDS, split_extension(path).1)
}

/// What a test file of this name is a test of, if it is named as one.
fn subject(name: &str) -> Option<&str> {
    let (stem, extension) = split_extension(name);
    let (starts, ends): (&[&str], &[&str]) = match extension {
        _ if is_js(name) => (&[], &[".test", ".spec", "_test", "_spec", "-test", ".e2e"]),
        "py" => (&["test_"], &["_test"]),
        "go" | "exs" | "dart" => (&[], &["_test"]),
        "rb" => (&["test_"], &["_test", "_spec"]),
        "sh" | "c" | "cc" | "cpp" => (&["test_"], &["_test", ".test"]),
        "java" | "kt" | "cs" | "php" | "swift" => (&[], &["Test", "Tests"]),
        "bats" => return Some(stem),
        _ => return None,
    };
    let by_end = ends.iter().find_map(|end| stem.strip_suffix(end));
    by_end.or_else(|| starts.iter().find_map(|start| stem.strip_prefix(start)))
}

/// A fixture that is read, not run. A snapshot or a golden file is an expectation, and so is not one.
pub(crate) fn is_plain_data(path: &str) -> bool {
    !is_program(path) && !["snap", "golden", "expected"].iter().any(|word| path.contains(word))
}

fn is_program(path: &str) -> bool {
    is_js(path) || among("py rs go rb sh php java kt", split_extension(path).1)
}

/// Whether a folder or a module of this name is likely to be there for the tests.
pub(super) fn is_test_word(name: &str) -> bool {
    among(TEST_FOLDERS, name)
        || among(HELPER_NAMES, name)
        || name.starts_with("test")
        || name.starts_with("__")
        || among("conftest spec", name)
}

pub(super) fn is_test_name(name: &str) -> bool {
    subject(name).is_some() || (is_js(name) && split_extension(name).0 == "test")
}

pub(crate) struct Layout {
    extra: GlobSet,
}

impl Layout {
    /// `extra_globs` name test files that the conventions miss.
    pub fn new(extra_globs: &[String]) -> Result<Self> {
        let invalid = |cause| Error::new(format!("verification.test_files: {cause}"));
        let mut extra = GlobSetBuilder::new();
        for glob in extra_globs {
            let glob = glob.trim_start_matches("./");
            let inside = if glob.ends_with('/') { "**" } else { "" };
            extra.add(Glob::new(&format!("{glob}{inside}")).map_err(invalid)?);
        }
        Ok(Self { extra: extra.build().map_err(invalid)? })
    }

    /// `path` is relative to the project.
    pub fn kind(&self, path: &str) -> FileKind {
        if self.extra.is_match(path) { FileKind::Test } else { conventional_kind(path) }
    }
}

pub(super) fn conventional_kind(path: &str) -> FileKind {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = split_extension(name);
    let folders: Vec<_> = folders.split('/').collect();
    // The folders below the first test folder, if there is one.
    let below = folders.iter().position(|f| among(TEST_FOLDERS, f)).map(|at| &folders[at + 1..]);
    let in_helpers = below.is_some_and(|below| below.iter().any(|f| among(HELPER_NAMES, f)));
    // Elsewhere, a folder of this name may as well be part of the product.
    let in_fixtures = below.is_some_and(|below| below.contains(&"fixtures"))
        || (folders.first() == Some(&"fixtures") && !is_program(name));

    if among(HOUSEKEEPING, name) {
        FileKind::Docs
    } else if in_fixtures
        || folders.iter().any(|f| among(SUPPORT_FOLDERS, f) || f.ends_with("-snapshots"))
    {
        FileKind::Support
    } else if among(MANIFESTS, name) && !(below.is_some() && name == "setup.py")
        || (name.starts_with("requirements") && extension == "txt")
    {
        FileKind::Manifest
    } else if among(RUNNER_CONFIGS, name)
        || starts_with_any(RUNNER_CONFIG_STARTS, name)
        || RUNNER_CONFIG_PATHS.split(' ').any(|end| std::path::Path::new(path).ends_with(end))
    {
        FileKind::RunnerConfig
    } else if is_test_name(name) || among("tests.rs tests.py", name) {
        FileKind::Test
    } else if name == "conftest.py"
        || among("snap golden", extension)
        || starts_with_any(SETUP_STARTS, name)
    {
        FileKind::Support
    } else if below.is_some() && !stem.eq_ignore_ascii_case("readme") {
        // cargo, node and jest take any source file in these folders for a test.
        let runs = match extension {
            "rs" => folders.contains(&"tests"),
            _ => is_js(name) && (folders.contains(&"test") || folders.contains(&"__tests__")),
        };
        let is_helper = in_helpers || among(HELPER_NAMES, stem);
        if runs && !is_helper { FileKind::Test } else { FileKind::Support }
    } else if among(DOC_ENDS, &extension.to_ascii_lowercase())
        || (among(DOC_NAMES, stem) && ["", "txt"].contains(&extension))
        || (folders.first() == Some(&"docs") && among("txt png jpg gif svg pdf", extension))
    {
        FileKind::Docs
    } else {
        FileKind::Code
    }
}

/// Whether `test` is named for `source`, as `tests/cart.test.ts` and its snapshot are for `cart.ts`.
pub(crate) fn same_stem(source: &str, test: &str) -> bool {
    let name = file_name(test).trim_end_matches(".snap");
    let (source_stem, source_end) = split_extension(file_name(source));
    let (test_stem, test_end) = split_extension(name);
    let is_component = is_js(name) && (is_js(source) || among("vue svelte astro", source_end));
    if source_end != test_end && !is_component {
        return false;
    }
    // A Go test can only be of its own package.
    if test_end == "go" && source.rsplit_once('/').unzip().0 != test.rsplit_once('/').unzip().0 {
        return false;
    }
    let fallback = test_stem.trim_start_matches("test_").trim_end_matches("_test");
    let (wanted, found) = (module_name(source, source_stem), subject(name).unwrap_or(fallback));
    let plain = |stem: &str| stem.replace(['-', '_'], "").to_lowercase();
    [source_stem, wanted].iter().any(|stem| plain(stem) == plain(module_name(test, found)))
        || plain(source_stem) == plain(found)
}

/// A file such as `cart/index.ts` goes by its folder's name.
fn module_name<'a>(path: &'a str, stem: &'a str) -> &'a str {
    let is_generic = among("index mod main __init__ tests", stem);
    path.rsplit('/').nth(1).filter(|_| is_generic).unwrap_or(stem)
}
