//! Clients that trickle, stall or flood. Each time an open stream keeps flowing.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::faults::*;
use super::rig::*;
use crate::support::*;

/// Long enough for a healthy client on a busy machine.
const HEADER_TIMEOUT: &str = "--header-timeout=3s";

#[tokio::test]
async fn trickled_headers_end_at_the_header_timeout() {
    let mut rig = Rig::start(Hops::PLAIN, &[HEADER_TIMEOUT]).await;
    let mut stream = rig.stream().await;
    let mut silent = Wire::connect(rig.proxy.address()).await;
    let mut trickling = sent(&rig.proxy, GET).await;
    rig.calls.next().await.1.send(response(204, whole("")));
    trickling.read_head().await;
    trickling.write("GET / HTTP/1.1\r\nX-Slow: ").await;
    until("the proxy to hang up", async || trickling.0.write_all(b"x").await.is_err()).await;
    assert_eq!(silent.read_to_close().await, "");
    rig.proxy.has_refused("header_timeout", 2).await;
    stream.assert_flows().await;
}

#[tokio::test]
async fn an_unfinished_tls_handshake_ends_at_the_header_timeout() {
    let mut rig = Rig::start(Hops { tls: true, ..Hops::PLAIN }, &[HEADER_TIMEOUT]).await;
    let mut stalled = sent(&rig.proxy, b"\x16\x03\x01\x02\x00\x01").await;
    let mut stream = rig.stream().await;
    assert_eq!(stalled.read_to_close().await, "");
    rig.proxy.has_refused("header_timeout", 1).await;
    stream.assert_flows().await;
}

/// Feeds comments until the proxy takes no more, and returns how many bytes that took.
async fn fill(feed: &Feed) -> usize {
    let comment = Bytes::from(format!(":{}\n", "x".repeat(16 << 10)));
    let mut total = 0;
    while tokio::time::timeout(Duration::from_millis(700), feed.send(comment.clone())).await.is_ok() {
        total += comment.len();
        assert!(total < 128 << 20, "the proxy buffers without bound");
    }
    total
}

#[tokio::test]
async fn a_client_that_stops_reading_slows_only_its_own_stream() {
    for hops in Hops::all().filter(|hops| !hops.tls) {
        let mut rig = Rig::start(hops, &["--threads=1"]).await;
        let (stalled, mut other) = (rig.stream().await, rig.stream().await);
        let total = fill(&stalled.feed).await;
        other.assert_flows().await;
        rig.assert_serves().await;
        drop(stalled.feed);
        assert_eq!(within("the rest", stalled.body.collect()).await.unwrap().to_bytes().len(), total);
    }
}

#[tokio::test]
async fn a_slow_reader_is_not_taken_for_a_buffering_server() {
    for client in [Http::One, Http::Two] {
        let mut rig = Rig::start(Hops { client, ..Hops::PLAIN }, &[]).await;
        let params = json!({"name": "work", "_meta": {"progressToken": 1}});
        let call = post(&rig.proxy.url(), json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}));
        let (mut connection, (feed, events)) = (rig.connect().await, event_stream());
        let serve = async {
            let (request, answer) = rig.calls.next().await;
            read_json(request).await;
            answer.send(events);
        };
        let ((), response) = tokio::join!(serve, connection.start(call));
        fill(&feed).await;
        let finish = async move {
            for progress in 1..=3 {
                let params = json!({"progressToken": 1, "progress": progress});
                let event = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
                feed.send(format!("data: {event}\n\n")).await;
            }
            feed.send("data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"content\":[]}}\n\n").await;
        };
        tokio::join!(finish, Reply::read(response.unwrap()));
        assert_eq!(rig.proxy.stop().await.stdout, "");
    }
}

#[tokio::test]
async fn a_flood_of_reset_http2_streams_loses_its_connection() {
    let mut rig = Rig::start(Hops::PLAIN, &["--threads=1"]).await;
    let mut stream = rig.stream().await;
    sent(&rig.proxy, reset_flood(0)).await.read_to_close().await;
    rig.proxy.has_refused("flood", 1).await;
    stream.assert_flows().await;
    assert!(rig.upstream.connections() < 100);
}
