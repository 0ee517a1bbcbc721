//! Holds a report against an earlier one: which findings are new, fixed or unchanged, and how the tools differ.

mod finding;
#[cfg(test)]
mod tests;
mod tools;

use std::cmp::Reverse;

use finding::{About, Finding};
use serde::Serialize;
use tools::ToolChange;

use super::findings::{self, Kind, Line, counted};
use super::table::Table;
use crate::audit::Time;
use crate::audit::rule::Severity;
use crate::output::{CaseReport, CheckReport, Record, Report, RuleReport};
use crate::protocol::method::Method;

/// The first release kept this many examples of a rule, and did not say whether there were more.
const RELEASED_EXAMPLES: usize = 10;
/// Of each group, outside JSON.
const SHOWN_FINDINGS: usize = 30;

#[derive(Default, Serialize)]
pub struct Comparison {
    /// When the baseline was made.
    generated: Time,
    /// With those that have become more severe.
    pub new: Vec<Finding>,
    fixed: Vec<Finding>,
    unchanged: Vec<Finding>,
    /// They are gone, but nothing happened that could have shown them, or they are silenced.
    not_rechecked: Vec<Finding>,
    tools: Vec<ToolChange>,
    /// Where the comparison proves less than it seems to.
    pub notes: Vec<String>,
}

/// One upstream of one report.
#[derive(Clone, Copy)]
struct Side<'a> {
    report: &'a Report,
    upstream: &'a str,
    checks: &'a [CheckReport],
}

impl<'a> Side<'a> {
    fn all_of(report: &'a Report) -> Vec<Self> {
        findings::upstreams(report).map(|(upstream, checks)| Self { report, upstream, checks }).collect()
    }

    fn rules(self) -> impl Iterator<Item = (&'a CheckReport, &'a RuleReport)> {
        self.checks.iter().flat_map(|check| check.rules.iter().map(move |rule| (check, rule)))
    }

    fn rule(self, id: &str) -> Option<(&'a CheckReport, &'a RuleReport)> {
        self.rules().find(|(_, rule)| *rule.rule == *id)
    }

    fn findings(self, id: &str) -> Vec<Finding> {
        self.rule(id).map(|(check, rule)| Finding::all_of(check, rule)).unwrap_or_default()
    }

    /// Whether its traffic could have shown this finding of another report.
    fn has_rechecked(self, finding: &Finding) -> bool {
        let About { endpoint, methods, tool, client, .. } = &finding.about;
        let Some((_, rule)) = self.rule(&finding.rule) else { return false };
        let needs_call = tool.is_some() && methods.iter().all(|method| **method == *Method::CallTool.name());
        let mut tools = self.report.tools.iter().filter(|row| *row.upstream == *self.upstream);
        let mut clients = self.report.clients.iter().filter(|row| *row.upstream == *self.upstream);
        rule.evaluated > 0
            && rule.silenced == 0
            && (!needs_call || tools.any(|row| Some(&row.tool) == tool.as_ref() && row.endpoint == *endpoint))
            && client.as_ref().is_none_or(|client| clients.any(|row| row.client == *client))
    }
}

pub fn compare(baseline: &Report, report: &Report) -> Comparison {
    let mut comparison = Comparison { generated: baseline.generated, ..Comparison::default() };
    let (earlier, current) = (Side::all_of(baseline), Side::all_of(report));
    for now in &current {
        let before = counterpart(*now, &current, &earlier);
        if before.is_none() {
            let name = now.upstream;
            comparison.notes.push(format!("The baseline has no upstream `{name}`, so all of its findings are new."));
        }
        let before = before.unwrap_or(Side { report: baseline, upstream: "", checks: &[] });
        comparison.compare_findings(before, *now);
        comparison.tools.extend(tools::compare(before, *now));
    }
    for before in earlier.iter().filter(|before| counterpart(**before, &earlier, &current).is_none()) {
        comparison.not_rechecked.extend(before.rules().flat_map(|(check, rule)| Finding::all_of(check, rule)));
    }
    comparison.compare_cases(&baseline.cases, &report.cases);
    for group in [&mut comparison.new, &mut comparison.fixed, &mut comparison.unchanged, &mut comparison.not_rechecked]
    {
        group.sort_by_key(|finding| Reverse(finding.severity));
    }
    comparison
}

/// The upstream of the same name. A name is by default an address, so two that are each left over alone are a pair too.
fn counterpart<'a>(side: Side, own: &[Side], others: &[Side<'a>]) -> Option<Side<'a>> {
    if let Some(namesake) = others.iter().find(|other| other.upstream == side.upstream) {
        return Some(*namesake);
    }
    let is_left_over = |side: &Side, among: &[Side]| among.iter().all(|other| other.upstream != side.upstream);
    let left_over = Vec::from_iter(others.iter().filter(|other| is_left_over(other, own)));
    let is_alone = own.iter().filter(|side| is_left_over(side, others)).count() == 1;
    if is_alone && left_over.len() == 1 { Some(*left_over[0]) } else { None }
}

