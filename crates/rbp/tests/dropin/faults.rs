//! The shell scripts' faults, one test each, in the order of `docs/migrating.md`.

use rbp_testkit::TestProject;
use serde_json::{Value, json};

use crate::support::*;

fn parse(project: &TestProject, spec: &str) -> rbp_testkit::Run {
    shim(project.write("specs/other.md", spec), "parse-spec-to-beads.sh", &["specs/other.md"])
}

fn has_label(bead: &Value, label: &str) -> bool {
    bead["labels"].as_array().is_some_and(|labels| labels.contains(&json!(label)))
}

#[test]
fn the_proof_is_stored_on_the_bead() {
    let project = imported();
    shim(project.write("hello.txt", "hi"), "close-with-proof.sh", &[&id(&project, "Say hello")])
        .exits(0);
    let task = bead(&project, "Say hello");
    assert_eq!(task["status"], "closed");
    assert!(task["notes"].as_str().unwrap().contains("sh check.sh"), "{task:#}");
}

#[test]
fn a_failure_and_nothing_else_leads_the_next_prompt() {
    let mut project = imported();
    set_agent(
        &mut project,
        "touch hello.txt; if [ $RBP_ATTEMPT = 1 ]; then touch broken; else rm broken; fi",
    );
    shim(&project, "ralph.sh", &["2"]).exits(1);
    let prompts = prompts(&project);
    assert!(!prompts[0].contains("\n## Previous Attempt Failed"));
    let (_, failure) = prompts[1].split_once("## Previous Attempt Failed").unwrap();
    assert!(failure.contains("the widget is broken") && prompts[1].contains("hello.txt exists"));
}

#[test]
fn the_story_parser_creates_its_beads() {
    let project = installed();
    let run =
        shim(project.write("story.md", STORY), "parse-story-to-beads.sh", &["story.md"]).exits(0);
    let story = beads(&project).into_iter().find(|bead| has_label(bead, "story")).unwrap();
    run.says(&format!("Story Bead: {}", story["id"].as_str().unwrap()));
    assert_eq!(beads(&project).len(), 5);
}

const THREE_STEPS: &str =
    "### Task 1: Whole\n- **ID:** whole\n- **Subtasks:**\n  - [ ] One\n  - [ ] Two\n  - [ ] Three";

#[test]
fn every_subtask_is_created() {
    let project = installed();
    parse(&project, &spec_with(THREE_STEPS)).exits(0);
    assert_eq!(beads(&project).iter().filter(|bead| has_label(bead, "subtask")).count(), 3);
}

#[test]
fn dependencies_block_in_lists_forwards_and_in_long_chains() {
    let project = installed();
    with_pai(&project);
    let tasks = [("e", "d, a"), ("d", "c"), ("c", "b"), ("b", "a"), ("a", "none")];
    let tasks = tasks
        .map(|(id, on)| format!("### Task 1: {id}\n- **ID:** {id}\n- **Dependencies:** {on}\n"));
    parse(&project, &spec_with(&tasks[..4].concat())).exits(1).says("\"a\"");
    parse(&project, &spec_with(&tasks.concat())).exits(0);
    shim(&project, "ralph.sh", &[]).exits(0);
    assert_eq!(started(&project), ["a", "b", "c", "d", "e"]);
}

#[test]
fn neither_the_spec_nor_a_parent_is_handed_out_as_work() {
    let project = installed();
    with_pai(&project);
    parse(&project, &spec_with(THREE_STEPS)).exits(0);
    shim(&project, "ralph.sh", &[]).exits(0);
    assert_eq!(started(&project), ["One", "Two", "Three"]);
}

#[test]
fn only_finished_work_is_complete_even_in_the_last_iteration() {
    let mut stuck = imported();
    set_agent(&mut stuck, "echo '<rbp:blocked>no key</rbp:blocked>'");
    assert!(!shim(&stuck, "ralph.sh", &[]).exits(1).stdout.contains("ALL TASKS COMPLETE"));
    stuck.script(stuck.outside("bin/bd"), "echo 'database is locked' >&2; exit 1");
    stuck.set_env("RBP_TRACKER", "bd").write(".beads/beads.db", "");
    shim(&stuck, "ralph.sh", &[]).exits(1).says("database is locked");

    shim(&imported(), "ralph.sh", &["2"]).exits(0).says("ALL TASKS COMPLETE!");
}

