//! Several upstreams in one process.

use super::rig::*;
use crate::support::*;

/// Answers everything with its name and a status that is a violation.
async fn named(name: &'static str) -> Upstream {
    Upstream::start(move |_| async move { response(400, whole(name)) }).await
}

async fn start(sections: [(&str, String); 2]) -> (Proxy, Vec<Upstream>) {
    let (folder, upstreams) = (Folder::new(), vec![named("a").await, named("b").await]);
    let tables = sections.iter().zip(&upstreams);
    let text: String = tables
        .map(|((name, keys), upstream)| format!("[upstreams.{name}]\nurl = '{}'\n{keys}\n", upstream.url))
        .collect();
    (Proxy::with_config(&folder.write("lookout.toml", text)).await, upstreams)
}

async fn ask(proxy: &Proxy, http: Http, host: &str) -> Reply {
    Connection::open(proxy.address(), http).await.send(post(&format!("http://{host}/mcp"), ping(1))).await
}

#[tokio::test]
async fn each_listener_has_its_upstream_with_its_own_rules_and_metrics() {
    let strict = "[upstreams.b.rules.empty-error-body]\nseverity = 'error'";
    let (proxy, _upstreams) = start([("a", "listen = '0.0.0.0:0'".into()), ("b", strict.into())]).await;
    for (address, (name, severity)) in proxy.addresses.iter().zip([("a", "warning"), ("b", "error")]) {
        assert_eq!(send(post(&format!("http://127.0.0.1:{}/mcp", address.port()), ping(1))).await.text(), name);
        let labels = [("upstream", name), ("rule", "empty-error-body"), ("severity", severity)];
        proxy.metric_becomes("violations_total", &labels, 1.0).await;
    }
}

#[tokio::test]
async fn the_host_name_chooses_and_an_unknown_one_gets_421() {
    let (proxy, _upstreams) =
        start([("a", "hosts = ['a.test']".into()), ("b", "hosts = ['b.test', 'Other.test']".into())]).await;
    for http in [Http::One, Http::Two] {
        for (host, name) in [("a.test", "a"), ("B.test:8080", "b"), ("other.test.", "b")] {
            assert_eq!(ask(&proxy, http, host).await.text(), name);
        }
        assert_own_error(&ask(&proxy, http, "c.test").await, 421, "no upstream is configured for this Host");
    }
}

#[tokio::test]
async fn an_upstream_without_hosts_takes_the_rest() {
    let (proxy, _upstreams) = start([("a", String::new()), ("b", "hosts = ['b.test']".into())]).await;
    assert_eq!(ask(&proxy, Http::One, "b.test").await.text(), "b");
    assert_eq!(ask(&proxy, Http::One, "c.test").await.text(), "a");
}

#[tokio::test]
async fn each_host_name_gets_its_own_certificate() {
    let authority = Authority::new();
    let (a, b) = (authority.issue("a.test"), authority.issue("b.test"));
    let keys = |host, identity: &Identity| {
        format!("hosts = ['{host}']\ntls_cert = '{}'\ntls_key = '{}'", identity.certificate, identity.key)
    };
    let (proxy, _upstreams) = start([("a", keys("a.test", &a)), ("b", keys("b.test", &b))]).await;
    for (host, name) in [("a.test", "a"), ("b.test", "b")] {
        let mut connection = Connection::open_tls(proxy.address(), Http::Two, &authority, host).await.unwrap();
        assert_eq!(connection.send(get(&format!("https://{host}/"))).await.text(), name);
    }
}

#[tokio::test]
async fn the_longest_path_chooses_and_well_known_documents_follow_their_server() {
    let (proxy, _upstreams) =
        start([("a", "paths = ['/shop']".into()), ("b", "paths = ['/shop/v2/', '/b']".into())]).await;
    let ask = async |path: &str| send(get(&format!("http://{}{path}", proxy.address()))).await;
    for (path, name) in [
        ("/shop/mcp", "a"),
        ("/shop/v2/mcp?x=/shop", "b"),
        ("/.well-known/oauth-protected-resource/shop/mcp", "a"),
        ("/.well-known/oauth-authorization-server/b", "b"),
    ] {
        assert_eq!(ask(path).await.text(), name, "{path}");
    }
    assert_own_error(&ask("/shopping").await, 404, "no upstream is configured for this path");
    proxy.has_refused("path", 1).await;
}

#[tokio::test]
async fn a_named_host_comes_before_a_path_of_any_host() {
    let (proxy, _upstreams) = start([("a", "paths = ['/mcp']".into()), ("b", "hosts = ['b.test']".into())]).await;
    assert_eq!(ask(&proxy, Http::One, "b.test").await.text(), "b");
    assert_eq!(ask(&proxy, Http::One, "c.test").await.text(), "a");
}
