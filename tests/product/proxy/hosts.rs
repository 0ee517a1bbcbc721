//! The Host policy.

use super::rig::*;
use crate::support::*;

#[tokio::test]
async fn an_http_upstream_sees_the_clients_host_and_redirects_as_it_likes() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    let location = format!("{}/", rig.upstream.url);
    let redirect = response(307, whole("")).with("location", &location);
    let (received, reply) = rig.exchange(get("http://foreign.test/mcp"), redirect).await;
    assert_eq!(received.head.headers["host"], "foreign.test");
    assert_eq!(reply.headers["location"], location);
    assert!(rig.calls.is_empty(), "the redirect was followed");
}

#[tokio::test]
async fn an_https_upstream_sees_its_own_name_and_its_redirects_are_mapped_back() {
    let mut rig = Rig::start(Hops { tls: true, ..Hops::PLAIN }, &[]).await;
    let redirect = response(307, whole("")).with("location", &format!("{}/?a=%7e", rig.upstream.url));
    let (received, reply) = rig.exchange(get("https://localhost:8443/mcp"), redirect).await;
    assert_eq!(received.head.headers["host"], rig.upstream.address.to_string());
    assert_eq!(received.head.headers["x-forwarded-host"], "localhost:8443");
    assert_eq!(reply.headers["location"], "https://localhost:8443/mcp/?a=%7e");
}

#[tokio::test]
async fn the_proxy_guards_against_rebinding_when_the_upstream_cannot() {
    for client in [Http::One, Http::Two] {
        let flags = ["--host-header=upstream", "--public-url=https://mcp.example.test/mcp"];
        let mut rig = Rig::start(Hops { client, ..Hops::PLAIN }, &flags).await;
        for host in ["foreign.test", "localhost.foreign.test", "127.0.0.1.foreign.test"] {
            assert_own_error(&rig.connect().await.send(get(&format!("http://{host}/mcp"))).await, 403, "DNS rebinding");
        }
        assert!(rig.calls.is_empty());
        rig.proxy.has_refused("host", 3).await;
        for host in ["LOCALHOST:1", "[::1]:1", "127.0.0.1", "mcp.example.test"] {
            let (_, reply) = rig.exchange(get(&format!("http://{host}/health")), response(204, whole(""))).await;
            assert_eq!(reply.status, 204);
        }
    }
}

#[tokio::test]
async fn a_redirect_is_mapped_to_the_public_url_behind_a_tls_terminator() {
    let mut rig =
        Rig::start(Hops::PLAIN, &["--host-header=upstream", "--public-url=https://mcp.example.test/mcp"]).await;
    let redirect = response(307, whole("")).with("location", &format!("{}/", rig.upstream.url));
    let (_, reply) = rig.exchange(get("http://mcp.example.test/mcp"), redirect).await;
    assert_eq!(reply.headers["location"], "https://mcp.example.test/mcp/");
}

#[tokio::test]
async fn no_target_host_or_connect_leads_anywhere_but_the_upstream() {
    let (mut rig, decoy) = (Rig::start(Hops::PLAIN, &[]).await, Upstream::start(pong).await);
    let other = decoy.address;
    for (head, target) in [
        (format!("GET http://{other}/x?y HTTP/1.1\r\nHost: localhost"), "/x?y".to_owned()),
        (format!("GET http://{other} HTTP/1.1\r\nHost: localhost"), "/".to_owned()),
        (format!("GET //{other}/x HTTP/1.1\r\nHost: {other}"), format!("//{other}/x")),
        (format!("OPTIONS * HTTP/1.1\r\nHost: {other}"), "*".to_owned()),
    ] {
        let _client = sent(&rig.proxy, format!("{head}\r\n\r\n")).await;
        assert_eq!(rig.calls.next().await.0.uri().to_string(), target);
    }
    for (head, status) in [
        (format!("CONNECT {other} HTTP/1.1\r\nHost: {other}"), 405),
        (format!("GET / HTTP/1.1\r\nHost: localhost\r\nHost: {other}"), 400),
        (format!("GET / HTTP/1.1\r\nHost: localhost@{other}"), 400),
    ] {
        assert_status(&sent(&rig.proxy, format!("{head}\r\n\r\n")).await.read_to_close().await, status);
    }
    assert!(rig.calls.is_empty());
    assert_eq!(decoy.connections(), 0);
}
