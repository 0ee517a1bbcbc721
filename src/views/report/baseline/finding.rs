//! A finding as a baseline knows it: by what it is about, and not by its wording, times or address.

use serde::Serialize;

use crate::audit::rule::Severity;
use crate::output::{CLIENTS_CHECK, CaseReport, CheckReport, Record, Redacted, RuleReport};
use crate::protocol::Party;
use crate::views::report::findings::CASE_RULE;

/// These judge the way in, or a run of requests. Which method and tool happened to meet the fault says nothing.
const CHECKS_OF_ANY_REQUEST: [&str; 5] = ["tls", "origin", "auth", "sessions", "rate-limits"];

#[derive(Clone, Serialize)]
pub struct Finding {
    pub upstream: Redacted,
    pub rule: Redacted,
    pub severity: Severity,
    #[serde(flatten)]
    pub about: About,
    pub message: Redacted,
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    party: Option<Party>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Redacted>,
    /// Several where the probe met one fault with each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<Redacted>,
}

impl About {
    pub fn of(example: &Record) -> Self {
        let is_about_client = example.party == Party::Client || *example.check == *CLIENTS_CHECK;
        let methods = if example.methods.is_empty() { example.method.as_slice() } else { &example.methods };
        let is_about_call = !CHECKS_OF_ANY_REQUEST.contains(&&*example.check);
        Self {
            party: Some(example.party),
            endpoint: example.endpoint.clone(),
            methods: if is_about_call { methods.to_vec() } else { Vec::new() },
            tool: if is_about_call { example.tool.clone() } else { None },
            client: if is_about_client { example.client_name.clone() } else { None },
            subject: example.subject.clone(),
        }
    }

    /// Reports of the first release name no client or subject in this way, so a missing one matches any.
    fn is_like(&self, other: &Self) -> bool {
        let agree = |one: &Option<Redacted>, other: &Option<Redacted>| one.is_none() || other.is_none() || one == other;
        let share_method = self.methods == other.methods || self.methods.iter().any(|own| other.methods.contains(own));
        (self.party, &self.endpoint, &self.tool) == (other.party, &other.endpoint, &other.tool)
            && share_method
            && agree(&self.client, &other.client)
            && agree(&self.subject, &other.subject)
    }
}

impl Finding {
    /// Each once, the worst first.
    pub fn all_of(check: &CheckReport, rule: &RuleReport) -> Vec<Self> {
        let new = |severity, about, message: &Redacted| Self {
            upstream: check.upstream.clone(),
            rule: rule.rule.clone(),
            severity,
            about,
            message: message.clone(),
        };
        let mut all: Vec<Self> = Vec::new();
        for example in &rule.examples {
            let about = About::of(example);
            if !all.iter().any(|known| known.about == about && known.severity >= example.severity) {
                all.push(new(example.severity, about, &example.message));
            }
        }
        // The worst that it fired with may have found no room among the examples.
        if rule.violations > 0 && all.iter().all(|known| known.severity < rule.severity) {
            all.insert(0, new(rule.severity, About::default(), &rule.expected));
        }
        all
    }

    pub fn of_case(case: &CaseReport) -> Self {
        Self {
            upstream: Redacted::own("cases"),
            rule: Redacted::own(CASE_RULE),
            severity: Severity::Error,
            about: About { subject: Some(case.name.clone()), ..About::default() },
            message: Redacted::own(&format!("{}: {}", case.name, case.observed)),
        }
    }

    /// For two findings of one rule.
    pub fn is_like(&self, other: &Self) -> bool {
        self.about.is_like(&other.about)
    }

    /// Its message, with what it is about.
    pub fn describe(&self) -> String {
        let About { endpoint, methods, tool, client, .. } = &self.about;
        let parts = endpoint.iter().chain(methods.first()).chain(tool).chain(client);
        match &Vec::from_iter(parts.map(|part| &**part))[..] {
            [] => self.message.to_string(),
            parts => format!("{} [{}]", self.message, parts.join(" ")),
        }
    }
}
