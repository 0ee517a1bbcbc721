//! Shows the engine every byte that the probe sends and receives, and remembers what caused each exchange.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::request::Request;
use super::status_line::StatusLine;
use crate::audit::{Ending, Engine, Event, Exchange, RequestHead, Secrets};
use crate::live::{self, Heartbeat};
use crate::output::Redacted;

const LONGEST_SENTENCE: usize = 600;

pub struct ProbeContext {
    pub engine: Arc<Engine>,
    pub status_line: StatusLine,
    pub timeout: Duration,
    pub message_limit: usize,
    /// The user's, which the engine knows only once they have been sent.
    credentials: Vec<String>,
    last_id: AtomicU64,
    sent: Mutex<Vec<(u64, Request)>>,
    shortfalls: Mutex<Vec<Redacted>>,
}

impl ProbeContext {
    pub fn new(
        engine: Arc<Engine>,
        status_line: StatusLine,
        timeout: Duration,
        message_limit: usize,
        credentials: Vec<String>,
    ) -> Self {
        Self {
            engine,
            status_line,
            timeout,
            message_limit,
            credentials,
            last_id: AtomicU64::new(0),
            sent: Mutex::default(),
            shortfalls: Mutex::default(),
        }
    }

    pub fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn deadline(&self) -> Instant {
        Instant::now() + self.timeout
    }

    pub fn audited(&self, head: RequestHead) -> AuditedExchange {
        let now = live::now();
        let mut heartbeat = Heartbeat::default();
        heartbeat.beat(now, live::BEAT);
        AuditedExchange { exchange: Exchange::open(&self.engine, head, now), heartbeat }
    }

    pub fn remember(&self, audited: &AuditedExchange, request: &Request) {
        self.sent.lock().push((audited.exchange.id(), request.clone()));
    }

    /// The request that led to a violation.
    pub fn cause_of(&self, exchange: Option<u64>, request_id: Option<&str>) -> Option<Request> {
        let in_exchange = |sent_in| Some(sent_in) == exchange;
        let has_id = |request: &Request| request.id().map(ToString::to_string).as_deref() == request_id;
        self.find(|exchange, request| in_exchange(exchange) && has_id(request))
            .or_else(|| self.find(|exchange, _| in_exchange(exchange)))
    }

    pub fn find(&self, wanted: impl Fn(u64, &Request) -> bool) -> Option<Request> {
        self.sent.lock().iter().find(|(exchange, request)| wanted(*exchange, request)).map(|(_, sent)| sent.clone())
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = self.engine.secrets(&RequestHead::default());
        for value in &self.credentials {
            secrets.add(value);
        }
        secrets
    }

    pub fn holds_credential(&self, text: &str) -> bool {
        self.credentials.iter().any(|credential| text.contains(credential))
    }

    pub fn redact(&self, text: &str) -> Redacted {
        Redacted::new(text, &self.secrets(), LONGEST_SENTENCE)
    }

    /// Something that the user should know, and that leaves the verdict standing.
    pub fn note(&self, text: &str) {
        self.status_line.note(&self.redact(text));
    }

    /// Something that could not be done, so that a clean report would prove too little.
    pub fn fall_short(&self, text: &str) {
        self.shortfalls.lock().push(self.redact(text));
    }

    pub fn shortfalls(&self) -> Vec<Redacted> {
        self.shortfalls.lock().clone()
    }
}

/// One exchange of the engine. Dropped before its end, it ends as nobody's fault.
pub struct AuditedExchange {
    exchange: Box<Exchange>,
    /// Its own, since the probe listens to an exchange only while it waits for that one.
    heartbeat: Heartbeat,
}

impl AuditedExchange {
    pub fn feed(&mut self, event: Event) {
        let now = live::now();
        self.heartbeat.beat(now, live::BEAT);
        if let Some(stall) = self.heartbeat.doubt(&event, now) {
            self.exchange.feed(stall.event(), now);
        }
        self.exchange.feed(event, now);
    }

    /// Keeps the engine's clock running while it waits. `None` at the deadline.
    pub async fn wait<T>(&mut self, future: impl Future<Output = T>, deadline: Instant) -> Option<T> {
        let mut future = pin!(future);
        while Instant::now() < deadline {
            match timeout_at(deadline.min(Instant::now() + live::BEAT), &mut future).await {
                Ok(value) => return Some(value),
                Err(_) => self.feed(Event::Tick),
            }
        }
        None
    }
}

impl Drop for AuditedExchange {
    fn drop(&mut self) {
        self.feed(Event::End(Ending::Aborted));
    }
}
