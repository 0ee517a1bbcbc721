//! The three transports behind one interface: send a request, wait for its answer.

mod endpoint;
mod http_exchange;
mod inbox;
mod process;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::StatusCode;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::answer::{Answer, AnswerOutcome, NoAnswer};
use super::context::ProbeContext;
use super::request::Request;
use crate::protocol::{headers, jsonrpc, method::Method};
pub use endpoint::{Endpoint, HttpTarget};
pub use http_exchange::HttpExchange;
pub use inbox::Received;
pub use process::{ServerProcess, StdioTarget};

/// Long enough for the engine to call a stream left open.
const LINGER: Duration = Duration::from_millis(5_500);

pub enum Transport {
    Streamable(Arc<Endpoint>),
    /// HTTP+SSE of 2024-11-05: POSTs go to `post_url`, and their responses come on `stream`.
    OldSse {
        endpoint: Arc<Endpoint>,
        post_url: Url,
        stream: Box<HttpExchange>,
    },
    Stdio(Box<ServerProcess>),
}

pub struct Channel {
    pub context: Arc<ProbeContext>,
    pub transport: Transport,
    linger: Duration,
}

/// A request that was sent, and whose answer may still come.
pub struct Pending {
    pub request: Request,
    pub exchange: Option<HttpExchange>,
    had_progress: bool,
}

/// What ends a wait, besides the response.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Response,
    Notification,
}

impl Channel {
    pub fn new(context: Arc<ProbeContext>, transport: Transport) -> Self {
        Self { context, transport, linger: LINGER }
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
        if let Some(exchange) = &mut pending.exchange
            && answer.no_answer().is_none()
            && exchange.drain(Instant::now() + self.linger).await == NoAnswer::TimedOut
        {
            // Seen once is enough.
            self.linger = Duration::ZERO;
        }
        answer
    }

    pub async fn send(&mut self, request: &Request) -> Pending {
        let exchange = match &mut self.transport {
            Transport::Streamable(endpoint) => Some(endpoint.start(&self.context, request)),
            Transport::OldSse { endpoint, post_url, .. } => {
                let mut exchange = endpoint.start(&self.context, &request.clone().at(post_url.clone()));
                // A failure shows again when the exchange is read.
                let _ = exchange.wait_for_head(self.context.deadline()).await;
                if is_accepted(&exchange) {
                    exchange.drain(self.context.deadline()).await;
                }
                Some(exchange)
            }
            Transport::Stdio(process) => {
                process.send(&self.context, request);
                None
            }
        };
        Pending { request: request.clone(), exchange, had_progress: false }
    }

    /// A wait that ends early looks like one that timed out.
    pub async fn wait(&mut self, pending: &mut Pending, deadline: Instant, until: Until) -> Answer {
        let outcome = loop {
            let (mut message, is_shared) = match self.next(pending, deadline).await {
                Ok((Received::Message(message), is_shared)) => (message, is_shared),
                Ok((Received::Endpoint(_), _)) => continue,
                Err(no_answer) => break AnswerOutcome::NoAnswer(no_answer),
            };
            if let Some(method) = message["method"].as_str().map(Method::parse) {
                pending.had_progress |= method == Method::Progress;
                if let Some(id) = message.get("id") {
                    self.respond(pending, method, id, deadline).await;
                } else if until == Until::Notification {
                    break AnswerOutcome::NoAnswer(NoAnswer::TimedOut);
                }
            } else if !is_shared || is_for(&message["id"], &pending.request) {
                if let Some(error) = message.get_mut("error").filter(|error| error.is_object()) {
                    break AnswerOutcome::Error(error.take());
                } else if let Some(result) = message.get_mut("result") {
                    break AnswerOutcome::Result(result.take());
                }
            }
        };
        let head = pending.exchange.as_ref().and_then(|exchange| exchange.head.clone());
        Answer { head, outcome, had_progress: pending.had_progress }
    }

    /// With whether it came on a channel that all requests share.
    async fn next(&mut self, pending: &mut Pending, deadline: Instant) -> Result<(Received, bool), NoAnswer> {
        let is_due = pending.request.id().is_some();
        match (&mut self.transport, &mut pending.exchange) {
            (Transport::Stdio(process), _) if is_due => Ok((process.next(deadline).await?, true)),
            (Transport::OldSse { stream, .. }, Some(exchange)) if is_due && is_accepted(exchange) => {
                Ok((stream.next(deadline).await?, true))
            }
            (_, Some(exchange)) => Ok((exchange.next(deadline).await?, false)),
            (_, None) => Err(NoAnswer::Ended),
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
        if let Some(mut exchange) = self.send(&Request { body: Some(body), ..pending.request.clone() }).await.exchange {
            exchange.drain(deadline).await;
        }
    }
}

fn is_accepted(exchange: &HttpExchange) -> bool {
    exchange.head.as_ref().is_some_and(|head| head.status.is_success())
}

/// An id that is null, or was turned into text, still ends the wait: the engine reports it.
fn is_for(id: &Value, request: &Request) -> bool {
    request.id().is_some_and(|own| id == own || id.is_null() || id.as_str() == Some(&own.to_string()))
}
