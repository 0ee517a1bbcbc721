//! What recorders do to the traffic that they save.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

const DESCRIPTION: &str = "Addiert – 加法 für Sie.";

fn base64(bytes: impl AsRef<[u8]>) -> Value {
    json!({"encoding": "base64", "text": BASE64_STANDARD.encode(bytes)})
}

#[tokio::test]
async fn every_spelling_of_a_body_gives_the_same_tools() {
    let (plain, answer) = (listing(0, DESCRIPTION), result(1, tools(DESCRIPTION)));
    let expected = replay(std::slice::from_ref(&plain)).await;
    let compressed = gzipped(answer.to_string());
    let gzipped =
        plain.clone().header("response", "content-encoding", "gzip").header("response", "content-length", "99");
    let stream = events(std::slice::from_ref(&answer));
    let streamed =
        |text: &str| entry(0, message(1, "tools/list", json!({})), text).set("/response/content/size", stream.len());

    let spellings = [
        ("base64", plain.clone().set("/response/content", base64(answer.to_string()))),
        ("decompressed", gzipped.clone()),
        ("decompressed base64", gzipped.clone().set("/response/content", base64(answer.to_string()))),
        ("compressed", gzipped.set("/response/content", base64(compressed))),
        ("shortened by hand", plain.clone().set("/response/content/size", 9000)),
        ("HTTP/2", plain.header("request", ":authority", "mcp.example").header("response", ":status", "200")),
        ("stream", streamed(&stream)),
        ("Latin-1", streamed(&String::from_iter(stream.bytes().map(char::from)))),
        ("Windows-1252", streamed(&encoding_rs::WINDOWS_1252.decode(stream.as_bytes()).0)),
        (
            "events of an aborted stream",
            streamed("")
                .set("/response/content", json!({"size": 200}))
                .set("/response/_error", "net::ERR_ABORTED")
                .set(
                    "/_eventSourceMessages",
                    json!([{"eventName": "message", "eventId": "", "data": format!("{answer:#}")}]),
                ),
        ),
    ];
    for (spelling, entry) in spellings {
        let report = replay(&[entry]).await;
        assert_eq!((report.fired(), &report.0["skipped"]), (vec![], &json!(0)), "{spelling}");
        assert_eq!(report.fingerprint(), expected.fingerprint(), "{spelling}");
        assert_eq!(report.0["toolsets"][0]["tools"][0]["description"], DESCRIPTION, "{spelling}");
    }
}

