//! Takes what one upstream's engine finds to the metrics, the log and the checklist.

use std::{
    cmp::Reverse,
    hash::BuildHasher,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use arc_swap::ArcSwap;
use parking_lot::Mutex;
use prometheus::Registry;
use thread_local::ThreadLocal;

use super::{
    CallRecord, ClientReport, Clients, Policy, Record, Redacted, ServerReport, State, ToolReport,
    calls::Intake,
    compatibility::CompatibilityTable,
    journal::{Journal, SILENCED},
    log::Log,
    metrics::Meters,
    passes::Passes,
    recording::StoredLists,
    tools::{ByEndpoint, Servers, ToolStats},
    toolsets::{Sighting, Toolsets},
};
use crate::{
    audit::rule::RuleSet,
    audit::{FinishedCall, LazySecrets, Observation, Sink, Time, Violation, memory::Census},
    rules,
};

pub struct Reporter {
    pub(super) upstream: Redacted,
    pub(super) policy: ArcSwap<Policy>,
    pub(super) meters: Meters,
    /// How often each rule passed. Kept by thread, so that healthy traffic shares no lock.
    pub(super) passes: ThreadLocal<Mutex<Passes>>,
    /// These two by the rule's index.
    pub(super) journals: Vec<Mutex<Journal>>,
    pub(super) obstacles: Mutex<Vec<Option<&'static str>>>,
    pub(super) toolsets: Toolsets,
    /// `None` where calls are not recorded.
    pub(super) intake: Option<Intake>,
    pub(super) stored_lists: StoredLists,
    pub(super) address: Mutex<Option<Redacted>>,
    /// The server has served a JSON-RPC request since the start.
    pub(super) has_answered: AtomicBool,
    clients: Clients,
    pub(super) compatibility: CompatibilityTable,
    tools: ByEndpoint<ToolStats>,
    servers: ByEndpoint<Servers>,
    log: Arc<Log>,
}

impl Reporter {
    pub(super) fn new(
        upstream: &str,
        policy: Policy,
        log: Arc<Log>,
        record: Option<Arc<CallRecord>>,
        registry: &Registry,
    ) -> Result<Self> {
        let meters = Meters::new(upstream, registry)?;
        meters.start_violations_at_zero(&policy.rules);
        Ok(Self {
            upstream: Redacted::own(upstream),
            policy: ArcSwap::from_pointee(policy),
            meters,
            passes: ThreadLocal::new(),
            journals: rules::CATALOGUE.rules.iter().map(|_| Mutex::default()).collect(),
            obstacles: Mutex::new(vec![None; rules::CATALOGUE.rules.len()]),
            toolsets: Toolsets::default(),
            intake: record.map(|record| Intake::new(upstream, record)),
            stored_lists: StoredLists::default(),
            address: Mutex::default(),
            has_answered: AtomicBool::new(false),
            clients: Clients::new(upstream, registry)?,
            compatibility: CompatibilityTable::default(),
            tools: ByEndpoint::default(),
            servers: ByEndpoint::default(),
            log,
        })
    }

    pub fn reconfigure(&self, policy: Policy) {
        self.meters.start_violations_at_zero(&policy.rules);
        self.policy.store(policy.into());
    }

    pub(super) fn log_repeats(&self, now: Option<Time>) {
        let interval = self.policy.load().repeat_interval;
        for journal in &self.journals {
            journal.lock().take_repeats(now, interval).for_each(|record| self.log(record.into()));
        }
    }

    pub(super) fn refresh_gauges(&self, now: Time) {
        for check in self.checklist(now, self.window()) {
            for state in State::ALL {
                self.meters
                    .check_state
                    .with_label_values(&[&*check.check, state.name()])
                    .set((state == check.state).into());
            }
        }
        self.toolsets.refresh_gauges(&self.meters, now, self.policy.load().window);
        self.meters.server_info.reset();
        self.servers.for_each(|_, servers| servers.set_gauge(&self.meters.server_info, now));
        self.clients.refresh_metrics(&self.upstream, now, self.policy.load().window);
    }

    pub(super) fn client_reports(&self, now: Time, window: Duration) -> Vec<ClientReport> {
        self.clients.reports(&self.upstream, now, window)
    }

    pub(super) fn window(&self) -> Duration {
        self.policy.load().window
    }

    fn note_attempt(&self, finished: &FinishedCall, secrets: LazySecrets) {
        let Some(attempt) = finished.attempt else { return };
        let policy = self.policy.load();
        let cause = finished.cause.filter(|cause| policy.silence(cause, &self.upstream, finished.ended).is_none());
        self.clients.finished(finished, attempt, cause, secrets, policy.window);
    }

    /// Those with the most failures first, then the busiest.
    pub(super) fn tool_reports(&self, now: Time, window: Duration) -> Vec<ToolReport> {
        let mut reports = Vec::new();
        self.tools.for_each(|endpoint, tools| reports.extend(tools.reports(&self.upstream, endpoint, now, window)));
        reports.sort_by_key(|report| Reverse((report.failures, report.calls)));
        reports
    }

    pub(super) fn server_reports(&self, now: Time, window: Duration) -> Vec<ServerReport> {
        let mut reports = Vec::new();
        self.servers.for_each(|_, servers| reports.extend(servers.reports(now, window)));
        reports
    }

    /// A path gets tables of its own only once a server has shown itself there.
    fn note_call(&self, finished: &FinishedCall, secrets: LazySecrets) {
        let (Some(call), endpoint) = (finished.call, finished.facts.endpoint()) else { return };
        if call.response_bytes.is_some() && !self.has_answered.load(Relaxed) {
            self.has_answered.fetch_or(!finished.facts.is_http() || finished.facts.is_served(), Relaxed);
        }
        if call.run.is_some() {
            self.tools.with(endpoint, |tools| tools.note(finished, secrets, || self.window()));
        }
        if call.server.is_some() {
            self.servers.with(endpoint, |servers| servers.note(&self.upstream, finished, secrets));
        }
    }

    fn log(&self, record: Arc<Record>) {
        self.log.write(record.clone());
        if let Some(intake) = &self.intake {
            intake.record().add_violation(record);
        }
    }
}

impl Sink for Reporter {
    fn passed(&self, rules: &RuleSet, now: Time) {
        if rules.is_empty() {
            return;
        }
        self.passes.get_or_default().lock().note(rules, now, self.window());
    }

    fn violated(&self, violation: &Violation, secrets: LazySecrets, now: Time) {
        let policy = self.policy.load();
        let silence = policy.silence(violation, &self.upstream, now);
        let mut journal = self.journals[violation.rule].lock();
        journal.count(if silence.is_some() { SILENCED } else { violation.severity as usize }, now, policy.window);
        if let Some(silence) = silence {
            journal.silence_reason = Some(silence.reason.clone());
        } else {
            let mut tool = None;
            if rules::is_about_a_tools_health(rules::CATALOGUE.rules[violation.rule]) {
                tool = self.tools.with(violation.endpoint.as_ref(), |tools| tools.note_violation(violation, now));
            }
            if violation.concerns_agents {
                self.meters.agent_violation(violation, tool.as_deref());
            }
            let subject = (
                violation.party,
                violation.severity,
                violation.finding.topic,
                &violation.endpoint,
                &violation.tool,
                &violation.method,
                &violation.client,
            );
            let key = foldhash::quality::FixedState::default().hash_one(subject);
            let run = self.intake.as_ref().map(|intake| intake.run);
            let line = journal.note(key, now, &policy, |suppressed| Record {
                suppressed,
                ..Record::of(violation, &self.upstream, run, &secrets(), now)
            });
            if let Some(record) = line {
                if let (Some(intake), Some(call)) = (&self.intake, violation.call) {
                    intake.cite(call);
                }
                self.log(record);
            }
            // A held finding comes with no call of its own.
            if let Some(step) = violation.finding.step
                && violation.finding.unless.is_some()
            {
                self.clients.stayed_away(violation, step, secrets, now);
            }
        }
        self.meters.violation(violation.rule, violation.severity, violation.party, silence.is_some());
    }

    fn finished(&self, call: &FinishedCall, secrets: LazySecrets) {
        self.meters.finished(call, secrets);
        self.note_attempt(call, secrets);
        self.note_call(call, secrets);
        self.record_call(call, false, secrets);
        super::debug::log_call(&self.upstream, call, secrets);
    }

    fn revised(&self, call: &FinishedCall, secrets: LazySecrets) {
        self.record_call(call, true, secrets);
    }

    fn observed(&self, observation: Observation) {
        let meters = &self.meters;
        match observation {
            Observation::Configured(settings) => {
                self.compatibility.configure(settings);
                *self.obstacles.lock() = rules::CATALOGUE.rules.iter().map(|rule| rule.obstacle(settings)).collect();
                if let Some(intake) = &self.intake {
                    intake.reconfigured();
                }
            }
            Observation::Exchange { kind, status } => meters.exchange(kind, status),
            Observation::StreamOpened(kind) => meters.stream_opened(kind),
            Observation::FirstEvent(wait) => meters.first_event.observe(wait.as_secs_f64()),
            Observation::StreamClosed(kind, ending) => meters.stream_closed(kind, ending),
            Observation::Skipped(why) => meters.skipped(why),
            Observation::Certificate { which, not_after } => {
                meters
                    .certificate_expiry
                    .with_label_values(&[which.name()])
                    .set(not_after.since_epoch().as_secs() as i64);
            }
            Observation::Table(Census { caps, entries, bytes, evicted }) => {
                meters.table_entries.with_label_values(&[caps.name]).set(entries as i64);
                meters.table_bytes.with_label_values(&[caps.name]).set(bytes as i64);
                meters.evictions.with_label_values(&[caps.name]).inc_by(evicted);
            }
            Observation::Assessed(assessment, secrets) => self.compatibility.note(assessment, secrets),
            Observation::ServerChanged => meters.server_changes.inc(),
            Observation::Listed { holder, toolset, secrets, now } => self.record_list(holder, toolset, secrets, now),
            Observation::Toolset { toolset, endpoint, era, change, secrets, now } => {
                if self.toolsets.note(&self.upstream, &Sighting { toolset, endpoint, era, change, secrets, now }) {
                    meters.toolset_changes.inc();
                }
            }
        }
    }
}
