//! A project whose tests are `sh` scripts: quick, with a per-test report and nothing to install.

use crate::TestProject;

const RUNNER: &str = r#"failed=0
{
    echo '<testsuite>'
    for test in tests/*.sh; do
        if (. "./$test") >&2; then result=; else result='<failure/>' failed=1; fi
        echo "<testcase file=\"$test\" name=\"$test\">$result</testcase>"
    done
    echo '</testsuite>'
} > report.xml
exit $failed
"#;

const CONFIG: &str = "verification:
  test_command: sh run-tests
  junit: report.xml
  test_files: ['tests/*.sh']
";

impl TestProject {
    /// Each script in `tests/` is a test, and one passes already. `plan.md` has an independent task
    /// for each key. Git ignores `.env`. Nothing is committed or imported.
    pub fn with_shell_suite(self, keys: &[&str]) -> Self {
        let task = |(place, key): (usize, &&str)| {
            let number = place + 1;
            format!("### Task {number}: Make {key}\n- ID: {key}\n- Dependencies: none\n\n")
        };
        let tasks: String = keys.iter().enumerate().map(task).collect();
        self.write("plan.md", format!("# Chores\n\n## Implementation Tasks\n\n{tasks}"));
        self.write("run-tests", RUNNER).write("rbp-config.yaml", CONFIG);
        self.write("tests/first.sh", "true\n").write(".gitignore", "report.xml\n.env\n");
        self
    }
}
