//! The moments at which rules are asked.

use super::{Admission, Cx, OAuthExchange, Verdict, subjects::*};
use crate::audit::{Call, health::Assessment, memory::ServerChange};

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
    /// The same again, if its status is 400 or more.
    Refusal(Reply) as refusal,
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
