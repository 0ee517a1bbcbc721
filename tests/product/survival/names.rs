//! A million of everything that has a name. The peers are bare sockets, since a library would take most of the time.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use super::*;

const CALLERS: usize = 1_000_000;
const CONNECTIONS: usize = 20;
const LIST: &str = r#""result":{"tools":[{"name":"real","inputSchema":{"type":"object"}}]}"#;

/// The body of the next HTTP message.
fn read(peer: &mut BufReader<TcpStream>) -> Option<String> {
    let (mut line, mut length) = (String::new(), 0);
    while line != "\r\n" {
        line.clear();
        peer.read_line(&mut line).ok().filter(|read| *read > 0)?;
        if line.starts_with("content-length") {
            length = line["content-length:".len()..].trim().parse().ok()?;
        }
    }
    let mut body = vec![0; length];
    peer.read_exact(&mut body).ok()?;
    String::from_utf8(body).ok()
}

fn write(peer: &mut BufReader<TcpStream>, head: &str, body: &str) {
    let message = format!("{head}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    peer.get_mut().write_all(message.as_bytes()).unwrap();
}

/// A server that gives each handshake a session, and serves any tool and method.
fn serve(mut peer: BufReader<TcpStream>) {
    while let Some(request) = read(&mut peer) {
        let (id, rest) = request[r#"{"jsonrpc":"2.0","id":"#.len()..].split_at(7);
        let answer = match &rest[r#","method":""#.len()..][..7] {
            "initial" => {
                r#""result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}"#
            }
            "tools/l" => LIST,
            _ => r#""result":{"content":[]}"#,
        };
        let head = format!("HTTP/1.1 200 OK\r\nmcp-session-id: 5f1c9b7e22d04a6f{id}e83a");
        write(&mut peer, &head, &format!(r#"{{"jsonrpc":"2.0","id":{id},{answer}}}"#));
    }
}

fn ask(peer: &mut BufReader<TcpStream>, caller: usize, session: usize, body: &str) {
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\naccept: application/json, text/event-stream\r\n\
         authorization: Bearer token-{caller}\r\nuser-agent: client-{caller}\r\nmcp-session-id: 5f1c9b7e22d04a6f{session}e83a"
    );
    write(peer, &head, &format!(r#"{{"jsonrpc":"2.0","id":{caller},"method":{body}}}"#));
    assert!(read(peer).unwrap().contains("result"));
}

/// Callers have numbers of seven digits. Each has a new token, session, client name, tool name and method.
fn flood(proxy: SocketAddr, first: usize) {
    let mut peer = BufReader::new(TcpStream::connect(proxy).unwrap());
    for n in (CALLERS + first..2 * CALLERS).step_by(CONNECTIONS) {
        let client = format!(r#"{{"name":"client-{n}","version":"1"}}"#);
        let meta = format!(r#""_meta":{{"progressToken":{n},"io.modelcontextprotocol/clientInfo":{client}}}"#);
        let first = match n / CONNECTIONS % 2 {
            0 => format!(
                r#""initialize","params":{{"protocolVersion":"2025-11-25","capabilities":{{}},"clientInfo":{client}}}"#
            ),
            _ => format!(r#""tools/list","params":{{{meta}}}"#),
        };
        ask(&mut peer, n, n, &first);
        ask(&mut peer, n, n, &format!(r#""tools/call","params":{{"name":"tool-{n}",{meta}}}"#));
        ask(&mut peer, n, n, &format!(r#""method-{n}","params":{{{meta}}}"#));
    }
}

#[tokio::test]
#[ignore = "long"]
async fn a_million_callers_leave_room_for_a_real_tool() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = start(&format!("http://{}/mcp", listener.local_addr().unwrap())).await;
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|peer| drop(std::thread::spawn(|| serve(BufReader::new(peer)))));
    });
    let address = proxy.address();
    let floods = (0..CONNECTIONS).map(|first| tokio::task::spawn_blocking(move || flood(address, first)));
    for flood in Vec::from_iter(floods) {
        flood.await.unwrap();
    }
    let mut peer = BufReader::new(TcpStream::connect(address).unwrap());
    ask(&mut peer, 2 * CALLERS, 0, r#""tools/list""#);
    ask(&mut peer, 2 * CALLERS, 0, r#""tools/call","params":{"name":"real"}"#);
    proxy.metric_becomes("tool_calls_total", &[("tool", "real")], 1.0).await;
    let series = proxy.metrics().await.lines().filter(|line| !line.starts_with('#')).count();
    println!("{series} series, {} evictions", proxy.metric("evictions_total", &[]).await);
    // Most are those of the few clients and tools that get label values.
    assert!(series < 4000);
    assert_survived(proxy, 3 * CALLERS + 2).await;
}
