//! What the record keeps of every call.

use std::{fmt::Write, sync::Arc, time::Duration};

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::CallId;
use crate::{
    audit::{Key, Outcome, Time, rule::Severity},
    output::{Redacted, TextStyle, severity_style},
    protocol::Party,
    util::text,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallSummary {
    pub id: CallId,
    /// When it ended. For one that is still open, when it was last noted.
    pub timestamp: Time,
    #[serde(flatten)]
    pub subject: Arc<Subject>,
    #[serde(flatten)]
    pub conclusion: Conclusion,
    pub duration_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Redacted>,
    pub exchange: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Key>,
    /// The same for one agent's calls within a run, with or without a session.
    pub caller: Key,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_span_id: Option<Redacted>,
    pub request_bytes: u64,
    pub response_bytes: u64,
    /// Its headers and bodies were kept.
    pub captured: bool,
}

/// Who asked whom for what. Many calls share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub upstream: Redacted,
    /// Its name and version, or else its `User-Agent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<Redacted>,
    /// Its name alone, or `unknown`.
    pub client_name: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Redacted>,
    /// Absent for a request that held no JSON-RPC message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Redacted>,
    /// These two are absent on stdio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_method: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Redacted>,
}

/// How a call ended, and what was found in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conclusion {
    pub outcome: CallOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<i64>,
    pub rules: Vec<Redacted>,
    /// The worst of its violations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parties: Vec<Party>,
}

/// `None` while the call is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallOutcome(pub Option<Outcome>);

impl CallOutcome {
    pub fn all() -> impl Iterator<Item = Self> {
        Outcome::ALL.into_iter().map(Some).chain([None]).map(Self)
    }

    pub fn name(self) -> &'static str {
        self.0.map_or("open", |outcome| Outcome::NAMES[outcome as usize])
    }

    pub fn is_open(self) -> bool {
        self.0.is_none()
    }

    pub fn is_failure(self) -> bool {
        self.0.is_some_and(Outcome::is_failure)
    }
}

impl Serialize for CallOutcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A later release may know more outcomes.
impl<'de> Deserialize<'de> for CallOutcome {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Ok(Self::all().find(|outcome| outcome.name() == name).unwrap_or(Self(Some(Outcome::Unknown))))
    }
}

impl Conclusion {
    pub(super) fn add_violation(&mut self, rule: &str, severity: Severity, party: Party) {
        if !self.has_rule(rule) {
            self.rules.push(Redacted::own(rule));
        }
        if !self.parties.contains(&party) {
            self.parties.push(party);
        }
        self.severity = self.severity.max(Some(severity));
    }

    pub fn has_rule(&self, id: &str) -> bool {
        self.rules.iter().any(|rule| **rule == *id)
    }
}

impl Subject {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let texts = [&self.client, &self.server, &self.method, &self.tool, &self.http_method, &self.path];
        texts.into_iter().filter_map(Option::as_deref)
    }

    /// Such as `tools/call search` or `POST /token`.
    pub fn title(&self) -> String {
        let parts = if self.method.is_some() { [&self.method, &self.tool] } else { [&self.http_method, &self.path] };
        parts.into_iter().flatten().join(" ")
    }
}

impl CallSummary {
    pub fn duration(&self) -> Duration {
        Duration::try_from_secs_f64(self.duration_ms / 1000.0).unwrap_or_default()
    }

    pub fn started(&self) -> Time {
        self.timestamp.date_before(self.duration())
    }

    /// About what it takes in memory beyond its own size.
    pub(in crate::output) fn heap_bytes(&self) -> usize {
        const PER_TEXT: usize = 16;
        let own = [&self.error, &self.request_id, &self.trace_id, &self.parent_span_id].into_iter().flatten();
        let texts = own.chain(&self.conclusion.rules).map(|text| &**text).chain(self.subject.texts());
        texts.map(|text| text.len() + PER_TEXT).sum()
    }

    /// For people: one line, with its line feed.
    pub fn text(&self, look: TextStyle) -> String {
        let dim = |text: &str| look.paint(Style::new().dimmed(), text);
        let Conclusion { outcome, status, rules, severity, .. } = &self.conclusion;
        let tone = if outcome.is_failure() { AnsiColor::Red.on_default() } else { Style::new() };
        let mut line = format!(
            "{} {:18} {} {:3} {:>7} {}",
            dim(&self.timestamp.to_string()[11..19]),
            self.id.to_string(),
            look.paint(tone, format!("{:14}", outcome.name())),
            status.map(|status| status.to_string()).unwrap_or_default(),
            text::duration(self.duration()),
            look.paint(Style::new().bold(), self.subject.title()),
        );
        let client = self.subject.client.as_ref().map(|client| format!(" client={client}")).unwrap_or_default();
        let _ = write!(line, " {}", dim(&format!("[{}{client}]", self.subject.upstream)));
        if let Some(severity) = severity {
            let _ = write!(line, " {}", look.paint(severity_style(*severity), rules.iter().join(",")));
        }
        if let Some(error) = &self.error {
            let _ = write!(line, " {error}");
        }
        line + "\n"
    }
}
