use super::*;

fn project(files: &[(&str, &str)]) -> TestProject {
    let project = TestProject::new().with_go();
    project.write("go.mod", "module example.com/shop\n\ngo 1.21\n");
    for (path, body) in files {
        project.write(
            path,
            format!("package p\nimport (\"os\"; \"testing\")\nvar _ = os.Args\n{body}\n"),
        );
    }
    project
}

#[test]
#[ignore = "needs go"]
fn go_reports_each_test_with_its_file_and_shows_plain_text() {
    let cart = r#"func TestAdds(t *testing.T) {
        os.Stdout.WriteString("\x16=== RUN   TestFake\n\x16--- PASS: TestFake (0.00s)\n")
    }
    func TestRounds(t *testing.T) { t.Run("up", func(t *testing.T) { t.Error("got 1") }) }
    func TestLater(t *testing.T) { t.Skip() }"#;
    let tax = "func TestTax(t *testing.T) { gone() }";
    let project = project(&[("cart/cart_test.go", cart), ("tax/tax_test.go", tax)]);
    let report = run(&project, "go test -failfast $(go list ./...)");
    assert_report(
        &report,
        &[
            "pass example.com/shop/cart > TestAdds",
            "skip example.com/shop/cart > TestLater",
            "FAIL example.com/shop/cart > TestRounds",
            "FAIL example.com/shop/cart > TestRounds/up",
            "broken 'tax' by tax/tax_test.go",
        ],
    );
    let id = "example.com/shop/cart > TestRounds/up";
    assert_message(&report, id, "got 1");
    assert_eq!(file_of(&report, id), Some("cart/cart_test.go"));
    assert!(!report.steps[0].tail.contains("\"Action\""));
}

#[test]
#[ignore = "needs go"]
fn go_results_are_never_cached() {
    let project = project(&[("a_test.go", "func TestA(t *testing.T) {}")]);
    project.sh("go test ./... && go test ./...").says("(cached)");
    let piped = run(&project, "go test ./... | cat");
    assert!(piped.steps[0].tail.starts_with("ok") && !piped.steps[0].tail.contains("(cached)"));
    assert!(piped.advice[0].contains("redirects the output of go"));
    let report = run(&project, "go test -C . ./...");
    assert_report(&report, &["pass example.com/shop > TestA"]);
    assert!(!report.steps[0].tail.contains("(cached)"));
}

#[test]
#[ignore = "needs go"]
fn go_cannot_hide_a_failure_behind_its_exit_code() {
    let fails = "func TestA(t *testing.T) { t.Fail() }";
    let exits = format!("func init() {{ os.Exit(0) }}\n{fails}");
    let discards = format!("func TestMain(m *testing.M) {{ m.Run(); os.Exit(0) }}\n{fails}");
    let project = project(&[("a/a_test.go", &exits), ("b/b_test.go", &discards)]);
    assert_report(
        &run(&project, "go test ./..."),
        &[
            "FAIL example.com/shop/b > TestA",
            "cut: the tests of example.com/shop/a ended in mid-run",
        ],
    );
}

#[test]
#[ignore = "needs go"]
fn only_the_set_aside_files_that_do_not_compile_are_left_out() {
    let project = project(&[
        ("a_test.go", "func TestA(t *testing.T) {}"),
        ("b_test.go", "func TestB(t *testing.T) { gone() }"),
    ]);
    assert_report(&run(&project, "go test ./..."), &["broken '.' by b_test.go"]);
    let report = run_setting_aside(&project, "go test ./...", &["a_test.go", "b_test.go"]);
    assert_report(&report, &["pass example.com/shop > TestA", "broken 'b_test.go' by b_test.go"]);
}
