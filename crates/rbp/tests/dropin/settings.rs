use rbp_testkit::TestProject;

use crate::support::{SPEC, imported};

#[test]
fn the_project_is_found_from_a_folder_inside_it() {
    let project = imported();
    let found = project.sh("mkdir -p src/deep && cd src/deep && show-active-task").exits(0);
    assert_eq!(found.json()["total"], 2);
}

#[test]
fn a_linked_worktree_keeps_its_state_with_the_main_checkout() {
    let project = TestProject::new();
    project.write("spec.md", SPEC).commit_all("Start");
    project.git(&["worktree", "add", "--quiet", "../linked"]);
    project.sh("cd ../linked && spec-to-beads spec.md && save-progress-to-beads").exits(0);
    assert!(project.read(".git/rbp/progress.txt").contains("Total tasks: 2"));
}

#[test]
fn a_config_saved_as_utf16_is_read_and_one_past_the_limit_is_refused() {
    let project = TestProject::new();
    let utf16 = "\u{feff}codex:\r\n  modle: x\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    project.write("rbp-config.yaml", utf16.collect::<Vec<_>>());
    project
        .run("show-active-task", &[])
        .exits(0)
        .says("rbp-config.yaml:2: unknown key codex.modle");
    project.write("rbp-config.yaml", "#".repeat(2 << 20));
    project.run("show-active-task", &[]).exits(2).says("limit of 1 MiB");
}
