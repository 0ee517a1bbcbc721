//! The moments at which rules are asked, and what they are shown.

use std::cell::OnceCell;

use http::StatusCode;

use super::{Admission, Cx, OAuthExchange, Verdict};
use crate::{
    audit::{
        Attempt, Call, CallError, Certificate, Ending, Key, Metadata, Outcome, Source, Time,
        expectations::{ForbiddenText, ToolExpectation},
        health::Assessment,
        memory::{Relisting, ServerChange, Standing, Streak},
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

pub struct Hooked<F> {
    pub index: usize,
    pub judge: F,
}

macro_rules! hooks {
    ($($(#[$doc:meta])* $variant:ident($subject:ty) as $field:ident,)*) => {
        pub enum Hook { $($(#[$doc])* $variant(fn(&Cx, &$subject) -> Verdict),)* }

        #[derive(Default)]
        pub struct Hooks { $(pub $field: Vec<Hooked<fn(&Cx, &$subject) -> Verdict>>,)* }

        impl Hooks {
            pub(super) fn add(&mut self, index: usize, hook: &Hook) {
                match *hook { $(Hook::$variant(judge) => self.$field.push(Hooked { index, judge }),)* }
            }
        }
    };
}

hooks! {
    /// An HTTP request has been read to its end.
    Request(()) as request,
    /// A body, event or line that should be JSON-RPC.
    Read(Read) as read,
    /// The same, and error bodies too.
    Text(Text) as text,
    /// A request or notification of either party.
    Sent(Sent) as sent,
    Progress(Progress) as progress,
    /// A response of either party, paired or not.
    Response(Responded) as response,
    /// The server's response to a call that the client still wants.
    Answer(Answer) as answer,
    /// The same again, if it has `structuredContent`. This and the next hooks spare plain calls their rules.
    Structured(Answer) as structured,
    /// The same again, if it lists, links to or reads resources.
    Resources(Answer) as resources,
    /// The same again, if it asks for input or answers the retry that brought some.
    Round(Answer) as round,
    /// The same again, if the call asks for a task, names one, or is of a tool that requires one.
    TaskAnswer(Answer) as task_answer,
    /// The same again, for the first request that skipped a step of the handshake.
    Premature(Answer) as premature,
    /// The server tells how a task stands.
    Task(TaskReport) as task,
    /// The server asks the client for sampling, an elicitation or its roots, in any of the ways that there are.
    InputRequest(InputRequest) as input_request,
    /// An event of a stream has an id.
    Event(Event) as event,
    /// An HTTP response: a stream at its start, any other at its end.
    Reply(Reply) as reply,
    Form(Form) as form,
    /// Time has passed for an open call. A rule that fired here is not asked about that call again.
    Waiting(Call) as waiting,
    /// Time has passed for an open stream, or for a GET that waits for one to open.
    Tick(()) as tick,
    /// Once for each call: when it closes, or before that when it is overdue.
    Concluded(Concluded) as concluded,
    Closed(Closed) as closed,
    /// A call that reached its tool has closed.
    Health(Assessment) as health,
    ServerChange(ServerChange) as server_change,
    End(Ended) as end,
    /// An agent's request has ended: it got through its step, or stopped there for a reason that no rule has named.
    Attempt(Attempted) as attempt,
    /// Asked once for each distinct page, so it may be thorough.
    Definition(Definition) as definition,
    Page(Paged) as page,
    Toolset(Listing) as toolset,
    /// Once for each `[tools.NAME]` table, when a list is complete.
    Expected(Expected) as expected,
    /// Once for each `[patterns.NAME]` table that applies to an answer.
    Searched(Searched) as searched,
    Metadata(Published) as metadata,
    /// A request for OAuth metadata got another status than 200.
    NoMetadata(Published) as no_metadata,
    /// A registration, authorization or token request has been answered.
    OAuth(OAuthExchange) as oauth,
    /// An MCP request got 401 or 403, or had a credential that the server had not served before.
    Admission(Admission) as admission,
    /// A complete tool list has been held against the limits of known clients.
    ToolsFit(Fit) as tools_fit,
    /// The same for a tool's result, a slow request and an authorization server's metadata.
    ResultFit(Fit) as result_fit,
    TimeFit(Fit) as time_fit,
    SignInFit(Fit) as sign_in_fit,
    Certificate(Expiry) as certificate,
    LogLine(LogLine) as log_line,
}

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
        self.shape.get_or_init(|| unless_masked(cx, shape::check_params(self.message, cx.revision))).as_ref()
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
                Ok(result) => shape::check_result(method, result, fields, cx.revision, self.from),
                Err(failure) => shape::check_error(failure, cx.revision),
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
