//! The headline, the order of findings, and the tables of clients and tools.

use serde_json::{Value, json};

use super::tests::{MARKUP, rule};
use super::*;
use crate::output::State;

const TIME: &str = "2026-08-01T10:00:00.000Z";

fn check(upstream: &str, name: &str, state: &str, rules: &[Value]) -> Value {
    json!({"check": name, "upstream": upstream, "state": state, "window_seconds": 60, "rules": rules})
}

/// Six checks, of which so many have passed.
fn checks(upstream: &str, passed: usize) -> Vec<Value> {
    let names = ["transport", "messages", "tools", "secrets", "clients", "tls"].into_iter().enumerate();
    names
        .map(|(index, name)| check(upstream, name, if index < passed { "passed" } else { "not_checked" }, &[]))
        .collect()
}

fn healthy(name: &str) -> Value {
    let steps = ["reach", "sign_in", "version", "list", "call"];
    let steps = steps.map(|step| json!({"step": step, "state": "passed", "passed": 4, "stopped": 0}));
    json!({"upstream": "shop", "client": name, "version": "1.0", "last_seen": TIME, "steps": steps})
}

fn stuck(name: &str, rule: &str, message: &str) -> Value {
    let mut client = healthy(name);
    let stop = json!({"at": TIME, "rule": rule, "message": message});
    client["steps"][1] = json!({"step": "sign_in", "state": "stuck", "passed": 0, "stopped": 4, "stop": stop});
    for later in 2..5 {
        client["steps"][later]["state"] = "not_seen".into();
        client["steps"][later]["passed"] = 0.into();
    }
    client
}

fn tool(name: &str, calls: u64, errors: &[(u64, &str)], rules: &[&str]) -> Value {
    let group = |(count, text): &(u64, &str)| json!({"pattern": text, "example": format!("{text}!"), "count": count, "first_seen": TIME, "last_seen": TIME});
    json!({
        "upstream": "shop", "tool": name, "calls": calls, "failures": errors.iter().map(|(count, _)| count).sum::<u64>(),
        "median_ms": 12.4, "p95_ms": 1840.0, "errors": Vec::from_iter(errors.iter().map(group)), "rules": rules,
    })
}

fn server(version: &str) -> Value {
    json!({"upstream": "shop", "name": "store", "version": version, "first_seen": TIME, "last_seen": TIME})
}

fn report(checks: Vec<Value>, clients: Vec<Value>, tools: Vec<Value>) -> Report {
    let report = json!({
        "version": 1, "generated": TIME, "checks": checks, "clients": clients, "tools": tools, "toolsets": [],
        "skipped": 0, "servers": [server("2.0"), server("1.9")],
    });
    serde_json::from_value(report).unwrap()
}

fn incident(words: &str) -> Report {
    let checks = vec![
        check("wiki", "secrets", "failed", &[rule("token-echoed", "failed", "error", Some("it leaked"))]),
        check("shop", "transport", "risk", &[rule("host-rejected", "risk", "warning", Some(words))]),
        check("shop", "tool-health", "failed", &[rule("tool-failing", "failed", "error", Some("it fails"))]),
    ];
    let tools = vec![
        tool("search", 2000, &[(6, "No match for <text>"), (2, "b"), (1, "c"), (1, "d")], &[]),
        tool("stock", 750, &[(227, words)], &["tool-failing"]),
        tool("export", 40, &[], &["tool-slowed"]),
    ];
    report(checks, vec![healthy("reader"), stuck("cursor", "host-rejected", words)], tools)
}

fn text(report: &Report) -> String {
    render(report, Format::Text, false)
}

#[test]
fn text_has_the_headline_and_both_tables() {
    let text = text(&incident("Not for you"));
    let headline = "1 client stuck, 1 tool failing, 1 tool slowed\n";
    let counts = "  \
  checks     2 failed, 1 at risk, 0 passed, 0 not checked, on 2 upstreams
  clients    2 seen, 1 stuck, 0 failing
  tools      3 called, 1 failing, 1 slowed
  calls      2790 seen, 237 failed
";
    assert!(text.starts_with(&format!("{headline}{counts}")) && text.ends_with(headline), "{text}");
    let tables = "\
Server of shop
  server     store 2.0
  changed    from store 1.9, last seen at 2026-08-01T10:00:00.000Z

Clients of shop (requests that got through, of those that came to the step)
  client      reach   sign in    version  list    call
  cursor 1.0  ok 4/4  stuck 0/4  -        -       -
    sign in (host-rejected): Not for you
  reader 1.0  ok 4/4  ok 4/4     ok 4/4   ok 4/4  ok 4/4

Tools of shop
  tool    calls  failures   median  p95    finding
  stock   750    227 (30%)  12 ms   1.8 s  tool-failing
    227 times: Not for you
  export  40     0          12 ms   1.8 s  tool-slowed
  search  2000   10 (<1%)   12 ms   1.8 s  -
    6 times: No match for <text>
    2 times: b
    1 time: c!
    1 with other texts
";
    assert!(text.contains(tables), "{text}");
    assert!(!text.contains("of wiki"), "{text}");
}

