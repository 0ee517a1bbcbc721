use serde_json::{Value, json};

use super::verdict::FailOn;
use super::*;

pub const MARKUP: &str = "<b>&\"``x`` | [a](http://b) @c {0}\u{ffff}";

pub fn rule(id: &str, state: &str, severity: &str, message: Option<&str>) -> Value {
    let examples = message.map(|message| {
        json!({
            "timestamp": "2026-08-01T10:00:00Z", "level": "error", "event": "violation", "rule": id, "check": "errors",
            "severity": severity, "party": "server", "upstream": "db:80", "message": message, "method": "tools/call",
            "tool": "add", "fix": "Send `a_b` or a_b.", "spec": "https://example.com/spec",
        })
    });
    json!({
        "rule": id, "state": state, "evaluated": 3, "violations": 2 * examples.iter().len(), "silenced": 0,
        "severity": severity, "expected": "An answer.", "examples": Vec::from_iter(examples),
    })
}

fn report(observed: &str) -> Report {
    let check = |name: &str, state: &str, rules: &[Value]| json!({"check": name, "upstream": "db:80", "state": state, "window_seconds": 60, "rules": rules});
    let mut broken = rule("broken", "failed", "error", Some(observed));
    broken["reproduce"] = "curl -d '{}' http://db".into();
    let mut checks = [
        check("tls", "risk", &[rule("shaky", "risk", "warning", Some("it shook"))]),
        check("errors", "failed", &[broken]),
        check("origin", "not_checked", &[rule("unseen", "not_checked", "error", None)]),
        check("toolset", "passed", &[rule("fine", "passed", "error", None), rule("idle", "not_checked", "info", None)]),
    ];
    checks[2]["reason"] = "Give --allow-origin.".into();
    checks[3]["fingerprint"] = "abc123".into();
    checks[3]["rules"][0]["silenced"] = 4.into();
    let report = json!({
        "version": 1, "generated": "2026-08-01T10:00:01Z", "checks": checks, "toolsets": [], "skipped": 1,
        "cases": [
            {"name": "adds", "passed": true, "expected": "5", "observed": "5"},
            {"name": "divides", "passed": false, "expected": "a tool error", "observed": "a result"},
        ],
        "revisions": [{"revision": "2025-06-18", "accepted": false, "answer": observed}],
    });
    serde_json::from_value(report).unwrap()
}

#[test]
fn text_gives_the_worst_first_and_the_checklist_last() {
    let expected = "\
1 case failed, 1 check failed, 1 check at risk
  checks     1 failed, 1 at risk, 1 passed, 1 not checked
  silenced   4 violations

error: broken (errors, db:80)
  expected   An answer.
  observed   it broke [tools/call add]
  at fault   the server
  seen       2 times
  fix        Send `a_b` or a_b.
  spec       https://example.com/spec
  reproduce  curl -d '{}' http://db

warning: shaky (tls, db:80)
  expected   An answer.
  observed   it shook [tools/call add]
  at fault   the server
  seen       2 times
  fix        Send `a_b` or a_b.
  spec       https://example.com/spec

error: divides (case)
  expected   a tool error
  observed   a result

Revisions
  not accepted 2025-06-18  it broke

Cases
  passed       adds
  failed       divides

Checklist for db:80
  risk         tls      shaky
  failed       errors   broken
  not checked  origin   Give --allow-origin.
  passed       toolset  1 of 2 rules checked; silenced: fine
  fingerprint  abc123

1 message could not be audited, so this report may miss violations.

1 case failed, 1 check failed, 1 check at risk
";
    assert_eq!(render(&report("it broke"), Format::Text, false), expected);
    assert!(render(&report("it broke"), Format::Text, true).contains("\x1b[32mpassed"));
}

#[test]
fn every_format_tells_the_whole_story() {
    let facts =
        ["An answer.", "it broke", "server", "a_b", "curl -d", "--allow-origin", "abc123", "divides", "2025-06-18"];
    for format in <Format as clap::ValueEnum>::value_variants() {
        let text = render(&report("it broke"), *format, false);
        facts.iter().for_each(|fact| assert!(text.contains(fact), "{format:?} lacks {fact}:\n{text}"));
        assert!(text.contains("1 message could not") || text.contains("\"skipped\": 1"), "{format:?}");
    }
}

