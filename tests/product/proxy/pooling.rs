//! Connections to the upstream are reused, and no request is sent twice.

use tokio::io::AsyncWriteExt;
use tokio::task::JoinSet;

use super::rig::*;
use crate::support::*;

const ONE_POOL: &[&str] = &["--threads=1", "--upstream-idle-timeout=1h"];

/// Takes a client's `GET` on a new upstream connection, and answers it.
async fn serve_one(upstream: &RawUpstream, client: &mut Wire, answer: &str) -> Wire {
    let mut server = upstream.accept().await;
    assert_has(&server.read_head().await, "GET /health ");
    server.write(answer).await;
    assert_status(&client.read_head().await, 204);
    server
}

#[tokio::test]
async fn clients_that_come_in_turn_share_one_connection() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, ONE_POOL).await;
        for _ in 0..5 {
            rig.assert_serves().await;
        }
        assert_eq!(rig.upstream.connections(), 1);
    }
}

#[tokio::test]
async fn an_idle_connection_that_the_upstream_closed_is_not_used() {
    let (proxy, upstream) = raw(ONE_POOL).await;
    let mut client = Wire::connect(proxy.address()).await;
    for _ in 0..20 {
        client.write(GET).await;
        serve_one(&upstream, &mut client, NO_CONTENT).await.0.shutdown().await.unwrap();
        // A round trip through the worker, so that the close is no longer on its way.
        sent(&proxy, "?\r\n\r\n").await.read_to_close().await;
    }
}

#[tokio::test]
async fn a_request_that_was_written_is_never_repeated() {
    let (proxy, upstream) = raw(ONE_POOL).await;
    let mut client = sent(&proxy, GET).await;
    let mut server = serve_one(&upstream, &mut client, NO_CONTENT).await;
    client.write("GET /once HTTP/1.1\r\nHost: localhost\r\n\r\n").await;
    assert_has(&server.read_head().await, "/once");
    drop(server);
    assert_status(&client.read_head().await, 502);
    serve_one(&upstream, &mut sent(&proxy, GET).await, NO_CONTENT).await;
}

#[tokio::test]
async fn bytes_after_a_response_never_become_the_next_clients_answer() {
    let (proxy, upstream) = raw(ONE_POOL).await;
    let surplus = format!("{NO_CONTENT}HTTP/1.1 500 Stray\r\nContent-Length: 0\r\n\r\n");
    let _first = serve_one(&upstream, &mut sent(&proxy, GET).await, &surplus).await;
    serve_one(&upstream, &mut sent(&proxy, GET).await, NO_CONTENT).await;
}

#[tokio::test]
async fn the_proxy_closes_first_when_the_upstream_announces_its_idle_timeout() {
    let (proxy, upstream) = raw(ONE_POOL).await;
    let answer = "HTTP/1.1 204 No Content\r\nKeep-Alive: timeout=1, max=100\r\n\r\n";
    assert_eq!(serve_one(&upstream, &mut sent(&proxy, GET).await, answer).await.read_to_close().await, "");
}

#[tokio::test]
async fn a_reload_leaves_no_idle_connection_behind_an_open_call() {
    let (proxy, upstream) = raw(&["--threads=1", "--upstream-idle-timeout=2s"]).await;
    let _open = (sent(&proxy, GET).await, upstream.accept().await);
    let mut idle = serve_one(&upstream, &mut sent(&proxy, GET).await, NO_CONTENT).await;
    proxy.process.signal("HUP");
    assert_eq!(idle.read_to_close().await, "");
}

#[tokio::test]
async fn no_call_waits_behind_the_streams_of_a_full_http2_connection() {
    let (upstream, mut calls) = Upstream::manual(Serving { max_streams: Some(2), ..Serving::default() }).await;
    let proxy = Proxy::start(&upstream.url, &["--threads=1", "--upstream-protocol=http2"]).await;
    let mut streams = Vec::new();
    for _ in 0..5 {
        streams.push(Stream::open(Connection::open(proxy.address(), Http::One).await, &proxy.url(), &mut calls).await);
    }
    for stream in &mut streams {
        stream.assert_flows().await;
    }
    assert_eq!(upstream.connections(), 3);
}

#[tokio::test]
async fn a_burst_shares_new_http2_connections() {
    let (upstream, mut calls) = Upstream::manual(Serving { max_streams: Some(10), ..Serving::default() }).await;
    let proxy = Proxy::start(&upstream.url, &["--threads=1", "--upstream-protocol=http2"]).await;
    let clients: JoinSet<_> = (0..40).map(|_| send(get(&proxy.url()))).collect();
    let mut answers = Vec::new();
    for _ in 0..clients.len() {
        answers.push(calls.next().await.1);
    }
    answers.into_iter().for_each(|answer| answer.send(response(405, whole(""))));
    assert!(clients.join_all().await.iter().all(|reply| reply.status == 405));
    // Four, unless the machine is so busy that some requests tire of waiting.
    assert!(upstream.connections() < 40);
}

#[tokio::test]
async fn after_goaway_open_streams_go_on_and_new_calls_get_a_new_connection() {
    let (proxy, upstream) = raw(&["--threads=1", "--upstream-protocol=http2"]).await;
    let mut clients = Vec::new();
    for _ in 0..2 {
        let mut client = sent(&proxy, GET).await;
        let mut server = h2::server::handshake(upstream.accept().await.0).await.unwrap();
        let (_, mut respond) = server.accept().await.unwrap().unwrap();
        server.graceful_shutdown();
        let body = respond.send_response(http::Response::new(()), false).unwrap();
        tokio::spawn(async move { server.accept().await.map(drop) });
        assert_status(&client.read_head().await, 200);
        clients.push((client, body));
    }
    for (mut client, mut body) in clients {
        body.send_data("last".into(), true).unwrap();
        client.read_through("last\r\n0\r\n\r\n").await;
    }
}

#[tokio::test]
async fn an_http2_connection_is_left_before_nginx_would_end_it() {
    let mut rig = Rig::start(Hops { upstream: Http::Two, ..Hops::PLAIN }, ONE_POOL).await;
    let (mut stream, mut connection) = (rig.stream().await, rig.connect().await);
    for request in 2..=1001 {
        let serve = async { rig.calls.next().await.1.send(response(204, whole(""))) };
        tokio::join!(serve, connection.send(get("http://localhost/health")));
        assert_eq!(rig.upstream.connections(), if request <= 1000 { 1 } else { 2 });
    }
    stream.assert_flows().await;
}
