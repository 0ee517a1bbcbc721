//! JUnit XML: a suite per check and upstream, a test per rule.

use super::verdict::Verdict;
use super::{compatibility, findings};
use crate::output::{CaseReport, CheckReport, Compatibility, CompatibilityReport, Report, RuleReport, State};

#[derive(Default)]
struct Suite {
    name: String,
    properties: Vec<(&'static str, String)>,
    tests: Vec<Test>,
}

struct Test {
    name: String,
    outcome: Outcome,
    details: String,
}

enum Outcome {
    Passed,
    Skipped { reason: String },
    Failed { severity: &'static str, message: String },
}

/// A CI system's list of failures should agree with the exit code, so the verdict decides which tests fail.
pub fn render(report: &Report, verdict: &Verdict) -> String {
    let mut suites: Vec<_> = report.checks.iter().map(|check| check_suite(check, verdict)).collect();
    for clients in report.compatibility.chunk_by(|a, b| a.upstream == b.upstream) {
        let (name, tests) =
            (format!("{}.known-clients", clients[0].upstream), clients.iter().map(client_test).collect());
        suites.push(Suite { name, tests, ..Suite::default() });
    }
    let revisions = report.revisions.iter().map(|row| Test {
        name: row.revision.to_string(),
        // No server has to speak every revision.
        outcome: if row.accepted { Outcome::Passed } else { Outcome::Skipped { reason: row.answer.to_string() } },
        details: format!("{}: {}", findings::acceptance(row), row.answer),
    });
    let skipped = findings::skipped(report).map(|reason| Test {
        name: "every message was audited".into(),
        outcome: Outcome::Skipped { reason },
        details: String::new(),
    });
    let failures = report.failures.iter().map(|failure| Test {
        name: failure.to_string(),
        outcome: Outcome::Failed { severity: "error", message: failure.to_string() },
        details: String::new(),
    });
    let others: [(&str, Vec<Test>); 4] = [
        ("requirements", failures.collect()),
        ("cases", report.cases.iter().map(|case| case_test(case, verdict)).collect()),
        ("revisions", revisions.collect()),
        ("coverage", skipped.into_iter().collect()),
    ];
    let others = others.into_iter().filter(|(_, tests)| !tests.is_empty());
    suites.extend(others.map(|(name, tests)| Suite { name: name.into(), tests, ..Suite::default() }));

    let totals = totals(suites.iter().flat_map(|suite| &suite.tests));
    // To the second and with no zone, as the format's schemas have it.
    let timestamp = &report.generated.to_string()[..19];
    let suites: String = suites.iter().map(|suite| suite.xml(timestamp)).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"mcp-lookout\" {totals}>\n{suites}</testsuites>\n"
    )
}

fn check_suite(check: &CheckReport, verdict: &Verdict) -> Suite {
    let mut properties = vec![("state", check.state.name().to_owned())];
    properties.extend(check.fingerprint.iter().map(|hash| ("fingerprint", hash.to_string())));
    let tests = check.rules.iter().map(|rule| rule_test(check, rule, verdict)).collect();
    Suite { name: format!("{}.{}", check.upstream, check.check), properties, tests }
}

fn rule_test(check: &CheckReport, rule: &RuleReport, verdict: &Verdict) -> Test {
    let outcome = if verdict.fails_for_rule(check, rule) {
        let message = rule.examples.first().map_or(&rule.expected, |example| &example.message);
        Outcome::Failed { severity: rule.severity.name(), message: message.to_string() }
    } else if rule.state == State::NotChecked {
        let reason = rule.reason.as_deref().or(check.reason.as_deref());
        Outcome::Skipped { reason: reason.unwrap_or("not checked").to_owned() }
    } else {
        Outcome::Passed
    };
    let details = (rule.violations > 0).then(|| {
        let lines = findings::rule_lines(rule, findings::shown_examples(rule));
        format!(
            "severity: {}\n{}",
            findings::grade(rule.severity, verdict.is_new_rule(check, rule)),
            findings::paragraph(&lines)
        )
    });
    Test { name: rule.rule.to_string(), outcome, details: details.unwrap_or_default() }
}

/// It never fails: where a client in use breaks, the rule that says so does.
fn client_test(client: &CompatibilityReport) -> Test {
    let mut parts = Vec::from_iter(client.reasons.iter().map(compatibility::reason));
    parts.push(compatibility::scope(client));
    let details = format!("{}: {}", client.state.name(), parts.join(" ").trim());
    let outcome = match client.state {
        Compatibility::Works => Outcome::Passed,
        _ => Outcome::Skipped { reason: details.clone() },
    };
    Test { name: client.client.to_string(), outcome, details }
}

fn case_test(case: &CaseReport, verdict: &Verdict) -> Test {
    let failed = Outcome::Failed { severity: "error", message: case.observed.to_string() };
    Test {
        name: case.name.to_string(),
        outcome: if verdict.fails_for_case(case) { failed } else { Outcome::Passed },
        details: findings::paragraph(&findings::case_lines(case)),
    }
}

fn totals<'a>(tests: impl Iterator<Item = &'a Test> + Clone) -> String {
    let failures = tests.clone().filter(|test| matches!(test.outcome, Outcome::Failed { .. })).count();
    format!(r#"tests="{}" failures="{failures}" errors="0" time="0""#, tests.count())
}

impl Suite {
    fn xml(&self, timestamp: &str) -> String {
        let (name, totals) = (escaped(&self.name), totals(self.tests.iter()));
        let skipped = self.tests.iter().filter(|test| matches!(test.outcome, Outcome::Skipped { .. })).count();
        let mut xml =
            format!("  <testsuite name=\"{name}\" {totals} skipped=\"{skipped}\" timestamp=\"{timestamp}\">\n");
        if !self.properties.is_empty() {
            let property =
                |(name, value): &(_, String)| format!(r#"<property name="{name}" value="{}"/>"#, escaped(value));
            xml +=
                &format!("    <properties>{}</properties>\n", self.properties.iter().map(property).collect::<String>());
        }
        xml.extend(self.tests.iter().map(|test| test.xml(&name)));
        xml + "  </testsuite>\n"
    }
}

impl Test {
    fn xml(&self, class: &str) -> String {
        let details = escaped(&self.details);
        let content = match &self.outcome {
            Outcome::Passed if details.is_empty() => String::new(),
            Outcome::Passed => format!("<system-out>{details}</system-out>"),
            Outcome::Skipped { reason } => format!(r#"<skipped message="{}"/>"#, escaped(reason)),
            Outcome::Failed { severity, message } => {
                format!(r#"<failure type="{severity}" message="{}">{details}</failure>"#, escaped(message))
            }
        };
        format!(
            "    <testcase classname=\"{class}\" name=\"{}\" time=\"0\">{content}</testcase>\n",
            escaped(&self.name)
        )
    }
}

/// A report's text has no control characters, which leaves two that XML cannot hold in any spelling.
fn escaped(text: &str) -> String {
    quick_xml::escape::escape(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
