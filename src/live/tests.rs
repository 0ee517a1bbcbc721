//! What is done on the thread that carries traffic, and what is not.

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::{
    audit::rule::RuleSet,
    audit::{Ending, Event, FinishedCall, LazySecrets, Observation, Sink, Time, Violation},
    testing::rig::*,
};

const PATIENCE: Duration = Duration::from_secs(90);

fn tap(pool: &Pool, rig: &Rig, events: Vec<Event>) -> Tap {
    let tap = Taps::new(pool.clone()).open(&rig.engine, post());
    events.into_iter().for_each(|event| tap.observe(event));
    tap
}

/// Audits an exchange, and tells whether some of that was left to the pool.
fn needs_pool(rig: &Rig, events: Vec<Event>) -> bool {
    let (pool, (resume, paused)) = (Pool::start(1).unwrap(), std::sync::mpsc::channel::<()>());
    pool.run(move || paused.recv().unwrap_or_default());
    let ended = rig.metric("exchanges_total", "mcp");
    tap(&pool, rig, events);
    let is_waiting = rig.metric("exchanges_total", "mcp") == ended;
    drop(resume);
    pool.drain(PATIENCE);
    assert_eq!(rig.metric("exchanges_total", "mcp"), ended + 1);
    is_waiting
}

#[test]
fn a_long_list_goes_to_the_pool_until_it_is_known() {
    let rig = Rig::new(64 << 20);
    let list = |count| listing(count, json!({"p": {"description": "word ".repeat(100)}}));
    assert_eq!([10, 100, 100, 101].map(|count| needs_pool(&rig, list(count))), [false, true, false, true]);
}

#[test]
fn a_heavy_schema_is_compiled_by_the_pool_and_checks_even_the_first_call() {
    let rig = Rig::new(64 << 20);
    let patterns: Value = (0..20).map(|n| (format!("p{n}"), json!({"pattern": "^a+$"}))).collect();
    assert!(!needs_pool(&rig, listing(1, patterns)));
    let call = || answered("tools/call", json!({"name": "t0", "arguments": {"p0": "b"}}), json!({"content": []}));
    for (is_heavy, violations) in [(true, 1), (false, 2)] {
        assert_eq!(needs_pool(&rig, call()), is_heavy);
        assert_eq!(rig.metric("violations_total", "invalid-arguments-accepted"), violations);
    }
}

