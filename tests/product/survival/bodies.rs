//! Bodies that are huge, endless, deep, or built to explode.

use std::io::Write;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::*;

const SSE: &str = "text/event-stream";
const JSON: &str = "application/json";

/// `start`, then so many megabytes of one word, then `end`.
fn padded(start: &'static str, megabytes: usize, end: &'static str) -> Body {
    static FILLING: [u8; MEGABYTE as usize] = [b'x'; MEGABYTE as usize];
    let (feed, body) = fed();
    tokio::spawn(async move {
        for part in [start.as_bytes()].into_iter().chain(vec![&FILLING[..]; megabytes]).chain([end.as_bytes()]) {
            feed.send(part).await;
        }
    });
    body
}

async fn length(mut body: Incoming) -> u64 {
    let mut length = 0;
    while let Some(frame) = body.frame().await {
        length += frame.unwrap().into_data().unwrap().len() as u64;
    }
    length
}

async fn always(answer: impl Fn() -> Response<Body> + Clone + Send + Sync + 'static) -> Upstream {
    Upstream::start(move |request: Request<Incoming>| {
        let answer = answer.clone();
        async move {
            let received = length(request.into_body()).await;
            answer().with("received", &received.to_string())
        }
    })
    .await
}

/// Sends so many calls at once, and expects each response to have at least this length.
async fn fetch(proxy: &Proxy, count: usize, expected: u64) {
    let mut calls = JoinSet::new();
    for _ in 0..count {
        let (address, request) = (proxy.address(), post(&proxy.url(), call("t", json!({}))));
        calls.spawn(async move {
            let mut connection = Connection::open(address, Http::One).await;
            length(connection.start(request).await.unwrap().into_body()).await
        });
    }
    assert!(calls.join_all().await.iter().all(|length| *length >= expected));
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

#[tokio::test]
#[ignore = "long"]
async fn a_gigabyte_each_way() {
    let upstream = always(|| response(200, padded("\"", 1000, "\"")).with("content-type", JSON)).await;
    let proxy = start(&upstream.url).await;
    let (mut connection, mut request) = (Connection::open(proxy.address(), Http::One).await, post(&proxy.url(), ""));
    *request.body_mut() = padded("\"", 1000, "\"");
    let response = connection.start(request).await.unwrap();
    assert_eq!(response.headers()["received"], "1000000002");
    assert_eq!(length(response.into_body()).await, 1_000_000_002);
    assert_survived(proxy, 1).await;
}

#[tokio::test]
#[ignore = "long"]
async fn an_endless_line() {
    let upstream = always(|| response(200, padded("data: ", 1000, "\n")).with("content-type", SSE)).await;
    let proxy = start(&upstream.url).await;
    fetch(&proxy, 1, 1000 * MEGABYTE).await;
    assert_survived(proxy, 1).await;
}

#[tokio::test]
#[ignore = "long"]
async fn two_hundred_large_results_at_once() {
    const START: &str = r#"data: {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":""#;
    for (media, first, last) in [(SSE, START, "\"}]}}\n\n"), (JSON, &START[6..], "\"}]}}")] {
        let upstream = always(move || response(200, padded(first, 10, last)).with("content-type", media)).await;
        let proxy = start(&upstream.url).await;
        fetch(&proxy, 200, 10 * MEGABYTE).await;
        assert_survived(proxy, 200).await;
    }
}

#[tokio::test]
#[ignore = "long"]
async fn decompression_bombs() {
    let plain = format!("data: {}\n\n", " ".repeat(1 << 20)).repeat(20);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, 2, 24);
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    zstd.window_log(23).unwrap();
    for encoder in [&mut gzip as &mut dyn Write, &mut brotli, &mut zstd] {
        encoder.write_all(plain.as_bytes()).unwrap();
    }
    // Gzip members and zstd frames may follow one another, which makes a gigabyte of each.
    let bombs = [gzip.finish().unwrap().repeat(50), zstd.finish().unwrap().repeat(50), brotli.into_inner()];
    for (coding, bomb) in ["gzip", "zstd", "br"].into_iter().zip(bombs.map(Bytes::from)) {
        for media in [JSON, SSE] {
            let (size, bomb) = (bomb.len() as u64, bomb.clone());
            let answer = move || response(200, whole(bomb.clone())).with("content-type", media);
            let upstream = always(move || answer().with("content-encoding", coding)).await;
            let proxy = start(&upstream.url).await;
            fetch(&proxy, 50, size).await;
            assert_survived(proxy, 50).await;
        }
    }
}

