//! SIGTERM drains, within a deadline.

use super::rig::*;
use crate::support::*;

const PATIENT: &str = "--shutdown-deadline=1h";

async fn start_draining(proxy: &Proxy) {
    assert_eq!(send(get(&proxy.admin_url("/readyz"))).await.status, 200);
    proxy.process.signal("TERM");
    until("/readyz to fail", async || send(get(&proxy.admin_url("/readyz"))).await.status == 503).await;
}

#[tokio::test]
async fn open_exchanges_finish_and_the_exit_is_clean() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[PATIENT]).await;
        let (mut stream, mut connection) = (rig.stream().await, rig.connect().await);
        let drain = async {
            let (_, answer) = rig.calls.next().await;
            start_draining(&rig.proxy).await;
            assert_eq!(send(get(&rig.proxy.admin_url("/healthz"))).await.status, 200);
            answer.send(response(200, whole("late")));
        };
        assert_eq!(tokio::join!(drain, connection.send(get("http://localhost/health"))).1.text(), "late");
        stream.assert_flows().await;
        drop(stream.feed);
        let finished = rig.proxy.process.finish().await;
        assert_eq!((finished.code, finished.stdout.as_str()), (0, ""));
    }
}

#[tokio::test]
async fn the_deadline_cuts_what_is_left_and_blames_nobody() {
    for hops in Hops::all().filter(|hops| !hops.tls) {
        let mut rig = Rig::start(hops, &["--shutdown-deadline=100ms"]).await;
        let stream = rig.stream().await;
        let finished = rig.proxy.stop().await;
        assert_eq!((finished.code, finished.stdout.as_str()), (0, ""));
        assert_has(&finished.stderr, "shutdown_deadline has passed");
        assert_cut(stream.body).await;
    }
}

#[tokio::test]
async fn the_delay_keeps_serving_until_a_second_signal() {
    let mut rig = Rig::start(Hops::PLAIN, &["--shutdown-delay=1h"]).await;
    start_draining(&rig.proxy).await;
    rig.assert_serves().await;
    rig.proxy.process.signal("INT");
    assert_eq!(rig.proxy.process.finish().await.code, 0);
}

#[tokio::test]
async fn a_busy_connection_is_told_to_close_and_loses_no_request() {
    let upstream = Upstream::start(pong).await;
    let mut proxy = Proxy::start(&upstream.url, &[PATIENT]).await;
    let mut connection = Connection::open(proxy.address(), Http::One).await;
    connection.send(post(&proxy.url(), ping(0))).await;
    proxy.process.signal("TERM");
    until("a response that says close", async || {
        let reply = connection.send(post(&proxy.url(), ping(1))).await;
        assert_eq!(reply.status, 200);
        reply.headers.get("connection").is_some_and(|value| value == "close")
    })
    .await;
    assert_eq!(proxy.process.finish().await.code, 0);
}

#[tokio::test]
async fn connections_that_ask_nothing_do_not_hold_up_the_exit() {
    let mut rig = Rig::start(Hops::PLAIN, &[PATIENT, "--header-timeout=1h"]).await;
    let _waiting = (rig.connect().await, sent(&rig.proxy, "GET / HT").await);
    rig.proxy.metric_becomes("open_connections", &[], 2.0).await;
    assert_eq!(rig.proxy.stop().await.code, 0);
}

#[tokio::test]
async fn the_log_is_flushed() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    rig.exchange(post(&rig.proxy.url(), ping(1)), response(400, whole(""))).await;
    assert_has(&rig.proxy.stop().await.stdout, "empty-error-body");
}