#[test]
fn a_message_goes_to_the_pool_by_what_it_holds_and_not_by_its_size() {
    let rig = Rig::new(64 << 20);
    let call =
        |text: &str| answered("tools/call", json!({"name": "t"}), json!({"content": [{"type": "text", "text": text}]}));
    assert!(!needs_pool(&rig, call(&"plain word ".repeat(15_000))));
    assert!(needs_pool(&rig, call(&r#"{"a":"b"},"#.repeat(10_000))));
    assert!(needs_pool(&rig, call(&"plain word ".repeat(50_000))));
}

#[test]
fn a_costly_check_of_a_small_message_goes_to_the_pool() {
    let rig = Rig::new(64 << 20);
    let ranges: Value = (0..250).map(|n| json!({"minimum": n, "maximum": n})).collect();
    let schema = json!({"type": "object", "properties": {"all": {"items": {"oneOf": ranges}}}});
    let tools = json!({"tools": [{"name": "t", "inputSchema": schema, "outputSchema": schema}]});
    needs_pool(&rig, answered("tools/list", json!({}), tools));
    let call = |sent: usize, returned: usize| {
        let result = json!({"content": [], "structuredContent": {"all": vec![7; returned]}});
        answered("tools/call", json!({"name": "t", "arguments": {"all": vec![7; sent]}}), result)
    };
    // The first call compiles the schemas.
    needs_pool(&rig, call(1, 1));
    assert_eq!([call(1, 1), call(500, 1), call(1, 500)].map(|events| needs_pool(&rig, events)), [false, true, true]);
}

#[test]
fn a_small_compressed_chunk_goes_to_the_pool_once_it_has_given_much() {
    let rig = Rig::new(64 << 20);
    let stream = |comments: usize| {
        let mut head = labelled("text/event-stream");
        head.append(http::header::CONTENT_ENCODING, b"zstd");
        let chunk = zstd::encode_all(": alive\n".repeat(comments).as_bytes(), 1).unwrap();
        let mut events = asking("ping", json!({}), head);
        events.extend([Event::ResponseData(chunk.into()), Event::End(Ending::Complete)]);
        events
    };
    assert_eq!([10, 100_000].map(|comments| needs_pool(&rig, stream(comments))), [false, true]);
}

#[test]
fn the_budget_bounds_the_queue_of_a_stuck_pool() {
    let (rig, stuck) = (Rig::new(1 << 20), Pool::start(0).unwrap());
    let large = bytes::Bytes::from(vec![b' '; 2 << 20]);
    for _ in 0..100 {
        tap(&stuck, &rig, vec![Event::RequestData(large.clone()), Event::RequestEnd, Event::End(Ending::ClientGone)]);
    }
    assert_eq!(rig.metric("audit_skipped_total", "budget"), 60);
    assert_eq!(rig.metric("exchanges_total", "mcp"), 60);
}

#[test]
fn a_queued_chunk_pins_no_buffer() {
    let (rig, stuck) = (Rig::new(64 << 20), Pool::start(0).unwrap());
    let buffer = bytes::Bytes::from(vec![b' '; 2 << 20]);
    let _open = tap(&stuck, &rig, vec![Event::RequestData(buffer.slice(..1 << 20))]);
    assert!(buffer.is_unique());
    assert_eq!(rig.metric("audit_skipped_total", "budget"), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_pool_gives_way_to_the_threads_that_forward() {
    let niceness = || rustix::process::getpriority_process(None).unwrap();
    let (before, (tell, told)) = (niceness(), std::sync::mpsc::channel());
    Pool::start(1).unwrap().run(move || tell.send(niceness()).unwrap());
    assert_eq!((told.recv().unwrap(), niceness()), ((before + 10).min(19), before));
}

#[test]
fn many_short_waits_for_a_reader_are_not_the_servers_silence() {
    let (rig, pool) = (Rig::new(1 << 20), Pool::start(1).unwrap());
    let params = json!({"name": "t", "_meta": {"progressToken": 1}});
    let stream = tap(&pool, &rig, asking("tools/call", params, labelled("text/event-stream")));
    for _ in 0..150 {
        stream.observe(Event::ResponseData(":.".into()));
        std::thread::sleep(Duration::from_millis(4));
        stream.pause_before_read().into_iter().for_each(|pause| stream.observe(pause));
    }
    let result = json!({"jsonrpc": "2.0", "id": 1, "result": {"content": []}});
    stream.observe(Event::ResponseData(format!("\n{}{}data: {result}\n\n", progress(1), progress(2)).into()));
    assert_eq!(rig.metric("tool_calls_total", "ok"), 1);
    assert_eq!(rig.metric("violations_total", "sse-buffered"), 0);
}

struct PanicsAtViolations(Arc<dyn Sink>);

impl Sink for PanicsAtViolations {
    fn passed(&self, _: &RuleSet, _: Time) {}

    fn violated(&self, _: &Violation, _: LazySecrets, _: Time) {
        // Unlike `panic!` it prints nothing, which the test's harness would keep in memory.
        std::panic::resume_unwind(Box::new(()));
    }

    fn finished(&self, call: &FinishedCall, secrets: LazySecrets) {
        self.0.finished(call, secrets);
    }

    fn observed(&self, observation: Observation) {
        self.0.observed(observation);
    }
}

#[test]
fn a_panic_ends_the_audit_of_one_exchange_and_no_thread() {
    let rig = Rig::with_sink(64 << 20, |reporter| Arc::new(PanicsAtViolations(reporter)));
    let junk =
        |bytes| vec![Event::RequestData(vec![b'x'; bytes].into()), Event::RequestEnd, Event::End(Ending::Complete)];
    assert_eq!([1, 1 << 20].map(|bytes| needs_pool(&rig, junk(bytes))), [false, true]);
    rig.play(answered("tools/list", json!({}), json!({"tools": [], "nextCursor": "never followed"})));
    rig.engine.tick(now());
    assert_eq!(rig.metric("audit_skipped_total", "panic"), 3);
    assert_eq!(rig.metric("requests_total", "ok"), 1);
}

#[test]
fn panics_leave_no_memory_behind() {
    let rig = Rig::with_sink(64 << 20, |reporter| Arc::new(PanicsAtViolations(reporter)));
    let junk = || rig.play([Event::RequestData(vec![b'x'; 60_000].into()), Event::RequestEnd]);
    junk();
    let kept = allocation_counter::measure(|| (0..400).for_each(|_| junk())).bytes_current;
    assert!(kept < 60_000, "{kept} bytes");
    assert_eq!(rig.metric("audit_skipped_total", "panic"), 401);
}
