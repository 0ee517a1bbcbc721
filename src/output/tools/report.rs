//! How each tool has fared, and which versions of the server did the work, as the report holds them.

use serde::{Deserialize, Serialize};

use crate::{audit::Time, output::Redacted};

/// One tool's calls within the window.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolReport {
    pub upstream: Redacted,
    /// The other server behind the upstream that this is about, by the path at which it is mounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Redacted>,
    pub tool: Redacted,
    pub calls: u64,
    pub failures: u64,
    /// Absent when no call was timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub median_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p95_ms: Option<f64>,
    /// Its failures by their text, the most frequent first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<ErrorGroup>,
    /// The rules of the `tool-health` check that fired for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Redacted>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErrorGroup {
    /// The text with its variable parts taken out.
    pub pattern: Redacted,
    /// The latest text as it was.
    pub example: Redacted,
    pub count: u64,
    pub first_seen: Time,
    pub last_seen: Time,
}

/// A name and version that the server gave. More than one for an endpoint means that it changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerReport {
    pub upstream: Redacted,
    /// The other server behind the upstream that this is about, by the path at which it is mounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Redacted>,
    pub name: Redacted,
    pub version: Redacted,
    pub first_seen: Time,
    pub last_seen: Time,
}
