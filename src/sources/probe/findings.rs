//! Passes each distinct finding on once. The probe meets most faults again in each era, and with each method.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;

use crate::audit::rule::{Finding, RuleSet};
use crate::audit::{FinishedCall, LazySecrets, Observation, Sink, Time, Violation};
use crate::output::{Record, Reporter};
use crate::protocol::revision::Revision;
use crate::rules;

/// Further ones are passed on as they come.
const MAX_FINDINGS: usize = 10_000;

/// Durations and revisions, in which two messages about one fault may differ.
static INCIDENTAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9][0-9.]* m?s(?-u:\b)|[0-9]{4}-[0-9]{2}-[0-9]{2}").expect("the pattern is valid"));

pub struct DistinctFindings {
    reporter: Arc<Reporter>,
    found: Mutex<HashMap<u64, Found>>,
}

struct Found {
    first: Violation,
    /// One for each method and revision.
    sightings: Vec<Sighting>,
}

/// Where a finding was made.
#[derive(Clone)]
pub struct Sighting {
    pub exchange: Option<u64>,
    pub request_id: Option<String>,
    pub method: Option<String>,
    revision: Option<Revision>,
}

impl Sighting {
    fn of(violation: &Violation) -> Self {
        Self {
            exchange: violation.exchange,
            request_id: violation.request_id.as_ref().map(ToString::to_string),
            method: violation.method.as_deref().map(str::to_owned),
            revision: violation.revision,
        }
    }
}

impl DistinctFindings {
    pub fn new(reporter: Arc<Reporter>) -> Self {
        Self { reporter, found: Mutex::default() }
    }

    /// All sightings of the finding that a record of the report stands for.
    pub fn sightings(&self, record: &Record) -> Vec<Sighting> {
        let found = self.found.lock();
        let candidates = found.values().filter(|Found { first, .. }| {
            rules::CATALOGUE.rules[first.rule].id == &*record.rule && first.exchange == record.exchange
        });
        // Redaction may have changed any of these, so the best match counts.
        let likeness = |Found { first, sightings }: &&Found| {
            let is_same_call = sightings[0].request_id.as_deref() == record.request_id.as_deref();
            (is_same_call, first.tool.as_deref() == record.tool.as_deref(), first.finding.message == *record.message)
        };
        candidates.max_by_key(likeness).map(|found| found.sightings.clone()).unwrap_or_default()
    }

    /// Tells whether it is the first of its kind.
    fn note(&self, identity: u64, violation: &Violation) -> bool {
        let sighting = Sighting::of(violation);
        let mut found = self.found.lock();
        let Some(Found { sightings, .. }) = found.get_mut(&identity) else {
            if found.len() < MAX_FINDINGS {
                found.insert(identity, Found { first: violation.clone(), sightings: vec![sighting] });
            }
            return true;
        };
        if !sightings.iter().any(|known| known.method == sighting.method && known.revision == sighting.revision) {
            sightings.push(sighting);
        }
        false
    }
}

fn identity(violation: &Violation) -> u64 {
    let Violation { rule, party, severity, tool, finding, .. } = violation;
    let message = INCIDENTAL.replace_all(&finding.message, "");
    foldhash::quality::FixedState::default().hash_one((rule, party, severity, tool, finding.topic, message))
}

impl Sink for DistinctFindings {
    fn violated(&self, violation: &Violation, secrets: LazySecrets, now: Time) {
        let identity = identity(violation);
        if self.note(identity, violation) {
            // With a topic of its own, it is not taken for a repeat of another fault with the same method.
            let finding = Finding::clone(&violation.finding).about(identity).into();
            self.reporter.violated(&Violation { finding, ..violation.clone() }, secrets, now);
        }
    }

    fn passed(&self, rules: &RuleSet, now: Time) {
        self.reporter.passed(rules, now);
    }

    fn finished(&self, call: &FinishedCall, secrets: LazySecrets) {
        self.reporter.finished(call, secrets);
    }

    fn revised(&self, call: &FinishedCall, secrets: LazySecrets) {
        self.reporter.revised(call, secrets);
    }

    fn observed(&self, observation: Observation) {
        self.reporter.observed(observation);
    }
}
