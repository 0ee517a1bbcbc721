//! The one value that tells the outputs about a call that has ended.

use std::time::Duration;

use super::{Attempt, Call, CallNumber, Caller, Facts, Outcome, Settings, Time, Transcript, Violation};
use crate::{
    protocol::{Implementation, trace::TraceContext},
    util::text::whole_words,
};

const MAX_ERROR_BYTES: usize = 500;

/// A JSON-RPC request that has ended, or an HTTP request that never became one. Its text is not redacted yet.
pub struct FinishedCall<'a> {
    pub number: CallNumber,
    /// Of the exchange in which it ended.
    pub facts: &'a Facts,
    pub settings: &'a Settings,
    pub transcript: Option<&'a Transcript>,
    /// It has not ended after all. Only `Sink::revised` is shown such a call.
    pub is_open: bool,
    pub caller: &'a Caller,
    pub client: Option<Implementation>,
    /// As the response or its session named the server, or else as the server last named itself.
    pub server: Option<Implementation>,
    /// `None` on stdio.
    pub http: Option<HttpSummary<'a>>,
    /// The method, the tool and all else that the request said. `None` for a token request, a GET and the like.
    pub call: Option<&'a Call>,
    pub outcome: Outcome,
    pub error: Option<&'a CallError>,
    /// What it shows about an agent's way in. `None` for a health checker's, a scanner's or the probe's.
    pub attempt: Option<Attempt>,
    /// The violation that says why that attempt stopped.
    pub cause: Option<&'a Violation>,
    /// Of the message where one was read, and otherwise of the body as it was on the wire.
    pub request_bytes: u64,
    pub response_bytes: u64,
    pub started: Time,
    pub ended: Time,
    pub trace: Option<TraceContext>,
    /// The first few that were found by the time that it ended.
    pub violations: Vec<&'a Violation>,
}

impl FinishedCall<'_> {
    pub fn duration(&self) -> Duration {
        self.ended - self.started
    }

    /// Whether the heads in `facts` are those of its own request and response.
    pub fn has_own_heads(&self) -> bool {
        self.facts.is_http() && self.number.exchange == self.facts.id
    }
}

pub struct HttpSummary<'a> {
    pub method: &'a http::Method,
    pub path: &'a str,
    /// `None` when no response came.
    pub status: Option<http::StatusCode>,
}

/// Why a call failed, in the server's own words where it gave any.
#[derive(Clone)]
pub struct CallError {
    /// Of a JSON-RPC error.
    pub code: Option<i64>,
    pub text: Box<str>,
}

impl CallError {
    pub fn new(code: Option<i64>, text: &str) -> Self {
        let mut text = text.trim();
        // Python says what went wrong last, where the cut would lose it.
        if text.len() > MAX_ERROR_BYTES && text.contains("Traceback (most recent call last):\n") {
            text = text.lines().last().unwrap_or(text);
        }
        Self { code, text: whole_words(text, MAX_ERROR_BYTES).into() }
    }
}

#[cfg(test)]
mod tests;
