//! One client's row: what it has met at each step.

use std::time::Duration;

use super::{ClientReport, StepReport, StepState, StopReport};
use crate::{
    audit::{Access, Attempt, FinishedCall, LazySecrets, Outcome, Step, Stop, Time, Violation},
    output::{Redacted, tally::Tally},
    protocol::Implementation,
    rules,
};

const STEPS: usize = Step::ALL.len();
/// The places of the two counts of a step.
const PASSED: usize = 0;
const STOPPED: usize = 1;
const MAX_MESSAGE_CHARS: usize = 500;
const MAX_VERSION_CHARS: usize = 40;
/// Redaction is slow, so a text is renewed no more often than this.
const RENEWAL: Duration = Duration::from_secs(1);
/// With a known cause, a client is stuck after this many stops in a row, or when it stays away this long before its first call.
const STOPS_WHEN_STUCK: u32 = 3;
const ABSENCE_WHEN_STUCK: Duration = Duration::from_secs(30);

/// Since the row was made.
#[derive(Default)]
pub struct Totals {
    pub steps: [[u64; 2]; STEPS],
    pub outcomes: [u64; Outcome::NAMES.len()],
}

#[derive(Default)]
pub struct Row {
    last_seen: Time,
    was_served: bool,
    version: Option<Version>,
    totals: Totals,
    tally: Tally,
    cells: [Cell; STEPS],
}

struct Version {
    client: Implementation,
    shown: Redacted,
    at: Time,
}

#[derive(Default)]
struct Cell {
    last_pass: Time,
    last_stopped: Time,
    stops_in_a_row: u32,
    last_stop: Option<StopReport>,
    fault: Option<Fault>,
}

/// A stop that a finding is about.
struct Fault {
    stop: StopReport,
    /// When the finding last came, which may be after the text was written.
    at: Time,
    /// The finding itself says that the client is stuck.
    is_conclusive: bool,
    /// Healthy clients meet this stop too, so it is forgotten once one gets past it.
    is_routine: bool,
}

impl Row {
    pub fn last_seen(&self) -> Time {
        self.last_seen
    }

    pub fn was_served(&self) -> bool {
        self.was_served
    }

    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    pub fn note(
        &mut self,
        finished: &FinishedCall,
        attempt: Attempt,
        cause: Option<&Violation>,
        secrets: LazySecrets,
        window: Duration,
    ) {
        let now = finished.ended;
        self.last_seen = self.last_seen.max(now);
        self.was_served |= attempt.stop.is_none();
        if finished.call.is_some() {
            self.totals.outcomes[finished.outcome as usize] += 1;
        }
        if let Some(client) = &finished.client {
            self.note_version(client, secrets, now);
        }
        let counts = self.tally.at(now, window, 2 * STEPS);
        for step in Step::ALL {
            let Some(result) = result_at(step, attempt, finished) else { continue };
            counts[2 * step as usize + result] += 1;
            self.totals.steps[step as usize][result] += 1;
            if result == PASSED {
                self.cells[step as usize].note_pass(now);
            } else {
                self.cells[step as usize].last_stopped = now;
            }
        }
        let cell = &mut self.cells[attempt.step as usize];
        // A GET before the handshake has no name, so its client goes on in another row and would leave this one waiting.
        if attempt.stop.is_some_and(|stop| stop != Stop::StreamRefused || cause.is_some()) {
            cell.note_stop(finished, secrets);
        }
        if let Some(cause) = cause {
            cell.note_fault(cause, attempt.stop.is_some_and(Stop::is_routine), secrets, now);
        }
    }

    fn note_version(&mut self, client: &Implementation, secrets: LazySecrets, now: Time) {
        if self.version.as_ref().is_some_and(|known| known.client == *client || now - known.at < RENEWAL) {
            return;
        }
        let shown = Redacted::new(client.version(), &secrets(), MAX_VERSION_CHARS);
        self.version = Some(Version { client: client.clone(), shown, at: now });
    }

    pub fn stayed_away(&mut self, violation: &Violation, step: Step, secrets: LazySecrets, now: Time) {
        self.cells[step as usize].note_fault(violation, false, secrets, now);
    }

    /// `None` when nothing of it lies within the window.
    pub fn report(&self, upstream: &Redacted, name: &str, now: Time, window: Duration) -> Option<ClientReport> {
        let mut counts = [0; 2 * STEPS];
        self.tally.add_to(&mut counts, now, window);
        let report = |step: Step| {
            let (passed, stopped) = (counts[2 * step as usize + PASSED], counts[2 * step as usize + STOPPED]);
            self.cells[step as usize].report(step, passed, stopped, now, window)
        };
        let steps = Step::ALL.map(report);
        if steps.iter().all(|step| step.state == StepState::NotSeen) {
            return None;
        }
        let has_version = |version: &&Version| version.client.name() == name && !version.shown.is_empty();
        Some(ClientReport {
            upstream: upstream.clone(),
            client: Redacted::own(name),
            version: self.version.as_ref().filter(has_version).map(|version| version.shown.clone()),
            last_seen: self.last_seen,
            steps: steps.into(),
        })
    }
}

