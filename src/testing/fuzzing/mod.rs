//! What the targets in fuzz/ call. Each takes any bytes, and panics only on a fault of ours.

mod files;
mod recording;
mod script;

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicI64, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

pub use files::{config, report, tools};
pub use recording::har;
pub use script::engine;

use crate::{
    audit::rule::RuleSet,
    audit::{
        Budget, Capture, Engine, FinishedCall, HashKey, LazySecrets, Observation, Secrets, Settings, Sink, Skip, Time,
        Violation,
    },
    output::{LogFormat, Output, Policy, RecordOptions, Redacted, Reporter},
    protocol::{
        Party,
        json::Document,
        jsonrpc::{Message, Response},
        method::Method,
        revision::Revision,
        shape,
        sse::{Framer, Item},
    },
};

/// However a stream is chunked, it gives the same items and holds no more than the limit.
pub fn sse(input: &[u8]) {
    let Some((&[limit, size], stream)) = input.split_first_chunk() else { return };
    let items = |size| {
        let (mut framer, mut items) = (Framer::new(limit.into()), Vec::new());
        for chunk in stream.chunks(size) {
            framer.push(chunk, &mut |item: Item| items.push(format!("{item:?}")));
            assert!(framer.data().len() <= usize::from(limit) + 1);
        }
        items
    };
    assert_eq!(items(usize::from(size % 16) + 1), items(usize::MAX));
}

/// What we call JSON, serde_json does too. Any result can be held against any method, and any text redacted.
pub fn message(input: &[u8]) {
    assert!(!Redacted::new(&String::from_utf8_lossy(input), &Secrets::default(), 200).contains(char::is_control));
    let Ok(document) = Document::parse(input) else { return };
    assert!(serde_json::from_slice::<serde::de::IgnoredAny>(input).is_ok());
    let masked = Secrets::default().mask(&String::from_utf8_lossy(input)).into_owned();
    assert!(serde_json::from_str::<serde::de::IgnoredAny>(&masked).is_ok(), "redaction keeps JSON valid");
    let root = document.root();
    let respelled = root.to_value().to_string();
    assert!(Document::parse(respelled.as_bytes()).is_ok_and(|again| again.root().depth() <= root.depth()));
    for revision in [Revision::V2024_11_05, Revision::V2025_11_25, Revision::V2026_07_28] {
        match Message::read(root) {
            Ok(Message::Invocation(sent)) => drop(shape::check_params(&sent, revision)),
            Ok(Message::Response(Response { body: Err(failure), .. })) => drop(shape::check_error(failure, revision)),
            Ok(Message::Response(Response { body: Ok(result), fields, .. })) => {
                // The id stands in for the request that this answers.
                let method = Method::parse(&root.get("id").str().unwrap_or_default());
                drop(shape::check_result(method, result, &fields, revision, Party::Server));
            }
            Err(_) => {}
        }
    }
}

/// Stands before the real outputs, and counts what must add up.
#[derive(Default)]
struct CountingSink {
    ended_exchanges: AtomicI64,
    open_streams: AtomicI64,
    caught_panics: AtomicI64,
}

/// Shared by all inputs, since making one costs more than a run.
static REPORTER: LazyLock<Arc<Reporter>> = LazyLock::new(|| {
    let (memory_bytes, logged_calls, started) = (1 << 20, Capture::All, Time::default());
    let record = RecordOptions { memory_bytes, folder: None, resumes: false, logged_calls, exports: false, started };
    let output = Output::new(Box::new(std::io::sink()), LogFormat::Text, false, Some(record)).unwrap();
    let (window, rules) = (Duration::from_secs(3600), Default::default());
    output.reporter("fuzz", Policy { window, repeat_interval: Duration::ZERO, rules, silences: [].into() }).unwrap()
});

impl CountingSink {
    fn engine(self: &Arc<Self>, settings: Settings) -> Arc<Engine> {
        static ENGINES: AtomicU64 = AtomicU64::new(1);
        let (key, budget) = (HashKey::from_secret("fuzz"), Budget::new(1 << 20));
        let engine = Engine::new(&crate::rules::CATALOGUE, settings, key, budget, self.clone());
        engine.number_exchanges_from(ENGINES.fetch_add(1, Relaxed) << 20);
        engine
    }

    fn assert_balance(&self, exchanges: i64) {
        let counts = [&self.caught_panics, &self.open_streams, &self.ended_exchanges].map(|count| count.load(Relaxed));
        assert_eq!(counts, [0, 0, exchanges], "caught panics, open streams and ended exchanges");
    }
}

impl Sink for CountingSink {
    fn passed(&self, rules: &RuleSet, now: Time) {
        REPORTER.passed(rules, now);
    }

    fn violated(&self, violation: &Violation, secrets: LazySecrets, now: Time) {
        REPORTER.violated(violation, secrets, now);
    }

    fn finished(&self, call: &FinishedCall, secrets: LazySecrets) {
        REPORTER.finished(call, secrets);
    }

    fn revised(&self, call: &FinishedCall, secrets: LazySecrets) {
        REPORTER.revised(call, secrets);
    }

    fn observed(&self, observation: Observation) {
        match observation {
            Observation::Exchange { .. } => self.ended_exchanges.fetch_add(1, Relaxed),
            Observation::StreamOpened(_) => self.open_streams.fetch_add(1, Relaxed),
            Observation::StreamClosed(..) => self.open_streams.fetch_sub(1, Relaxed),
            Observation::Skipped(Skip::Panic) => self.caught_panics.fetch_add(1, Relaxed),
            _ => 0,
        };
        REPORTER.observed(observation);
    }
}

#[test]
fn every_seed_and_past_crash_passes() {
    let of_traffic = [("sse", sse as fn(&[u8])), ("message", message), ("engine", engine)];
    let of_files = [("har", har as fn(&[u8])), ("report", report), ("tools", tools), ("config", config)];
    for (name, target) in of_traffic.into_iter().chain(of_files) {
        for file in std::fs::read_dir(format!("{}/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let path = file.unwrap().path();
            println!("{}", path.display());
            target(&std::fs::read(path).unwrap());
        }
    }
}
