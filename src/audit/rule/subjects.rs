//! What rules are shown, one type for each hook.

use std::cell::OnceCell;

use http::StatusCode;

use super::Cx;
use crate::{
    audit::{
        Attempt, Call, CallError, Certificate, Ending, Key, Metadata, Outcome, Source, Time,
        expectations::{ForbiddenText, ToolExpectation},
        memory::{Relisting, Standing, Streak},
        profiles::Breach,
        tools::{Difference, Toolset},
    },
    protocol::{
        Implementation, Party,
        capabilities::UNKNOWN_EXTENSION,
        fields::ResultFields,
        headers::Media,
        json::Json,
        jsonrpc::{self, Failure, Id, Invocation, Response},
        method::Method,
        refusal,
        secrets::Prescan,
        shape::{self, Checked},
        sse::EventId,
        texts::ContentTexts,
    },
};

pub struct Read<'a> {
    pub from: Party,
    pub raw: &'a [u8],
    /// Why it is not JSON-RPC.
    pub problem: Option<&'a str>,
    pub is_batch: bool,
}

pub struct Text<'a> {
    pub from: Party,
    pub raw: &'a [u8],
    pub prescan: Prescan,
}

pub struct Sent<'a> {
    pub from: Party,
    pub message: &'a Invocation<'a>,
    shape: OnceCell<Option<Checked>>,
}

impl<'a> Sent<'a> {
    pub fn new(from: Party, message: &'a Invocation<'a>) -> Self {
        Self { from, message, shape: OnceCell::new() }
    }

    /// Found once for all rules. `None` where its schema is unknown.
    pub fn shape(&self, cx: &Cx) -> Option<&Checked> {
        self.shape.get_or_init(|| unless_masked(cx, shape::check_params(self.message, cx.revision()))).as_ref()
    }
}

/// An export masks what looks secret, and that is no fault of the sender.
fn unless_masked(cx: &Cx, checked: Option<Checked>) -> Option<Checked> {
    match checked {
        Some(Err(mismatch)) if mismatch.is_masked && cx.settings.source == Source::Recording => None,
        other => other,
    }
}

pub struct InputRequest<'a> {
    pub method: Method,
    pub params: Json<'a>,
    /// Of its params in the message.
    pub pointer: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TaskOccasion {
    Created,
    /// In the answer to `tasks/get` or `tasks/list`.
    Polled,
    /// In the answer to `tasks/cancel` of 2025-11-25.
    Cancelled,
    Notified,
}

pub struct TaskReport<'a> {
    pub task: Json<'a>,
    /// Of the task in the message.
    pub pointer: String,
    pub occasion: TaskOccasion,
}

pub struct Event {
    pub id: EventId,
    /// It carries a message, as a priming event does not.
    pub has_data: bool,
}

pub struct Progress {
    pub token: Id,
    pub value: Option<f64>,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pairing {
    Paired,
    /// Every request that it could answer was seen, and none has its id.
    Unasked,
    Unknown,
}

pub struct Responded<'a> {
    pub from: Party,
    pub response: &'a Response<'a>,
    /// Of the request that it answers.
    pub method: Option<Method>,
    pub pairing: Pairing,
    shape: OnceCell<Option<Checked>>,
}

impl<'a> Responded<'a> {
    pub fn new(from: Party, response: &'a Response<'a>, method: Option<Method>, pairing: Pairing) -> Self {
        Self { from, response, method, pairing, shape: OnceCell::new() }
    }

    /// Found once for all rules. `None` where its schema is unknown.
    pub fn shape(&self, cx: &Cx) -> Option<&Checked> {
        let check = || {
            let (method, fields) = (self.method?, &self.response.fields);
            match self.response.body {
                Ok(_)
                    if cx.call.is_some_and(|call| call.client_has(UNKNOWN_EXTENSION)) && fields.has_unknown_type() =>
                {
                    None
                }
                Ok(result) => shape::check_result(method, result, fields, cx.revision(), self.from),
                Err(failure) => shape::check_error(failure, cx.revision()),
            }
        };
        self.shape.get_or_init(|| unless_masked(cx, check())).as_ref()
    }
}

pub struct Answer<'a> {
    pub call: &'a Call,
    /// A tool list's items may have been left out: the `Definition` and `Page` hooks tell of them.
    pub body: Result<Json<'a>, Failure<'a>>,
    pub fields: &'a ResultFields<'a>,
    /// Of a tool's result.
    pub texts: ContentTexts<'a>,
    pub outcome: Outcome,
    /// Of the whole message, in bytes.
    pub size: usize,
}

