//! The checklist, as `/api/report` serves it and every report format reads it.

use serde::{Deserialize, Serialize};

use super::{ClientReport, CompatibilityReport, Record, Redacted, ServerReport, ToolReport};
use crate::{audit::Time, audit::rule::Severity};

pub const REPORT_VERSION: u32 = 1;

/// In rising order of what it says against the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    NotChecked,
    Passed,
    Risk,
    Failed,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Passed, Self::Failed, Self::Risk, Self::NotChecked];

    pub fn name(self) -> &'static str {
        match self {
            Self::NotChecked => "not_checked",
            Self::Passed => "passed",
            Self::Risk => "risk",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub generated: Time,
    /// Where it was asked to look back no further than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// For each upstream, every check in the catalogue's order.
    pub checks: Vec<CheckReport>,
    /// Nothing is known of clients and tools, so their empty tables do not mean that there were none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_tables: bool,
    /// For each upstream, those in the most trouble first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<ClientReport>,
    /// For each upstream, the known clients: those in use first, then the worst.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub compatibility: Vec<CompatibilityReport>,
    /// For each upstream, those with the most failures first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolReport>,
    /// For each upstream, the one seen last first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<ServerReport>,
    /// The tool lists seen lately, for each upstream the newest first.
    pub toolsets: Vec<ToolsetReport>,
    /// Messages that were not audited, since the start.
    pub skipped: u64,
    /// From `probe --cases`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<CaseReport>,
    /// From `probe`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<Negotiation>,
    /// Sentences that say why its command failed, whatever the findings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Redacted>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckReport {
    pub check: Redacted,
    pub upstream: Redacted,
    pub state: State,
    /// When not checked: why, and how to get it checked. On `clients`, also the rules of other checks that stop a client.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Redacted>,
    /// On `toolset`: that of the list seen last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Redacted>,
    /// How far back the state and the counts look.
    pub window_seconds: u64,
    pub rules: Vec<RuleReport>,
}

/// A rule that fired only at `info`, or only silenced, is `passed` with its counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleReport {
    pub rule: Redacted,
    pub state: State,
    pub evaluated: u64,
    pub violations: u64,
    pub silenced: u64,
    /// The worst that it fired with, else the one that it would.
    pub severity: Severity,
    pub expected: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Time>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<Redacted>,
    /// The latest logged violation of each subject, the worst first: what was observed, and the fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Record>,
    /// No subject is left out of them. Reports of the first release had at most ten, and did not say.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_all_examples: bool,
    /// The rule has had more subjects than are counted apart, so in a filtered report its count may be too low.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub at_least: bool,
    /// From `probe`: a command that shows the first example again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<Redacted>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolsetReport {
    pub upstream: Redacted,
    /// The other server behind the upstream that this is about, by the path at which it is mounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Redacted>,
    /// `legacy` or `modern`.
    pub era: Redacted,
    pub fingerprint: Redacted,
    pub first_seen: Time,
    pub last_seen: Time,
    pub tool_count: usize,
    /// The first thousand.
    pub tools: Vec<ToolSummary>,
    /// How it differs from the list that the same caller had before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<ToolsetChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolSummary {
    pub name: Redacted,
    pub description: Redacted,
    /// Of a list with this tool alone, so it covers the name and the inputSchema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Redacted>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolsetChange {
    pub at: Time,
    pub breaking: bool,
    /// The first hundred, the breaking ones first.
    pub differences: Vec<Redacted>,
    /// How many more there are.
    #[serde(default)]
    pub omitted: usize,
}

/// A row of a team's acceptance table. One that did not pass counts as an error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseReport {
    pub name: Redacted,
    pub passed: bool,
    pub expected: Redacted,
    pub observed: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<Redacted>,
}

/// What the server answered when asked for one revision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Negotiation {
    pub revision: Redacted,
    pub accepted: bool,
    pub answer: Redacted,
}

impl Report {
    pub fn worst(&self) -> State {
        let cases = self.cases.iter().filter(|case| !case.passed).map(|_| State::Failed);
        self.checks.iter().map(|check| check.state).chain(cases).max().unwrap_or(State::NotChecked)
    }
}