impl Comparison {
    fn compare_findings(&mut self, before: Side, now: Side) {
        for (check, rule) in now.rules() {
            let (known, found) = (before.findings(&rule.rule), Finding::all_of(check, rule));
            let earlier = before.rule(&rule.rule).map(|(_, earlier)| earlier);
            // A baseline that was cut cannot say which its other findings were, only that there were no more than this.
            let cut = earlier.filter(|earlier| is_cut(earlier) && found.len() as u64 <= earlier.violations);
            let mut has_guessed = false;
            for finding in found {
                let is_known = known.iter().any(|old| old.is_like(&finding) && old.severity >= finding.severity);
                let may_be_known =
                    cut.is_some_and(|cut| cut.severity >= finding.severity) && !tools::is_new_since(before, &finding);
                has_guessed |= may_be_known && !is_known;
                if is_known || may_be_known { &mut self.unchanged } else { &mut self.new }.push(finding);
            }
            if has_guessed {
                self.notes.push(format!(
                    "The baseline lists only some findings of `{}`, so the others count as unchanged. Make a new baseline.",
                    rule.rule
                ));
            } else if rule.at_least {
                self.notes.push(format!(
                    "`{}` has more findings than a report lists, so a new one may be missed.",
                    rule.rule
                ));
            }
        }
        for (check, rule) in before.rules() {
            let found = now.findings(&rule.rule);
            for old in Finding::all_of(check, rule) {
                if !found.iter().any(|finding| finding.is_like(&old)) {
                    let group = if now.has_rechecked(&old) { &mut self.fixed } else { &mut self.not_rechecked };
                    group.push(old);
                }
            }
        }
    }

    fn compare_cases(&mut self, before: &[CaseReport], now: &[CaseReport]) {
        for case in now.iter().filter(|case| !case.passed) {
            let is_known = before.iter().any(|old| old.name == case.name && !old.passed);
            if is_known { &mut self.unchanged } else { &mut self.new }.push(Finding::of_case(case));
        }
        for old in before.iter().filter(|old| !old.passed) {
            match now.iter().find(|case| case.name == old.name) {
                None => self.not_rechecked.push(Finding::of_case(old)),
                Some(case) if case.passed => self.fixed.push(Finding::of_case(old)),
                Some(_) => {}
            }
        }
    }

    pub fn worst_new(&self, check: &CheckReport, rule: &RuleReport) -> Option<Severity> {
        let own = self.new.iter().filter(|finding| finding.upstream == check.upstream && finding.rule == rule.rule);
        own.map(|finding| finding.severity).max()
    }

    pub fn is_new(&self, example: &Record) -> bool {
        let about = About::of(example);
        self.new.iter().any(|new| new.upstream == example.upstream && new.rule == example.rule && new.about == about)
    }

    pub fn is_new_case(&self, case: &CaseReport) -> bool {
        let own = Finding::of_case(case);
        self.new.iter().any(|new| new.rule == own.rule && new.about == own.about)
    }

    fn groups(&self) -> [(&'static str, &[Finding]); 4] {
        [
            ("new", &self.new),
            ("fixed", &self.fixed),
            ("unchanged", &self.unchanged),
            ("not rechecked", &self.not_rechecked),
        ]
    }

    /// Findings of severity `info` are counted apart, since they never fail a job.
    pub fn sentence(&self) -> String {
        let count = |group: &[Finding]| group.iter().filter(|finding| finding.severity > Severity::Info).count();
        let [new, fixed, unchanged, not_rechecked] = self.groups().map(|(_, group)| count(group));
        let mut text = format!("Against the baseline: {new} new, {fixed} fixed, {unchanged} unchanged");
        if not_rechecked > 0 {
            text += &format!(", {not_rechecked} not rechecked");
        }
        match self.new.len() - new {
            0 => text + ".",
            remarks => format!("{text}; also {} of severity info.", counted(remarks as u64, "new finding")),
        }
    }

    /// One for each finding, labelled with its group.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for (label, group) in self.groups() {
            for finding in group.iter().take(SHOWN_FINDINGS) {
                let Finding { severity, rule, upstream, .. } = finding;
                let text = format!("{} {rule} ({upstream}): {}", severity.name(), finding.describe());
                lines.push(Line::new(label, Kind::Verbatim, text));
            }
            if group.len() > SHOWN_FINDINGS {
                let more = group.len() - SHOWN_FINDINGS;
                lines.push(Line::new(label, Kind::Prose, format!("and {more} more, which `--format json` has")));
            }
        }
        lines
    }

    pub fn tool_table(&self, upstream: &str) -> Option<Table> {
        tools::table(self.tools.iter().filter(|tool| *tool.upstream == *upstream))
    }
}

fn is_cut(rule: &RuleReport) -> bool {
    let may_be_cut = rule.examples.len() == RELEASED_EXAMPLES && !rule.has_all_examples;
    rule.at_least || (may_be_cut && rule.violations > RELEASED_EXAMPLES as u64)
}
