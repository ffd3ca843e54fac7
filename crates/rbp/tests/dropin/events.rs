use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rbp_testkit::TestProject;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_event_has_pais_envelope_in_a_file_that_only_its_owner_reads() {
    let mut project = TestProject::new();
    project.set_env("RBP_SESSION_ID", "run-1").set_env("RBP_SOURCE_APP", "Mine");
    let run = project.run("emit-event", &["Any:Type", r#"{"n": 1}"#]).exits(0);
    assert_eq!(run.stdout + &run.stderr, "");

    let event = pai_events(&project).remove(0);
    let payload = json!({"session_id": "run-1", "cwd": project.root(), "hook_event_name": "Any:Type", "rbp_data": {"n": 1}});
    let wanted = json!({
        "source_app": "Mine", "session_id": "run-1", "hook_event_type": "Any:Type", "payload": payload,
        "timestamp": event["timestamp"].as_i64().unwrap(), "timestamp_pst": event["timestamp_pst"].as_str().unwrap(),
    });
    assert_eq!(event.to_string(), wanted.to_string());
    let folder = project.outside("home/.claude/history/raw-outputs");
    let file = folder.join(files_under(&folder).into_keys().next().unwrap());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn pai_dir_and_time_zone_choose_the_file() {
    let mut project = TestProject::new();
    project.set_env("PAI_DIR", "~/pai");
    // These two zones are 26 hours apart, so they never share a date.
    for zone in ["Pacific/Kiritimati", "Etc/GMT+12"] {
        project.set_env("TIME_ZONE", zone).run("emit-event", &["T", "{}"]).exits(0);
    }
    assert_eq!(files_under(&project.outside("home/pai/history/raw-outputs")).len(), 2);
    assert!(!project.outside("home/.claude").exists());
    project
        .set_env("TIME_ZONE", "Mars/Olympus")
        .run("emit-event", &["T", "{}"])
        .exits(2)
        .says("TIME_ZONE");
}

#[test]
fn eight_writers_of_a_thousand_events_leave_eight_thousand_whole_lines() {
    let project = TestProject::new();
    let spawn = |writer: usize| {
        // Some lines are longer than any buffer that a write might be split at.
        let event = |n| json!({"type": "T", "data": {"writer": writer, "n": n, "pad": "x ".repeat(if n % 100 == 0 { 40_000 } else { 1 })}});
        let input = project.outside(&format!("input-{writer}"));
        project.write(&input, (0..1000).map(|n| format!("{}\n", event(n))).collect::<String>());
        let stdin = Stdio::from(std::fs::File::open(input).unwrap());
        move |project: &TestProject| {
            project.command("emit-event").arg("-").stdin(stdin).spawn().unwrap()
        }
    };
    let ready: Vec<_> = (0..8).map(spawn).collect();
    let writers: Vec<_> = ready.into_iter().map(|start| start(&project)).collect();
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    let mut next = [0; 8];
    for data in pai_data(&project, "T") {
        let writer = data["writer"].as_u64().unwrap() as usize;
        assert_eq!(data["n"], next[writer]);
        next[writer] += 1;
    }
    assert_eq!(next, [1000; 8]);
}

#[test]
fn a_piped_envelope_keeps_its_origin_and_a_bad_line_costs_only_itself() {
    let project = TestProject::new();
    let envelope = json!({"source_app": "Far", "session_id": "s", "hook_event_type": "A", "payload": {"rbp_data": {"n": 1}}, "timestamp": 5});
    let input = format!("{envelope}\r\n\nnot json\n{{\"type\": \"B\"}}");
    project.run_with_input("emit-event", &["-"], input).exits(2).says("stdin:3");
    let events = pai_events(&project);
    assert_eq!((&events[0]["source_app"], &events[0]["timestamp"]), (&json!("Far"), &json!(5)));
    assert_eq!((events.len(), pai_data(&project, "B")), (2, vec![json!({})]));
}

#[test]
fn half_a_line_left_by_a_killed_writer_does_not_spoil_the_next() {
    let project = installed();
    let script = r#". scripts/rbp/emit-event.sh; emit_loop_start; printf '{"half' >>"$(get_event_file)"
        emit_loop_end; tail -n 1 "$(get_event_file)""#;
    assert_eq!(project.sh(script).exits(0).json()["hook_event_type"], "RBP:LoopEnd");
}

#[test]
fn free_text_is_redacted_at_any_depth_and_ids_are_not() {
    let project = TestProject::new();
    let hash = "ab".repeat(20);
    let data = json!({"commit": hash, "task_id": hash, "deep": [{"log": format!("at {hash}")}], "api_key": "x", "run_id": "pwd=hunter2"});
    project.run_with_input("emit-event", &["T", "-"], data.to_string()).exits(0);
    let clean = json!({"commit": hash, "task_id": hash, "deep": [{"log": "at [HEX_REDACTED]"}], "api_key": "[REDACTED]", "run_id": "pwd=[REDACTED]"});
    assert_eq!(pai_data(&project, "T"), [clean]);
}

#[test]
fn the_sanitizer_hook_replaces_the_rules_unless_it_fails() {
    let mut project = TestProject::new();
    let hook = project.outside("hook");
    project.set_env("RBP_SANITIZER_HOOK", &hook);
    for body in ["sed s/acme/CLIENT/", "exit 1"] {
        project
            .script(&hook, body)
            .run("emit-event", &["T", r#"{"log": "acme pwd=hunter2"}"#])
            .exits(0);
    }
    let logs = [json!({"log": "CLIENT pwd=hunter2"}), json!({"log": "acme pwd=[REDACTED]"})];
    assert_eq!(pai_data(&project, "T"), logs);
}

#[test]
fn sourcing_the_script_defines_the_ten_functions_and_the_helpers() {
    let calls = [
        ("emit_loop_start", "LoopStart", json!({"iteration": 1, "max_iterations": 50})),
        ("emit_loop_end 4", "LoopEnd", json!({"iteration": 4, "status": "completed"})),
        (
            "emit_task_start 2 t-1 'a \"b\" \\ $(c)'",
            "TaskStart",
            json!({"iteration": 2, "task_id": "t-1", "task_title": "a \"b\" \\ $(c)"}),
        ),
        (
            "emit_task_progress 2 t-1 executing",
            "TaskProgress",
            json!({"iteration": 2, "task_id": "t-1", "status": "executing"}),
        ),
        (
            "emit_task_complete 2 t-1",
            "TaskComplete",
            json!({"iteration": 2, "task_id": "t-1", "bead_status": "closed"}),
        ),
        (
            "emit_test_run '' t-1 'bun test'",
            "TestRun",
            json!({"iteration": 0, "task_id": "t-1", "test_command": "bun test"}),
        ),
        (
            "emit_test_result 0 t-1 1 'a\nb'",
            "TestResult",
            json!({"iteration": 0, "task_id": "t-1", "test_exit_code": 1, "test_output": "a\nb"}),
        ),
        (
            "emit_error 3 t-1 --oops",
            "Error",
            json!({"iteration": 3, "task_id": "t-1", "error_message": "--oops"}),
        ),
        (
            "emit_codex_review start a.md",
            "CodexReview",
            json!({"status": "start", "spec_file": "a.md", "findings": ""}),
        ),
        ("emit_spec_parsed a.md 7", "SpecParsed", json!({"spec_file": "a.md", "task_count": 7})),
        ("emit_rbp_event RBP:Own ''", "Own", json!({})),
    ];
    for shell in ["sh", "bash"] {
        let project = installed();
        let lines: Vec<_> = calls.iter().map(|(call, ..)| *call).collect();
        let script = format!(
            "set -eu; . scripts/rbp/emit-event.sh; RBP_SOURCE_APP=Mine; cd /\n{}\n\
             build_event_json T '{{}}'; get_timestamp_ms; sanitize_output '\"pwd=hunter2 x\"'\n\
             echo \"\\\"$RBP_SESSION_ID\\\"\"; RBP_OBSERVABILITY_ENABLED=no; emit_loop_start",
            lines.join("\n")
        );
        let printed = json_lines(&project.run(shell, &["-c", &script]).exits(0).stdout);
        assert!(printed[0]["payload"].is_object() && printed[1].is_i64());
        assert_eq!(printed[2], "pwd=[REDACTED] x");
        let events = pai_events(&project);
        let seen: Vec<_> = events
            .iter()
            .map(|e| {
                json!([
                    e["hook_event_type"],
                    e["payload"]["rbp_data"],
                    e["session_id"],
                    e["source_app"]
                ])
            })
            .collect();
        let wanted: Vec<Value> = calls
            .iter()
            .map(|(_, kind, data)| json!([format!("RBP:{kind}"), data, printed[3], "Mine"]))
            .collect();
        assert_eq!(seen, wanted, "{shell}");
    }
}

#[test]
fn bad_data_writes_nothing() {
    let project = installed();
    shim(&project, "emit-event.sh", &["T", "{oops"]).exits(1).says("not valid JSON");
    project.run("emit-event", &["T", &"[".repeat(1000)]).exits(2);
    project
        .sh(". scripts/rbp/emit-event.sh; emit_loop_start many")
        .exits(1)
        .says("must be a number");
    assert!(!project.outside("home/.claude").exists());
}

#[test]
fn pai_dir_is_read_as_pais_own_settings_spell_it() {
    let mut project = installed();
    let file = |project: &TestProject| project.sh(". scripts/rbp/emit-event.sh; get_event_file");
    project.set_env("PAI_DIR", "${HOME}/pai");
    file(&project).says("/home/pai/history/raw-outputs/");
    project
        .sh("cd ~ && mkdir -p .claude/skills/Observability .claude/History/raw-outputs")
        .exits(0);
    project.set_env("PAI_DIR", "$HOME/.claude");
    file(&project).says("/home/.claude/History/raw-outputs/");
}

#[test]
fn an_agents_own_events_are_silent_and_join_the_runs() {
    let mut project = installed();
    project.write("rbp-config.yaml", format!("{CONFIG}unknown: key\n")).commit_all("Configure");
    set_agent(&mut project, "touch hello.txt; scripts/rbp/emit-event.sh Mine {} >../said 2>&1");
    with_pai(&project);
    shim(&project, "ralph-execute.sh", &["greeting", "--max-iterations", "1"]).exits(1);
    let events = pai_events(&project);
    let mine = events.iter().find(|event| event["hook_event_type"] == "Mine").unwrap();
    assert_eq!(
        (&mine["source_app"], &mine["session_id"]),
        (&json!("RBP-QuickPlan"), &events[0]["session_id"])
    );
    assert_eq!(project.read("../said"), "");
}
