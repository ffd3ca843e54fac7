//! Peak memory belongs to a whole process, so this test runs itself again, alone.

use super::*;

const NAME: &str = "suite::tests::memory::a_flood_from_a_test_leaves_rbp_small";
/// Megabytes for each flood. Setting it also says that the test is alone.
const SIZE: &str = "RBP_TEST_FLOOD_MB";

#[test]
#[ignore = "needs time to print 300 MB"]
fn a_flood_from_a_test_leaves_rbp_small() {
    let project = TestProject::new();
    let Ok(megabytes) = std::env::var(SIZE) else {
        let mut alone = project.command(std::env::current_exe().unwrap().to_str().unwrap());
        let output = alone.args(["--exact", NAME, "--ignored"]).env(SIZE, "60").output().unwrap();
        rbp_testkit::Run::from(output).exits(0).says("1 passed");
        return;
    };
    project.write("Cargo.toml", "[package]\nname = 'flood'\nedition = '2021'\n");
    let test = r#"#[test] fn prints() {
        std::process::Command::new("sh").args(["-c", "sh flood; echo"]).status().unwrap();
    }"#;
    project.write("src/lib.rs", test);
    for source in ["tr '\\0' x </dev/zero", "yes $(seq -s '' 80)"] {
        project.write("flood", format!("{source} | head -c {megabytes}000000"));
        assert!(run(&project, "sh flood").passed());
        assert_report(&run(&project, "cargo test --lib"), &["pass src/lib.rs > prints"]);
    }
    let xml = "(echo '<testsuite><testcase name=\"a\"><system-out>'; sh flood; \
               echo '</system-out></testcase></testsuite>') >out.xml";
    let commands = Commands { junit: Some("out.xml".into()), ..testing(xml) };
    assert_report(&run_with(&project, &commands, &options(&project)), &["pass a"]);

    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    println!("peak: {peak} kB");
    assert!(peak.parse::<usize>().unwrap() < 30_000);
}
