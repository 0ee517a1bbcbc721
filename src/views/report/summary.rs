//! The headline over all upstreams, and the counts behind it.

use serde::Serialize;

use super::findings::{self, counted};
use super::outcomes::{ToolState, client_state, tool_state};
use crate::audit::Step;
use crate::output::{CheckReport, Report, State, StepState};

/// A handshake alone passes four checks.
const FEWEST_TELLING_CHECKS: usize = 5;
/// The counts under the headline tell the rest.
const TROUBLES_IN_HEADLINE: usize = 3;

/// It is worked out whenever a report is shown, so it always agrees with the rest of that report.
#[derive(Serialize)]
pub struct ReportSummary {
    pub headline: String,
    /// `passed` only when enough was checked on every upstream.
    pub state: State,
    /// The counts below, in words.
    pub details: Vec<Detail>,
    upstreams: usize,
    checks: CheckCounts,
    /// Absent where no agent's traffic was followed.
    #[serde(flatten)]
    traffic: Option<TrafficCounts>,
}

#[derive(Serialize)]
pub struct Detail {
    pub label: &'static str,
    pub text: String,
}

#[derive(Serialize)]
struct CheckCounts {
    failed: u64,
    risk: u64,
    passed: u64,
    not_checked: u64,
}

#[derive(Serialize)]
struct TrafficCounts {
    clients: ClientCounts,
    tools: ToolCounts,
    calls: CallCounts,
}

#[derive(Serialize)]
struct ClientCounts {
    seen: u64,
    stuck: u64,
    failing: u64,
    waiting: u64,
}

#[derive(Serialize)]
struct ToolCounts {
    seen: u64,
    failing: u64,
    slowed: u64,
}

/// Of tools.
#[derive(Serialize)]
struct CallCounts {
    seen: u64,
    failed: u64,
}

impl ReportSummary {
    pub fn of(report: &Report) -> Self {
        let checks = CheckCounts::of(report);
        let traffic = if follows_agents(report) { Some(TrafficCounts::of(report)) } else { None };
        let upstreams = findings::upstreams(report).count();
        let mut troubles = traffic.as_ref().map(TrafficCounts::troubles).unwrap_or_default();
        troubles.extend(nonzero(count(&report.cases, |case| !case.passed), "case", "failed"));
        troubles.extend(nonzero(checks.failed, "check", "failed"));
        troubles.extend(nonzero(checks.risk, "check", "at risk"));
        troubles.truncate(TROUBLES_IN_HEADLINE);

        let thin = findings::upstreams(report).filter(|(name, checks)| !shows_enough(report, name, checks)).count();
        let (headline, state) = if !troubles.is_empty() {
            let is_stuck = traffic.as_ref().is_some_and(|traffic| traffic.clients.stuck > 0);
            (troubles.join(", "), report.worst().max(if is_stuck { State::Failed } else { State::Risk }))
        } else if checks.passed == 0 {
            ("Nothing checked".to_owned(), State::NotChecked)
        } else if thin == upstreams {
            ("Too little checked to tell".to_owned(), State::NotChecked)
        } else if thin > 0 {
            (format!("Too little checked on {thin} of {upstreams} upstreams"), State::NotChecked)
        } else {
            (format!("{} of {} checks passed, none failed", checks.passed, report.checks.len()), State::Passed)
        };

        let mut details = vec![checks.detail(upstreams)];
        details.extend(traffic.iter().flat_map(TrafficCounts::details));
        let silenced = total(report.checks.iter().flat_map(|check| &check.rules).map(|rule| rule.silenced));
        if silenced > 0 {
            details.push(Detail { label: "silenced", text: counted(silenced, "violation") });
        }
        if let Some(since) = report.since {
            details.push(Detail { label: "since", text: since.to_string() });
        }
        Self { headline, state, details, upstreams, checks, traffic }
    }
}

impl CheckCounts {
    fn of(report: &Report) -> Self {
        let having = |state| count(&report.checks, |check| check.state == state);
        Self {
            failed: having(State::Failed),
            risk: having(State::Risk),
            passed: having(State::Passed),
            not_checked: having(State::NotChecked),
        }
    }

