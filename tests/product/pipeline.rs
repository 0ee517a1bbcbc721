//! `run`, `--baseline`, `--require`, `--since` and `--output`.

use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::*;

fn now() -> String {
    humantime::format_rfc3339_micros(SystemTime::now()).to_string()
}

fn state(report: &str, id: &str) -> String {
    let report: Value = serde_json::from_str(report).unwrap();
    let mut rules = report["checks"].as_array().unwrap().iter().flat_map(|check| check["rules"].as_array().unwrap());
    rules.find(|rule| rule["rule"] == id).unwrap()["state"].as_str().unwrap().to_owned()
}

/// A command that tells the test its `MCP_URL`, and ends with 0 on SIGTERM.
fn waiting_command(flags: &[&str]) -> Running {
    let script = r#"trap 'exit 0' TERM; echo "url $MCP_URL $MCP_URL_B"; while :; do sleep 0.05; done"#;
    Running::spawn(lookout(&["run", "--format", "json"]).args(flags).args(["--", "sh", "-c", script]))
}

#[tokio::test]
async fn run_fails_with_its_command_and_without_traffic() {
    let upstream = Upstream::start(pong).await;
    for (script, code, cause) in
        [("exit 7", 7, "exit code 7"), ("kill -9 $$", 137, "signal 9"), ("true", 1, "No MCP traffic")]
    {
        let ran = run(&["run", "--upstream", &upstream.url, "--", "sh", "-c", script]).await;
        assert!(ran.code == code && ran.stdout.contains(cause) && ran.stderr.contains(cause), "{ran:?}");
    }
    let absent = run(&["run", "--upstream", &upstream.url, "--", "/no/such/test"]).await;
    assert!(absent.code == 2 && absent.stderr.starts_with("error: cannot run /no/such/test"), "{absent:?}");
}

#[tokio::test]
async fn run_passes_on_a_signal_and_keeps_stdout_for_the_report() {
    let upstream = Upstream::start(pong).await;
    let mut running = waiting_command(&["--upstream", &format!("{}?tenant=7", upstream.url)]);
    let told = running.says("url http").await;
    let url = told.split(' ').nth(1).unwrap();
    assert!(url.ends_with("/mcp?tenant=7") && !url.starts_with(&upstream.url), "{url}");
    assert_eq!(send(post(url, ping(1))).await.json()["id"], 1);
    running.signal("TERM");
    let ran = running.finish().await;
    assert_eq!((ran.code, &*state(&ran.stdout, "message-malformed")), (0, "passed"), "{ran:?}");
}

#[tokio::test]
async fn under_nohup_the_command_of_run_outlives_a_hangup() {
    let upstream = Upstream::start(pong).await;
    let arguments = ["run", "--upstream", &upstream.url, "--", "sh", "-c", "kill -HUP $$; exit 7"];
    let ran = captured("nohup").arg(env!("CARGO_BIN_EXE_mcp-lookout")).args(arguments).output();
    assert_eq!(within("the end", ran).await.unwrap().status.code(), Some(7));
}

#[tokio::test]
async fn run_gives_each_host_of_a_staging_file_a_port() {
    let (a, b, folder) = (Upstream::start(pong).await, Upstream::start(pong).await, Folder::new());
    let text = format!(
        "listen = '192.0.2.1:80'
        upstreams.a = {{ url = '{}', hosts = 'a.test' }}
        upstreams.b = {{ url = '{}', hosts = 'b.test' }}",
        a.url, b.url
    );
    let mut running = waiting_command(&["--config", &folder.write("lookout.toml", text)]);
    let told = running.says("url http").await;
    send(post(told.split(' ').nth(2).unwrap(), ping(1))).await;
    assert_eq!((a.connections(), b.connections()), (0, 1));
    running.signal("TERM");
    assert_eq!(running.finish().await.code, 0);
}

