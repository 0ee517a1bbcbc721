//! `calls`, and the API's filters and pages.

use super::*;

/// A session with a success, a failure and a violation, and then a stranger who is refused.
async fn visit(proxy: &Proxy) {
    connect(proxy).await;
    stock(proxy, 2, json!({"item": "lamp"})).await;
    stock(proxy, 3, json!({"item": "lost"})).await;
    stock(proxy, 4, json!({"amount": 500})).await;
    send(post(&proxy.url(), ping(5)).with("user-agent", "acme-cli/3")).await;
}

fn request_ids(calls: &[Value]) -> String {
    let mut ids = Vec::from_iter(calls.iter().map(|call| call["request_id"].as_str().unwrap()));
    ids.sort_unstable();
    ids.concat()
}

#[tokio::test]
async fn every_filter_finds_the_same_calls_in_a_proxy_and_in_its_folder() {
    let (server, folder) = (shop(9).await, Folder::new());
    let proxy = Proxy::start(&server.url, &["--data-dir", &folder.path("data")]).await;
    visit(&proxy).await;
    for source in [proxy.admin_url(""), folder.path("data")] {
        let all = calls_become(&source, &[], 6).await;
        let session = &all[1]["session"].as_str().unwrap()[..6];
        for (flags, expected) in [
            (&["--failed"][..], "35"),
            (&["--client", "ACME"], "012345"),
            (&["--client", "acme 2", "--failed"], "3"),
            (&["--tool", "stock"], "234"),
            (&["--tool", "stoc"], ""),
            (&["--method", "initialize,ping"], "05"),
            (&["--outcome", "http-error"], "5"),
            (&["--session", session], "01234"),
            (&["--rule", "invalid-arguments-accepted"], "4"),
            (&["--check", "errors", "--tool", "stock"], "4"),
            (&["--grep", "WAREHOUSE_id"], "3"),
            (&["--grep", "guest list"], "5"),
            (&["--grep", "\"amount\":500"], "4"),
            (&["--slower-than", "1h"], ""),
            (&["--slower-than", "1us", "--since", "1h"], "012345"),
            (&["--until", "1h"], ""),
            (&["--tool", "stock", "--limit", "2"], "34"),
        ] {
            assert_eq!(request_ids(&calls(&source, flags).await), expected, "{flags:?} in {source}");
        }
    }
}

#[tokio::test]
async fn the_api_gives_pages_and_refuses_what_it_does_not_know() {
    let server = shop(9).await;
    let proxy = Proxy::start(&server.url, &[]).await;
    visit(&proxy).await;
    let all = calls_become(&proxy.admin_url(""), &[], 6).await;
    let api = async |path: &str| send(get(&proxy.admin_url(path))).await;

    let first = api("/api/calls?limit=4").await.json();
    let second = api(&format!("/api/calls?limit=4&before={}", first["next"])).await.json();
    let paged = [&first, &second].into_iter().flat_map(|page| page["calls"].as_array().unwrap()).rev().cloned();
    assert_eq!((Vec::from_iter(paged), &second["next"]), (all, &Value::Null));
    assert_eq!(api(&format!("/api/calls?after={}", first["latest"])).await.json()["calls"], json!([]));

    for (client, expected) in [("acme", "01234"), ("acme+2.1", "01234"), ("unknown", "5"), ("acm", "")] {
        let page = api(&format!("/api/calls?client={client}")).await.json();
        assert_eq!(request_ids(page["calls"].as_array().unwrap()), expected, "{client}");
    }
    for (path, status, words) in [
        ("/api/calls?tools=stock", 400, "unknown parameter `tools`"),
        ("/api/calls?limit=0", 400, "limit: expected"),
        ("/api/calls?outcome=okay", 400, "did you mean `ok`"),
        ("/api/violations?severity=bad", 400, "severity: expected"),
        ("/api/findings?session=ab", 400, "unknown parameter"),
        ("/api/calls/000000000000-1", 404, "has no call"),
        ("/api/calls/7", 404, "not a call's id"),
    ] {
        let reply = api(path).await;
        assert_eq!(reply.status, status, "{path}");
        assert_has(reply.text(), words);
    }
}

#[tokio::test]
async fn violations_and_findings_are_filtered_at_the_source() {
    let server = Upstream::start(|request| async {
        let result = json!({"content": [], "isError": true});
        json_response(json!({"jsonrpc": "2.0", "id": read_json(request).await["id"], "result": result}))
    })
    .await;
    let proxy = Proxy::start(&server.url, &[]).await;
    // The worst tool comes first, so it is not among the ten latest examples.
    for (id, tool) in (0..).zip([0, 0].into_iter().chain(0..12)) {
        let params = json!({"name": format!("t{tool}"), "arguments": {"id": id}});
        send(post(&proxy.url(), json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}))).await;
    }
    let rule = "tool-error-without-message";
    proxy.metric_becomes("violations_total", &[("rule", rule)], 14.0).await;
    let api = async |route: &str, more: &str| {
        send(get(&proxy.admin_url(&format!("/api/{route}?rule={rule}{more}")))).await.json()
    };

    assert_eq!(api("findings", "").await[0]["violations"], 14);
    let worst = &api("findings", "&tool=t0").await[0];
    assert_eq!((&worst["violations"], &worst["examples"][0]["tool"]), (&json!(3), &json!("t0")));
    assert_eq!(api("findings", "&tool=t0&party=client").await, json!([]));
    let lines = api("violations", "&tool=t1&_=17").await;
    assert_eq!(Vec::from_iter(lines.as_array().unwrap().iter().map(|line| &line["tool"])), ["t1"]);
}

#[tokio::test]
async fn following_and_the_log_show_each_call_once_and_the_log_has_no_body() {
    let server = shop(9).await;
    let mut proxy = Proxy::start(&server.url, &["--log-calls", "failures"]).await;
    let follower = Running::spawn(&mut lookout(&["calls", &proxy.admin_url(""), "--follow", "--json"]));
    visit(&proxy).await;
    until("six calls", async || follower.log().len() >= 6).await;
    assert_eq!(request_ids(&follower.log()), "012345");

    let log = proxy.stop().await.stdout;
    let logged = Vec::from_iter(log.lines().map(parsed).filter(|line| line["event"] == "call"));
    assert!(request_ids(&logged).ends_with("345") && !request_ids(&logged).contains('2'), "{log}");
    assert!(!log.contains("\"lost\"") && !log.contains("capture\":"), "{log}");
    let folder = Folder::new();
    let tailed = run(&["tail", &folder.write("log", &log), "--no-follow"]).await;
    assert!(!tailed.stderr.contains("damaged"), "{}", tailed.stderr);
}
