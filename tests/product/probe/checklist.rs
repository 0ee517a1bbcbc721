//! The requests that are always sent, and what they find.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use http::Response;
use serde_json::json;

use super::server::*;
use super::*;

#[tokio::test]
async fn a_healthy_server_passes_and_is_left_as_it_was() {
    let server = Server::healthy().await;
    let probed = probe(&[&server.url]).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]), "{probed:#?}");
    probed.assert_passed(&["origin-not-rejected", "ended-session-not-404", "invalid-cursor-mishandled"]);
    probed.assert_passed(&["unexplained-406", "unknown-tool-wrong-channel", "description-directs-agent"]);
    assert_eq!(probed.report["toolsets"][0]["tool_count"], 2);
    assert_has(&probed.stderr, "probing tools/list");

    assert!(server.seen(|seen| seen.calls("add") || seen.calls("divide")).is_empty());
    assert_eq!(server.open_sessions(), 0);
}

#[tokio::test]
async fn the_matrix_says_which_revisions_are_negotiated() {
    let server = Server::healthy().await;
    let probed = probe(&[&server.url]).await;
    let rows: Vec<_> =
        items(&probed.report["revisions"]).map(|row| (text(&row["revision"]), text(&row["answer"]))).collect();
    let expected = [
        ("2024-11-05", "offered 2025-11-25"),
        ("2025-03-26", "offered 2025-11-25"),
        ("2025-06-18", "accepted"),
        ("2025-11-25", "accepted"),
        ("2026-07-28", "protocol error -32000 \"Unsupported protocol version\" with HTTP 400"),
    ];
    assert_eq!(rows, expected);
}

#[tokio::test]
async fn each_fault_is_found_alone_with_a_command_that_shows_it() {
    type Quirk = fn(&Seen) -> Option<Response<Body>>;
    let table: [(&str, &str, Quirk); 9] = [
        ("origin-not-rejected", "origin: https://", |seen| seen.header("origin").map(|_| seen.result(json!({})))),
        ("get-response-invalid", "accept: text/event-stream", |seen| (seen.verb == "GET").then(|| json_response("{}"))),
        ("unexplained-406", "accept: application/json'", |seen| {
            (seen.header("accept") == Some("application/json")).then(|| response(406, whole("")))
        }),
        ("invalid-cursor-mishandled", "invented-cursor", |seen| {
            let is_invented = seen.params()["cursor"].as_str().is_some_and(|cursor| !cursor.is_empty());
            is_invented.then(|| seen.result(json!({"tools": []})))
        }),
        ("cursor-loop", "\"cursor\":\"\"", |seen| {
            (seen.params()["cursor"] == "").then(|| seen.result(json!({"tools": [], "nextCursor": ""})))
        }),
        ("unknown-tool-wrong-channel", "invented-tool", |seen| {
            seen.is("tools/call").then(|| seen.result(content("There is no such tool", true)))
        }),
        ("error-code-wrong", "invented-method", |seen| {
            seen.is("mcp-lookout/invented-method").then(|| seen.error(200, -32602, "Invalid request parameters"))
        }),
        ("invalid-request-accepted", "not-a-version", |seen| {
            (seen.header("mcp-protocol-version") == Some("not-a-version")).then(|| seen.result(json!({})))
        }),
        ("endpoint-redirects", "/mcp/", |seen| {
            (seen.uri.path() == "/mcp/").then(|| response(307, whole("")).with("location", "/mcp"))
        }),
    ];
    for (rule, in_command, quirk) in table {
        let server = Server::with(quirk).await;
        let probed = probe(&[&server.url, "--fail-on", "warning"]).await;
        let is_harmless = ["unknown-tool-wrong-channel", "error-code-wrong", "endpoint-redirects"].contains(&rule);
        assert_eq!((probed.code, probed.fired()), (i32::from(!is_harmless), vec![rule]));
        assert_has(text(&probed.rule(rule)["reproduce"]), in_command);
    }
}

