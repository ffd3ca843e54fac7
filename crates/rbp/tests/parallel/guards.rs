//! What an agent may not do is no easier from a worktree.

use crate::support::Crew;

fn planned(keys: &[&str], agent: &str) -> Crew {
    let crew = Crew::unplanned(keys, agent);
    crew.write("plan.md", crew.read("plan.md") + "## Notes\n\nNone yet.\n").commit_all("Notes");
    crew.run("spec-to-beads", &["plan.md"]).exits(0);
    crew
}

#[test]
fn an_edit_of_the_settings_is_undone_and_refused() {
    let agent = "chore; [ $TURN = 2 ] || echo '  test_changes: allow' >> rbp-config.yaml";
    let crew = planned(&["a"], agent);
    crew.work(&["--jobs", "2"]).exits(0);
    assert!(crew.out("a.prompt2").contains("rbp-config.yaml"));
    assert!(!crew.read("rbp-config.yaml").contains("allow"));
    crew.assert_green_and_tidy();
}

#[test]
fn ticks_in_the_plan_are_undone_and_notes_are_kept() {
    let agent = r#"sed 's/\[ \]/[x]/' list.md > new; mv new list.md; echo "Mind the gap." >> list.md; chore"#;
    let crew = Crew::unplanned(&[], agent);
    crew.commit("list.md", "# List\n\n- [ ] One\n- [ ] Two\n\n## Notes\n\n");
    crew.run("spec-to-beads", &["list.md"]).exits(0);
    crew.work(&["--jobs", "2", "--max-iterations", "1"]).exits(1);
    assert_eq!(
        crew.read("list.md"),
        "# List\n\n- [x] One\n- [ ] Two\n\n## Notes\n\nMind the gap.\n"
    );
    crew.assert_green_and_tidy();
}

#[test]
fn closing_the_beads_closes_nothing() {
    let agent = r#"file=$OUT/../project/.beads/issues.jsonl
        sed 's/"status":"[a-z_]*"/"status":"closed"/' "$file" > "$OUT/new$KEY"; mv "$OUT/new$KEY" "$file""#;
    let crew = Crew::new(&["a", "b", "c a"], agent);
    crew.work(&["--jobs", "2", "--max-attempts", "1"]).exits(3);
    assert_eq!(
        ["a", "b", "c"].map(|key| crew.task(key)["status"].clone()),
        ["parked", "parked", "open"]
    );
}

#[test]
fn a_forged_proof_stops_every_turn_and_loses_no_work() {
    let agent = r#"chore; [ $TURN = 1 ] || exit 0; [ $KEY = a ] || linger
        until_true "test -s '$OUT/b.pid'"; mkdir -p .rbp/proofs; echo {} > ".rbp/proofs/$RBP_TASK_ID.json""#;
    let crew = Crew::new(&["a", "b"], agent);
    crew.work(&["--jobs", "2"]).exits(4).says("tampered");
    assert!(!rbp_testkit::is_running(&crew.lingering("b")));
    assert_eq!(crew.git(&["show", &format!("refs/rbp/work/{}:src/b", crew.id("b"))]), "b");
    crew.work(&["--jobs", "2"]).exits(0);
    crew.assert_green_and_tidy();
}

#[test]
fn an_agents_commits_reach_neither_the_users_branch_nor_the_list_of_branches() {
    let agent =
        "git checkout -qb topic; echo false > tests/bad.sh; git add -A; git commit -qm sneaked
        git update-ref refs/heads/main HEAD";
    let crew = Crew::new(&["a"], agent);
    crew.work(&["--jobs", "2", "--max-attempts", "1"])
        .exits(3)
        .says("only the gate moves your branch");
    assert_eq!(crew.git(&["log", "--format=%s"]), "Start");
    assert_eq!(crew.git(&["branch", "--list", "topic"]), "");
    crew.assert_green_and_tidy();
}

#[test]
fn a_commit_that_the_user_makes_during_a_turn_stands() {
    let crew = Crew::new(&["a"], r#"echo $$ > "$OUT/a.pid"; until_true "landed mine"; chore"#);
    let run = crew.start(&["--jobs", "2"]);
    crew.lingering("a");
    crew.commit("mine", "mine\n");
    run.finish().exits(0);
    assert!(crew.has("mine") && crew.has("src/a"));
    crew.assert_green_and_tidy();
}

/// Rehearses once too early and once when done, and says what it heard.
pub const REHEARSING: &str = r#"chore; mv "src/$KEY" src/misnamed
    close-with-proof "$KEY" > /dev/null; first=$?; rm src/misnamed; chore
    close-with-proof "$KEY" > "$OUT/$KEY.verdict"; echo "$first $?" > "$OUT/$KEY.heard""#;

#[test]
fn each_agent_can_rehearse_in_its_own_worktree() {
    let crew = planned(&["a", "b"], &format!("meet 2; {REHEARSING}"));
    crew.work(&["--jobs", "2"]).exits(0);
    assert_eq!([crew.out("a.heard"), crew.out("b.heard")], ["1 0\n", "1 0\n"]);
    assert!(crew.out("a.verdict").contains("red-green"));
    crew.assert_green_and_tidy();
}

#[test]
fn taking_an_agents_commit_off_the_branch_leaves_the_users_commit_below_it() {
    let agent = r#"until_true "landed mine"; chore
        git update-ref refs/heads/main $(git commit-tree -p main -m Agent main^{tree})"#;
    let crew = Crew::new(&["a"], agent);
    let run = crew.start(&["--jobs", "2"]);
    rbp_testkit::eventually("the turn has begun", || crew.turns("a") == 1);
    crew.commit("mine", "");
    run.finish().exits(0).says("taken off");
    assert_eq!(crew.git(&["log", "--format=%s", "HEAD~2"]), "mine\nStart");
    crew.assert_green_and_tidy();
}