#[test]
fn markdown_keeps_wire_text_in_code_spans() {
    let text = render(&report(MARKUP), Format::Markdown, false);
    assert!(text.contains(&format!("- **observed:** ``` {MARKUP} [tools/call add] ```\n")), "{text}");
    assert!(text.contains(&format!("| not accepted | ``` {} ``` |\n", MARKUP.replace('|', "\\|"))), "{text}");
    assert!(text.contains("- **fix:** Send `a_b` or a\\_b.\n"), "{text}");
}

#[test]
fn html_keeps_wire_text_as_text_and_links_only_to_https() {
    let mut report = report(MARKUP);
    report.checks[0].rules[0].examples[0].spec = Some(crate::output::Redacted::own("javascript:alert(1)"));
    let text = render(&report, Format::Html, false);
    assert!(text.contains("<code>&lt;b&gt;&amp;&quot;``x``") && !text.contains("<b>"), "{text}");
    assert!(text.contains(r#"<a href="https://example.com/spec">"#) && text.contains("<code>javascript:"), "{text}");
}

#[test]
fn documents_open_with_a_summary_that_needs_no_rule_id() {
    let mut report = report("it broke");
    report.checks[1].rules[0].rule = crate::output::Redacted::own("sse-buffered");
    let symptom = crate::rules::find("sse-buffered").unwrap().symptom;
    for format in [Format::Markdown, Format::Html] {
        let text = render(&report, format, false);
        let (opening, _) = text.split_once("Counts").unwrap();
        for part in ["1 serious problem and 1 risk and 1 failed test case", symptom, "The fix lies with the server"] {
            assert!(opening.contains(part), "{part} is not in {opening}");
        }
        assert!(!opening.contains("sse-buffered"), "{opening}");
    }
}

#[test]
fn junit_escapes_wire_text() {
    let text = render(&report(MARKUP), Format::Junit, false);
    assert!(text.contains("message=\"&lt;b&gt;&amp;&quot;``x`` | [a](http://b) @c {0}\u{fffd}\""), "{text}");
    assert!(!text.contains("<b>") && !text.contains('\u{ffff}'));
}

#[test]
fn junit_fails_what_the_exit_code_fails() {
    for (fail_on, failures) in [(FailOn::Error, 2), (FailOn::Warning, 3)] {
        let text = junit::render(&report("it broke"), &Verdict { fail_on, ..Verdict::default() });
        assert_eq!(text.matches("<failure ").count(), failures);
        assert!(text.contains(&format!(r#"<testsuites name="mcp-lookout" tests="9" failures="{failures}""#)), "{text}");
        assert!(text.contains("it shook"));
    }
}

#[test]
fn sarif_results_have_a_rule_a_place_and_a_lasting_identity() {
    let run = sarif::log(&report(MARKUP), &Verdict::default())["runs"][0].take();
    let each = |list: &Value, pointer: &str| {
        Value::from_iter(list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()))
    };
    assert_eq!(each(&run["results"], "/ruleId"), json!(["broken", "shaky", "case-failed"]));
    assert_eq!(each(&run["tool"]["driver"]["rules"], "/id"), json!(["broken", "case-failed", "shaky"]));
    assert_eq!(
        each(&run["results"], "/locations/0/physicalLocation/artifactLocation/uri"),
        json!(["mcp/db%3A80", "mcp/db%3A80", "mcp/cases"])
    );
    assert!(run["results"][0]["message"]["text"].as_str().unwrap().contains("[a] (http://b) @c {{0}}"));
    assert_eq!(run["results"][0]["properties"]["reproduce"], "curl -d '{}' http://db");

    let later = sarif::log(&report("other words"), &Verdict::default())["runs"][0].take();
    assert_eq!(each(&run["results"], "/partialFingerprints"), each(&later["results"], "/partialFingerprints"));
}
