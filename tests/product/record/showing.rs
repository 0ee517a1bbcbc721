//! `show` in each of its formats.

use super::*;

#[tokio::test]
async fn a_violation_leads_to_its_call_its_field_and_its_session() {
    let server = shop(9).await;
    let proxy = Proxy::start(&server.url, &[]).await;
    proxy.process.says(&format!("listening on {} ->", proxy.url())).await;
    proxy.process.says("the redacted headers and bodies (up to 32 KiB) of those that fail or draw a violation").await;
    connect(&proxy).await;
    stock(&proxy, 2, json!({"amount": 500, "note": "\u{1b}[2J\u{202e}"})).await;
    let violation = proxy.violation("invalid-arguments-accepted").await;
    assert_eq!(violation["field"], "/request/body/params/arguments/amount");
    calls_become(&proxy.admin_url(""), &[], 3).await;

    let text = show(&violation["call"], &proxy.admin_url(""), "text").await;
    for part in ["tools/call stock", "acme 2.1", "authorization: Bearer [redacted]", "\"amount\": 500", "12 in stock"] {
        assert_has(&text, part);
    }
    assert_has(text.split_once("Before it, in its session").unwrap().1, "initialize");
    assert!(!text.contains(['\u{1b}', '\u{202e}']) && !text.contains(TOKEN) && !text.contains(SESSION));

    let folder = Folder::new();
    let har = folder.write("call.har", show(&violation["call"], &proxy.admin_url(""), "har").await);
    let report = parsed(&run(&["replay", &har, "--format", "json"]).await.stdout);
    let rules = report["checks"].as_array().unwrap().iter().flat_map(|check| check["rules"].as_array().unwrap());
    let fired = rules.filter(|rule| rule["violations"] != 0).map(|rule| (&rule["rule"], &rule["examples"][0]["field"]));
    assert_eq!(Vec::from_iter(fired), [(&violation["rule"], &violation["field"])]);
}

#[tokio::test]
async fn the_curl_command_opens_a_session_and_meets_the_same_failure() {
    let (server, folder) = (shop(9).await, Folder::new());
    let proxy = Proxy::start(&server.url, &[]).await;
    connect(&proxy).await;
    let hostile = format!("'; touch {0}; $(touch {0}) `touch {0}`\n", folder.path("harm"));
    stock(&proxy, 2, json!({"item": "lost", "note": hostile})).await;
    let failed = calls_become(&proxy.admin_url(""), &["--failed"], 1).await;

    let script = show(&failed[0]["id"], &proxy.admin_url(""), "curl").await;
    assert_has(&script, "Set MCP_LOOKOUT_TOKEN first");
    let mut shell = captured("sh");
    shell.args(["-c", &script]).env("MCP_LOOKOUT_TOKEN", TOKEN).env("no_proxy", "*");
    assert_has(&Running::spawn(&mut shell).finish().await.stdout, "KeyError: 'warehouse_id'");
    assert!(!std::path::Path::new(&folder.path("harm")).exists());
}

#[tokio::test]
async fn capture_decides_whose_bodies_are_kept_and_a_team_masks_more_without_an_alarm() {
    let server = shop(9).await;
    for (capture, kept) in [("off", [false, false]), ("failures", [false, true]), ("all", [true, true])] {
        let flags = ["--capture", capture, "--mask-fields", "street", "--mask-patterns", r"\w+@[\w.]+"];
        let proxy = Proxy::start(&server.url, &flags).await;
        connect(&proxy).await;
        for (id, item) in [(2, "lamp"), (3, "lost")] {
            stock(&proxy, id, json!({"item": item, "street": "Elm Row", "note": "for buyer@example.test"})).await;
        }
        let source = proxy.admin_url("");
        for (call, is_kept) in calls_become(&source, &["--tool", "stock"], 2).await.iter().zip(kept) {
            let shown = show(&call["id"], &source, "json").await;
            assert_eq!((&call["rules"], shown.contains("for [redacted]")), (&json!([]), is_kept), "{capture}: {shown}");
            assert!(!shown.contains("Elm") && !shown.contains("buyer@"), "{shown}");
            let curl = run(&["show", call["id"].as_str().unwrap(), &source, "--format", "curl"]).await;
            assert_eq!(curl.stderr.contains("--capture all keeps"), !is_kept);
        }
    }
}

#[tokio::test]
async fn stdio_and_probe_record_too() {
    let (server, folder) = (shop(9).await, Folder::new());
    let (probed, wrapped) = (folder.path("probe"), folder.path("stdio"));
    run(&["probe", &server.url, "--data-dir", &probed]).await;
    let refused = calls(&probed, &["--failed"]).await;
    assert_has(&show(&refused[0]["id"], &probed, "text").await, "Not on the guest list");

    let answer = r#"read line; echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"Out of ink"}}'"#;
    let input = std::fs::File::open(folder.write("input", format!("{}\n", ping(1)))).unwrap();
    Running::spawn(lookout(&["stdio", "--data-dir", &wrapped, "--", "sh", "-c", answer]).stdin(input)).finish().await;
    let failed = calls(&wrapped, &["--failed"]).await;
    let shown = show(&failed[0]["id"], &wrapped, "text").await;
    assert_has(&shown, "\"method\": \"ping\"");
    assert_has(&shown, "\"message\": \"Out of ink\"");
}
