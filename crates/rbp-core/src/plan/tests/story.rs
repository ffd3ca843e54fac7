use super::*;

/// A story whose task section holds `tasks`, from line 7.
fn story(tasks: &str) -> String {
    format!(
        "## Acceptance Criteria\n1. One\n2. Two\n3. Three\n\n## Tasks / Subtasks\n{tasks}\n\n## Dev Notes\n"
    )
}

#[test]
fn a_story_gives_nested_tasks_with_their_criteria_and_notes() {
    let plan = plan(STORY);
    assert_eq!(
        shape(&plan),
        ["0", "  0.1", "x 1 <0", "  x 1.1", "  1.2 <1.1", "    1.2.an-empty-month", "2 <1"]
    );
    assert!(task(&plan, "0.1").manual && !task(&plan, "1").manual);
    assert_eq!(task(&plan, "1").title, "Write the exporter");
    assert_eq!(
        task(&plan, "1").acceptance,
        ["Invoices are written as CSV", "An empty month gives only the header"]
    );
    assert_eq!(task(&plan, "2").acceptance, ["Totals match the ledger\nto the cent"]);
    assert_eq!(task(&plan, "1.1").files, ["src/export.py"]);
    assert_eq!(task(&plan, "1.1").description, "- Follow the pattern in `src/report.py`");
    assert_eq!(task(&plan, "1.2").tests, ["tests/test_export.py"]);
    assert!(task(&plan, "1.2").title.ends_with("with a line that wraps"));
    assert!(task(&plan, "2").ui && !task(&plan, "2").ui_required);
    assert!(plan.context.contains("Use the csv module.") && !plan.context.contains("Nothing yet."));
    assert_eq!(warned_lines(STORY), [20, 30]);
}

#[test]
fn the_section_is_found_under_its_other_headings() {
    for heading in [
        "## 任务 / 子任务",
        "## Tasks/Subtasks",
        "## 📋 Tasks / Subtasks (REVISED)",
        "## Tasks",
        "**Tarefas / Subtarefas:**",
        "Tasks / Subtasks\n----------------",
        "## Zadania",
    ] {
        let text = STORY.replace("## Tasks / Subtasks", heading);
        assert_eq!(shape(&plan(&text)), shape(&plan(STORY)), "{heading}");
    }
}

#[test]
fn every_spelling_of_a_tag_is_resolved() {
    for (line, expected) in [
        ("**Go (AC: #1, #3)**", "One Three"),
        ("**Go** (AC #2)", "Two"),
        ("Go (AC1-AC3)", "One Two Three"),
        ("Go (AC: 2.15.1)", "One"),
        ("Go (AC: All)", "One Two Three"),
        ("Go（AC: #2）", "Two"),
        ("Go (CA: 1, 2)", "One Two"),
    ] {
        let task = &plan(&story(&format!("- [ ] {line}"))).tasks[0];
        assert_eq!(
            (task.title.as_str(), task.acceptance.join(" ").as_str()),
            ("Go", expected),
            "{line}"
        );
    }
    assert_eq!(warned_lines(&story("- [ ] Go (AC: 9)")), [7]);
}

#[test]
fn criteria_may_be_headings_table_rows_or_checkboxes() {
    for criteria in [
        "### AC1: a\n1. x\n### AC2: second",
        "| AC-4.1 | a |\n| AC-4.2 | second |",
        "- [ ] a\n- [ ] second",
    ] {
        let plan = plan(&format!(
            "## Acceptance Criteria\n{criteria}\n## Tasks / Subtasks\n- [ ] Go (AC: 2)\n"
        ));
        assert_eq!(plan.tasks.len(), 1);
        assert!(plan.tasks[0].acceptance[0].ends_with("second"), "{criteria}");
    }
}

#[test]
fn labels_are_taken_off_titles() {
    let plan = plan(&story(
        "- [ ] Task 1 : One\n  - [✅] 1.1: a\n  - [x] Subtask 1.2: ~~b~~\n- [ ] Task 2 — Two\n- [ ] Task C — `.env`",
    ));
    assert_eq!(shape(&plan), ["1", "  x 1.1", "  x 1.2 <1.1", "2 <1", "C <2"]);
    assert_eq!(titles(&plan), ["One", "a", "~~b~~", "Two", "`.env`"]);
}

