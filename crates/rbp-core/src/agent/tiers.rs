//! Which model a task gets.

use crate::config::AgentSettings;
use crate::plan::Tier;

impl Tier {
    /// One higher for each refusal.
    pub(crate) fn after(self, refusals: u32) -> Self {
        match (self, refusals) {
            (_, 0) => self,
            (Self::Low, 1) => Self::Standard,
            _ => Self::Thorough,
        }
    }
}

impl AgentSettings {
    /// A tier that is not set has the standard tier's model.
    pub fn model_for(&self, tier: Tier) -> Option<String> {
        let own = match tier {
            Tier::Low => &self.tiers.low,
            Tier::Standard => &self.tiers.standard,
            Tier::Thorough => &self.tiers.thorough,
        };
        own.as_ref().or(self.tiers.standard.as_ref()).or(self.model.as_ref()).cloned()
    }
}
