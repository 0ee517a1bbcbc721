//! `mcp-lookout tail`

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::support::*;

/// A log line whose message is `name`.
fn line(name: &str, changes: Value) -> String {
    let mut record = json!({
        "timestamp": "2026-08-01T10:00:00.000Z", "level": "warn", "event": "violation", "rule": "sse-buffered",
        "check": "streams", "severity": "warning", "party": "server", "upstream": "db", "message": name,
        "fix": "Flush.", "suppressed": 0,
    });
    record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    format!("{record}\n")
}

fn plain(name: &str) -> String {
    line(name, json!({}))
}

async fn tail(log: impl AsRef<[u8]>, flags: &[&str]) -> Finished {
    let folder = Folder::new();
    let stdin = File::open(folder.write("log", log)).unwrap();
    Running::spawn(lookout(&["tail", "-"]).args(flags).stdin(stdin)).finish().await
}

fn each(field: &str, json_lines: &str) -> Vec<String> {
    let values = json_lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    values.map(|value| value[field].as_str().unwrap().to_owned()).collect()
}

async fn shows(tail: &Running, field: &str, expected: &[&str]) {
    until("the lines", async || tail.stdout().lines().count() >= expected.len()).await;
    assert_eq!(each(field, &tail.stdout()), expected);
}

