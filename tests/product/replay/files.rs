//! The file, the servers in it and the command's options.

use super::*;

#[tokio::test]
async fn the_exit_code_and_the_formats_are_those_of_report() {
    assert_eq!(replay_file(har(&[listing(0, "Adds.")]).to_string(), &[]).await.code, 0);
    for format in ["text", "json", "markdown", "junit", "sarif"] {
        let found = replay_file(har(&[mismatched(0)]).to_string(), &["--format", format]).await;
        assert!(found.code == 1 && found.stdout.contains("response-id-mismatch"), "{found:?}");
    }
}

#[tokio::test]
async fn however_the_file_was_saved_the_report_is_the_same() {
    let clean = har(&[mismatched(0), listing(1, "加法")]);
    let (text, folder) = (format!("{clean:#}"), Folder::new());
    let expected = replay_file(&text, &[]).await.stdout;
    let saved: [Vec<u8>; 4] = [
        text.replace("T17:20", " 17:20").into(),
        text.replace("\"POST\"", "\"post\"").into(),
        text.replace("T17:20:00Z", "T19:20:00.000000+02:00").replace("T17:20:01Z", "T12:20:01.0-05:00").into(),
        har(&[listing(1, "加法"), mismatched(0)]).to_string().into(),
    ];
    assert!(text.contains("T17:20:00Z"));
    for content in saved.into_iter().chain(readable_forms(&text)) {
        assert_eq!(replay_file(content, &[]).await.stdout, expected);
    }
    let stdin = std::fs::File::open(folder.write("piped", text)).unwrap();
    assert_eq!(Running::spawn(lookout(&["replay", "-"]).stdin(stdin)).finish().await.stdout, expected);
}

#[tokio::test]
async fn a_file_that_cannot_be_audited_gets_its_cause() {
    let with = |path: &str, value: Value| har(&[mismatched(0).set(path, value)]).to_string().into_bytes();
    let unrelated =
        entry(0, message(1, "eth_chainId", json!([])), result(1, json!("0x1"))).set("/request/headers", json!([]));
    let cases: [(Vec<u8>, &str); 13] = [
        (b"".into(), "it is empty"),
        (b"\x1f\x8b\x08".into(), "gunzip"),
        (b"PK\x03\x04".into(), "ZIP"),
        (b"2870:9:websocket;0:~".into(), "hardump"),
        (b"<!doctype html>".into(), "HTML"),
        (b"curl https://mcp.example".into(), "not JSON"),
        (b"{\"openapi\": \"3.1\"}".into(), "missing field `log`"),
        (har(&[mismatched(0)]).to_string()[..200].into(), "cut short"),
        (har(&[]).to_string().into(), "no HTTP request"),
        (har(&[unrelated]).to_string().into(), "recognisably MCP"),
        (with("/startedDateTime", json!("hunter2")), "startedDateTime"),
        (with("/request/headers", json!("Authorization: hunter2")), "expected a sequence at line 1"),
        (with("/response/content", json!({"encoding": "base64", "text": "{hunter2}"})), "base64"),
    ];
    for (content, cause) in cases {
        let failed = replay_file(content, &[]).await;
        assert!(
            failed.code == 2 && failed.stderr.contains(cause) && failed.stderr.contains("session.har"),
            "{failed:?}"
        );
        assert!(!failed.stderr.contains("hunter2"), "{failed:?}");
    }
}

#[tokio::test]
async fn unrelated_entries_change_nothing() {
    let other = |url: &str| {
        let entry = entry(0, message(1, "eth_chainId", json!([])), json!({"broken": true}));
        entry.set("/request/url", url).set("/request/headers", json!([]))
    };
    let entries = [
        other("https://mcp.example/api/rpc"),
        other("https://wallet.example/mcp"),
        other("https://mcp.example/app.js").set("/request/method", "GET").set("/response/content", json!({})),
        other("https://mcp.example:443/").set("/request/method", "CONNECT"),
        other("data:image/png;base64,AAAA"),
        other("wss://mcp.example/mcp"),
        other("not a URL"),
        listing(1, "Adds."),
    ];
    assert_eq!(replay(&entries).await.0, replay(&entries[7..]).await.0);
}

fn damages(entry: Value) -> [Value; 7] {
    [
        entry.clone().set("/request/method", "POST."),
        entry.clone().set("/startedDateTime", ""),
        entry.clone().set("/startedDateTime", json!(null)),
        entry.clone().set("/time", "12"),
        entry.clone().set("/request/headers", json!({"accept": "*/*"})),
        entry.clone().set("/response/status", "OK"),
        entry.set("/response/content", json!({"text": {"type": "longString"}})),
    ]
}

#[tokio::test]
async fn damage_to_unrelated_entries_changes_nothing() {
    let image = entry(0, json!(null), json!("caf@")).set("/request/url", "https://mcp.example/logo.png");
    let image = image.set("/request/method", "GET").set("/request/headers", json!([]));
    let entries = [&damages(image)[..], &[json!(null), json!({}), json!(7), mismatched(1)]].concat();
    let file = har(&entries).to_string().into_bytes();
    let with_stray_bytes = Vec::from_iter(file.into_iter().map(|byte| if byte == b'@' { 0xe9 } else { byte }));
    let found = replay_file(with_stray_bytes, &[]).await;
    let expected = replay_file(har(&[mismatched(1)]).to_string(), &[]).await;
    assert_eq!((found.code, found.stdout, found.stderr.as_str()), (1, expected.stdout, ""));
}

