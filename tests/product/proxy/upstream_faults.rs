//! The upstream is down, restarts, stalls, resets or speaks broken HTTP.

use super::rig::*;
use crate::support::*;

#[tokio::test]
async fn an_upstream_that_is_down_gives_a_502_until_it_is_up() {
    let (socket, url) = closed_port();
    let proxy = Proxy::start(&url, &[]).await;
    for http in [Http::One, Http::Two] {
        let mut connection = Connection::open(proxy.address(), http).await;
        for id in ["7", "\"a\\u0041\"", "123456789012345678901234567890"] {
            let reply =
                connection.send(post(&proxy.url(), format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#))).await;
            assert_own_error(&reply, 502, "refused");
            assert_has(reply.text(), &format!("\"id\":{id},"));
        }
        assert!(connection.send(get(&proxy.url())).await.json()["id"].is_null());
    }
    assert_eq!(proxy.violation("upstream-unreachable").await["method"], "ping");

    let upstream = RawUpstream::on(socket.listen(1).unwrap());
    let mut client = sent(&proxy, GET).await;
    let mut server = upstream.accept().await;
    server.read_head().await;
    server.write(NO_CONTENT).await;
    assert_status(&client.read_head().await, 204);
}

#[tokio::test]
async fn a_killed_upstream_cuts_its_streams_and_fails_its_calls() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let (stream, mut connection) = (rig.stream().await, rig.connect().await);
        let kill = async {
            let (request, answer) = rig.calls.next().await;
            read_json(request).await;
            drop(rig.upstream);
            answer
        };
        let (_answer, reply) = tokio::join!(kill, connection.send(post(&rig.proxy.url(), ping(1))));
        assert_own_error(&reply, 502, "before a response");
        assert_eq!(reply.json()["id"], 1);
        assert_cut(stream.body).await;
        for rule in ["stream-cut", "upstream-unreachable"] {
            rig.proxy.metric_becomes("violations_total", &[("rule", rule)], 1.0).await;
        }
    }
}

#[tokio::test]
async fn a_stalled_call_holds_up_no_other() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &["--threads=1"]).await;
        let (mut connection, call) = (rig.connect().await, post(&rig.proxy.url(), ping(1)));
        let stall = async {
            let (_request, answer) = rig.calls.next().await;
            rig.assert_serves().await;
            answer.send(json_response("{}"));
        };
        assert_eq!(tokio::join!(stall, connection.send(call)).1.status, 200);
    }
}

#[tokio::test]
async fn a_reset_in_the_middle_of_an_event_is_passed_on_and_reported() {
    let (proxy, upstream) = raw(&[]).await;
    let mut client = sent(&proxy, "GET /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n").await;
    let mut server = upstream.accept().await;
    server.read_head().await;
    server.write("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {\"json").await;
    client.read_through("{\"json\r\n").await;
    server.reset();
    assert_eq!(client.read_to_close().await, "", "a last chunk would hide the cut");
    proxy.violation("stream-cut").await;
}

#[tokio::test]
async fn broken_http_gives_a_502() {
    let (proxy, upstream) = raw(&[]).await;
    for (answer, reason) in [
        ("SSH-2.0-OpenSSH\r\n".to_owned(), "not valid HTTP"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n".to_owned(), "not valid HTTP"),
        ("HTTP/1.1 200 OK\r\nno colon\r\n\r\n".to_owned(), "not valid HTTP"),
        ("HTTP/1.1 200 OK\r\nContent-".to_owned(), "ended before a response"),
    ] {
        let serve = async {
            let mut server = upstream.accept().await;
            server.read_head().await;
            server.write(answer).await;
        };
        assert_own_error(&tokio::join!(serve, send(get(&proxy.url()))).1, 502, reason);
    }
}

#[tokio::test]
async fn a_head_past_our_limit_gives_a_502_that_is_not_the_servers_fault() {
    let (mut proxy, upstream) = raw(&[]).await;
    let serve = async {
        let mut server = upstream.accept().await;
        server.read_head().await;
        server.write(format!("HTTP/1.1 200 OK\r\nX-Large: {}\r\n\r\n", "x".repeat(66_000))).await;
    };
    assert_own_error(&tokio::join!(serve, send(get(&proxy.url()))).1, 502, "max_header_size");
    proxy.has_refused("header_size", 1).await;
    assert_eq!(proxy.stop().await.stdout, "");
}

#[tokio::test]
async fn an_http2_head_past_our_limit_is_not_the_servers_fault_either() {
    // h2 resets the stream for the first, and ends the connection for the second.
    for size in [70_000, 400_000] {
        let mut rig = Rig::start(Hops { upstream: Http::Two, ..Hops::PLAIN }, &[]).await;
        let large = response(200, whole("")).with("x-large", &"x".repeat(size));
        let (_, reply) = rig.exchange(get(&rig.proxy.url()), large).await;
        assert_own_error(&reply, 502, "max_header_size");
        rig.proxy.has_refused("header_size", 1).await;
        assert_eq!(rig.proxy.stop().await.stdout, "");
    }
}

#[tokio::test]
async fn http2_to_a_server_without_it_names_the_option() {
    let (proxy, upstream) = raw(&["--upstream-protocol=http2"]).await;
    let serve = async { upstream.accept().await.write("HTTP/1.1 400 Bad Request\r\n\r\n").await };
    assert_own_error(&tokio::join!(serve, send(post(&proxy.url(), ping(1)))).1, 502, "--upstream-protocol");
}
