use rbp_testkit::TestProject;
use serde_json::json;

use crate::client::Client;
use crate::red_project;

fn holds(project: &TestProject, last_message: &str) -> bool {
    let input = json!({"hook_event_name": "Stop", "last_assistant_message": last_message});
    let run = project.run_with_input("rbp-mcp", &["--stop-hook"], input.to_string()).exits(0);
    !run.stdout.is_empty() && run.json()["decision"] == "block"
}

#[test]
fn the_hook_holds_a_chat_only_while_its_task_is_unproved() {
    let mut project = red_project();
    assert!(!holds(&project, "Hello."));
    let mut chat = Client::at_work(&project);
    assert!(holds(&project, "All done!"));
    assert!(!holds(&project, "<rbp:blocked>Which language?</rbp:blocked>"));
    assert!(!holds(project.set_env("RBP_IN_TURN", "1"), "Done."));

    project.unset_env("RBP_IN_TURN").write("src/app.txt", "old hello\n");
    assert_eq!(chat.call("accept")["verdict"], "proved");
    assert!(!holds(&project, "Done."));
}

#[test]
fn the_hook_gives_way_after_five_holds_and_on_any_error() {
    let project = red_project();
    drop(Client::at_work(&project));
    assert_eq!((0..7).filter(|_| holds(&project, "Done.")).count(), 5);
    project.write(".git/rbp/ledger.jsonl", "edited\n");
    assert!(!holds(&project, "Done."));
}
