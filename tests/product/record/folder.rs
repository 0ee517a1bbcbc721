//! The data folder: what outlives a restart, and what a bad folder costs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

fn files(folder: &str) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(paths.map(|path| (path.clone(), fs::read(path).unwrap())));
    files.sort();
    files
}

async fn refusal(data: &str) -> String {
    let flags =
        ["--listen=127.0.0.1:0", "--admin=127.0.0.1:0", "--upstream=http://127.0.0.1:9/mcp", "--data-dir", data];
    let refused = run(&[&["proxy"], &flags[..]].concat()).await;
    assert_eq!((refused.code, refused.stderr.lines().count()), (2, 1), "{}", refused.stderr);
    refused.stderr
}

fn violations_of(report: &Value, rule: &str) -> Value {
    let mut rules = report["checks"].as_array().unwrap().iter().flat_map(|check| check["rules"].as_array().unwrap());
    rules.find(|one| one["rule"] == rule).unwrap()["violations"].clone()
}

#[tokio::test]
async fn the_history_outlives_a_kill_and_a_list_that_changed_meanwhile_is_reported() {
    let (old, new, folder) = (shop(9).await, shop(5).await, Folder::new());
    let (data, rule) = (folder.path("deep/data"), "invalid-arguments-accepted");
    let flags = ["--name", "shop", "--data-dir", &data];
    let mut proxy = Proxy::start(&old.url, &flags).await;
    connect(&proxy).await;
    stock(&proxy, 2, json!({"amount": 500})).await;
    let before = calls_become(&data, &[], 3).await;
    let saved = async || run(&["report", &data, "--format", "json"]).await.stdout;
    until("the saved report", async || {
        serde_json::from_str(&saved().await).is_ok_and(|report| violations_of(&report, rule) == 1)
    })
    .await;
    proxy.process.child.kill().await.unwrap();

    let violation = parsed(&run(&["tail", &data, "--no-follow", "--json", "--rule", rule]).await.stdout);
    assert_has(&show(&violation["call"], &data, "text").await, "\"amount\": 500");
    for path in files(&data).into_iter().map(|(path, _)| path).chain([data.clone().into()]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }

    let proxy = Proxy::start(&new.url, &flags).await;
    assert_eq!(violations_of(&proxy.report().await, rule), 1);
    assert_eq!(send(get(&proxy.admin_url(&format!("/api/violations?rule={rule}")))).await.json(), json!([violation]));
    assert_eq!(send(get(&proxy.admin_url("/api/traffic"))).await.json()["starts"].as_array().unwrap().len(), 2);
    connect(&proxy).await;
    let changed = proxy.violation("toolset-changed").await;
    assert_has(changed["message"].as_str().unwrap(), "tightened maximum of parameter \"amount\" from 9 to 5");
    let after = calls_become(&proxy.admin_url(""), &[], 5).await;
    assert_eq!(after[..3], before);
    assert!(after[3]["id"] != after[0]["id"] && after[3]["exchange"] == after[0]["exchange"]);
}

#[tokio::test]
async fn a_list_that_stayed_the_same_over_a_restart_is_no_change() {
    let (server, folder) = (shop(9).await, Folder::new());
    for _ in 0..2 {
        let mut proxy = Proxy::start(&server.url, &["--data-dir", &folder.path("data")]).await;
        connect(&proxy).await;
        assert!(!proxy.stop().await.stdout.contains("toolset-changed"));
    }
    let report = run(&["report", &folder.path("data")]).await.stdout;
    assert!(report.lines().any(|line| line.contains("toolset") && line.contains("passed")), "{report}");
}

#[tokio::test]
async fn a_folder_that_is_not_ours_to_use_is_refused_and_left_untouched() {
    let (server, folder) = (shop(9).await, Folder::new());
    let data = folder.path("data");
    let mut proxy = Proxy::start(&server.url, &["--data-dir", &data]).await;
    assert_has(&refusal(&data).await, "in use by another mcp-lookout");
    proxy.stop().await;

    let file = folder.path("data/record.sqlite");
    let ours = fs::read(&file).unwrap();
    // SQLite's header has the format at byte 60 and the program's mark at byte 68.
    for (at, words) in [(63, "has format 99"), (68, "made by another program"), (0, "not an SQLite database")] {
        let mut other = ours.clone();
        other[at] = 99;
        fs::write(&file, other).unwrap();
        let before = files(&data);
        assert_has(&refusal(&data).await, words);
        assert_has(&run(&["calls", &data]).await.stderr, words);
        assert!(files(&data) == before, "{words}");
    }
    assert_has(&refusal(&file).await, "not a folder");
    assert_has(&run(&["calls", &folder.path("")]).await.stderr, "has no record.sqlite");
    assert_has(&run(&["calls", &folder.path("none")]).await.stderr, "does not exist");
}

#[tokio::test]
async fn a_full_or_broken_disk_costs_records_and_no_traffic() {
    let (server, folder) = (shop(9).await, Folder::new());
    let (full, broken) = (folder.path("full"), folder.path("broken"));
    Proxy::start(&server.url, &["--data-dir", &broken]).await.stop().await;
    let mut bytes = fs::read(folder.path("broken/record.sqlite")).unwrap();
    bytes[100..].fill(0xff);
    folder.write("broken/record.sqlite", bytes);

    for (data, limit) in [(&full, "8"), (&broken, "unlimited")] {
        let mut shell = captured("sh");
        shell.args(["-c", &format!("ulimit -f {limit}; exec \"$@\""), "sh", BINARY, "proxy"]);
        let proxy = Proxy::spawn(shell.args(["--upstream", &server.url, "--data-dir", data])).await;
        proxy.process.says("so records are dropped").await;
        connect(&proxy).await;
        stock(&proxy, 2, json!({"item": "lost"})).await;
        assert_eq!(calls_become(&proxy.admin_url(""), &[], 3).await[2]["outcome"], "tool_error");
        until("the count", async || proxy.metric("records_dropped_total", &[("destination", "disk")]).await >= 3.0)
            .await;
    }
}

/// tests/folders has one for each format, as the program wrote it.
#[tokio::test]
async fn a_folder_of_every_format_opens_whole_and_takes_new_calls() {
    let server = shop(9).await;
    let formats = Vec::from_iter(fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/folders")).unwrap());
    assert!(!formats.is_empty());
    for format in formats {
        let (stored, folder) = (format.unwrap().path(), Folder::new());
        folder.write("record.sqlite", fs::read(stored.join("record.sqlite")).unwrap());
        let data = folder.path("");
        let expected = Vec::from_iter(fs::read_to_string(stored.join("calls.jsonl")).unwrap().lines().map(parsed));
        for call in &expected {
            crate::releases::assert_keeps(&parsed(&show(&call["id"], &data, "json").await), call, "call");
        }
        assert_has(&run(&["report", &data]).await.stdout, "invalid-arguments-accepted");
        assert_has(&run(&["tail", &data, "--no-follow"]).await.stdout, "invalid-arguments-accepted");

        let mut proxy = Proxy::start(&server.url, &["--name=shop", "--data-dir", &data, "--data-age=100y"]).await;
        connect(&proxy).await;
        assert_has(proxy.violation("toolset-changed").await["message"].as_str().unwrap(), "from 5 to 9");
        proxy.stop().await;
        assert_eq!(calls(&data, &[]).await.len(), expected.len() + 2);
    }
}
