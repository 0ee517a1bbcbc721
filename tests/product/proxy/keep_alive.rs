//! An HTTP/1.1 connection to the upstream belongs to one client connection, which learns of its end as it would directly.

use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::sleep;

use super::rig::*;
use crate::support::*;

const LONG_REUSE: &[&str] = &["--threads=1", "--upstream-idle-timeout=1h"];
const UNREACHABLE: &[(&str, &str)] = &[("rule", "upstream-unreachable")];
/// Long enough to be a server's idle timeout.
const PAUSE: Duration = Duration::from_millis(300);
/// A stalled machine makes a close look too late for a race, so each test of one has this many tries.
const TRIES: usize = 5;

/// Takes a client's `GET` on a new upstream connection, and answers it.
async fn serve_one(upstream: &RawUpstream, client: &mut Wire, answer: &str) -> Wire {
    let mut server = upstream.accept().await;
    assert_has(&server.read_head().await, "GET /health ");
    server.write(answer).await;
    assert_status(&client.read_head().await, answer[9..12].parse().unwrap());
    server
}

/// The client's end and the server's, after one exchange.
async fn used_connection(proxy: &Proxy, upstream: &RawUpstream) -> (Wire, Wire) {
    let mut client = sent(proxy, GET).await;
    let server = serve_one(upstream, &mut client, NO_CONTENT).await;
    (client, server)
}

/// Asserts that a client sees nothing but the close, and that nobody is blamed, when `close` meets its request.
async fn assert_is_race(idle: Duration, close: impl AsyncFn(Wire)) {
    for _ in 0..TRIES {
        let (mut proxy, upstream) = raw(LONG_REUSE).await;
        let (mut client, server) = used_connection(&proxy, &upstream).await;
        sleep(idle).await;
        client.write(GET).await;
        close(server).await;
        assert_eq!(client.read_to_close().await, "");
        if proxy.races("passed_on").await == 1.0 {
            return assert_eq!(proxy.stop().await.stdout, "");
        }
    }
    panic!("it was never taken for a race");
}

async fn close_unread(server: Wire) {
    within("the request", server.0.peek(&mut [0])).await.unwrap();
}

#[tokio::test]
async fn a_client_keeps_its_connection_and_shares_it_with_nobody() {
    for hops in Hops::all().filter(|hops| hops.upstream == Http::One) {
        let mut rig = Rig::start(hops, LONG_REUSE).await;
        let mut clients = [rig.connect().await, rig.connect().await];
        for turn in [0, 1, 0, 0, 1, 1] {
            let serve = async { rig.calls.next().await.1.send(response(204, whole(""))) };
            tokio::join!(serve, clients[turn].send(get("http://localhost/health")));
        }
        // Each stream of an HTTP/2 client gets a new one.
        assert_eq!(rig.upstream.connections(), if hops.client == Http::One { 2 } else { 6 });
    }
}