#[tokio::test]
async fn a_damaged_mcp_entry_is_named_and_counted() {
    for damaged in damages(listing(0, "Adds.")) {
        for url in [URL, "https://other.example/mcp"] {
            let file = har(&[mismatched(1), damaged.clone().set("/request/url", url)]);
            let found = replay_file(file.to_string(), &[]).await;
            assert_eq!(found.code, 1, "{found:?}");
            assert_has(&found.stderr, "cannot be read: 1; the first is entry 2: ");
            assert_has(&found.stdout, "1 message could not be audited");
        }
    }
}

#[tokio::test]
async fn an_mcp_entry_whose_url_was_blanked_out_is_named() {
    let file = har(&[mismatched(1), listing(0, "Adds.").set("/request/url", "[removed]")]);
    let found = replay_file(file.to_string(), &[]).await;
    assert_has(&found.stderr, "entry 2: `url` is not a URL");
    assert_has(&found.stdout, "1 message could not be audited");
}

#[tokio::test]
async fn nothing_is_concluded_from_the_absence_of_a_damaged_entry() {
    let in_session = |entry: Value| entry.header("request", "mcp-session-id", SESSION);
    let unanswered = in_session(entry(0, ping(1), ": keep-alive\n\n").set("/time", 2000));
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    let undated = in_session(entry(1, cancel, json!(null))).set("/startedDateTime", "");

    assert_eq!(replay(std::slice::from_ref(&unanswered)).await.fired(), ["stream-ended-without-response"]);
    assert_eq!(replay(&[unanswered, undated]).await.fired(), [""; 0]);
}

#[tokio::test]
async fn each_endpoint_is_judged_apart() {
    let elsewhere = |url: &str| listing(1, "Other.").set("/request/url", url);
    let file =
        har(&[listing(0, "Adds."), elsewhere("https://mcp.example/v2/mcp"), elsewhere("http://b.example:81/mcp")]);
    let names = |report: &Replayed| {
        let mut names = Vec::from_iter(report.checks().map(|check| check["upstream"].as_str().unwrap().to_owned()));
        names.dedup();
        names.sort();
        names
    };
    let all = Replayed::of(file.clone(), &[]).await;
    assert_eq!(names(&all), ["b.example:81", "https://mcp.example/mcp", "https://mcp.example/v2/mcp"]);
    assert!(all.fired().is_empty());
    assert_eq!(names(&Replayed::of(file.clone(), &["--url", URL]).await), ["mcp.example"]);

    let absent = replay_file(file.to_string(), &["--url", "https://mcp.example/mpc"]).await;
    assert!(absent.code == 2 && absent.stderr.contains("http://b.example:81/mcp"), "{absent:?}");
    let ambiguous = replay_file(file.to_string(), &["--public-url", URL]).await;
    assert!(ambiguous.code == 2 && ambiguous.stderr.contains("--url"), "{ambiguous:?}");
}

#[tokio::test]
async fn discovery_documents_beside_the_endpoint_are_audited() {
    let document = entry(0, json!(null), json!({"resource": URL})).set("/request/method", "GET");
    let document = document.set("/request/url", "https://mcp.example/.well-known/oauth-protected-resource/mcp");
    let document = document.set("/request/headers", headers(&[("mcp-protocol-version", "2025-06-18")]));
    let elsewhere = document.clone().set("/request/url", "https://login.example/metadata.json");
    let report = replay(&[document, elsewhere, listing(1, "Adds.")]).await;
    assert_eq!(report.fired(), ["auth-metadata-invalid"]);
    assert!(report.checks().all(|check| check["upstream"] == "mcp.example"));
}

#[tokio::test]
async fn a_pin_is_compared() {
    let folder = Folder::new();
    let pin = folder.write("pin.json", tools("Adds.").set("/version", 1).to_string());
    for (description, fired) in [("Adds.", &[][..]), ("Subtracts.", &["toolset-differs-from-pin"])] {
        let report = Replayed::of(har(&[listing(0, description)]), &["--pin", &pin]).await;
        assert_eq!(report.fired(), fired);
        assert_eq!(report.rule("toolset-differs-from-pin")["evaluated"], 1);
    }
}

#[tokio::test]
async fn credentials_in_the_file_stay_there() {
    let token = "kq83hfz0Lm4Tx9Wb27Vc";
    let echo = entry(0, ping(1), result(1, json!({"_meta": {"seen": token}})));
    let echo = echo.header("request", "Authorization", &format!("Bearer {token}"));
    let file = har(&[echo.set("/request/url", format!("https://me:{token}@mcp.example/mcp?access_token={token}"))]);
    let report = Replayed::of(file, &[]).await;
    assert_eq!(report.fired(), ["token-in-url", "token-echoed"]);
    assert!(!report.0.to_string().contains(token));
}
