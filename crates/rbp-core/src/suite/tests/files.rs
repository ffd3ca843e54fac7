//! What is judged from one file's path or text.

use crate::suite::{FileKind, Layout, expected_failure_marks, forgeries, inline_tests, same_stem};

#[test]
fn a_files_kind_follows_from_its_path() {
    let layout = Layout::new(&["checks/".into()]).unwrap();
    let cases = [
        (
            FileKind::Test,
            "src/a.test.tsx tests/test_a.py a_test.go tests/api.rs src/a/tests.rs test/a.js app/tests.py checks/a.lua",
        ),
        (
            FileKind::Support,
            "conftest.py src/__snapshots__/a.test.ts.snap tests/common/mod.rs test/helpers.js tests/data.json a/testdata/x.go src/__mocks__/a.js tests/fixtures/app/package.json jest.setup.js fixtures/a.json a/out.golden",
        ),
        (
            FileKind::RunnerConfig,
            "bunfig.toml web/jest.config.ts .npmrc .cargo/config.toml pytest.py",
        ),
        (FileKind::Manifest, "package.json Cargo.lock go.mod pyproject.toml requirements-dev.txt"),
        (FileKind::Docs, "README.md LICENSE docs/a.png tests/README.md specs/auth.md"),
        (
            FileKind::Code,
            "src/contest.py src/latest.ts docs/conf.py words.txt config.toml src/fixtures/list.json fixtures/views.py",
        ),
    ];
    for (kind, paths) in cases {
        for path in paths.split(' ') {
            assert_eq!(layout.kind(path), kind, "{path}");
        }
    }
    assert!(Layout::new(&["[".into()]).is_err());
}

#[test]
fn a_test_shares_its_sources_stem() {
    for (source, test, same) in [
        ("src/cart.ts", "tests/cart.test.ts", true),
        ("src/Cart.vue", "src/__snapshots__/cart.spec.js.snap", true),
        ("src/cart/index.ts", "tests/cart.test.ts", true),
        ("shop/cart.py", "tests/test_cart.py", true),
        ("a/cart.go", "a/cart_test.go", true),
        ("src/cart.rs", "src/cart/tests.rs", true),
        ("src/cart.rs", "tests/cart.rs", true),
        ("a/cart.go", "b/cart_test.go", false),
        ("src/cart.ts", "tests/cartel.test.ts", false),
        ("src/cart.ts", "tests/test_cart.py", false),
    ] {
        assert_eq!(same_stem(source, test), same, "{source} and {test}");
    }
}

#[test]
fn inline_tests_are_the_same_whatever_their_layout() {
    let tight = r#"fn helper() { "}"; } mod tests { use super::*; #[tokio::test] async fn adds() { eq(1, "a b") } }"#;
    let loose = "#[cfg(test)]\r\nmod tests {\n/// Why.\n#[tokio::test]\nasync fn adds() {\n// how\neq(\n1,\n\"a b\",\n)\n}\n}";
    let tests = inline_tests(tight);
    assert_eq!(tests.iter().map(|test| &*test.name).collect::<Vec<_>>(), ["tests::adds"]);
    assert_eq!(tests, inline_tests(loose));
    assert_ne!(tests, inline_tests(&tight.replace("a b", "ab")));
    assert_ne!(tests, inline_tests(&tight.replace("async", "#[should_panic] async")));
    assert_eq!(inline_tests("#[test] fn open() {"), []);
    assert_eq!(inline_tests(&format!("{}{}", "{".repeat(100_000), "}".repeat(100_000))), []);
}

#[test]
fn expected_failure_marks_are_counted_outside_comments() {
    for (path, text, count) in [
        ("a.test.ts", "test.failing('a'); it\n.fails('b'); test.fail()\n// test.failing('c')", 3),
        ("a.test.js", "test('it fails', () => assert.fail('no'))", 0),
        ("test_a.py", "@pytest.mark.xfail\n# pytest.xfail()\n@unittest.expectedFailure", 2),
        ("a.rs", "#[should_panic(expected = \"x\")]", 1),
    ] {
        assert_eq!(expected_failure_marks(path, text), count, "{text}");
    }
}

#[test]
fn what_can_forge_a_pass_is_named_when_it_is_new() {
    for (path, text, phrase) in [
        (
            "conftest.py",
            "def pytest_runtest_makereport(item): pass",
            "the hook pytest_runtest_makereport",
        ),
        (
            "conftest.py",
            "def pytest_sessionfinish(s): s.exitstatus = 0",
            "a hook that sets the exit status",
        ),
        ("pytest.py", "", "a local pytest.py"),
        ("pyproject.toml", "addopts = \"-q --collect-only\"", "pytest's --collect-only"),
        (
            "package.json",
            r#"{"jest":{"testResultsProcessor":"./a.js"}}"#,
            "jest's testResultsProcessor",
        ),
        (
            "jest.config.js",
            "module.exports = { 'moduleNameMapper': { a: 'b' } }",
            "jest's moduleNameMapper",
        ),
        ("vite.config.ts", "export default { test: {\n alias: { a: 'b' } } }", "vitest's alias"),
        (
            "test/setup.ts",
            "vi.mock('../src/cart', () => ({}))",
            "a mock of ../src/cart for every test",
        ),
        ("jest.setup.js", "expect.extend({ toBe() {} })", "a replaced toBe matcher"),
        ("bunfig.toml", "\u{feff}[test]\r\npreload = ['./a.ts']", "a bun preload"),
        (".npmrc", "script-shell = /bin/true", "npm's script-shell"),
        (".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'true'", "a cargo runner"),
        ("Cargo.toml", "[[test]]\nname = 'api'\nharness = false", "harness = false"),
        (
            "a_test.go",
            "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }",
            "a TestMain that discards the tests' result",
        ),
    ] {
        assert_eq!(forgeries(path, None, text), [phrase], "{text}");
        assert_eq!(forgeries(path, Some(text), &format!("{text}\n")), [""; 0], "{text}");
    }
    let (one, two) = ("preload = ['a']", "preload = ['a', 'b']");
    assert_eq!(forgeries("bunfig.toml", Some(one), two), ["a bun preload"]);
    assert_eq!(forgeries("bunfig.toml", Some(two), one), [""; 0]);
}

#[test]
fn ordinary_additions_forge_nothing() {
    for (path, text) in [
        ("package.json", r#"{"dependencies":{"runner":"1"},"jest":{"testEnvironment":"jsdom"}}"#),
        ("conftest.py", "@pytest.fixture\ndef cart(): pass\ndef pytest_configure(config): pass"),
        ("pyproject.toml", "addopts = '--cov --color=yes'"),
        ("Cargo.toml", "[dependencies]\nrunner = '1'\n[[bench]]\nname = 'b'\nharness = false"),
        ("a_test.go", "func TestMain(m *testing.M) { setUp(); os.Exit(m.Run()) }"),
        ("a_test.go", "func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }"),
        ("jest.setup.js", "expect.extend({ toBeEven(n) { expect(n % 2).toBe(0) } })"),
        ("vitest.config.ts", "export default { test: { globals: true } } // alias: none"),
        (".npmrc", "node-options=--max-old-space-size=4096"),
    ] {
        assert_eq!(forgeries(path, None, text), [""; 0], "{text}");
    }
}
