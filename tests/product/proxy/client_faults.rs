//! Clients that trickle, stall, vanish or flood. Each time an open stream keeps flowing.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use serde_json::json;
use tokio::io::AsyncWriteExt;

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

fn http2_frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

#[tokio::test]
async fn a_flood_of_reset_http2_streams_loses_its_connection() {
    const HEADERS: u8 = 1;
    const RESET: u8 = 3;
    const SETTINGS: u8 = 4;
    const COMPLETE: u8 = 5;
    const GET_ROOT: &[u8] = b"\x82\x86\x84\x01\x09localhost";
    const CANCEL: &[u8] = &[0, 0, 0, 8];

    let mut rig = Rig::start(Hops::PLAIN, &["--threads=1"]).await;
    let mut stream = rig.stream().await;
    let mut flood = [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec(), http2_frame(SETTINGS, 0, 0, &[])].concat();
    for id in (1..2000).step_by(2) {
        flood.extend([http2_frame(HEADERS, COMPLETE, id, GET_ROOT), http2_frame(RESET, 0, id, CANCEL)].concat());
    }
    sent(&rig.proxy, flood).await.read_to_close().await;
    rig.proxy.has_refused("flood", 1).await;
    stream.assert_flows().await;
    assert!(rig.upstream.connections() < 100);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn vanishing_clients_leave_no_descriptor_or_memory_behind() {
    let mut rig = Rig::start(Hops::PLAIN, &["--threads=1"]).await;
    let mut stream = rig.stream().await;
    let descriptors = rig.proxy.metric("process_open_fds", &[]).await;
    let mut resident = Vec::new();
    for _ in 0..6 {
        let mut abandoned = Vec::new();
        for _ in 0..50 {
            let partial = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90000\r\n\r\n[".to_owned();
            abandoned.push((sent(&rig.proxy, partial + &" ".repeat(60_000)).await, rig.calls.next().await));
            sent(&rig.proxy, "GET /mcp HT").await.reset();
            let streaming = rig.stream().await;
            streaming.feed.send(format!("data: {}", "x".repeat(60_000))).await;
        }
        let _upstream_still_waits: Vec<_> =
            abandoned.into_iter().map(|(client, call)| (client.reset(), call)).collect();
        until("descriptors to be closed", async || rig.proxy.metric("process_open_fds", &[]).await <= descriptors)
            .await;
        resident.push(rig.proxy.metric("process_resident_memory_bytes", &[]).await);
    }
    // Each round that kept its buffers would add more than this.
    assert!(resident[5] - resident[2] < 3.0 * 5e6, "{resident:?}");
    stream.assert_flows().await;
}
