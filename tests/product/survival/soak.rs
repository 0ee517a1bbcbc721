//! Twenty minutes of mixed traffic, healthy and not.

use std::time::{Duration, Instant};

use http::{Request, Response};
use hyper::body::Incoming;
use serde_json::{Value, json};

use super::*;

const LENGTH: Duration = Duration::from_secs(20 * 60);
const PAUSE: Duration = Duration::from_millis(200);
/// The tools that the server has. Each behaves as its name says.
const TOOLS: [&str; 7] = ["plain", "large", "failing", "throttled", "streaming", "cut", "endless"];

async fn serve(request: Request<Incoming>) -> Response<Body> {
    let request = read_json(request).await;
    let reply = |result: Value| json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    let text = |bytes| reply(json!({"content": [{"type": "text", "text": "x".repeat(bytes)}]}));
    match request["params"]["name"].as_str() {
        None if request["method"] == "initialize" => {
            let server = json!({"name": "s", "version": "1"});
            json_response(reply(
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server}),
            ))
            .with("mcp-session-id", &format!("5f1c9b7e22d04a6f{}e83a", request["id"]))
        }
        None => json_response(reply(
            json!({"tools": TOOLS.map(|name| json!({"name": name, "inputSchema": {"type": "object"}}))}),
        )),
        Some("plain") => json_response(text(100)),
        Some("large") => {
            json_response(text(0).to_string().replace(r#""text":"""#, &format!(r#""text":"{}""#, "x".repeat(400_000))))
        }
        Some("failing") => response(500, whole("Traceback (most recent call last)")),
        Some("throttled") => response(429, whole("")),
        Some(tool) => {
            let ((feed, response), tool, result) = (event_stream(), tool.to_owned(), text(100));
            tokio::spawn(async move {
                feed.send(": working\n\n").await;
                tokio::time::sleep(Duration::from_millis(10)).await;
                match &*tool {
                    "streaming" => drop(feed.send(format!("data: {result}\n\n")).await),
                    "cut" => feed.cut().await,
                    _ => feed.reader_gone().await,
                }
            });
            response
        }
    }
}

/// A new connection and session, a list, and a call of every tool. Returns the number of exchanges.
async fn visit(proxy: &Proxy, visit: usize) -> usize {
    let client =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "soak", "version": "1"}});
    let calls = TOOLS.map(|name| ("tools/call", json!({"name": name})));
    let mut connection = Connection::open(proxy.address(), Http::Two).await;
    for (step, (method, params)) in [("initialize", client), ("tools/list", json!({}))].iter().chain(&calls).enumerate()
    {
        let message = json!({"jsonrpc": "2.0", "id": visit + step, "method": method, "params": params});
        let mut request =
            post(&proxy.url(), message).with("authorization", &format!("Bearer token-{:05}", visit % 500));
        if step > 0 {
            request = request.with("mcp-session-id", &format!("5f1c9b7e22d04a6f{visit}e83a"));
        }
        let response = connection.start(request).await;
        if params["name"] != "endless" {
            let body = async { http_body_util::BodyExt::collect(response?.into_body()).await }.await;
            assert_eq!(body.is_err(), params["name"] == "cut");
        }
    }
    2 + calls.len()
}

#[tokio::test]
#[ignore = "long"]
async fn memory_stays_flat_and_every_exchange_is_counted() {
    let upstream = Upstream::start(serve).await;
    let proxy = start(&upstream.url).await;
    let (began, mut sent, mut quarters) = (Instant::now(), 0, Vec::new());
    for quarter in 1..=4 {
        while began.elapsed() < LENGTH * quarter / 4 {
            sent += visit(&proxy, sent).await;
            tokio::time::sleep(PAUSE).await;
        }
        quarters.push(memory(&proxy, "VmRSS") / MEGABYTE);
    }
    println!("{sent} exchanges; MB after each quarter: {quarters:?}");
    // Each session is remembered for a day.
    assert!(quarters[3] <= quarters[0] + 8);
    proxy.metric_becomes("open_streams", &[], 0.0).await;
    assert_survived(proxy, sent).await;
}
