//! Credentials: where they go, where they never show, and what a protected server is asked.

use std::io::Write;

use http::Response;
use serde_json::json;

use super::server::*;
use super::*;

const TOKEN: &str = "vG7pQ2xLr9TfK4mZw8NcB3hY";

fn with_token(args: &[&str]) -> Command {
    let mut command = command(args);
    // As `$(cat file)` or a CI system's secret may leave it.
    command.env("MCP_LOOKOUT_TOKEN", format!("{TOKEN}\r\n"));
    command
}

/// Guards the endpoint and serves the metadata. The issuer is on the same origin unless one is given.
fn guard(seen: &Seen, issuer: Option<&str>) -> Option<Response<Body>> {
    let origin = format!("http://{}", seen.header("host").unwrap());
    let challenge = format!("Bearer resource_metadata=\"{origin}/.well-known/oauth-protected-resource/mcp\"");
    let document = match seen.uri.path() {
        "/.well-known/oauth-protected-resource/mcp" => {
            json!({"resource": format!("{origin}/mcp"), "authorization_servers": [issuer.unwrap_or(&origin)]})
        }
        "/.well-known/oauth-authorization-server" => {
            json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            })
        }
        "/mcp" if seen.header("authorization") != Some(&format!("Bearer {TOKEN}")) => {
            return Some(response(401, whole("")).with("www-authenticate", &challenge));
        }
        _ => return None,
    };
    Some(json_response(document))
}

#[tokio::test]
async fn a_protected_server_passes() {
    let server = Server::with(|seen| guard(seen, None)).await;
    let probed = Probed::by(&mut with_token(&[&server.url])).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    probed.assert_passed(&["challenge-missing", "auth-metadata-invalid", "resource-mismatch", "bad-token-not-401"]);
    let metadata = server.seen(|seen| seen.uri.path().starts_with("/.well-known"));
    assert_eq!(metadata.len(), 2, "the resource's, and the issuer's");
    assert!(metadata.iter().all(|seen| seen.header("authorization").is_none()));
}

#[tokio::test]
async fn metadata_that_clients_cannot_fetch_fails() {
    for missing in ["/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server"] {
        let server = Server::with(move |seen| match seen.uri.path() {
            path if path == missing => Some(response(404, whole(""))),
            "/mcp" => guard(seen, None),
            _ => guard(seen, None).or_else(|| Some(response(404, whole("")))),
        });
        let probed = Probed::by(&mut with_token(&[&server.await.url])).await;
        assert_eq!((probed.code, probed.fired()), (1, vec!["auth-metadata-unavailable"]), "{missing}");
    }
}

#[tokio::test]
async fn basic_authentication_is_not_held_to_oauth() {
    let server = Server::with(|seen| {
        let is_known = seen.header("authorization") == Some("Basic bWU6b3Blbi1zZXNhbWU=");
        (!is_known).then(|| response(401, whole("")).with("www-authenticate", "Basic realm=\"tools\""))
    });
    let server = server.await;
    let probed = probe(&[&server.url.replace("//", "//me:open-sesame@")]).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    assert!(server.seen(|seen| seen.uri.path().starts_with("/.well-known")).is_empty());
}

#[tokio::test]
async fn without_a_token_the_guard_is_checked_and_the_run_does_not_pass() {
    let server = Server::with(|seen| guard(seen, None)).await;
    let probed = probe(&[&server.url]).await;
    assert_eq!((probed.code, probed.fired()), (2, vec![]));
    assert_eq!(probed.check("auth")["state"], "passed");
    assert_has(&probed.stderr, "put a token in MCP_LOOKOUT_TOKEN");
}

#[tokio::test]
async fn a_server_that_takes_any_token_fails() {
    let server = Server::with(|seen| guard(seen, None).filter(|_| seen.header("authorization").is_none())).await;
    let probed = Probed::by(&mut with_token(&[&server.url])).await;
    assert_eq!((probed.code, probed.fired()), (1, vec!["bad-token-not-401"]));
    assert_has(text(&probed.rule("bad-token-not-401")["reproduce"]), "Bearer mcp-lookout-invalid-token");
}

