use rbp_testkit::TestProject;
use serde_json::{Value, json};

use crate::assert_has;

const SETTINGS: &str = ".claude/settings.json";

fn read(project: &TestProject, file: &str) -> Value {
    serde_json::from_str(&project.read(file)).unwrap()
}

#[test]
fn the_server_and_its_hook_are_merged_in_and_taken_out_again() {
    let project = TestProject::new();
    let servers = "\u{feff}{\"mcpServers\":\r\n  {\"db\": {\"command\": \"db-mcp\"}}}\r\n";
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./mine"}]}]}}"#;
    project.write(".mcp.json", servers).write(SETTINGS, hooks).commit_all("Start");
    project.run("rbp-install", &["--mcp"]).exits(0);
    let merged = json!({"db": {"command": "db-mcp"}, "rbp": {"command": "rbp-mcp", "args": []}});
    assert_eq!(read(&project, ".mcp.json")["mcpServers"], merged);
    assert_has(&read(&project, SETTINGS)["hooks"]["Stop"][0], "./mine");
    assert_has(&read(&project, SETTINGS)["hooks"]["Stop"][1], "rbp-mcp.sh --stop-hook");
    for again in [&["--mcp", "--format=text"][..], &["--format=text"]] {
        project.run("rbp-install", again).exits(0).says("Already up to date.");
    }
    project.run("rbp-install", &["--uninstall"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_plain_install_ships_the_goal_skill_and_registers_no_server() {
    let project = TestProject::new();
    project.run("rbp-install", &[]).exits(0);
    for file in [".claude/skills/ralph-goal/SKILL.md", "scripts/rbp/AGENTS.snippet.md"] {
        assert!(project.read(file).contains("ralph-loop --format text --goal"));
    }
    assert!(!project.has(".mcp.json"));
    project.run("rbp-install", &["--mcp", "--no-stop-hook"]).exits(0);
    assert!(project.has(".mcp.json") && read(&project, SETTINGS)["hooks"]["Stop"].is_null());
    project.run("rbp-install", &["--uninstall"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn the_users_own_server_stays_and_a_broken_file_changes_nothing() {
    let project = TestProject::new();
    project.write(".mcp.json", "{\n\"mcpServers\": {,}}");
    project.run("rbp-install", &["--mcp"]).exits(2).says(".mcp.json:2");
    assert!(!project.has("scripts"));
    let own = r#"{"mcpServers": {"rbp": {"command": "rbp-mcp", "args": ["--thorough"]}}}"#;
    project.write(".mcp.json", own);
    for flag in ["--mcp", "--uninstall"] {
        project.run("rbp-install", &[flag]).exits(0);
        assert_eq!(project.read(".mcp.json"), own);
    }
}
