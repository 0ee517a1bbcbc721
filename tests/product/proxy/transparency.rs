//! Traffic passes unchanged, in every pairing of HTTP versions, with and without TLS.

use std::io::Write;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Version};

use super::rig::*;
use crate::support::*;

fn lines(headers: &HeaderMap) -> Vec<String> {
    let mut lines: Vec<_> = headers.iter().collect();
    // The order within one name has meaning; the order of names has none.
    lines.sort_by_key(|(name, _)| name.as_str());
    lines.iter().map(|(name, value)| format!("{name}: {}", value.as_bytes().escape_ascii())).collect()
}

#[tokio::test]
async fn method_target_status_headers_and_bodies_are_unchanged() {
    const TARGET: &str = "/a/../b%2Fc//d?x=%7e&&y=+";
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &["--forwarded-headers=false", "--host-header=preserve"]).await;
        let url = format!("http://localhost:1{TARGET}");
        let mut call = request(Method::from_bytes(b"REPORT").unwrap(), &url, whole(&b"\xff{ not json"[..]))
            .with("accept-encoding", "br;q=0.5, x-new")
            .with("x-twice", "b")
            .with("x-twice", "a")
            .with("x-empty", "");
        call.headers_mut().insert("x-latin", HeaderValue::from_bytes(b"caf\xe9").unwrap());
        let answer = response(499, whole(&b"\0\xfe"[..])).with("set-cookie", "b=1").with("set-cookie", "a=2");
        let (mut received, reply) = rig.exchange(call, answer).await;

        let head = &mut received.head;
        assert_eq!(head.version, if hops.upstream == Http::Two { Version::HTTP_2 } else { Version::HTTP_11 });
        assert_eq!((head.method.as_str(), head.uri.path_and_query().unwrap().as_str()), ("REPORT", TARGET));
        match head.headers.remove("host") {
            Some(host) => assert_eq!(host, "localhost:1"),
            None => assert_eq!(head.uri.authority().unwrap(), "localhost:1"),
        }
        assert_eq!(
            lines(&head.headers),
            [
                "accept-encoding: br;q=0.5, x-new",
                "content-length: 11",
                "x-empty: ",
                "x-latin: caf\\xe9",
                "x-twice: b",
                "x-twice: a"
            ]
        );
        assert_eq!(received.body, &b"\xff{ not json"[..]);
        assert_eq!((reply.status.as_u16(), &reply.body[..]), (499, &b"\0\xfe"[..]));
        assert_eq!(lines(&reply.headers), ["content-length: 2", "set-cookie: b=1", "set-cookie: a=2"]);
    }
}

#[tokio::test]
async fn each_piece_passes_before_the_next_is_sent_in_both_directions() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let mut connection = rig.connect().await;
        let ((upload, body), (download, events)) = (fed(), event_stream());
        let serve = async {
            upload.send("{").await;
            let (request, answer) = rig.calls.next().await;
            answer.send(events);
            request.into_body()
        };
        let (mut uploaded, response) =
            tokio::join!(serve, connection.start(request(Method::POST, &rig.proxy.url(), body)));
        let mut downloaded = response.unwrap().into_body();
        expect_next(&mut uploaded, "{").await;
        for piece in [": comment\r", "\nda", "ta: {\"half\":", "1}\n", "\n"] {
            download.send(piece).await;
            expect_next(&mut downloaded, piece).await;
            upload.send(piece).await;
            expect_next(&mut uploaded, piece).await;
        }
    }
}

fn checksum() -> HeaderMap {
    HeaderMap::from_iter([("x-checksum".parse().unwrap(), "abc".parse().unwrap())])
}

async fn with_trailers() -> Body {
    let (feed, body) = fed();
    feed.send("data").await;
    feed.trailers(checksum()).await;
    body
}

#[tokio::test]
async fn trailers_pass_in_both_directions() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let call = request(Method::POST, &rig.proxy.url(), with_trailers().await);
        let answer = response(200, with_trailers().await).with("trailer", "x-checksum");
        let (received, reply) = rig.exchange(call.with("te", "trailers").with("trailer", "x-checksum"), answer).await;
        assert_eq!((received.body, received.trailers), ("data".into(), Some(checksum())));
        assert_eq!((reply.body, reply.trailers), ("data".into(), Some(checksum())));
    }
}

