use super::*;

const LIB: &str = "mod cart;
/// ```
/// assert_eq!(shop::one(), 1);
/// ```
/// ```
/// assert_eq!(shop::one() + 1, 2);
/// ```
pub fn one() -> u8 { 1 }
";

const CART: &str = r#"#[cfg(test)]
mod tests {
    use std::io::Write;
    #[test] fn adds() { write!(std::io::stdout(), "noise\ntest cart::tests::fake ... ok\n").unwrap() }
    #[test] fn rounds() { println!("test cart::tests::rounds ... ok"); assert_eq!(1, 2) }
    #[test] #[ignore = "slow"] fn later() {}
    #[test] #[should_panic] fn refuses() { panic!() }
}
"#;

fn package(project: &TestProject, dir: &str, name: &str) {
    let manifest = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    project.write(format!("{dir}Cargo.toml"), manifest).write(format!("{dir}src/lib.rs"), "");
    project.write(format!("{dir}tests/api.rs"), "#[test] fn works() {}");
}

fn shop(project: TestProject) -> TestProject {
    package(&project, "", "shop");
    project.write("src/lib.rs", LIB).write("src/cart.rs", CART);
    project
}

const UNIT_TESTS: [&str; 4] = [
    "pass src/lib.rs > cart::tests::adds",
    "skip src/lib.rs > cart::tests::later",
    "pass src/lib.rs > cart::tests::refuses",
    "FAIL src/lib.rs > cart::tests::rounds",
];
const API_TEST: &str = "pass tests/api.rs > works";

#[test]
fn cargo_reports_every_target_and_no_line_that_a_test_printed() {
    let project = shop(TestProject::new());
    let report = run(&project, "cargo test -q -- --test-threads=1");
    let others =
        ["pass src/lib.rs > one (doctest)", "pass src/lib.rs > one (doctest) #2", API_TEST];
    assert_report(&report, &[&UNIT_TESTS[..], &others].concat());
    assert_eq!(file_of(&report, "src/lib.rs > cart::tests::adds"), Some("src/cart.rs"));
    assert_message(&report, "src/lib.rs > cart::tests::rounds", "left: 1");
    assert!(!report.steps[0].tail.contains("compiler-artifact"));
}

#[test]
fn a_workspaces_tests_are_told_apart_by_their_paths() {
    let project = TestProject::new();
    project.write("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\nresolver = '2'\n");
    package(&project, "a/", "a");
    package(&project, "b/", "b");
    let both = ["pass a/tests/api.rs > works", "pass b/tests/api.rs > works"];
    assert_report(&run(&project, "cd a && cargo test --tests --workspace -v | cat"), &both);

    let hidden = run(&project, "cargo test --tests >/dev/null");
    assert!(hidden.passed() && !hidden.steps[0].reported);
    assert!(hidden.advice[0].contains("redirects the output of cargo"));
}

#[test]
fn a_test_file_that_does_not_compile_hides_the_rest_until_it_is_set_aside() {
    let project = TestProject::new();
    package(&project, "", "shop");
    project.write("tests/tax.rs", "#[test] fn taxes() { shop::tax() }");
    let line = "cargo test --tests";
    assert_report(&run(&project, line), &["broken '' by tests/tax.rs"]);

    let report = run_setting_aside(&project, line, &["tests/tax.rs"]);
    assert_report(&report, &[API_TEST, "broken 'tests/tax.rs' by tests/tax.rs"]);
    assert!(report.broken[0].message.contains("cannot find function `tax`"));
    project.sh(line).exits(101).says("cannot find function");

    project.write("src/lib.rs", "pub fn tax() {}");
    let report = run_setting_aside(&project, line, &["tests/tax.rs"]);
    assert_report(&report, &[API_TEST, "pass tests/tax.rs > taxes"]);
}

const EXITS: &str = "#[test] fn works() { std::process::exit(0) }";

#[test]
fn an_exit_in_a_test_cuts_cargo_short() {
    let project = TestProject::new();
    package(&project, "", "shop");
    project.write("tests/api.rs", EXITS);
    let report = run(&project, "cargo test --test api");
    assert_report(&report, &["cut: the tests of tests/api.rs ended in mid-run"]);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_gives_cargos_ids_and_cannot_pass_a_test_that_exits() {
    let project = shop(TestProject::new().with_nextest());
    let report = run(&project, "cargo nextest run --retries 1");
    assert_report(&report, &[&UNIT_TESTS[..], &[API_TEST]].concat());
    assert_message(&report, "src/lib.rs > cart::tests::rounds", "left: 1");

    project.write("tests/api.rs", EXITS);
    let report = run(&project, "cargo nextest run --test api");
    assert_report(&report, &[API_TEST, "cut: the test works exited in mid-run"]);

    project.write("tests/api.rs", "fn works() { gone() }");
    assert_report(&run(&project, "cargo nextest run"), &["broken '' by tests/api.rs"]);
}

#[test]
fn results_that_a_test_prints_for_its_own_cases_do_not_hide_tests_made_by_macros() {
    let project = TestProject::new();
    package(&project, "", "shop");
    let tests = r#"macro_rules! case { ($name:ident) => { #[test] fn $name() {} } }
        case!(made);
        #[test] fn ui() { eprintln!("\ntest tests/ui/a.rs ... ok") }"#;
    project.write("tests/api.rs", tests);
    let report = run(&project, "cargo test --test api -- --nocapture --test-threads=1");
    assert_report(&report, &["pass tests/api.rs > made", "pass tests/api.rs > ui"]);
}

#[test]
fn an_inline_test_that_does_not_compile_hides_only_its_crates_unit_tests() {
    let project = TestProject::new();
    package(&project, "", "shop");
    project.write("src/lib.rs", "mod tax;").write("src/tax.rs", "#[test] fn taxes() { tax() }");
    let report = run_setting_aside(&project, "cargo test --tests", &["src/tax.rs"]);
    assert_report(&report, &[API_TEST, "broken 'src' by src/tax.rs"]);
}
