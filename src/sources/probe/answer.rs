//! What came back, read only as far as the probe needs to choose its next request. Judging is the engine's job.

use std::fmt;

use http::{HeaderValue, StatusCode, header};
use serde_json::Value;

use crate::protocol::{HeaderList, headers};
use crate::util::text::quoted;

#[derive(Clone)]
pub struct Head {
    pub status: StatusCode,
    pub headers: HeaderList,
}

/// Why no further message came.
#[derive(Clone, Debug, PartialEq)]
pub enum NoAnswer {
    TimedOut,
    Ended,
    /// The message is over `--audit-limit`.
    TooLarge,
    Unreachable(String),
    /// Its certificate does not verify.
    Untrusted(String),
    Broken(String),
}

pub enum AnswerOutcome {
    Result(Value),
    Error(Value),
    NoAnswer(NoAnswer),
}

pub struct Answer {
    /// `None` over stdio.
    pub head: Option<Head>,
    pub outcome: AnswerOutcome,
    /// Whether a progress notification came before it.
    pub had_progress: bool,
}

impl Answer {
    pub fn missing(no_answer: NoAnswer) -> Self {
        Self { head: None, outcome: AnswerOutcome::NoAnswer(no_answer), had_progress: false }
    }

    pub fn result(&self) -> Option<&Value> {
        match &self.outcome {
            AnswerOutcome::Result(result) => Some(result),
            _ => None,
        }
    }

    pub fn no_answer(&self) -> Option<&NoAnswer> {
        match &self.outcome {
            AnswerOutcome::NoAnswer(no_answer) => Some(no_answer),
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
            None => self.no_answer().is_some(),
        }
    }

    pub fn redirect(&self) -> Option<&str> {
        let head = self.head.as_ref()?;
        if !head.status.is_redirection() {
            return None;
        }
        headers::visible(head.headers.get(header::LOCATION)?)
    }

    pub fn session(&self) -> Option<HeaderValue> {
        HeaderValue::from_bytes(self.head.as_ref()?.headers.get(headers::SESSION)?).ok()
    }
}

/// Not redacted.
impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let refusal = self.status().filter(|status| !status.is_success());
        match (&self.outcome, refusal) {
            (AnswerOutcome::Result(_), _) => out.write_str("a result"),
            (AnswerOutcome::Error(error), _) => {
                let message = quoted(error["message"].as_str().unwrap_or_default());
                write!(out, "protocol error {} {message}", error["code"])?;
                if let Some(status) = refusal {
                    write!(out, " with HTTP {}", status.as_u16())?;
                }
                Ok(())
            }
            (AnswerOutcome::NoAnswer(_), Some(status)) => write!(out, "HTTP {status}"),
            (AnswerOutcome::NoAnswer(NoAnswer::TimedOut), None) => out.write_str("no response within --timeout"),
            (AnswerOutcome::NoAnswer(NoAnswer::Ended), None) => out.write_str("no JSON-RPC response"),
            (AnswerOutcome::NoAnswer(NoAnswer::TooLarge), None) => out.write_str("a message larger than --audit-limit"),
            (
                AnswerOutcome::NoAnswer(
                    NoAnswer::Unreachable(cause) | NoAnswer::Untrusted(cause) | NoAnswer::Broken(cause),
                ),
                None,
            ) => {
                write!(out, "no response: {cause}")
            }
        }
    }
}
