//! Going back to a snapshot. Whatever that overwrites or removes is kept under `refs/rbp/saved/`.

use super::{ChatStep, Healed, Snapshot};
use crate::error::{Error, Exit, Result};
use crate::files;
use crate::git::{Change, Entry, Oid};
use crate::run::journal;
use crate::run::session::Session;

const MOST_HEALS: u32 = 3;
const MOST_NAMED: usize = 100;

impl Session<'_> {
    pub(super) fn snapshot_in_chat(&mut self) -> Result<Snapshot> {
        let (talk, fixed) = self.in_hand()?;
        self.checkout.hold_ignore_rules(Some(&fixed.gate.pin.base));
        let tree = self.checkout.snapshot()?;
        let snapshot = self.checkout.save("snapshot", &tree)?;
        self.record(journal::Entry::Chat(ChatStep::Snapshot { tree }))?;
        Ok(Snapshot { version: 1, snapshot, heals_left: MOST_HEALS.saturating_sub(talk.heals) })
    }

    pub(super) fn heal(&mut self) -> Result<Healed> {
        let (talk, fixed) = self.in_hand()?;
        let Some(heals_left) = MOST_HEALS.checked_sub(talk.heals + 1) else {
            return Err(Error::new(format!(
                "this task has been healed {MOST_HEALS} times already"
            ))
            .with_exit(Exit::Refused)
            .help("mend the files as they are, or tell the user what stands in the way"));
        };
        self.checkout.hold_ignore_rules(Some(&fixed.gate.pin.base));
        let now = self.checkout.snapshot()?;
        let back = self.checkout.changes(&now, &talk.snapshot)?;
        if back.is_empty() {
            let heals_left = heals_left + 1;
            return Ok(Healed { version: 1, files: Vec::new(), saved: None, heals_left });
        }
        let saved = self.checkout.save("before-heal", &self.with_unseen(&now, &back)?)?;
        self.record(journal::Entry::Chat(ChatStep::Heal { saved: saved.clone() }))?;
        let repo = &self.checkout.repo;
        repo.write_files(&back)?;
        let files = back.iter().take(MOST_NAMED).map(|it| repo.project_path(&it.path)).collect();
        Ok(Healed { version: 1, files, saved: Some(saved), heals_left })
    }

    /// `now`, with the files that `back` would overwrite although git has since come to ignore them.
    fn with_unseen(&self, now: &Oid, back: &[Change]) -> Result<Oid> {
        let (repo, mut unseen) = (&self.checkout.repo, Vec::new());
        for change in back.iter().filter(|change| change.old.is_none()) {
            let file = repo.top.join(&change.path);
            let Ok(found) = file.symlink_metadata() else { continue };
            if found.is_dir() {
                // Git would clear it to make room, ignored files and all.
                let name = repo.project_path(&change.path);
                return Err(Error::new(format!("{name} is a folder now, and not in the snapshot"))
                    .help("move it away, and heal again"));
            } else if found.is_file() {
                let oid = repo.store_blob(&files::read_if_present(&file)?.unwrap_or_default())?;
                unseen.push(Change { new: Some(Entry { mode: 0o100_644, oid }), ..change.clone() });
            }
        }
        repo.edit_tree(now, &unseen)
    }
}
