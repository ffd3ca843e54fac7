//! One agent turn: what is fixed before it, and what is put right after it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::claiming::Held;
use super::journal::{Entry, Job};
use super::machine::{AfterTurn, Budget};
use super::rehearsal::{self, Rehearsal};
use super::session::{Session, now};
use crate::agent::{self, Agent, AgentOutcome, Turn, Usage};
use crate::attempt::Confinement;
use crate::checkout::{AGENT_REFLOG_ACTION, Claim, Guard};
use crate::config::{self, Sandbox};
use crate::error::{Error, Exit, OrCannot, Result};
use crate::event::{self, Event, Sink};
use crate::gate::Brief;
use crate::git::Oid;
use crate::plan::Tier;
use crate::process::interrupt;
use crate::suite::Commands;
use crate::{files, proof, text, tracker};

const MAX_LEARNED: usize = 1500;

impl Session<'_> {
    /// Runs the agent in the checkout, and leaves `held.work` at what it did.
    pub(super) fn turn_in_checkout(
        &mut self,
        job: &Job,
        held: &mut Held,
        fallback: bool,
        budget: Budget,
    ) -> Result<AfterTurn> {
        let (task, attempt) = (job.id().to_owned(), job.tally.attempts + 1);
        let turn = self.announce_turn(job, &held.brief, &held.commands, fallback, budget)?;
        let guard = Guard::take(self.guard_copies(), self.guarded())?;
        Rehearsal::of(self, job, held, &guard).offer(&self.checkout.repo)?;
        self.checkout.keep_index()?;
        self.checkout.shelter_ignored()?;
        self.tracker.shelter()?;
        self.record(Entry::TurnStarted {
            task: task.clone(),
            attempt,
            guarded: Some(guard.files.clone()),
        })?;

        let (sink, log) = (self.sink, self.log(&task, attempt, "agent"));
        let mut show = |line: &str| {
            sink.emit(&Event::AgentOutput { task_id: task.clone(), line: line.to_owned() })
        };
        let outcome = self.bench.worker.turn(
            &self.project.root,
            &turn,
            &self.confinement()?,
            &log,
            &mut show,
        );

        let settled = self.settle_turn(&held.claim, &held.brief, &guard);
        self.tracker.recover()?;
        self.reconcile_after_turn()?;
        let (work, breaches) = settled?;
        held.work = work;
        held.conflicts = self.conflicts_of(job.id());
        held.annotated.extend(guard.annotated_plans()?);
        self.conclude_turn(job, &turn, &outcome?, fallback, Some(held.work.clone()), breaches)
    }

    pub(super) fn guard_copies(&self) -> PathBuf {
        self.state.join("guarded")
    }

    /// Builds the request, and says that the turn begins.
    pub(super) fn announce_turn(
        &mut self,
        job: &Job,
        brief: &Brief,
        commands: &Commands,
        fallback: bool,
        budget: Budget,
    ) -> Result<Turn> {
        self.mark_in_progress(&job.ids)?;
        self.copy_env_files()?;
        let settings = &self.project.settings.agent;
        let (agent, model) = match settings.fallback.filter(|_| fallback) {
            Some(name) => (Agent::Cli(name), None),
            None => (agent::chosen(settings), self.model(job)),
        };
        let title = self.board.get(job.id()).map(|bead| bead.title.clone()).unwrap_or_default();
        let attempt = job.tally.attempts + 1;
        let prompt = self.prompt(job, brief, commands)? + &self.offer_choice(job);
        let turn = Turn { model, ..Turn::new(agent, prompt) };
        let turn = self.within_limits(turn, job, attempt, budget);
        let (iteration, task_id) = (self.machine.calls, job.id().to_owned());
        self.emit(Event::TaskStart {
            iteration,
            task_id: task_id.clone(),
            task_title: title,
            attempt,
        });
        self.emit(Event::TaskProgress { iteration, task_id, status: "executing".into() });
        Ok(turn)
    }

    /// `turn` with the job's variables, and the limits of the settings and the budget.
    pub(super) fn within_limits(
        &self,
        turn: Turn,
        job: &Job,
        attempt: u32,
        budget: Budget,
    ) -> Turn {
        let settings = &self.project.settings.agent;
        let bead = self.board.get(job.id());
        let (key, title) = bead.map(|bead| (bead.name(), bead.title.as_str())).unwrap_or_default();
        let env = [
            ("RBP_TASK_ID", job.id().to_owned()),
            ("RBP_TASK_IDS", job.ids.join(" ")),
            ("RBP_TASK_KEY", key.to_owned()),
            ("RBP_TASK_TITLE", title.replace('\0', "")),
            ("RBP_ATTEMPT", attempt.to_string()),
            ("RBP_IN_TURN", "1".into()),
            ("RBP_SESSION_ID", config::environment::session_id().to_owned()),
            ("GIT_REFLOG_ACTION", AGENT_REFLOG_ACTION.into()),
        ];
        let set = |seconds: u64| (seconds > 0).then_some(seconds);
        Turn {
            env: BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value))),
            timeout_secs: set(settings.timeout).into_iter().chain(budget.seconds).min(),
            silence_secs: set(settings.silence_timeout),
            max_cost_usd: budget.cost_usd,
            max_tokens: budget.tokens,
            ..turn
        }
    }

    /// The task's tier, one higher for each refusal.
    fn model(&self, job: &Job) -> Option<String> {
        let settings = &self.project.settings.agent;
        let lineage = self.beads(&job.ids).into_iter().chain(self.board.ancestors(job.id()));
        let tier = lineage.filter_map(|bead| bead.facts.tier).next().unwrap_or(Tier::Standard);
        settings.model_for(tier.after(job.tally.attempts))
    }

    pub(super) fn confinement(&self) -> Result<Confinement> {
        let (root, sandbox) = (&self.project.root, self.project.settings.agent.sandbox);
        if sandbox == Sandbox::None {
            return Ok(Confinement::default());
        }
        // What does not exist cannot be mounted read-only.
        let proofs = root.join(proof::FOLDER);
        std::fs::create_dir_all(&proofs).or_cannot("create", &proofs)?;
        let read_only = vec![
            self.state.clone(),
            proofs,
            root.join(tracker::FOLDER),
            root.join(config::FILE_NAME),
        ];
        Ok(Confinement { sandbox, read_only })
    }

    /// Undoes whatever a turn may not do. Gives the work, and the guarded files that it edited.
    pub(super) fn settle_turn(
        &mut self,
        claim: &Claim,
        brief: &Brief,
        guard: &Guard,
    ) -> Result<(Oid, Vec<String>)> {
        self.checkout.repo.require_space()?;
        if let Some(task) = self.open.claim.as_ref().map(|claim| claim.task.clone()) {
            self.note_conflicts(&task, &self.checkout.unmerged()?)?;
        }
        self.checkout.return_to(&claim.pin)?;
        // The offer was the last thing written before the turn, and outlives a kill.
        let offer = self.checkout.repo.scratch().join(rehearsal::FILE_NAME);
        let began = offer.metadata().and_then(|file| file.modified()).ok();
        Rehearsal::withdraw(&self.checkout.repo)?;
        let breaches = guard.enforce(&self.checkout, &claim.pin.head.tree)?;
        let repo = self.checkout.repo.clone();
        let named = |path: &Path| brief.spells(&repo.project_path(path));
        let work = self.put_back_dropped(claim, began, &named)?;
        // After the snapshot, when the user's ignore rules are back.
        self.warn_of_put_back(&self.checkout.restore_ignored(&named)?);
        self.restore_proofs(&claim.pin.head.tree)?;
        let root = &self.project.root;
        Ok((
            work,
            breaches
                .iter()
                .map(|path| path.strip_prefix(root).unwrap_or(path).display().to_string())
                .collect(),
        ))
    }

    /// Puts back the user's uncommitted changes where they were dropped, and gives the checkout then.
    /// Repositories that were made in it after `began` count as plain files.
    pub(super) fn put_back_dropped(
        &mut self,
        claim: &Claim,
        began: Option<SystemTime>,
        named: &dyn Fn(&Path) -> bool,
    ) -> Result<Oid> {
        let (work, remarks) = match began {
            Some(began) => self.checkout.snapshot_of_turn(began)?,
            None => (self.checkout.snapshot()?, Vec::new()),
        };
        remarks.into_iter().for_each(|remark| self.warn(remark));
        self.checkout.keep_dropped_outputs(claim, &work)?;
        let uncommitted = self.checkout.uncommitted(claim);
        if uncommitted.is_empty() {
            return Ok(work);
        }
        let changes = self.checkout.work_since(claim, &work)?;
        let back = self.checkout.put_back(&uncommitted, &changes, named)?;
        self.warn_of_put_back(&back);
        if back.is_empty() { Ok(work) } else { self.checkout.snapshot() }
    }

    fn warn_of_put_back(&self, paths: &[PathBuf]) {
        let Some((first, others)) = paths.split_first() else { return };
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        self.warn(format!(
            "uncommitted files were dropped, and are put back: {}{more}",
            first.display()
        ));
    }

    /// A proof that a reset or a clean-up removed is put back. One that was edited or made up stops the run.
    pub(super) fn restore_proofs(&mut self, committed: &Oid) -> Result<()> {
        if proof::Stamps::take(&self.project.root) == self.proof_files {
            return Ok(());
        }
        let repo = &self.checkout.repo;
        let mut forged = Vec::new();
        for path in repo.unstaged_under(&repo.prefix.join(proof::FOLDER))? {
            let file = repo.top.join(&path);
            if let Some(content) = files::read_if_present(&file)? {
                let kept = self.checkout.save("forged-proof", &repo.store_blob(&content)?)?;
                forged.push(format!("{} (kept as {kept})", path.display()));
            }
            match repo.file_at(committed, &path)? {
                Some(content) => files::replace(&file, &content)?,
                None => files::remove_if_present(&file)?,
            }
        }
        if forged.is_empty() {
            self.proof_files = proof::Stamps::take(&self.project.root);
            return Ok(());
        }
        Err(Error::new(format!("a proof was tampered with during the turn: {}", forged.join(", ")))
            .with_exit(Exit::Tampered)
            .help("the edit was undone; read the agent's log before you run again"))
    }

    /// Books the turn, and says what follows from how it ended.
    pub(super) fn conclude_turn(
        &mut self,
        job: &Job,
        turn: &Turn,
        outcome: &AgentOutcome,
        fallback: bool,
        work: Option<Oid>,
        breaches: Vec<String>,
    ) -> Result<AfterTurn> {
        self.bench.forget_failures();
        let (task, mut tally, iteration) =
            (job.id().to_owned(), job.tally.clone(), self.machine.calls);
        let mut after = self.machine.after_turn(&mut tally, outcome, fallback, now());
        let mut turned = None;
        if let AfterTurn::Judge(judged) = &mut after {
            judged.breaches = breaches;
            judged.model = judged.model.take().or(turn.model.clone());
            judged.agent = Some(match &turn.agent {
                Agent::Cli(name) => name.to_string(),
                Agent::Command(_) => "command".into(),
            });
            [&mut judged.unchanged, &mut judged.blocked, &mut judged.cut_off, &mut judged.picked]
                .into_iter()
                .flatten()
                .for_each(|text| *text = event::redact(text));
            turned = Some(judged.clone());
            self.warn_of_blind_caps(turn, &outcome.usage);
        }
        let (usage, seconds) = (outcome.usage, outcome.millis.div_ceil(1000));
        self.record(Entry::TurnEnded { task: task.clone(), work, usage, seconds, turn: turned })?;
        if let Some(job) = self.open.jobs.get_mut(&task) {
            job.tally.lost = tally.lost;
        }
        let learned = event::redact(text::tail(outcome.message.trim(), MAX_LEARNED));
        let attempts = self.job(&task).tally.attempts;
        // These reach the tracker with the verdict, in the same call.
        for mut bead in self.beads(&job.ids).into_iter().cloned().collect::<Vec<_>>() {
            bead.standing.attempts = attempts;
            bead.standing.learned =
                Some(learned.clone()).filter(|text| !text.is_empty()).or(bead.standing.learned);
            self.board.update(bead);
        }
        self.emit(Event::TurnEnd { iteration, task_id: task, learned, usage, seconds });
        self.copy_env_files()?;
        Ok(after)
    }

    /// A person who has set a cap must not believe in one that counts nothing.
    fn warn_of_blind_caps(&mut self, turn: &Turn, usage: &Usage) {
        let caps = [
            ("cost", turn.max_cost_usd.is_some() && usage.cost_usd.is_none()),
            ("tokens", turn.max_tokens.is_some() && usage.tokens() == 0),
        ];
        for (what, _) in caps.into_iter().filter(|(_, is_blind)| *is_blind) {
            self.warn_once(format!(
                "a turn reported no {what}, so the cap on {what} does not count it; \
                 --max-time and --max-iterations hold for any agent"
            ));
        }
    }
}

/// Sits out a usage limit. The wall clock decides, so a machine that slept does not wait twice.
pub(super) fn wait_until(sink: &dyn Sink, until: i64, reason: &str) -> Result<()> {
    sink.emit(&Event::Waiting { until, reason: reason.to_owned() });
    while let Ok(left @ 1..) = u64::try_from(until - now()) {
        interrupt::sleep(Duration::from_secs(left.min(30)));
        interrupt::check()?;
    }
    Ok(())
}