    fn detail(&self, upstreams: usize) -> Detail {
        let Self { failed, risk, passed, not_checked } = self;
        let scope = if upstreams > 1 { format!(", on {upstreams} upstreams") } else { String::new() };
        let text = format!("{failed} failed, {risk} at risk, {passed} passed, {not_checked} not checked{scope}");
        Detail { label: "checks", text }
    }
}

impl TrafficCounts {
    fn of(report: &Report) -> Self {
        let clients = |state| count(&report.clients, |client| client_state(client) == state);
        let tools = |state| count(&report.tools, |tool| tool_state(tool) == state);
        Self {
            clients: ClientCounts {
                seen: report.clients.len() as u64,
                stuck: clients(StepState::Stuck),
                failing: clients(StepState::Failing),
                waiting: clients(StepState::Waiting),
            },
            tools: ToolCounts {
                seen: report.tools.len() as u64,
                failing: tools(ToolState::Failing),
                slowed: tools(ToolState::Slowed),
            },
            calls: CallCounts {
                seen: total(report.tools.iter().map(|tool| tool.calls)),
                failed: total(report.tools.iter().map(|tool| tool.failures)),
            },
        }
    }

    fn troubles(&self) -> Vec<String> {
        let all = [
            nonzero(self.clients.stuck, "client", "stuck"),
            nonzero(self.clients.failing, "client", "failing"),
            nonzero(self.tools.failing, "tool", "failing"),
            nonzero(self.tools.slowed, "tool", "slowed"),
        ];
        all.into_iter().flatten().collect()
    }

    fn details(&self) -> [Detail; 3] {
        let Self { clients, tools, calls } = self;
        let waiting = if clients.waiting > 0 { format!(", {} waiting", clients.waiting) } else { String::new() };
        [
            Detail {
                label: "clients",
                text: format!("{} seen, {} stuck, {} failing{waiting}", clients.seen, clients.stuck, clients.failing),
            },
            Detail {
                label: "tools",
                text: format!("{} called, {} failing, {} slowed", tools.seen, tools.failing, tools.slowed),
            },
            Detail { label: "calls", text: format!("{} seen, {} failed", calls.seen, calls.failed) },
        ]
    }
}

/// A probe's report has no agents in it, and that of an early release has no tables, which must not read as zeros.
fn follows_agents(report: &Report) -> bool {
    let is_probe = !report.revisions.is_empty();
    !is_probe
        && !report.lacks_tables
        && report.checks.iter().any(|check| matches!(&*check.check, "clients" | "tool-health"))
}

/// A certificate is judged without any request, so it does not count.
pub fn saw_no_traffic(report: &Report) -> bool {
    let rules = report.checks.iter().filter(|check| *check.check != *"tls").flat_map(|check| &check.rules);
    report.cases.is_empty() && total(rules.map(|rule| rule.evaluated)) == 0
}

/// Whether it would mean anything that no fault was found on this upstream.
fn shows_enough(report: &Report, upstream: &str, checks: &[CheckReport]) -> bool {
    if checks.iter().filter(|check| check.state == State::Passed).count() < FEWEST_TELLING_CHECKS {
        return false;
    }
    if report.lacks_tables {
        return checks.iter().any(|check| *check.check == *"tool-health" && check.state == State::Passed);
    }
    if !follows_agents(report) {
        return true;
    }
    let mut tools = report.tools.iter().filter(|tool| *tool.upstream == *upstream).peekable();
    if tools.peek().is_some() {
        return tools.any(|tool| tool.calls > tool.failures);
    }
    // A server may offer only resources or prompts.
    let clients = report.clients.iter().filter(|client| *client.upstream == *upstream);
    clients.flat_map(|client| &client.steps).any(|step| step.step == Step::Call && step.passed > 0)
}

fn nonzero(count: u64, noun: &str, state: &str) -> Option<String> {
    if count == 0 { None } else { Some(format!("{} {state}", counted(count, noun))) }
}

fn count<T>(items: &[T], is_wanted: impl Fn(&T) -> bool) -> u64 {
    items.iter().filter(|item| is_wanted(item)).count() as u64
}

/// A saved report may hold any numbers.
pub fn total(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}
