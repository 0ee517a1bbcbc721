//! Flags, variables and the file, as `config check` and start-up read them.

use regex::Regex;

use crate::support::*;

const UPSTREAM: &str = "upstream = 'http://server.test/mcp'\n";
const EXAMPLE: &str = include_str!("../../../config/mcp-lookout.toml");

async fn check(text: &str, flags: &[&str], variables: &[(&str, &str)]) -> Finished {
    let folder = Folder::new();
    let mut command = lookout(&["config", "check", &folder.write("lookout.toml", text)]);
    Running::spawn(command.args(flags).envs(variables.iter().copied())).finish().await
}

#[track_caller]
fn assert_stops(finished: &Finished, cause: &str) {
    assert_eq!((finished.code, finished.stderr.lines().count()), (2, 1), "{finished:?}");
    assert_has(&finished.stderr, cause);
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file() {
    let (file, variable) = (format!("{UPSTREAM}name = 'file'"), [("MCP_LOOKOUT_NAME", "variable")]);
    assert_has(
        &check(UPSTREAM, &[], &[]).await.stdout,
        "http://127.0.0.1:8080 -> http://server.test (upstream server.test)",
    );
    assert_has(&check(&file, &[], &[("MCP_LOOKOUT_NAME", "")]).await.stdout, "(upstream file)");
    assert_has(&check(&file, &[], &variable).await.stdout, "(upstream variable)");
    assert_has(&check(&file, &["--name=flag"], &variable).await.stdout, "(upstream flag)");
}

#[tokio::test]
async fn a_mistake_in_the_file_is_one_line_that_names_the_cause() {
    for (text, cause) in [
        ("lisen = '127.0.0.1:1'", "lisen: unknown key; did you mean `listen`?"),
        ("[rules.sse-bufered]\nseverity = 'off'", "`sse-buffered`"),
        ("[rules.request-stalled]\nafter = 'soon'", "after"),
        ("[rules.request-stalled]\nafer = '1s'", "`after`"),
        ("[rules.request-stalled]\nseverity = 'warnin'", "`warning`"),
        ("idle_timeout = 30", "idle_timeout: expected a duration with its unit"),
        ("listen = '8080'", "listen: expected an IP address and port"),
        ("host_header = 'presrve'", "did you mean `preserve`?"),
        ("threads = 0", "threads: expected a whole number above 0"),
        ("trusted_proxies = ['10.0.0.0/33']", "trusted_proxies: expected an IP address or network"),
        ("tls_cert = 'absent.pem'", "absent.pem: No such file"),
        ("tls_cert = 'lookout.toml'", "no BEGIN CERTIFICATE"),
        ("tls_key = 'key.pem'", "needs --tls-cert"),
        ("pin = 'lookout.toml'", "pin: cannot use"),
        ("\nname = unquoted", "lookout.toml, line 3"),
        ("admin = '127.0.0.1:8080'", "the admin port never carries traffic"),
        ("[upstreams.b]\nupstream = 'http://b.test'", "did you mean `url`?"),
        ("[upstreams.b]\nurl = 'http://b.test'", "tell them apart with `hosts`, `paths` or `listen`"),
        ("[upstreams.b]\nurl = 'http://b.test'\nthreads = 1", "belongs at the top of the file"),
        ("[[silences]]\nrule = 'stream-cut'", "silence 1: needs a `reason`"),
        ("[[silences]]\nreason = 'all'", "would silence everything"),
        ("[[silences]]\nrule = 'stream-cutt'\nreason = 'r'", "`stream-cut`"),
        ("[[silences]]\nupstream = 'server.tst'\nreason = 'r'", "did you mean `server.test`?"),
        ("[[silences]]\ntool = 't'\nreason = 'r'\nexpires = '01/02/2030'", "expires: expected a date"),
    ] {
        assert_stops(&check(&format!("{UPSTREAM}{text}"), &[], &[]).await, cause);
    }
}

#[tokio::test]
async fn a_mistake_elsewhere_names_the_flag_or_variable() {
    assert_stops(&check("", &[], &[]).await, "no upstream");
    assert_stops(&check("", &["--upstram=x"], &[]).await, "--upstream");
    assert_stops(&check("", &["--upstream=localhost:3000"], &[]).await, "--upstream: expected an http://");
    assert_stops(&check("", &["--upstream=http://localhost:8080"], &[]).await, "the proxy's own address");
    assert_stops(
        &check(UPSTREAM, &[], &[("MCP_LOOKOUT_WINDOW", "x")]).await,
        "MCP_LOOKOUT_WINDOW: expected a duration",
    );
    assert_stops(&run(&["config", "check", "absent.toml"]).await, "cannot read absent.toml");

    let authority = Authority::new();
    let (one, other) = (authority.issue("a.test"), authority.issue("a.test"));
    let mismatched = ["--tls-cert", &one.certificate, "--tls-key", &other.key];
    assert_stops(&check(UPSTREAM, &mismatched, &[]).await, "not the key of the first certificate");
}

#[tokio::test]
async fn a_file_for_probe_needs_no_upstream_and_one_for_the_proxy_does() {
    let silence = "[[silences]]\nmethod = 'ping'\nupstream = 'any'\nreason = 'known'";
    let checked = check(silence, &[], &[]).await;
    assert!(checked.code == 0 && checked.stdout.contains("names no upstream"), "{checked:?}");
    assert_stops(&check(&format!("window = 'x'\n{silence}"), &[], &[]).await, "window: expected a duration");
    assert_stops(&check(&format!("listen = '127.0.0.1:1'\n{silence}"), &[], &[]).await, "no upstream");
}

#[tokio::test]
async fn a_busy_port_stops_start_up() {
    let upstream = Upstream::start(pong).await;
    let busy = RawUpstream::start().await;
    let address = busy.listener.local_addr().unwrap().to_string();
    for (taken, free) in [("--listen", "--admin"), ("--admin", "--listen")] {
        let finished = run(&["proxy", "--upstream", &upstream.url, taken, &address, free, "127.0.0.1:0"]).await;
        assert_stops(&finished, &format!("{taken}: cannot listen on {address}: Address already in use"));
    }
}

#[tokio::test]
async fn what_is_legal_but_doubtful_is_a_warning() {
    let expired = format!("{UPSTREAM}[[silences]]\ntool = 't'\nreason = 'r'\nexpires = 2020-01-31");
    let finished = check(&expired, &[], &[("MCP_LOOKOUT_LISEN", "x"), ("MCP_LOOKOUT_SERVICE_HOST", "x")]).await;
    assert_eq!((finished.code, finished.stderr.lines().count()), (0, 2));
    assert_has(&finished.stderr, "did you mean MCP_LOOKOUT_LISTEN?");
    assert_has(&finished.stderr, "silence 1: has expired");
}

#[tokio::test]
async fn no_message_repeats_a_credential() {
    for text in [
        "upstream = 'http://user:hunter2@server.test/hunter2?key=hunter2'",
        "upstream = 'ftp://user:hunter2@server.test/'",
        "admin_token = hunter2",
        "upstream = 'http://server.test'\ntls_cert = '-----BEGIN hunter2'",
        "upstream = 'http://server.test'\nsecret_patterns = ['hunter2(']",
    ] {
        let finished = check(text, &[], &[]).await;
        assert!(!finished.stderr.is_empty() && !format!("{finished:?}").contains("hunter2"), "{finished:?}");
    }
}

#[tokio::test]
async fn files_are_read_as_windows_saves_them_and_found_beside_the_configuration() {
    let (identity, folder) = (Authority::new().issue("a.test"), Folder::new());
    let settings = "tls_cert = 'cert.pem'\ntls-key = 'key.pem'\nupstream_ca = 'cert.pem'\npin = 'pin.json'\n";
    let files = [
        ("lookout.toml", format!("{UPSTREAM}{settings}")),
        ("cert.pem", std::fs::read_to_string(&identity.certificate).unwrap()),
        ("key.pem", std::fs::read_to_string(&identity.key).unwrap()),
        ("pin.json", "{\"version\": 1,\n\"tools\": []}\n".into()),
    ];
    for (name, text) in &files {
        folder.write(name, text);
    }
    let check = async || run(&["config", "check", &folder.path("lookout.toml")]).await;
    for (name, text) in &files {
        for (content, cause) in unreadable_forms(text) {
            folder.write(name, content);
            assert_stops(&check().await, cause);
        }
        for content in readable_forms(text) {
            folder.write(name, content);
            assert_has(&check().await.stdout, "https://127.0.0.1:8080 -> ");
        }
    }
    folder.write("lookout.toml", b"\n# Z\xfcrich");
    assert_stops(&check().await, "line 2 is not UTF-8");
}

#[tokio::test]
async fn a_watched_log_that_is_not_text_stops_start_up() {
    let ((_port, upstream), folder) = (closed_port(), Folder::new());
    let log = folder.write("server.log.gz", gzipped("a line\n"));
    let flags = ["--listen=127.0.0.1:0", "--admin=127.0.0.1:0", "--watch-log", &log];
    assert_stops(&run(&[&["proxy", "--upstream", &upstream], &flags[..]].concat()).await, "not text");
}

#[tokio::test]
async fn the_example_loads_as_it_is_and_with_every_setting_enabled() {
    let finished = check(EXAMPLE, &[], &[]).await;
    assert_eq!((finished.code, finished.stderr.as_str()), (0, ""));

    let (authority, folder) = (Authority::new(), Folder::new());
    authority.save_as_in_the_example(&folder);
    folder.write("tools.pin.json", r#"{"version": 1, "tools": []}"#);
    let enabled = Regex::new(r"(?m)^#(\S)").unwrap().replace_all(EXAMPLE, "$1");
    let finished = run(&["config", "check", &folder.write("all.toml", enabled.as_bytes())]).await;
    assert_eq!((finished.code, finished.stdout.matches(" -> ").count()), (0, 2), "{finished:?}");
}

#[tokio::test]
async fn the_example_and_the_reference_have_every_option_with_its_default() {
    let (help, reference) = (run(&["proxy", "--help"]).await.stdout, include_str!("../../../docs/configuration.md"));
    let flags: Vec<_> = help.split("\n      --").skip(1).filter(|flag| !flag.starts_with("config")).collect();
    assert!(flags.len() > 30, "{help}");
    let literal_default = Regex::new(r"\[default:\s+(\S*\d\S*|true|false|auto|info)\]").unwrap();
    for flag in flags {
        let key = flag.split([' ', '[']).next().unwrap().replace('-', "_");
        assert_has(EXAMPLE, &format!("{key} = "));
        let row = reference.lines().find(|line| line.starts_with(&format!("| `{key}` |"))).expect(&key);
        if let Some(default) = literal_default.captures(flag) {
            assert_has(row, &format!("| `{}` |", &default[1]));
        }
    }
}

#[tokio::test]
async fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&run(&["completions", shell]).await.stdout, "upstream-ca");
    }
}
