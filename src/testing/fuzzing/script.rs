//! Reads bytes as interleaved exchanges. The first line names the source. Each other line is a digit that names an
//! exchange, a sign, and text in which `|` stands for a line feed:
//!
//! ```text
//! 0?POST /mcp|name: value   opens it          0>text   request data      0.    the request ends
//! 0=200|name: value         response head     0<text   response data     0z    the same, gzipped
//! 0$c                       ends it           0+500    milliseconds pass 0_    a pause
//! 0!                        a gap             0~       it falls behind   0#    a line of the server's log
//! 0-                        a short delay
//! ```

use std::{
    io::Read,
    sync::{Arc, LazyLock},
    time::Duration,
};

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use super::CountingSink;
use crate::audit::{Ending, Event, Exchange, Exit, RequestHead, Settings, Skip, Source, Time};
use crate::config::Config;
use crate::protocol::HeaderList;

/// With a team's own expectations, and every body kept.
static USUAL: LazyLock<Settings> = LazyLock::new(|| {
    let file = "upstream = 'http://a.test/mcp'
        capture = 'all'
        clients = 'all'
        patterns.email.regex = '[a-z]+@[a-z.]+'
        tools.add = { required = true, max_duration = '1s', max_failure_rate = 0.1, max_result_size = 200 }";
    Config::from_toml(file).unwrap().upstreams.remove(0).audit.settings
});

/// No order of events panics, and every exchange and stream is counted out as it was counted in.
pub fn engine(input: &[u8]) {
    let mut lines = input.split(|byte| *byte == b'\n');
    let kind = lines.next().unwrap_or_default();
    let source = match kind {
        b"stdio" => Source::Stdio,
        b"recording" => Source::Recording,
        _ => Source::Http,
    };
    let sink = Arc::<CountingSink>::default();
    let settings = Settings { source, replicated: kind == b"replicated", audit_limit: 2048, ..USUAL.clone() };
    let engine = sink.engine(settings);
    let (mut now, mut opened) = (Time::default() + Duration::from_secs(1_800_000_000), 0);
    let mut exchanges: [Option<Box<Exchange>>; 4] = Default::default();
    let abandon = |exchange: Option<Box<Exchange>>, now| {
        exchange.into_iter().for_each(|mut exchange| exchange.feed(Event::End(Ending::ClientGone), now));
    };
    for line in lines {
        let Some((&[slot, sign], text)) = line.split_first_chunk() else { continue };
        let text: Vec<u8> = text.iter().map(|byte| if *byte == b'|' { b'\n' } else { *byte }).collect();
        match (sign, &mut exchanges[usize::from(slot % 4)]) {
            (b'?', slot) => {
                abandon(slot.replace(Exchange::open(&engine, request_head(&text), now)), now);
                opened += 1;
            }
            (b'+', _) => {
                now = now + Duration::from_millis(String::from_utf8_lossy(&text).parse().unwrap_or(100));
                exchanges.iter_mut().flatten().for_each(|exchange| exchange.feed(Event::Tick, now));
                engine.tick(now);
            }
            (b'#', _) => engine.server_log_line("log", &String::from_utf8_lossy(&text), now),
            (_, Some(exchange)) => {
                if let Some(event) = event(sign, text) {
                    exchange.feed(event, now);
                }
            }
            (_, None) => {}
        }
    }
    exchanges.into_iter().for_each(|exchange| abandon(exchange, now));
    sink.assert_balance(opened);
}

fn event(sign: u8, text: Vec<u8>) -> Option<Event> {
    Some(match sign {
        b'>' => Event::RequestData(text.into()),
        b'.' => Event::RequestEnd,
        b'=' => {
            let (status, headers) = head(&text);
            Event::ResponseHead { status: StatusCode::from_bytes(status).ok()?, headers }
        }
        b'<' => Event::ResponseData(text.into()),
        b'z' => {
            let mut packed = Vec::new();
            flate2::read::GzEncoder::new(&text[..], flate2::Compression::fast()).read_to_end(&mut packed).ok()?;
            Event::ResponseData(packed.into())
        }
        b'_' => Event::Paused,
        b'-' => Event::Delayed,
        b'~' => Event::FellBehind,
        b'!' => Event::Gap(Skip::Budget),
        b'$' => Event::End(ending(&String::from_utf8_lossy(&text))),
        _ => return None,
    })
}

fn ending(text: &str) -> Ending {
    match text.bytes().next() {
        Some(b'c') => Ending::Cut(text.into()),
        Some(b'u') => Ending::Unreachable(text.into()),
        Some(b't') => Ending::TlsInvalid(text.into()),
        Some(b'g') => Ending::ClientGone,
        Some(b'a') => Ending::Aborted,
        Some(b'e') => {
            let (status, directory) = ("exited".into(), "/".into());
            Ending::Exited(Exit { status, directory, stderr: text.into(), uptime: Duration::ZERO }.into())
        }
        _ => Ending::Complete,
    }
}

fn request_head(text: &[u8]) -> RequestHead {
    let (line, headers) = head(text);
    let mut words = line.split(|byte| *byte == b' ');
    let method = words.next().and_then(|method| method.try_into().ok()).unwrap_or_default();
    let uri = words.next().and_then(|target| target.try_into().ok()).unwrap_or_default();
    RequestHead { method, uri, headers, address: None }
}

/// The first line, and the legal headers after it.
fn head(text: &[u8]) -> (&[u8], HeaderList) {
    let mut lines = text.split(|byte| *byte == b'\n');
    let header = |line: &[u8]| {
        let (name, value) = line.split_at(memchr::memchr(b':', line)?);
        HeaderName::from_bytes(name).ok().zip(HeaderValue::from_bytes(value[1..].trim_ascii()).ok())
    };
    let first = lines.next().unwrap_or_default();
    let headers: HeaderMap = lines.filter_map(header).collect();
    (first, HeaderList::from(&headers))
}
