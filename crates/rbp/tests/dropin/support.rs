//! An installed project whose tests need only `sh`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rbp_testkit::{Run, TestProject};
use serde_json::Value;

/// Two tasks, the second waiting for the first.
pub const SPEC: &str = "\
# Greeting Specification

**RBP Compatible:** Yes

<!-- RBP-TASKS-START -->
### Task 1: Say hello
- **ID:** hello
- **Dependencies:** none
- **Files:** `hello.txt`
- **Acceptance:** hello.txt exists

### Task 2: Say goodbye
- **ID:** goodbye
- **Dependencies:** hello
- **Files:** `goodbye.txt`
<!-- RBP-TASKS-END -->
";

pub const CONFIG: &str = "\
execution:
  iteration_delay: 0
verification:
  test_command: sh check.sh
codex:
  enabled: false
";

/// Writes the file that its task is named for.
pub const HONEST: &str = r#"cat >/dev/null; echo "$RBP_TASK_ID" >"$RBP_TASK_KEY.txt""#;

/// Its test command passes unless there is a file named `broken`.
pub fn installed() -> TestProject {
    let mut project = TestProject::new();
    project.set_env("RBP_AGENT_COMMAND", HONEST);
    project.write("rbp-config.yaml", CONFIG).write("specs/greeting.md", SPEC);
    project.write("check.sh", "if [ -e broken ]; then echo 'the widget is broken'; exit 7; fi\n");
    project.run("rbp-install", &[]).exits(0);
    project.commit_all("Start");
    project
}

/// [`installed`], with the spec's tasks as beads.
pub fn imported() -> TestProject {
    let project = installed();
    project.run("spec-to-beads", &["specs/greeting.md"]).exits(0);
    project
}

/// Runs a shim from the project's root.
#[track_caller]
pub fn shim(project: &TestProject, script: &str, args: &[&str]) -> Run {
    project.run(&shim_path(project, script), args)
}

pub fn shim_path(project: &TestProject, script: &str) -> String {
    project.root().join("scripts/rbp").join(script).display().to_string()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn beads(project: &TestProject) -> Vec<Value> {
    json_lines(&project.read(".beads/issues.jsonl"))
}

#[track_caller]
pub fn bead(project: &TestProject, title: &str) -> Value {
    let found = beads(project).into_iter().find(|bead| bead["title"] == title);
    found.unwrap_or_else(|| panic!("no bead {title:?} in {:#?}", beads(project)))
}

#[track_caller]
pub fn id(project: &TestProject, title: &str) -> String {
    bead(project, title)["id"].as_str().unwrap().to_owned()
}

/// Every file under `folder` but git's, by its path below it.
pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, String> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(next) = folders.pop() {
        for path in fs::read_dir(next).into_iter().flatten().map(|entry| entry.unwrap().path()) {
            if path.is_file() {
                let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
                found.insert(path.strip_prefix(folder).unwrap().to_owned(), text);
            } else if !path.ends_with(".git") {
                folders.push(path);
            }
        }
    }
    found
}

/// Makes PAI look installed, so that a run writes its file.
pub fn with_pai(project: &TestProject) {
    fs::create_dir_all(project.outside("home/.claude/history/raw-outputs")).unwrap();
}

/// The events in PAI's files under HOME.
pub fn pai_events(project: &TestProject) -> Vec<Value> {
    let files = files_under(&project.outside("home/.claude/history/raw-outputs"));
    files.values().flat_map(|text| json_lines(text)).collect()
}

/// The data of each event of one type.
pub fn pai_data(project: &TestProject, kind: &str) -> Vec<Value> {
    let events = pai_events(project).into_iter().filter(|event| event["hook_event_type"] == kind);
    events.map(|event| event["payload"]["rbp_data"].clone()).collect()
}

/// Two tasks with two subtasks under the first, and checkboxes that are no tasks.
pub const STORY: &str = "\
# Story 1.1: Greet

Status: ready-for-dev

## Acceptance Criteria

- [ ] People feel welcome

## Tasks / Subtasks

- [ ] Task 1: Build the greeting
  - [X] Pick the words
  - [ ] Write them down
- [ ] Task 2: Print the farewell
";

/// A spec whose task section is `tasks`.
pub fn spec_with(tasks: &str) -> String {
    format!("# Other Specification\n\n<!-- RBP-TASKS-START -->\n{tasks}\n<!-- RBP-TASKS-END -->\n")
}

/// Makes the agent a script, which finds its prompt in the file `$prompt`.
pub fn set_agent(project: &mut TestProject, body: &str) {
    let (script, prompts) = (project.outside("agent"), project.outside("prompts"));
    fs::create_dir_all(&prompts).unwrap();
    let keep =
        format!(r#"prompt={0}/$((1000 + $(ls {0} | wc -l))); cat >"$prompt""#, prompts.display());
    project.script(&script, &format!("{keep}\n{body}"));
    project.set_env("RBP_AGENT_COMMAND", script);
}

/// What the agent of [`set_agent`] was asked, in order.
pub fn prompts(project: &TestProject) -> Vec<String> {
    files_under(&project.outside("prompts")).into_values().collect()
}

/// The titles of the tasks that runs have started, in order. It needs [`with_pai`].
pub fn started(project: &TestProject) -> Vec<Value> {
    pai_data(project, "RBP:TaskStart").iter().map(|data| data["task_title"].clone()).collect()
}

pub fn last_line(run: &Run) -> &str {
    run.stdout.lines().last().unwrap_or_default()
}
