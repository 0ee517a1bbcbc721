//! What a collector's state costs. tests/interop decodes the export, and shows it to a real receiver.

use super::*;

async fn exporting(server: &Upstream, endpoint: &str, more: &[(&str, &str)]) -> Proxy {
    let mut command = lookout(&["proxy", "--upstream", &server.url]);
    Proxy::spawn(command.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint).envs(more.iter().copied())).await
}

#[tokio::test]
async fn shutdown_sends_what_is_queued_and_no_body() {
    let (server, collector) = (shop(9).await, Collector::start().await);
    let mut proxy = exporting(&server, &collector.url, &[]).await;
    connect(&proxy).await;
    stock(&proxy, 2, json!({"item": "lost"})).await;
    stock(&proxy, 3, json!({"amount": 500})).await;
    proxy.stop().await;
    let (spans, logs) = (collector.received("/v1/traces"), collector.received("/v1/logs"));
    assert_eq!(spans.matches("tools/call stock").count(), 2);
    assert!(spans.contains("invalid-arguments-accepted") && logs.contains("invalid-arguments-accepted"));
    assert!(!spans.contains("warehouse_id") && !spans.contains("12 in stock"));
}

#[tokio::test]
async fn a_collector_that_hangs_or_cannot_be_spoken_to_costs_no_traffic() {
    let (server, (silent, _requests)) = (shop(9).await, Upstream::manual(Serving::default()).await);
    let mut proxy = exporting(&server, &silent.url, &[("OTEL_EXPORTER_OTLP_TIMEOUT", "50")]).await;
    connect(&proxy).await;
    until("the count", async || proxy.metric("records_dropped_total", &[("destination", "otlp")]).await >= 2.0).await;
    assert_has(&proxy.stop().await.stderr, "the collector does not take spans");

    let proxy = exporting(&server, &silent.url, &[("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")]).await;
    proxy.process.says("OpenTelemetry is off: OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf").await;
    connect(&proxy).await;
    calls_become(&proxy.admin_url(""), &[], 2).await;
}
