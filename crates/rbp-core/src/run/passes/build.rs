//! The build, in a copy that holds no ignored file and nothing that an earlier build left.

use super::Found;
use super::aside::Aside;
use crate::error::Result;
use crate::gate::Examined;
use crate::proof::{Pass, PassResult};
use crate::run::claiming::Held;
use crate::run::journal::Job;
use crate::run::session::Session;
use crate::suite::{self, Commands, RunOptions, Step};
use crate::text;

const MAX_OUTPUT: usize = 3000;

impl Session<'_> {
    pub(super) fn build_afresh(
        &self,
        job: &Job,
        held: &Held,
        examined: &Examined,
    ) -> Result<Found> {
        let skipped = |why: &str| Ok(Ok(Pass::Build.ended(PassResult::Skipped, why)));
        let (base, work) = (self.aside(held, &[])?, self.aside(held, &examined.changes)?);
        let configured = &self.project.settings.passes.build_command;
        let configured = configured.as_ref().or(examined.commands.build.as_ref());
        // Base's command comes first: a task cannot get past the build by removing its script.
        let on_base = configured.cloned().or_else(|| suite::detect_build(&base.repo.root()));
        let Some(command) = on_base.clone().or_else(|| suite::detect_build(&work.repo.root()))
        else {
            return skipped("the project has no build command");
        };
        let Some(failed) = self.failed_build(job, &work, &command, "build")? else {
            return Ok(Ok(Pass::Build.ended(PassResult::Passed, &command)));
        };
        // A command that a person chose must pass. One that was only detected may never have worked in a copy.
        let guessed = configured.is_none() && on_base.is_some();
        if guessed && self.failed_build(job, &base, &command, "build-base")?.is_some() {
            let why = format!("`{command}` fails in a fresh copy without this task too");
            self.warn(format!("{why}; set passes.build_command or workspace.setup"));
            return skipped(&why);
        }
        let output = text::tail(failed.tail.trim_end(), MAX_OUTPUT).lines();
        Ok(Err(format!(
            "`{}` fails in a fresh copy of the project, which has no ignored file and no earlier \
             build. Make it pass there. The end of its output:{}",
            text::one_line(&command),
            output.map(|line| format!("\n    {line}")).collect::<String>()
        )))
    }

    fn failed_build(&self, job: &Job, at: &Aside, line: &str, log: &str) -> Result<Option<Step>> {
        let options = RunOptions {
            timeout: self.bench.options.timeout,
            scratch: at.repo.scratch().join("suite"),
            log: Some(self.log(job.id(), job.tally.attempts, log)),
            set_aside: Vec::new(),
        };
        let commands = Commands { build: Some(line.to_owned()), ..Commands::default() };
        let report = self.bench.worker.suite(&at.repo.root(), &commands, &options)?;
        Ok(report.steps.into_iter().find(|step| !step.passed))
    }
}
