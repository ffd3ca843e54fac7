//! spec-kit, Kiro, OpenSpec and plain checklists.

use super::*;

#[test]
fn parallel_neighbours_wait_for_the_same_task_and_the_next_waits_for_them_all() {
    let plan = plan(SPECKIT);
    assert_eq!(
        shape(&plan),
        [
            "x T001",
            "T002 <T001",
            "T003 <T002",
            "T003b <T002",
            "T158-1 <T003 <T003b",
            "T-009 <T158-1"
        ]
    );
    assert_eq!(task(&plan, "T001").files, ["Sources/Search/Index.swift"]);
    assert_eq!(task(&plan, "T003").title, "Test words in tests/words.test.ts");
    assert_eq!(task(&plan, "T003").tests, ["tests/words.test.ts"]);
    assert_eq!(task(&plan, "T158-1").depends_on, ["T001"]);
    assert_eq!(task(&plan, "T-009").depends_on, ["T002", "T003", "T003b"]);
    assert_eq!(warned_lines(SPECKIT), [25]);
}

#[test]
fn two_wide_phases_are_joined_by_few_edges() {
    let phase = |from: usize| -> String {
        (from..from + 300).map(|n| format!("- [ ] T{n} [P] Step\n")).collect()
    };
    let plan = plan(&format!("## Phase 1\n{}## Phase 2\n{}", phase(100), phase(400)));
    assert_eq!(task(&plan, "T400").after.len(), 300);
    assert!(plan.tasks[301..].iter().all(|task| task.after == ["T400"]));
}

#[test]
fn spec_kit_tasks_may_be_headings() {
    let plan = plan(
        "## Phase 1\n### T001 [P] - One\n**File**: `tests/test_a.py`\n### T002: Two\n**Dependencies**: T001\n",
    );
    assert_eq!((plan.format, titles(&plan)), (Format::Speckit, vec!["One", "Two"]));
    assert_eq!((&plan.tasks[0].tests[0][..], plan.tasks[0].files.len()), ("tests/test_a.py", 0));
    assert_eq!(plan.tasks[1].depends_on, ["T001"]);
}

#[test]
fn kiro_nests_by_number_and_marks_optional_work() {
    let plan = plan(KIRO);
    assert_eq!(shape(&plan), ["x 1", "  x 1.1", "  1.2 <1.1", "2 <1", "  2.1", "  2.2", "3 <2"]);
    let optional: Vec<_> =
        plan.walk().filter(|(_, task)| task.optional).map(|(_, task)| &task.title).collect();
    assert_eq!(optional, ["Write a property test", "Write an index"]);
    assert!(task(&plan, "1.1").depends_on.is_empty());
    assert!(task(&plan, "1.1").description.ends_with("_Requirements: 2.1, 3.1_"));
}

#[test]
fn waves_replace_the_numeric_order_and_checkpoints_follow_what_is_above() {
    let waves = r#"{"waves":[{"id":0,"tasks":["1.1","2.1"]},{"id":1,"tasks":["1.2","2.2"]}]}"#;
    let plan = plan(&format!("{KIRO}\n## Task Dependency Graph\n\n```json\n{waves}\n```\n"));
    assert_eq!(
        shape(&plan),
        ["x 1", "  x 1.1", "  1.2 <1.1 <2.1", "2", "  2.1", "  2.2 <1.1 <2.1", "3 <1 <2"]
    );
}

#[test]
fn kiro_numbers_may_repeat_start_late_or_have_no_parent() {
    let text = "# Implementation Plan\n## 4. Late\n- [ ] 4.1 One\n- [ ] 4.1 Again\n- [ ] 4.2 Two\n";
    assert_eq!(shape(&plan(text)), ["4.1", "4.1-again <4.1", "4.2 <4.1-again"]);
    assert_eq!(warned_lines(text), [4]);
}

#[test]
fn openspec_takes_a_dotted_number_for_a_task() {
    let plan = plan(OPENSPEC);
    assert_eq!(
        shape(&plan),
        ["x 1.1", "  x 1.1.1", "    1.1.1.ask-when-none-is-given", "1.2 <1.1", "2.1 <1.2"]
    );
    assert!(task(&plan, "2.1").manual && !task(&plan, "1.2").manual);
}

#[test]
fn a_checklist_goes_by_the_priority_of_its_headings() {
    let plan = plan(FIX_PLAN);
    let facts: Vec<_> = plan.tasks.iter().map(|task| (task.priority, task.optional)).collect();
    assert_eq!(facts, [(3, false), (1, false), (1, false), (2, true), (2, false)]);
    assert_eq!(
        shape(&plan),
        [
            "tidy-the-logs <set-up-the-project",
            "5-verbs-are-accepted",
            "2-0-release-notes <5-verbs-are-accepted",
            "add-colour <2-0-release-notes",
            "x set-up-the-project <add-colour",
        ]
    );
}

#[test]
fn a_key_stays_with_its_title_when_tasks_are_added_moved_or_annotated() {
    let long = "Add a retry with a growing delay to the client for";
    let keys =
        |text: &str| -> Vec<_> { plan(text).tasks.into_iter().map(|task| task.key).collect() };
    let before = keys(&format!("1. [ ] {long} reads\n2. [ ] Ship it\n"));
    let after =
        keys(&format!("1. [ ] {long} writes\n2. [x] Ship it ✅ in v2\n3. [ ] {long} reads\n"));
    assert_eq!([&after[2], &after[1]], [&before[0], &before[1]]);
    assert!(!before.contains(&after[0]));
}

#[test]
fn tasks_with_one_title_are_told_apart_by_their_headings() {
    let groups = ["## A\n- [ ] Run tests\n", "## B\n- [ ] Run tests\n", "## C\n- [ ] Run tests\n"];
    let (before, after) = (plan(&groups[1..].concat()), plan(&groups.concat()));
    assert_eq!(before.tasks[0].key, after.tasks[1].key);
    assert_ne!(before.tasks[0].key, after.tasks[0].key);
}

#[test]
fn work_with_no_checkbox_or_under_a_ticked_task_draws_a_warning() {
    let text = "## High Priority\n- [x] One\n  - [ ] Left open\n\n☐ Pasted\n\
                ## Low Priority\n- Plain\n## Notes\n- Keep it small\n";
    assert_eq!(warned_lines(text), [2, 5, 7]);
}
