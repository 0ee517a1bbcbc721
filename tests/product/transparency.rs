//! Traffic passes unchanged.

use crate::support::*;

#[tokio::test]
async fn a_call_is_forwarded() {
    let upstream = Upstream::start(pong).await;
    let mut proxy = Proxy::start(&upstream.url, &[]).await;
    assert_eq!(send(post(&proxy.url(), ping(7))).await.json()["id"], 7);
    assert_eq!(proxy.stop().await.code, 0);
}
