//! The two trees made of both sides: work with the old tests, and the old code with work's tests.

use super::examine::Gate;
use super::inspect::Read;
use super::rust_source::splice;
use crate::error::Result;
use crate::git::{Change, Entry, Oid};
use crate::suite::FileKind;

/// A runner setting that can forge a pass is swapped like a test; a manifest never is.
fn shapes_tests(read: &Read) -> bool {
    match read.edit.kind {
        FileKind::Test | FileKind::Support => true,
        FileKind::RunnerConfig | FileKind::Code => !read.forgeries().is_empty(),
        FileKind::Manifest | FileKind::Docs => false,
    }
}

/// Whether this change could have weakened a test that was there.
pub(super) fn touches_old_tests(read: &Read) -> bool {
    (shapes_tests(read) && !read.edit.is_new_test()) || read.edit.inline_helpers
}

impl Gate<'_> {
    /// `work`, with every test and support file as it was before `reads`.
    pub(super) fn with_old_tests(&self, work: &Oid, reads: &[Read]) -> Result<Oid> {
        let mut changes = Vec::new();
        for read in reads {
            if shapes_tests(read) {
                changes.push(read.change.reversed());
            } else if read.is_rust_source() {
                changes.extend(self.spliced(read, &read.new, &read.old)?);
            }
        }
        self.checkout.repo.edit_tree(work, &changes)
    }

    /// `work`, with the code as it was before `reads`.
    pub(super) fn with_old_code<'r>(
        &self,
        work: &Oid,
        reads: impl Iterator<Item = &'r Read>,
    ) -> Result<Oid> {
        let mut changes = Vec::new();
        for read in reads.filter(|read| read.edit.is_code() || read.edit.kind == FileKind::Docs) {
            let spliced = if read.is_rust_source() {
                self.spliced(read, &read.old, &read.new)?
            } else {
                None
            };
            changes.push(spliced.unwrap_or_else(|| read.change.reversed()));
        }
        self.checkout.repo.edit_tree(work, &changes)
    }

    fn spliced(
        &self,
        read: &Read,
        code: &Option<String>,
        tests: &Option<String>,
    ) -> Result<Option<Change>> {
        let text = code.as_ref().zip(tests.as_ref()).and_then(|(code, tests)| splice(code, tests));
        let (Some(text), Some(now)) = (text, &read.change.new) else { return Ok(None) };
        let entry = Entry { mode: now.mode, oid: self.checkout.repo.store_blob(text.as_bytes())? };
        Ok(Some(Change { new: Some(entry), ..read.change.reversed() }))
    }
}
