//! Estimates how long the audit of some bytes will take, at a small part of that cost.
//! The rates are on the safe side of what `benches/run` measures, in nanoseconds.

use std::time::Duration;

use bytecount::count;

use super::{Calls, Scope, listing};
use crate::{
    audit::{Call, body::Body, memory::Weigh, tools::Schemas},
    protocol::{Party, method::Method},
};

pub const DECODING_STEP: Duration = Duration::from_micros(100);

const PER_BYTE_COPIED: usize = 1;
const PER_BYTE_READ: usize = 3;
const PER_ESCAPE: usize = 15;
/// Commas stand for JSON values. Those within strings are counted too.
const PER_COMMA: usize = 150;
const PER_LINE: usize = 1000;
/// Judging definitions costs far more than reading any other message.
const PER_BYTE_OF_NEW_LIST: usize = 150;
const PER_BYTE_OF_KNOWN_LIST: usize = 1;
/// A shorter list is cheap even if it is new, so it is not looked up.
const SHORT_LIST: usize = 4 << 10;
/// A shorter text is cheap whatever it holds, unless it ends a list or a schema applies to it.
const SHORT_TEXT: usize = 1 << 10;
const PER_BYTE_OF_SHORT_TEXT: usize = 50;
/// A longer text is costly whatever it holds, so it is not looked at.
const LONG_TEXT: usize = 1 << 20;

fn nanos(count: usize, rate: usize) -> Duration {
    Duration::from_nanos(count.saturating_mul(rate) as u64)
}

/// For a chunk as it was on the wire. A compressed one is only set aside for a job.
pub fn of_chunk(scope: &Scope, calls: &Calls, from: Party, body: &Body, chunk: &[u8]) -> Duration {
    if body.is_compressed() { Duration::ZERO } else { of_plain_chunk(scope, calls, from, body, chunk) }
}

pub fn of_plain_chunk(scope: &Scope, calls: &Calls, from: Party, body: &Body, chunk: &[u8]) -> Duration {
    if body.is_ignored() {
        return Duration::ZERO;
    }
    // A buffer that grows is copied whole now and then.
    let copying = nanos(body.held() + chunk.len(), PER_BYTE_COPIED);
    if !body.is_line_based() {
        return copying;
    }
    let Some(last_line_end) = memchr::memrchr2(b'\n', b'\r', chunk) else { return copying };
    let lines = &chunk[..last_line_end];
    nanos(count(lines, b'\n'), PER_LINE) + of_text(scope, calls, from, body.pending(), lines)
}

/// A document is read at its end.
pub fn of_end(scope: &Scope, calls: &Calls, from: Party, body: &Body) -> Duration {
    body.rest().map_or(Duration::ZERO, |text| of_text(scope, calls, from, text, &[]))
}

/// The text comes in two parts.
fn of_text(scope: &Scope, calls: &Calls, from: Party, start: &[u8], rest: &[u8]) -> Duration {
    let bytes = start.len() + rest.len();
    if bytes > LONG_TEXT {
        return nanos(bytes, PER_BYTE_READ);
    }
    let is_plain = |call: &Call| call.cursor.is_none() && !call.schemas().any(Schemas::has_output);
    if bytes <= SHORT_TEXT && calls.iter().all(is_plain) {
        return nanos(bytes, PER_BYTE_OF_SHORT_TEXT);
    }
    let is_list = |call: &Call| matches!(call.method, Method::ListTools | Method::ListPrompts);
    let mut lists = Duration::ZERO;
    if from == Party::Server
        && let Some(index) = calls.find_open(is_list)
    {
        let whole_list = earlier_pages(&calls[index]) + bytes;
        if whole_list > SHORT_LIST && is_known_list(scope, &calls[index], start, rest) {
            return nanos(bytes, PER_BYTE_OF_KNOWN_LIST);
        }
        lists = nanos(whole_list, PER_BYTE_OF_NEW_LIST);
    }
    let commas = count(start, b',') + count(rest, b',');
    let escapes = count(start, b'\\') + count(rest, b'\\');
    let reading = nanos(bytes, PER_BYTE_READ) + nanos(escapes, PER_ESCAPE) + nanos(commas, PER_COMMA);
    if from == Party::Client {
        return reading;
    }
    let of_call = |call: &Call| call.schemas().map(|schemas| schemas.output_cost(commas + 1, bytes)).sum();
    let validating: Duration = calls.iter().filter(|call| call.is_open()).map(of_call).max().unwrap_or_default();
    let searching = reading.saturating_mul(scope.settings().expectations.patterns.len() as u32);
    reading + lists + validating + searching
}

/// In bytes. The last page brings the comparison of the whole list.
fn earlier_pages(call: &Call) -> usize {
    let pages = call.cursor.as_ref().and_then(|cursor| cursor.walk.as_ref()?.pages());
    pages.iter().flatten().map(Weigh::heap_bytes).sum()
}

fn is_known_list(scope: &Scope, call: &Call, start: &[u8], rest: &[u8]) -> bool {
    if let (whole, []) | ([], whole) = (start, rest) {
        return listing::is_known_list(scope, call, whole);
    }
    let joined = [start, rest].concat();
    let is_known = listing::is_known_list(scope, call, &joined);
    scope.list_digest.forget();
    is_known
}
