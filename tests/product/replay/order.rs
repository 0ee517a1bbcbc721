//! Time and order.

use super::*;

fn slow_call(id: u32) -> (Value, Vec<Value>) {
    let progress = |step: u32| json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": id, "progress": step}});
    let call = message(id, "tools/call", json!({"name": "slow", "_meta": {"progressToken": id}}));
    (call, vec![progress(1), progress(2), result(id, json!({"content": []}))])
}

fn stream(url: &str, text: String, milliseconds: u32) -> Value {
    let entry = entry(0, json!(null), text).set("/request/method", "GET").set("/request/url", url);
    entry.set("/time", milliseconds).set("/request/headers", headers(&[("accept", "text/event-stream")]))
}

#[tokio::test]
async fn a_body_that_was_saved_whole_says_nothing_about_its_timing() {
    let (call, answers) = slow_call(1);
    let slow = entry(0, call, events(&answers)).set("/time", 200_000).set("/timings/wait", 900);
    let report = replay(&[slow]).await;
    assert_eq!(report.fired(), [""; 0]);
    for rule in ["sse-buffered", "stream-left-open", "stream-silent"] {
        assert_eq!(report.rule(rule)["state"], "not_checked", "{rule}");
    }
    assert!(report.rule("sse-buffered")["reason"].as_str().unwrap().contains("recording"));
}

#[tokio::test]
async fn overlapping_requests_overlap_again() {
    let call = |second| entry(second, ping(1), result(1, json!({}))).header("request", "mcp-session-id", SESSION);
    assert_eq!(replay(&[call(0), call(1)]).await.fired(), [""; 0]);
    let slow = call(0).set("/time", 2000).set("/timings/wait", 1990);
    assert_eq!(replay(&[slow, call(1)]).await.fired(), ["request-id-reused"]);
}

#[tokio::test]
async fn the_checklist_covers_a_recording_of_any_length() {
    let report = replay(&[mismatched(0), listing(3 * 24 * 3600, "Adds.")]).await;
    assert_eq!(report.rule("response-id-mismatch")["state"], "failed");
}

#[tokio::test]
async fn a_wait_counts_only_while_the_recording_runs() {
    let page = entry(0, message(1, "tools/list", json!({})), result(1, tools("Adds.").set("/nextCursor", "2")));
    let later = |second| entry(second, ping(2), result(2, json!({})));
    assert_eq!(replay(&[page.clone(), later(5)]).await.fired(), [""; 0]);
    assert_eq!(replay(&[page, later(45)]).await.fired(), ["pagination-abandoned"]);
}

#[tokio::test]
async fn the_old_transports_answers_follow_their_requests() {
    let (call, mut answers) = slow_call(2);
    answers.insert(0, result(1, tools("")));
    let text = format!("event: endpoint\ndata: /messages/?session_id={SESSION}\n\n{}", events(&answers));
    let post = |second, request| {
        let entry =
            entry(second, request, "").set("/response", json!({"status": 202, "content": {"text": "Accepted"}}));
        entry.set("/request/url", format!("https://mcp.example/messages/?session_id={SESSION}"))
    };
    let listed = message(1, "tools/list", json!({}));
    // The second stream was still open when the file was saved.
    for milliseconds in [9000, 20] {
        let opened = stream("https://mcp.example/sse", text.clone(), milliseconds);
        let report = replay(&[opened, post(1, listed.clone()), post(2, call.clone())]).await;
        assert_eq!(report.fired(), ["deprecated-transport", "tool-description-missing"]);
        assert!(report.checks().all(|check| check["upstream"] == "mcp.example"));
    }
    let twice = format!("{text}{}", events(&answers[1..]));
    let report = replay(&[
        stream("https://mcp.example/sse", twice, 9000),
        post(1, listed),
        post(2, call.clone()),
        post(3, call.clone()),
    ])
    .await;
    assert_eq!(report.fired(), ["deprecated-transport", "tool-description-missing"], "an id and a token used again");

    let unread = stream("https://mcp.example/sse", text, 9000).set("/response/content", json!({}));
    let report = replay(&[unread, post(1, call)]).await;
    assert!(report.fired().iter().all(|rule| *rule == "deprecated-transport"), "{:?}", report.fired());
}

#[tokio::test]
async fn progress_on_a_get_stream_waits_for_its_call() {
    let (call, answers) = slow_call(7);
    let entries = [stream(URL, events(&answers[..2]), 9000), entry(3, call, answers[2].clone())];
    let report = replay(&entries.map(|entry| entry.header("request", "mcp-session-id", SESSION))).await;
    assert_eq!((report.fired(), &report.rule("progress-invalid")["state"]), (vec![], &json!("passed")));
}

#[tokio::test]
async fn a_pages_own_stream_does_not_claim_the_endpoint() {
    let unrelated = stream("https://mcp.example/reload", String::new(), 9000).set("/response/content", json!({}));
    let notice = entry(1, json!({"jsonrpc": "2.0", "method": "notifications/initialized"}), "");
    let notice = notice.set("/response", json!({"status": 202})).set("/request/url", format!("{URL}?tenant=a"));
    let report = Replayed::of(har(&[unrelated, notice]), &["--url", URL]).await;
    assert_eq!((report.fired(), &report.0["skipped"]), (vec![], &json!(0)));
}
