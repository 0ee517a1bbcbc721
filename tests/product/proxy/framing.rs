//! Where one HTTP/1 message ends and the next begins.

use http::Method;

use super::rig::*;
use crate::support::*;

const POST: &str = "POST /mcp HTTP/1.1\r\nHost: localhost\r\n";

#[tokio::test]
async fn a_length_beside_chunks_cannot_smuggle_a_request() {
    let length = format!("Content-Length: {}\r\n", 5 + GET.len());
    for framing in
        [format!("{length}Transfer-Encoding: chunked\r\n"), format!("Transfer-Encoding: chunked\r\n{length}")]
    {
        let (proxy, upstream) = raw(&["--upstream-idle-timeout=0s"]).await;
        let mut client = sent(&proxy, format!("{POST}{framing}\r\n0\r\n\r\n{GET}")).await;
        let mut server = upstream.accept().await;
        let head = server.read_head().await;
        assert!(head.contains("transfer-encoding: chunked") && !head.contains("content-length"), "{head}");
        assert_eq!(server.read_head().await, "0\r\n\r\n");
        server.write(NO_CONTENT).await;
        assert_eq!(client.read_to_close().await.matches("HTTP/1.1").count(), 1);
        assert_eq!(server.read_to_close().await, "");
    }
}

#[tokio::test]
async fn other_doubtful_framing_is_refused() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    let cases = [
        ("Content-Length: 0\r\nContent-Length: 5", 400),
        ("Content-Length: +5", 400),
        ("Transfer-Encoding: xchunked", 400),
        ("Transfer-Encoding : chunked", 400),
        ("Transfer-Encoding:\r\n chunked", 400),
        ("Transfer-Encoding: chunked, identity", 400),
        ("Transfer-Encoding: gzip, chunked", 501),
        ("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked", 501),
    ];
    for (framing, status) in cases {
        let answer = sent(&rig.proxy, format!("{POST}{framing}\r\n\r\n0\r\n\r\n{GET}")).await.read_to_close().await;
        assert_status(&answer, status);
    }
    assert_eq!(rig.upstream.connections(), 0);
    rig.proxy.has_refused("malformed", cases.len() as u32).await;
    rig.assert_serves().await;
}

#[tokio::test]
async fn naming_the_length_in_connection_does_not_unframe_the_body() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    let call = request(Method::GET, &rig.proxy.url(), whole(GET)).with("connection", "content-length");
    assert_eq!(rig.exchange(call, response(405, whole(""))).await.0.body, GET);
}

#[tokio::test]
async fn an_http2_body_of_unknown_length_is_chunked_even_on_a_get() {
    let mut rig = Rig::start(Hops { client: Http::Two, ..Hops::PLAIN }, &[]).await;
    let (feed, body) = fed();
    feed.send(GET).await;
    drop(feed);
    let (received, _) = rig.exchange(request(Method::GET, &rig.proxy.url(), body), response(405, whole(""))).await;
    assert_eq!(received.body, GET);
}

#[tokio::test]
async fn a_broken_chunk_is_the_clients_fault() {
    let (proxy, _upstream) = raw(&[]).await;
    let mut client = sent(&proxy, format!("{POST}Transfer-Encoding: chunked\r\n\r\nzz\r\n{GET}")).await;
    assert_status(&client.read_to_close().await, 400);
    proxy.has_refused("malformed", 1).await;
}

#[tokio::test]
async fn every_way_to_frame_a_response_arrives_whole() {
    let (proxy, upstream) = raw(&[]).await;
    for answer in [
        "HTTP/1.0 200 OK\r\n\r\nhello",
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nContent-Length: 5\r\nConnection: close\r\n\r\nhello",
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
        "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhello",
    ] {
        for http in [Http::One, Http::Two] {
            println!("{http:?} {answer:?}");
            let serve = async {
                let mut server = upstream.accept().await;
                server.read_head().await;
                server.write(answer).await;
            };
            let mut connection = Connection::open(proxy.address(), http).await;
            assert_eq!(tokio::join!(serve, connection.send(get(&proxy.url()))).1.text(), "hello");
        }
    }
}

#[tokio::test]
async fn an_http10_client_gets_a_stream_without_chunks() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    let mut client = sent(&rig.proxy, "GET /mcp HTTP/1.0\r\n\r\n").await;
    let (feed, events) = event_stream();
    rig.calls.next().await.1.send(events);
    assert_status(&client.read_head().await, 200);
    feed.send(EVENT).await;
    assert_eq!(client.read_through("\n\n").await, EVENT);
    drop(feed);
    assert_eq!(client.read_to_close().await, "");
}

#[tokio::test]
async fn pipelined_requests_are_answered_in_order() {
    let upstream = Upstream::start(pong).await;
    let proxy = Proxy::start(&upstream.url, &[]).await;
    let call = |id| format!("{POST}Content-Length: {}\r\n\r\n{}", ping(id).to_string().len(), ping(id));
    let mut client = sent(&proxy, (1..=3).map(call).collect::<String>()).await;
    for id in 1..=3 {
        assert_has(&client.read_through("{}}").await, &format!("\"id\":{id}"));
    }
}

#[tokio::test]
async fn a_client_that_expects_100_continue_gets_it() {
    let upstream = Upstream::start(pong).await;
    let proxy = Proxy::start(&upstream.url, &[]).await;
    let body = ping(1).to_string();
    let mut client =
        sent(&proxy, format!("{POST}Expect: 100-continue\r\nContent-Length: {}\r\n\r\n", body.len())).await;
    assert_status(&client.read_head().await, 100);
    client.write(body).await;
    assert_status(&client.read_head().await, 200);
}

#[tokio::test]
async fn an_answer_that_comes_before_the_uploads_end_is_delivered() {
    let (proxy, upstream) = raw(&[]).await;
    let mut client = sent(&proxy, format!("{POST}Content-Length: 1000000\r\n\r\n{{")).await;
    let mut server = upstream.accept().await;
    server.read_head().await;
    server.write("HTTP/1.1 413 Too Large\r\nContent-Length: 4\r\nConnection: close\r\n\r\nstop").await;
    drop(server);
    client.write(" ".repeat(100_000)).await;
    assert_status(&client.read_through("stop").await, 413);
}
