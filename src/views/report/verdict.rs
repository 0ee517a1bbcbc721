//! What decides the exit code: the findings, held against a baseline if there is one, and what was required.

use std::sync::Arc;

use super::baseline::Comparison;
use super::findings;
use crate::audit::pin::Pin;
use crate::audit::rule::Severity;
use crate::output::{CaseReport, CheckReport, Record, Report, RuleReport, State};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum FailOn {
    #[default]
    Error,
    Warning,
}

impl FailOn {
    fn is_reached_by(self, state: State) -> bool {
        state == State::Failed || (self == Self::Warning && state == State::Risk)
    }

    fn covers(self, severity: Severity) -> bool {
        severity == Severity::Error || (self == Self::Warning && severity == Severity::Warning)
    }
}

#[derive(Default)]
pub struct Verdict {
    pub fail_on: FailOn,
    pub comparison: Option<Comparison>,
    /// Each with the name of its upstream, unless it is for all.
    pub pins: Vec<(Option<String>, Arc<Pin>)>,
}

impl Verdict {
    pub fn fails(&self, report: &Report) -> bool {
        let has_findings = match &self.comparison {
            Some(comparison) => comparison.new.iter().any(|finding| self.fail_on.covers(finding.severity)),
            None => self.fail_on.is_reached_by(report.worst()),
        };
        has_findings || !report.failures.is_empty()
    }

    pub fn fails_for_rule(&self, check: &CheckReport, rule: &RuleReport) -> bool {
        match &self.comparison {
            Some(comparison) => comparison.worst_new(check, rule).is_some_and(|worst| self.fail_on.covers(worst)),
            None => self.fail_on.is_reached_by(rule.state),
        }
    }

    pub fn fails_for_case(&self, case: &CaseReport) -> bool {
        !case.passed && self.comparison.as_ref().is_none_or(|comparison| comparison.is_new_case(case))
    }

    /// `None` without a baseline.
    pub fn is_new_rule(&self, check: &CheckReport, rule: &RuleReport) -> Option<bool> {
        Some(self.comparison.as_ref()?.worst_new(check, rule).is_some())
    }

    pub fn is_new_example(&self, example: &Record) -> Option<bool> {
        Some(self.comparison.as_ref()?.is_new(example))
    }

    /// Most formats show only a rule's first few.
    pub fn put_new_examples_first(&self, report: &mut Report) {
        for rule in report.checks.iter_mut().flat_map(|check| &mut check.rules) {
            let first = rule.examples.first().map(|example| example.message.clone());
            rule.examples.sort_by_cached_key(|example| self.is_new_example(example) == Some(false));
            // The command shows the one that was first.
            if first.as_ref() != rule.examples.first().map(|example| &example.message) {
                rule.reproduce = None;
            }
        }
    }

    /// What a reader must know besides the headline.
    pub fn remarks(&self, report: &Report) -> Vec<String> {
        self.comparison
            .iter()
            .map(Comparison::sentence)
            .chain(report.failures.iter().map(ToString::to_string))
            .collect()
    }

    pub fn pin_of(&self, upstream: &str) -> Option<&Pin> {
        let applies = |(name, _): &&(Option<String>, Arc<Pin>)| name.as_deref().is_none_or(|name| name == upstream);
        self.pins.iter().find(applies).map(|(_, pin)| &**pin)
    }
}

/// A sentence for each required check that was not checked.
pub fn unmet_requirements(report: &Report, required: &[&str]) -> Vec<String> {
    let mut unmet = Vec::new();
    for name in required {
        let mut own = report.checks.iter().filter(|check| *check.check == **name).peekable();
        if own.peek().is_none() {
            unmet.push(format!("The required check `{name}` is not in this report."));
        }
        for check in own.filter(|check| check.state == State::NotChecked) {
            let why = findings::verdict(check);
            unmet.push(format!("The required check `{name}` was not checked on `{}`. {why}", check.upstream));
        }
    }
    unmet
}
