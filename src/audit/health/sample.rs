//! What the end of a call says about its tool, and what is somebody else's doing.

use std::{sync::Arc, time::Duration};

use super::{Cause, pattern};
use crate::{
    audit::{Call, Facts, Key, LazySecrets, Listed, Outcome, Source, Time, tools::Validity},
    protocol::{jsonrpc, refusal},
};

/// A client that leaves after this much silence has timed out. One that leaves sooner may have changed its mind.
const TIMEOUT: Duration = Duration::from_secs(10);

pub enum Sample {
    Worked {
        took: Option<Duration>,
        /// The same for one agent's calls with the same arguments.
        call: Key,
    },
    Failed(Box<ToolFailure>),
    /// The client left early, so the call would have taken at least this long.
    GivenUp {
        waited: Duration,
    },
}

pub struct ToolFailure {
    /// Masked, since a finding about a later call may quote it.
    pub text: Arc<str>,
    pub pattern: String,
    pub cause: Cause,
    /// It counts against the tool. Any other is only shown.
    pub is_own: bool,
    /// It has no JSON-RPC answer: a 5xx, a cut or a timeout.
    pub is_breakdown: bool,
    /// The same for the failures that repeat each other.
    pub series: Key,
}

/// A call of a tool that has just ended.
pub struct EndedCall<'a> {
    pub facts: &'a Facts,
    pub call: &'a Call,
    pub outcome: Outcome,
    pub is_throttled: bool,
    pub source: Source,
    pub now: Time,
}

impl Sample {
    /// For the report. A failure's time says little about how long the work takes.
    pub fn took(&self) -> Option<Duration> {
        match self {
            Self::Worked { took, .. } => *took,
            Self::Failed(_) | Self::GivenUp { .. } => None,
        }
    }
}

impl ToolFailure {
    pub fn new(text: &str, series: Key) -> Self {
        let gist = pattern::gist(text);
        let (pattern, cause) = (pattern::of(gist), Cause::of(gist));
        Self { text: text.into(), pattern, cause, is_own: true, is_breakdown: false, series }
    }
}

impl EndedCall<'_> {
    /// `None` for a call that did not reach the tool, or whose result is still to come.
    pub fn sample(&self, secrets: LazySecrets) -> Option<Sample> {
        if self.call.is_deliberate {
            return None;
        }
        match self.outcome {
            Outcome::Ok => Some(Sample::Worked { took: self.took(), call: self.same_call() }),
            Outcome::Unfinished | Outcome::Throttled | Outcome::Unknown => None,
            Outcome::Abandoned => self.abandoned(),
            Outcome::ToolError | Outcome::ProtocolError => self.error(secrets),
            Outcome::HttpError | Outcome::Unanswered => self.breakdown(secrets),
        }
    }

    fn same_call(&self) -> Key {
        self.facts.caller.agent().with(self.call.digest)
    }

    /// `None` where the time was not the tool's, or is not known.
    pub fn took(&self) -> Option<Duration> {
        // A recording does not say when a stream's events came.
        let is_unrecorded = self.source == Source::Recording && self.facts.stream.is_some();
        let was_held_up = self.facts.timeline.listening_since > self.call.sent;
        if self.call.has_awaited_client || is_unrecorded || was_held_up {
            return None;
        }
        Some(self.call.waited(self.now))
    }

    fn abandoned(&self) -> Option<Sample> {
        let waited = self.took()?;
        if self.call.cancelled.unwrap_or(self.now) - self.call.heard < TIMEOUT {
            return Some(Sample::GivenUp { waited });
        }
        let failure = ToolFailure::new("No answer came before the client gave up", self.facts.caller.id());
        Some(Sample::Failed(Box::new(ToolFailure { is_breakdown: true, cause: Cause::Other, ..failure })))
    }

    fn error(&self, secrets: LazySecrets) -> Option<Sample> {
        let call = self.call;
        let (code, said) = call.error.as_ref().map_or((None, ""), |error| (error.code, &*error.text));
        if self.was_stopped_on_the_way(code, said) {
            return None;
        }
        let text = if said.is_empty() { "An error without a text".into() } else { secrets().mask(said) };
        let mut failure = ToolFailure::new(&text, self.same_call());
        if code == Some(jsonrpc::INVALID_PARAMS) {
            failure.cause = Cause::Refusal;
        }
        let has_bad_arguments = matches!(call.arguments.validity(), Validity::Invalid { .. });
        // A tool may well fail because the user declined, or because the client never answered.
        let may_be_the_clients = call.has_awaited_client && failure.cause != Cause::Crash;
        failure.is_own = !(has_bad_arguments || may_be_the_clients || call.awaits_client || self.is_throttled);
        Some(Sample::Failed(Box::new(failure)))
    }

    /// Whether the error is about the request's session, headers, method or tool name.
    fn was_stopped_on_the_way(&self, code: Option<i64>, said: &str) -> bool {
        let call = self.call;
        let is_unknown_tool = match call.listed {
            Listed::Present(_) => false,
            Listed::Absent => true,
            Listed::Unknown => refusal::calls_tool_unknown(pattern::gist(said).as_bytes()),
        };
        let Some(code) = code else { return is_unknown_tool };
        let is_refused = self.facts.is_http() && !self.facts.is_served();
        is_unknown_tool
            || call.lacks_meta
            || call.mismatch.is_some()
            || matches!(code, jsonrpc::METHOD_NOT_FOUND | jsonrpc::URL_ELICITATION_REQUIRED)
            || jsonrpc::is_modern_code(code)
            || (is_refused && !matches!(code, jsonrpc::INVALID_PARAMS | jsonrpc::INTERNAL_ERROR))
            || refusal::calls_session_unknown(said.as_bytes())
    }

    fn breakdown(&self, secrets: LazySecrets) -> Option<Sample> {
        let (facts, call) = (self.facts, self.call);
        let said = call.error.as_ref().map(|error| &*error.text);
        let is_absent = matches!(call.listed, Listed::Absent);
        if is_absent || said.is_some_and(|said| refusal::calls_session_unknown(said.as_bytes())) {
            return None;
        }
        let (mut text, is_own) = match facts.status() {
            Some(status) if self.outcome == Outcome::HttpError => {
                if !status.is_server_error() {
                    return None;
                }
                // A gateway's other statuses say that the whole server is away.
                (status.to_string(), matches!(status.as_u16(), 500 | 504 | 524))
            }
            // A channel that carries many calls takes them all with it.
            Some(_) => ("No answer came".into(), !facts.is_multiplexed()),
            None => ("No answer came".into(), false),
        };
        if let Some(said) = said {
            text = format!("{text}: {}", secrets().mask(said));
        }
        let mut failure = ToolFailure::new(&text, facts.caller.id());
        failure.cause = failure.cause.max(Cause::Outage);
        failure.is_own = is_own && !call.has_awaited_client;
        failure.is_breakdown = true;
        Some(Sample::Failed(Box::new(failure)))
    }
}