#[tokio::test]
async fn another_origin_is_asked_only_when_allowed_and_gets_none_of_the_users_headers() {
    let issuer = Server::with(|seen| guard(seen, None)).await;
    let named = issuer.origin.clone();
    let server = Server::with(move |seen| guard(seen, Some(&named))).await;

    let probed = Probed::by(&mut with_token(&[&server.url])).await;
    assert!(issuer.seen(|_| true).is_empty());
    assert_has(&probed.stderr, &format!("--metadata-origin {}", issuer.origin));

    let args = [&server.url, "--metadata-origin", &issuer.origin, "--header", "X-Tenant: 7"];
    let probed = Probed::by(&mut with_token(&args)).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    assert!(!issuer.seen(|_| true).is_empty());
    assert!(issuer.seen(|seen| seen.header("authorization").or(seen.header("x-tenant")).is_some()).is_empty());
}

#[tokio::test]
async fn a_header_that_is_given_twice_is_sent_twice() {
    let server = Server::with(|_| None).await;
    Probed::by(&mut command(&[&server.url, "-H", "X-Tag: a", "-H", "X-Tag: b"])).await;
    assert!(!server.seen(|seen| seen.is("tools/list")).is_empty());
    assert!(
        server.seen(|seen| seen.is("tools/list") && seen.headers.get_all("x-tag").iter().ne(["a", "b"])).is_empty()
    );
}

#[tokio::test]
async fn no_credential_is_written_out_however_it_is_given() {
    let server = Server::with(|seen| {
        let echo = format!("{} {:?}", seen.uri, seen.headers);
        (seen.is("tools/call") || seen.header("origin").is_some()).then(|| seen.result(content(echo, true)))
    });
    let server = server.await;
    let (url, call) = (&*server.url, r#"--call=add={"a": 1, "b": 2}"#);
    let ways = [
        (with_token(&[url, call]), "Bearer $MCP_LOOKOUT_TOKEN"),
        (command(&[url, call, "-H", &format!("Authorization: Bearer {TOKEN}")]), "Bearer $MCP_LOOKOUT_TOKEN"),
        (command(&[url, call, "-H", &format!("X-Shop-Key: {TOKEN}")]), "$MCP_X_SHOP_KEY"),
        (command(&[url, call, "-H", &format!("Cookie: id={TOKEN}")]), "$MCP_COOKIE"),
        (command(&[url, call, "-H", &format!("X-Visitor: {TOKEN}")]), "$MCP_X_VISITOR"),
        (command(&[&url.replace("//", &format!("//me:{TOKEN}@")), call]), "$MCP_AUTHORIZATION"),
        (command(&[&format!("{url}?k={TOKEN}"), call]), "$MCP_QUERY"),
        (command(&[&format!("{url}/{TOKEN}"), call]), "$MCP_PATH_KEY"),
    ];
    for (mut way, variable) in ways {
        let probed = Probed::by(&mut way).await;
        probed.assert_hides(TOKEN);
        assert_has(text(&probed.rule("origin-not-rejected")["reproduce"]), variable);
    }
}

#[tokio::test]
async fn the_servers_log_is_searched_for_the_tokens() {
    for header in ["host", "authorization"] {
        let folder = Folder::new();
        let path = folder.write("server.log", "started\n");
        let log = std::fs::File::options().append(true).open(&path).unwrap();
        let server = Server::with(move |seen| {
            write!(&log, "{} {:?}; ", seen.verb, seen.header(header)).unwrap();
            guard(seen, None)
        });
        let probed = Probed::by(&mut with_token(&[&server.await.url, "--server-log", &path])).await;
        assert_eq!(probed.rule("token-in-server-log")["state"], if header == "host" { "passed" } else { "failed" });
        probed.assert_hides(TOKEN);
    }
}

#[tokio::test]
async fn a_log_is_searched_however_it_was_saved_or_is_refused() {
    let (server, folder) = (Server::with(|seen| guard(seen, None)).await, Folder::new());
    let log = format!("started\nPOST /mcp authorization=Bearer {TOKEN}\n");
    for content in readable_forms(&log) {
        let probed = Probed::by(&mut with_token(&[&server.url, "--server-log", &folder.write("log", content)])).await;
        assert_eq!(probed.fired(), ["token-in-server-log"]);
    }
    for (content, cause) in unreadable_forms(&log) {
        assert_has(&refusal(&["probe", &server.url, "--server-log", &folder.write("log", content)]).await, cause);
    }
}
