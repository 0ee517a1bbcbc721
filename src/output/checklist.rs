//! The state of each check, from what its rules have said within the window.

use std::{collections::BTreeSet, time::Duration};

use itertools::Itertools;

use super::{
    CheckReport, ClientReport, Filter, Redacted, Reporter, RuleReport, State, StepState,
    journal::{SILENCED, Selection},
};
use crate::{
    audit::Time,
    audit::rule::{Check, Need, Rule, Severity},
    rules,
};

const MAX_CLIENTS: usize = 20;
/// The findings of this check are about one client, whoever is at fault.
pub const CLIENTS_CHECK: &str = "clients";

impl Reporter {
    pub(super) fn checklist(&self, now: Time, window: Duration) -> Vec<CheckReport> {
        let mut passes = vec![0; rules::CATALOGUE.rules.len()];
        for of_thread in self.passes.iter() {
            of_thread.lock().add_to(&mut passes, now, window);
        }
        let obstacles = self.obstacles.lock().clone();
        let mut indices = 0..;
        let report = |check: &&Check| {
            let own: Vec<usize> = indices.by_ref().take(check.rules.len()).collect();
            let rules: Vec<_> =
                own.iter().map(|rule| self.rule_report(*rule, passes[*rule], obstacles[*rule], now, window)).collect();
            let (state, reason) = conclude(check, &rules, &obstacles[own[0]..]);
            CheckReport {
                check: Redacted::own(check.name),
                upstream: self.upstream.clone(),
                state,
                reason: reason.as_deref().map(Redacted::own),
                fingerprint: if check.name == "toolset" { self.toolsets.latest_fingerprint() } else { None },
                window_seconds: window.as_secs(),
                rules,
            }
        };
        let mut checks: Vec<_> = rules::CHECKS.iter().map(report).collect();
        follow_causes(&mut checks, &self.client_reports(now, window));
        checks
    }

    fn rule_report(
        &self,
        index: usize,
        passes: u64,
        obstacle: Option<&str>,
        now: Time,
        window: Duration,
    ) -> RuleReport {
        let rule = rules::CATALOGUE.rules[index];
        let journal = self.journals[index].lock();
        let counts = journal.counts(now, window);
        let silenced = counts[SILENCED];
        let violations: u64 = counts[..SILENCED].iter().sum();
        let worst = Severity::ALL.into_iter().rfind(|severity| counts[*severity as usize] > 0);
        let state = match worst {
            Some(Severity::Error) => State::Failed,
            Some(Severity::Warning) => State::Risk,
            _ if passes + violations + silenced > 0 => State::Passed,
            _ => State::NotChecked,
        };
        let reason = match obstacle {
            _ if silenced > 0 => journal.silence_reason.as_ref().map(|why| format!("Silenced: {why}")),
            _ if state != State::NotChecked => None,
            Some(obstacle) => Some(format!("It {obstacle}.")),
            None => Some(format!("It needs {}.", rule.needs)),
        };
        let span = if violations + silenced > 0 { journal.span } else { None };
        let mut report = RuleReport {
            rule: Redacted::own(rule.id),
            state,
            evaluated: passes + violations + silenced,
            violations,
            silenced,
            severity: worst.or(self.policy.load().rules.of(rule).severity).unwrap_or(rule.severity),
            expected: Redacted::own(rule.expected),
            reason: reason.as_deref().map(Redacted::own),
            first_seen: span.map(|(first, _)| first),
            last_seen: span.map(|(_, last)| last),
            clients: Vec::new(),
            examples: Vec::new(),
            has_all_examples: false,
            at_least: false,
            reproduce: None,
        };
        if violations > 0 {
            set_examples(&mut report, &journal.select(&Filter::default(), now, window));
        }
        report
    }

    /// Leaves each rule of this upstream's check with the violations that the filter admits.
    pub(super) fn narrow(&self, check: &mut CheckReport, filter: &Filter, now: Time) {
        for report in &mut check.rules {
            if !filter.admits_rule(&report.rule, &check.check, &check.upstream) {
                report.violations = 0;
                report.silenced = 0;
            }
            if !filter.tells_subjects_apart() {
                continue;
            }
            let Some(index) = rules::CATALOGUE.rules.iter().position(|rule| *rule.id == *report.rule) else { continue };
            let journal = self.journals[index].lock();
            let selection = journal.select(filter, now, self.policy.load().window);
            report.violations = report.violations.min(selection.count);
            report.silenced = 0;
            report.severity = selection.examples.first().map_or(report.severity, |worst| worst.severity);
            (report.first_seen, report.last_seen) = selection.span.unzip();
            set_examples(report, &selection);
        }
    }
}

fn set_examples(report: &mut RuleReport, Selection { examples, may_be_more, .. }: &Selection) {
    let clients: BTreeSet<_> = examples.iter().filter_map(|record| record.client.as_ref()).collect();
    report.clients = clients.into_iter().take(MAX_CLIENTS).cloned().collect();
    report.examples = examples.iter().copied().cloned().collect();
    report.at_least = *may_be_more;
    report.has_all_examples = !may_be_more && !examples.is_empty();
}

/// The check's state, and the reason if it is not checked. Both slices start at the check's first rule.
fn conclude(check: &Check, rules: &[RuleReport], obstacles: &[Option<&str>]) -> (State, Option<String>) {
    let worst = rules.iter().map(|rule| rule.state).max().unwrap_or(State::NotChecked);
    if worst > State::Passed {
        return (worst, None);
    }
    let place = |rule: &Rule| check.rules.iter().position(|own| own.id == rule.id);
    let unmet = check.unmet_needs(|rule| place(rule).is_some_and(|place| rules[place].evaluated > 0));
    if unmet.is_empty() {
        return (State::Passed, None);
    }
    // No traffic can meet a need whose rules cannot run, so advice on traffic would mislead.
    for need in &unmet {
        let blocked: Option<Vec<_>> = need.rules.iter().map(|rule| obstacles[place(rule)?]).collect();
        if let Some([obstacle, ..]) = blocked.as_deref() {
            return (State::NotChecked, Some(format!("It rests on `{}`, which {obstacle}.", need.rules[0].id)));
        }
    }
    (State::NotChecked, Some(format!("{} {}", Need::describe(&unmet), check.advice)))
}

/// A rule of another check explains `client-stuck` away, but `clients` must not pass while that rule stops a client.
fn follow_causes(checks: &mut [CheckReport], clients: &[ClientReport]) {
    let stopped = clients.iter().flat_map(|client| &client.steps).filter(|step| step.state >= StepState::Failing);
    let ids: BTreeSet<_> = stopped.filter_map(|step| step.stop.as_ref()?.rule.as_ref()).collect();
    let others = checks.iter().filter(|check| *check.check != *CLIENTS_CHECK).flat_map(|check| &check.rules);
    let causes: Vec<_> = others.filter(|rule| rule.state > State::Passed && ids.contains(&rule.rule)).collect();
    let Some(worst) = causes.iter().map(|rule| rule.state).max() else { return };
    let reason = format!("Clients are stopped by {}.", causes.iter().map(|rule| format!("`{}`", rule.rule)).join(", "));
    if let Some(check) = checks.iter_mut().find(|check| *check.check == *CLIENTS_CHECK) {
        check.state = check.state.max(worst);
        check.reason = Some(Redacted::own(&reason));
    }
}