#[tokio::test]
async fn only_a_server_without_a_legacy_era_must_miss_the_version_header() {
    for is_modern_only in [false, true] {
        let server = Server::with(move |seen| {
            let discovery = json!({"resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {}});
            match seen.header("mcp-protocol-version") {
                _ if seen.is("initialize") && is_modern_only => Some(seen.error(400, -32022, "Unsupported version")),
                Some("2026-07-28") if seen.header("mcp-lookout-probe").is_none() => Some(seen.result(discovery)),
                Some("2026-07-28" | "2999-01-01") => Some(seen.error(400, -32020, "Invalid")),
                _ => None,
            }
        });
        let probed = probe(&[&server.await.url]).await;
        let examples = probed.rule("error-code-wrong")["examples"].to_string();
        assert_eq!(examples.contains("MCP-Protocol-Version header is missing"), is_modern_only, "{examples}");
    }
}

#[tokio::test]
async fn an_unchecked_check_says_what_the_probe_lacked() {
    let server = Server::healthy().await;
    let probed = probe(&[&server.url]).await;
    for (check, reason) in
        [("auth", "no request with 401"), ("rate-limits", "Give --burst"), ("stdio", "only to a stdio")]
    {
        assert_has(text(&probed.check(check)["reason"]), reason);
    }
}

#[tokio::test]
async fn every_format_carries_the_finding_and_the_exit_code() {
    let server = Server::with(|seen| seen.header("origin").map(|_| seen.result(json!({})))).await;
    for format in ["text", "json", "markdown", "junit", "sarif"] {
        let finished = run(&["probe", &server.url, "--format", format, "--log-level", "warn"]).await;
        assert_eq!((finished.code, &*finished.stderr), (1, ""));
        for part in ["origin-not-rejected", "expected", "fix", "curl -sS"] {
            assert_has(&finished.stdout, part);
        }
    }
}

#[tokio::test]
async fn a_burst_is_sent_only_when_asked_for() {
    let server = Server::healthy().await;
    let quiet = probe(&[&server.url]).await;
    assert_has(text(&quiet.rule("burst-unthrottled")["reason"]), "--burst");
    assert_eq!(probe(&[&server.url, "--burst"]).await.fired(), ["burst-unthrottled"]);

    let lists = AtomicUsize::new(0);
    let throttling = Server::with(move |seen| {
        let is_too_many = seen.is("tools/list") && lists.fetch_add(1, Relaxed) >= 20;
        is_too_many.then(|| seen.error(429, -32000, "Too many requests").with("retry-after", "60"))
    });
    let probed = probe(&[&throttling.await.url, "--burst"]).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    probed.assert_passed(&["burst-unthrottled", "throttle-without-retry-after"]);
}

#[tokio::test]
async fn through_the_proxy_it_fills_that_checklist_and_is_not_blamed() {
    let server = Server::with(|seen| seen.header("origin").map(|_| seen.result(json!({})))).await;
    let mut proxy = Proxy::start(&server.url, &[]).await;
    let probed = probe(&[&proxy.url(), "--call", r#"add={"a": 1, "b": 2}"#, "--burst"]).await;
    assert_eq!(probed.fired(), ["burst-unthrottled", "origin-not-rejected"]);
    proxy.violation("burst-unthrottled").await;
    assert_eq!(
        unchecked(&proxy.report().await),
        ["tls", "auth", "streams", "toolset", "stdio", "tool-health", "clients", "expectations"]
    );
    proxy.stop().await;
    let mut logged: Vec<_> = proxy.process.log().iter().map(|line| text(&line["rule"]).to_owned()).collect();
    logged.sort();
    logged.dedup();
    logged.retain(|rule| rule != "tool-schema-unportable");
    assert_eq!(logged, probed.fired());
}

#[tokio::test]
async fn against_the_demo_server_it_leaves_out_only_tls_stdio_and_what_needs_agents() {
    let (demo, folder) = (Demo::start().await, Folder::new());
    let (url, token) = (demo.told("Server"), demo.told("Token"));
    let pin = folder.path("tools.pin.json");
    let pinned = Running::spawn(lookout(&["pin", &url, "-o", &pin]).env("MCP_LOOKOUT_TOKEN", &token)).finish().await;
    assert_eq!(pinned.code, 0);

    let calls = ["--call", r#"track_shipment={"order": 1}"#, "--call", "whoami"];
    let probed =
        Probed::by(command(&[&url, "--pin", &pin, "--burst"]).args(calls).env("MCP_LOOKOUT_TOKEN", &token)).await;
    assert_eq!(probed.unchecked(), ["tls", "stdio", "tool-health", "clients", "expectations"]);
    assert_eq!(probed.fired(), ["accel-buffering-missing", "burst-unthrottled", "empty-error-body", "token-echoed"]);
    assert!(items(&probed.report["cases"]).all(|case| case["passed"] == true));
    assert_eq!(items(&probed.report["revisions"]).filter(|row| row["accepted"] == true).count(), 4);
    probed.assert_hides(&token);
}

#[tokio::test]
async fn certificates_are_judged() {
    let authority = Authority::new();
    let expired = authority.issue_with("127.0.0.1", |params| params.not_after = rcgen::date_time_ymd(2020, 1, 1));
    let table = [
        (authority.issue("127.0.0.1"), None),
        (authority.issue("other.test"), Some("name")),
        (expired, Some("expired")),
    ];
    for (identity, fault) in table {
        let server = Server::serving(Serving { tls: Some(&identity), ..Serving::default() }, |_| None).await;
        let probed = probe(&[&server.url, "--upstream-ca", &authority.file]).await;
        let Some(fault) = fault else {
            assert_eq!((probed.code, probed.fired()), (0, vec![]));
            probed.assert_passed(&["upstream-tls-invalid", "certificate-expiring"]);
            continue;
        };
        assert_eq!((probed.code, probed.fired()), (1, vec!["upstream-tls-invalid"]));
        assert_has(text(&probed.rule("upstream-tls-invalid")["examples"][0]["message"]), fault);
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let near =
        Server::with(|seen| (seen.uri.path() == "/old").then(|| response(307, whole("")).with("location", "/mcp")));
    let near = near.await;
    let probed = probe(&[&format!("{}/old", near.origin)]).await;
    assert_eq!((probed.code, probed.fired()), (0, vec!["endpoint-redirects"]));
    probed.assert_passed(&["origin-not-rejected"]);
    let redirects = probed.rule("endpoint-redirects");
    assert_eq!(redirects["severity"], "warning");
    assert_eq!(redirects["examples"][0]["url"], format!("{}/old", near.origin));
    assert_has(text(&redirects["reproduce"]), "/old ");

    let other = Server::healthy().await;
    let location = other.url.clone();
    let far = Server::with(move |_| Some(response(307, whole("")).with("location", &location))).await;
    let probed = probe(&[&far.url]).await;
    assert_eq!((probed.code, probed.fired()), (1, vec!["redirect-unsafe"]));
    assert!(other.seen(|_| true).is_empty());
}
