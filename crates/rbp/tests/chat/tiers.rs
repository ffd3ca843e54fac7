use crate::{PLAN, red_project_with};

/// The model of each of three refused attempts, as a stand-in for the CLI was given it.
fn models(settings: &str, tier: &str) -> Vec<String> {
    let plan = PLAN.replace("- **Files:**", &format!("{tier}- **Files:**"));
    let project = red_project_with(&format!("agent:\n{settings}"), &plan);
    let note = r#"while [ "$1" != --model ]; do shift; done; echo "$2" >> ../models"#;
    project.script(project.outside("bin/claude"), &format!("{note}; echo try >> src/app.txt"));
    project.run("ralph-loop", &[]).exits(3);
    project.read(project.outside("models")).lines().map(String::from).collect()
}

#[test]
fn a_tasks_tier_picks_its_model_and_rises_after_each_refusal() {
    let all = "  tiers:\n    low: small\n    standard: middle\n    thorough: large\n";
    assert_eq!(models(all, "- **Tier:** low\n"), ["small", "middle", "large"]);
    assert_eq!(models(all, ""), ["middle", "large", "large"]);
}

#[test]
fn a_tier_that_is_not_set_has_the_usual_model() {
    let only_low = "  model: usual\n  tiers:\n    low: small\n";
    assert_eq!(models(only_low, "- **Tier:** low\n"), ["small", "usual", "usual"]);
}
