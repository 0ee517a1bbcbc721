//! The files that each release wrote or read, kept in tests/releases. This build must open each of them whole.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

fn releases() -> Vec<PathBuf> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")).unwrap();
    let releases = Vec::from_iter(folders.map(|folder| folder.unwrap().path()));
    assert!(!releases.is_empty());
    releases
}

fn path(release: &Path, name: &str) -> String {
    release.join(name).to_str().unwrap().to_owned()
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

fn stored(release: &Path, name: &str) -> Value {
    parsed(&fs::read_to_string(release.join(name)).unwrap())
}

/// `read` may have more fields than `written`, since formats grow.
pub fn assert_keeps(read: &Value, written: &Value, place: &str) {
    match (read, written) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, value) in fields {
                assert_keeps(&read[name], value, &format!("{place}/{name}"));
            }
        }
        (Value::Array(read), Value::Array(written)) => {
            assert_eq!(read.len(), written.len(), "{place}");
            for (index, (read, written)) in read.iter().zip(written).enumerate() {
                assert_keeps(read, written, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(read, written, "{place}"),
    }
}

#[tokio::test]
async fn reports_keep_every_field_and_their_verdict() {
    for release in releases() {
        for name in ["proxy-report.json", "probe-report.json"] {
            let read = run(&["report", &path(&release, name), "--format", "json"]).await;
            assert_eq!((read.code, read.stderr.as_str()), (1, ""));
            assert_keeps(&parsed(&read.stdout), &stored(&release, name), name);
        }
    }
}

#[tokio::test]
async fn logs_keep_every_line_and_field() {
    for release in releases() {
        let log = path(&release, "violations.jsonl");
        let read = run(&["tail", &log, "--json", "--no-follow"]).await;
        assert_eq!((read.code, read.stderr.as_str()), (0, ""));
        let records = |lines: &str| lines.lines().map(parsed).collect::<Value>();
        assert_keeps(&records(&read.stdout), &records(&fs::read_to_string(&log).unwrap()), &log);
    }
}

#[tokio::test]
async fn pins_match_their_own_tools_and_keep_their_fingerprint() {
    for release in releases() {
        let pin = stored(&release, "tools.pin.json");
        let tools = pin["tools"].as_array().unwrap();
        for (listed, differences) in [(&tools[..], 0.0), (&tools[1..], 1.0)] {
            let list = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": listed}});
            let upstream = Upstream::start(move |_| std::future::ready(json_response(&list))).await;
            let proxy = Proxy::start(&upstream.url, &["--pin", &path(&release, "tools.pin.json")]).await;
            send(post(&proxy.url(), json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))).await;
            proxy.metric_becomes("exchanges_total", &[], 1.0).await;
            assert_eq!(proxy.metric("violations_total", &[("rule", "toolset-differs-from-pin")]).await, differences);
            assert_eq!(proxy.report().await["toolsets"][0]["fingerprint"] == pin["fingerprint"], differences == 0.0);
        }
    }
}

#[tokio::test]
async fn configurations_load_with_every_key_set() {
    let (authority, folder) = (Authority::new(), Folder::new());
    authority.save_as_in_the_example(&folder);
    for release in releases() {
        for name in ["mcp-lookout.toml", "tools.pin.json"] {
            fs::copy(release.join(name), folder.path(name)).unwrap();
        }
        let checked = run(&["config", "check", &folder.path("mcp-lookout.toml")]).await;
        assert_eq!(checked.code, 0, "{checked:?}");
        assert_has(&checked.stdout, "https://127.0.0.1:8080 -> http://127.0.0.1:3000 (upstream staging, for mcp.");
        assert_has(&checked.stdout, "https://127.0.0.1:8081 -> http://127.0.0.1:3100 (upstream search)");
    }
}

#[tokio::test]
async fn cases_expect_what_they_expected_then() {
    let demo = Demo::start().await;
    let expectations = |report: &Value| {
        Vec::from_iter(report["cases"].as_array().unwrap().iter().map(|case| json!([case["name"], case["expected"]])))
    };
    for release in releases() {
        let cases = path(&release, "cases.toml");
        let mut probe = lookout(&["probe", &demo.told("Server"), "--cases", &cases, "--format", "json"]);
        let probed = Running::spawn(probe.env("MCP_LOOKOUT_TOKEN", demo.told("Token"))).finish().await;
        assert_eq!(expectations(&parsed(&probed.stdout)), expectations(&stored(&release, "probe-report.json")));
    }
}