#[tokio::test]
async fn the_upstreams_connection_closes_with_the_clients() {
    let (proxy, upstream) = raw(LONG_REUSE).await;
    let (client, mut server) = used_connection(&proxy, &upstream).await;
    drop(client);
    assert_eq!(server.read_to_close().await, "");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn clients_that_connect_for_each_request_leave_few_ports_in_time_wait() {
    let (proxy, upstream) = raw(&[]).await;
    let port = url::Url::parse(&upstream.url).unwrap().port().unwrap();
    // The remote port, followed by the state.
    let count = || std::fs::read_to_string("/proc/net/tcp").unwrap().matches(&format!(":{port:04X} 06 ")).count();
    // An earlier test may have had the same port.
    let waiting_before = count();
    let began = std::time::Instant::now();
    // On loopback the server's own close could come between the proxy's close and its reset, so it comes late.
    let mut servers = std::collections::VecDeque::new();
    for _ in 0..1500 {
        let (_client, server) = used_connection(&proxy, &upstream).await;
        servers.push_front(server);
        servers.truncate(100);
    }
    let waiting = count().saturating_sub(waiting_before);
    let allowed = 100 * (began.elapsed().as_secs() as usize + 2);
    assert!(waiting <= allowed, "{waiting} ports are held");
}

#[tokio::test]
async fn an_idle_connection_that_the_upstream_closed_is_not_used() {
    let (proxy, upstream) = raw(LONG_REUSE).await;
    let mut client = Wire::connect(proxy.address()).await;
    for _ in 0..20 {
        client.write(GET).await;
        serve_one(&upstream, &mut client, NO_CONTENT).await.0.shutdown().await.unwrap();
        // A round trip through the worker, so that the close is no longer on its way.
        sent(&proxy, "?\r\n\r\n").await.read_to_close().await;
    }
}

#[tokio::test]
async fn a_connection_is_not_used_again_after_a_500_a_close_or_stray_bytes() {
    let (proxy, upstream) = raw(LONG_REUSE).await;
    let mut client = Wire::connect(proxy.address()).await;
    let mut left_open = Vec::new();
    for answer in [
        "HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n",
        "HTTP/1.1 204 No Content\r\n\r\nHTTP/1.1 500 Stray\r\nContent-Length: 0\r\n\r\n",
        NO_CONTENT,
    ] {
        client.write(GET).await;
        left_open.push(serve_one(&upstream, &mut client, answer).await);
    }
}

#[tokio::test]
async fn the_proxy_closes_first_when_the_upstream_announces_its_idle_timeout() {
    let (proxy, upstream) = raw(LONG_REUSE).await;
    let mut client = sent(&proxy, GET).await;
    let answer = "HTTP/1.1 204 No Content\r\nKeep-Alive: timeout=1, max=100\r\n\r\n";
    assert_eq!(serve_one(&upstream, &mut client, answer).await.read_to_close().await, "");
    client.write(GET).await;
    serve_one(&upstream, &mut client, NO_CONTENT).await;
}

#[tokio::test]
async fn a_reload_leaves_no_idle_connection_behind_an_open_call() {
    let (proxy, upstream) = raw(&["--threads=1", "--upstream-idle-timeout=2s"]).await;
    let _open = (sent(&proxy, GET).await, upstream.accept().await);
    let (_client, mut idle) = used_connection(&proxy, &upstream).await;
    proxy.process.signal("HUP");
    assert_eq!(idle.read_to_close().await, "");
}

#[tokio::test]
async fn an_idle_close_that_crosses_a_request_is_nobodys_fault() {
    assert_is_race(PAUSE, close_unread).await;
    // As it looks through a relay.
    assert_is_race(PAUSE, async |mut server| drop(server.read_head().await)).await;
}

#[tokio::test]
async fn a_reload_that_crosses_a_request_is_nobodys_fault() {
    assert_is_race(Duration::ZERO, close_unread).await;
}

#[tokio::test]
async fn a_request_that_the_server_read_and_dropped_is_reported_and_never_repeated() {
    let (proxy, upstream) = raw(LONG_REUSE).await;
    // The server shows that its idle timeout is long.
    let (mut client, mut server) = used_connection(&proxy, &upstream).await;
    sleep(PAUSE * 10).await;
    client.write(GET).await;
    server.read_head().await;
    server.write(NO_CONTENT).await;
    client.read_head().await;

    for (idle, working) in [(Duration::ZERO, Duration::ZERO), (PAUSE, Duration::ZERO), (PAUSE * 10, PAUSE * 5)] {
        let (mut client, mut server) = used_connection(&proxy, &upstream).await;
        sleep(idle).await;
        client.write("GET /once HTTP/1.1\r\nHost: localhost\r\n\r\n").await;
        assert_has(&server.read_head().await, "/once");
        sleep(working).await;
        drop(server);
        assert_eq!(client.read_to_close().await, "");
    }
    proxy.metric_becomes("violations_total", UNREACHABLE, 3.0).await;
    used_connection(&proxy, &upstream).await;
}

#[tokio::test]
async fn a_crash_that_looks_like_a_race_is_reported() {
    let (proxy, upstream) = raw(LONG_REUSE).await;
    let (mut client, server) = used_connection(&proxy, &upstream).await;
    // It keeps others off the port.
    let _bystander = (sent(&proxy, GET).await, upstream.accept().await);
    sleep(PAUSE).await;
    client.write(GET).await;
    drop(upstream);
    close_unread(server).await;
    assert_eq!(client.read_to_close().await, "");
    proxy.violation("upstream-unreachable").await;
}

#[tokio::test]
async fn half_a_response_on_a_reused_connection_gives_a_502() {
    let (proxy, upstream) = raw(LONG_REUSE).await;
    let (mut client, mut server) = used_connection(&proxy, &upstream).await;
    client.write(GET).await;
    server.read_head().await;
    server.write("HTTP/1.1 200 OK\r\nContent-").await;
    drop(server);
    assert_status(&client.read_head().await, 502);
    proxy.violation("upstream-unreachable").await;
}

#[tokio::test]
async fn a_dropped_stream_of_an_http2_client_spares_its_siblings() {
    let (proxy, upstream) = raw(LONG_REUSE).await;
    let mut connection = Connection::open(proxy.address(), Http::Two).await;
    let open = async {
        let mut server = upstream.accept().await;
        server.read_head().await;
        server.write("HTTP/1.1 200 OK\r\n\r\n").await;
        server
    };
    let (mut server, sibling) = tokio::join!(open, connection.start(get(&proxy.url())));
    let drop_request = async { upstream.accept().await.read_head().await };
    assert_own_error(&tokio::join!(drop_request, connection.send(get(&proxy.url()))).1, 502, "before a response");
    server.write(EVENT).await;
    expect_next(sibling.unwrap().body_mut(), EVENT).await;
}

#[tokio::test]
async fn a_client_whose_upload_is_cut_short_is_told_that_its_connection_closes() {
    let (proxy, upstream) = raw(&[]).await;
    let refusal = "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
    for (length, answer, closes) in [(1_000_000, refusal, true), (1_000_000, "", true), (1, refusal, false)] {
        let mut client = sent(&proxy, format!("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n{{")).await;
        let mut server = upstream.accept().await;
        server.read_through("{").await;
        server.write(answer).await;
        drop(server);
        assert_eq!(client.read_head().await.contains("connection: close"), closes);
        if !closes {
            client.write(GET).await;
            serve_one(&upstream, &mut client, NO_CONTENT).await;
        }
    }
}
