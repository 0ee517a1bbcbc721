//! Who may use the admin port, and that nobody can crowd it.

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::BodyExt;

use super::rig::*;
use crate::support::*;

const TOKEN: &str = "0123456789abcdef";
const OPEN: [&str; 3] = ["/metrics", "/healthz", "/readyz"];
const GUARDED: [&str; 3] = ["/", "/api/report", "/api/violations"];

/// Asserts the status of the guarded routes for a request with this header, and that the others stay open.
async fn assert_access(proxy: &Proxy, (name, value): (&str, &str), expected: u16) {
    for path in OPEN.iter().chain(&GUARDED) {
        let reply = send(get(&format!("http://127.0.0.1:{}{path}", proxy.admin.port())).with(name, value)).await;
        match (*path, expected) {
            ("/", 200) => assert!(![401, 403].contains(&reply.status.as_u16())),
            _ => assert_eq!(reply.status, if OPEN.contains(path) { 200 } else { expected }, "{path}, {name}: {value}"),
        }
    }
}

#[tokio::test]
async fn on_loopback_a_foreign_host_is_refused() {
    let (proxy, _upstream) = raw(&[]).await;
    for (host, status) in [("localhost:9", 200), ("[::1]", 200), ("foreign.test", 403), ("localhost.foreign.test", 403)]
    {
        assert_access(&proxy, ("host", host), status).await;
    }
}

#[tokio::test]
async fn off_loopback_without_a_token_the_page_and_api_are_off() {
    let (proxy, _upstream) = raw(&["--admin=0.0.0.0:0"]).await;
    assert_access(&proxy, ("authorization", "Bearer "), 403).await;
    proxy.process.says("there is no admin_token").await;
}

#[tokio::test]
async fn a_configured_token_is_needed_and_never_written_out() {
    for address in ["0.0.0.0:0", "127.0.0.1:0"] {
        let (mut proxy, _upstream) = raw(&["--admin", address, "--admin-token", TOKEN, "--log-level=trace"]).await;
        assert_access(&proxy, ("accept", "*/*"), 401).await;
        for (authorization, status) in [
            (format!("Bearer {TOKEN}"), 200),
            (format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{TOKEN}"))), 200),
            (format!("Bearer {TOKEN}0"), 401),
            (TOKEN.to_owned(), 401),
        ] {
            assert_access(&proxy, ("authorization", &authorization), status).await;
        }
        assert!(!format!("{:?}", proxy.stop().await).contains(TOKEN));
    }
}

#[tokio::test]
async fn the_two_ports_never_serve_for_each_other() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    assert_has(send(post(&rig.proxy.admin_url("/mcp"), ping(1))).await.text(), "--listen");
    let (_, reply) = rig.exchange(get("http://localhost/metrics"), response(200, whole("the server's"))).await;
    assert_eq!(reply.text(), "the server's");
}

#[tokio::test]
async fn violations_are_listed_and_streamed() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    let url = rig.proxy.admin_url("/api/violations");
    rig.exchange(post(&rig.proxy.url(), ping(1)), response(400, whole(""))).await;
    let logged = rig.proxy.violation("empty-error-body").await;
    assert_eq!(send(get(&url)).await.json(), serde_json::json!([logged]));

    let mut connection = Connection::open(rig.proxy.admin, Http::One).await;
    let mut events = connection.start(get(&url).with("accept", "text/event-stream")).await.unwrap().into_body();
    rig.exchange(post(&rig.proxy.url(), ping(2)), response(429, whole(""))).await;
    let mut text = String::new();
    while !text.contains("\"rule\":\"throttle-without-retry-after\"") {
        let frame = within("an event", events.frame()).await.unwrap().unwrap();
        text += str::from_utf8(frame.data_ref().unwrap()).unwrap();
    }
    assert_eq!(text.matches("\"rule\":\"empty-error-body\"").count(), 1);
}

/// Asks for the stream of violations, and gives the response's head.
pub async fn open_stream(proxy: &Proxy, token: &str) -> (Wire, String) {
    let mut wire = Wire::connect(proxy.admin).await;
    let headers = format!("host: localhost\r\naccept: text/event-stream\r\nauthorization: Bearer {token}");
    wire.write(format!("GET /api/violations HTTP/1.1\r\n{headers}\r\n\r\n")).await;
    let head = wire.read_head().await;
    (wire, head)
}

#[tokio::test]
async fn streams_have_a_limit_of_their_own_and_leave_the_other_routes_open() {
    let (proxy, _upstream) = raw(&[]).await;
    let mut streams = Vec::new();
    for _ in 0..256 {
        let (wire, head) = open_stream(&proxy, "").await;
        assert_has(&head, "200 OK");
        streams.push(wire);
    }
    assert_has(&open_stream(&proxy, "").await.1, "503 Service Unavailable");
    assert_access(&proxy, ("accept", "*/*"), 200).await;
    streams.pop();
    until("room for a stream", async || open_stream(&proxy, "").await.1.contains("200 OK")).await;
}

#[tokio::test]
async fn idle_and_slow_connections_make_room_for_new_ones_and_close_no_stream() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    let (mut stream, _) = open_stream(&rig.proxy, "").await;
    for sent in ["", "GET /metrics HT", "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n"] {
        let mut crowd = Vec::new();
        for _ in 0..260 {
            let mut wire = Wire::connect(rig.proxy.admin).await;
            wire.write(sent).await;
            crowd.push(wire);
        }
        assert_access(&rig.proxy, ("accept", "*/*"), 200).await;
        crowd[0].read_to_close().await;
    }
    rig.exchange(post(&rig.proxy.url(), ping(1)), response(400, whole(""))).await;
    stream.read_through("empty-error-body").await;
}
