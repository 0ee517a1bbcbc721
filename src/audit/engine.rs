//! One server's auditor: its settings, its memory, and what happens outside any exchange.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use arc_swap::ArcSwap;
use parking_lot::Mutex;

use super::{
    Budget, Certificate, Facts, HashKey, Observation, RequestHead, Secrets, Settings, Sink, Skip, Time,
    judge::{Scene, Verdicts},
    memory::Memory,
    selection::Selection,
};
use crate::{
    protocol::Party,
    rules::{Expiry, HOOKS, Hooked, LogLine, Verdict},
};

/// A certificate is judged again this often, so that its state outlives the checklist's window.
const CERTIFICATE_RECHECK: Duration = Duration::from_secs(60);
/// The upstream may have renewed its certificate since the last handshake.
const UPSTREAM_CERTIFICATE_TRUSTED_FOR: Duration = Duration::from_secs(3600);

pub struct Engine {
    pub(super) tuned: ArcSwap<Tuned>,
    pub(super) memory: Memory,
    pub(super) sink: Arc<dyn Sink>,
    pub budget: Budget,
    exchanges: AtomicU64,
    certificates: Mutex<[Option<Sighting>; 2]>,
}

/// Settings, and the rules that can run under them.
pub(super) struct Tuned {
    pub settings: Settings,
    pub rules: Selection,
}

#[derive(Clone, Copy)]
struct Sighting {
    expiry: Expiry,
    seen: Time,
    judged: Time,
}

impl Tuned {
    fn new(settings: Settings, sink: &dyn Sink) -> Arc<Self> {
        sink.observed(Observation::Configured(&settings));
        Arc::new(Self { rules: Selection::new(&settings), settings })
    }
}

impl Engine {
    pub fn new(settings: Settings, key: HashKey, budget: Budget, sink: Arc<dyn Sink>) -> Arc<Self> {
        Arc::new(Self {
            tuned: Tuned::new(settings, &*sink).into(),
            memory: Memory::new(key),
            sink,
            budget,
            exchanges: AtomicU64::new(1),
            certificates: Mutex::default(),
        })
    }

    pub fn reconfigure(&self, settings: Settings) {
        self.tuned.store(Tuned::new(settings, &*self.sink));
        self.memory.settings_changed();
    }

    /// Expires state, and reports what was waiting for something that did not happen.
    pub fn tick(self: &Arc<Self>, now: Time) {
        for charge in self.memory.suspicions.take_due(now) {
            self.guarded(|| self.sink.violated(&charge, &|| self.secrets(&RequestHead::default()), now));
        }
        self.memory
            .expire(now, |name, entries, evicted| self.sink.observed(Observation::Table { name, entries, evicted }));
        [Certificate::Upstream, Certificate::Listener].into_iter().for_each(|which| self.judge_certificate(which, now));
    }

    /// A certificate that verified, with its expiry.
    pub fn certificate(self: &Arc<Self>, which: Certificate, not_after: Time, now: Time) {
        {
            let slot = &mut self.certificates.lock()[which as usize];
            let judged = slot.filter(|known| known.expiry.not_after == not_after).map(|known| known.judged);
            *slot =
                Some(Sighting { expiry: Expiry { which, not_after }, seen: now, judged: judged.unwrap_or_default() });
        }
        self.sink.observed(Observation::Certificate { which, not_after });
        self.judge_certificate(which, now);
    }

    fn judge_certificate(self: &Arc<Self>, which: Certificate, now: Time) {
        let due = self.certificates.lock()[which as usize].as_mut().and_then(|known| {
            let is_current = which == Certificate::Listener || now - known.seen < UPSTREAM_CERTIFICATE_TRUSTED_FOR;
            (is_current && now - known.judged >= CERTIFICATE_RECHECK).then(|| {
                known.judged = now;
                known.expiry
            })
        });
        if let Some(expiry) = due {
            self.judge(&HOOKS.certificate, &expiry, now);
        }
    }

    /// A line of the server's own log, to be searched for the credentials seen in traffic.
    pub fn server_log_line(self: &Arc<Self>, file: &str, line: &str, now: Time) {
        self.judge(&HOOKS.log_line, &LogLine { file, line }, now);
    }

    /// What redaction must remove from text about this request.
    pub fn secrets(self: &Arc<Self>, request: &RequestHead) -> Secrets {
        Secrets::of_request(self.clone(), request)
    }

    pub(super) fn next_exchange_id(&self) -> u64 {
        self.exchanges.fetch_add(1, Relaxed)
    }

    fn judge<T>(self: &Arc<Self>, hooks: &[Hooked<impl Fn(&super::Cx, &T) -> Verdict>], subject: &T, now: Time) {
        let (tuned, facts, mut verdicts) = (self.tuned.load(), Facts::default(), Verdicts::default());
        let scene = Scene { engine: self, tuned: &tuned, facts: &facts, call: None, from: Party::Server, now };
        verdicts.judge(&scene, hooks, subject);
        self.guarded(|| verdicts.report(self, &|| self.secrets(&facts.request), now));
        verdicts.report_passes(self, now);
    }

    /// A panic over one finding must not end the thread that ticks or follows a log.
    fn guarded(&self, work: impl FnOnce()) {
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            self.sink.observed(Observation::Skipped(Skip::Panic));
        }
    }
}
