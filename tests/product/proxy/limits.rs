//! Past a connection or header limit, the refusal is quick and clear.

use super::faults::*;
use super::rig::*;
use crate::support::*;

#[tokio::test]
async fn a_connection_past_the_limit_is_told_why_until_there_is_room() {
    for hops in Hops::all().filter(|hops| hops.upstream == Http::One) {
        let mut rig = Rig::start(hops, &["--max-connections=2"]).await;
        let (mut first, second) = (rig.stream().await, rig.stream().await);
        let reply = rig.connect().await.send(post(&rig.proxy.url(), ping(1))).await;
        assert_own_error(&reply, 503, "max_connections");
        assert_eq!(reply.headers["retry-after"], "1");
        rig.proxy.has_refused("connection_limit", 1).await;
        first.assert_flows().await;
        drop(second);
        rig.proxy.metric_becomes("open_connections", &[], 1.0).await;
        rig.assert_serves().await;
    }
}

#[tokio::test]
async fn silent_connections_past_the_limit_are_closed() {
    let mut rig = Rig::start(Hops::PLAIN, &["--max-connections=1", "--header-timeout=1h"]).await;
    let mut stream = rig.stream().await;
    let mut surplus = Vec::new();
    for _ in 0..100 {
        surplus.push(Wire::connect(rig.proxy.address()).await);
    }
    rig.proxy.has_refused("connection_limit", 100).await;
    assert!(rig.proxy.metric("open_connections", &[]).await <= 65.0);
    for mut connection in surplus {
        assert_eq!(connection.read_to_close().await, "");
    }
    stream.assert_flows().await;
}

#[tokio::test]
async fn a_head_past_the_limit_gets_431() {
    for client in [Http::One, Http::Two] {
        let mut rig = Rig::start(Hops { client, ..Hops::PLAIN }, &[]).await;
        let url = rig.proxy.url();
        let padded = |size| get(&url).with("x-padding", &"x".repeat(size));
        let (received, _) = rig.exchange(padded(60_000), response(405, whole(""))).await;
        assert_eq!(received.head.headers["x-padding"].len(), 60_000);
        assert_eq!(rig.connect().await.send(padded(70_000)).await.status, 431);
        rig.proxy.has_refused("header_size", (client == Http::One).into()).await;
        assert!(rig.calls.is_empty());
    }
}

#[tokio::test]
async fn too_many_headers_get_431() {
    let (proxy, upstream) = raw(&[]).await;
    let head = |count| format!("GET / HTTP/1.1\r\n{}\r\n", "X-Many: 1\r\n".repeat(count));
    let _client = sent(&proxy, head(256)).await;
    assert_eq!(upstream.accept().await.read_head().await.matches("x-many").count(), 256);
    assert_status(&sent(&proxy, head(257)).await.read_to_close().await, 431);
    proxy.has_refused("header_size", 1).await;
}

#[tokio::test]
async fn an_idle_connection_is_closed_and_a_silent_exchange_is_not() {
    for client in [Http::One, Http::Two] {
        let mut rig = Rig::start(Hops { client, ..Hops::PLAIN }, &["--idle-timeout=500ms"]).await;
        let mut silent = rig.stream().await;
        let finished = rig.stream().await;
        drop(finished.feed);
        rig.proxy.metric_becomes("open_connections", &[], 1.0).await;
        silent.assert_flows().await;
        assert_eq!(rig.proxy.metric("connections_refused_total", &[]).await, 0.0);
    }
}

#[tokio::test]
async fn running_out_of_descriptors_spares_open_streams_and_blames_nobody() {
    let (upstream, mut calls) = Upstream::manual(Serving::default()).await;
    // By name, since a look-up needs descriptors too.
    let url = upstream.url.replace("127.0.0.1", "localhost");
    let mut proxy = Proxy::spawn(short_of_descriptors().args(["--threads=1", "--upstream", &url])).await;
    let connect = async || Connection::open(proxy.address(), Http::One).await;
    let (mut accepted, mut stream) = (connect().await, Stream::open(connect().await, &proxy.url(), &mut calls).await);
    let mut crowd = Vec::new();
    for _ in 0..80 {
        crowd.push(Wire::connect(proxy.address()).await);
    }
    proxy.process.says("cannot accept connections").await;
    stream.assert_flows().await;
    // Until the first look-up has expired.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_own_error(&accepted.send(post(&proxy.url(), ping(1))).await, 503, "Too many open files");

    drop((crowd, accepted));
    proxy.metric_becomes("open_connections", &[], 1.0).await;
    Stream::open(connect().await, &proxy.url(), &mut calls).await.assert_flows().await;
    assert!(proxy.metric("connections_refused_total", &[("reason", "descriptors")]).await >= 2.0);
    drop(stream);
    assert_eq!(proxy.stop().await.stdout, "");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_stalled_body_holds_about_a_megabyte_with_the_kernels_buffers() {
    const LENGTH: &str = "Content-Length: 1000000000\r\n\r\n";
    const RUN_UP: usize = 32 << 20;
    let (proxy, upstream) = raw(&[]).await;
    for is_upload in [false, true] {
        let request = format!("PUT /file HTTP/1.1\r\nHost: localhost\r\n{}", if is_upload { LENGTH } else { "\r\n" });
        let (client, mut server) = (sent(&proxy, request).await, upstream.accept().await);
        server.read_head().await;
        if !is_upload {
            server.write(format!("HTTP/1.1 200 OK\r\n{LENGTH}")).await;
        }
        let (mut writer, mut reader) = if is_upload { (client, server) } else { (server, client) };
        socket2::SockRef::from(&writer.0).set_send_buffer_size(128 << 10).unwrap();
        socket2::SockRef::from(&reader.0).set_recv_buffer_size(128 << 10).unwrap();
        // Buffers grow only while data flows.
        tokio::join!(writer.write(vec![b'x'; RUN_UP]), reader.skip(RUN_UP));
        let held = writer.fill().await;
        assert!(held < 3 << 19, "{held} bytes, of which the test's own sockets hold up to a third");
    }
}
