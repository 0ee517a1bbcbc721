//! SIGHUP applies a new configuration, or keeps the old one, and drops no stream.

use serde_json::json;

use super::admin::open_stream;
use super::rig::*;
use crate::support::*;

/// A rig whose file the test rewrites.
struct Reloading {
    rig: Rig,
    folder: Folder,
}

impl Reloading {
    async fn start(folder: Folder, text: &str) -> Self {
        Self { rig: Rig::start(Hops::PLAIN, &["--config", &folder.write("lookout.toml", text)]).await, folder }
    }

    async fn reload(&self, text: &str, result: &str) {
        self.folder.write("lookout.toml", text);
        reload(&self.rig.proxy, result).await;
    }

    /// How often the rule has fired with this severity, after one more empty 400.
    async fn empty_errors(&mut self, severity: &str) -> f64 {
        self.rig.exchange(post(&self.rig.proxy.url(), ping(1)), response(400, whole(""))).await;
        self.rig.proxy.metric("violations_total", &[("rule", "empty-error-body"), ("severity", severity)]).await
    }
}

async fn reload(proxy: &Proxy, result: &str) {
    let before = proxy.metric("config_reloads_total", &[("result", result)]).await;
    proxy.process.signal("HUP");
    proxy.metric_becomes("config_reloads_total", &[("result", result)], before + 1.0).await;
}

const STRICT: &str = "[rules.empty-error-body]\nseverity = 'error'\n";

#[tokio::test]
async fn rules_change_under_an_open_stream() {
    let mut running = Reloading::start(Folder::new(), "").await;
    let mut stream = running.rig.stream().await;
    assert_eq!(running.empty_errors("warning").await, 1.0);
    running.reload(STRICT, "ok").await;
    assert_eq!(running.empty_errors("error").await, 1.0);
    stream.assert_flows().await;
}

#[tokio::test]
async fn a_bad_file_keeps_the_old_configuration_and_says_why() {
    let mut running = Reloading::start(Folder::new(), STRICT).await;
    let mut stream = running.rig.stream().await;
    for (text, cause) in [
        ("windw = '1h'", "did you mean `window`?"),
        ("audit_budget = '1MiB'", "audit_budget changed, which takes a restart"),
        ("small_socket_buffers = false", "small_socket_buffers changed, which takes a restart"),
    ] {
        running.reload(text, "error").await;
        assert_has(&running.rig.proxy.process.says(cause).await, "keeping the old configuration");
    }
    assert_eq!(running.empty_errors("error").await, 1.0);
    stream.assert_flows().await;
}

#[tokio::test]
async fn the_admin_token_is_rotated() {
    let running = Reloading::start(Folder::new(), "admin_token = 'old'").await;
    running.reload("admin_token = 'new'", "ok").await;
    for (authorization, status) in [("Bearer old", 401), ("Bearer new", 200)] {
        let request = get(&running.rig.proxy.admin_url("/api/report")).with("authorization", authorization);
        assert_eq!(send(request).await.status, status);
    }
}

#[tokio::test]
async fn a_stream_of_violations_lasts_as_long_as_its_token() {
    for (before, after) in [("admin_token = 'old'", "admin_token = 'new'"), ("", "admin_token = 'first'")] {
        let mut running = Reloading::start(Folder::new(), before).await;
        let (mut stream, _) = open_stream(&running.rig.proxy, "old").await;
        running.reload(before, "ok").await;
        running.empty_errors("warning").await;
        stream.read_through("empty-error-body").await;

        running.reload(after, "ok").await;
        running.rig.exchange(post(&running.rig.proxy.url(), ping(2)), response(429, whole(""))).await;
        assert!(!stream.read_to_close().await.contains("throttle-without-retry-after"));
    }
}

#[tokio::test]
async fn a_new_pin_is_enforced() {
    let (folder, config) = (Folder::new(), "pin = 'pin.json'");
    let tools = json!([{"name": "add", "description": "Adds.", "inputSchema": {"type": "object"}}]);
    folder.write("pin.json", json!({"version": 1, "tools": tools}).to_string());
    let mut running = Reloading::start(folder, config).await;
    for violations in [0.0, 1.0] {
        let list = post(&running.rig.proxy.url(), json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}));
        running.rig.exchange(list, json_response(json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}}))).await;
        running.rig.proxy.metric_becomes("violations_total", &[("rule", "toolset-differs-from-pin")], violations).await;
        running.folder.write("pin.json", json!({"version": 1, "tools": []}).to_string());
        running.reload(config, "ok").await;
    }
}

#[tokio::test]
async fn a_renewed_certificate_serves_new_connections() {
    let (old, new) = (Authority::new(), Authority::new());
    let (served, renewed) = (old.issue("localhost"), new.issue("localhost"));
    let (upstream, mut calls) = Upstream::manual(Serving::default()).await;
    let proxy = Proxy::start(&upstream.url, &["--tls-cert", &served.certificate, "--tls-key", &served.key]).await;
    let connect = async |trusted| Connection::open_tls(proxy.address(), Http::Two, trusted, "localhost").await;
    let mut stream = Stream::open(connect(&old).await.unwrap(), &proxy.url(), &mut calls).await;

    std::fs::copy(&renewed.certificate, &served.certificate).unwrap();
    reload(&proxy, "error").await;
    assert!(connect(&old).await.is_ok(), "half a renewal must change nothing");
    std::fs::copy(&renewed.key, &served.key).unwrap();
    reload(&proxy, "ok").await;
    assert!(connect(&new).await.is_ok() && connect(&old).await.is_err());
    stream.assert_flows().await;
}

#[tokio::test]
async fn a_new_url_takes_new_requests_while_old_streams_go_on() {
    let (folder, (old, mut calls), new) =
        (Folder::new(), Upstream::manual(Serving::default()).await, Upstream::start(pong).await);
    let point_at =
        |upstream: &Upstream| folder.write("lookout.toml", format!("[upstreams.main]\nurl = '{}'", upstream.url));
    let proxy = Proxy::with_config(&point_at(&old)).await;
    let mut stream = Stream::open(Connection::open(proxy.address(), Http::Two).await, &proxy.url(), &mut calls).await;
    point_at(&new);
    reload(&proxy, "ok").await;
    assert_eq!(stream.connection.send(post(&proxy.url(), ping(7))).await.json()["id"], 7);
    stream.assert_flows().await;
}
