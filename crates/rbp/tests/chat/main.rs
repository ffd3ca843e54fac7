//! The passes after the gate, and the gate inside a chat.

mod client;
mod install;
mod passes;
mod real_claude;
mod stop_hook;
mod tiers;
mod tools;

use rbp_testkit::TestProject;
use serde_json::Value;

/// Each line of `tests/*` is a test that passes once `src/app.txt` holds it as a word.
const RUNNER: &str = r#"result=0
{
    echo '<testsuite>'
    for file in tests/*; do
        while read -r word; do
            printf '<testcase file="%s" name="%s">' "$file" "$word"
            grep -qw "$word" src/app.txt || { result=1; printf '<failure message="no word"/>'; }
            echo '</testcase>'
        done < "$file"
    done
    echo '</testsuite>'
} > report.xml
exit $result"#;

const CONFIG: &str = "verification:\n  junit: report.xml\n";
const PLAN: &str = "# Words

### Test Command

```bash
sh runner.sh
```

<!-- RBP-TASKS-START -->
### Task 1: Greet
- **ID:** greet
- **Files:** `src/app.txt`
- **Acceptance:** The app says hello
<!-- RBP-TASKS-END -->
";

/// One imported task, `greet`, whose test `hello` fails.
fn red_project_with(config: &str, plan: &str) -> TestProject {
    let project = TestProject::new();
    project.script("runner.sh", RUNNER);
    project.write("rbp-config.yaml", format!("{CONFIG}{config}")).write("specs/words.md", plan);
    project.write(".gitignore", "report.xml\n*.local\n");
    project.write("src/app.txt", "old\n").write("tests/words_test.txt", "old\nhello\n");
    project.run("spec-to-beads", &["specs/words.md"]).exits(0);
    project.commit_all("Start");
    project
}

fn red_project() -> TestProject {
    red_project_with("", PLAN)
}

fn greet(project: &TestProject) -> Value {
    let status = project.run("ralph-status", &[]).exits(0).json();
    status["tasks"].as_array().unwrap().iter().find(|task| task["key"] == "greet").unwrap().clone()
}

fn proof(project: &TestProject) -> Value {
    let id = greet(project)["id"].as_str().unwrap().to_owned();
    serde_json::from_str(&project.git(&["show", &format!("HEAD:.rbp/proofs/{id}.json")])).unwrap()
}

#[track_caller]
fn assert_has(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value:#}");
}
