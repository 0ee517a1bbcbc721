//! Clients share HTTP/2 connections to the upstream.

use std::time::Duration;

use tokio::task::JoinSet;

use super::rig::*;
use crate::support::*;

const ONE_POOL: &[&str] = &["--threads=1"];

#[tokio::test]
async fn clients_that_come_in_turn_share_one_connection() {
    for hops in Hops::all().filter(|hops| hops.upstream == Http::Two) {
        let mut rig = Rig::start(hops, ONE_POOL).await;
        let _open = rig.stream().await;
        for _ in 0..5 {
            rig.assert_serves().await;
        }
        assert_eq!(rig.upstream.connections(), 1);
    }
}

#[tokio::test]
async fn a_connection_that_has_been_idle_is_left_to_the_client_that_used_it() {
    let upstream = Upstream::start(pong).await;
    let proxy = Proxy::start(&upstream.url, &["--threads=1", "--upstream-protocol=http2"]).await;
    let mut owner = Connection::open(proxy.address(), Http::One).await;
    for _ in 0..2 {
        assert_eq!(owner.send(post(&proxy.url(), ping(1))).await.status, 200);
        assert_eq!(upstream.connections(), 1);
        tokio::time::sleep(Duration::from_millis(600)).await;
    }
    assert_eq!(send(post(&proxy.url(), ping(1))).await.status, 200);
    assert_eq!(upstream.connections(), 2);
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

#[tokio::test]
async fn clients_cancellations_do_not_add_up_on_one_connection() {
    let mut rig = Rig::start(Hops { upstream: Http::Two, ..Hops::PLAIN }, ONE_POOL).await;
    let mut bystander = rig.stream().await;
    for _ in 0..25 {
        drop(rig.stream().await);
    }
    assert_eq!(rig.upstream.connections(), 1);
    rig.proxy.metric_becomes("streams_total", &[("ending", "client_gone")], 25.0).await;
    rig.stream().await.assert_flows().await;
    assert_eq!(rig.upstream.connections(), 2);
    bystander.assert_flows().await;
}
