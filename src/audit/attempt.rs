//! What one finished request shows about its client's way in: the step that it was taking, and whether it got through.

use std::time::Duration;

use http::{StatusCode, header};

use super::{Access, Call, CallError, Facts, Kind, Outcome, Step, Time, memory::Memory};
use crate::protocol::{
    headers,
    jsonrpc::{METHOD_NOT_FOUND, UNSUPPORTED_VERSION},
    method::Method,
    oauth::Challenge,
    probing, refusal,
};

/// A client that leaves sooner was not kept waiting.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);
/// No agent waits out a longer `Retry-After`.
const LONGEST_THROTTLE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt {
    pub step: Step,
    /// `None` when it got through.
    pub stop: Option<Stop>,
}

/// Why a request did not get through. All but the first two happen in healthy traffic as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stop {
    /// A refusal or a failure that the protocol gives no reason to expect.
    Failed,
    /// The client stopped waiting for a call.
    GaveUp,
    /// The server asked for a first token, a fresh one or a wider one.
    Challenged,
    /// The server no longer knows the session.
    SessionEnded,
    /// The client tried an era or a version that the server does not speak, and may fall back to another.
    EraRefused,
    /// The request went to another path than the endpoint's, where nothing is.
    WrongPath,
    /// The client asked for a stream before any handshake, as the 2024-11-05 transport begins.
    StreamRefused,
    Redirected,
    Throttled,
    /// The server answered a call with a JSON-RPC error, as it does for a model's mistake.
    ErrorAnswer,
}

impl Stop {
    /// Whether healthy clients meet it too, and then go on.
    pub fn is_routine(self) -> bool {
        !matches!(self, Self::Failed | Self::GaveUp)
    }
}

/// A request that has ended.
pub(super) struct Ended<'a> {
    pub facts: &'a Facts,
    pub call: Option<&'a Call>,
    pub outcome: Outcome,
    pub error: Option<&'a CallError>,
    pub now: Time,
}

impl Attempt {
    fn passed(step: Step) -> Option<Self> {
        Some(Self { step, stop: None })
    }

    fn stopped(step: Step, stop: Stop) -> Option<Self> {
        Some(Self { step, stop: Some(stop) })
    }

    /// `None` for a request that shows nothing, or that no agent sent.
    pub(super) fn of(ended: &Ended, memory: &Memory) -> Option<Self> {
        let Ended { facts, call, outcome, .. } = *ended;
        if outcome == Outcome::Unknown || is_from_probe(facts, call) {
            return None;
        }
        let Some(method) = ended.method() else { return Self::without_message(facts, outcome) };
        if facts.is_from_bystander() {
            return None;
        }
        match outcome {
            Outcome::Ok | Outcome::Unfinished | Outcome::ToolError if !is_redirect(facts) => {
                Self::passed(Step::of(method))
            }
            // A server need not know an extension, and a subscription ends when either side likes.
            _ if matches!(method, Method::Other | Method::Listen) => None,
            Outcome::Abandoned => Self::abandoned(ended, method),
            _ => Self::refused(ended, method, memory),
        }
    }

    fn without_message(facts: &Facts, outcome: Outcome) -> Option<Self> {
        if facts.kind == Kind::Mcp && facts.request.method == http::Method::DELETE && outcome == Outcome::Ok {
            return Self::passed(Step::Reach);
        }
        let is_refused = facts.status().is_some_and(|status| matches!(status.as_u16(), 400 | 404..=406));
        let follows_handshake = [headers::SESSION, headers::VERSION, headers::LAST_EVENT_ID]
            .iter()
            .any(|name| facts.request.headers.has(name));
        if !is_refused || !facts.asks_for_stream() || follows_handshake || facts.is_from_bystander() {
            return None;
        }
        Self::stopped(Step::Reach, if facts.is_endpoint { Stop::StreamRefused } else { Stop::WrongPath })
    }

    fn abandoned(ended: &Ended, method: Method) -> Option<Self> {
        if ended.waited() < SHORTEST_TIMEOUT {
            return None;
        }
        match Step::of(method) {
            // No person cancels these, so it is the client's timeout.
            step @ (Step::Version | Step::List) => Self::stopped(step, Stop::Failed),
            Step::Call => Self::stopped(Step::Call, Stop::GaveUp),
            _ => None,
        }
    }

