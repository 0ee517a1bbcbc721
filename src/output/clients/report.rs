//! The table of clients against steps, as the report holds it.

use serde::{Deserialize, Serialize};

use crate::{
    audit::{Step, Time},
    output::Redacted,
};

/// What one client has met within the window.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClientReport {
    pub upstream: Redacted,
    /// Its name without a version. `unknown` stands for all that gave none, and `other` for those beyond the limit.
    pub client: Redacted,
    /// The one that it gave last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Redacted>,
    pub last_seen: Time,
    /// Every step, in order.
    pub steps: Vec<StepReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepReport {
    pub step: Step,
    pub state: StepState,
    /// How many requests got through this step, and how many stopped at it.
    pub passed: u64,
    pub stopped: u64,
    /// The last one that a finding is about, or else the last of all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<StopReport>,
}

/// In rising order of trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    NotSeen,
    /// Requests get through. Any that stopped drew no finding, as a first 401 does not.
    Passed,
    /// The last request stopped, and nothing shows yet that this is a fault.
    Waiting,
    /// A finding says that some requests stopped here.
    Failing,
    /// They keep stopping, or the client has left, and none has got through since.
    Stuck,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StopReport {
    pub at: Time,
    /// The status and the server's own words, or the finding's message.
    pub message: Redacted,
    /// The rule that names the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Redacted>,
}
