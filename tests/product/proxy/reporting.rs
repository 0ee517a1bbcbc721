//! Silences, trusted proxies, watched logs, and a log that cannot be written.

use std::io::Write;

use serde_json::json;

use super::faults::*;
use super::rig::*;
use crate::support::*;

fn modern_call(proxy: &Proxy) -> http::Request<Body> {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "agent", "version": "1.0"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "add", "_meta": meta}});
    let call = post(&proxy.url(), call).with("mcp-protocol-version", "2026-07-28");
    call.with("mcp-method", "tools/call").with("mcp-name", "add")
}

#[tokio::test]
async fn a_call_that_is_audited_after_its_write_is_reported_before_the_exit() {
    for hops in Hops::all() {
        let mut rig = Rig::start(hops, &[]).await;
        let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {"resultType": "complete", "content": 7}});
        rig.exchange(modern_call(&rig.proxy), json_response(answer)).await;
        assert_has(&rig.proxy.stop().await.stdout, "message-shape-invalid");
    }
}

#[tokio::test]
async fn a_silenced_violation_is_counted_apart_and_not_logged() {
    for (silence, applies) in [
        ("rule = 'empty-error-body'", true),
        ("upstream = 'staging'", true),
        ("tool = 'add'", true),
        ("client = 'agent'", true),
        ("tool = 'add'\nexpires = 2999-01-01", true),
        ("tool = 'add'\nexpires = 2020-01-01", false),
        ("rule = 'stream-cut'", false),
        ("rule = 'empty-error-body'\ntool = 'subtract'", false),
        ("client = 'another'", false),
    ] {
        let folder = Folder::new();
        let file = folder.write("lookout.toml", format!("name = 'staging'\n[[silences]]\nreason = 'known'\n{silence}"));
        let mut rig = Rig::start(Hops::PLAIN, &["--config", &file]).await;
        rig.exchange(modern_call(&rig.proxy), response(400, whole(""))).await;

        println!("{silence}");
        rig.proxy.metric_becomes("silenced_violations_total", &[], applies.into()).await;
        rig.proxy.metric_becomes("violations_total", &[], (!applies).into()).await;
        assert_eq!(rig.proxy.stop().await.stdout.is_empty(), applies);
    }
}

#[tokio::test]
async fn callers_are_told_apart_only_behind_a_trusted_proxy() {
    // One caller would be a burst; as many callers as requests are not.
    for (trusted, is_one_caller) in [("127.0.0.0/8", false), ("192.0.2.1", true)] {
        let upstream = Upstream::start(|request| async {
            json_response(json!({"jsonrpc": "2.0", "id": read_json(request).await["id"], "result": {"prompts": []}}))
        })
        .await;
        let mut proxy = Proxy::start(&upstream.url, &["--trusted-proxies", trusted]).await;
        let mut connection = Connection::open(proxy.address(), Http::One).await;
        for id in 0..70 {
            let call = post(&proxy.url(), json!({"jsonrpc": "2.0", "id": id, "method": "prompts/list"}));
            connection.send(call.with("x-forwarded-for", &format!("203.0.113.9, 198.51.100.{id}"))).await;
        }
        drop(connection);
        assert_eq!(proxy.stop().await.stdout.contains("burst-unthrottled"), is_one_caller);
    }
}

#[tokio::test]
async fn a_credential_in_a_watched_log_is_reported_through_rotation() {
    const TOKEN: &str = "k9Zr4Tq7Vw2Xy5Bn8Mc3Ld6F";
    let (folder, upstream) = (Folder::new(), Upstream::start(pong).await);
    let log = folder.write("server.log", format!("from before the proxy started: {TOKEN}\n"));
    let mut proxy = Proxy::start(&upstream.url, &["--watch-log", &log]).await;
    send(post(&proxy.url(), ping(1)).with("authorization", &format!("Bearer {TOKEN}"))).await;
    for count in [1.0, 2.0] {
        let mut file = std::fs::File::options().create(true).append(true).open(&log).unwrap();
        writeln!(file, "a harmless line\nauthorization=Bearer {TOKEN}").unwrap();
        proxy.metric_becomes("violations_total", &[("rule", "token-in-server-log")], count).await;
        std::fs::rename(&log, folder.path("server.log.1")).unwrap();
    }
    assert_has(&proxy.violation("token-in-server-log").await.to_string(), "server.log");
    assert!(!format!("{:?}", proxy.stop().await).contains(TOKEN));
}

#[tokio::test]
async fn traffic_flows_while_stdout_is_blocked_closed_or_full() {
    let (_never_read, stdouts) = unwritable_stdouts();
    let upstream = Upstream::start(|_| async { response(400, whole("")) }).await;
    for stdout in stdouts {
        let mut command = lookout(&["proxy", "--upstream", &upstream.url, "--repeat-interval=0s"]);
        let mut proxy = Proxy::spawn(command.stdout(stdout)).await;
        let mut connection = Connection::open(proxy.address(), Http::One).await;
        let mut sent = 0;
        while proxy.metric("log_lines_dropped_total", &[]).await == 0.0 {
            assert!(sent < 10_000, "no line was dropped");
            for id in sent..sent + 500 {
                assert_eq!(connection.send(post(&proxy.url(), ping(id))).await.status, 400);
            }
            sent += 500;
        }
        drop(connection);
        assert_eq!(proxy.stop().await.code, 0);
    }
}