    fn refused(ended: &Ended, method: Method, memory: &Memory) -> Option<Self> {
        let Ended { facts, outcome, error, .. } = *ended;
        let (status, code) = (facts.status(), error.and_then(|error| error.code));
        let step = ended.step_of_failure(method);
        if facts.is_http() && status.is_none() {
            return Self::stopped(Step::Reach, Stop::Failed);
        }
        if is_redirect(facts) {
            return Self::stopped(Step::Reach, Stop::Redirected);
        }
        // No new handshake can mend a handshake that is refused for its session.
        if facts.is_session_disowned && method == Method::Initialize {
            return Self::stopped(Step::Version, Stop::Failed);
        }
        if facts.is_session_disowned {
            return Self::stopped(Step::of(method).max(Step::Version), Stop::SessionEnded);
        }
        if status == Some(StatusCode::UNAUTHORIZED) || is_step_up(facts) {
            return Self::stopped(Step::SignIn, if expects_challenge(ended) { Stop::Challenged } else { Stop::Failed });
        }
        if outcome == Outcome::Throttled {
            let wait = headers::retry_after(facts.response_headers(), ended.now.into());
            return Self::stopped(step, if wait > Some(LONGEST_THROTTLE) { Stop::Failed } else { Stop::Throttled });
        }
        if is_wrong_path(facts, code) {
            return Self::stopped(Step::Reach, Stop::WrongPath);
        }
        if is_era_refused(ended, method, memory) {
            return Self::stopped(Step::Version, Stop::EraRefused);
        }
        if outcome != Outcome::ProtocolError {
            return Self::stopped(step, Stop::Failed);
        }
        match Step::of(method) {
            // Clients ask for lists and features that a server need not have.
            Step::Reach | Step::List if code == Some(METHOD_NOT_FOUND) => Self::passed(Step::Reach),
            Step::Reach | Step::Call => Self::stopped(Step::Call, Stop::ErrorAnswer),
            _ => Self::stopped(step, Stop::Failed),
        }
    }
}

impl Ended<'_> {
    pub fn method(&self) -> Option<Method> {
        match self.call {
            Some(call) => Some(call.method),
            None if self.facts.is_post() => self.facts.method,
            None => None,
        }
    }

    /// From the request to its end, or to its cancellation.
    pub fn waited(&self) -> Duration {
        match self.call {
            Some(call) => call.waited(self.now),
            None => self.now - self.facts.opened,
        }
    }

    /// A handshake that never came before the server's MCP code has not got as far as a version.
    fn step_of_failure(&self, method: Method) -> Step {
        if !method.is_handshake() {
            return if Step::of(method) == Step::Reach { Step::Call } else { Step::of(method) };
        }
        match self.facts.status() {
            Some(StatusCode::FORBIDDEN) if self.facts.caller.access() != Access::Anonymous => Step::SignIn,
            Some(status) if !status.is_success() && self.outcome != Outcome::ProtocolError => Step::Reach,
            _ => Step::Version,
        }
    }
}

pub(super) fn is_from_probe(facts: &Facts, call: Option<&Call>) -> bool {
    let user_agent = facts.request.headers.get(header::USER_AGENT).unwrap_or_default();
    user_agent.starts_with(probing::NAME.as_bytes()) || call.map_or(facts.is_deliberate, |call| call.is_deliberate)
}

fn is_redirect(facts: &Facts) -> bool {
    facts.status().is_some_and(|status| status.is_redirection())
}

/// A 403 that asks for a token with more scopes.
fn is_step_up(facts: &Facts) -> bool {
    facts.status() == Some(StatusCode::FORBIDDEN) && Challenge::of(facts.response_headers()).lacks_scope()
}

/// Whether there was no token, or one that has worked or has expired. Any other should have been accepted.
fn expects_challenge(ended: &Ended) -> bool {
    let caller = &ended.facts.caller;
    caller.access() != Access::Unverified || is_step_up(ended.facts) || caller.has_expired_token(ended.now)
}

fn is_wrong_path(facts: &Facts, code: Option<i64>) -> bool {
    let is_absent = matches!(facts.status(), Some(StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED));
    is_absent && !facts.is_endpoint && code != Some(METHOD_NOT_FOUND)
}

fn is_era_refused(ended: &Ended, method: Method, memory: &Memory) -> bool {
    let Some(call) = ended.call else { return false };
    if method == Method::Initialize {
        return call.has_modern_answer && ended.facts.server(memory).shown().is_modern_only;
    }
    if call.revision.is_legacy() {
        return false;
    }
    if call.has_modern_answer {
        return ended.error.and_then(|error| error.code) == Some(UNSUPPORTED_VERSION);
    }
    if ended.facts.server(memory).is_modern(ended.now) {
        return false;
    }
    let is_turned_down = ended.outcome == Outcome::ProtocolError
        || ended.facts.status().is_some_and(|status| matches!(status.as_u16(), 400 | 404 | 405 | 422));
    // A legacy server has any words for a method that it does not know, and misses its handshake before one that it does.
    let said = ended.error.map_or(&[][..], |error| error.text.as_bytes());
    let misses_handshake = ended.facts.status() == Some(StatusCode::BAD_REQUEST)
        && (said.is_empty() || refusal::mentions_session(said) || refusal::mentions_version(said));
    is_turned_down && (method == Method::Discover || misses_handshake)
}