#[test]
fn a_leak_and_what_stops_agents_come_first_whatever_their_upstream() {
    for format in [Format::Text, Format::Markdown] {
        let text = render(&incident("Not for you"), format, false);
        let places =
            ["token-echoed", "host-rejected", "cursor (at sign in)", "tool-failing"].map(|part| text.find(part));
        assert!(places[0].is_some() && places.is_sorted(), "{text}");
    }
}

#[test]
fn markdown_keeps_names_and_causes_in_code_spans() {
    let mut report = incident(MARKUP);
    let markup = crate::output::Redacted::own(MARKUP);
    (report.clients[1].client, report.tools[1].tool, report.servers[0].name) = (markup.clone(), markup.clone(), markup);
    let text = render(&report, Format::Markdown, false);
    let escaped = MARKUP.replace('|', "\\|");
    let client = format!(
        "| ``` {escaped} 1.0 ``` | ok 4/4 | **stuck 0/4** | - | - | - | sign in (host-rejected): ``` {escaped} ``` |"
    );
    let tool = format!(
        "| ``` {escaped} ``` | 750 | 227 (30%) | 12 ms | 1.8 s | **tool-failing** | 227 times: ``` {escaped} ``` |"
    );
    for part in [client, tool, format!("- **server:** ``` {MARKUP} 2.0 ```")] {
        assert!(text.contains(&part), "{part} is not in {text}");
    }
    assert!(text.starts_with("# MCP checklist\n\n**1 client stuck, "), "{text}");
}

#[test]
fn long_tables_are_cut_but_keep_every_cause() {
    let locked_out = |n| stuck(&format!("agent{n}"), "client-stuck", &format!("agent{n} 1.0 was locked out {n} times"));
    let mut clients = Vec::from_iter((0..40).map(locked_out));
    clients.push(stuck("last", "client-stuck", "Its own trouble"));
    clients.extend((0..9).map(|n| healthy(&format!("reader{n}"))));
    let mut tools = Vec::from_iter((0..30).map(|n| tool(&format!("a{n}"), 9, &[(9, "Down")], &["tool-never-works"])));
    tools.extend((0..468).map(|n| tool(&format!("b{n}"), 100, &[(20, "No match")], &[])));
    tools.extend([tool("rare", 5, &[(5, "KeyError")], &["tool-never-works"]), tool("slow", 30, &[], &["tool-slowed"])]);
    let report = report(checks("shop", 6), clients, tools);
    for format in [Format::Text, Format::Markdown] {
        let text = render(&report, format, false);
        assert!(text.lines().count() < 120, "{text}");
        for part in [
            "41 clients stuck, 31 tools failing, 1 tool slowed",
            "Its own trouble",
            "KeyError",
            "tool-slowed",
            "Not shown: 29 clients (20 stuck or failing). `--format json` has all.",
            "Not shown: 478 tools (10 failing or slowed; 46890 calls, 9450 failures).",
        ] {
            assert!(text.contains(part), "{part} is not in {text}");
        }
    }
}

#[test]
fn the_headline_claims_no_more_than_was_checked() {
    let working = || vec![tool("search", 9, &[(1, "No match")], &[])];
    let table = [
        (checks("shop", 0), vec![], "Nothing checked"),
        (checks("shop", 4), working(), "Too little checked to tell"),
        (checks("shop", 5), vec![], "Too little checked to tell"),
        (checks("shop", 5), vec![tool("search", 2, &[(2, "Down")], &[])], "Too little checked to tell"),
        ([checks("shop", 5), checks("wiki", 0)].concat(), working(), "Too little checked on 1 of 2 upstreams"),
        (checks("shop", 5), working(), "5 of 6 checks passed, none failed"),
    ];
    for (checks, tools, headline) in table {
        let summary = ReportSummary::of(&report(checks, vec![], tools));
        assert_eq!((&*summary.headline, summary.state == State::Passed), (headline, headline.contains("passed")));
    }
    let reads_resources = report(checks("shop", 5), vec![healthy("reader")], vec![]);
    assert_eq!(ReportSummary::of(&reads_resources).state, State::Passed);
}

#[test]
fn json_has_the_summary_and_is_read_back() {
    let written = render(&incident("Not for you"), Format::Json, false);
    let summary = serde_json::from_str::<Value>(&written).unwrap()["summary"].take();
    assert_eq!(summary["checks"], json!({"failed": 2, "risk": 1, "passed": 0, "not_checked": 0}));
    assert_eq!(summary["clients"], json!({"seen": 2, "stuck": 1, "failing": 0, "waiting": 0}));
    assert_eq!(summary["tools"], json!({"seen": 3, "failing": 1, "slowed": 1}));
    assert_eq!((&summary["calls"], &summary["state"]), (&json!({"seen": 2790, "failed": 237}), &json!("failed")));
    assert_eq!(text(&serde_json::from_str(&written).unwrap()), text(&incident("Not for you")));
}
