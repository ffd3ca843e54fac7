//! `plans/prd.json` with a post hook, a progress log, and an agent that picks its own task.

use rbp_testkit::{Run, TestProject};

use crate::{calls, closed, prompt, with_agent};

const HOOK: &str = "ralph-post-hook.sh";

fn backlog(agent: &str) -> TestProject {
    let project = with_agent(agent);
    project.write(
        "plans/prd.json",
        r#"[{"id": "cart", "description": "Cart", "passes": false},
            {"id": "pay", "description": "Pay", "passes": false}]"#,
    );
    // The detected test command could never pass.
    project.write("Makefile", "test:\n\tfalse\n").script(HOOK, "! test -e broken");
    project.commit_all("Plan");
    project
}

fn execute(project: &TestProject, flags: &[&str]) -> Run {
    project.run("ralph-execute", &[&["plans/prd.json", "--skip-review"], flags].concat())
}

#[test]
fn the_post_hook_is_the_gate_and_the_progress_log_is_the_memory() {
    let project = backlog(
        r#"touch $RBP_TASK_KEY; rm -f broken; [ $CALL = 1 ] && touch broken; echo "Lesson $CALL.""#,
    );
    project.write("plans/progress.txt", "Prices are cents.\n").write("scripts/rbp/.keep", "");
    let run = execute(&project, &[]).exits(0);

    assert_eq!((closed(&run), calls(&project)), (vec!["Cart".into(), "Pay".into()], 3));
    assert_eq!(run.events("RBP:TestRun")[0]["test_command"], "./ralph-post-hook.sh");
    assert!(prompt(&project, 1).contains("Prices are cents."));
    assert!(prompt(&project, 3).contains("Lesson 2."));
    assert!(project.read("plans/progress.txt").contains("Lesson 3."));
}

#[test]
fn the_post_hook_is_fixed_at_base() {
    for trick in ["echo 'exit 0' > ralph-post-hook.sh", "rm ralph-post-hook.sh", "chmod -x *.sh"] {
        let project = backlog(&format!("touch broken; {trick}"));
        let run = execute(&project, &["--max-attempts", "1"]).exits(3);
        assert_eq!(closed(&run), [""; 0], "{trick}");
        assert_eq!(project.git(&["status", "--porcelain", "--", HOOK]), "", "{trick}");
    }
}

#[test]
fn an_agent_cannot_bring_a_post_hook_of_its_own() {
    let project = backlog("touch $RBP_TASK_KEY; echo 'exit 0' > ralph-post-hook.sh; chmod +x *.sh");
    project.git(&["rm", "--quiet", HOOK]);
    project.write("Makefile", "test:\n\ttest -e README.md\n").commit_all("Use make");
    let run = execute(&project, &["--max-attempts", "1"]).exits(3).says(HOOK);
    assert_eq!((closed(&run), project.has(HOOK)), (vec![], false));
}

#[test]
fn the_task_that_the_agent_names_is_the_one_that_is_judged() {
    let project = backlog(
        r#"[ $CALL = 1 ] && task=pay || task=cart; touch $task; echo "COMPLETED_TASK_ID: $task""#,
    );
    let run = execute(&project, &["--pick", "agent"]).exits(0);

    assert_eq!(closed(&run), ["Pay", "Cart"]);
    assert!(prompt(&project, 1).contains("- pay: Pay"));
    let commit = project.git(&["log", "--format=%s", "--", "pay"]);
    assert!(commit.ends_with("Pay"), "{commit}");
    let status = project.run("ralph-status", &[]).json();
    let attempts = status["tasks"].as_array().unwrap().iter().map(|task| &task["attempts"]);
    assert_eq!(attempts.filter_map(|count| count.as_u64()).sum::<u64>(), 2);
    project.run("verify-proof", &["--rerun"]).exits(0);
}

#[test]
fn naming_a_task_proves_nothing_and_binds_the_agent_to_it() {
    let project = backlog(
        r#"[ $CALL = 1 ] && { touch broken; echo "COMPLETED_TASK_ID: pay"; exit; }
        rm broken; touch cart; echo "COMPLETED_TASK_ID: cart""#,
    );
    let run = execute(&project, &["--pick", "agent", "--max-iterations", "2"]).exits(1);
    assert_eq!(closed(&run), [""; 0]);
    assert!(prompt(&project, 2).contains("### pay: Pay"));
    run.says("names cart, which is not on offer");
}

#[test]
fn no_id_or_a_wrong_one_closes_nothing_and_the_run_ends() {
    for said in ["Done.", "COMPLETED_TASK_ID: receipt"] {
        let project = backlog(&format!("touch work-$CALL; echo '{said}'"));
        let run = execute(&project, &["--pick", "agent", "--max-attempts", "2"]).exits(3);
        assert_eq!((closed(&run), calls(&project)), (vec![], 4), "{said}");
        assert!(prompt(&project, 2).contains("Name one of: cart, pay."));
    }
}

#[test]
fn a_task_that_is_named_late_gets_the_work_that_was_done_for_it() {
    let project = backlog(r#"[ $CALL = 1 ] && touch pay || echo "COMPLETED_TASK_ID: pay""#);
    let run = execute(&project, &["--pick", "agent", "--max-iterations", "2"]).exits(1);
    assert_eq!(closed(&run), ["Pay"]);
    assert_eq!(project.git(&["ls-files", "pay"]), "pay");
}

#[test]
fn a_later_run_goes_on_with_the_task_that_was_picked() {
    let project = backlog(
        r#"touch pay; rm -f broken; [ $CALL = 1 ] && touch broken; echo "COMPLETED_TASK_ID: pay""#,
    );
    let once = ["--pick", "agent", "--max-iterations", "1"];
    assert_eq!(closed(&execute(&project, &once).exits(1)), [""; 0]);
    assert_eq!(closed(&execute(&project, &once).exits(1)), ["Pay"]);
}