#[test]
fn heading_tasks_have_no_tick_and_other_headings_only_group() {
    let text =
        story("### Task 1: One ✅\n**Status**: done\n- [x] a\n### Task 2: Two\n- only a note");
    assert_eq!(
        shape(&plan(&(text + "### Task Completion Validation\n- [ ] no\n"))),
        ["1", "  x 1.a", "2 <1"]
    );
    assert_eq!(shape(&plan(&story("### Backend\n- [ ] a\n### Frontend\n- [ ] b"))), ["a", "b <a"]);
}

#[test]
fn slips_of_bullet_and_indentation_are_forgiven() {
    let plan = plan(&story(
        "- [ ] Task 1: a\n  - [ ] x\n  - [ ] Task 2: b\n3. Task 3: c\n  - [ ] y\n-[ ] Task 4: d\n5. [ ] e",
    ));
    assert_eq!(shape(&plan), ["1", "  1.x", "2 <1", "3 <2", "  3.y", "4 <3", "e <4"]);
}

#[test]
fn a_checkbox_in_a_fence_is_an_example_and_hides_no_task() {
    let nested = story("- [ ] a\n\n```markdown\n- [ ] example\n```sh\nls\n```\n```\n\n- [ ] b");
    assert_eq!((titles(&plan(&nested)), warned_lines(&nested)), (vec!["a", "b"], vec![10]));
    let unindented = story("- [ ] a\n  ```sh\n# a comment\n```\n- [ ] b");
    assert_eq!(titles(&plan(&unindented)), ["a", "b"]);
}

#[test]
fn comments_and_front_matter_hold_no_tasks() {
    let text = format!(
        "---\ntitle: 'Named: here'\n---\n{}",
        story("<!--\n- [ ] old\n\n-->\n- [ ] new <!-- x -->")
    );
    assert_eq!((plan(&text).title.as_str(), titles(&plan(&text))), ("Named: here", vec!["new"]));
}

#[test]
fn work_that_is_not_taken_gets_a_warning_and_closing_prose_none() {
    let text = story(
        "- [ ] a\n- forgot the box\n- [ ]\n> - [ ] quoted\n- [ ] [Review][Patch] fix\n\n**Notes:**\n- a remark\n---\nMore prose.\n---\n- [ ] b",
    );
    assert_eq!((titles(&plan(&text)), warned_lines(&text)), (vec!["a", "b"], vec![8, 9, 10, 11]));
}

#[test]
fn a_declared_dependency_outranks_the_order_of_the_lines() {
    let plan = plan(&story(
        "- [ ] Task 1: a\n  - Depends on: Tasks 2-3\n- [ ] Task 2: b depends on 3 servers\n- [ ] Task 3: c",
    ));
    assert_eq!(plan.tasks[0].depends_on, ["2", "3"]);
    assert!(plan.tasks[1].depends_on.is_empty() && plan.tasks[1].after.is_empty());
}

#[test]
fn a_subtask_never_depends_on_its_parent() {
    let text = story("- [ ] Task 1: a\n  - [ ] 1.1 b\n    - Depends on: Task 1");
    assert!(task(&plan(&text), "1.1").depends_on.is_empty());
    assert_eq!(warned_lines(&text), [9]);
}

#[test]
fn the_newest_template_is_read_with_boxes_without_them_and_as_one_shot() {
    for bullet in ["- [ ]", "-"] {
        let plan = plan(&format!(
            "<intent-contract>\n## Intent\nLock it.\n</intent-contract>\n\n## Tasks & Acceptance\n\n**Execution:**\n\
             {bullet} `src/a.rs` -- add a lock -- races\n\n**Acceptance Criteria:**\n- Given two threads, then no crash\n\n\
             ## Verification\n- `cargo test` -- passes\n"
        ));
        assert_eq!(titles(&plan), ["`src/a.rs` -- add a lock -- races"]);
        assert_eq!((&plan.tasks[0].files[0][..], &plan.test_command), ("src/a.rs", &None));
        assert!(plan.context.contains("Given two threads"));
    }
    let one_shot =
        plan("---\ntitle: Lock it\nroute: 'oneshot'\nstatus: done\n---\n## Intent\nWhy.\n");
    assert_eq!(
        (shape(&one_shot), one_shot.description.as_str()),
        (vec!["x intent".to_owned()], "Why.")
    );
}