impl Answer<'_> {
    /// Whether it is an error about what was asked, rather than about the method, session, headers, caller or rate.
    pub fn is_own_failure(&self, cx: &Cx) -> bool {
        self.body.is_err_and(|failure| {
            !(cx.facts.was_turned_away()
                || self.outcome == Outcome::Throttled
                || self.call.lacks_meta
                || self.call.mismatch.is_some()
                || failure.code == jsonrpc::METHOD_NOT_FOUND
                || jsonrpc::is_modern_code(failure.code)
                || (cx.facts.is_http()
                    && !cx.facts.is_served()
                    && refusal::mentions_session(failure.message().as_bytes())))
        })
    }
}

pub struct Reply<'a> {
    pub status: StatusCode,
    pub media: Media,
    /// Decoded. `None` for a stream, and for a body that was not read whole.
    pub body: Option<&'a [u8]>,
    /// The JSON-RPC error in a refusal's body.
    pub failure: Option<Failure<'a>>,
    /// It refuses the request because it does not know the session.
    pub disowns_session: bool,
}

pub enum Form {
    /// What a response's first bytes show it to be.
    Content(Media),
    /// This party's body lacks the encoding that its label claims.
    Undecodable(Party),
}

pub struct Concluded<'a> {
    pub call: &'a Call,
    /// `Unanswered` too for one that is overdue.
    pub outcome: Outcome,
    pub is_throttled: bool,
}

pub struct Closed<'a> {
    pub call: &'a Call,
    pub outcome: Outcome,
    pub has_response: bool,
}

pub struct Attempted<'a> {
    pub attempt: Attempt,
    /// For a stop. For an `initialize` that got through, it counts those that the client has followed with nothing.
    pub streak: Option<Streak>,
    /// Given with a streak, where the client has a name.
    pub client: Option<Implementation>,
    /// Of its request or notification.
    pub method: Option<Method>,
    pub outcome: Outcome,
    pub error: Option<&'a CallError>,
}

pub struct Ended<'a> {
    pub ending: &'a Ending,
    /// The calls that the client still waits for, and cannot resume.
    pub unanswered: Vec<&'a Call>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Defined {
    Tool,
    Prompt,
    Instructions,
}

pub struct Definition<'a> {
    pub what: Defined,
    pub json: Json<'a>,
}

impl Definition<'_> {
    /// As the subject of a sentence.
    pub fn name(&self) -> String {
        let name = || crate::util::text::quoted(&self.json.get("name").str().unwrap_or_default());
        match self.what {
            Defined::Tool => format!("Tool {}", name()),
            Defined::Prompt => format!("Prompt {}", name()),
            Defined::Instructions => "The server's instructions text".into(),
        }
    }
}

pub struct Paged<'a> {
    pub call: &'a Call,
    pub items: usize,
    pub next: Option<Key>,
    /// The next cursor was used before in this walk.
    pub is_loop: bool,
    /// The cache scope of this page, and of the one before.
    pub is_public: Option<bool>,
    pub was_public: Option<bool>,
}

pub struct Listing<'a> {
    pub toolset: &'a Toolset,
    /// `None` for the caller's first list.
    pub relisting: Option<&'a Relisting>,
    pub differences: &'a [Difference],
    /// The server had said that the list changed.
    pub is_announced: bool,
}

pub struct Expected<'a> {
    pub name: &'a str,
    pub expectation: &'a ToolExpectation,
    pub is_listed: bool,
}

pub struct Searched<'a> {
    /// The answer's result, or its error.
    pub json: Json<'a>,
    pub is_error: bool,
    pub name: &'a str,
    pub pattern: &'a ForbiddenText,
}

pub struct Published<'a> {
    pub which: Metadata,
    /// A challenge gave this address.
    pub is_named: bool,
    /// The entry of `authorization_servers` that leads clients to this address.
    pub issuer: Option<&'a str>,
    /// It is the metadata of an authorization server that this endpoint's clients go by.
    pub is_relied_on: bool,
    pub status: StatusCode,
    /// Absent when the document is not JSON.
    pub json: Json<'a>,
    pub raw: &'a [u8],
}

/// The rules are told that something was assessed, and then of each thing that was found.
pub enum Fit<'a> {
    Within,
    /// It surely goes past a limit of a client that was seen or named.
    Breaks(Breach<'a>),
    /// The other breaches by one tool, the first time that they are seen.
    Elsewhere(&'a [Breach<'a>]),
}

#[derive(Clone, Copy)]
pub struct Expiry {
    pub which: Certificate,
    pub not_after: Time,
}

pub struct LogLine<'a> {
    pub file: &'a str,
    pub line: &'a str,
}
