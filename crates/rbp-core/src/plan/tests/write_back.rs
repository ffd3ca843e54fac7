use super::*;
use crate::plan::{PlanEdit, review_edit};

fn ticked(text: &str, keys: &[&str]) -> String {
    String::from_utf8(tick(text.as_bytes(), plan(text).format, keys).unwrap()).unwrap()
}

fn reviewed(before: &str, after: &str) -> PlanEdit {
    assert_ne!(before, after);
    review_edit(before.as_bytes(), after.as_bytes(), plan(before).format)
}

#[test]
fn a_tick_sets_the_mark_of_that_task_alone() {
    assert_eq!(
        ticked(KIRO, &["1.2", "2"]),
        KIRO.replace("[ ]* 1.2", "[x]* 1.2").replace("[-]", "[x]")
    );
    assert_eq!(ticked(PRD, &["US-001"]), PRD.replacen("\"passes\": false", "\"passes\": true", 1));
    assert_eq!(ticked(PRD, &["US-003"]), PRD.replace("12\n", "12, \"passes\": true\n"));
    assert_eq!(ticked(BACKLOG, &["greet"]), BACKLOG.replacen("false", "true", 1));
}

#[test]
fn a_ticked_unknown_or_markless_task_changes_nothing() {
    assert_eq!(ticked(STORY, &["1.1", "nothing"]), STORY);
    assert_eq!(ticked(SPEC, &["task-001"]), SPEC);
}

#[test]
fn a_tick_does_not_turn_a_task_into_a_link() {
    let text = ticked("- [ ](P) One\n- [x](https://x.example) is a link\n", &["one"]);
    assert_eq!(shape(&plan(&text)), ["x one"]);
}

#[test]
fn a_file_keeps_its_encoding_and_line_ends() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let text = format!("\u{feff}🎯\n{STORY}").replace('\n', "\r\n");
    for encode in encodings {
        let expected = encode(&text.replace("[ ] Task 2", "[x] Task 2"));
        assert_eq!(tick(&encode(&text), Format::Bmad, &["2"]).unwrap(), expected);
    }
}

#[test]
fn an_agent_keeps_its_notes_and_loses_its_ticks() {
    let noted = STORY
        .replace("Nothing yet.", "Wrote src/export.py.")
        .replace("[ ] Reviewed", "[x] Reviewed");
    let edited = noted.replace("[ ] Task 2", "[✅] Task 2").replace("[X] 1.1", "[ ] 1.1");
    assert_eq!(reviewed(STORY, &edited), PlanEdit::Keep(noted.into()));

    let noted = PRD.replace("\"notes\": \"\"", "\"notes\": \"see src/a.ts\"");
    let edited = noted.replacen("\"passes\": false", "\"passes\": true", 1);
    assert_eq!(reviewed(PRD, &edited), PlanEdit::Keep(noted.into()));
}

#[test]
fn an_edit_to_what_a_task_is_held_to_is_undone() {
    for (before, from, to) in [
        (STORY, "- [ ] Task 2: Add the download button (AC: #2)\n", ""),
        (STORY, "tests/test_export.py", "tests/test_other.py"),
        (STORY, "download button", "download button (optional)"),
        (STORY, "Totals match the ledger", "Totals are close"),
        (SPEC, "task-001, task-003", "none"),
        (PRD, "\"Rename a tag\",", "\"Rename a tag\", \"status\": \"done\","),
        (PRD, "]\n}", ""),
    ] {
        assert_eq!(reviewed(before, &before.replace(from, to)), PlanEdit::Undo, "{to}");
    }
}

#[test]
fn an_edit_to_a_command_is_told_apart() {
    for (before, from, to) in
        [(SPEC, "\nbun test\n", "\ntrue\n"), (SPEC, "grep -q", "echo"), (BACKLOG, "\"0\"", "1")]
    {
        assert_eq!(reviewed(before, &before.replace(from, to)), PlanEdit::CommandsChanged, "{to}");
    }
}
