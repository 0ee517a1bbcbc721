//! Lets the engine learn from an entry that never was on the wire, without reporting on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::audit::rule::RuleSet;
use crate::audit::{FinishedCall, LazySecrets, Observation, Sink, Time, Violation};
use crate::output::Reporter;

pub struct MutingSink {
    reporter: Arc<Reporter>,
    is_muted: AtomicBool,
}

impl MutingSink {
    pub fn new(reporter: Arc<Reporter>) -> Arc<Self> {
        Arc::new(Self { reporter, is_muted: AtomicBool::new(false) })
    }

    pub fn set_muted(&self, is_muted: bool) {
        self.is_muted.store(is_muted, Relaxed);
    }

    fn unless_muted(&self, tell: impl FnOnce(&Reporter)) {
        if !self.is_muted.load(Relaxed) {
            tell(&self.reporter);
        }
    }
}

impl Sink for MutingSink {
    fn passed(&self, rules: &RuleSet, now: Time) {
        self.unless_muted(|reporter| reporter.passed(rules, now));
    }

    fn violated(&self, violation: &Violation, secrets: LazySecrets, now: Time) {
        self.unless_muted(|reporter| reporter.violated(violation, secrets, now));
    }

    fn finished(&self, call: &FinishedCall, secrets: LazySecrets) {
        self.unless_muted(|reporter| reporter.finished(call, secrets));
    }

    fn observed(&self, observation: Observation) {
        self.unless_muted(|reporter| reporter.observed(observation));
    }
}
