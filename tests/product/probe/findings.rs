//! How often a finding is told and where it was made, and the call that can be left out.

use serde_json::json;

use super::server::*;
use super::*;

/// It speaks both eras, lists its tools in one page, serves any cursor and takes any tool for one that fails.
async fn lenient_server() -> Server {
    Server::with(|seen| {
        let mut result = match seen.message["method"].as_str()? {
            "tools/list" => json!({"tools": [tool("add")]}),
            "tools/call" => content("There is no such tool", true),
            "server/discover" => json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}),
            "ping" if seen.header("origin").is_some() => json!({}),
            _ => return None,
        };
        if seen.header("mcp-method").is_some() {
            result["resultType"] = "complete".into();
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
        Some(seen.result(result))
    })
    .await
}

#[tokio::test]
async fn a_fault_of_both_eras_is_one_finding() {
    let server = lenient_server().await;
    let probed = probe(&[&server.url]).await;
    for id in ["origin-not-rejected", "invalid-cursor-mishandled", "unknown-tool-wrong-channel"] {
        let rule = probed.rule(id);
        assert_eq!((&rule["violations"], items(&rule["examples"]).count()), (&json!(1), 1), "{rule}");
        assert_eq!(rule["examples"][0]["eras"], json!(["legacy", "modern"]));
        assert_eq!(rule["examples"][0]["url"], server.url);
    }
    assert_eq!(probed.rule("origin-not-rejected")["examples"][0]["methods"], json!(["ping", "server/discover"]));
}

#[tokio::test]
async fn different_faults_of_one_rule_and_method_are_each_told() {
    let server = lenient_server().await;
    let probed = probe(&[&server.url]).await;
    let examples = &probed.rule("invalid-request-accepted")["examples"];
    for fault in ["Mcp-Method", "client capabilities", "2999-01-01"] {
        let told: Vec<_> = items(examples).filter(|example| text(&example["message"]).contains(fault)).collect();
        assert!(matches!(told[..], [one] if one["eras"] == json!(["modern"])), "{fault} in {examples}");
    }
}

#[tokio::test]
async fn every_format_names_the_url_that_was_asked_and_the_era() {
    let redirect = || response(307, whole("")).with("location", "/mcp");
    let server = Server::with(move |seen| (seen.uri.path() == "/mcp/").then(redirect)).await;
    for format in ["text", "markdown", "junit", "sarif"] {
        let finished = run(&["probe", &server.url, "--format", format, "--fail-on", "warning"]).await;
        assert_eq!(finished.code, 0, "{finished:?}");
        assert_has(&finished.stdout, &format!("{}/ in the legacy era", server.url));
    }
}

#[tokio::test]
async fn the_url_is_shown_without_its_secrets() {
    let (in_path, in_query) = ("Qm7xT2vLp9RkZ4wHc8NbY5sJd3FgU6aE", "plainword");
    let server = lenient_server().await;
    let probed = probe(&[&format!("{}/{in_path}?tenant={in_query}", server.url)]).await;
    let url = text(&probed.rule("origin-not-rejected")["examples"][0]["url"]);
    assert!(url.starts_with(&server.url) && !url.contains(in_query), "{url}");
    probed.assert_hides(in_path);
}

#[tokio::test]
async fn without_the_invented_tool_no_call_is_sent() {
    let server = lenient_server().await;
    let probed = probe(&[&server.url, "--skip-invented-tool", "--burst"]).await;
    assert!(server.seen(|seen| seen.is("tools/call") || seen.header("mcp-method") == Some("tools/call")).is_empty());
    assert_has(text(&probed.rule("unknown-tool-wrong-channel")["reason"]), "--skip-invented-tool");

    probe(&[&server.url]).await;
    assert_eq!(server.seen(|seen| seen.is("tools/call")).len(), 2);
}
