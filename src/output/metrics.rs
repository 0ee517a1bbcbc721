//! One upstream's metrics. docs/metrics.md lists them.

use std::{cell::RefCell, sync::Arc, time::Duration};

use anyhow::Result;
use foldhash::HashMap;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry, core::Collector,
};
use thread_local::ThreadLocal;

use super::labels::{Labels, OTHER, UNKNOWN};
use crate::{
    audit::rule::{Severity, Tunings},
    audit::{Call, Ending, FinishedCall, Kind, LazySecrets, Listed, Outcome, Skip, StreamKind, Violation},
    protocol::{Party, method::Method, revision::Revision},
    rules,
};

/// Listed tools have room of their own, so that invented names cannot crowd them out.
const LISTED_TOOLS: usize = 500;
const UNLISTED_TOOLS: usize = 50;
const CLIENTS: usize = 50;
const SECONDS: &[f64] = &[0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];
const ENDINGS: [&str; 4] = ["complete", "cut", "client_gone", "aborted"];

/// A counter for each outcome, made when first needed, and the durations.
struct CallSeries {
    outcomes: [Option<IntCounter>; Outcome::NAMES.len()],
    durations: Histogram,
}

/// One thread's handles, since a look-up by labels costs many times an increment.
#[derive(Default)]
struct Handles {
    exchanges: HashMap<(&'static str, u16), IntCounter>,
    methods: HashMap<Method, CallSeries>,
    tools: HashMap<Arc<str>, CallSeries>,
    clients: HashMap<Revision, HashMap<Arc<str>, IntCounter>>,
    streams: HashMap<(usize, usize), IntCounter>,
    violations: HashMap<(usize, Severity, Party, bool), IntCounter>,
}

struct CallFamily {
    outcomes: IntCounterVec,
    durations: HistogramVec,
}

impl CallFamily {
    fn series(&self, label: &str) -> CallSeries {
        CallSeries { outcomes: Default::default(), durations: self.durations.with_label_values(&[label]) }
    }

