//! `probe -- COMMAND` and `pin -- COMMAND`, against a server written in shell.

use super::*;

const SERVE: &str = r#"
while read -r line; do
  case $line in
    *'"method":"initialize"'*)
      answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"method":"notifications/'*) continue ;;
    *'"method":"tools/call"'*'"name":"now"'*)
      token=${line#*'"progressToken":'}
      echo "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\",\"params\":{\"progressToken\":${token%%[,\}]*},\"progress\":1}}"
      [ -e called ] && continue
      : > called
      answer='"result":{"content":[{"type":"text","text":"noon"}]}' ;;
    *'"cursor"'* | *'"method":"tools/call"'*) answer='"error":{"code":-32602,"message":"Unknown cursor or tool"}' ;;
    *'"method":"tools/list"'*)
      answer='"result":{"tools":[{"name":"now","description":"Tells the time.","inputSchema":{"type":"object","properties":{}}}]}' ;;
    *) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
  id=${line#*'"id":'}
  echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%[,\}]*},$answer}"
done
"#;

/// The probe of a server that runs `prelude` first.
fn after(prelude: &str, flags: &[&str]) -> Command {
    let mut command = command(flags);
    command.args(["--", "sh", "-c", &format!("{prelude}{SERVE}")]);
    command
}

#[tokio::test]
async fn a_healthy_server_passes_and_matches_its_pin() {
    let folder = Folder::new();
    folder.write("server.sh", SERVE);
    let mut pin = lookout(&["pin", "-o", "tools.json", "--", "sh", "server.sh"]);
    assert_eq!(Running::spawn(pin.current_dir(folder.path(""))).finish().await.code, 0);
    let probed = Probed::by(&mut after("echo starting >&2", &["--pin", &folder.path("tools.json")])).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    probed.assert_passed(&["stdout-polluted", "server-exited", "toolset-differs-from-pin"]);
}

#[tokio::test]
async fn its_own_cancellation_is_not_reported() {
    let probed = Probed::by(&mut after("", &["--call", "now"])).await;
    assert_eq!((probed.code, probed.fired()), (0, vec![]));
    probed.assert_passed(&["progress-invalid"]);
}

#[tokio::test]
async fn a_stray_print_is_found_and_the_probe_goes_on() {
    for print in ["echo listening", "printf 'loading... '"] {
        let probed = Probed::by(&mut after(print, &[])).await;
        assert_eq!((probed.code, probed.fired()), (1, vec!["stdout-polluted"]), "{print}");
        probed.assert_passed(&["tool-description-missing"]);
    }
}

#[tokio::test]
async fn a_relative_path_is_found() {
    let folder = Folder::new();
    folder.write("settings.ini", "");
    let prelude = "cat settings.ini || exit 3";
    let probed = Probed::by(after(prelude, &[]).current_dir(folder.path(""))).await;
    assert_eq!((probed.code, probed.fired()), (1, vec!["server-exited"]));
    let example = probed.rule("server-exited")["examples"][0].to_string();
    assert_has(&example, "status 3");
    assert_has(&example, "settings.ini");
    assert_has(&probed.stderr, "--cwd");
    assert_eq!(probed.check("messages")["state"], "not_checked", "the probe's own messages prove nothing");
    assert_eq!(Probed::by(&mut after(prelude, &["--cwd", &folder.path("")])).await.code, 0);
}

#[tokio::test]
async fn only_named_variables_reach_the_server_and_secret_ones_never_show() {
    let (prelude, key) = (r#"echo "got [$SHOP_KEY] [$REGION] [$MCP_LOOKOUT_TOKEN]" >&2; exit 1"#, "p4Rt9Lm2Qx7Wz5Vb");
    let variables = [("SHOP_KEY", key), ("REGION", "north"), ("MCP_LOOKOUT_TOKEN", key)];
    assert_has(&Probed::by(after(prelude, &[]).envs(variables)).await.stderr, "got [] [] []");
    let probed = Probed::by(after(prelude, &["--env", "SHOP_KEY", "--env", "REGION=south"]).envs(variables)).await;
    assert_has(&probed.stderr, "[south] []");
    probed.assert_hides(key);
}

#[tokio::test]
async fn a_slow_start_is_found() {
    let folder = Folder::new();
    let config = folder.write("lookout.toml", "[rules.handshake-slow]\nafter = '100ms'");
    let probed = Probed::by(&mut after("sleep 0.3", &["--config", &config])).await;
    assert_eq!(probed.rule("handshake-slow")["state"], "risk");
}

#[tokio::test]
async fn the_printed_command_shows_the_fault_again() {
    let probed = Probed::by(&mut after("echo \"it's up\"; exit", &[])).await;
    let shown =
        Running::spawn(captured("sh").args(["-c", text(&probed.rule("stdout-polluted")["reproduce"])])).finish().await;
    assert_eq!(shown.stdout, "it's up\n");
}

#[tokio::test]
async fn a_signal_ends_the_server_and_what_that_started() {
    let folder = Folder::new();
    let pipe = folder.path("pipe");
    nix::unistd::mkfifo(&*pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut running = Running::spawn(&mut after(&format!("sleep 600 > {pipe} & wait"), &[]));
    let mut held = within("the child to start", tokio::fs::File::open(pipe)).await.unwrap();
    running.signal("TERM");
    assert_eq!(running.finish().await.code, 2);
    within("the child to end", tokio::io::copy(&mut held, &mut tokio::io::sink())).await.unwrap();
}