/// Every request has to reach the endpoint, show its credentials and name a version, so it passes those on its way.
fn result_at(step: Step, attempt: Attempt, finished: &FinishedCall) -> Option<usize> {
    if step == attempt.step {
        return Some(if attempt.stop.is_some() { STOPPED } else { PASSED });
    }
    let has_passed = match step {
        Step::Reach | Step::Version => step < attempt.step,
        Step::SignIn => finished.caller.access() == Access::Accepted && (step < attempt.step || attempt.stop.is_none()),
        Step::List | Step::Call => false,
    };
    has_passed.then_some(PASSED)
}

impl Cell {
    fn note_pass(&mut self, now: Time) {
        self.last_pass = self.last_pass.max(now);
        self.stops_in_a_row = 0;
        self.fault.take_if(|fault| fault.is_routine);
    }

    fn note_stop(&mut self, finished: &FinishedCall, secrets: LazySecrets) {
        let now = finished.ended;
        self.stops_in_a_row = self.stops_in_a_row.saturating_add(1);
        if self.last_stop.as_ref().is_none_or(|stop| now - stop.at >= RENEWAL) {
            let message = Redacted::new(&describe(finished), &secrets(), MAX_MESSAGE_CHARS);
            self.last_stop = Some(StopReport { at: now, message, rule: None });
        }
    }

    fn note_fault(&mut self, violation: &Violation, is_routine: bool, secrets: LazySecrets, now: Time) {
        let (rule, finding) = (rules::CATALOGUE.rules[violation.rule].id, &violation.finding);
        let is_conclusive = finding.step.is_some();
        let is_fresh = |fault: &Fault| fault.stop.rule.as_deref() == Some(rule) && now - fault.stop.at < RENEWAL;
        let stop = match self.fault.take() {
            Some(fault) if is_fresh(&fault) => fault.stop,
            _ => {
                let text = match &finding.evidence {
                    Some(evidence) if !is_conclusive => format!("{}: {evidence}", finding.message),
                    _ => finding.message.clone(),
                };
                let message = Redacted::new(&text, &secrets(), MAX_MESSAGE_CHARS);
                StopReport { at: now, message, rule: Some(Redacted::own(rule)) }
            }
        };
        self.fault = Some(Fault { stop, at: now, is_conclusive, is_routine: is_routine && !is_conclusive });
    }

    fn report(&self, step: Step, passed: u64, stopped: u64, now: Time, window: Duration) -> StepReport {
        // A tally's slice may begin before the window does.
        let passed = if now - self.last_pass < window { passed } else { 0 };
        let stopped = if now - self.last_stopped < window { stopped } else { 0 };
        if let Some(fault) = self.fault.as_ref().filter(|fault| now - fault.at < window) {
            let has_left = step < Step::Call && now - fault.at >= ABSENCE_WHEN_STUCK;
            let is_lasting = fault.is_conclusive || self.stops_in_a_row >= STOPS_WHEN_STUCK || has_left;
            let state = if self.last_pass <= fault.at && is_lasting { StepState::Stuck } else { StepState::Failing };
            return StepReport { step, state, passed, stopped, stop: Some(fault.stop.clone()) };
        }
        let state = if stopped > 0 && self.stops_in_a_row > 0 {
            StepState::Waiting
        } else if passed > 0 {
            StepState::Passed
        } else {
            StepState::NotSeen
        };
        StepReport { step, state, passed, stopped, stop: if stopped > 0 { self.last_stop.clone() } else { None } }
    }
}

/// Such as `tools/list got 403 Forbidden: Blocked`.
fn describe(finished: &FinishedCall) -> String {
    let request = match (finished.call, &finished.http) {
        (Some(call), _) => call.method_name().into_owned(),
        (None, Some(http)) => format!("{} {}", http.method, http.path),
        (None, None) => "A request".into(),
    };
    let status = finished.http.as_ref().and_then(|http| http.status).filter(|status| !status.is_success());
    let got = match (status, finished.error.and_then(|error| error.code)) {
        (Some(status), _) => status.to_string(),
        (None, Some(code)) => format!("error {code}"),
        (None, None) => "no answer".into(),
    };
    match finished.error {
        Some(error) if !error.text.is_empty() => format!("{request} got {got}: {}", error.text),
        _ => format!("{request} got {got}"),
    }
}
