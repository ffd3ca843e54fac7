//! What the optional passes after the gate found, as a proof records it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pass {
    Markers,
    Build,
    Review,
    Cleanup,
}

/// There is no result for a refusal, since refused work has no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PassResult {
    Passed,
    Skipped,
    /// The clean-up is part of the work.
    Kept,
    Dropped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct PassRecord {
    pub pass: Pass,
    pub result: PassResult,
    pub detail: String,
}

impl Pass {
    pub fn ended(self, result: PassResult, detail: &str) -> PassRecord {
        let detail = crate::event::redact(&crate::text::one_line(detail));
        PassRecord { pass: self, result, detail: crate::text::head(&detail, 1000).to_owned() }
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
