//! Ways to the upstream other than a plain connection: a client certificate, a Unix socket, a forward proxy.

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, UnixListener};

use super::rig::*;
use crate::support::*;

#[tokio::test]
async fn a_client_certificate_is_shown_and_a_reload_renews_it_or_changes_nothing() {
    let (authority, folder) = (Authority::new(), Folder::new());
    let serving = Serving { tls: Some(&authority.issue_for_mutual_tls("127.0.0.1")), ..Serving::default() };
    let upstream = Upstream::start_with(serving, pong).await;
    let (trusted, stranger) = (authority.issue("proxy.test"), Authority::new().issue("proxy.test"));
    let write = |certificate: &str, key: &str| {
        folder.write("lookout.toml", format!("upstream_cert = '{certificate}'\nupstream_key = '{key}'"))
    };
    let file = write(&stranger.certificate, &stranger.key);
    let proxy = Proxy::start(&upstream.url, &["--upstream-ca", &authority.file, "--config", &file]).await;
    assert_eq!(send(post(&proxy.url(), ping(1))).await.status, 502);
    assert_has(proxy.violation("client-certificate-required").await["message"].as_str().unwrap(), "refused");

    for (certificate, result) in [(&trusted.certificate, "ok"), (&stranger.certificate, "error")] {
        write(certificate, &trusted.key);
        proxy.process.signal("HUP");
        proxy.metric_becomes("config_reloads_total", &[("result", result)], 1.0).await;
        assert_eq!(send(post(&proxy.url(), ping(2))).await.json()["id"], 2);
    }
    proxy.process.says("not the key of the first certificate in --upstream-cert").await;
}

#[tokio::test]
async fn a_unix_socket_is_used_once_it_exists() {
    let (upstream, folder) = (Upstream::start(pong).await, Folder::new());
    let proxy = Proxy::start("http://localhost/mcp", &["--upstream-socket", &folder.path("s")]).await;
    assert_own_error(&send(post(&proxy.url(), ping(1))).await, 502, "No such file");

    let (listener, address) = (UnixListener::bind(folder.path("s")).unwrap(), upstream.address);
    tokio::spawn(async move {
        let (mut near, _) = listener.accept().await.unwrap();
        copy_bidirectional(&mut near, &mut TcpStream::connect(address).await.unwrap()).await
    });
    assert_eq!(send(post(&proxy.url(), ping(2))).await.json()["result"], serde_json::json!({}));
}

#[tokio::test]
async fn a_tunnel_keeps_the_bytes_that_come_with_the_forward_proxys_answer() {
    let (upstream, listener) = (Upstream::start(pong).await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let through = format!("http://ci:p%40ss@{}", listener.local_addr().unwrap());
    let proxy = Proxy::start("http://mcp.test/mcp", &["--upstream-proxy", &through, "--upstream-protocol=http2"]).await;
    let address = upstream.address;
    tokio::spawn(async move {
        let (mut near, _) = listener.accept().await.unwrap();
        let expected =
            "CONNECT mcp.test:80 HTTP/1.1\r\nHost: mcp.test:80\r\nProxy-Authorization: Basic Y2k6cEBzcw==\r\n\r\n";
        let mut asked = vec![0; expected.len()];
        near.read_exact(&mut asked).await.unwrap();
        assert_eq!(String::from_utf8_lossy(&asked), expected);

        // The client's preface is sent ahead of it, so that the server's SETTINGS can come in one write with the 200.
        let (mut far, mut preface) = (TcpStream::connect(address).await.unwrap(), *b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
        far.write_all(&preface).await.unwrap();
        let mut answer = b"HTTP/1.0 200 Connection established\r\n\r\n".to_vec();
        far.read_buf(&mut answer).await.unwrap();
        near.write_all(&answer).await.unwrap();
        near.read_exact(&mut preface).await.unwrap();
        copy_bidirectional(&mut near, &mut far).await
    });
    assert_eq!(send(post(&proxy.url(), ping(1))).await.json()["result"], serde_json::json!({}));
}

#[tokio::test]
async fn the_usual_proxy_variables_divert_nothing() {
    let upstream = Upstream::start(pong).await;
    let mut command = lookout(&["proxy", "--upstream", &upstream.url]);
    let proxy =
        Proxy::spawn(command.envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, "http://127.0.0.1:1"))))
            .await;
    assert_eq!(send(post(&proxy.url(), ping(1))).await.status, 200);
}

#[tokio::test]
async fn a_bad_value_gets_one_line_that_names_the_cause() {
    let folder = Folder::new();
    let long = format!("upstream_socket = '/{}'", "s".repeat(120));
    let two = |paths: &str| {
        format!(
            "upstreams.a = {{ url = 'http://a.test', {paths} }}\nupstreams.b = {{ url = 'http://b.test', {paths} }}"
        )
    };
    for (text, cause) in [
        ("upstream_proxy = 'socks5://me:hunter2@p.test'", "upstream_proxy: expected a forward proxy's http:// URL"),
        ("upstream_proxy = 'me:hunter2@p.test:3128'", "upstream_proxy: expected a forward proxy's http:// URL"),
        ("upstream_key = 'key.pem'", "--upstream-key needs --upstream-cert"),
        ("upstream_cert = 'absent.pem'", "upstream_cert: cannot use"),
        ("upstream = 'unix:/run/mcp.sock'", "a Unix socket goes in --upstream-socket"),
        (&long, "at most 107 bytes"),
        ("paths = ['billing']", "paths: expected the start of a path"),
        ("paths = ['/billing/*']", "no wildcard"),
        (&two("paths = ['/x/']"), "both claim the path /x"),
        ("pin_policy = 'compatable'", "did you mean `compatible`?"),
    ] {
        let checked = run(&["config", "check", &folder.write("lookout.toml", text)]).await;
        assert!(
            checked.code == 2 && checked.stderr.contains(cause) && checked.stderr.lines().count() == 1,
            "{checked:?}"
        );
        assert!(!checked.stderr.contains("hunter2"), "{checked:?}");
    }
}
