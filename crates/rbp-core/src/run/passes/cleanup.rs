//! One more turn to tidy the work. Its result is gated again, and dropped if anything is worse.

use std::collections::HashSet;

use super::aside::Aside;
use crate::agent::{self, Turn, TurnEnd};
use crate::checkout::Checkout;
use crate::error::Result;
use crate::gate::{Examined, Verdict};
use crate::git::Change;
use crate::proof::{Pass, PassRecord, PassResult};
use crate::run::claiming::Held;
use crate::run::journal::{Entry, Job, Turned};
use crate::run::session::{Session, now};
use crate::suite::{FileKind, Outcome};

const PROMPT: &str = include_str!("cleanup.md");

impl Session<'_> {
    pub(super) fn clean_up(
        &mut self,
        job: &Job,
        held: &mut Held,
        turned: &Turned,
        examined: &mut Examined,
    ) -> Result<PassRecord> {
        let ended = |result, detail: &str| Ok(Pass::Cleanup.ended(result, detail));
        if turned.agent.is_none() {
            return ended(PassResult::Skipped, "the work was handed in, not made by the loop");
        } else if self.machine.for_pass().cap(now()).is_some() {
            return ended(PassResult::Skipped, "the run has reached a cap");
        }
        let aside = self.aside(held, &examined.changes)?;
        let prompt = format!("{PROMPT}\n{}", self.case_text(job, examined));
        let agent = agent::chosen(&self.project.settings.agent);
        let turn = Turn { model: turned.model.clone(), ..Turn::new(agent, prompt) };
        if self.turn_aside(Pass::Cleanup, job, examined, &aside, &turn)?.end != TurnEnd::Finished {
            return ended(PassResult::Dropped, "its turn did not finish");
        }
        let edits = self.edits_in(&aside, examined)?;
        if edits.is_empty() {
            return ended(PassResult::Passed, "nothing to clean up");
        }

        let proved = examined.tree.clone();
        let cleaned = self.checkout.repo.edit_tree(&proved, &edits)?;
        self.record(Entry::CleaningUp { work: proved.clone(), cleaned: cleaned.clone() })?;
        self.checkout.overwrite("before-clean-up", &edits)?;
        // Whatever else has changed in the checkout meanwhile is the user's.
        held.work = cleaned;
        let mut again = self.examine(job, held, turned)?;
        let own: HashSet<_> = examined.changes.iter().map(|change| &change.path).collect();
        again.changes.retain(|change| own.contains(&change.path));
        let worse = match regression(examined, &again) {
            Some(what) => Some(what),
            None => {
                self.run_passes(&[Pass::Markers, Pass::Build], job, held, turned, &mut again)?.err()
            }
        };
        match &worse {
            None => *examined = again,
            Some(_) => {
                self.restore_own_files(examined, &proved)?;
                held.work = proved;
            }
        }
        self.record(Entry::CleanedUp { work: held.work.clone() })?;
        match worse {
            None => ended(PassResult::Kept, ""),
            Some(what) => ended(PassResult::Dropped, &what),
        }
    }

    /// What the turn did to the task's own files, tests aside, with the content brought over.
    fn edits_in(&self, aside: &Aside, examined: &Examined) -> Result<Vec<Change>> {
        let repo = &self.checkout.repo;
        let mut copy = Checkout::open(aside.repo.clone(), &[])?;
        let left = copy.snapshot()?;
        let own: HashSet<_> = examined.changes.iter().map(|change| &change.path).collect();
        let mut edits = copy.changes(&examined.tree, &left)?;
        edits.retain(|edit| {
            let kind = self.layout.kind(&repo.project_path(&edit.path));
            own.contains(&edit.path)
                && !matches!(kind, FileKind::Test | FileKind::Support)
                && edit.new.as_ref().is_none_or(|entry| entry.is_file())
        });
        for entry in edits.iter().filter_map(|edit| edit.new.as_ref()) {
            repo.store_blob(&aside.repo.blob(&entry.oid)?)?;
        }
        Ok(edits)
    }
}

fn regression(before: &Examined, after: &Examined) -> Option<String> {
    let standing = |verdict: &Verdict| match verdict {
        Verdict::Proved(findings) => Some((findings.grade, findings.wait, Vec::new())),
        Verdict::NeedsReview(findings, all) => Some((findings.grade, findings.wait, all.clone())),
        Verdict::Refused(_) => None,
    };
    if let Verdict::Refused(reasons) = &after.verdict {
        return Some(reasons.first().map(ToString::to_string).unwrap_or_default());
    }
    let passing: HashSet<_> = after.report.with(Outcome::Passed).map(|test| &test.id).collect();
    match before.report.with(Outcome::Passed).find(|test| !passing.contains(&test.id)) {
        Some(lost) => Some(format!("`{}` no longer passes", lost.id)),
        None => (standing(&before.verdict) != standing(&after.verdict))
            .then(|| "the gate's verdict is not the same".into()),
    }
}