#[test]
fn a_marker_or_a_bead_closed_by_the_agent_closes_nothing() {
    let mut project = imported();
    with_pai(&project);
    let close = r#"sed -i.old 's/"in_progress"/"closed"/' .beads/issues.jsonl"#;
    set_agent(&mut project, &format!("{close}; echo '<rbp:complete/>'"));
    shim(&project, "ralph.sh", &[]).exits(1);
    assert_ne!(bead(&project, "Say hello")["status"], "closed");
    assert!(pai_data(&project, "RBP:TaskComplete").is_empty() && prompts(&project).len() <= 3);
}

#[test]
fn the_playwright_label_is_read_and_the_flag_may_come_first() {
    let mut project = imported();
    project.set_env("RBP_PLAYWRIGHT_COMMAND", "exit 3").write("hello.txt", "hi");
    parse(&project, &spec_with("### Task 1: Shine [UI]\n- **ID:** shine")).exits(0);
    let shine =
        beads(&project).into_iter().find(|bead| has_label(bead, "requires-playwright")).unwrap();
    for args in
        [&[shine["id"].as_str().unwrap()][..], &["--playwright", &id(&project, "Say hello")]]
    {
        shim(&project, "close-with-proof.sh", args).exits(1).says("playwright: FAIL (exit code 3)");
    }
}

#[test]
fn the_gate_runs_the_projects_own_command_and_needs_no_typecheck() {
    let mut project = imported();
    let hello = id(&project, "Say hello");
    project.set_env("RBP_TEST_COMMAND", "exit 9").write("hello.txt", "hi");
    shim(&project, "close-with-proof.sh", &[&hello]).exits(1).says("FAIL (exit code 9)");
    project.unset_env("RBP_TEST_COMMAND");
    shim(&project, "close-with-proof.sh", &[&hello]).exits(0).says("typecheck: SKIPPED");
}

#[test]
fn the_test_command_is_read_in_each_of_its_shapes() {
    for shape in ["`make check`", "\n`make check`", "```bash\n# all of them\nmake check\n```"] {
        let project = installed();
        parse(&project, &format!("{SPEC}\n### Test Command\n{shape}\n"))
            .says("Test Command: make check\n");
        assert_eq!(project.read(".rbp/test-command"), "make check\n");
    }
}

#[test]
#[ignore = "needs bd"]
fn closing_succeeds_with_a_bd_that_has_no_git_sync() {
    let mut project = installed();
    project.set_env("RBP_TRACKER", "bd").link_tool("bd", &rbp_testkit::tool("bd-1.3.0"));
    shim(&project, "parse-spec-to-beads.sh", &["specs/greeting.md"]).exits(0);
    let run = shim(project.write("hello.txt", "hi"), "close-with-proof.sh", &["hello"]).exits(0);
    assert_eq!(last_line(&run), "<rbp:complete/>");
    shim(&project, "save-progress-to-beads.sh", &[]).exits(0).says("Tasks: 1/2 complete");
    let next = project.run("show-active-task", &[]).json();
    project
        .run("bd", &["show", next["task"]["id"].as_str().unwrap()])
        .says("Checkpoint before compaction");
}

#[test]
fn ui_keywords_are_whole_words_and_the_configured_ones_count() {
    let spec = spec_with(
        "### Task 1: Build Format\n- **ID:** a\n### Task 2: A form\n- **ID:** b\n### Task 3: A gauge\n- **ID:** c",
    );
    for (config, wanted) in [("", "A form"), ("ui_detection: {keywords: [gauge]}", "A gauge")] {
        let project = installed();
        parse(project.write("rbp-config.yaml", config), &spec).exits(0);
        let ui: Vec<_> = beads(&project).into_iter().filter(|bead| has_label(bead, "ui")).collect();
        assert_eq!(Vec::from_iter(ui.iter().map(|bead| &bead["title"])), [wanted]);
    }
}

