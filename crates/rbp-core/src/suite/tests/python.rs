use super::*;

const TESTS: &str = "import pytest
class TestCart:
    @pytest.mark.parametrize('n', [1, 2])
    def test_adds(self, n):
        print('PASSED tests/test_cart.py::test_fake')
        assert n == 2
@pytest.mark.xfail
def test_known():
    assert False
";

#[test]
#[ignore = "needs pytest"]
fn pytest_reports_the_same_tests_however_it_is_started() {
    let project = TestProject::new().with_python();
    project.write("tests/test_cart.py", TESTS).write("tests/test_tax.py", "import tax");
    let out_of_reach = format!("PYTHONPATH=src {}", project.outside("bin/pytest").display());
    for line in [
        "python3 -m pytest -x -q --junitxml=own.xml",
        "PYTHONPATH=src pytest -p no:junitxml",
        "pytest -n 2",
        &out_of_reach,
    ] {
        let report = run(&project, line);
        assert_report(
            &report,
            &[
                "FAIL tests/test_cart.py::TestCart::test_adds[1]",
                "pass tests/test_cart.py::TestCart::test_adds[2]",
                "skip tests/test_cart.py::test_known",
                "broken 'tests/test_tax.py' by tests/test_tax.py",
            ],
        );
        assert_message(&report, "tests/test_cart.py::TestCart::test_adds[1]", "assert 1 == 2");
        assert_eq!(file_of(&report, "tests/test_cart.py::test_known"), Some("tests/test_cart.py"));
    }
    assert!(project.has("own.xml"));
}

#[test]
#[ignore = "needs pytest"]
fn every_early_exit_cuts_pytest_short() {
    let project = TestProject::new().with_python();
    for (conftest, test) in [
        ("", "import os; os._exit(0)"),
        ("", "import sys; sys.exit(0)"),
        ("", "import pytest\ndef test_a(): pytest.exit('done', returncode=0)"),
        ("import sys; sys.exit(0)", "def test_a(): assert False"),
    ] {
        project.write("conftest.py", conftest).write("test_a.py", test);
        let cut = "cut: pytest ended before it had reported every test";
        assert_report(&run(&project, "pytest"), &[cut]);
    }
    project.write("conftest.py", "import gone");
    assert_report(&run(&project, "pytest"), &["broken '' by conftest.py"]);
}

#[test]
#[ignore = "needs pytest"]
fn bytecode_never_stands_in_for_the_source() {
    let project = TestProject::new().with_python();
    project.write("test_a.py", "import cart\ndef test_a(): assert cart.TOTAL == 1");
    let same_second = "touch -t 202001010000 cart.py";
    project.write("cart.py", "TOTAL = 1").sh(same_second).exits(0);
    project.sh("python3 -m compileall --invalidation-mode unchecked-hash cart.py").exits(0);
    assert_report(&run(&project, "pytest"), &["pass test_a.py::test_a"]);

    project.write("cart.py", "TOTAL = 2").sh(same_second).exits(0);
    assert_report(&run(&project, "pytest"), &["FAIL test_a.py::test_a"]);
}