#[tokio::test]
#[ignore = "long"]
async fn deep_and_dense_json() {
    let upstream = Upstream::start(|request: Request<Incoming>| async {
        response(200, whole(request.into_body().collect().await.unwrap().to_bytes())).with("content-type", JSON)
    })
    .await;
    let proxy = start(&upstream.url).await;
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let dense = |count| format!("[{}0]", "0,".repeat(count));
    for arguments in [nested(100_000), nested(120), dense(499_000), dense(7_000_000)] {
        let message = call("t", "@".into()).to_string().replace("\"@\"", &arguments);
        assert!(send(post(&proxy.url(), &message)).await.text() == message);
    }
    assert_survived(proxy, 4).await;
}

fn explosive_schemas() -> Vec<Value> {
    let next = |n: u32| json!({"$ref": format!("#/$defs/{}", n + 1)});
    let chain = |length: u32, link: &dyn Fn(u32) -> Value, last: Value| {
        let links = (0..length).map(|n| (n.to_string(), link(n))).chain([(length.to_string(), last)]);
        json!({"$ref": "#/$defs/0", "$defs": links.collect::<Value>()})
    };
    let patterns = |count: u32, pattern: &str| json!({"properties": (0..count).map(|n| (format!("p{n}"), json!({"pattern": format!("{pattern}{n}")}))).collect::<Value>()});
    let mut schemas = vec![
        chain(40, &|n| json!({"anyOf": [next(n), next(n)]}), json!(false)),
        chain(10, &|n| json!({"anyOf": [next(n), next(n)], "unevaluatedProperties": false}), json!(false)),
        chain(120, &next, json!({"additionalProperties": {"$ref": "#"}, "type": "object"})),
        json!({"allOf": [{"$ref": "#"}, {"$ref": "#"}]}),
        json!({"oneOf": [{"additionalProperties": {"$ref": "#"}}, {"additionalProperties": {"$ref": "#"}}]}),
        (0..60).fold(json!({"type": 1}), |inner, _| json!({"items": inner})),
        patterns(1, "(a+)+$"),
        patterns(1, "((a{100}){100}){100}"),
    ];
    schemas.extend((0..100).map(|n| patterns(12, &format!("[a-z]{{1,{}}}", 2000 + n))));
    schemas
}

#[tokio::test]
#[ignore = "long"]
async fn schemas_built_to_explode() {
    let tool = |(n, mut schema): (usize, Value)| {
        schema["type"] = "object".into();
        json!({"name": format!("t{n}"), "inputSchema": schema})
    };
    let tools: Vec<Value> = explosive_schemas().into_iter().enumerate().map(tool).collect();
    let (count, result) = (tools.len(), json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}}).to_string());
    let upstream = Upstream::start(move |request| {
        let result = result.clone();
        async move {
            let done = r#"{"jsonrpc":"2.0","id":1,"result":{"content":[]}}"#;
            json_response(if read_json(request).await["method"] == "tools/list" { &result } else { done })
        }
    })
    .await;
    let proxy = start(&upstream.url).await;
    send(post(&proxy.url(), json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))).await;
    proxy.metric_becomes("toolset_tools", &[], count as f64).await;
    let deep = |depth| (0..depth).fold(json!(1), |inner, _| json!({"p0": inner}));
    let arguments = [json!({}), json!({"p0": "a".repeat(5000) + "!"}), deep(8), deep(120)];
    let mut connection = Connection::open(proxy.address(), Http::One).await;
    for n in 0..count {
        for arguments in &arguments {
            assert_eq!(
                connection.send(post(&proxy.url(), call(&format!("t{n}"), arguments.clone()))).await.status,
                200
            );
        }
    }
    proxy.violation("invalid-arguments-accepted").await;
    assert_survived(proxy, 1 + count * arguments.len()).await;
}