fn append(path: &str, text: &str) {
    File::options().create(true).append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[tokio::test]
async fn lines_are_aligned_and_a_new_day_is_marked() {
    let worse = json!({
        "timestamp": "2026-08-02T00:00:01.000Z", "rule": "token-echoed", "severity": "error", "tool": "add",
        "evidence": "the proof", "session": "9f3a", "suppressed": 3,
    });
    let log = plain("late") + &line("leaked", worse);
    let expected = "\
10:00:00 warning server sse-buffered                    late [db]
         fix: Flush.
-- 2026-08-02 --
00:00:01 error   server token-echoed                    leaked [db tool=add] (+3 repeats)
         fix: Flush.
";
    assert_eq!(tail(&log, &[]).await.stdout, expected);
    let full = tail(&log, &["--full"]).await.stdout;
    assert!(full.contains("evidence: the proof\n") && full.contains("session=9f3a"), "{full}");
}

#[tokio::test]
async fn each_filter_keeps_what_it_names() {
    let minute_ago = humantime::format_rfc3339(SystemTime::now() - Duration::from_secs(60)).to_string();
    let log = [
        line("a", json!({"tool": "add", "client": "Claude Code 2.1", "session": "9f3a11"})),
        line("b", json!({"rule": "token-echoed", "check": "secrets", "severity": "error", "tool": "add2"})),
        line("c", json!({"severity": "info", "party": "client", "timestamp": "2026-08-02T09:00:00Z"})),
        line("d", json!({"upstream": "search", "timestamp": minute_ago})),
    ];
    let cases = [
        ("--rule token-echoed", "b"),
        ("--rule token-echoed,sse-buffered", "abcd"),
        ("--check secrets", "b"),
        ("--severity warning", "abd"),
        ("--severity ERROR", "b"),
        ("--party client", "c"),
        ("--upstream search", "d"),
        ("--tool add", "a"),
        ("--tool add --tool add2", "ab"),
        ("--client claude", "a"),
        ("--session 9f3", "a"),
        ("--since 1h", "d"),
        ("--until 2026-08-02", "ab"),
        ("--since 2026-08-02T10:30+02:00 --until 2026-08-02T09:00:00", "c"),
        ("--check streams --party server --upstream db", "a"),
    ];
    for (flags, expected) in cases {
        let shown = tail(log.concat(), &Vec::from_iter(flags.split(' ').chain(["--json"]))).await;
        assert_eq!(each("message", &shown.stdout).concat(), expected, "{flags}: {shown:?}");
    }
}

#[tokio::test]
async fn a_mistake_is_named_instead_of_showing_nothing() {
    let folder = Folder::new();
    let cases: [(&[&str], &str); 6] = [
        (&["-", "--rule", "sse-bufered"], "sse-buffered"),
        (&["-", "--check", "stream"], "did you mean `streams`"),
        (&["-", "--since", "yesterday"], "expected a duration"),
        (&["-", "--since", "1m", "--until", "1h"], "later than --until"),
        (&[&folder.path("absent.log")], "absent.log: No such file"),
        (&[&folder.path("")], "has no record.sqlite"),
    ];
    for (arguments, cause) in cases {
        let failed = run(&[&["tail"], arguments].concat()).await;
        assert!(failed.code == 2 && failed.stderr.contains(cause), "{failed:?}");
    }
}

#[tokio::test]
async fn collectors_prefixes_are_fine_and_other_lines_are_skipped() {
    let log = [
        format!("\u{feff}{}", plain("marked")),
        format!("2026-08-01T10:00:00.123456789Z {}", plain("kubectl")),
        format!("[pod/lookout-7d/proxy] 2026-08-01T10:00:00Z {}", plain("prefixed")),
        format!("\x1b[36mlookout-1  |\x1b[0m {}", plain("compose").replace('\n', "\x1b[0m\r\n")),
        format!("{{app=\"lookout\"}} {}", plain("loki")),
        format!("{}\n", json!({"log": plain("docker"), "stream": "stdout"})),
        format!("{}\n", json!({"MESSAGE": plain("journal")})),
        "\nINFO listening\n{\"event\":\"violation\"}\n{\"broken\n".into(),
        format!("{}\n", "{".repeat(1 << 20)),
        plain("unended").trim_end().into(),
    ];
    let shown =
        tail([log[..8].concat().as_bytes(), b"\xff\xfe\n", log[8..].concat().as_bytes()].concat(), &["--json"]).await;
    let expected = ["marked", "kubectl", "prefixed", "compose", "loki", "docker", "journal", "unended"];
    assert_eq!(each("message", &shown.stdout), expected);
    assert_eq!((shown.code, shown.stderr.as_str()), (0, ""));

    let foreign = tail("10:00:00 warning server sse-buffered late\n", &["--summary"]).await;
    assert!(foreign.stderr.contains("--log-format json"), "{foreign:?}");
}

#[tokio::test]
async fn a_log_is_read_however_it_was_saved_or_is_refused() {
    let (log, folder) = (plain("für") + &plain("上"), Folder::new());
    for content in readable_forms(&log) {
        assert_eq!(each("message", &tail(&content, &["--json"]).await.stdout), ["für", "上"]);
        let following = Running::spawn(&mut lookout(&["tail", &folder.write("log", content), "--json"]));
        shows(&following, "message", &["für", "上"]).await;
    }
    for (content, cause) in unreadable_forms(&log) {
        let file = folder.write("log", content);
        for flag in ["--summary", "--follow"] {
            let failed = run(&["tail", &file, flag]).await;
            assert!(failed.code == 2 && failed.stdout.is_empty() && failed.stderr.contains(cause), "{failed:?}");
        }
    }
}

#[tokio::test]
async fn a_saved_answer_of_the_api_is_read_as_a_list() {
    let list: Value = ["a", "b"].iter().map(|name| serde_json::from_str::<Value>(&plain(name)).unwrap()).collect();
    let folder = Folder::new();
    for text in [list.to_string(), format!("{list:#}")] {
        let shown = run(&["tail", &folder.write("list.json", &text), "--json"]).await;
        assert_eq!(each("message", &shown.stdout), ["a", "b"]);
        assert_eq!(shown.stderr, "");
        let cut = tail(&text[..text.len() - 9], &["--summary"]).await;
        assert!(cut.code == 2 && cut.stdout.is_empty() && cut.stderr.contains("cut short"), "{cut:?}");
    }
    assert_eq!(each("message", &tail(format!("[pod/a] {}", plain("a")), &["--json"]).await.stdout), ["a"]);
}

#[tokio::test]
async fn a_time_may_have_an_offset() {
    for time in ["2026-08-01T12:00:00.123+02:00", "2026-08-01T04:30:00.123-0530", "2026-08-01 10:00:00.123+00:00"] {
        let shown = tail(line("a", json!({"timestamp": time})), &["--json"]).await;
        assert_eq!(each("timestamp", &shown.stdout), ["2026-08-01T10:00:00.123Z"]);
    }
}

#[tokio::test]
async fn damaged_lines_are_counted_and_those_of_other_programs_are_not() {
    let written = tail(plain("whole"), &["--json"]).await.stdout;
    let damaged = [
        format!("{}\n", &written[..30]),
        format!("{}\n", &written[..120]),
        written[120..].to_owned(),
        format!("{}{written}", &written[..120]),
        format!("{}\n", json!({"log": &written[..120]})),
        line("a", json!({"timestamp": "yesterday"})),
        line("a", json!({"severity": 3})),
    ];
    let others = "{\"timestamp\":\"2026-08-01T10:00:00Z\",\"rule\":\"allow\"}\nINFO no violation\n";
    let (log, folder) = (damaged.concat() + others + &line("a", json!({"event": "other"})), Folder::new());
    for flag in ["--json", "--summary"] {
        assert_has(&tail(&log, &[flag]).await.stderr, "dropped 7 damaged violation lines in all\n");
    }
    let file = folder.write("log", log);
    let following = Running::spawn(&mut lookout(&["tail", &file, "--json"]));
    following.says("dropped 7 damaged").await;
    append(&file, &damaged[0]);
    following.says("dropped 8 damaged").await;
    shows(&following, "message", &["whole"]).await;
}

#[tokio::test]
async fn escape_sequences_in_a_log_stay_text() {
    let nasty = "a\x1b]0;title\x07\u{9b}2J\r\nforged";
    let log = line(nasty, json!({"rule": nasty, "tool": nasty, "evidence": nasty, "client": nasty, "fix": nasty}));
    for flags in [&["--full"][..], &["--full", "--summary"], &["--json"]] {
        let shown = tail(&log, flags).await.stdout;
        assert!(shown.contains("forged") && !shown.contains("\nforged"), "{shown}");
        assert!(!shown.contains(|character: char| character.is_control() && character != '\n'), "{shown:?}");
    }
}

#[tokio::test]
async fn the_summary_counts_repeats_and_puts_the_worst_first() {
    let log = [
        line("first", json!({"tool": "add"})),
        line("again", json!({"suppressed": 4, "tool": "sum", "timestamp": "2026-08-01T10:01:00Z"})),
        line("last", json!({"suppressed": 2, "event": "suppressed", "timestamp": "2026-08-01T10:02:00Z"})),
        line("leak", json!({"rule": "token-echoed", "severity": "error"})),
    ];
    let folder = Folder::new();
    let file = folder.write("log", log.concat());
    let expected = "  \
  count  severity  party   rule          first (UTC)          last (UTC)
      1  error     server  token-echoed  2026-08-01 10:00:00  2026-08-01 10:00:00
      8  warning   server  sse-buffered  2026-08-01 10:00:00  2026-08-01 10:02:00
";
    assert_eq!(run(&["tail", &file, "--summary"]).await.stdout, expected);
    let row = run(&["tail", &file, "--summary", "--json", "--rule", "sse-buffered"]).await.stdout;
    let row: Value = serde_json::from_str(&row).unwrap();
    assert_eq!(json!([row["count"], row["tools"], row["latest"]["message"]]), json!([8, ["add", "sum"], "last"]));
    assert_eq!(run(&["tail", &file, "--summary", "--tool", "other"]).await.stdout, "No violations.\n");
}

#[tokio::test]
async fn the_summary_names_each_stuck_client_and_failing_tool_with_its_cause() {
    let stuck =
        |client: &str| json!({"rule": "client-stuck", "check": "clients", "upstream": "shop", "client": client});
    let failing = json!({"rule": "tool-failing", "check": "tool-health", "upstream": "shop", "tool": "stock"});
    let log = [
        line("noise", json!({"suppressed": 99})),
        line("got 403", stuck("cursor 1.0")),
        line("got 400", stuck("reader 2.0")),
        line("got 403 again", stuck("cursor 1.0")),
        line("KeyError", failing),
    ]
    .concat();
    let shown = tail(&log, &["--summary"]).await.stdout;
    let lines: Vec<_> = shown.lines().map(str::trim).collect();
    assert_eq!(lines[2..4], ["cursor 1.0 on shop (2): got 403 again", "reader 2.0 on shop (1): got 400"], "{shown}");
    assert_eq!((lines[5], lines.len()), ("stock on shop (1): KeyError", 7), "{shown}");

    let crowd: String = (0..25).map(|number| line("got 403", stuck(&format!("agent{number}")))).collect();
    let shown = tail(&crowd, &["--summary"]).await.stdout;
    assert!(shown.lines().count() == 13 && shown.contains("agent24") && shown.contains("others (15)"), "{shown}");
}

#[tokio::test]
async fn a_file_is_followed_through_rotation_and_truncation() {
    let folder = Folder::new();
    let file = folder.write("log", plain("old"));
    let tail = Running::spawn(&mut lookout(&["tail", &file, "--json"]));
    shows(&tail, "message", &["old"]).await;
    fs::rename(&file, folder.path("log.1")).unwrap();
    append(&folder.path("log.1"), &plain("renamed"));
    append(&file, &plain("fresh"));
    shows(&tail, "message", &["old", "renamed", "fresh"]).await;
    fs::write(&file, plain("cut")).unwrap();
    shows(&tail, "message", &["old", "renamed", "fresh", "cut"]).await;

    for ending in ["--no-follow", "--until=1s"] {
        assert_eq!(each("message", &run(&["tail", &file, "--json", ending]).await.stdout), ["cut"]);
    }
}

#[tokio::test]
async fn a_pipe_is_shown_as_it_comes_and_may_lose_its_reader() {
    let mut child = lookout(&["tail", "--json"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    stdin.write_all(plain("live").as_bytes()).await.unwrap();
    assert!(within("the line", stdout.next_line()).await.unwrap().unwrap().contains("live"));
    drop(stdout);
    stdin.write_all(plain("unread").as_bytes()).await.unwrap();
    let ended = within("its end", child.wait_with_output()).await.unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}

#[tokio::test]
async fn a_proxy_is_followed_through_a_restart() {
    let upstream = Upstream::start(pong).await;
    let mut proxy = Proxy::start(&upstream.url, &["--admin-token", "open-sesame"]).await;
    let admin = proxy.admin.to_string();
    send(post(&format!("{}?access_token=abcdef123456", proxy.url()), ping(1))).await;
    proxy.violation("token-in-url").await;

    let refused = run(&["tail", &admin]).await;
    assert!(refused.code == 2 && refused.stderr.contains("MCP_LOOKOUT_ADMIN_TOKEN"), "{refused:?}");
    let command = |flag: &str| {
        let mut command = lookout(&["tail", "--json", flag]);
        Running::spawn(command.env("MCP_LOOKOUT_ADMIN", &admin).env("MCP_LOOKOUT_ADMIN_TOKEN", "open-sesame"))
    };
    assert_eq!(each("rule", &command("--no-follow").finish().await.stdout), ["token-in-url"]);

    let tail = command("--follow");
    shows(&tail, "rule", &["token-in-url"]).await;
    proxy.stop().await;
    tail.says("trying again").await;
    let proxy = Proxy::start(&upstream.url, &["--admin", &admin]).await;
    send(
        request(http::Method::POST, &proxy.url(), whole(ping(3).to_string())).with("content-type", "application/json"),
    )
    .await;
    until("the new line", async || tail.stdout().contains("accept-incomplete")).await;
}

#[tokio::test]
async fn a_reconnection_repeats_nothing_and_a_signal_ends_the_summary() {
    let (admin, mut calls) = Upstream::manual(Serving::default()).await;
    let url = format!("http://{}/lookout/", admin.address);
    for flags in [&["--json"][..], &["--json", "--summary", "--follow"]] {
        let mut tail = Running::spawn(lookout(&["tail", &url]).args(flags));
        for names in [&["a", "b"][..], &["a", "b", "c"]] {
            let ((request, answer), (feed, stream)) = (calls.next().await, event_stream());
            assert_eq!(request.uri(), "/lookout/api/violations");
            answer.send(stream);
            feed.send(String::from_iter(names.iter().map(|name| format!("data: {}\n", plain(name))))).await;
            feed.send(format!(": {} records skipped\n\n", names.len())).await;
        }
        tail.says("3 records skipped").await;
        let _unanswered = calls.next().await;
        if flags.len() == 1 {
            shows(&tail, "message", &["a", "b", "c"]).await;
        } else {
            tail.signal("INT");
            assert!(tail.finish().await.stdout.contains(r#""count":3"#));
        }
    }
}
