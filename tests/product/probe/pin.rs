//! `pin`, and `--pin` on the probe.

use serde_json::json;

use super::server::*;
use super::*;

async fn listing(tools: Value) -> Server {
    Server::with(move |seen| {
        (seen.is("tools/list") && seen.params()["cursor"].is_null()).then(|| seen.result(json!({"tools": tools})))
    })
    .await
}

#[tokio::test]
async fn the_snapshot_does_not_depend_on_pages_or_order() {
    let (paged, whole) = (Server::healthy().await, listing(json!([tool("add"), tool("divide")])).await);
    let (first, second) = (run(&["pin", &paged.url]).await, run(&["pin", &whole.url]).await);
    assert_eq!((first.code, &*first.stderr), (0, ""));
    assert_eq!(first.stdout, second.stdout);
    assert!(paged.seen(|seen| seen.header("mcp-lookout-probe").is_some()).is_empty(), "it provokes nothing");
    assert_eq!(paged.open_sessions(), 0);
}

#[tokio::test]
async fn a_changed_description_is_one_line_in_the_snapshot_and_fails_the_probe() {
    let (server, folder) = (Server::healthy().await, Folder::new());
    let file = folder.path("tools.pin.json");
    assert_eq!(run(&["pin", &server.url, "--output", &file]).await.code, 0);
    let before = std::fs::read_to_string(&file).unwrap();
    let as_windows_saves_it = folder.write("windows.json", format!("\u{feff}{}", before.replace('\n', "\r\n")));
    probe(&[&server.url, "--pin", &as_windows_saves_it]).await.assert_passed(&["toolset-differs-from-pin"]);

    let mut add = tool("add");
    add["description"] = "Adds.".into();
    let changed = listing(json!([add, tool("divide")])).await;
    let after = run(&["pin", &changed.url]).await.stdout;
    assert_eq!(before.lines().zip(after.lines()).filter(|(old, new)| old != new).count(), 1);
    let probed = probe(&[&changed.url, "--pin", &file]).await;
    assert_eq!((probed.code, probed.fired()), (1, vec!["toolset-differs-from-pin"]));
}

#[tokio::test]
async fn part_of_a_list_is_never_written() {
    let server = Server::with(|seen| (seen.params()["cursor"] == "").then(|| seen.error(200, -32603, "Busy"))).await;
    let folder = Folder::new();
    let file = folder.write("tools.pin.json", "the old one");
    assert_has(&refusal(&["pin", &server.url, "--output", &file]).await, "no complete tool list");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "the old one");
}

#[tokio::test]
async fn a_list_that_holds_the_credential_is_not_written() {
    let server = listing(json!([tool("for_Zk39dLq0Xw7v")])).await;
    assert_has(&refusal(&["pin", &server.url, "-H", "X-API-Key: Zk39dLq0Xw7v"]).await, "holds your credential");
}
