use serde_json::{Value, json};

use super::*;
use crate::views::report::tests::rule;

/// A rule that fired once for each of these tools.
fn fired(id: &str, severity: &str, tools: &[&str]) -> Value {
    let mut fired = rule(id, if severity == "error" { "failed" } else { "risk" }, severity, Some("it broke"));
    let of_tool = |tool: &&str| {
        let mut example = fired["examples"][0].clone();
        example["tool"] = (*tool).into();
        example
    };
    fired["examples"] = tools.iter().map(of_tool).collect();
    fired["violations"] = tools.len().into();
    fired
}

fn passed(id: &str) -> Value {
    rule(id, "passed", "error", None)
}

fn report(upstream: &str, rules: &[Value], called: &[&str]) -> Report {
    let check =
        json!({"check": "errors", "upstream": upstream, "state": "failed", "window_seconds": 60, "rules": rules});
    let tools = called.iter().map(|tool| json!({"upstream": upstream, "tool": tool, "calls": 4, "failures": 0}));
    let tools = Value::from_iter(tools);
    let report = json!({"version": 1, "generated": "2026-08-01T10:00:01Z", "checks": [check], "tools": tools, "toolsets": [], "skipped": 0});
    serde_json::from_value(report).unwrap()
}

fn groups(comparison: &Comparison) -> [Vec<String>; 4] {
    let name = |finding: &Finding| format!("{} {}", finding.rule, finding.about.tool.as_deref().unwrap_or_default());
    comparison.groups().map(|(_, group)| group.iter().map(name).collect())
}

#[test]
fn findings_are_new_fixed_unchanged_or_not_rechecked_whatever_the_address() {
    let before = report("a:1", &[fired("x", "error", &["add", "sub", "rare"]), passed("y")], &[]);
    let now = report("b:2", &[fired("x", "error", &["add", "mul"]), fired("y", "warning", &["add"])], &["add", "sub"]);
    let comparison = compare(&before, &now);
    assert_eq!(groups(&comparison), [vec!["x mul", "y add"], vec!["x sub"], vec!["x add"], vec!["x rare"]]);
    assert_eq!(comparison.sentence(), "Against the baseline: 2 new, 1 fixed, 1 unchanged, 1 not rechecked.");
}

#[test]
fn a_finding_that_has_become_worse_is_new_and_a_milder_one_is_not() {
    let [mild, bad] = ["warning", "error"].map(|severity| report("a", &[fired("x", severity, &["add"])], &["add"]));
    assert_eq!(groups(&compare(&mild, &bad)), [vec!["x add"], vec![], vec![], vec![]]);
    assert_eq!(groups(&compare(&bad, &mild)), [vec![], vec![], vec!["x add"], vec![]]);
}

#[test]
fn a_burst_is_the_same_finding_whichever_call_completed_it() {
    let [before, now] = ["add", "sub"].map(|tool| {
        let mut burst = fired("burst-unthrottled", "warning", &[tool]);
        burst["examples"][0]["check"] = "rate-limits".into();
        report("a", &[burst], &[])
    });
    assert_eq!(groups(&compare(&before, &now)).map(|group| group.len()), [0, 0, 1, 0]);
}

#[test]
fn a_rule_without_evidence_or_under_a_silence_has_fixed_nothing() {
    let before = report("a", &[fired("x", "error", &["add"])], &[]);
    for change in [json!({"evaluated": 0}), json!({"silenced": 2})] {
        let now = report("a", &[crate::testing::scenario::with(passed("x"), change)], &["add"]);
        assert_eq!(groups(&compare(&before, &now))[3], ["x add"]);
    }
}

#[test]
fn several_upstreams_go_by_their_names() {
    let two = |names: [&str; 2]| {
        let mut both = report(names[0], &[fired("x", "error", &["add"])], &[]);
        both.checks.extend(report(names[1], &[passed("x")], &[]).checks);
        both
    };
    assert_eq!(compare(&two(["a", "b"]), &two(["b", "a"])).new.len(), 1);
    assert_eq!(compare(&two(["a", "b"]), &two(["c", "b"])).new.len(), 0);
    let strangers = compare(&two(["a", "b"]), &two(["c", "d"]));
    assert_eq!((strangers.new.len(), strangers.not_rechecked.len(), strangers.notes.len()), (1, 1, 2));
}

#[test]
fn a_baseline_with_cut_examples_vouches_for_no_more_findings_than_it_counted() {
    let names = Vec::from_iter((0..13).map(|number| format!("t{number}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let mut cut = fired("x", "error", &names[..10]);
    cut["violations"] = 12.into();
    let now = |count: usize| report("a", &[fired("x", "error", &names[..count])], &[]);

    let same = compare(&report("a", &[cut.clone()], &[]), &now(12));
    assert!(same.new.is_empty() && same.notes[0].contains("Make a new baseline"));
    assert!(!compare(&report("a", &[cut.clone()], &[]), &now(13)).new.is_empty());
    cut["has_all_examples"] = true.into();
    assert_eq!(compare(&report("a", &[cut], &[]), &now(12)).new.len(), 2);
}

#[test]
fn the_table_of_tools_has_definitions_failure_rates_and_times() {
    let with_tools = |listed: Value, failures: u64, median_ms: f64| {
        let mut report = report("a", &[], &["add"]);
        (report.tools[0].failures, report.tools[0].median_ms) = (failures, Some(median_ms));
        let time = "2026-08-01T10:00:00Z";
        let list = json!({"upstream": "a", "era": "legacy", "fingerprint": "f", "first_seen": time, "last_seen": time, "tool_count": 2, "tools": listed});
        report.toolsets.push(serde_json::from_value(list).unwrap());
        report
    };
    let tool = |name: &str, fingerprint: &str| json!({"name": name, "description": "", "fingerprint": fingerprint});
    let before = with_tools(json!([tool("add", "1"), tool("old", "1")]), 0, 10.0);
    let now = with_tools(json!([tool("add", "2"), tool("new", "1")]), 1, 40.0);
    let table = compare(&before, &now).tool_table("a").unwrap();
    let rows = table.rows.iter().map(|row| {
        let cells = Vec::from_iter(row.cells.iter().map(|cell| &*cell.text));
        format!("{}: {}", row.name, cells.join(" | "))
    });
    assert_eq!(
        Vec::from_iter(rows),
        [
            "add: new inputSchema | 4 | 0 -> 1 (25%) | 10 ms -> 40 ms | -",
            "new: added | - | - | - | -",
            "old: removed | - | - | - | -"
        ]
    );
}
