use std::fs;

use rbp_testkit::{TestProject, shared_file};

use crate::all_tasks;

#[test]
#[ignore = "needs ../shared/plans"]
fn other_peoples_plans_give_the_expected_counts_and_survive_a_pipe() {
    let project = TestProject::new();
    let table = fs::read_to_string(shared_file("plans/expected.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert!(rows.len() >= 36);
    for row in rows {
        let [file, format, .., tasks, subtasks, done, first_title] = row[..] else {
            panic!("{row:?}")
        };
        // From stdin, so that the file's path gives no hint of its format.
        let dry_run = |input: &[u8]| {
            project.run_with_input("spec-to-beads", &["--dry-run", "-"], input).exits(0)
        };
        let run = dry_run(&fs::read(shared_file(&format!("plans/{file}"))).unwrap());
        let plan = run.json();
        let (top, all) = (plan["tasks"].as_array().unwrap().len(), all_tasks(&plan["tasks"]));
        let ticked = all.iter().filter(|task| task["done"] == true).count();
        assert_eq!(plan["format"], format, "{file}");
        assert_eq!(
            [top, all.len() - top, ticked].map(|n| n.to_string()),
            [tasks, subtasks, done],
            "{file}"
        );
        assert!(all[0]["title"].as_str().unwrap().contains(first_title), "{file}");
        assert_eq!(dry_run(run.stdout.as_bytes()).stdout, run.stdout, "{file}");
    }
}
