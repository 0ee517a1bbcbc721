//! What is done on the thread that carries traffic, and what is not.

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::{
    audit::rule::RuleSet,
    audit::{Ending, Event, LazySecrets, Observation, Sink, Time, Violation, rig::*},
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
fn a_heavy_schema_is_compiled_by_the_pool_and_checked_from_then_on() {
    let rig = Rig::new(64 << 20);
    let patterns: Value = (0..20).map(|n| (format!("p{n}"), json!({"pattern": "^a+$"}))).collect();
    assert!(!needs_pool(&rig, listing(1, patterns)));
    let call = || answered("tools/call", json!({"name": "t0", "arguments": {"p0": "b"}}), json!({"content": []}));
    for (is_heavy, violations) in [(true, 0), (false, 1)] {
        assert_eq!(needs_pool(&rig, call()), is_heavy);
        assert_eq!(rig.metric("violations_total", "invalid-arguments-accepted"), violations);
    }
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
