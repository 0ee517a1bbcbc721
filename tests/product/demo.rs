//! `mcp-lookout demo`.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

/// What the built-in peers do wrong on purpose. Anything else would be a false alarm or a bug in them.
const FLAWS: [&str; 12] = [
    "accel-buffering-missing",
    "burst-unthrottled",
    "client-stuck",
    "content-type-invalid",
    "empty-error-body",
    "session-id-missing",
    "sse-buffered",
    "stream-cut",
    "token-echoed",
    "tool-failing",
    "tool-schema-unportable",
    "toolset-changed",
];

impl Demo {
    fn rules(&self) -> BTreeSet<String> {
        self.0.log().iter().map(|line| line["rule"].as_str().unwrap().to_owned()).collect()
    }
}

#[tokio::test]
async fn once_prints_a_checklist_of_exactly_its_flaws() {
    let done = run(&["demo", "--once"]).await;
    assert_eq!((done.code, done.stderr.as_str()), (0, ""));
    let titles = done.stdout.lines().filter_map(|line| line.split_once(": "));
    let found = titles.filter(|(severity, _)| ["error", "warning", "info"].contains(severity));
    let found: BTreeSet<_> = found.map(|(_, title)| title.split(' ').next().unwrap()).collect();
    assert_eq!(found, FLAWS.into(), "{}", done.stdout);
    assert!(done.stdout.contains("Checklist for demo"));
}

#[tokio::test]
async fn it_logs_its_flaws_keeps_going_and_stops_cleanly() {
    let mut demo = Demo::start().await;
    until("every flaw", async || FLAWS.iter().all(|rule| demo.rules().contains(*rule))).await;
    let unlabelled = r#"rule="accel-buffering-missing""#;
    until("a second round", async || {
        let metrics = send(get(&demo.told("Metrics"))).await;
        let mut series = metrics.text().lines().filter(|line| line.contains(unlabelled));
        series.any(|line| {
            line.starts_with("mcp_lookout_violations_total") && !line.ends_with(" 1") && !line.ends_with(" 0")
        })
    })
    .await;

    demo.0.signal("INT");
    assert_eq!(demo.0.finish().await.code, 0);
    assert_eq!(demo.rules(), FLAWS.map(String::from).into());
    let empty_bodies = demo.0.log().into_iter().filter(|line| line["rule"] == "empty-error-body");
    let statuses: BTreeSet<_> = empty_bodies.map(|line| line["status"].as_u64().unwrap()).collect();
    assert_eq!(statuses, [400, 404].into());
}

#[tokio::test]
async fn the_printed_token_opens_both_urls_and_its_leak_is_not_logged() {
    let demo = Demo::start().await;
    let token = demo.told("Token");
    for url in [demo.told("Server"), demo.told("Proxy")] {
        let client = json!({"name": "visitor", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let initialize = || post(&url, json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}));
        assert_eq!(send(initialize()).await.status, 401);
        let metadata = send(get(&url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp"))).await;
        assert_eq!(metadata.json()["resource"], url);

        let opened = send(initialize().with("authorization", &format!("Bearer {token}"))).await;
        let call = post(&url, json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "whoami"}}))
            .with("authorization", &format!("Bearer {token}"))
            .with("mcp-protocol-version", "2025-11-25")
            .with("mcp-session-id", opened.headers["mcp-session-id"].to_str().unwrap());
        assert!(send(call).await.text().contains(&token));
    }
    let report = eventually("the visitor's leak", async || {
        let report = send(get(&format!("{}api/report", demo.told("Status page")))).await.text().to_owned();
        report.contains("visitor").then_some(report)
    })
    .await;
    assert!(!report.contains(&token) && !demo.0.stdout().contains(&token));
}

#[tokio::test]
async fn a_busy_port_that_was_asked_for_is_an_error() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let done = run(&["demo", "--once", &format!("--listen={address}")]).await;
    assert_eq!(done.code, 2);
    assert!(done.stderr.starts_with(&format!("error: --listen: cannot listen on {address}")), "{}", done.stderr);
}
