//! A request that an HTTP/2 server did not process is sent again, and no other.

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, RecvStream};
use http::{HeaderMap, Method, Request, Response};

use super::frames::*;
use super::rig::*;
use crate::support::*;

const HTTP2: &[&str] = &["--threads=1", "--upstream-protocol=http2"];

/// A new connection on which a request has begun, served frame by frame.
async fn accept_raw(upstream: &RawUpstream) -> Wire {
    let mut server = upstream.accept().await;
    server.write(frame(SETTINGS, 0, 0, &[])).await;
    server.skip(PREFACE.len()).await;
    skip_through_frame(&mut server, DATA).await;
    server
}

/// The first request of a new connection.
async fn accept(upstream: &RawUpstream) -> (Request<RecvStream>, SendResponse<Bytes>) {
    let mut server = h2::server::handshake(upstream.accept().await.0).await.unwrap();
    let first = within("a request", server.accept()).await.unwrap().unwrap();
    tokio::spawn(async move { server.accept().await.map(drop) });
    first
}

async fn read_body(body: &mut RecvStream) -> Vec<u8> {
    let mut whole = Vec::new();
    while let Some(data) = within("the body", body.data()).await {
        let data = data.unwrap();
        body.flow_control().release_capacity(data.len()).unwrap();
        whole.extend(data);
    }
    whole
}

fn accepted(mut respond: SendResponse<Bytes>) {
    respond.send_response(Response::builder().status(202).body(()).unwrap(), true).unwrap();
}

fn goaway(last_stream: u32) -> Vec<u8> {
    frame(GOAWAY, 0, 0, &[last_stream.to_be_bytes(), [0; 4]].concat())
}

#[tokio::test]
async fn a_request_above_a_goaways_last_stream_arrives_whole_on_a_new_connection() {
    let (mut proxy, upstream) = raw(HTTP2).await;
    // The largest is far past the bound of the copy, but flow control holds most of it back.
    for (http, size) in [(Http::One, 100), (Http::Two, 100), (Http::One, 5 << 20), (Http::Two, 5 << 20)] {
        let content: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
        let serve = async {
            let mut leaving = accept_raw(&upstream).await;
            leaving.write(goaway(0)).await;
            leaving.reset();
            let (mut request, respond) = accept(&upstream).await;
            assert_eq!(request.uri(), "http://localhost/file?a=1");
            assert_eq!(request.headers()["content-length"], size.to_string());
            assert_eq!(request.headers()["x-forwarded-for"], "127.0.0.1");
            assert!(read_body(request.body_mut()).await == content);
            accepted(respond);
        };
        let upload = request(Method::PUT, "http://localhost/file?a=1", whole(content.clone()));
        let mut connection = Connection::open(proxy.address(), http).await;
        assert_eq!(tokio::join!(serve, connection.send(upload)).1.status, 202);
        // A reload leaves the connection behind.
        let reloads = proxy.metric("config_reloads_total", &[]).await;
        proxy.process.signal("HUP");
        proxy.metric_becomes("config_reloads_total", &[], reloads + 1.0).await;
    }
    assert_eq!(proxy.races("resent").await, 4.0);
    assert_eq!(proxy.stop().await.stdout, "");
}

#[tokio::test]
async fn a_refused_upload_streams_on_from_where_it_was_with_its_trailers() {
    let (proxy, upstream) = raw(HTTP2).await;
    let (feed, body) = fed();
    let trailers = HeaderMap::from_iter([("x-sum".parse().unwrap(), "7".parse().unwrap())]);
    let serve = async {
        feed.send("one ").await;
        let (mut request, mut respond) = accept(&upstream).await;
        assert_eq!(request.body_mut().data().await.unwrap().unwrap(), "one ");
        respond.send_reset(Reason::REFUSED_STREAM);

        let (mut request, mut respond) = accept(&upstream).await;
        assert_eq!(request.body_mut().data().await.unwrap().unwrap(), "one ");
        feed.send("two").await;
        feed.trailers(trailers.clone()).await;
        assert_eq!(read_body(request.body_mut()).await, b"two");
        respond.send_reset(Reason::REFUSED_STREAM);

        let (mut request, respond) = accept(&upstream).await;
        assert_eq!(read_body(request.body_mut()).await, b"one two");
        assert_eq!(request.body_mut().trailers().await.unwrap().unwrap(), trailers);
        accepted(respond);
    };
    let mut connection = Connection::open(proxy.address(), Http::Two).await;
    let upload = request(Method::PUT, "http://localhost/file", body);
    assert_eq!(tokio::join!(serve, connection.send(upload)).1.status, 202);
}

#[tokio::test]
async fn a_request_that_the_server_may_have_processed_is_not_sent_again() {
    let (proxy, upstream) = raw(HTTP2).await;
    let internal_error = frame(RESET, 0, 1, &u32::from(Reason::INTERNAL_ERROR).to_be_bytes());
    for last_words in [goaway(1), Vec::new(), internal_error] {
        let serve = async { accept_raw(&upstream).await.write(last_words).await };
        assert_own_error(&tokio::join!(serve, send(post(&proxy.url(), ping(1)))).1, 502, "before a response");
    }
    proxy.metric_becomes("violations_total", &[("rule", "upstream-unreachable")], 3.0).await;
    assert_eq!(proxy.races("resent").await, 0.0);
}

#[tokio::test]
async fn a_server_that_refuses_every_attempt_is_reported() {
    let (proxy, upstream) = raw(HTTP2).await;
    let serve = async {
        for _ in 0..4 {
            accept(&upstream).await.1.send_reset(Reason::REFUSED_STREAM);
        }
    };
    let reply = tokio::join!(serve, send(post(&proxy.url(), ping(7)))).1;
    assert_own_error(&reply, 502, "refused the request 4 times");
    assert_eq!(reply.json()["id"], 7);
    proxy.violation("upstream-unreachable").await;
}

#[tokio::test]
async fn a_goaway_that_comes_with_the_servers_settings_costs_no_request() {
    let (proxy, upstream) = raw(HTTP2).await;
    let serve = async {
        let mut leaving = upstream.accept().await;
        leaving.write([frame(SETTINGS, 0, 0, &[]), goaway(0)].concat()).await;
        accepted(accept(&upstream).await.1);
    };
    assert_eq!(tokio::join!(serve, send(post(&proxy.url(), ping(1)))).1.status, 202);
}

#[tokio::test]
async fn past_the_bound_of_the_copy_the_client_is_asked_to_repeat_and_nobody_is_blamed() {
    let (mut proxy, upstream) = raw(HTTP2).await;
    let serve = async {
        let (mut request, mut respond) = accept(&upstream).await;
        read_body(request.body_mut()).await;
        respond.send_reset(Reason::REFUSED_STREAM);
    };
    let upload = request(Method::PUT, &proxy.url().replace("/mcp", "/file"), whole(vec![b'x'; (1 << 20) + 1]));
    let reply = tokio::join!(serve, send(upload)).1;
    assert_own_error(&reply, 503, "did not process");
    assert_eq!(reply.headers["retry-after"], "1");
    assert_eq!(proxy.races("too_large").await, 1.0);
    assert_eq!(proxy.stop().await.stdout, "");
}
