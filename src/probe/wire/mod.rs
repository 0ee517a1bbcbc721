//! The three transports behind one interface: send a request, wait for its answer.

mod endpoint;
mod flight;
mod inbox;
mod process;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::StatusCode;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::answer::{Answer, Outcome, Silence};
use super::request::Request;
use super::witness::Witness;
use crate::protocol::{headers, jsonrpc, method::Method};
pub use endpoint::{Endpoint, Remote};
pub use flight::Flight;
pub use inbox::Mail;
pub use process::{Local, Process};

/// Long enough for the engine to call a stream left open.
const LINGER: Duration = Duration::from_millis(5_500);

pub enum Transport {
    Streamable(Arc<Endpoint>),
    /// HTTP+SSE of 2024-11-05: POSTs go to `mailbox`, and their responses come on `stream`.
    OldSse {
        endpoint: Arc<Endpoint>,
        mailbox: Url,
        stream: Box<Flight>,
    },
    Stdio(Box<Process>),
}

pub struct Wire {
    pub witness: Arc<Witness>,
    pub transport: Transport,
    linger: Duration,
}

/// A request that was sent, and whose answer may still come.
pub struct Pending {
    pub request: Request,
    pub flight: Option<Flight>,
    had_progress: bool,
}

/// What ends a wait, besides the response.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Response,
    Notification,
}

impl Wire {
    pub fn new(witness: Arc<Witness>, transport: Transport) -> Self {
        Self { witness, transport, linger: LINGER }
    }

    /// Sends, waits for the answer, and tries once more if the server only asked for a short pause.
    pub async fn ask(&mut self, request: &Request, patience: Duration) -> Answer {
        let answer = self.ask_once(request, patience).await;
        if let Some(head) = &answer.head
            && head.status == StatusCode::TOO_MANY_REQUESTS
            && let Some(pause) = headers::retry_after(&head.headers, SystemTime::now())
            && pause <= patience
        {
            tokio::time::sleep(pause).await;
            return self.ask_once(request, patience).await;
        }
        answer
    }

    async fn ask_once(&mut self, request: &Request, patience: Duration) -> Answer {
        let mut pending = self.send(request).await;
        let answer = self.wait(&mut pending, Instant::now() + patience, Until::Response).await;
        if let Some(flight) = &mut pending.flight
            && answer.silence().is_none()
            && flight.drain(Instant::now() + self.linger).await == Silence::TimedOut
        {
            // Seen once is enough.
            self.linger = Duration::ZERO;
        }
        answer
    }

    pub async fn send(&mut self, request: &Request) -> Pending {
        let flight = match &mut self.transport {
            Transport::Streamable(endpoint) => Some(endpoint.launch(&self.witness, request)),
            Transport::OldSse { endpoint, mailbox, .. } => {
                let mut flight = endpoint.launch(&self.witness, &request.clone().at(mailbox.clone()));
                // A failure shows again when the flight is read.
                let _ = flight.wait_for_head(self.witness.deadline()).await;
                if is_accepted(&flight) {
                    flight.drain(self.witness.deadline()).await;
                }
                Some(flight)
            }
            Transport::Stdio(process) => {
                process.send(&self.witness, request);
                None
            }
        };
        Pending { request: request.clone(), flight, had_progress: false }
    }

    /// A wait that ends early looks like one that timed out.
    pub async fn wait(&mut self, pending: &mut Pending, deadline: Instant, until: Until) -> Answer {
        let outcome = loop {
            let (mut message, is_shared) = match self.next(pending, deadline).await {
                Ok((Mail::Message(message), is_shared)) => (message, is_shared),
                Ok((Mail::Endpoint(_), _)) => continue,
                Err(silence) => break Outcome::Silence(silence),
            };
            if let Some(method) = message["method"].as_str().map(Method::parse) {
                pending.had_progress |= method == Method::Progress;
                if let Some(id) = message.get("id") {
                    self.respond(pending, method, id, deadline).await;
                } else if until == Until::Notification {
                    break Outcome::Silence(Silence::TimedOut);
                }
            } else if !is_shared || is_for(&message["id"], &pending.request) {
                if let Some(error) = message.get_mut("error").filter(|error| error.is_object()) {
                    break Outcome::Error(error.take());
                } else if let Some(result) = message.get_mut("result") {
                    break Outcome::Result(result.take());
                }
            }
        };
        let head = pending.flight.as_ref().and_then(|flight| flight.head.clone());
        Answer { head, outcome, had_progress: pending.had_progress }
    }

    /// With whether it came on a channel that all requests share.
    async fn next(&mut self, pending: &mut Pending, deadline: Instant) -> Result<(Mail, bool), Silence> {
        let is_due = pending.request.id().is_some();
        match (&mut self.transport, &mut pending.flight) {
            (Transport::Stdio(process), _) if is_due => Ok((process.next(deadline).await?, true)),
            (Transport::OldSse { stream, .. }, Some(flight)) if is_due && is_accepted(flight) => {
                Ok((stream.next(deadline).await?, true))
            }
            (_, Some(flight)) => Ok((flight.next(deadline).await?, false)),
            (_, None) => Err(Silence::Ended),
        }
    }

    /// The probe declares no capability, so it serves only `ping`.
    async fn respond(&mut self, pending: &Pending, method: Method, id: &Value, deadline: Instant) {
        if pending.request.headers.contains_key(headers::METHOD) {
            // From 2026-07-28 on, a client never responds.
            return;
        }
        let body = match method {
            Method::Ping => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
            _ => {
                let error = json!({"code": jsonrpc::METHOD_NOT_FOUND, "message": "Method not found"});
                json!({"jsonrpc": "2.0", "id": id, "error": error})
            }
        };
        if let Some(mut flight) = self.send(&Request { body: Some(body), ..pending.request.clone() }).await.flight {
            flight.drain(deadline).await;
        }
    }
}

fn is_accepted(flight: &Flight) -> bool {
    flight.head.as_ref().is_some_and(|head| head.status.is_success())
}

/// An id that is null, or was turned into text, still ends the wait: the engine reports it.
fn is_for(id: &Value, request: &Request) -> bool {
    request.id().is_some_and(|own| id == own || id.is_null() || id.as_str() == Some(&own.to_string()))
}
