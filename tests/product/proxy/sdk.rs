//! The official Rust SDK as client and server, with the proxy between them.

use std::sync::Arc;

use http_body_util::BodyExt;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, ProgressNotificationParam, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ClientHandler, RoleClient, RoleServer, ServerHandler, schemars, tool, tool_handler, tool_router};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Terms {
    a: i32,
    b: i32,
}

/// Both peers. The notice goes from the client to the server, past the proxy.
#[derive(Clone, Default)]
struct Peer {
    progress_seen: Arc<Notify>,
}

#[tool_router]
impl Peer {
    #[tool(description = "Adds two numbers.")]
    async fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> String {
        (a + b).to_string()
    }

    /// It would never finish behind a proxy that holds events back.
    #[tool(description = "Takes each step once the last was seen.")]
    async fn walk(&self, context: RequestContext<RoleServer>) -> String {
        for step in 1..=3 {
            let progress = ProgressNotificationParam::new(context.meta.get_progress_token().unwrap(), step.into());
            context.peer.notify_progress(progress).await.unwrap();
            self.progress_seen.notified().await;
        }
        "arrived".into()
    }
}

#[tool_handler]
impl ServerHandler for Peer {}

struct Agent(Peer);

impl ClientHandler for Agent {
    async fn on_progress(&self, _: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.0.progress_seen.notify_one();
    }
}

async fn serve(peer: Peer) -> Upstream {
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(peer.clone()), sessions, StreamableHttpServerConfig::default());
    Upstream::start(move |request| {
        let service = service.clone();
        async move { service.handle(request).await.map(|body| body.map_err(|never| match never {}).boxed()) }
    })
    .await
}

/// All that the client learns.
async fn converse(url: &str, peer: &Peer, lifecycle: ClientLifecycleMode) -> Value {
    let transport = StreamableHttpClientTransport::from_uri(url);
    let client = Agent(peer.clone()).serve_with_lifecycle(transport, lifecycle).await.unwrap();
    let add = CallToolRequestParams::new("add").with_arguments(rmcp::object!({"a": 2, "b": 3}));
    let learnt = json!({
        "tools": client.list_all_tools().await.unwrap(),
        "add": client.call_tool(add).await.unwrap(),
        "walk": client.call_tool(CallToolRequestParams::new("walk")).await.unwrap(),
        "unknown": client.call_tool(CallToolRequestParams::new("absent")).await.unwrap_err().to_string(),
    });
    client.cancel().await.unwrap();
    learnt
}

#[tokio::test]
async fn the_sdk_sees_no_difference_and_raises_no_alarm_in_either_era() {
    let modern = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    let peer = Peer::default();
    let upstream = serve(peer.clone()).await;
    for lifecycle in [ClientLifecycleMode::Initialize, modern] {
        let direct = within("the direct run", converse(&upstream.url, &peer, lifecycle.clone())).await;
        assert_eq!(direct["add"]["content"][0]["text"], "5");
        assert_eq!(direct["walk"]["content"][0]["text"], "arrived");
        for protocol in ["http1", "http2"] {
            let mut proxy = Proxy::start(&upstream.url, &["--upstream-protocol", protocol]).await;
            assert_eq!(within("the proxied run", converse(&proxy.url(), &peer, lifecycle.clone())).await, direct);
            proxy.metric_becomes("tool_calls_total", &[("tool", "walk")], 1.0).await;
            assert_eq!(proxy.stop().await.stdout, "");
        }
    }
}
