//! The table of known clients against what they would make of the server, as the report holds it.

use serde::{Deserialize, Serialize};

use crate::{
    audit::profiles::{Effect, Weight},
    output::Redacted,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompatibilityReport {
    pub upstream: Redacted,
    /// The profile's name, as `--clients` takes it.
    pub client: Redacted,
    pub title: Redacted,
    pub state: Compatibility,
    /// In traffic, within a day.
    pub seen: bool,
    /// By `--clients`.
    pub named: bool,
    /// What was held against its limits. The state says nothing about the rest.
    pub checked: Vec<Redacted>,
    /// Why it has its state, where the reasons do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<Redacted>,
    /// One for each limit that the server goes past, the worst first.
    pub reasons: Vec<Reason>,
}

/// In rising order of trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compatibility {
    Works,
    Unknown,
    Degraded,
    Breaks,
}

impl Compatibility {
    pub fn name(self) -> &'static str {
        ["works", "unknown", "degraded", "breaks"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reason {
    pub limit: Redacted,
    pub effect: Effect,
    pub weight: Weight,
    /// About the first of the tools.
    pub message: Redacted,
    /// The first few.
    pub tools: Vec<Redacted>,
    pub tool_count: usize,
    pub fix: Redacted,
    /// The limit was seen in the running client, and not only read of.
    pub measured: bool,
}

impl Reason {
    pub(super) fn state(&self) -> Compatibility {
        match self.weight {
            Weight::Minor => Compatibility::Works,
            Weight::Doubtful => Compatibility::Unknown,
            // Users can raise a time-out, and quick calls work as it is.
            Weight::Sure if self.effect.breaks() && self.effect != Effect::TimesOut => Compatibility::Breaks,
            Weight::Sure => Compatibility::Degraded,
        }
    }
}
