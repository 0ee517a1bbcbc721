//! Certificates on both sides.

use super::rig::*;
use crate::support::*;

#[tokio::test]
async fn a_bad_upstream_certificate_is_refused_and_explained() {
    let authority = Authority::new();
    let expired = authority.issue_with("127.0.0.1", |params| params.not_after = rcgen::date_time_ymd(2020, 1, 1));
    for (identity, reason) in [
        (expired, "expired on Wed, 01 Jan 2020"),
        (authority.issue("other.test"), "another name (other.test)"),
        (Authority::new().issue("127.0.0.1"), "no chain to a trusted root"),
    ] {
        let (upstream, calls) = Upstream::manual(Serving { tls: Some(&identity), ..Serving::default() }).await;
        let proxy = Proxy::start(&upstream.url, &["--upstream-ca", &authority.file]).await;
        assert_own_error(&send(post(&proxy.url(), ping(1))).await, 502, reason);
        assert!(calls.is_empty());
        assert_has(proxy.violation("upstream-tls-invalid").await["message"].as_str().unwrap(), reason);
    }
}

#[tokio::test]
async fn an_upstream_that_wants_a_client_certificate_is_named() {
    let authority = Authority::new();
    let identity = authority.issue_for_mutual_tls("127.0.0.1");
    for protocol in ["auto", "http1"] {
        let (upstream, calls) = Upstream::manual(Serving { tls: Some(&identity), ..Serving::default() }).await;
        let proxy =
            Proxy::start(&upstream.url, &["--upstream-ca", &authority.file, "--upstream-protocol", protocol]).await;
        assert_own_error(&send(post(&proxy.url(), ping(1))).await, 502, "CertificateRequired");
        assert!(calls.is_empty());
        assert_eq!(proxy.violation("client-certificate-required").await["party"], "server");
    }
}

#[tokio::test]
async fn https_to_a_clear_text_server_suggests_http() {
    let upstream = Upstream::start(pong).await;
    let proxy =
        Proxy::start(&upstream.url.replace("http:", "https:"), &["--upstream-ca", &Authority::new().file]).await;
    assert_own_error(&send(post(&proxy.url(), ping(1))).await, 502, "should the URL be http://?");
}

#[tokio::test]
async fn a_handshake_that_stalls_ends_at_the_connect_timeout() {
    let (upstream, authority) = (RawUpstream::start().await, Authority::new());
    for (scheme, protocol) in [("https:", "auto"), ("http:", "http2")] {
        let flags = ["--upstream-ca", &authority.file, "--connect-timeout=200ms", "--upstream-protocol", protocol];
        let proxy = Proxy::start(&upstream.url.replace("http:", scheme), &flags).await;
        assert_own_error(&send(post(&proxy.url(), ping(1))).await, 502, "timed out after 200ms");
    }
}

#[tokio::test]
async fn clear_text_on_the_tls_port_is_counted_and_a_port_check_is_not() {
    let mut rig = Rig::start(Hops { tls: true, ..Hops::PLAIN }, &[]).await;
    drop(Wire::connect(rig.proxy.address()).await);
    sent(&rig.proxy, GET).await.read_to_close().await;
    rig.assert_serves().await;
    rig.proxy.has_refused("tls_handshake", 1).await;
}
