//! SARIF 2.1.0: a result per example of a rule that fired, and per failed case.

use std::collections::{BTreeMap, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use super::findings::{self, Line};
use crate::audit::rule::Severity;
use crate::output::{CaseReport, CheckReport, Report, RuleReport, State};

const CASE_RULE: &str = "case-failed";
const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Default)]
struct Run<'a> {
    rules: BTreeMap<&'a str, Value>,
    results: Vec<Value>,
    occurrences: HashMap<u64, usize>,
}

pub fn log(report: &Report) -> Value {
    let mut run = Run::default();
    findings::fired(&report.checks).into_iter().for_each(|(check, rule)| run.add_rule(check, rule));
    report.cases.iter().filter(|case| !case.passed).for_each(|case| run.add_case(case));

    // As results, these would become alerts.
    let unchecked = report.checks.iter().filter(|check| check.state == State::NotChecked);
    let unchecked = unchecked
        .map(|check| format!("{} was not checked on {}: {}", check.check, check.upstream, findings::verdict(check)));
    let notes =
        unchecked.chain(findings::skipped(report)).map(|note| json!({"level": "note", "message": message(&note)}));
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
                "toolExecutionNotifications": Value::from_iter(notes),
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
            self.add_result(&rule.rule, rule.severity, &check.upstream, "", findings::rule_lines(rule, &[]));
        }
        for (index, example) in rule.examples.iter().enumerate() {
            let mut lines = findings::rule_lines(rule, std::slice::from_ref(example));
            // The command shows the first example only.
            lines.retain(|line| index == 0 || line.label != "reproduce");
            let subject = [Some(example.party.name()), example.method.as_deref(), example.tool.as_deref()];
            let subject = subject.into_iter().flatten().collect::<Vec<_>>().join(" ");
            self.add_result(&rule.rule, example.severity, &check.upstream, &subject, lines);
        }
    }

    fn add_case(&mut self, case: &CaseReport) {
        let expected = "Every case of the acceptance table gives its expected outcome.";
        let help = "Fix the server, or the case if the change was meant.";
        self.rules.insert(CASE_RULE, descriptor(CASE_RULE, Severity::Error, expected, help, "cases"));
        let mut lines = findings::case_lines(case);
        lines.push(Line { label: "case", kind: findings::Kind::Verbatim, text: case.name.to_string() });
        self.add_result(CASE_RULE, Severity::Error, "cases", &case.name, lines);
    }

    fn add_result(&mut self, rule: &str, severity: Severity, place: &str, subject: &str, mut lines: Vec<Line>) {
        // Viewers show the first line as the title.
        lines.sort_by_key(|line| line.label != "observed");
        // With no time or wording in it, an alert keeps its identity from run to run.
        let identity = XxHash3_64::oneshot([rule, place, subject].join("\n").as_bytes());
        let occurrence = self.occurrences.entry(identity).or_default();
        *occurrence += 1;
        self.results.push(json!({
            "ruleId": rule,
            "level": level(severity),
            "message": message(&findings::paragraph(&lines)),
            // GitHub refuses a result without a relative path, though no such file need exist.
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": format!("mcp/{}", utf8_percent_encode(place, PATH_SEGMENT))},
                "region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1},
            }}],
            "partialFingerprints": {"primaryLocationLineHash": format!("{identity:016x}:{occurrence}")},
            "properties": Value::from_iter(lines.into_iter().map(|line| (line.label, line.text))),
        }));
    }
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
