//! What a report has to say, worded once for all formats.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::audit::rule::Severity;
use crate::output::{CaseReport, CheckReport, Negotiation, Record, Report, RuleReport, State};

pub const CASE_RULE: &str = "case-failed";
const SHOWN_EXAMPLES: usize = 10;

/// What a line holds, for formats that set them apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Prose,
    /// It quotes the traffic, or is meant to be copied.
    Verbatim,
    Link,
}

pub struct Line {
    pub label: &'static str,
    pub kind: Kind,
    pub text: String,
}

impl Line {
    pub fn new(label: &'static str, kind: Kind, text: impl ToString) -> Self {
        Self { label, kind, text: text.to_string() }
    }
}

/// The checks of each upstream.
pub fn upstreams(report: &Report) -> impl Iterator<Item = (&str, &[CheckReport])> {
    report.checks.chunk_by(|a, b| a.upstream == b.upstream).map(|checks| (&*checks[0].upstream, checks))
}

/// The rules that fired, the worst first.
pub fn fired(checks: &[CheckReport]) -> Vec<(&CheckReport, &RuleReport)> {
    let rules = checks.iter().flat_map(|check| check.rules.iter().map(move |rule| (check, rule)));
    let mut fired: Vec<_> = rules.filter(|(_, rule)| rule.violations > 0).collect();
    fired.sort_by_key(|(_, rule)| Reverse(rule.severity));
    fired
}

/// Those that the formats for people have room for.
pub fn shown_examples(rule: &RuleReport) -> &[Record] {
    &rule.examples[..rule.examples.len().min(SHOWN_EXAMPLES)]
}

/// Such as `new error`. `is_new` is `None` without a baseline.
pub fn grade(severity: Severity, is_new: Option<bool>) -> String {
    let novelty = is_new.map_or("", |is_new| if is_new { "new " } else { "known " });
    format!("{novelty}{}", severity.name())
}

pub fn state_label(state: State) -> String {
    state.name().replace('_', " ")
}

/// A check in one line: the rules that fired, else how much of it was checked, else why none was.
pub fn verdict(check: &CheckReport) -> String {
    let ids = |wanted: fn(&RuleReport) -> bool| {
        check.rules.iter().filter(|rule| wanted(rule)).map(|rule| &*rule.rule).collect::<Vec<_>>().join(", ")
    };
    let checked = check.rules.iter().filter(|rule| rule.state != State::NotChecked).count();
    let mut parts = vec![match check.state {
        State::NotChecked => check.reason.as_deref().unwrap_or_default().to_owned(),
        State::Passed => format!("{checked} of {} checked", counted(check.rules.len() as u64, "rule")),
        State::Risk | State::Failed => {
            let own = ids(|rule| rule.state > State::Passed);
            [&*own, check.reason.as_deref().unwrap_or_default()].iter().filter(|part| !part.is_empty()).join("; ")
        }
    }];
    let asides = [
        ("info", ids(|rule| rule.violations > 0 && rule.severity == Severity::Info)),
        ("silenced", ids(|rule| rule.silenced > 0)),
    ];
    parts.extend(asides.iter().filter(|(_, ids)| !ids.is_empty()).map(|(label, ids)| format!("{label}: {ids}")));
    parts.join("; ")
}

/// Everything about a rule that fired, with these of its examples.
pub fn rule_lines(rule: &RuleReport, examples: &[Record]) -> Vec<Line> {
    let mut lines = vec![Line::new("expected", Kind::Prose, &rule.expected)];
    for example in examples {
        lines.push(Line::new("observed", Kind::Verbatim, observed(example)));
        lines.extend(example.evidence.iter().map(|evidence| Line::new("evidence", Kind::Verbatim, evidence)));
        lines.extend(example.call.map(|call| Line::new("call", Kind::Verbatim, call)));
        lines.extend(asked(example).map(|asked| Line::new("asked", Kind::Verbatim, asked)));
    }
    if examples.len() == SHOWN_EXAMPLES && rule.examples.len() > SHOWN_EXAMPLES {
        let more = rule.examples.len() - SHOWN_EXAMPLES;
        lines.push(Line::new("observed", Kind::Prose, format!("and {more} more, which `--format json` has")));
    }
    let parties = examples.iter().map(|example| example.party.name()).unique().join(" and the ");
    if !parties.is_empty() {
        lines.push(Line::new("at fault", Kind::Prose, format!("the {parties}")));
    }
    let last = rule.last_seen.map(|time| format!(", last at {time}")).unwrap_or_default();
    lines.push(Line::new("seen", Kind::Prose, counted(rule.violations, "time") + &last));
    if !rule.clients.is_empty() {
        let clients: Vec<&str> = rule.clients.iter().map(|client| &**client).collect();
        lines.push(Line::new("clients", Kind::Verbatim, clients.join(", ")));
    }
    let fixes = examples.iter().map(|example| &*example.fix).unique();
    lines.extend(fixes.map(|fix| Line::new("fix", Kind::Prose, fix)));
    let links = examples.iter().filter_map(|example| example.spec.as_deref()).unique();
    lines.extend(links.map(|link| Line::new("spec", Kind::Link, link)));
    lines.extend(rule.reproduce.iter().map(|command| Line::new("reproduce", Kind::Verbatim, command)));
    lines
}

pub fn case_lines(case: &CaseReport) -> Vec<Line> {
    let lines = [("expected", Some(&case.expected)), ("observed", Some(&case.observed))];
    let lines = lines.into_iter().chain([("reproduce", case.reproduce.as_ref())]);
    lines.filter_map(|(label, text)| Some(Line::new(label, Kind::Verbatim, text?))).collect()
}

/// For formats whose fields hold plain text.
pub fn paragraph(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{}: {}", line.label, line.text)).collect::<Vec<_>>().join("\n")
}

pub fn case_state(case: &CaseReport) -> State {
    if case.passed { State::Passed } else { State::Failed }
}

pub fn acceptance(negotiation: &Negotiation) -> &'static str {
    if negotiation.accepted { "accepted" } else { "not accepted" }
}

pub fn fingerprint(checks: &[CheckReport]) -> Option<&str> {
    checks.iter().find_map(|check| check.fingerprint.as_deref())
}

pub fn skipped(report: &Report) -> Option<String> {
    let messages = counted(report.skipped, "message");
    (report.skipped > 0).then(|| format!("{messages} could not be audited, so this report may miss violations."))
}

fn observed(example: &Record) -> String {
    let subject: Vec<&str> =
        [&example.endpoint, &example.method, &example.tool].into_iter().filter_map(Option::as_deref).collect();
    if subject.is_empty() {
        example.message.to_string()
    } else {
        format!("{} [{}]", example.message, subject.join(" "))
    }
}

/// Where the probe met it.
fn asked(example: &Record) -> Option<String> {
    let mut parts = Vec::from_iter(example.url.as_deref().map(str::to_owned));
    match &example.eras[..] {
        [] => {}
        [era] => parts.push(format!("in the {era} era")),
        eras => parts.push(format!("in the {} eras", eras.iter().join(" and "))),
    }
    if !example.methods.is_empty() {
        parts.push(format!("with {}", example.methods.iter().join(", ")));
    }
    if parts.is_empty() { None } else { Some(parts.join(" ")) }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
