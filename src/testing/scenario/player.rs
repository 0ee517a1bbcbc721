//! Plays steps to an engine, with the ticks that a live source would give it.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};

use super::{Reply, Request, Step, Wire, wire::Compressor};
use crate::{
    audit::{Budget, Capture, Ending, Engine, Event, Exchange, HashKey, RequestHead, Settings, Time},
    live::TICK,
    output::{
        Filter, Folder, LogFormat, Order, Output, Policy, Query, Record, RecordOptions, RecordedCall, RuleReport,
    },
    protocol::headers::Media,
};

/// 2026-08-01, in seconds since the epoch.
pub const START: u64 = 1_785_542_400;

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    Document,
    Events,
    Lines,
}

struct Open {
    /// `None` once it has ended.
    exchange: Option<Box<Exchange>>,
    framing: Framing,
    compressor: Option<Compressor>,
}

pub struct Player {
    pub engine: Arc<Engine>,
    pub output: Arc<Output>,
    pub now: Time,
    pub wire: Wire,
    open: Vec<Open>,
}

pub fn record_options(memory_bytes: usize, folder: Option<Folder>) -> RecordOptions {
    let started = Time::default();
    RecordOptions { memory_bytes, folder, resumes: true, logged_calls: Capture::Off, exports: false, started }
}

impl Player {
    pub fn new(settings: Settings, policy: Policy) -> Self {
        Self::with(settings, policy, None)
    }

    pub fn recording(settings: Settings, policy: Policy, record: RecordOptions) -> Self {
        Self::with(settings, policy, Some(record))
    }

    fn with(settings: Settings, policy: Policy, record: Option<RecordOptions>) -> Self {
        let output = Output::new(Box::new(std::io::sink()), LogFormat::Json, false, record).unwrap();
        let reporter = output.reporter("library", policy).unwrap();
        let engine = Engine::new(
            &crate::rules::CATALOGUE,
            settings,
            HashKey::from_secret("cases"),
            Budget::new(256 << 20),
            reporter,
        );
        Self {
            engine,
            output,
            now: Time::default() + Duration::from_secs(START),
            wire: Wire::default(),
            open: Vec::new(),
        }
    }

    pub fn play(&mut self, step: &Step) {
        match step {
            Step::Exchange(exchange) => self.exchange(&exchange.0, &exchange.1),
            Step::Stdio(steps) => self.during(RequestHead::default(), Framing::Lines, |player| player.play_all(steps)),
            Step::Many(steps) => self.play_all(steps),
            Step::Pause(span) => self.wait(*span),
            Step::Message(message) => self.respond(self.frame(message)),
            Step::Raw(bytes) => self.respond(bytes.clone()),
            Step::Write(message) => self.send(self.frame(message), Event::RequestData),
            Step::End(ending) => self.end(ending.clone()),
            Step::Do(action) => action(self),
        }
    }

