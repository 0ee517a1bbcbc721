//! Mistakes of the user, and servers that do not let the probe finish.

use serde_json::json;

use super::server::*;
use super::*;

#[tokio::test]
async fn a_mistake_is_named_before_anything_is_sent() {
    let (server, folder) = (Server::healthy().await, Folder::new());
    let (missing, misspelt) = (folder.path("missing"), folder.write("cases.toml", "[[calls]]\ntol = 'add'"));
    let table: [(&[&str], &str); 9] = [
        (&["--call", "add={a: 1}"], "--call: the arguments are not JSON"),
        (&["--header", "Bearer hunter2hunter2"], "--header number 1: expected a name, a colon and a value"),
        (&["--header", "Authorization: Bearer "], "is a variable unset?"),
        (&["--cases", &missing], "--cases: cannot read"),
        (&["--cases", &misspelt], "line 2: unknown field `tol`"),
        (&["--server-log", &missing], "--server-log: cannot read"),
        (&["--pin", &misspelt], "--pin"),
        (&["--timeout", "5"], "with its unit"),
        (&["--cwd", "."], "cannot be used with"),
    ];
    for (flags, cause) in table {
        let said = refusal(&[&["probe", &server.url], flags].concat()).await;
        assert_has(&said, cause);
        assert!(!said.contains("hunter2"));
    }
    assert!(server.seen(|_| true).is_empty());
    assert_has(&refusal(&["probe", "localhost:3000/mcp"]).await, "expected an http:// or https:// URL");
    assert_has(&refusal(&["probe", "--", "no-such-mcp-server"]).await, "not found on PATH");
}

#[tokio::test]
async fn a_server_that_cannot_be_reached_gives_no_report() {
    let (_socket, url) = closed_port();
    for command in ["probe", "pin"] {
        let said = refusal(&[command, &url]).await;
        assert_has(&said, "the server cannot be reached");
    }
}

#[tokio::test]
async fn a_wrong_path_does_not_pass() {
    let server = Server::healthy().await;
    let probed = probe(&[&server.origin]).await;
    assert_eq!(probed.code, 2);
    assert_has(&probed.stderr, "does the URL have the endpoint's path");
}

#[tokio::test]
async fn silence_ends_at_the_timeout_and_does_not_pass() {
    let silent = RawUpstream::start().await;
    for target in [&[&*silent.url][..], &["--", "sleep", "600"]] {
        let probed = probe(&[&["--timeout", "1s"], target].concat()).await;
        assert_ne!(probed.code, 0);
        assert_has(&probed.stderr, "no response within --timeout");
    }
}

#[tokio::test]
async fn an_endless_list_is_left_at_the_limit() {
    let server = Server::with(|seen| {
        let page = json!({"tools": [], "nextCursor": format!("after-{}", seen.message["id"])});
        seen.is("tools/list").then(|| seen.result(page))
    });
    assert_has(&refusal(&["pin", &server.await.url]).await, "goes on past 1000 pages");
}

#[tokio::test]
async fn text_from_the_server_cannot_steer_the_terminal() {
    let server = Server::with(|seen| Some(seen.error(400, -32000, "no\x1b[2J\u{202e}"))).await;
    let finished = run(&["probe", &server.url]).await;
    assert_has(&finished.stderr, "no\\u{1b}[2J");
    assert!(!(finished.stdout + &finished.stderr).contains(['\x1b', '\u{202e}']));
}