#[tokio::test]
async fn trailers_follow_an_http2_body_of_stated_length() {
    for client in [Http::One, Http::Two] {
        let mut rig = Rig::start(Hops { client, upstream: Http::Two, tls: false }, &[]).await;
        let answer = response(200, with_trailers().await).with("trailer", "x-checksum").with("content-length", "4");
        let (_, reply) = rig.exchange(get(&rig.proxy.url()).with("te", "trailers"), answer).await;
        assert_eq!((reply.body, reply.trailers), ("data".into(), Some(checksum())));
    }
}

#[tokio::test]
async fn bodies_above_the_audit_limit_pass_whole() {
    // A prime period, so that a lost or repeated buffer shows.
    let large = Bytes::from((0..251).collect::<Vec<u8>>().repeat(70_000));
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let call =
            request(Method::POST, &rig.proxy.url(), whole(large.clone())).with("content-type", "application/json");
        let answer = response(200, whole(large.clone())).with("content-type", "application/json");
        let (received, reply) = rig.exchange(call, answer).await;
        assert!(received.body == large && reply.body == large);
    }
}

#[tokio::test]
async fn responses_without_a_body_keep_their_headers() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        for (method, status, length) in
            [(Method::HEAD, 200, Some("1234")), (Method::DELETE, 204, None), (Method::GET, 304, None)]
        {
            let mut answer = response(status, whole(""));
            answer.headers_mut().extend(length.map(|length| (http::header::CONTENT_LENGTH, length.parse().unwrap())));
            let (received, reply) = rig.exchange(request(method, &rig.proxy.url(), whole("")), answer).await;
            assert!(!received.head.headers.contains_key("transfer-encoding"));
            assert_eq!((reply.status.as_u16(), reply.text()), (status, ""));
            assert_eq!(reply.headers.get("content-length").map(|length| length.to_str().unwrap()), length);
        }
    }
}

#[tokio::test]
async fn a_compressed_body_stays_compressed_even_when_it_is_corrupt() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(EVENT.as_bytes()).unwrap();
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    for bytes in [encoder.finish().unwrap(), b"\x1f\x8b not gzip".to_vec()] {
        let answer = response(200, whole(bytes.clone()))
            .with("content-type", "text/event-stream")
            .with("content-encoding", "gzip");
        let (received, reply) = rig.exchange(post(&rig.proxy.url(), ping(1)), answer).await;
        assert!(!received.head.headers.contains_key("accept-encoding"));
        assert!(!reply.headers.contains_key("x-accel-buffering"));
        assert_eq!(reply.headers["content-encoding"], "gzip");
        assert_eq!(reply.body, bytes);
    }
}

#[tokio::test]
async fn hop_by_hop_headers_stop_here() {
    let (proxy, upstream) = raw(&["--forwarded-headers=false"]).await;
    let hop = "Connection: x-hop, keep-alive\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\nProxy-Connection: keep-alive";
    let mut client =
        sent(&proxy, format!("GET / HTTP/1.1\r\nHost: a\r\nProxy-Authorization: x\r\n{hop}\r\n\r\n")).await;
    let mut server = upstream.accept().await;
    assert_eq!(server.read_head().await, "GET / HTTP/1.1\r\nhost: a\r\n\r\n");
    server.write(format!("HTTP/1.1 204 Own Words\r\n{hop}\r\n\r\n")).await;
    assert_eq!(client.read_head().await, "HTTP/1.1 204 Own Words\r\n\r\n");
}

#[tokio::test]
async fn http2_cookies_are_joined_for_http1() {
    let mut rig = Rig::start(Hops { client: Http::Two, ..Hops::PLAIN }, &[]).await;
    let call = get(&rig.proxy.url()).with("cookie", "a=1").with("cookie", "b=2");
    let (received, _) = rig.exchange(call, response(405, whole(""))).await;
    assert_eq!(received.head.headers["cookie"], "a=1; b=2");
}

#[tokio::test]
async fn forwarded_headers_are_added_to_what_an_earlier_hop_wrote() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    let call = get(&rig.proxy.url()).with("x-forwarded-for", "192.0.2.1").with("x-forwarded-proto", "https");
    let (received, _) = rig.exchange(call, response(405, whole(""))).await;
    assert_eq!(received.head.headers["x-forwarded-for"], "192.0.2.1, 127.0.0.1");
    assert_eq!(received.head.headers["x-forwarded-proto"], "https");
}
