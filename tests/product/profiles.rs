//! `clients`, `--clients`, profiles in the configuration, and `probe` on a saved list.

use serde_json::{Value, json};

use crate::support::*;

struct Ended {
    code: i32,
    stdout: String,
    stderr: String,
}

async fn run(args: &[&str], variables: &[(&str, &str)]) -> Ended {
    let output = within("the command", lookout(args).envs(variables.iter().copied()).output()).await.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { code: output.status.code().unwrap(), stdout, stderr }
}

fn tools() -> [Value; 2] {
    let schema = |name: &str| json!({"type": "object", "properties": {name: {"type": "string"}}});
    [
        json!({"name": "list_orders", "description": "Lists orders.", "inputSchema": schema("filter[name]")}),
        json!({"name": "search", "description": "Finds books.", "inputSchema": schema("query")}),
    ]
}

fn row(report: &str, client: &str) -> Value {
    let report: Value = serde_json::from_str(report).unwrap();
    report["compatibility"].as_array().unwrap().iter().find(|row| row["client"] == client).unwrap().clone()
}

#[tokio::test]
async fn a_saved_list_is_judged_in_each_form_that_people_save_it() {
    let (folder, tools) = (Folder::new(), tools());
    let response = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}});
    let texts = [
        json!({"tools": tools}).to_string(),
        json!({"version": 1, "fingerprint": "0", "tools": tools}).to_string(),
        json!(tools).to_string(),
        format!("{}\n{}\n", tools[0], tools[1]),
        format!("event: message\r\ndata: {response}\r\n\r\n"),
        format!("{}\n{}\n", json!({"tools": [tools[1]], "nextCursor": "b"}), json!({"tools": [tools[0]]})),
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain(readable_forms(&format!("{response:#}"))) {
        let ended = run(&["probe", &folder.write("tools.json", saved), "--format", "json"], &[]).await;
        assert_eq!(ended.code, 0, "{}", ended.stderr);
        let row = row(&ended.stdout, "claude-code");
        assert_eq!((&row["state"], &row["reasons"][0]["tools"]), (&json!("breaks"), &json!(["list_orders"])));

        let report: Value = serde_json::from_str(&ended.stdout).unwrap();
        let passed = report["checks"].as_array().unwrap().iter().filter(|check| check["state"] != "not_checked");
        assert_eq!(Vec::from_iter(passed.map(|check| &check["check"])), ["tools", "compatibility"]);
    }
}

#[tokio::test]
async fn a_file_that_is_no_whole_list_is_refused_with_the_cause() {
    let folder = Folder::new();
    let partial = json!({"tools": [tools()[1]], "nextCursor": "2"}).to_string();
    for (text, cause) in [
        ("", "expected a tools/list response"),
        (r#"{"tools": [{"name": "#, "line 1"),
        (r#"{"tools": []}"#, "empty"),
        ("[1, 2]", "not tools"),
        (r#"{"error": {"code": -32600}}"#, "error response"),
        (r#"{"log": {"entries": []}}"#, "replay"),
        (&partial, "nextCursor"),
    ] {
        let ended = run(&["probe", &folder.write("tools.json", text)], &[]).await;
        assert_eq!(ended.code, 2, "{text}");
        assert_has(&ended.stderr, cause);
        assert!(!ended.stdout.contains("works"), "{}", ended.stdout);
    }
    assert_has(&run(&["probe", &folder.path("missing.json")], &[]).await.stderr, "missing.json");
    assert_has(&run(&["probe", &folder.path("tools.json"), "--call", "a"], &[]).await.stderr, "need a server");
}

#[tokio::test]
async fn a_named_client_decides_the_exit_code_and_shows_in_every_format() {
    let folder = Folder::new();
    let list = folder.write("tools.json", json!(tools()).to_string());
    let config = folder.write("lookout.toml", "clients = ['codex', 'claude-code']");
    assert_eq!(run(&["probe", &list, "--clients", "codex,vscode"], &[]).await.code, 0);
    assert_eq!(run(&["probe", &list, "--clients", "all"], &[]).await.code, 1);
    assert_eq!(run(&["probe", &list, "--config", &config], &[]).await.code, 1);
    assert_eq!(run(&["probe", &list], &[("MCP_LOOKOUT_CLIENTS", "codex, claude-code")]).await.code, 1);
    assert_has(&run(&["probe", &list, "--clients", "claude-cod"], &[]).await.stderr, "did you mean `claude-code`?");

    let saved = folder.write("report.json", run(&["probe", &list, "--format", "json"], &[]).await.stdout);
    for format in ["text", "json", "markdown", "junit", "sarif"] {
        let printed = run(&["report", &saved, "--format", format], &[]).await.stdout;
        for part in ["breaks", "works", "Claude Code drops tool", "typescript-sdk-2"] {
            assert_has(&printed, part);
        }
    }
}

#[tokio::test]
async fn a_team_adds_a_profile_and_overrides_another() {
    let folder = Folder::new();
    let list = folder.write("tools.json", json!(tools()).to_string());
    let config = folder.write(
        "lookout.toml",
        "clients = ['kiosk', 'claude-code']
        [profiles.claude-code]
        limits.parameter-name.off = true
        [profiles.kiosk]
        title = 'The kiosk'
        limits.tools = { when = 'tool-count', max = 1, effect = 'drops-tool' }",
    );
    let ended = run(&["probe", &list, "--config", &config, "--format", "json"], &[]).await;
    assert_eq!(row(&ended.stdout, "claude-code")["state"], "works");
    let said = "The kiosk drops some tools, because the list has 2 tools, and the limit is 1";
    assert_eq!((ended.code, &row(&ended.stdout, "kiosk")["reasons"][0]["message"]), (1, &json!(said)));
    assert_has(&run(&["clients", "kiosk", "--config", &config], &[]).await.stdout, "your configuration");

    let wrong = folder
        .write("wrong.toml", "[profiles.kiosk.limits.a]\nwhen = 'rule'\nrule = 'sse-bufered'\neffect = 'fails-call'");
    let ended = run(&["clients", "--config", &wrong], &[]).await;
    assert_has(&ended.stderr, "wrong.toml: profiles.kiosk.limits.a: unknown rule `sse-bufered`");
}

#[tokio::test]
async fn clients_says_which_limits_were_measured_and_which_were_read() {
    let shown = run(&["clients", "claude-code"], &[]).await.stdout;
    assert_has(&shown, "measured   Claude Code, version 2.1.358");
    assert_has(&shown, "read       its changelog, 2.1.144");
    assert_has(&run(&["clients"], &[]).await.stdout, "copilot-studio");

    let all: Value = serde_json::from_str(&run(&["clients", "--format", "json"], &[]).await.stdout).unwrap();
    let rules = run(&["rules"], &[]).await.stdout;
    for limit in all.as_array().unwrap().iter().flat_map(|client| client["limits"].as_array().unwrap()) {
        if let Some(rest) = limit["when"].as_str().unwrap().strip_prefix("the rule ") {
            assert_has(&rules, rest.split(' ').next().unwrap());
        }
    }
}
