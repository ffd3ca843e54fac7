//! Every setting, in the shape of `rbp-config.yaml`, with its default.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, Grade, Sandbox, StepSize, TestChanges, TrackerChoice};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Settings {
    pub project: About,
    pub paths: Paths,
    pub execution: Execution,
    pub verification: Verification,
    pub agent: AgentSettings,
    pub limits: Limits,
    pub notify: Notify,
    pub workspace: Workspace,
    pub ui_detection: UiDetection,
    pub bmad: Bmad,
    pub codex: Codex,
    pub observability: Observability,
}

/// Declares a section with each key's default beside it.
macro_rules! section {
    ($name:ident { $($(#[$doc:meta])* $key:ident: $type:ty = $default:expr,)* }) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub(crate) struct $name { $($(#[$doc])* pub $key: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

section!(About {
    name: Option<String> = None,
    description: Option<String> = None,
});

section!(Paths {
    stories: String = "docs/bmm/implementation-artifacts/stories".into(),
    specs: String = "specs".into(),
    scripts: String = "scripts/rbp".into(),
    commands: String = ".claude/commands/rbp".into(),
});

section!(Execution {
    /// A cap on agent calls in one run.
    max_iterations: Option<u32> = None,
    max_attempts: u32 = 3,
    phase_size: usize = 5,
    /// Seconds between agent calls.
    iteration_delay: Option<u64> = None,
    /// How much one agent call takes on; by default a subtask of a spec, a phase of any other plan.
    step: Option<StepSize> = None,
    jobs: usize = 1,
    tracker: TrackerChoice = TrackerChoice::Auto,
});

section!(Verification {
    require_tests: bool = true,
    require_playwright_for_ui: bool = true,
    test_command: Option<String> = None,
    typecheck_command: Option<String> = None,
    lint_command: Option<String> = None,
    build_command: Option<String> = None,
    playwright_command: Option<String> = None,
    /// Where the test command writes a JUnit report, for a runner that rbp does not know.
    junit: Option<String> = None,
    /// Globs for test files that the usual naming conventions miss.
    test_files: Vec<String> = Vec::new(),
    /// Seconds that one command may take.
    timeout: u64 = 1800,
    test_changes: TestChanges = TestChanges::Review,
    /// The least grade that closes a task without a person.
    evidence: Option<Grade> = None,
    allow_failing: bool = false,
});

section!(AgentSettings {
    name: AgentName = AgentName::Claude,
    /// A shell command to run in place of a known CLI.
    command: Option<String> = None,
    model: Option<String> = None,
    /// Takes over while the first agent is at a usage limit.
    fallback: Option<AgentName> = None,
    /// Seconds that one turn may take.
    timeout: u64 = 3600,
    /// Seconds that a turn may print nothing.
    silence_timeout: u64 = 900,
    sandbox: Sandbox = Sandbox::None,
    tiers: Tiers = Tiers::default(),
});

section!(Tiers {
    low: Option<String> = None,
    standard: Option<String> = None,
    thorough: Option<String> = None,
});

section!(Limits {
    task_cost_usd: Option<f64> = None,
    task_tokens: Option<u64> = None,
    task_seconds: Option<u64> = None,
    run_cost_usd: Option<f64> = None,
    run_tokens: Option<u64> = None,
    run_seconds: Option<u64> = None,
});

section!(Notify {
    /// Gets each event that needs a person, as one JSON line on stdin.
    command: Option<String> = None,
});

section!(Workspace {
    /// Run once in each new worktree.
    setup: Option<String> = None,
    /// Ignored paths that a worktree shares with the checkout.
    link: Option<Vec<String>> = None,
});

section!(UiDetection {
    enabled: bool = true,
    keywords: Vec<String> = UI_KEYWORDS.split(' ').map(String::from).collect(),
});

const UI_KEYWORDS: &str = "UI component visual browser render display click button form modal \
    sidebar header page screen responsive mobile desktop layout style CSS frontend";

section!(Bmad {
    create_story: String = "/bmad:bmm:workflows:create-story".into(),
    dev_story: String = "/bmad:bmm:workflows:dev-story".into(),
    code_review: String = "/bmad:bmm:workflows:code-review".into(),
    epics_dir: Option<String> = None,
    epic_pattern: Option<String> = None,
    stories_dir: Option<String> = None,
    arch_dir: Option<String> = None,
});

section!(Codex {
    enabled: bool = true,
    model: String = "gpt-5-codex".into(),
    reasoning_effort: String = "high".into(),
    skip_by_default: bool = false,
});

section!(Observability {
    enabled: bool = true,
    auto_launch: bool = true,
    pai_install_check: bool = true,
});