    fn count(&self, series: &mut CallSeries, label: &str, outcome: Outcome, took: Option<Duration>) {
        let new = || self.outcomes.with_label_values(&[label, Outcome::NAMES[outcome as usize]]);
        series.outcomes[outcome as usize].get_or_insert_with(new).inc();
        if let Some(took) = took {
            series.durations.observe(took.as_secs_f64());
        }
    }
}

pub struct Meters {
    violations: IntCounterVec,
    silenced: IntCounterVec,
    agent_violations: IntCounterVec,
    tool_violations: IntCounterVec,
    pub check_state: IntGaugeVec,
    exchanges: IntCounterVec,
    requests: CallFamily,
    tool_calls: CallFamily,
    client_requests: IntCounterVec,
    open_streams: [prometheus::IntGauge; 4],
    streams: IntCounterVec,
    pub first_event: Histogram,
    pub toolset_info: IntGaugeVec,
    pub toolset_tools: IntGaugeVec,
    pub toolset_changes: IntCounter,
    pub server_info: IntGaugeVec,
    pub server_changes: IntCounter,
    pub certificate_expiry: IntGaugeVec,
    pub evictions: IntCounterVec,
    pub table_entries: IntGaugeVec,
    pub table_bytes: IntGaugeVec,
    skipped: [IntCounter; Skip::ALL.len()],
    listed_tools: Labels,
    unlisted_tools: Labels,
    clients: Labels,
    handles: ThreadLocal<RefCell<Handles>>,
}

impl Meters {
    pub fn new(upstream: &str, registry: &Registry) -> Result<Self> {
        fn register<C: Collector + Clone + 'static>(registry: &Registry, made: prometheus::Result<C>) -> Result<C> {
            let collector = made?;
            registry.register(Box::new(collector.clone()))?;
            Ok(collector)
        }
        let opts = |name: &str, help: &str| Opts::new(name, help).const_label("upstream", upstream);
        let counters = |name, labels: &[&str], help| register(registry, IntCounterVec::new(opts(name, help), labels));
        let gauges = |name, labels: &[&str], help| register(registry, IntGaugeVec::new(opts(name, help), labels));
        let seconds = |name, labels: &[&str], help| {
            register(
                registry,
                HistogramVec::new(HistogramOpts::from(opts(name, help)).buckets(SECONDS.to_vec()), labels),
            )
        };
        let (by_rule, none): (_, &[&str]) = (["rule", "check", "severity", "party"], &[]);
        let open_streams = gauges("open_streams", &["kind"], "Event streams that are open")?;
        let skipped = counters("audit_skipped_total", &["reason"], "Messages forwarded without being audited")?;
        let meters = Self {
            violations: counters("violations_total", &by_rule, "Violations, logged or suppressed as repeats")?,
            silenced: counters("silenced_violations_total", &by_rule, "Violations that a silence covers")?,
            agent_violations: counters("agent_violations_total", &by_rule, "Violations in the traffic of agents")?,
            tool_violations: counters(
                "tool_violations_total",
                &["tool", "rule", "severity"],
                "Calls of agents that showed a tool to be failing or slowed",
            )?,
            check_state: gauges("check_state", &["check", "state"], "1 for the state that a check is in, else 0")?,
            exchanges: counters("exchanges_total", &["kind", "status"], "HTTP exchanges that have ended")?,
            requests: CallFamily {
                outcomes: counters("requests_total", &["method", "outcome"], "JSON-RPC requests of clients")?,
                durations: seconds("request_duration_seconds", &["method"], "Time from a request to its end")?,
            },
            tool_calls: CallFamily {
                outcomes: counters("tool_calls_total", &["tool", "outcome"], "Tool calls")?,
                durations: seconds("tool_call_duration_seconds", &["tool"], "Time from a tool call to its end")?,
            },
            client_requests: counters("client_requests_total", &["revision", "client"], "Requests by who sent them")?,
            open_streams: StreamKind::ALL.map(|kind| open_streams.with_label_values(&[kind.name()])),
            streams: counters("streams_total", &["kind", "ending"], "Event streams that have ended")?,
            first_event: seconds(
                "stream_first_event_seconds",
                none,
                "Time from a request to its stream's first message",
            )?
            .with_label_values(none),
            toolset_info: gauges("toolset_info", &["era", "fingerprint"], "1 for each current tool list")?,
            toolset_tools: gauges("toolset_tools", &["era"], "Tools in the latest list")?,
            toolset_changes: counters("toolset_changes_total", none, "Changes from one tool list to another")?
                .with_label_values(none),
            server_info: gauges("server_info", &["server", "version"], "1 for each current version of the server")?,
            server_changes: counters("server_changes_total", none, "Changes of the server's name or version")?
                .with_label_values(none),
            certificate_expiry: gauges(
                "certificate_expiry_timestamp_seconds",
                &["certificate"],
                "When a certificate expires",
            )?,
            evictions: counters("evictions_total", &["table"], "Entries dropped from a full table")?,
            table_entries: gauges("table_entries", &["table"], "Entries in the audit's memory")?,
            table_bytes: gauges("table_bytes", &["table"], "What those entries weigh")?,
            skipped: Skip::ALL.map(|reason| skipped.with_label_values(&[reason.name()])),
            listed_tools: Labels::new(LISTED_TOOLS),
            unlisted_tools: Labels::new(UNLISTED_TOOLS),
            clients: Labels::new(CLIENTS),
            handles: ThreadLocal::new(),
        };
        meters.exchanges.with_label_values(&[Kind::Mcp.name(), "200"]);
        for kind in StreamKind::ALL {
            ENDINGS.iter().for_each(|ending| drop(meters.streams.with_label_values(&[kind.name(), ending])));
        }
        Ok(meters)
    }

    /// Makes every series that a rule can count in, so that `increase()` sees its first violation.
    pub fn start_violations_at_zero(&self, tunings: &Tunings) {
        for (index, rule) in rules::CATALOGUE.rules.iter().enumerate() {
            let severities =
                tunings.of(rule).severity.map_or([Some(rule.severity), rule.also], |tuned| [Some(tuned), None]);
            for party in
                [Party::Client, Party::Server].into_iter().filter(|party| rule.party.is_none_or(|own| own == *party))
            {
                severities
                    .into_iter()
                    .flatten()
                    .for_each(|severity| drop(self.violations(index, severity, party, false)));
            }
        }
    }

    pub fn violation(&self, rule: usize, severity: Severity, party: Party, is_silenced: bool) {
        let new = || self.violations(rule, severity, party, is_silenced);
        let handles = &mut self.handles.get_or_default().borrow_mut().violations;
        handles.entry((rule, severity, party, is_silenced)).or_insert_with(new).inc();
    }

    /// Counts it once more, in the series that alerts page on. `tool` is the one whose health it is about.
    pub fn agent_violation(&self, violation: &Violation, tool: Option<&str>) {
        let (rule, severity) = (rules::CATALOGUE.rules[violation.rule], violation.severity.name());
        self.agent_violations.with_label_values(&[rule.id, rule.check.name, severity, violation.party.name()]).inc();
        if let Some(tool) = tool {
            self.tool_violations.with_label_values(&[tool, rule.id, severity]).inc();
        }
    }

