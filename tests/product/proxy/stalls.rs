//! A proxy that was not running for a moment.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::rig::*;
use crate::support::*;

/// The sleeps are the traffic's own pace: the server is silent, and then sends its events 60 ms apart.
#[tokio::test]
async fn events_that_piled_up_while_the_proxy_was_stopped_are_not_called_buffered() {
    let mut rig = Rig::start(Hops::PLAIN, &[]).await;
    let params = json!({"name": "export", "_meta": {"progressToken": 1}});
    let call = post(&rig.proxy.url(), json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}));
    let (feed, events) = event_stream();
    let mut connection = rig.connect().await;
    let serve = async { rig.calls.next().await.1.send(events) };
    let ((), _response) = tokio::join!(serve, connection.start(call));

    sleep(Duration::from_millis(600)).await;
    rig.proxy.process.signal("STOP");
    let progress = |step: u32| json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": 1, "progress": step}});
    for message in [progress(1), progress(2), json!({"jsonrpc": "2.0", "id": 1, "result": {"content": []}})] {
        assert!(feed.send(format!("data: {message}\n\n")).await);
        sleep(Duration::from_millis(60)).await;
    }
    rig.proxy.process.signal("CONT");

    rig.proxy.metric_becomes("tool_calls_total", &[("outcome", "ok")], 1.0).await;
    assert_eq!(rig.proxy.metric("violations_total", &[("rule", "sse-buffered")]).await, 0.0);
}
