//! What the operator has said about reporting.

use std::{sync::Arc, time::Duration};

use crate::{
    audit::rule::Tunings,
    audit::{Time, Violation},
    rules,
};

#[derive(Clone)]
pub struct Policy {
    /// How far back the checklist looks.
    pub window: Duration,
    /// Repeats within this time are counted but not logged.
    pub repeat_interval: Duration,
    pub rules: Tunings,
    /// One list for all upstreams.
    pub silences: Arc<[Silence]>,
}

/// It covers the violations that match all its fields.
#[derive(Clone)]
pub struct Silence {
    pub rule: Option<String>,
    pub upstream: Option<String>,
    pub method: Option<String>,
    pub tool: Option<String>,
    /// A name, or a name and version.
    pub client: Option<String>,
    pub reason: String,
    pub expires: Option<Time>,
}

impl Policy {
    /// The first that covers the violation.
    pub(super) fn silence(&self, violation: &Violation, upstream: &str, now: Time) -> Option<&Silence> {
        self.silences.iter().find(|silence| silence.covers(violation, upstream, now))
    }
}

impl Silence {
    fn covers(&self, violation: &Violation, upstream: &str, now: Time) -> bool {
        let is = |wanted: &Option<String>, actual: Option<&str>| wanted.is_none() || wanted.as_deref() == actual;
        let client = violation.client.as_ref();
        self.expires.is_none_or(|expires| now.date() < expires)
            && is(&self.rule, Some(rules::CATALOGUE.rules[violation.rule].id))
            && is(&self.upstream, Some(upstream))
            && is(&self.method, violation.method.as_deref())
            && is(&self.tool, violation.tool.as_deref())
            && (is(&self.client, client.map(|client| client.name()))
                || is(&self.client, client.map(|client| client.name_and_version())))
    }
}
