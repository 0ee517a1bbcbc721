//! Upgrades are tunnelled.

use tokio::io::AsyncWriteExt;

use super::rig::*;
use crate::support::*;

const UPGRADE: &str = "GET /ws HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
const SWITCHING: &str = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";

#[tokio::test]
async fn a_tunnel_carries_early_bytes_and_each_sides_close() {
    for protocol in ["auto", "http2"] {
        let (proxy, upstream) = raw(&["--upstream-protocol", protocol]).await;
        let mut client = sent(&proxy, format!("{UPGRADE}early")).await;
        let mut server = upstream.accept().await;
        let head = server.read_head().await;
        assert_has(&head, "upgrade: websocket\r\n");
        assert_has(&head, "connection: upgrade\r\n");
        server.write(format!("{SWITCHING}hello")).await;

        let head = client.read_head().await;
        assert_status(&head, 101);
        assert_has(&head, "upgrade: websocket\r\n");
        assert_eq!(client.read_through("hello").await, "hello");
        client.write(" and late").await;
        client.0.shutdown().await.unwrap();
        assert_eq!(server.read_to_close().await, "early and late");
        server.write("goodbye").await;
        drop(server);
        assert_eq!(client.read_to_close().await, "goodbye");
        proxy.metric_becomes("open_connections", &[], 0.0).await;
    }
}

#[tokio::test]
async fn after_a_declined_upgrade_the_connection_is_still_http() {
    let (proxy, upstream) = raw(&[]).await;
    let mut client = sent(&proxy, UPGRADE).await;
    let mut server = upstream.accept().await;
    server.read_head().await;
    server.write("HTTP/1.1 426 Upgrade Required\r\nContent-Length: 0\r\n\r\n").await;
    assert_status(&client.read_head().await, 426);
    client.write("not HTTP\r\n\r\n").await;
    assert_status(&client.read_to_close().await, 400);
}

#[tokio::test]
async fn an_h2c_upgrade_cannot_take_traffic_past_the_audit() {
    let (proxy, upstream) = raw(&[]).await;
    let upgrade = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk";
    let mut client = sent(&proxy, format!("GET /mcp HTTP/1.1\r\nHost: localhost\r\n{upgrade}\r\n\r\n")).await;
    let mut server = upstream.accept().await;
    let head = server.read_head().await;
    assert!(!head.contains("upgrade") && !head.contains("http2-settings"), "{head}");
    server.write(SWITCHING).await;
    assert_status(&client.read_head().await, 502);
}