#[test]
fn a_title_is_never_run() {
    let project = installed();
    let title = "Say \"$(touch ran)\" and it's `touch ran`";
    parse(&project, &spec_with(&THREE_STEPS.replace("Two", title))).exits(0);
    shim(&project, "ralph.sh", &[]).exits(0);
    assert_eq!(bead(&project, title)["status"], "closed");
    assert!(!project.has("ran"));
}

#[test]
fn parsing_loses_nothing_and_an_empty_section_creates_nothing() {
    let project = installed();
    parse(&project, &spec_with("")).exits(1);
    assert!(!project.has(".beads"));
    let spec = SPEC
        .replace("- **ID:** goodbye\n", "")
        .replace("**ID:** hello", "**ID:** hello <!-- first -->");
    assert!(
        !parse(&project, &spec).exits(0).says("Tasks Created: 2").stderr.contains("Compatible")
    );
    let tasks =
        project.run("spec-to-beads", &["--dry-run", "specs/other.md"]).json()["tasks"].clone();
    assert_eq!((&tasks[0]["key"], &tasks[1]["files"]), (&json!("hello"), &json!(["goodbye.txt"])));
}

#[test]
fn a_second_run_duplicates_nothing_and_works_only_its_own_spec() {
    let project = imported();
    project.write("deep/er/other.md", spec_with("### Task 1: Alone\n- **ID:** alone"));
    for _ in 0..2 {
        shim(&project, "ralph-execute.sh", &["deep/er/other.md"]).exits(0);
    }
    assert_eq!(
        (beads(&project).len(), &bead(&project, "Say hello")["status"]),
        (5, &json!("open"))
    );
    assert_eq!(project.read(".rbp/current-spec-bead").trim(), id(&project, "Other"));
    assert!(!project.has("deep/.rbp"));
}

#[test]
fn ticked_boxes_are_done_and_boxes_elsewhere_are_no_tasks() {
    let project = installed();
    shim(project.write("story.md", STORY), "parse-story-to-beads.sh", &["story.md"]).exits(0);
    let ticked = bead(&project, "Pick the words");
    assert_eq!(ticked["status"], "closed");
    assert!(has_label(&ticked, "subtask"));
    assert!(beads(&project).iter().all(|bead| bead["title"] != "People feel welcome"));
}

#[test]
fn the_config_is_read_as_yaml_by_every_script() {
    let project = installed();
    with_pai(&project);
    project.script(project.outside("bin/codex"), "touch ../reviewed");
    let config = CONFIG
        .replace("enabled: false", "enabled: false # too slow")
        .replace("  iteration_", "  max_iterations: 1\n  iteration_");
    project
        .write("rbp-config.yaml", config + "observability:\n  enabled: false\n")
        .commit_all("Configure");
    shim(&project, "emit-event.sh", &["T", "{}"]).exits(0);
    shim(&project, "ralph-execute.sh", &["greeting"]).exits(1).says("max iterations (1)");
    assert!(pai_events(&project).is_empty() && !project.outside("reviewed").exists());
}

#[test]
fn a_review_does_not_pass_on_a_word_and_an_empty_epic_is_not_complete() {
    let project = crate::bmad::sprint(
        "ready-for-dev",
        "echo 'Not approved: incomplete, not done. LGTM? No.'",
    );
    shim(&project, "ralph.sh", &[]).exits(1);
    assert_eq!(crate::bmad::status(&project), "review");
    project.git(&["switch", "--quiet", "--create", "epic-9"]);
    shim(&project, "ralph.sh", &[]).exits(1).says("no story of epic 9");
}

#[test]
fn the_hooks_count_tasks_and_write_to_the_bead() {
    let project = imported();
    shim(&project, "ralph.sh", &["1"]).exits(1);
    shim(&project, "show-active-task.sh", &[])
        .says("Say goodbye")
        .says("Progress: 1/2 tasks complete");
    shim(&project, "save-progress-to-beads.sh", &[]).says("Tasks: 1/2 complete");
    assert!(bead(&project, "Say goodbye")["notes"].as_str().unwrap().contains("1/2 tasks closed"));
}

