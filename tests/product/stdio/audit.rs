//! What the wrapper reports, and where.

use serde_json::{Value, json};

use super::*;

const CALL: &str = concat!(r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add"}}"#, "\n");
const ANSWER: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"content":[]}}"#;

fn violations(log: &[u8]) -> Vec<Value> {
    let lines = log.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b"{"));
    lines.map(|line| serde_json::from_slice(line).unwrap()).collect()
}

fn rules(log: &[u8]) -> Vec<String> {
    violations(log).iter().map(|violation| violation["rule"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_healthy_conversation_leaves_stderr_empty() {
    let output = converse(&mut wrapped(&[], &format!("read call; echo '{ANSWER}'")), CALL).await;
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_eq!(output.stdout, format!("{ANSWER}\n").as_bytes());
}

#[tokio::test]
async fn a_stray_print_is_passed_on_and_reported_on_a_line_of_its_own() {
    let script = format!("printf 'loading' >&2; read call; echo 'Server ready'; echo '{ANSWER}'");
    let output = converse(&mut wrapped(&[], &script), CALL).await;
    assert_eq!(output.stdout, format!("Server ready\n{ANSWER}\n").as_bytes());
    assert_eq!(rules(&output.stderr), ["stdout-polluted"]);
    let violation = &violations(&output.stderr)[0];
    assert_eq!((&violation["upstream"], &violation["party"]), (&json!("sh"), &json!("server")));
}

#[tokio::test]
async fn the_log_file_is_appended_to() {
    let folder = Folder::new();
    let log = folder.path("violations.jsonl");
    for name in ["first", "second"] {
        let output = converse(&mut wrapped(&["--log-file", &log, "--name", name], "echo stray"), "").await;
        assert_eq!(output.stderr, b"");
    }
    let logged = violations(&std::fs::read(log).unwrap());
    assert_eq!(logged.iter().map(|line| &line["upstream"]).collect::<Vec<_>>(), ["first", "second"]);
}

#[tokio::test]
async fn a_crash_is_reported_with_its_status_directory_and_stderr() {
    let folder = Folder::new();
    let (log, key) = (folder.path("log"), ["ghp_", "Zk3Qw8Rt5Yu2Io9Pa6Sd4Fg7Hj1Kl0XcVbNm"].concat());
    let script = format!("read call; echo 'token {key}' >&2; echo 'no such file: data.db' >&2; exit 3");
    let output = converse(wrapped(&["--log-file", &log], &script).current_dir(folder.path("")), CALL).await;
    assert_eq!(output.status.code(), Some(3));

    let logged = std::fs::read_to_string(log).unwrap();
    assert_eq!(rules(logged.as_bytes()), ["server-exited"]);
    for expected in ["exited with status 3", folder.path("").trim_end_matches('/'), "no such file: data.db"] {
        assert!(logged.contains(expected), "{expected} in {logged}");
    }
    assert!(!logged.contains(&key));
}

#[tokio::test]
async fn a_key_from_the_environment_is_reported_in_a_result_and_never_logged() {
    let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": "with %s"}]}});
    let script = format!(r#"read call; printf '{answer}\n' "$SHOP_KEY"; echo "using $SHOP_KEY""#);
    let output = converse(wrapped(&[], &script).env("SHOP_KEY", "q7Lm2xPv9Kd4"), CALL).await;
    assert_eq!(rules(&output.stderr), ["secret-in-response", "stdout-polluted", "secret-in-response"]);
    assert!(!String::from_utf8_lossy(&output.stderr).contains("q7Lm2xPv9Kd4"));

    let folder = Folder::new();
    for harmless in ["disabled", &folder.write("id_ed25519", "")] {
        let output = converse(wrapped(&[], &script).env("SHOP_KEY", harmless), CALL).await;
        assert_eq!(rules(&output.stderr), ["stdout-polluted"]);
    }
}

#[tokio::test]
async fn a_clean_exit_is_a_fault_only_while_the_client_is_still_there() {
    let mut wrapper = Running::spawn(&mut wrapped(&[], "read call"));
    let mut stdin = wrapper.child.stdin.take().unwrap();
    stdin.write_all(CALL.as_bytes()).await.unwrap();
    assert_eq!(rules(wrapper.finish().await.stderr.as_bytes()), ["server-exited"]);

    let output = converse(&mut wrapped(&[], "cat >/dev/null"), CALL).await;
    assert!(!rules(&output.stderr).contains(&"server-exited".into()));
}

#[tokio::test]
async fn an_end_that_the_client_asked_for_is_no_crash() {
    let script = "trap 'exit 1' TERM; read call; echo working >&2; while sleep 0.05; do :; done";
    let mut wrapper = Running::spawn(&mut wrapped(&[], script));
    wrapper.child.stdin.as_mut().unwrap().write_all(CALL.as_bytes()).await.unwrap();
    wrapper.says("working").await;
    wrapper.signal("TERM");
    assert!(!rules(wrapper.finish().await.stderr.as_bytes()).contains(&"server-exited".into()));
}

#[tokio::test]
async fn the_configuration_applies_and_a_stall_is_reported_while_it_lasts() {
    let folder = Folder::new();
    let config = folder.write("lookout.toml", "[rules.request-stalled]\nafter = \"100ms\"\n");
    let mut wrapper = Running::spawn(&mut wrapped(&["--config", &config], "cat >/dev/null"));
    wrapper.child.stdin.as_mut().unwrap().write_all(CALL.as_bytes()).await.unwrap();
    assert!(wrapper.says("request-stalled").await.contains(r#""tool":"add""#));
}

#[tokio::test]
async fn the_tools_are_compared_with_the_pin() {
    let list = concat!(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#, "\n");
    let tool =
        |name| json!({"name": name, "description": "Adds.", "inputSchema": {"type": "object", "properties": {}}});
    let folder = Folder::new();
    let pin = folder.write("pin.json", json!({"version": 1, "tools": [tool("add")]}).to_string());
    for (name, expected) in [("add", &[][..]), ("sum", &["toolset-differs-from-pin"])] {
        let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool(name)]}});
        let output = converse(&mut wrapped(&["--pin", &pin], &format!("read list; echo '{answer}'")), list).await;
        assert!(output.status.success(), "{output:?}");
        assert_eq!(rules(&output.stderr), expected);
    }
}

#[tokio::test]
async fn the_admin_port_opens_when_asked_for() {
    let wrapper = Running::spawn(&mut wrapped(&["--admin", "127.0.0.1:0"], "echo stray; cat"));
    let announced = wrapper.says("admin on ").await;
    let url = announced.rsplit_once(' ').unwrap().1;
    wrapper.says("stdout-polluted").await;
    let metrics = send(get(&format!("{url}metrics"))).await;
    assert!(metrics.text().lines().any(|line| line.contains(r#"rule="stdout-polluted""#) && line.ends_with(" 1")));
}
