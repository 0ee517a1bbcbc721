//! The audit of one server: its settings, its memory, and what happens outside any exchange.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use arc_swap::ArcSwap;

use super::{
    Budget, Certificate, Facts, HashKey, Key, Observation, RequestHead, Secrets, Settings, Sink, Skip, Time, Violation,
    config::Config,
    judge::{Judge, Scene},
    memory::{EarlierList, Memory},
    rule::{Catalogue, Cx, Expiry, Hooked, LogLine, RuleTables, Verdict},
};
use crate::protocol::{HeaderList, Party};

const TRANSCRIPT_BYTES: usize = 4 << 20;

pub struct Engine {
    pub(super) catalogue: &'static Catalogue,
    pub(super) config: ArcSwap<Config>,
    pub(super) memory: Memory,
    pub(super) rule_tables: RuleTables,
    pub(super) sink: Arc<dyn Sink>,
    pub budget: Budget,
    /// Apart from the audit's, so that the record never costs a rule its evidence.
    pub(super) transcript_budget: Budget,
    exchanges: AtomicU64,
}

impl Engine {
    pub fn new(
        catalogue: &'static Catalogue,
        settings: Settings,
        key: HashKey,
        budget: Budget,
        sink: Arc<dyn Sink>,
    ) -> Arc<Self> {
        sink.observed(Observation::Configured(&settings));
        Arc::new(Self {
            catalogue,
            config: ArcSwap::from_pointee(Config::new(catalogue, settings)),
            memory: Memory::new(key),
            rule_tables: RuleTables::new(catalogue),
            sink,
            budget,
            transcript_budget: Budget::new(TRANSCRIPT_BYTES),
            exchanges: AtomicU64::new(1),
        })
    }

    pub fn reconfigure(&self, settings: Settings) {
        self.config.store(Config::new(self.catalogue, settings).into());
        self.sink.observed(Observation::Configured(&self.config.load().settings));
        self.memory.settings_changed();
    }

    /// Expires state, and reports what was waiting for something that did not happen.
    pub fn tick(self: &Arc<Self>, now: Time) {
        for violation in self.memory.suspicions.take_due(now) {
            self.report(&violation, now);
        }
        let of_rules = self.rule_tables.iter().map(|table| table.expire(now));
        for census in self.memory.expire(now).into_iter().chain(of_rules) {
            self.sink.observed(Observation::Table(census));
        }
        self.judge_certificate(Certificate::Upstream, now);
        self.judge_certificate(Certificate::Listener, now);
        if self.config.load().settings.has_client_certificate {
            self.judge_certificate(Certificate::Client, now);
        }
    }

    /// Has each holder's first list compared with the one that it had in an earlier run.
    pub fn recall_lists(&self, lists: Vec<(Key, EarlierList)>) {
        self.memory.earlier_lists.lock().extend(lists);
    }

    /// A certificate that verified, with its expiry.
    pub fn certificate(self: &Arc<Self>, which: Certificate, not_after: Time, now: Time) {
        self.memory.certificates.note(which, not_after, now);
        self.sink.observed(Observation::Certificate { which, not_after });
        self.judge_certificate(which, now);
    }

    fn judge_certificate(self: &Arc<Self>, which: Certificate, now: Time) {
        if let Some(not_after) = self.memory.certificates.take_due(which, now) {
            self.judge(&self.catalogue.hooks.certificate, &Expiry { which, not_after }, now);
        }
    }

    /// The headers of a 401 that the endpoint gave outside any audited exchange. They say where its metadata is.
    pub fn challenged(&self, response: &HeaderList) {
        self.memory.discovery.challenged(response);
    }

    /// A line of the server's own log, to be searched for the credentials seen in traffic.
    pub fn server_log_line(self: &Arc<Self>, file: &str, line: &str, now: Time) {
        self.judge(&self.catalogue.hooks.log_line, &LogLine { file, line }, now);
    }

    /// What redaction must remove from text about this request.
    pub fn secrets(self: &Arc<Self>, request: &RequestHead) -> Secrets {
        Secrets::of_request(self.clone(), request)
    }

    /// For engines that share one sink, whose record would take their calls for the same ones.
    #[cfg(any(test, fuzzing))]
    pub fn number_exchanges_from(&self, first: u64) {
        self.exchanges.store(first, Relaxed);
    }

    pub(super) fn next_exchange_id(&self) -> u64 {
        self.exchanges.fetch_add(1, Relaxed)
    }

    fn judge<T>(self: &Arc<Self>, hooks: &[Hooked<impl Fn(&Cx, &T) -> Verdict>], subject: &T, now: Time) {
        let (config, facts) = (self.config.load(), Facts::default());
        let scene = Scene { engine: self, config: &config, facts: &facts, call: None, from: Party::Server, now };
        let mut judge = Judge::default();
        judge.ask(&scene, hooks, subject);
        for violation in judge.take_violations(self.catalogue) {
            self.report(&violation, now);
        }
        self.sink.passed(&judge.take_passes(), now);
    }

    /// A panic over one finding must not end the thread that ticks or follows a log.
    fn report(self: &Arc<Self>, violation: &Violation, now: Time) {
        let report = || self.sink.violated(violation, &|| self.secrets(&RequestHead::default()), now);
        if catch_unwind(AssertUnwindSafe(report)).is_err() {
            self.sink.observed(Observation::Skipped(Skip::Panic));
        }
    }
}