#[test]
fn the_sequencer_counts_tasks_and_refuses_a_size_of_zero() {
    let project = imported();
    let plan = id(&project, "Greeting");
    assert_eq!(
        shim(&project, "sequencer.sh", &[&plan, "1"]).exits(0).stdout.matches("Phase ").count(),
        2
    );
    shim(&project, "sequencer.sh", &[&plan, "0"]).exits(1).says("error");
}

#[test]
fn events_keep_large_output_the_inherited_session_and_the_specs_own_count() {
    let mut project = installed();
    with_pai(&project);
    project.set_env("RBP_SESSION_ID", "outer");
    project.sh(r#". scripts/rbp/emit-event.sh; emit_test_result 0 t 1 "$(seq 200000)""#).exits(0);
    assert_eq!(
        pai_data(&project, "RBP:TestResult")[0]["test_output"].as_str().unwrap().lines().count(),
        200_000
    );
    parse(&project, &spec_with(THREE_STEPS)).exits(0);
    shim(&project, "ralph-execute.sh", &["greeting"]).exits(0);
    assert_eq!(pai_data(&project, "RBP:SpecParsed")[0]["task_count"], 2);
    assert!(pai_events(&project).iter().all(|event| event["session_id"] == "outer"));
}

#[test]
fn no_secret_reaches_an_event_a_bead_a_proof_or_the_log() {
    let mut project = imported();
    with_pai(&project);
    let key =
        ["BEGIN", "END"].map(|edge| format!("-----{edge} PRIVATE KEY-----")).join("\nhush1MIIE\n");
    project.write(
        project.outside("secrets"),
        format!("Bearer hush2aaaaaaaaaaaaaaaaaaaa\npassword: hush3\n{key}\n"),
    );
    project.set_env("RBP_TEST_COMMAND", "cat ../secrets; sh check.sh");
    set_agent(
        &mut project,
        "cat ../secrets; touch hello.txt; if [ $RBP_ATTEMPT = 1 ]; then touch broken; else rm broken; fi",
    );
    for _ in 0..2 {
        let run = project.run("ralph-loop", &["1"]).exits(1).says("[PRIVATE_KEY_REDACTED]");
        let mut stored = files_under(&project.root());
        stored.extend(files_under(&project.outside("home")));
        stored.insert("stdout".into(), run.stdout);
        stored.insert("commits".into(), project.git(&["log"]));
        stored.retain(|_, text| text.contains("hush"));
        assert!(stored.is_empty(), "{stored:#?}");
    }
    assert_eq!(bead(&project, "Say hello")["status"], "closed");
}

#[test]
fn installing_has_help_asks_nothing_and_uninstalling_leaves_the_log_but_no_dead_hook() {
    let project = installed();
    project.run("rbp-install", &["--help"]).exits(0).says("--uninstall");
    project.write("scripts/rbp/prompt.md", "Ours.\n").write("scripts/rbp/progress.txt", "Log.\n");
    project.run("rbp-install", &[]).exits(0);
    project.run("rbp-install", &["--uninstall"]).exits(0);
    let left = files_under(&project.root().join("scripts"));
    assert_eq!(Vec::from_iter(left.values()), ["Log.\n", "Ours.\n"]);
    assert!(!project.has(".claude"));
}

#[test]
fn the_slash_commands_name_real_scripts_and_start_takes_a_spec_beside_finished_beads() {
    let project = imported();
    let texts =
        files_under(&project.root().join(".claude/commands")).into_values().collect::<String>();
    let scripts: Vec<_> = texts.split(['`', ' ']).filter(|word| word.ends_with(".sh")).collect();
    assert!(scripts.len() > 5 && scripts.iter().all(|script| project.has(script)), "{scripts:?}");

    shim(&project, "ralph.sh", &[]).exits(0);
    project.write("specs/other.md", spec_with("### Task 1: Later\n- **ID:** later"));
    shim(&project, "start.sh", &[]).exits(0);
    shim(&project, "ralph.sh", &["--status"]).exits(0).says("Later");
    assert_eq!(bead(&project, "Later")["status"], "closed");
}
