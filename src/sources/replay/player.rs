//! Feeds a recording to the engine, with overlapping exchanges interleaved as they happened.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use foldhash::HashMap;

use super::RecordedServer;
use super::entry::Entry;
use super::muting::MutingSink;
use super::streams::StreamScheduler;
use crate::audit::{Engine, Event, Exchange, Settings, Skip, Source, Time};
use crate::config::{AuditConfig, ProcessConfig};
use crate::output::{Policy, Report};

const TICK: Duration = Duration::from_millis(250);
/// Between two steps of the recording.
const MOST_TICKS: u32 = 200;
/// No more than a socket gives at once, so that limits apply to each event of a stream as they do live.
const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Request,
    Response,
    /// One of the entry's arrivals.
    Data(usize),
    End,
}

pub fn play(servers: &[RecordedServer], audit: &AuditConfig, process: &ProcessConfig) -> Result<Report> {
    let entries = || servers.iter().flat_map(|server| &server.entries);
    let first = entries().map(|entry| entry.started).min().unwrap_or_default();
    let last = entries().map(|entry| entry.ended()).max().unwrap_or_default();
    let policy = Policy { window: audit.policy.window.max(last - first), ..audit.policy.clone() };

    let output = process.output(std::io::sink(), false, None)?;
    let key = process.hash_key(&output);
    for server in servers {
        let settings = Settings {
            source: Source::Recording,
            endpoint: server.url.path().to_owned(),
            upstream_url: Some(server.url.clone()),
            listener_tls: server.url.scheme() == "https",
            // Like a replica, we see only part of the traffic, so nothing follows from a message's absence.
            replicated: audit.settings.replicated || !server.lost.is_empty(),
            fired_live: server.fired_live.clone(),
            ..audit.settings.clone()
        };
        let sink = MutingSink::new(output.reporter(&server.name, policy.clone())?);
        let engine = Engine::new(&crate::rules::CATALOGUE, settings, key.clone(), process.budget(), sink.clone());
        Player {
            engine,
            sink,
            open: HashMap::default(),
            streams: StreamScheduler::default(),
            now: first,
            has_times: server.fired_live.is_some(),
        }
        .run(&server.entries, last);
    }
    Ok(output.report(last))
}

struct Player {
    engine: Arc<Engine>,
    sink: Arc<MutingSink>,
    open: HashMap<usize, Box<Exchange>>,
    streams: StreamScheduler,
    now: Time,
    /// The recording says when each event arrived, so a silence in it is evidence.
    has_times: bool,
}

impl Player {
    fn run(mut self, entries: &[&Entry], last: Time) {
        let mut steps = Vec::new();
        for (number, entry) in entries.iter().enumerate() {
            steps.push((entry.started, number, Step::Request));
            steps.push((entry.answered(), number, Step::Response));
            let arrivals = entry.arrivals.iter().enumerate();
            steps.extend(arrivals.map(|(part, (after, _))| (entry.arrived(*after), number, Step::Data(part))));
            steps.push((entry.ended(), number, Step::End));
        }
        steps.sort_unstable();
        let mut ticked = Time::default();
        let mut unfinished = Vec::new();
        for (time, number, step) in steps {
            if self.has_times {
                self.wait_until(time);
            }
            self.now = time;
            if time - ticked >= TICK {
                self.engine.tick(time);
                ticked = time;
            }
            self.sink.set_muted(entries[number].is_rebuilt);
            match step {
                Step::Request => self.request(number, entries[number]),
                Step::Response => self.response(number, entries[number]),
                Step::Data(part) => self.data(number, &entries[number].arrivals[part].1, Event::ResponseData),
                // A stream that was still open when the file was saved has no true duration.
                Step::End if self.streams.holds(number) => unfinished.push(number),
                Step::End => self.end(number, entries[number]),
            }
            self.sink.set_muted(false);
        }
        for number in unfinished {
            self.end(number, entries[number]);
        }
        self.engine.tick(last);
    }

    fn wait_until(&mut self, time: Time) {
        let tick = TICK.max((time - self.now) / MOST_TICKS);
        while !self.open.is_empty() && self.now + tick < time {
            self.now = self.now + tick;
            for exchange in self.open.values_mut() {
                exchange.feed(Event::Tick, self.now);
            }
        }
    }

    fn request(&mut self, number: usize, entry: &Entry) {
        self.open.insert(number, Exchange::open(&self.engine, entry.request.clone(), self.now));
        self.data(number, &entry.request_body.bytes, Event::RequestData);
        self.feed(number, if entry.request_body.is_whole { Event::RequestEnd } else { Event::Gap(Skip::NotRecorded) });
        let answers = self.streams.sent(entry);
        self.deliver(answers);
    }

    /// Where nothing says when a body's parts came, the earliest moment keeps them before what the client did about them.
    fn response(&mut self, number: usize, entry: &Entry) {
        let Some((status, headers)) = entry.response.clone() else { return };
        self.feed(number, Event::ResponseHead { status, headers });
        if !entry.arrivals.is_empty() {
            return;
        }
        if entry.is_shared_stream() {
            let events = self.streams.open(number, entry);
            self.deliver(events);
        } else {
            self.data(number, &entry.response_body.bytes, Event::ResponseData);
        }
    }

    fn end(&mut self, number: usize, entry: &Entry) {
        let rest = self.streams.close(number);
        self.deliver(rest);
        if entry.response.is_some() && !entry.response_body.is_whole {
            self.feed(number, Event::Gap(Skip::NotRecorded));
        }
        self.feed(number, Event::End(entry.ending.clone()));
        self.open.remove(&number);
    }

    fn deliver(&mut self, events: Vec<(usize, Bytes)>) {
        for (number, bytes) in events {
            self.data(number, &bytes, Event::ResponseData);
        }
    }

    fn data(&mut self, number: usize, bytes: &Bytes, event: fn(Bytes) -> Event) {
        for chunk in bytes.chunks(CHUNK) {
            self.feed(number, event(bytes.slice_ref(chunk)));
        }
    }

    fn feed(&mut self, number: usize, event: Event) {
        if let Some(exchange) = self.open.get_mut(&number) {
            exchange.feed(event, self.now);
        }
    }
}