#[tokio::test]
async fn a_report_of_nothing_warns_and_fails_only_when_a_check_is_required() {
    let (upstream, folder) = (Upstream::start(pong).await, Folder::new());
    let proxy = Proxy::start(&upstream.url, &[]).await;
    let (admin, saved) = (proxy.admin_url(""), folder.path("saved.json"));
    let idle = run(&["report", &admin]).await;
    assert!(idle.code == 0 && idle.stderr.starts_with("warning: no MCP traffic was seen"), "{idle:?}");
    for format in ["text", "markdown", "html", "junit", "sarif", "json"] {
        let unmet = run(&["report", &admin, "--require=messages", "--format", format, "--output", &saved]).await;
        assert!(unmet.code == 1 && unmet.stdout.starts_with("Nothing checked"), "{unmet:?}");
        assert_has(&std::fs::read_to_string(&saved).unwrap(), "was not checked on");
    }
    assert_eq!(run(&["report", &saved]).await.code, 1);

    send(post(&proxy.url(), ping(1))).await;
    proxy.metric_becomes("exchanges_total", &[], 1.0).await;
    let met = run(&["report", &admin, "--require", "messages,transport"]).await;
    assert_eq!((met.code, &*met.stderr), (0, ""));
    assert_has(&run(&["report", &admin, "--require", "mesages"]).await.stderr, "did you mean `messages`?");
}

#[tokio::test]
async fn since_counts_neither_the_faults_nor_the_passes_before_it() {
    let (upstream, folder) = (Upstream::start(pong).await, Folder::new());
    let mut proxy = Proxy::start(&upstream.url, &["--data-dir", &folder.path("data")]).await;
    let admin = proxy.admin_url("");
    let token_in_url = async |source: &str, since: &str| {
        let report = run(&["report", source, "--since", since, "--format=json"]).await;
        (report.code, state(&report.stdout, "token-in-url"))
    };
    send(post(&proxy.url(), ping(1))).await;
    send(post(&format!("{}?access_token=abcdef123456", proxy.url()), ping(2))).await;
    proxy.metric_becomes("exchanges_total", &[], 2.0).await;
    let fixed_at = now();
    assert_eq!(token_in_url(&admin, "1h").await, (1, "failed".into()));
    assert_eq!(token_in_url(&admin, &fixed_at).await, (0, "not_checked".into()));

    send(post(&proxy.url(), ping(3))).await;
    proxy.metric_becomes("exchanges_total", &[], 3.0).await;
    assert_eq!(token_in_url(&admin, &fixed_at).await, (0, "passed".into()));
    proxy.stop().await;
    assert_eq!(token_in_url(&folder.path("data"), &fixed_at).await.0, 0);
    assert_eq!(token_in_url(&folder.path("data"), "1h").await, (1, "failed".into()));
    // The folder keeps no counts of clients and tools by time, which must not read as none.
    let counts = async |flags: &[&str]| run(&[&["report", &folder.path("data")], flags].concat()).await.stdout;
    assert_has(&counts(&[]).await, " seen, 0 stuck");
    assert!(!counts(&["--since=1h"]).await.contains(" seen, 0 stuck"));
}

#[tokio::test]
async fn a_released_report_is_a_baseline_for_a_server_at_another_address() {
    let (demo, folder) = (Demo::start().await, Folder::new());
    let release = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases/0.1.0");
    let released = std::fs::read_to_string(format!("{release}/probe-report.json")).unwrap();
    let compare = async |baseline: &str| {
        let mut probe =
            lookout(&["probe", &demo.told("Server"), "--format=json", "--fail-on=warning", "--baseline", baseline]);
        let probed = Running::spawn(probe.env("MCP_LOOKOUT_TOKEN", demo.told("Token"))).finish().await;
        (probed.code, serde_json::from_str::<Value>(&probed.stdout).unwrap()["baseline"].take())
    };
    let (code, known) = compare(&folder.write("released.json", &released)).await;
    assert!(code == 0 && known["unchanged"] != json!([]), "{known:#}");

    let rule = known["unchanged"][0]["rule"].to_string();
    let (code, lacking) = compare(&folder.write("lacking.json", released.replace(&rule, "\"other\""))).await;
    assert_eq!((code, lacking["new"][0]["rule"].to_string()), (1, rule));
}

#[tokio::test]
async fn a_bad_baseline_or_output_is_refused_before_the_command_runs() {
    let folder = Folder::new();
    let (mark, pin) = (folder.path("ran"), folder.write("pin.json", r#"{"version": 1, "tools": []}"#));
    for (flag, value, cause) in [
        ("--baseline", folder.path("absent.json"), "No such file"),
        ("--baseline", pin, "holds no report"),
        ("--output", folder.path("absent/report.json"), "no file in a folder that exists"),
    ] {
        let ran = run(&["run", "--upstream=http://127.0.0.1:1/mcp", flag, &value, "--", "touch", &mark]).await;
        assert!(ran.code == 2 && ran.stderr.contains(cause) && ran.stderr.lines().count() == 1, "{ran:?}");
    }
    assert!(!std::path::Path::new(&mark).exists());
}