    fn violations(&self, rule: usize, severity: Severity, party: Party, is_silenced: bool) -> IntCounter {
        let (rule, family) =
            (rules::CATALOGUE.rules[rule], if is_silenced { &self.silenced } else { &self.violations });
        family.with_label_values(&[rule.id, rule.check.name, severity.name(), party.name()])
    }

    pub fn exchange(&self, kind: Kind, status: Option<u16>) {
        let status = status.map_or(0, |status| if status < 600 { status } else { 1 });
        let label = || if status >= 100 { status.to_string() } else { ["none", OTHER][usize::from(status)].into() };
        let new = || self.exchanges.with_label_values(&[kind.name(), &label()]);
        self.handles.get_or_default().borrow_mut().exchanges.entry((kind.name(), status)).or_insert_with(new).inc();
    }

    /// A request that never became a JSON-RPC call is counted as an exchange alone.
    pub fn finished(&self, finished: &FinishedCall, secrets: LazySecrets) {
        let Some(call) = finished.call else { return };
        let (handles, outcome) = (&mut *self.handles.get_or_default().borrow_mut(), finished.outcome);
        // A subscription lasts as long as its client likes.
        let is_timed = call.method != Method::Listen && outcome != Outcome::Unknown;
        let took = is_timed.then(|| finished.duration());
        let method = call.method.name();
        let series = handles.methods.entry(call.method).or_insert_with(|| self.requests.series(method));
        self.requests.count(series, method, outcome, took);

        if call.method == Method::CallTool {
            let name = call.tool.as_deref().unwrap_or_default();
            if let Some(series) = handles.tools.get_mut(name) {
                self.tool_calls.count(series, name, outcome, took);
            } else {
                let label = if self.admit_tool(call, name, outcome, secrets) { name } else { OTHER };
                let new = || self.tool_calls.series(label);
                with_entry(&mut handles.tools, label, new, |series| {
                    self.tool_calls.count(series, label, outcome, took)
                });
            }
        }

        let clients = handles.clients.entry(call.revision).or_default();
        let name = finished.client.as_ref().map(|client| client.name());
        if let Some(counter) = clients.get(name.unwrap_or(UNKNOWN)) {
            return counter.inc();
        }
        let label = match name {
            None => UNKNOWN,
            Some(name) if self.admit_client(name, outcome, secrets) => name,
            Some(_) => OTHER,
        };
        let new = || self.client_requests.with_label_values(&[call.revision.name(), label]);
        with_entry(clients, label, new, |counter| counter.inc());
    }

    /// Whether the tool's name may be a label.
    fn admit_tool(&self, call: &Call, name: &str, outcome: Outcome, secrets: LazySecrets) -> bool {
        if self.unlisted_tools.has(name) || self.listed_tools.has(name) {
            return true;
        }
        if matches!(call.listed, Listed::Present(_)) {
            return self.listed_tools.admit(name, secrets);
        }
        matches!(outcome, Outcome::Ok | Outcome::Unfinished) && self.unlisted_tools.admit(name, secrets)
    }

    fn admit_client(&self, name: &str, outcome: Outcome, secrets: LazySecrets) -> bool {
        match outcome {
            // Whoever is turned away at the door takes no room from real clients.
            Outcome::HttpError | Outcome::Throttled => self.clients.has(name),
            _ => self.clients.admit(name, secrets),
        }
    }

    pub fn stream_opened(&self, kind: StreamKind) {
        self.open_streams[kind as usize].inc();
    }

    pub fn stream_closed(&self, kind: StreamKind, ending: &Ending) {
        self.open_streams[kind as usize].dec();
        let ending = match ending {
            Ending::Complete => 0,
            Ending::Cut(_) => 1,
            Ending::ClientGone => 2,
            _ => 3,
        };
        let new = || self.streams.with_label_values(&[kind.name(), ENDINGS[ending]]);
        self.handles.get_or_default().borrow_mut().streams.entry((kind as usize, ending)).or_insert_with(new).inc();
    }

    pub fn skipped(&self, why: Skip) {
        self.skipped[why as usize].inc();
    }

    pub fn skipped_in_all(&self) -> u64 {
        self.skipped.iter().map(IntCounter::get).sum()
    }
}

/// Like `entry`, but copies the key only when it is new.
fn with_entry<V>(map: &mut HashMap<Arc<str>, V>, key: &str, new: impl FnOnce() -> V, act: impl FnOnce(&mut V)) {
    match map.get_mut(key) {
        Some(value) => act(value),
        None => act(map.entry(key.into()).or_insert_with(new)),
    }
}