    pub fn play_all(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.play(step));
    }

    fn exchange(&mut self, request: &Request, reply: &Reply) {
        let mut head = request.head.clone();
        if let Some(coding) = self.wire.coding
            && !reply.headers.has(CONTENT_ENCODING)
        {
            head.headers.append(ACCEPT_ENCODING, coding.as_bytes());
        }
        self.during(head, Framing::Document, |player| {
            match &request.body {
                Step::Message(message) => player.send(player.frame(message), Event::RequestData),
                Step::Raw(bytes) => player.send(bytes.clone(), Event::RequestData),
                other => player.play(other),
            }
            player.feed(Event::RequestEnd);
            player.play_all(&reply.before);
            let is_request = matches!(&request.body, Step::Message(message) if message.get("method").and(message.get("id")).is_some());
            let may_stream = is_request && reply.status == 200 && matches!(reply.body[..], [Step::Message(_)]);
            let mut headers = reply.headers.clone();
            if player.wire.streams && may_stream && Media::of(&headers) == Media::Json {
                for (name, value) in Reply::stream(Vec::new()).headers.iter() {
headers.remove(name);
headers.append(name.clone(), value);
}
            }
            if Media::of(&headers) == Media::Sse {
                player.current().framing = Framing::Events;
            }
            if let Some(coding) = player.wire.coding.filter(|_| !headers.has(CONTENT_ENCODING)) {
                headers.append(CONTENT_ENCODING, coding.as_bytes());
                player.current().compressor = Some(Compressor::new(coding));
            }
            player.feed(Event::ResponseHead { status: reply.status, headers });
            player.play_all(&reply.body);
        });
    }

    fn during(&mut self, head: RequestHead, framing: Framing, play: impl FnOnce(&mut Self)) {
        self.now = self.now + Duration::from_millis(1);
        self.open.push(Open {
            exchange: Some(Exchange::open(&self.engine, head, self.now)),
            framing,
            compressor: None,
        });
        play(self);
        self.end(Ending::Complete);
        self.open.pop();
    }

    fn current(&mut self) -> &mut Open {
        self.open.last_mut().expect("an open exchange")
    }

    fn frame(&self, message: &Value) -> Vec<u8> {
        let message = self.wire.spell(message);
        match self.open.last().expect("an open exchange").framing {
            Framing::Document => message,
            Framing::Events => format!("event: message\ndata: {message}\n\n"),
            Framing::Lines => format!("{message}\n"),
        }
        .into()
    }

    fn send(&mut self, bytes: Vec<u8>, event: fn(bytes::Bytes) -> Event) {
        for chunk in self.wire.split(&bytes) {
            self.feed(event(chunk.to_vec().into()));
        }
    }

    fn respond(&mut self, mut bytes: Vec<u8>) {
        if self.current().framing == Framing::Events {
            bytes = self.wire.end_lines(bytes);
        }
        if let Some(compressor) = &mut self.current().compressor {
            bytes = compressor.write(&bytes);
        }
        self.send(bytes, Event::ResponseData);
    }

    pub fn feed(&mut self, event: Event) {
        let now = self.now;
        if let Some(exchange) = &mut self.current().exchange {
            exchange.feed(event, now);
        }
    }

    fn end(&mut self, ending: Ending) {
        if let Some(compressor) = self.current().compressor.take().filter(|_| matches!(ending, Ending::Complete)) {
            self.send(compressor.finish(), Event::ResponseData);
        }
        self.feed(Event::End(ending));
        self.current().exchange = None;
    }

    fn wait(&mut self, span: Duration) {
        let (end, tick) = (self.now + span, TICK.max(span / 1000));
        while self.now < end {
            self.now = end.min(self.now + tick);
            for exchange in self.open.iter_mut().filter_map(|open| open.exchange.as_mut()) {
                exchange.feed(Event::Tick, self.now);
            }
            self.engine.tick(self.now);
            self.output.tick(self.now);
        }
    }

    pub fn log(&self) -> Vec<Arc<Record>> {
        self.output.recent()
    }

    /// All of the record, the oldest first.
    pub fn calls(&self) -> Vec<RecordedCall> {
        let Some(record) = self.output.record() else { return Vec::new() };
        record.flush(Duration::from_secs(90));
        let query = Query {
            filter: Filter::default(),
            order: Order::OldestFirst,
            cursor: None,
            limit: usize::MAX,
            is_full: true,
        };
        record.page(&query).unwrap().calls
    }

    pub fn report(&self) -> crate::output::Report {
        self.output.report(self.now)
    }

    /// Its line in the checklist.
    pub fn rule(&self, id: &str) -> RuleReport {
        let mut rules = self.output.report(self.now).checks.into_iter().flat_map(|check| check.rules);
        rules.find(|rule| &*rule.rule == id).expect("a rule of the catalogue")
    }

    /// The log, the checklist, the record and the metrics.
    pub fn all_output(&self) -> String {
        serde_json::to_string(&(self.log(), self.output.report(self.now), self.calls())).unwrap()
            + &self.output.metrics(self.now)
    }
}
