//! Which violations and calls to show. Every field must match, and of a list any value.

use std::time::Duration;

use super::{CallOutcome, CallSummary, Conclusion, Detail, Record, Redacted, Subject};
use crate::{
    audit::{Time, rule::Severity},
    protocol::{Party, secrets::unescape},
    rules,
};

#[derive(Clone, Default)]
pub struct Filter {
    pub rules: Vec<String>,
    pub checks: Vec<String>,
    /// This or worse.
    pub severity: Option<Severity>,
    pub parties: Vec<Party>,
    pub upstreams: Vec<String>,
    pub tools: Vec<String>,
    /// Whole names, with or without the version.
    pub clients: Vec<String>,
    /// In lower case.
    pub client_parts: Vec<String>,
    /// The starts of hashes.
    pub sessions: Vec<String>,
    pub methods: Vec<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// In lower case.
    pub text: Option<String>,
    /// These three are for calls alone.
    pub outcomes: Vec<CallOutcome>,
    pub only_failed: bool,
    pub slower_than: Option<Duration>,
}

impl Filter {
    pub fn admits(&self, record: &Record) -> bool {
        let texts = [&record.evidence, &record.method, &record.tool, &record.client, &record.session];
        let ids = [&record.request_id, &record.trace_id];
        let has_text = || {
            [&record.rule, &record.message].into_iter().chain(texts.into_iter().flatten()).any(|text| self.is_in(text))
                || ids.into_iter().flatten().any(|id| self.is_id(id))
        };
        self.admits_rule(&record.rule, &record.check, &record.upstream)
            && self.severity.is_none_or(|severity| record.severity >= severity)
            && any(&self.parties, |party| record.party == *party)
            && is_among(&self.tools, record.tool.as_ref())
            && is_among(&self.methods, record.method.as_ref())
            && self.admits_client(record.client.as_ref(), record.client_name.as_ref())
            && any(&self.sessions, |start| record.session.as_ref().is_some_and(|hash| hash.starts_with(start)))
            && self.admits_time(record.timestamp)
            && (self.text.is_none() || has_text())
    }

    pub(super) fn admits_rule(&self, rule: &Redacted, check: &Redacted, upstream: &Redacted) -> bool {
        is_among(&self.rules, Some(rule))
            && is_among(&self.checks, Some(check))
            && is_among(&self.upstreams, Some(upstream))
    }

    /// Whether it may admit some of a rule's violations and not others.
    pub(super) fn tells_subjects_apart(&self) -> bool {
        let lists = [&self.tools, &self.clients, &self.client_parts, &self.methods];
        lists.iter().any(|list| !list.is_empty())
            || !self.parties.is_empty()
            || self.severity.is_some()
            || self.text.is_some()
    }

    pub fn admits_call(&self, call: &CallSummary, detail: impl FnOnce() -> Detail) -> bool {
        let has_text = || {
            self.is_in_kind(&call.subject, &call.conclusion)
                || call.error.as_ref().is_some_and(|error| self.is_in(error))
                || [&call.request_id, &call.trace_id].into_iter().flatten().any(|id| self.is_id(id))
                || detail().texts().into_iter().any(|text| self.is_in(text) || self.is_in(&unescape(text)))
        };
        self.admits_kind(&call.subject, &call.conclusion)
            && any(&self.sessions, |start| call.session.is_some_and(|hash| hash.to_string().starts_with(start)))
            && self.admits_time(call.timestamp)
            && self.slower_than.is_none_or(|least| call.duration() > least)
            && (self.text.is_none() || has_text())
    }

    /// The part of `admits_call` that is the same for all calls with this subject and conclusion.
    pub fn admits_kind(&self, subject: &Subject, conclusion: &Conclusion) -> bool {
        let is_of_check = |rule: &Redacted, check: &str| {
            rules::CATALOGUE.rules.iter().any(|known| *known.id == **rule && known.check.name == check)
        };
        let is_by_http_method = !self.methods.is_empty() && is_among(&self.methods, subject.http_method.as_ref());
        is_among(&self.upstreams, Some(&subject.upstream))
            && is_among(&self.tools, subject.tool.as_ref())
            && (is_among(&self.methods, subject.method.as_ref()) || is_by_http_method)
            && self.admits_client(subject.client.as_ref(), Some(&subject.client_name))
            && any(&self.outcomes, |outcome| conclusion.outcome == *outcome)
            && (!self.only_failed || conclusion.outcome.is_failure())
            && any(&self.rules, |rule| conclusion.has_rule(rule))
            && any(&self.checks, |check| conclusion.rules.iter().any(|rule| is_of_check(rule, check)))
            && conclusion.severity >= self.severity
            && any(&self.parties, |party| conclusion.parties.contains(party))
    }

    /// Whether the text that is searched for is in these parts of a call.
    pub fn is_in_kind(&self, subject: &Subject, conclusion: &Conclusion) -> bool {
        subject.texts().chain(conclusion.rules.iter().map(|rule| &**rule)).any(|text| self.is_in(text))
    }

    fn admits_client(&self, client: Option<&Redacted>, name: Option<&Redacted>) -> bool {
        let has_part =
            |part: &String| [client, name].into_iter().flatten().any(|own| own.to_lowercase().contains(part));
        (is_among(&self.clients, client) || is_among(&self.clients, name)) && any(&self.client_parts, has_part)
    }

    fn admits_time(&self, time: Time) -> bool {
        // Times are shown to the millisecond, and one that is copied from the output must match its own line.
        let shown = |time: Time| time.since_epoch().as_millis();
        self.since.is_none_or(|since| shown(time) >= shown(since))
            && self.until.is_none_or(|until| shown(time) <= shown(until))
    }

    fn is_in(&self, text: &str) -> bool {
        self.text.as_ref().is_some_and(|wanted| text.to_lowercase().contains(wanted))
    }

    /// An id must match whole, since a short number is part of most.
    fn is_id(&self, id: &str) -> bool {
        self.text.as_ref().is_some_and(|wanted| id.eq_ignore_ascii_case(wanted))
    }
}

fn any<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}

fn is_among(wanted: &[String], value: Option<&Redacted>) -> bool {
    any(wanted, |wanted| value.is_some_and(|value| **value == **wanted))
}
