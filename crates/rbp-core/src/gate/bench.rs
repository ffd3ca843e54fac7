//! Runs the suite on a tree, and remembers the last few reports so that no tree is tested twice.

use std::collections::VecDeque;

use crate::attempt::Worker;
use crate::git::Oid;
use crate::suite::{Commands, Report, RunOptions, StepKind};

const REMEMBERED: usize = 4;

/// Which question a run answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Base,
    Work,
    OldTests,
    OldCode,
}

pub(crate) trait Observer {
    fn starting(&self, purpose: Purpose, commands: &Commands);
    fn finished(&self, purpose: Purpose, report: &Report);
}

pub(crate) struct Bench {
    pub worker: Worker,
    pub options: RunOptions,
    /// A tree whose report stays, passing or not, since more work will be judged against it.
    pub kept: Option<Oid>,
    runs: VecDeque<Run>,
}

struct Run {
    /// The tree that was tested, and that tree with what the run wrote.
    trees: Vec<Oid>,
    commands: Commands,
    report: Report,
}

impl Run {
    fn is_of(&self, tree: Option<&Oid>) -> bool {
        tree.is_some_and(|tree| self.trees.contains(tree))
    }
}

/// The commands that every task shares.
fn shared(commands: &Commands) -> Commands {
    Commands { playwright: None, checks: Vec::new(), ..commands.clone() }
}

impl Bench {
    pub fn new(worker: Worker, options: RunOptions) -> Self {
        Self { worker, options, kept: None, runs: VecDeque::new() }
    }

    /// What is known of `commands` on `tree`, and the commands that still have to run.
    pub(super) fn recall(&self, tree: &Oid, commands: &Commands) -> (Report, Commands) {
        let fits =
            |run: &&Run| run.trees.contains(tree) && shared(&run.commands) == shared(commands);
        let Some(run) = self.runs.iter().find(fits) else {
            return (Report::default(), commands.clone());
        };
        let (mut report, mut rest) = (run.report.clone(), Commands::default());
        let mut forget = |kind| {
            report.steps.retain(|step| step.kind != kind);
            report.tests.retain(|test| test.step != kind);
        };
        if run.commands.playwright != commands.playwright {
            forget(StepKind::Playwright);
            rest.playwright = commands.playwright.clone();
        }
        if run.commands.checks != commands.checks {
            forget(StepKind::Check);
            rest.checks = commands.checks.clone();
        }
        (report, rest)
    }

    pub(super) fn remember(&mut self, tree: &Oid, commands: &Commands, report: &Report) {
        self.runs.retain(|run| !(run.trees.contains(tree) && run.commands == *commands));
        if self.runs.len() >= REMEMBERED {
            let oldest = self.runs.iter().rposition(|run| !run.is_of(self.kept.as_ref()));
            self.runs.remove(oldest.unwrap_or(REMEMBERED - 1));
        }
        let (commands, report) = (commands.clone(), report.clone());
        self.runs.push_front(Run { trees: vec![tree.clone()], commands, report });
    }

    /// What holds for `tested` holds for `after`, which differs only by what the run wrote.
    pub fn extend_to(&mut self, tested: &Oid, after: &Oid) {
        let runs = self.runs.iter_mut().filter(|run| run.trees.contains(tested));
        runs.filter(|run| !run.trees.contains(after)).for_each(|run| run.trees.push(after.clone()));
    }

    /// After a turn: the agent may have mended a failure by installing something that no tree shows.
    pub fn forget_failures(&mut self) {
        self.runs.retain(|run| run.report.passed() || run.is_of(self.kept.as_ref()));
    }

    pub(super) fn forget(&mut self, tree: &Oid) {
        self.runs.retain(|run| !run.trees.contains(tree));
    }
}

pub(super) fn joined(mut first: Report, second: Report) -> Report {
    first.steps.extend(second.steps);
    first.tests.extend(second.tests);
    first.broken.extend(second.broken);
    first.cut_short.extend(second.cut_short);
    first.advice.extend(second.advice);
    first
}
