//! The findings of all upstreams, in the order in which to deal with them.

use std::cmp::Reverse;

use itertools::Itertools;

use super::findings::{self, Kind, Line};
use super::outcomes::step_title;
use super::verdict::Verdict;
use crate::audit::rule::Severity;
use crate::output::{CheckReport, Report, RuleReport, StepState};

const NAMED_CLIENTS: usize = 10;
const SECRETS_CHECK: &str = "secrets";

pub struct Ranked<'a> {
    pub check: &'a CheckReport,
    pub rule: &'a RuleReport,
    /// Whom it stops, and then all that the rule says.
    pub lines: Vec<Line>,
}

/// First a credential that is exposed, and what leaves a client stuck. Then by severity, and within one, first what a client or tool suffers from.
pub fn ranked(report: &Report) -> Vec<Ranked<'_>> {
    let mut all = Vec::new();
    for (check, rule) in findings::fired(&report.checks) {
        let stuck = stopped(report, check, rule, StepState::Stuck);
        let failing = stopped(report, check, rule, StepState::Failing);
        let is_about_tool =
            report.tools.iter().any(|tool| tool.upstream == check.upstream && tool.rules.contains(&rule.rule));
        let is_leak = *check.check == *SECRETS_CHECK && rule.severity == Severity::Error;
        let urgency = (is_leak, !stuck.is_empty(), rule.severity, is_about_tool || !failing.is_empty());
        let mut lines = Vec::from_iter(names("stuck", &stuck).into_iter().chain(names("failing", &failing)));
        lines.extend(findings::rule_lines(rule, findings::shown_examples(rule)));
        all.push((urgency, Ranked { check, rule, lines }));
    }
    all.sort_by_key(|(urgency, _)| Reverse(*urgency));
    all.into_iter().map(|(_, ranked)| ranked).collect()
}

/// The same, but what a baseline lacks comes before what it has.
pub fn new_first<'a>(report: &'a Report, verdict: &Verdict) -> Vec<Ranked<'a>> {
    let mut all = ranked(report);
    let is_urgent = |found: &Ranked| {
        found.rule.severity > Severity::Info && verdict.is_new_rule(found.check, found.rule) == Some(true)
    };
    all.sort_by_cached_key(|found| !is_urgent(found));
    all
}

/// The clients that this rule has left in this state, each with the step.
fn stopped(report: &Report, check: &CheckReport, rule: &RuleReport, state: StepState) -> Vec<String> {
    let mut found = Vec::new();
    for client in report.clients.iter().filter(|client| client.upstream == check.upstream) {
        for step in client.steps.iter().filter(|step| step.state == state) {
            if step.stop.as_ref().is_some_and(|stop| stop.rule.as_ref() == Some(&rule.rule)) {
                found.push(format!("{} (at {})", client.client, step_title(step.step)));
            }
        }
    }
    found
}

fn names(label: &'static str, clients: &[String]) -> Option<Line> {
    if clients.is_empty() {
        return None;
    }
    let mut text = clients.iter().take(NAMED_CLIENTS).join(", ");
    if clients.len() > NAMED_CLIENTS {
        text += &format!(" and {} more", clients.len() - NAMED_CLIENTS);
    }
    Some(Line::new(label, Kind::Verbatim, text))
}
