//! Small inputs that could cost much memory, and long ones that must not.

use std::{io::Read, time::Duration};

use allocation_counter::measure;
use http::header::CONTENT_ENCODING;
use serde_json::{Value, json};

use super::*;
use crate::protocol::headers::ACCEL_BUFFERING;
use crate::testing::rig::*;

/// What a stream holds after a day beyond what it held after a second.
fn growth_in_a_day(rig: &Rig) -> i64 {
    let mut now = Time::default();
    let mut stream = Exchange::open(&rig.engine, post(), now);
    let mut head = labelled("text/event-stream");
    head.append(ACCEL_BUFFERING, b"no");
    let params = json!({"name": "t", "_meta": {"progressToken": 1}});
    asking("tools/call", params, head).into_iter().for_each(|event| stream.feed(event, now));
    let mut run = |steps: std::ops::Range<u64>, pause| {
        for step in steps {
            now = now + pause;
            stream.feed(Event::ResponseData(format!(": alive\n\nid: {step}\n{}", progress(step)).into()), now);
            stream.feed(Event::Tick, now);
        }
    };
    // They fill the transcript, which keeps a stream's last events.
    run(10_000..10_100, Duration::from_millis(10));
    measure(|| run(10_100..18_740, Duration::from_secs(10))).bytes_current
}

#[test]
fn a_stream_holds_no_more_after_a_day_than_after_a_second() {
    let rig = Rig::new(1 << 20);
    // The first stream fills what the process keeps for all, such as the caches of patterns.
    growth_in_a_day(&rig);
    assert_eq!(growth_in_a_day(&rig), 0);
    assert_eq!(rig.metric("violations_total", "server"), 0);
}

#[test]
fn a_long_name_is_not_copied_for_each_property_under_it() {
    let rig = Rig::new(64 << 20);
    let peak = |kind: &str| {
        let property = |n| (format!("p{n}"), json!({"type": kind, "x-mcp-header": format!("h{n}")}));
        let events =
            listing(1, json!({"x".repeat(50_000): {"properties": (0..1000).map(property).collect::<Value>()}}));
        measure(|| rig.play(events))
    };
    let (first, changed) = (peak("string"), peak("integer"));
    assert!(first.bytes_max < 16 << 20 && changed.bytes_total < 48 << 20, "{first:?} {changed:?}");
    assert_eq!(rig.metric("toolset_changes_total", "test"), 1);
}

#[test]
fn a_definition_too_dense_to_hold_as_a_tree_leaves_the_list_unknown() {
    let rig = Rig::new(64 << 20);
    rig.play(listing(1, json!({"p": {"examples": vec![json!({"": 0}); 30_000]}})));
    assert_eq!(rig.metric("audit_skipped_total", "too_complex"), 1);
    assert_eq!(rig.metric("toolset_info", "test"), 0);
}

#[test]
fn the_calls_of_a_batch_count_against_the_budget() {
    let rig = Rig::new(512 << 10);
    let batch: Value = (0..1000).map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"})).collect();
    rig.play([Event::RequestData(batch.to_string().into()), Event::RequestEnd]);
    assert_eq!(rig.metric("audit_skipped_total", "budget"), 1);
}

#[test]
fn a_bomb_of_small_events_in_small_chunks_is_given_up() {
    let (rig, mut bomb) = (Rig::new(64 << 20), Vec::new());
    let comments = format!(":{}\n", "x".repeat(1 << 20)).repeat(24);
    flate2::read::GzEncoder::new(comments.as_bytes(), Default::default()).read_to_end(&mut bomb).unwrap();
    let mut head = labelled("text/event-stream");
    head.append(CONTENT_ENCODING, b"gzip");
    let chunks = bomb.chunks(1000).map(|chunk| Event::ResponseData(chunk.to_vec().into()));
    rig.play(asking("ping", json!({}), head).into_iter().chain(chunks));
    assert_eq!(rig.metric("audit_skipped_total", "too_large"), 1);
}

#[test]
fn more_lists_than_are_kept_are_not_each_redacted_again() {
    let rig = Rig::new(64 << 20);
    (1..=30).for_each(|count| rig.play(listing(count, json!({}))));
    let lists = rig.output.report(Time::default()).toolsets;
    assert_eq!((lists.len(), lists[0].tool_count, lists[0].tools.len(), lists[19].tools.len()), (20, 30, 0, 11));
}

#[test]
fn the_schemas_of_200_tools_with_four_patterns_each_are_all_kept() {
    let rig = Rig::new(64 << 20);
    let property = |n| (format!("p{n}"), json!({"type": "string", "pattern": format!("^[a-z]{{{n}}}-[0-9a-f]{{8}}$")}));
    rig.play(listing(200, (1..=4).map(property).collect()));
    for tool in 0..200 {
        rig.play(answered("tools/call", json!({"name": format!("t{tool}")}), json!({"content": []})));
    }
    rig.engine.tick(Time::default());
    assert_eq!((rig.metric("table_entries", "schemas"), rig.metric("evictions_total", "schemas")), (200, 0));
}

fn compressed_stream(coding: &str, bytes: Vec<u8>) -> Vec<Event> {
    let mut head = labelled("text/event-stream");
    head.append(CONTENT_ENCODING, coding.as_bytes());
    asking("tools/call", json!({"name": "t"}), head).into_iter().chain([Event::ResponseData(bytes.into())]).collect()
}

#[test]
fn an_event_that_takes_several_steps_to_decode_is_not_left_unfinished() {
    let (rig, mut bytes) = (Rig::new(64 << 20), Vec::new());
    let result = json!({"content": [{"type": "image", "mimeType": "image/png", "data": "A".repeat(1 << 20)}]});
    let event = format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": 1, "result": result}));
    flate2::read::GzEncoder::new(event.as_bytes(), Default::default()).read_to_end(&mut bytes).unwrap();
    rig.play(compressed_stream("gzip", bytes).into_iter().chain([Event::End(Ending::Complete)]));
    assert_eq!(rig.metric("tool_calls_total", "ok"), 1);
    assert_eq!(rig.metric("violations_total", "sse-malformed"), 0);
}

#[test]
fn the_window_that_brotli_fills_ahead_counts_against_the_budget() {
    for (window_bits, skipped) in [(20, 0), (24, 1)] {
        let (rig, mut bytes) = (Rig::new(8 << 20), Vec::new());
        let comments = ":\n".repeat(300_000);
        brotli::CompressorReader::new(comments.as_bytes(), 4096, 2, window_bits).read_to_end(&mut bytes).unwrap();
        rig.play(compressed_stream("br", bytes));
        assert_eq!(rig.metric("audit_skipped_total", "budget"), skipped);
    }
}
