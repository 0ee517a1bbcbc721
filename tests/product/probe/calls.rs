//! `--call` and `--cases`.

use std::time::Duration;

use serde_json::json;

use super::server::*;
use super::*;

const ADD: &str = r#"add={"a": 1, "b": 2}"#;

fn progress(seen: &Seen, step: u8) -> String {
    let params = json!({"progressToken": seen.params()["_meta"]["progressToken"], "progress": step});
    format!("data: {}\n\n", json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}))
}

fn is_valid_add(seen: &Seen) -> bool {
    seen.calls("add") && seen.params()["arguments"] == json!({"a": 1, "b": 2})
}

#[tokio::test]
async fn only_the_named_tool_runs_valid_then_lacking_then_out_of_bounds_then_twice_with_one_id() {
    let server = Server::healthy().await;
    let probed = probe(&[&server.url, "--call", ADD]).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    probed.assert_passed(&["invalid-arguments-accepted"]);
    let sent = server.seen(|seen| seen.calls("add") || seen.calls("divide"));
    let arguments: Vec<_> = sent.iter().map(|seen| seen.params()["arguments"].clone()).collect();
    let valid = json!({"a": 1, "b": 2});
    assert_eq!(arguments, [valid.clone(), json!({"b": 2}), json!({"a": -1, "b": 2}), valid.clone(), valid]);
}

#[tokio::test]
async fn a_tool_that_takes_invalid_arguments_fails() {
    let server = Server::with(|seen| seen.calls("add").then(|| seen.result(content(3, false)))).await;
    let probed = probe(&[&server.url, "--call", ADD]).await;
    assert_eq!((probed.code, probed.fired()), (1, vec!["invalid-arguments-accepted"]));
}

#[tokio::test]
async fn a_call_that_does_not_succeed_fails_the_run() {
    let server = Server::healthy().await;
    for (call, observed) in [("divid", "did you mean \"divide\"?"), (r#"divide={"a":1,"b":0}"#, "division by zero")] {
        let probed = probe(&[&server.url, "--call", call]).await;
        assert_eq!((probed.code, probed.fired()), (1, vec![]));
        assert_has(text(&probed.report["cases"][0]["observed"]), observed);
    }
}

#[tokio::test]
async fn held_back_progress_is_found() {
    let server = Server::with(|seen| {
        is_valid_add(seen).then(|| {
            let (feed, response) = event_stream();
            let all =
                format!("{}{}data: {}\n\n", progress(seen, 1), progress(seen, 2), seen.response(content(3, false)));
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_secs(2)).await;
                feed.send(all).await
            });
            response
        })
    });
    assert_eq!(probe(&[&server.await.url, "--call", ADD]).await.fired(), ["sse-buffered"]);
}

#[tokio::test]
async fn a_call_with_progress_is_cancelled_and_nobody_is_blamed() {
    let server = Server::with(|seen| {
        is_valid_add(seen).then(|| {
            let (feed, response) = event_stream();
            let (first, last) = (progress(seen, 1), format!("data: {}\n\n", seen.response(content(3, false))));
            let is_to_be_cancelled = seen.header("mcp-lookout-probe").is_some();
            tokio::spawn(async move {
                feed.send(first).await;
                if is_to_be_cancelled { feed.reader_gone().await } else { assert!(feed.send(last).await) }
            });
            response
        })
    });
    let server = server.await;
    let probed = probe(&[&server.url, "--call", ADD]).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    let notices = server.seen(|seen| seen.is("notifications/cancelled"));
    assert_eq!(notices[0].params()["requestId"], server.seen(is_valid_add)[1].message["id"]);
}

#[tokio::test]
async fn each_row_of_the_table_runs_once_and_gets_its_own_verdict() {
    let (server, folder) = (Server::healthy().await, Folder::new());
    let example = include_str!("../../../config/cases.toml");
    let fitting = folder.write("fitting.toml", example.replace(r#""boom", "divide", "slow", "stats""#, r#""divide""#));
    let probed = probe(&[&server.url, "--cases", &fitting]).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    assert_eq!(items(&probed.report["cases"]).filter(|case| case["passed"] == true).count(), 4);
    assert_eq!(server.seen(|seen| seen.calls("add")).len(), 1);

    let wrong = example.replace("\"add\", ", "").replace("\"42\"", "\"43\"").replace("-32602", "-32601");
    let probed = probe(&[&server.url, "--cases", &folder.write("wrong.toml", wrong)]).await;
    let failed = items(&probed.report["cases"]).filter(|case| case["passed"] == false);
    let failed: Vec<_> = failed.map(|case| (text(&case["expected"]), text(&case["observed"]))).collect();
    let expected = [
        ("exactly the 4 named tools", r#"missing "boom", "slow", "stats"; unexpected "add""#),
        (r#"a result containing "43""#, r#"a result "42""#),
        ("protocol error -32601", r#"protocol error -32602 "Unknown tool""#),
    ];
    assert_eq!((probed.code, failed), (1, expected.to_vec()));
}
