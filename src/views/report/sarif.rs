//! SARIF 2.1.0: a result per example of a rule that fired, and per failed case.

use std::collections::{BTreeMap, HashMap};
use std::path::Component;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use super::findings::{self, CASE_RULE, Line};
use super::verdict::Verdict;
use crate::audit::pin::Pin;
use crate::audit::rule::Severity;
use crate::output::{CaseReport, CheckReport, Record, Report, RuleReport, State};

const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// What sets one result apart.
struct Place<'a> {
    /// The upstream.
    name: &'a str,
    subject: String,
    /// A file's URI and a line of it.
    in_pin: Option<(String, usize)>,
    /// `None` without a baseline.
    is_new: Option<bool>,
}

struct Run<'a> {
    verdict: &'a Verdict,
    rules: BTreeMap<&'a str, Value>,
    results: Vec<Value>,
    occurrences: HashMap<u64, usize>,
}

pub fn log(report: &Report, verdict: &Verdict) -> Value {
    let mut run = Run { verdict, rules: BTreeMap::new(), results: Vec::new(), occurrences: HashMap::new() };
    for (check, rule) in findings::fired(&report.checks) {
        run.add_rule(check, rule);
    }
    for case in report.cases.iter().filter(|case| !case.passed) {
        run.add_case(case);
    }

    // As results, these would become alerts.
    let unchecked = report.checks.iter().filter(|check| check.state == State::NotChecked);
    let unchecked = unchecked
        .map(|check| format!("{} was not checked on {}: {}", check.check, check.upstream, findings::verdict(check)));
    let notes =
        unchecked.chain(findings::skipped(report)).map(|note| json!({"level": "note", "message": message(&note)}));
    let failures = report.failures.iter().map(|failure| json!({"level": "error", "message": message(failure)}));
    let checks = report.checks.iter().map(|check| {
        json!({"check": check.check, "upstream": check.upstream, "state": check.state, "fingerprint": check.fingerprint})
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "mcp-lookout",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(run.rules.into_values()),
            }},
            "invocations": [{
                "executionSuccessful": true,
                "endTimeUtc": report.generated,
                "toolExecutionNotifications": Value::from_iter(notes.chain(failures)),
            }],
            "results": run.results,
            "properties": {
                "checks": Value::from_iter(checks),
                "cases": report.cases,
                "revisions": report.revisions,
                "compatibility": report.compatibility,
            },
        }],
    })
}

impl<'a> Run<'a> {
    fn add_rule(&mut self, check: &CheckReport, rule: &'a RuleReport) {
        let first = rule.examples.first();
        let help = first.map_or(&rule.expected, |example| &example.fix);
        let mut descriptor = descriptor(&rule.rule, rule.severity, &rule.expected, help, &check.check);
        if let Some(link) = first.and_then(|example| example.spec.as_ref()) {
            descriptor["helpUri"] = json!(link);
        }
        self.rules.entry(&rule.rule).or_insert(descriptor);

        if rule.examples.is_empty() {
            let is_new = self.verdict.is_new_rule(check, rule);
            let place = Place { name: &check.upstream, subject: String::new(), in_pin: None, is_new };
            self.add_result(&rule.rule, rule.severity, place, findings::rule_lines(rule, &[]));
        }
        for (index, example) in rule.examples.iter().enumerate() {
            let mut lines = findings::rule_lines(rule, std::slice::from_ref(example));
            // The command shows the first example only.
            lines.retain(|line| index == 0 || line.label != "reproduce");
            let about = [&example.endpoint, &example.method, &example.tool].into_iter().filter_map(Option::as_deref);
            let place = Place {
                name: &check.upstream,
                subject: [example.party.name()].into_iter().chain(about).join(" "),
                in_pin: self.verdict.pin_of(&check.upstream).and_then(|pin| place_in_pin(pin, example)),
                is_new: self.verdict.is_new_example(example),
            };
            self.add_result(&rule.rule, example.severity, place, lines);
        }
    }

    fn add_case(&mut self, case: &CaseReport) {
        let expected = "Every case of the acceptance table gives its expected outcome.";
        let help = "Fix the server, or the case if the change was meant.";
        self.rules.insert(CASE_RULE, descriptor(CASE_RULE, Severity::Error, expected, help, "cases"));
        let mut lines = findings::case_lines(case);
        lines.push(Line { label: "case", kind: findings::Kind::Verbatim, text: case.name.to_string() });
        let is_new = self.verdict.comparison.as_ref().map(|comparison| comparison.is_new_case(case));
        let place = Place { name: "cases", subject: case.name.to_string(), in_pin: None, is_new };
        self.add_result(CASE_RULE, Severity::Error, place, lines);
    }

    fn add_result(&mut self, rule: &str, severity: Severity, place: Place, mut lines: Vec<Line>) {
        // Viewers show the first line as the title.
        lines.sort_by_key(|line| line.label != "observed");
        // With no time or wording in it, an alert keeps its identity from run to run.
        let identity = XxHash3_64::oneshot([rule, place.name, &place.subject].join("\n").as_bytes());
        let occurrence = self.occurrences.entry(identity).or_default();
        *occurrence += 1;
        // GitHub refuses a result without a relative path, though no such file need exist.
        let invented = || (format!("mcp/{}", utf8_percent_encode(place.name, PATH_SEGMENT)), 1);
        let (uri, line) = place.in_pin.unwrap_or_else(invented);
        let mut result = json!({
            "ruleId": rule,
            "level": level(severity),
            "message": message(&findings::paragraph(&lines)),
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": uri},
                "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 1},
            }}],
            "partialFingerprints": {"primaryLocationLineHash": format!("{identity:016x}:{occurrence}")},
            "properties": Value::from_iter(lines.into_iter().map(|line| (line.label, line.text))),
        });
        if let Some(is_new) = place.is_new {
            result["baselineState"] = json!(if is_new { "new" } else { "unchanged" });
        }
        self.results.push(result);
    }
}

/// The line of the tool that the finding is about. A tool that the pin lacks has none, so that difference is at its top.
fn place_in_pin(pin: &Pin, example: &Record) -> Option<(String, usize)> {
    if example.endpoint.is_some() && example.tools.is_empty() {
        return None;
    }
    let line = example.tool.iter().chain(&example.tools).find_map(|name| pin.lines.get(&**name)).copied();
    let line = if example.tools.is_empty() { line? } else { line.unwrap_or(1) };
    // Code scanning wants a path from the root of the repository, which is where jobs run.
    let path = pin.path.strip_prefix(std::env::current_dir().ok()?).unwrap_or(&pin.path);
    let mut segments = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => segments.push(utf8_percent_encode(name.to_str()?, PATH_SEGMENT).to_string()),
            Component::CurDir => {}
            Component::ParentDir => drop(segments.pop()?),
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some((segments.join("/"), line))
}

fn descriptor(id: &str, severity: Severity, expected: &str, help: &str, check: &str) -> Value {
    json!({
        "id": id,
        "shortDescription": message(id),
        "fullDescription": message(expected),
        "help": message(help),
        "defaultConfiguration": {"level": level(severity)},
        "properties": {"tags": ["mcp", check]},
    })
}

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Info { "note" } else { severity.name() }
}

/// Even in SARIF's plain text, `{0}` is a placeholder and `[a](b)` a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}
