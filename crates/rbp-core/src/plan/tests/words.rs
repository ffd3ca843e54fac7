//! What a task's own words say of it.

use super::*;

fn titled(title: &str) -> Task {
    plan(&format!("- [ ] {title}\n")).tasks.remove(0)
}

#[test]
fn a_task_is_manual_when_tagged_and_not_when_it_mentions_the_word() {
    for title in [
        "MANUAL: install the app",
        "**[Manual]** Sign in",
        "Close it (manual — after merge)",
        "Manually verify the mail",
        "Manual smoke test",
        "Verify manually in Safari",
        "Perform manual testing on a phone",
        "Rotate the key — manual step",
    ] {
        assert!(titled(title).manual, "{title}");
    }
    for title in [
        "Add a manual refresh",
        "Manual mode for the pump",
        "Document (manual validation available)",
        "Call `mode(manual)`",
        "Link the [manual](a.md)",
        "Human-readable sizes",
        "Test manually entered dates",
    ] {
        assert!(!titled(title).manual, "{title}");
    }
}

#[test]
fn a_task_is_optional_when_tagged() {
    let optional = ["Add colour (optional)", "Optional: add colour", "Optional fields are kept"]
        .map(|t| titled(t).optional);
    assert_eq!(optional, [true, true, false]);
}

#[test]
fn ui_keywords_match_whole_words_and_come_from_the_settings() {
    let ui = [
        "Add a Form",
        "Style the buttons",
        "添加UI组件",
        "Format prices",
        "Build it",
        "Set page_size",
    ]
    .map(|t| titled(t).ui);
    assert_eq!(ui, [true, true, true, false, false, false]);

    let text = "- [ ] Add a form\n- [ ] Add a widget\n- [ ] Tagged [UI]\n";
    for (enabled, expected) in [(true, [false, true, true]), (false, [false, false, true])] {
        let settings = UiDetection { enabled, keywords: vec!["Widget".into()] };
        let tasks = crate::plan::read(text, None, None, &settings).unwrap().plan.tasks;
        assert_eq!(tasks.iter().map(|task| task.ui).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn only_paths_are_taken_for_files() {
    for (title, files) in [
        ("Edit `src/a.go:19-21`, ./b.rs and (docs/c.md).", "src/a.go b.rs docs/c.md"),
        ("Add app/(tabs)/[id]/page.tsx and .gitignore", "app/(tabs)/[id]/page.tsx .gitignore"),
        ("Fill `pkg/__init__.py`, `__init__.py` and src\\win.cs", "pkg/__init__.py src/win.cs"),
        ("Use Node.js and/or v1.2, e.g. GET /api/a.json at https://x.io/a.md", ""),
        ("Call res.json() and os.path on github.com/a/b.js, ~/a.md or ../b.md", ""),
        ("Add a.ts [Source: docs/architecture.md#a]", "a.ts"),
    ] {
        assert_eq!(titled(title).files.join(" "), files, "{title}");
    }
}

#[test]
fn a_test_that_is_to_be_removed_or_only_copied_from_is_not_owed() {
    assert_eq!(titled("Write pkg/a_test.go, similar to pkg/b_test.go").tests, ["pkg/a_test.go"]);
    let removal = titled("Delete tests/old.test.ts");
    assert_eq!((removal.tests.len(), &removal.files[0][..]), (0, "tests/old.test.ts"));
}

#[test]
fn a_title_too_long_for_beads_is_kept_whole_in_the_description() {
    let task = titled(&"wörd ".repeat(200));
    assert!(task.title.len() <= 500 && task.title.ends_with('…'));
    assert_eq!(task.description.matches("wörd").count(), 200);
}

#[test]
fn an_example_or_a_file_that_must_not_be_changed_is_not_named() {
    for title in [
        "Add tests (e.g. `tests/x.test.ts`) for src/a.ts",
        "Do not modify `tests/old.test.ts`. Edit src/a.ts",
        "Fix src/a.ts without changing tests/old.test.ts or tests/b.test.ts",
    ] {
        let task = titled(title);
        assert_eq!((task.files, task.tests.len()), (vec!["src/a.ts".into()], 0), "{title}");
    }
}

#[test]
fn a_test_that_a_note_or_a_remark_removes_is_not_owed() {
    for text in [
        "- [ ] Tidy up\n  - Delete `tests/old.test.ts`\n  - Add `tests/new.test.ts`\n",
        "### Task 1: Tidy up\n- **ID:** a\n- **Tests:** `tests/old.test.ts` (delete), tests/new.test.ts\n",
        r#"[{"title": "Tidy up", "steps": ["`tests/old.test.ts` is deleted", "Add tests/new.test.ts"]}]"#,
    ] {
        let task = plan(text).tasks.remove(0);
        assert_eq!(
            [task.files, task.tests],
            [["tests/old.test.ts"], ["tests/new.test.ts"]],
            "{text}"
        );
    }
}

#[test]
fn work_that_was_decided_against_goes_to_no_agent_and_holds_nothing_up() {
    let text = "# Plan\n- [ ] ~~Task 1: Cache it~~ (put off)\n- [ ] ~~Redis~~ Memcached for sessions\n\
                ## Out of Scope\n- [ ] Rewrite it\n";
    let plan = plan(text);
    let marks: Vec<_> = plan.tasks.iter().map(|task| (task.manual, task.optional)).collect();
    assert_eq!(marks, [(true, true), (false, false), (true, true)]);
    assert_eq!(plan.tasks[0].title, "Cache it (put off)");
    assert_eq!(warned_lines(text), [2, 5]);
}

#[test]
fn longer_names_for_files_and_tests_are_fields_too() {
    let text =
        "### Task 1: A\n- **ID:** a\n- **Files to modify:** src/a.js\n- **Test file:** a.test.js\n";
    let task = plan(text).tasks.remove(0);
    assert_eq!([task.files, task.tests], [["src/a.js"], ["a.test.js"]]);
}