#[tokio::test]
async fn a_body_that_was_not_saved_is_counted_and_not_judged() {
    let (json, stream) = (listing(0, "Adds."), entry(0, ping(1), events(&[result(1, json!({}))])));
    let losses = [
        ("absent", json.clone().set("/response/content", json!({"size": 120}))),
        ("of unknown size", json.clone().set("/response/content", json!({"size": -1}))),
        ("blanked", json.clone().set("/response/content/text", "")),
        ("cut at a limit", json.clone().set("/response/content/text", r#"{"jsonrpc":"2.0","id""#)),
        ("request", json.clone().set("/request/postData", json!(null))),
        ("blanked request", json.clone().set("/request/postData/text", "").set("/request/bodySize", 58)),
        ("error", json.set("/response/status", 400).set("/response/content", json!({"size": 0}))),
        ("stream cut at a limit", stream.clone().set("/response/content/text", "event: message\r\ndata: {")),
        (
            "sanitized",
            stream.set("/response/content", json!({})).set("/_eventSourceMessages", json!([{"eventId": ""}])),
        ),
    ];
    for (loss, entry) in losses {
        let report = replay(&[entry]).await;
        assert_eq!((report.fired(), &report.0["skipped"]), (vec![], &json!(1)), "{loss}");
    }
}

#[tokio::test]
async fn an_empty_stream_is_a_fault_unless_mitmproxy_saved_it() {
    let file = har(&[entry(0, ping(1), "")]);
    assert_eq!(Replayed::of(file.clone(), &[]).await.fired(), ["stream-ended-without-response"]);
    let report = Replayed::of(file.set("/log/creator/name", "mitmproxy"), &[]).await;
    assert_eq!((report.fired(), &report.0["skipped"]), (vec![], &json!(1)));
}

#[tokio::test]
async fn a_byte_that_is_not_utf8_survives_mitmproxys_escape() {
    let file = har(&[listing(0, "caf@")]).to_string().replace('@', "\\udce9");
    let found = replay_file(file, &[]).await;
    assert!(found.code == 1 && found.stdout.contains("UTF-8"), "{found:?}");
}

#[tokio::test]
async fn a_failed_entry_is_blamed_only_where_its_error_says_whose_it_is() {
    let cases = [
        (json!({"status": 0, "_error": "net::ERR_CONNECTION_REFUSED"}), Some("upstream-unreachable")),
        (json!({"status": -1, "_failureText": "net::ERR_EMPTY_RESPONSE"}), Some("upstream-unreachable")),
        (json!({"status": 0, "_error": "server closed connection", "content": {}}), Some("upstream-unreachable")),
        (json!({"status": 0, "_error": "net::ERR_CERT_DATE_INVALID"}), Some("upstream-tls-invalid")),
        (json!({"status": 0, "_error": "net::ERR_ABORTED"}), Some("client-gave-up")),
        (json!({"status": 0, "_error": "Could not connect to the server."}), Some("upstream-unreachable")),
        (json!({"status": 0, "_error": "cancelled"}), Some("client-gave-up")),
        (json!({"status": 0, "_error": "net::ERR_BLOCKED_BY_CLIENT"}), None),
        (json!({"status": 0, "_error": null}), None),
        (json!(null), None),
    ];
    for (response, rule) in cases {
        let unsent = mismatched(0).set("/request/headers", headers(&[("content-type", "application/json")]));
        assert_eq!(
            replay(&[unsent.set("/response", response.clone())]).await.fired(),
            Vec::from_iter(rule),
            "{response}"
        );
    }
    let cut = entry(0, ping(1), "").set("/response/content", json!({"size": 0}));
    let cut = cut.set("/response/_error", "net::ERR_INCOMPLETE_CHUNKED_ENCODING");
    assert_eq!(replay(&[cut]).await.fired(), ["stream-cut"]);
}

async fn saved_by(recorder: &str, entry: &Value) -> Replayed {
    Replayed::of(har(std::slice::from_ref(entry)).set("/log/creator/name", recorder), &[]).await
}

#[tokio::test]
async fn a_body_that_stops_early_is_the_servers_fault_only_if_the_recorder_marks_aborts() {
    let start = r#"{"jsonrpc":"2.0","id":1,"res"#;
    let json = entry(0, ping(1), json!({}));
    let early_ends = [
        entry(0, ping(1), ""),
        entry(0, ping(1), ": keep-alive\n\n"),
        entry(0, ping(1), format!("data: {start}")),
        json.clone().set("/response/content", json!({"size": start.len(), "text": start})),
        json.set("/response/status", 400).set("/response/content", json!({"size": 0, "text": ""})),
    ];
    for entry in early_ends {
        for recorder in ["Firefox", "A program that we do not know"] {
            let report = saved_by(recorder, &entry).await;
            assert_eq!((report.fired(), &report.0["skipped"]), (vec![], &json!(1)), "{entry}");
        }
        let marked = saved_by("WebKit Web Inspector", &entry).await;
        assert!(!marked.fired().is_empty(), "{entry}");
        let length = entry["response"]["content"]["size"].to_string();
        let measured = saved_by("Firefox", &entry.header("response", "content-length", &length)).await;
        assert_eq!(measured.fired(), marked.fired());
    }
}

#[tokio::test]
async fn what_firefox_saved_whole_is_judged() {
    let answered = saved_by("Firefox", &entry(0, ping(1), events(&[result(1, json!({}))]))).await;
    assert_eq!(answered.rule("stream-ended-without-response")["state"], "passed");
    for entry in [mismatched(0), entry(0, ping(1), events(&[result(2, json!({}))]))] {
        assert_eq!(saved_by("Firefox", &entry).await.fired(), ["response-id-mismatch"]);
    }
}

#[tokio::test]
async fn a_redirect_that_webkit_dates_in_1970_is_placed_before_the_next_request() {
    let redirect = listing(0, "Adds.").set("/startedDateTime", "1970-01-01T00:00:12.345Z").set("/time", 0);
    let redirect = redirect.set("/response", json!({"status": 307, "headers": headers(&[("Location", "/mcp/")])}));
    let report = replay(&[redirect, listing(1, "Adds.").set("/request/url", format!("{URL}/"))]).await;
    assert_eq!(report.rule("endpoint-redirects")["first_seen"], "2026-07-25T17:20:01.000Z");
}
