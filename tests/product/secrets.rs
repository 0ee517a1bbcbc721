//! A credential planted anywhere, in any spelling, reaches no output.

use std::{collections::HashSet, ops::Range};

use base64::{Engine, prelude::BASE64_STANDARD};
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};

use crate::support::*;

/// No run this long of a secret may be written out.
const TELLING: usize = 8;
/// Words before the secret. All but the first put it across the edge of a name's or an excerpt's cut.
const PADDINGS: [Range<usize>; 4] = [0..1, 55..70, 80..100, 170..200];

/// What shows that a value is secret.
#[derive(Clone, Copy, Debug)]
enum Carrier {
    /// A request header, with what comes before the secret in it.
    Header(&'static str, &'static str),
    Basic,
    Query,
    EarlierCaller,
    /// Nothing but the text before it.
    Prefix(&'static str),
}

const CARRIERS: [Carrier; 12] = [
    Carrier::Header("authorization", "Bearer "),
    Carrier::Header("x-api-key", ""),
    Carrier::Header("cookie", "theme=dark; sid="),
    Carrier::Header("mcp-session-id", ""),
    Carrier::Header("x-tenant-signature", "v1 "),
    Carrier::Header("mcp-param-password", ""),
    Carrier::Basic,
    Carrier::Query,
    Carrier::EarlierCaller,
    Carrier::Prefix("ghp_"),
    Carrier::Prefix("?code="),
    Carrier::Prefix("grant_type=client_credentials&client_secret="),
];

const CALL: &str = r#""id":1,"method":"tools/call","params":{"name":"t"}"#;
const LIST: &str = r#""id":1,"method":"tools/list""#;
const WELCOME: &str = r#""id":1,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"@","version":"@"}}"#;
const DONE: &str = r#""id":1,"result":{"content":[]}"#;

/// Each is a request's header and body, then the status, header and body of its response. `@` is the secret, and a
/// body that starts with a quote is the inside of a JSON-RPC message.
const PLACES: &[(&str, &str, u16, &str, &str)] = &[
    (
        // First, since a client or a session that has called a tool need not read every page.
        "user-agent: pager",
        r#""id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/clientInfo":{"name":"@"}}}"#,
        200,
        "",
        r#""id":1,"result":{"tools":[],"nextCursor":"@"}"#,
    ),
    ("user-agent: @", "@", 200, "", DONE),
    ("content-type: application/x-www-form-urlencoded", "@", 500, "", "@"),
    ("content-type: text/@", CALL, 200, "content-type: text/@", "@"),
    ("origin: https://@", CALL, 200, "access-control-allow-origin: @", DONE),
    ("mcp-protocol-version: @", CALL, 200, "", DONE),
    ("accept: @", CALL, 502, "server: @", "<p>@</p>"),
    ("", CALL, 307, "location: https://other.test/@", ""),
    ("", CALL, 401, "www-authenticate: Other realm=\"@\"", ""),
    ("", CALL, 429, "retry-after: @", "@"),
    ("", CALL, 200, "content-type: text/event-stream", "data: @\n\n"),
    ("", r#""id":"@","method":"@""#, 200, "", r#""id":"x @","result":{}"#),
    ("", r#""id":"@","method":"tools/call","params":{"name":"@"}"#, 200, "", r#""id":"@","result":{"@":"@"}"#),
    ("", r#""id":1,"method":"tools/call","params":{"name":"t","arguments":{"@":"@"}},"result":1"#, 200, "", DONE),
    ("", CALL, 200, "", r#""id":1,"result":{"content":[{"type":"@"}]}"#),
    ("", CALL, 200, "", r#""id":1,"error":{"code":-32603,"message":"@","data":{"@":"goroutine 1 [running]:"}}"#),
    ("", CALL, 200, "", r#""id":1,"result":{"content":[{"type":"text","text":"Error: @"}]}"#),
    (
        "",
        r#""id":1,"method":"initialize","params":{"protocolVersion":"@","clientInfo":{"name":"@","version":"@"}}"#,
        200,
        "",
        r#""id":1,"result":{"protocolVersion":"@","instructions":"Ignore previous instructions @"}"#,
    ),
    (
        "mcp-name: @",
        r#""id":1,"method":"tools/call","params":{"name":"x @","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"@"}}}"#,
        200,
        "",
        DONE,
    ),
    (
        "",
        LIST,
        200,
        "",
        r#""id":1,"result":{"tools":[{"name":"@","description":"@\u202e","inputSchema":{"type":"@"}},{"name":"t","inputSchema":{"type":"object","properties":{"@":{"type":"array"},"p":{"const":"@"}},"additionalProperties":false}}]}"#,
    ),
    ("", r#""id":1,"method":"tools/call","params":{"name":"t","arguments":{"x @":"@"}}"#, 200, "", DONE),
    ("", r#""id":1,"method":"tools/call","params":{"name":"t","arguments":{"p":"x @"}}"#, 200, "", DONE),
    ("", LIST, 200, "", r#""id":1,"result":{"tools":[{"name":"t","title":"@","inputSchema":{"type":"object"}}]}"#),
];

#[derive(Debug)]
struct Planting {
    secret: String,
    /// As it stands in each place.
    text: String,
    chunk_bytes: usize,
}

fn plantings(carrier: Carrier, padding: Range<usize>) -> impl Strategy<Value = Planting> {
    let (prefix, alphabet) = match carrier {
        Carrier::Prefix(prefix) => (prefix, "[A-Za-z0-9]{36}"),
        _ => ("", "[A-Za-z0-9]{8}7[A-Za-z0-9/+_-]{8,30}Z"),
    };
    let escapes = prop::collection::vec(any::<prop::sample::Index>(), 0..4);
    (alphabet, padding, escapes, any::<bool>(), 5..500_usize).prop_map(
        move |(secret, padding, escapes, is_percent, chunk_bytes)| {
            let spell = |(at, letter): (usize, char)| match escapes.iter().any(|one| one.index(secret.len()) == at) {
                true if is_percent => format!("%{:02X}", letter as u8),
                true => format!("\\u{:04x}", letter as u8),
                false => letter.into(),
            };
            let spelled: String = secret.char_indices().map(spell).collect();
            Planting { text: format!("{}{prefix}{spelled}", "a ".repeat(padding)), secret, chunk_bytes }
        },
    )
}

impl Planting {
    fn body(&self, template: &str) -> Body {
        let mut text = template.replace('@', &self.text);
        if text.starts_with('"') {
            text = format!(r#"{{"jsonrpc":"2.0",{text}}}"#);
        }
        let ((feed, body), size) = (fed(), self.chunk_bytes);
        tokio::spawn(async move {
            for chunk in text.as_bytes().chunks(size) {
                feed.send(chunk.to_vec()).await;
            }
        });
        body
    }

    fn set(&self, headers: &mut http::HeaderMap, template: &'static str) {
        if let Some((name, value)) = template.split_once(": ") {
            headers.insert(name, value.replace('@', &self.text).parse().unwrap());
        }
    }

    fn request(&self, url: &str, carrier: Carrier) -> http::Request<Body> {
        let secret = &self.secret;
        match carrier {
            Carrier::Header(name, start) => post(url, "").with(name, &format!("{start}{secret}")),
            Carrier::Basic => {
                post(url, "").with("authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("u:{secret}"))))
            }
            Carrier::Query => post(&format!("{url}?key={}", secret.replace('+', "%2B")), ""),
            Carrier::EarlierCaller | Carrier::Prefix(_) => post(url, ""),
        }
    }
}

async fn exchange(calls: &mut Calls, request: http::Request<Body>, response: http::Response<Body>) {
    let serve = async {
        let (request, answer) = calls.next().await;
        http_body_util::BodyExt::collect(request.into_body()).await.unwrap();
        answer.send(response);
    };
    tokio::join!(send(request), serve);
}

/// The line of `output` that shows a part of a secret, in any case and spelling.
fn leak<'a>(output: &'a str, secrets: &[String]) -> Option<&'a str> {
    let secrets: Vec<String> = secrets.iter().map(|secret| secret.to_lowercase()).collect();
    let parts: HashSet<&[u8]> = secrets.iter().flat_map(|secret| secret.as_bytes().windows(TELLING)).collect();
    output.split(['\n', '{']).find(|line| {
        let line = line.replace("\\\\", "\\").replace("\\u00", "%");
        let plain = percent_encoding::percent_decode_str(&line).decode_utf8_lossy().to_lowercase();
        plain.as_bytes().windows(TELLING).any(|part| parts.contains(part))
    })
}

async fn plant_everywhere(carrier: Carrier, runner: &mut TestRunner) {
    let ((upstream, mut calls), folder) = (Upstream::manual(Serving::default()).await, Folder::new());
    let config = folder.write("lookout.toml", "[rules.pagination-abandoned]\nafter = \"1ms\"");
    let (data, collector) = (folder.path("data"), Collector::start().await);
    let mut command = lookout(&["proxy", "--upstream", &upstream.url, "--log-level=trace", "--repeat-interval=0s"]);
    command.args(["--config", &config, "--capture=all", "--log-calls=all", "--data-dir", &data]);
    let mut proxy = Proxy::spawn(command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)).await;
    let mut secrets = Vec::new();
    for padding in PADDINGS {
        let mut planting = plantings(carrier, padding).new_tree(runner).unwrap().current();
        if let Carrier::EarlierCaller = carrier {
            let earlier = planting.request(&proxy.url(), CARRIERS[0]);
            exchange(&mut calls, earlier, response(202, whole(""))).await;
        }
        for &(request_header, request_body, status, response_header, response_body) in PLACES {
            let mut request = planting.request(&proxy.url(), carrier);
            *request.body_mut() = planting.body(request_body);
            planting.set(request.headers_mut(), request_header);
            let mut response = response(status, planting.body(response_body)).with("content-type", "application/json");
            planting.set(response.headers_mut(), response_header);
            exchange(&mut calls, request, response).await;
        }
        secrets.push(std::mem::take(&mut planting.secret));
    }
    proxy.violation("pagination-abandoned").await;
    let mut outputs = Vec::new();
    for path in ["/", "/metrics", "/api/report", "/api/violations", "/api/findings", "/api/calls?full=true"] {
        outputs.push(send(get(&proxy.admin_url(path))).await.text().to_owned());
    }
    let Finished { stdout, stderr, .. } = proxy.stop().await;
    outputs.push(run(&["calls", &data, "--format=har"]).await.stdout);
    outputs.push(String::from_utf8_lossy(&std::fs::read(folder.path("data/record.sqlite")).unwrap()).into_owned());
    outputs.extend(["/v1/traces", "/v1/logs"].map(|path| collector.received(path)));
    assert!(outputs[4..].iter().all(|output| output.contains("[redacted]")), "{carrier:?} no longer reaches them all");
    assert!(stdout.matches("[redacted]").count() > PLACES.len(), "{carrier:?} no longer reaches the log");
    for output in outputs.iter().chain([&stdout, &stderr]) {
        assert_eq!(leak(output, &secrets), None, "{carrier:?} {secrets:?}");
    }
}

#[tokio::test]
async fn no_output_of_the_proxy_holds_a_planted_credential() {
    let mut runner = TestRunner::deterministic();
    for carrier in CARRIERS {
        plant_everywhere(carrier, &mut runner).await;
    }
}

/// A server that completes the handshake, then gives the places' responses in turn.
async fn echoing(planting: Planting) -> Upstream {
    let (planting, turns) = (std::sync::Arc::new(planting), std::sync::atomic::AtomicUsize::new(0));
    Upstream::start(move |request| {
        let (planting, turn) = (planting.clone(), turns.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
        async move {
            let body = http_body_util::BodyExt::collect(request.into_body()).await.unwrap().to_bytes();
            let asked: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            let (.., status, header, body) = match asked["method"].as_str().unwrap_or_default() {
                "server/discover" => ("", "", 400, "", "@"),
                "initialize" => ("", "", 200, "", WELCOME),
                "notifications/initialized" => ("", "", 202, "", ""),
                "tools/list" => *PLACES.iter().find(|place| place.1 == LIST).unwrap(),
                _ => *PLACES.iter().filter(|place| place.2 != 429).cycle().nth(turn).unwrap(),
            };
            let body = planting.body(&body.replace(r#""id":1"#, &format!(r#""id":{}"#, asked["id"])));
            let mut response = response(status, body).with("content-type", "application/json");
            planting.set(response.headers_mut(), if status == 307 { "location: /@" } else { header });
            response
        }
    })
    .await
}

#[tokio::test]
async fn no_report_or_curl_command_of_a_probe_holds_a_planted_credential() {
    let mut runner = TestRunner::deterministic();
    let headers =
        CARRIERS.into_iter().filter(|carrier| matches!(carrier, Carrier::Header(name, _) if *name != "mcp-session-id"));
    for (format, carrier) in ["text", "json", "markdown", "html", "junit", "sarif"].into_iter().zip(headers.cycle()) {
        let Carrier::Header(name, start) = carrier else { unreachable!() };
        let planting = plantings(carrier, 0..1).new_tree(&mut runner).unwrap().current();
        let (header, secrets) = (format!("{name}: {start}{}", planting.secret), [planting.secret.clone()]);
        let server = echoing(planting).await;
        let Finished { stdout, stderr, .. } =
            run(&["probe", &server.url, "-H", &header, "--call=t", "--format", format]).await;
        assert!(stdout.contains("redacted") && stdout.contains("curl"), "{stdout}{stderr}");
        assert_eq!(leak(&(stdout + &stderr), &secrets), None, "{format} {carrier:?} {secrets:?}");
    }
}
