use serde_json::json;

use crate::{all_tasks, project_with};

#[test]
fn a_dry_run_prints_the_plan_and_creates_nothing() {
    let project = project_with("spec.md");
    let run = project.run("spec-to-beads", &["--dry-run", "--format", "text", "plans/spec.md"]);
    insta::assert_snapshot!(run.exits(0).stdout, @r"
    Shopping Cart (spec)
    Test command: bun test

    [ ] task-001  Build the cart
        [ ] task-001.add-items  Add items
        [ ] task-001.sum-the-prices  Sum the prices
    [ ] task-002  Show the cart [UI]  (UI; needs task-001, task-003)
    [ ] task-003  Format prices
        check: grep -q currency src/**/price.ts

    3 tasks and 2 subtasks, 0 ticked. Dry run: nothing was created.
    ");
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "?? plans/");
}

#[test]
fn importing_again_by_any_path_or_pipe_gives_the_same_beads() {
    let project = project_with("spec.md");
    let first = project.run("spec-to-beads", &["plans/spec.md"]).exits(0).json();
    assert_eq!(first["source"], "plans/spec.md");
    assert!(all_tasks(&first["tasks"]).iter().all(|task| task["id"].is_string()));
    assert!(!project.has(".rbp/test-command"));
    let stored = project.read(".beads/issues.jsonl");
    for line in [
        "spec-to-beads \"$PWD/plans/../plans/spec.md\"",
        "cd plans && spec-to-beads spec.md",
        "cd .. && spec-to-beads -C project plans/spec.md",
        "spec-to-beads --dry-run plans/spec.md | spec-to-beads -",
    ] {
        assert_eq!(project.sh(line).exits(0).json(), first, "{line}");
        assert_eq!(project.read(".beads/issues.jsonl"), stored, "{line}");
    }
}

#[test]
fn a_bad_plan_is_exit_2_names_the_line_and_creates_nothing() {
    let project = project_with("spec.md");
    project.write("bad.md", project.read("plans/spec.md").replace("task-001, task-003", "task-03"));
    let run = project.run("spec-to-beads", &["bad.md"]).exits(2).says("--> bad.md:48");
    assert_eq!(run.stdout, "");
    project.write("latin1.md", b"- [ ] a\n- [ ] caf\xe9\n");
    project.run("spec-to-beads", &["latin1.md"]).exits(2).says("latin1.md:2");
    project.run("spec-to-beads", &["missing.md"]).exits(2).says("cannot read missing.md");
    project.run("spec-to-beads", &["plans"]).exits(2).says("plans is a folder");
    assert!(!project.has(".beads"));
}

#[test]
fn a_story_saved_as_utf_16_reads_the_same_and_warns_on_stderr() {
    let project = project_with("story.md");
    let read = || project.run("story-to-beads", &["--dry-run", "plans/story.md"]).exits(0);
    let plain = read();
    assert!(plain.stderr.contains("warning: plans/story.md:30: not taken"), "{}", plain.stderr);
    let text = format!("\u{feff}{}", project.read("plans/story.md").replace('\n', "\r\n"));
    project.write(
        "plans/story.md",
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(read().json(), plain.json());
}

#[test]
fn from_overrides_what_the_content_shows() {
    let project = project_with("story.md");
    let plan =
        project.sh("spec-to-beads --dry-run --from checklist plans/story.md").exits(0).json();
    assert_eq!(
        (&plan["format"], &plan["tasks"][4]["title"]),
        (&json!("checklist"), &json!("Reviewed"))
    );
    project.sh("spec-to-beads --from prd plans/story.md").exits(2).says("not valid JSON");
}

#[test]
fn a_done_check_beside_a_backlog_belongs_to_the_plan() {
    let project = project_with("backlog.json");
    project.write("plans/done-check.json", r#"{"kind": "command_exit", "target": "test -f out"}"#);
    let run = project.sh("spec-to-beads --dry-run plans/backlog.json").exits(0);
    let run = run.says("plans/done-check.json:1: this check only asks whether a file exists");
    assert_eq!(run.json()["done_check"]["target"], json!(["test", "-f", "out"]));
}

#[test]
fn titles_are_never_run_and_never_drive_the_terminal() {
    let project = project_with("spec.md");
    project.write("odd.md", "- [ ] `touch a` $(touch b) \"it's\" \x1b[2J\n");
    let run = project
        .sh("spec-to-beads --format text odd.md")
        .exits(0)
        .says("`touch a` $(touch b) \"it's\"");
    assert!(!run.stdout.contains('\x1b') && !project.has("a") && !project.has("b"));
}

#[test]
fn compat_ends_as_the_spec_script_did_and_leaves_its_two_files() {
    let project = project_with("spec.md");
    let run = project.sh("spec-to-beads --compat plans/spec.md").exits(0);
    let id = project.read(".rbp/current-spec-bead");
    let ending =
        format!("Conversion Complete\nSpec Bead: {id}Tasks Created: 3\nTest Command: bun test\n");
    assert!(run.stdout.ends_with(&ending), "{}", run.stdout);
    assert_eq!(project.read(".rbp/test-command"), "bun test\n");
    for line in ["spec-to-beads --compat", "spec-to-beads --compat missing.md"] {
        assert!(project.sh(line).exits(1).stdout.starts_with("error: "), "{line}");
    }
}

#[test]
fn compat_ends_as_the_story_script_did() {
    let project = project_with("story.md");
    let run = project
        .sh("story-to-beads --compat plans/story.md")
        .exits(0)
        .says("Conversion Complete\nStory Bead: ");
    assert!(run.stdout.ends_with("\nSubtasks Created: 7\nUI Story: true\n"), "{}", run.stdout);
    assert!(!project.has(".rbp"));
}
