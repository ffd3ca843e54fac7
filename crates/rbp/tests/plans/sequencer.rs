use rbp_testkit::Run;

use crate::project_with;

/// The keys, with `|` between phases.
fn phases(run: Run) -> String {
    let keys = |phase: &serde_json::Value| {
        let tasks = phase["tasks"].as_array().unwrap().iter();
        tasks.map(|task| task["key"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    run.exits(0).json()["phases"]
        .as_array()
        .unwrap()
        .iter()
        .map(keys)
        .collect::<Vec<_>>()
        .join(" | ")
}

#[test]
fn a_piped_plan_is_put_in_dependency_order_without_a_tracker() {
    let project = project_with("spec.md");
    let run = project.sh("spec-to-beads --dry-run plans/spec.md | sequencer - 2");
    assert!(run.json()["phases"][0]["tasks"][0]["id"].is_null());
    assert_eq!(phases(run), "task-001 task-003 | task-002");
    assert!(!project.has(".beads"));
}

#[test]
fn an_imported_plan_or_task_is_sequenced_from_its_beads() {
    let project = project_with("spec.md");
    let plan = project.sh("spec-to-beads plans/spec.md").exits(0).json();
    let id = plan["id"].as_str().unwrap();
    assert_eq!(phases(project.run("sequencer", &[id])), "task-001 task-003 task-002");
    project.write("rbp-config.yaml", "execution:\n  phase_size: 1\n");
    assert_eq!(
        phases(project.sh("sequencer task-001")),
        "task-001.add-items | task-001.sum-the-prices"
    );

    insta::assert_snapshot!(project.run("sequencer", &["--compat", id]).exits(0).stdout, @r"
    Shopping Cart

    Phase 1:
      - task-001: Build the cart

    Phase 2:
      - task-003: Format prices

    Phase 3:
      - task-002: Show the cart [UI]

    Ready now:
      - task-001: Build the cart
      ... and 1 more in subsequent phases
    ");
}

#[test]
fn priorities_finer_than_those_of_beads_still_decide_the_order() {
    let project = project_with("prd.json");
    assert_eq!(
        phases(project.sh("spec-to-beads plans/prd.json | sequencer -")),
        "US-002 US-001 US-003"
    );
}

#[test]
fn a_size_of_zero_an_unknown_id_or_no_children_is_refused() {
    let project = project_with("spec.md");
    project.sh("spec-to-beads plans/spec.md").exits(0);
    project.sh("sequencer task-001 0").exits(2).says("1 task or more");
    project.sh("sequencer task-01").exits(2).says("did you mean task-001?");
    project.sh("sequencer task-003").exits(2).says("task-003 has no subtasks");
    project.sh("sequencer --compat task-003").exits(1);
    project.sh("sequencer --compat").exits(1);
}
