//! One line of the violation log.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use serde::{Deserialize, Serialize};

use super::{CallId, Redacted, labels::UNKNOWN};
use crate::{
    audit::{Secrets, Time, Violation, rule::Severity},
    protocol::{Party, jsonrpc::Id},
    rules,
};

const MAX_MESSAGE_CHARS: usize = 800;
const MAX_EVIDENCE_CHARS: usize = 2000;
pub(super) const MAX_NAME_CHARS: usize = 140;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordKind {
    Violation,
    /// Repeats that no later violation's line came to count. It describes the last one that was logged.
    Suppressed,
}

/// Read back from a file or another process, its text is made printable again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub timestamp: Time,
    pub level: Redacted,
    pub event: RecordKind,
    pub rule: Redacted,
    pub check: Redacted,
    pub severity: Severity,
    pub party: Party,
    pub upstream: Redacted,
    pub message: Redacted,
    pub fix: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Redacted>,
    /// The part of the call that is at fault, such as `/response/body/result/tools/0/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<CallId>,
    /// Of the request, without its query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Redacted>,
    /// The other server behind the upstream that this is about, by the path at which it is mounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Redacted>,
    /// The first few that a change of the list concerns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Redacted>,
    /// What it is about, where the rule, method and tool do not say: a pattern's name, a client's limit or a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<Redacted>,
    /// Without the version. It is `unknown` where `client` is only a `User-Agent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_name: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<Redacted>,
    /// From `probe`: the URL that was asked, without its query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Redacted>,
    /// From `probe`: `legacy`, `modern` or both.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub eras: Vec<Redacted>,
    /// From `probe`, where several methods showed the same fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<Redacted>,
    #[serde(default)]
    pub suppressed: u64,
}

#[derive(Clone, Copy)]
pub struct TextStyle {
    pub colour: bool,
    /// Also the evidence, the link and the identifiers.
    pub full: bool,
}

impl TextStyle {
    pub fn paint(self, style: Style, text: impl std::fmt::Display) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_string() }
    }
}

pub fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default(),
        Severity::Info => AnsiColor::Cyan.on_default(),
    }
}

impl Record {
    /// `run` is that of its call's id, where calls are recorded.
    pub(super) fn of(
        violation: &Violation,
        upstream: &Redacted,
        run: Option<u64>,
        secrets: &Secrets,
        now: Time,
    ) -> Self {
        let (rule, finding) = (rules::CATALOGUE.rules[violation.rule], &violation.finding);
        let name = |text: &str| Redacted::new(text, secrets, MAX_NAME_CHARS);
        let id = |text: &str| Redacted::id(text, secrets, MAX_NAME_CHARS);
        let client_name = match &violation.client {
            Some(client) if violation.is_client_named => Some(name(client.name())),
            _ => None,
        };
        Self {
            timestamp: now,
            level: Redacted::own(["INFO", "WARN", "ERROR"][violation.severity as usize]),
            event: RecordKind::Violation,
            rule: Redacted::own(rule.id),
            check: Redacted::own(rule.check.name),
            severity: violation.severity,
            party: violation.party,
            upstream: upstream.clone(),
            message: Redacted::new(&finding.message, secrets, MAX_MESSAGE_CHARS),
            fix: Redacted::own(finding.fix.as_deref().unwrap_or(rule.fix)),
            spec: rule.spec_url().as_deref().map(Redacted::own),
            evidence: finding.evidence.as_ref().map(|evidence| Redacted::new(evidence, secrets, MAX_EVIDENCE_CHARS)),
            field: finding
                .field
                .as_deref()
                .map(|field| Redacted::new(field, secrets, MAX_MESSAGE_CHARS))
                .or(rule.field.map(Redacted::own)),
            exchange: violation.exchange,
            call: run.zip(violation.call).map(|(run, number)| CallId { run, number }),
            method: violation.method.as_deref().map(name),
            path: violation.path.as_deref().map(name),
            endpoint: violation.endpoint.as_deref().map(Redacted::own),
            tool: violation.tool.as_deref().map(name),
            tools: finding.tools.iter().map(|tool| name(tool)).collect(),
            subject: finding.subject.as_deref().map(name),
            request_id: violation
                .request_id
                .as_ref()
                .map(|sent| if let Id::Text(text) = sent { id(text) } else { id(&sent.to_string()) }),
            status: violation.status,
            revision: violation.revision.map(|revision| Redacted::own(revision.name())),
            client: violation.client.as_ref().map(|client| name(client.name_and_version())),
            client_name: client_name.or_else(|| violation.exchange.map(|_| Redacted::own(UNKNOWN))),
            session: violation.session.map(|session| Redacted::own(&session.to_string())),
            trace_id: violation.trace_id.as_deref().map(id),
            url: None,
            eras: Vec::new(),
            methods: Vec::new(),
            suppressed: 0,
        }
    }

    /// About what it takes in memory.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.message.len() + self.fix.len() + self.evidence.as_deref().map_or(0, str::len)
    }

    /// For people: an aligned line with what was seen, and the fix under it. It ends in a line feed.
    pub fn text(&self, look: TextStyle) -> String {
        let dim = |text: &str| look.paint(Style::new().dimmed(), text);
        let mut text = format!(
            "{} {} {} {} {}",
            dim(&self.timestamp.to_string()[11..19]),
            look.paint(severity_style(self.severity), format!("{:7}", self.severity.name())),
            self.party.name(),
            look.paint(Style::new().bold(), format!("{:31}", self.rule)),
            self.message,
        );
        let path = self.endpoint.as_ref().and(self.path.clone());
        let context = [("path", &path), ("method", &self.method), ("tool", &self.tool), ("client", &self.client)];
        let repeats = if self.suppressed > 0 { format!(" (+{} repeats)", self.suppressed) } else { String::new() };
        let place = format!("[{}{}{}]", self.upstream, pairs(&context), pairs(&[("call", &self.call)]));
        let _ = writeln!(text, " {}{}", dim(&place), repeats);

        let mut detail = |label: &str, value: &str| text += &format!("{:9}{} {value}\n", "", dim(label));
        detail("fix:", &self.fix);
        if look.full {
            for (label, value) in [("evidence:", &self.evidence), ("field:", &self.field), ("spec:", &self.spec)] {
                if let Some(value) = value {
                    detail(label, value);
                }
            }
            let numbers = [("exchange", self.exchange), ("status", self.status.map(u64::from))];
            let ids = [
                ("path", &self.path),
                ("request_id", &self.request_id),
                ("revision", &self.revision),
                ("session", &self.session),
                ("trace_id", &self.trace_id),
            ];
            let numbers = pairs(&numbers.each_ref().map(|(name, number)| (*name, number)));
            detail("at:", &format!("{}{numbers}{}", self.timestamp, pairs(&ids)));
        }
        text
    }
}

fn pairs(fields: &[(&str, &Option<impl std::fmt::Display>)]) -> String {
    fields.iter().filter_map(|(name, value)| Some(format!(" {name}={}", value.as_ref()?))).collect()
}
