//! What came back, read only as far as the probe needs to choose its next request. Judging is the engine's job.

use std::fmt;

use http::{HeaderMap, StatusCode, header};
use serde_json::Value;

use crate::protocol::headers;
use crate::text::quoted;

#[derive(Clone)]
pub struct Head {
    pub status: StatusCode,
    pub headers: HeaderMap,
}

/// Why no further message came.
#[derive(Clone, Debug, PartialEq)]
pub enum Silence {
    TimedOut,
    Ended,
    /// The message is over `--audit-limit`.
    TooLarge,
    Unreachable(String),
    /// Its certificate does not verify.
    Untrusted(String),
    Broken(String),
}

pub enum Outcome {
    Result(Value),
    Error(Value),
    Silence(Silence),
}

pub struct Answer {
    /// `None` over stdio.
    pub head: Option<Head>,
    pub outcome: Outcome,
    /// Whether a progress notification came before it.
    pub had_progress: bool,
}

impl Answer {
    pub fn silent(silence: Silence) -> Self {
        Self { head: None, outcome: Outcome::Silence(silence), had_progress: false }
    }

    pub fn result(&self) -> Option<&Value> {
        match &self.outcome {
            Outcome::Result(result) => Some(result),
            _ => None,
        }
    }

    pub fn silence(&self) -> Option<&Silence> {
        match &self.outcome {
            Outcome::Silence(silence) => Some(silence),
            _ => None,
        }
    }

    pub fn status(&self) -> Option<StatusCode> {
        Some(self.head.as_ref()?.status)
    }

    pub fn is_unauthorized(&self) -> bool {
        self.status() == Some(StatusCode::UNAUTHORIZED)
    }

    /// Whether a handshake for another revision would end the same way.
    pub fn ends_negotiation(&self) -> bool {
        match self.status() {
            Some(status) => status.is_redirection() || matches!(status.as_u16(), 401 | 403 | 421 | 429 | 502..=504),
            None => self.silence().is_some(),
        }
    }

    pub fn redirect(&self) -> Option<&str> {
        let head = self.head.as_ref()?;
        if !head.status.is_redirection() {
            return None;
        }
        head.headers.get(header::LOCATION)?.to_str().ok()
    }

    pub fn session(&self) -> Option<&http::HeaderValue> {
        self.head.as_ref()?.headers.get(headers::SESSION)
    }
}

/// Not redacted.
impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let refusal = self.status().filter(|status| !status.is_success());
        match (&self.outcome, refusal) {
            (Outcome::Result(_), _) => out.write_str("a result"),
            (Outcome::Error(error), _) => {
                let message = quoted(error["message"].as_str().unwrap_or_default());
                write!(out, "protocol error {} {message}", error["code"])?;
                if let Some(status) = refusal {
                    write!(out, " with HTTP {}", status.as_u16())?;
                }
                Ok(())
            }
            (Outcome::Silence(_), Some(status)) => write!(out, "HTTP {status}"),
            (Outcome::Silence(Silence::TimedOut), None) => out.write_str("no response within --timeout"),
            (Outcome::Silence(Silence::Ended), None) => out.write_str("no JSON-RPC response"),
            (Outcome::Silence(Silence::TooLarge), None) => out.write_str("a message larger than --audit-limit"),
            (
                Outcome::Silence(Silence::Unreachable(cause) | Silence::Untrusted(cause) | Silence::Broken(cause)),
                None,
            ) => {
                write!(out, "no response: {cause}")
            }
        }
    }
}
