//! `mcp-lookout report`

use serde_json::{Value, json};

use crate::support::*;

async fn redirecting_proxy(flags: &[&str]) -> (Upstream, Proxy) {
    let upstream = Upstream::start(async |_| response(307, whole("")).with("location", "/mcp/")).await;
    let proxy = Proxy::start(&upstream.url, flags).await;
    send(post(&proxy.url(), ping(1))).await;
    proxy.violation("endpoint-redirects").await;
    (upstream, proxy)
}

#[tokio::test]
async fn the_exit_code_follows_the_worst_finding() {
    let (_upstream, proxy) = redirecting_proxy(&[]).await;
    let admin = proxy.admin_url("");
    for format in ["text", "json", "markdown", "junit", "sarif"] {
        for (fail_on, code) in [("error", 0), ("warning", 1)] {
            let report = run(&["report", &admin, "--format", format, "--fail-on", fail_on]).await;
            assert!(report.code == code && report.stdout.contains("endpoint-redirects"), "{report:?}");
            assert!(!report.stdout.contains('\x1b'));
        }
    }
    send(post(&format!("{}?access_token=abcdef123456", proxy.url()), ping(2))).await;
    proxy.violation("token-in-url").await;
    assert_eq!(run(&["report", &admin]).await.code, 1);
}

#[tokio::test]
async fn every_way_to_name_the_proxy_gives_its_checklist() {
    let (_upstream, proxy) = redirecting_proxy(&["--admin-token", "open sesame", "--name", "db"]).await;
    let checks = |text: &str| serde_json::from_str::<Value>(text).unwrap()["checks"].take();
    let served = send(get(&proxy.admin_url("/api/report")).with("authorization", "Bearer open sesame")).await;
    let with_password = format!("http://me:open%20sesame@{}", proxy.admin);
    let token = "--admin-token=open sesame";
    let ways: [&[&str]; 5] = [
        &[token],
        &[token, "--upstream", "db"],
        &[token, &proxy.admin.to_string()],
        &[token, &proxy.admin_url("/api/report")],
        &[&with_password],
    ];
    for way in ways {
        let mut command = lookout(&["report", "--format", "json"]);
        command.args(way).env("MCP_LOOKOUT_ADMIN", format!("0.0.0.0:{}", proxy.admin.port()));
        assert_eq!(checks(&Running::spawn(&mut command).finish().await.stdout), checks(served.text()), "{way:?}");
    }
}

#[tokio::test]
async fn a_saved_report_prints_as_the_live_one() {
    let (_upstream, proxy) = redirecting_proxy(&[]).await;
    let (admin, folder) = (proxy.admin_url("/"), Folder::new());
    let saved = folder.write("saved.json", run(&["report", &admin, "--format", "json"]).await.stdout);
    let (live, read) = (run(&["report", &admin]).await, run(&["report", &saved, "--fail-on", "warning"]).await);
    assert_eq!((read.code, &read.stdout), (1, &live.stdout));
    for content in readable_forms(&std::fs::read_to_string(saved).unwrap()) {
        assert_eq!(run(&["report", &folder.write("other.json", content)]).await.stdout, live.stdout);
    }
}

#[tokio::test]
async fn a_private_root_is_trusted_only_when_given() {
    let (_upstream, proxy) = redirecting_proxy(&[]).await;
    let (authority, report) = (Authority::new(), proxy.report().await);
    let serving = Serving { tls: Some(&authority.issue("127.0.0.1")), ..Serving::default() };
    let gateway = Upstream::start_with(serving, move |_| std::future::ready(json_response(&report))).await;
    let url = format!("https://{}", gateway.address);
    assert_eq!(run(&["report", &url, "--ca", &authority.file]).await.code, 0);
    let refused = run(&["report", &url, "--ca", &Authority::new().file]).await;
    assert!(refused.code == 2 && refused.stderr.contains("cannot trust"), "{refused:?}");
}

#[tokio::test]
async fn what_keeps_it_from_running_is_named() {
    let (_upstream, mut proxy) = redirecting_proxy(&["--admin-token", "open-sesame", "--name", "db"]).await;
    let (admin, folder) = (proxy.admin_url(""), Folder::new());
    let fails = async |arguments: &[&str], cause: &str| {
        let failed = run(&[&["report"], arguments].concat()).await;
        assert!(failed.code == 2 && failed.stdout.is_empty() && failed.stderr.contains(cause), "{failed:?}");
        assert!(!failed.stderr.contains("hunter2"), "{failed:?}");
    };
    fails(&[&admin], "MCP_LOOKOUT_ADMIN_TOKEN").await;
    fails(&[&format!("http://me:hunter2@{}", proxy.admin)], "token is wrong").await;
    fails(&[&admin, "--admin-token", "open-sesame", "--upstream", "bd"], "there are: db").await;
    fails(&[&format!("http://{}", proxy.address())], "not an admin port").await;
    fails(&[&folder.write("new.json", json!({"version": 2}).to_string())], "update mcp-lookout").await;
    fails(&[&folder.write("other.json", json!({"version": "hunter2"}).to_string())], "holds no report").await;
    fails(&[&folder.write("empty.json", "")], "it is empty").await;
    fails(&[&folder.write("text.json", r#"{"version": "1"}"#)], "expected a whole number at line 1").await;
    fails(&[&folder.path("absent.json")], "No such file").await;
    proxy.stop().await;
    fails(&[&admin], "no proxy answers").await;
}
