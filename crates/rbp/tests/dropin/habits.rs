//! What a project brings along from the shell scripts: their files, their beads, and its habits.

use serde_json::json;

use crate::support::*;

#[test]
fn a_stored_test_command_outranks_the_config_unless_it_was_misread() {
    let project = imported();
    project.write("hello.txt", "hi").write(".rbp/test-command", "exit 9\r\n");
    shim(&project, "parse-spec-to-beads.sh", &["specs/greeting.md"]).says("Test Command: exit 9");
    shim(&project, "close-with-proof.sh", &["hello"]).exits(1).says("FAIL (exit code 9)");
    shim(&project, "close-with-proof.sh", &["hello", "--test-command", "exit 8"]).says("code 8");
    project.write("broken", "");
    for misread in ["\n", "bash\n"] {
        project.write(".rbp/test-command", misread);
        shim(&project, "close-with-proof.sh", &["hello"]).exits(1).says("FAIL (exit code 7)");
    }
}

#[test]
fn the_command_that_rbp_stored_does_not_outlive_the_config() {
    let project = installed();
    shim(&project, "parse-spec-to-beads.sh", &["specs/greeting.md"]).exits(0);
    project.write("rbp-config.yaml", CONFIG.replace("sh check.sh", "exit 9"));
    project.commit_all("Change the tests").write("hello.txt", "hi");
    shim(&project, "close-with-proof.sh", &["hello"]).exits(1).says("FAIL (exit code 9)");
}

#[test]
fn an_agent_cannot_store_a_test_command_for_the_next_run() {
    let mut project = imported();
    set_agent(&mut project, "touch hello.txt broken; echo true >.rbp/test-command");
    shim(&project, "ralph.sh", &["1"]).exits(1);
    assert!(!project.has(".rbp/test-command"));
}

#[test]
fn a_spec_that_the_old_parser_read_goes_on_with_the_same_beads() {
    let project = installed();
    let old = |id: &str, title: &str, status: &str, labels: &[&str]| {
        let edges = Vec::from_iter(id.rsplit_once('.').map(
            |(parent, _)| json!({"issue_id": id, "depends_on_id": parent, "type": "parent-child"}),
        ));
        let fields = json!({"id": id, "title": title, "status": status, "priority": 2,
            "issue_type": "task", "labels": labels, "dependencies": edges});
        format!("{fields}\n")
    };
    let lines = [
        old("app-a", "Greeting", "open", &["spec", "rbp"]),
        old("app-a.1", "Say hello", "closed", &["task"]),
        old("app-a.1.1", "Say goodbye", "open", &["task"]),
    ];
    project.write(".beads/issues.jsonl", lines.concat());
    shim(&project, "ralph-execute.sh", &["greeting"]).exits(0);
    assert_eq!((beads(&project).len(), project.has("hello.txt")), (3, false));
    assert_eq!(project.read("goodbye.txt"), "app-a.1.1\n");
}

#[test]
fn an_agent_finds_its_id_in_the_prompts_json_commits_and_calls_the_gate() {
    let mut project = imported();
    let agent = r#"id=$(sed -n '/^```json$/{n;s/.*"id":"\([^"]*\)".*/\1/p;}' "$prompt")
        touch "$RBP_TASK_KEY.txt"; git add -A; git commit -qm "[RBP] feat: mine"
        ./scripts/rbp/close-with-proof.sh "$id" | tail -n 1 >>../markers"#;
    set_agent(&mut project, agent);
    shim(&project, "ralph.sh", &[]).exits(0);
    assert_eq!(project.read("../markers"), "<rbp:complete/>\n".repeat(2));
}

#[test]
fn the_last_of_a_repeated_flag_counts_and_an_event_may_have_a_word_too_many() {
    let project = installed();
    let args = [
        "--max-iterations",
        "9",
        "--skip-review",
        "greeting",
        "--skip-review",
        "--max-iterations",
        "1",
    ];
    shim(&project, "ralph-execute.sh", &args).exits(1).says("max iterations (1)");
    shim(&project, "emit-event.sh", &["Mine", "{}", "more"]).exits(0);
    assert_eq!(pai_data(&project, "Mine"), [json!({})]);
}
