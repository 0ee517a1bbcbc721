//! A disconnect on one side reaches the other, and a cut stream stays a cut stream.

use http::Method;
use http_body_util::BodyExt;

use super::rig::*;
use crate::support::*;

#[tokio::test]
async fn a_client_that_leaves_before_the_head_cancels_the_call() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let mut connection = rig.connect().await;
        let mut answer = tokio::select! {
            _ = connection.start(post(&rig.proxy.url(), ping(1))) => panic!("nobody has answered"),
            answer = async {
                let (request, answer) = rig.calls.next().await;
                read_json(request).await;
                answer
            } => answer,
        };
        // Over HTTP/2, the stream's reset must be enough.
        let _kept = (hops.client == Http::Two).then_some(connection);
        answer.caller_gone().await;
    }
}

#[tokio::test]
async fn a_client_that_leaves_a_silent_stream_closes_it_upstream() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let mut stream = rig.stream().await;
        stream.assert_flows().await;
        drop((stream.connection, stream.body));
        stream.feed.reader_gone().await;
        rig.proxy.metric_becomes("open_connections", &[], 0.0).await;
    }
}

#[tokio::test]
async fn a_cut_response_stays_cut() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let mut stream = rig.stream().await;
        stream.assert_flows().await;
        stream.feed.cut().await;
        assert_cut(stream.body).await;
        rig.assert_serves().await;
    }
}

#[tokio::test]
async fn a_cut_request_stays_cut() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let (mut connection, (upload, body)) = (rig.connect().await, fed());
        let serve = async {
            upload.send("{").await;
            let (request, _answer) = rig.calls.next().await;
            let mut body = request.into_body();
            expect_next(&mut body, "{").await;
            upload.cut().await;
            assert_cut(body).await;
        };
        let (_, ()) = tokio::join!(connection.start(request(Method::POST, &rig.proxy.url(), body)), serve);
        assert_eq!(rig.proxy.metric("violations_total", &[("party", "server")]).await, 0.0);
    }
}

#[tokio::test]
async fn what_came_just_before_a_cut_is_delivered() {
    for http in [Http::One, Http::Two] {
        let (proxy, upstream) = raw(&[]).await;
        let mut connection = Connection::open(proxy.address(), http).await;
        let serve = async {
            let mut server = upstream.accept().await;
            server.read_head().await;
            server.write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n9\r\ntwo").await;
        };
        let ((), response) = tokio::join!(serve, connection.start(get(&proxy.url())));
        let mut body = response.unwrap().into_body();
        expect_next(&mut body, "onetwo").await;
        assert_cut(body).await;
    }
}

#[tokio::test]
async fn a_stream_that_ends_cleanly_ends_cleanly() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let stream = rig.stream().await;
        stream.feed.send(EVENT).await;
        drop(stream.feed);
        assert_eq!(within("the end", stream.body.collect()).await.unwrap().to_bytes(), EVENT);
    }
}

#[tokio::test]
async fn an_http2_reset_is_a_cut_whatever_its_reason() {
    let (proxy, upstream) = raw(&["--upstream-protocol=http2"]).await;
    let (streams, mut opened) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        loop {
            let mut server = h2::server::handshake(upstream.accept().await.0).await.unwrap();
            let streams = streams.clone();
            tokio::spawn(async move {
                while let Some(Ok((_, mut respond))) = server.accept().await {
                    streams.send(respond.send_response(http::Response::new(()), false).unwrap()).unwrap();
                }
            });
        }
    });
    for reason in [h2::Reason::CANCEL, h2::Reason::NO_ERROR, h2::Reason::REFUSED_STREAM] {
        let mut connection = Connection::open(proxy.address(), Http::One).await;
        let response = connection.start(get(&proxy.url())).await.unwrap();
        println!("{reason:?}");
        opened.recv().await.unwrap().send_reset(reason);
        assert_cut(response.into_body()).await;
    }
}
