//! One request of the client, reduced to what its answer will be judged against.

use std::{borrow::Cow, sync::Arc, time::Duration};

use twox_hash::XxHash3_64;

use super::{
    CallError, Facts, Key, ListBasis, Outcome, Time, Transcript, Violation,
    health::ToolRun,
    memory::Walk,
    tools::{ArgumentCheck, Tool},
};
use crate::{
    protocol::{
        Implementation,
        capabilities::{Capabilities, Subscription},
        json::Json,
        jsonrpc::{Id, Invocation},
        method::Method,
        probing, refusal,
        revision::Revision,
        trace::TraceContext,
    },
    util::text::whole_words,
};

const MAX_NAME_BYTES: usize = 200;
/// An older list may lack a tool that was added since.
const FRESH_LIST: Duration = Duration::from_secs(300);

/// Whether the called tool is in the caller's complete, current list.
#[derive(Default)]
pub enum Listed {
    #[default]
    Unknown,
    Absent,
    Present(Arc<Tool>),
}

pub struct Cursor {
    pub key: Key,
    pub is_invented: bool,
    /// The pages that led here, if we saw the cursor handed out.
    pub walk: Option<Arc<Walk>>,
}

/// The protocol versions of an `initialize`, as they were spelled. They are the same until it is answered.
pub struct Versions {
    pub asked: Box<str>,
    pub answered: Box<str>,
}

/// What a later step of a multi round-trip request brings, as digests.
pub struct Retry {
    pub state: Option<u64>,
    /// The keys of its `inputResponses`.
    pub answered: Vec<u64>,
}

impl Retry {
    /// No more keys are kept.
    pub const MAX_KEYS: usize = 16;

    fn read(params: Json) -> Self {
        let [state, responses] = params.pick(["requestState", "inputResponses"]);
        Self { state: Self::state_digest(state), answered: Self::key_digests(responses) }
    }

    pub fn state_digest(state: Json) -> Option<u64> {
        state.has_value().then(|| state.digest(0))
    }

    pub fn key_digests(map: Json) -> Vec<u64> {
        map.members().take(Self::MAX_KEYS).map(|(key, _)| XxHash3_64::oneshot(key.as_bytes())).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum TaskUse {
    None,
    /// Under 2025-11-25, the request asks to be run as a task.
    Asks,
    /// It is about the task whose id has this digest.
    Names(u64),
}

/// A step of the legacy handshake that a request did not wait for.
#[derive(Clone, Copy, PartialEq)]
pub enum Skipped {
    Initialize,
    Initialized,
}

#[derive(Default)]
pub struct Progress {
    pub token: Option<Id>,
    pub value: Option<f64>,
    pub first: Option<Time>,
    pub latest: Option<Time>,
    pub before_latest: Option<Time>,
    pub count: u32,
}

/// Tells a call from all others of its engine. A request that is no call counts as the first of its exchange.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallNumber {
    /// The one that brought the request.
    pub exchange: u64,
    pub ordinal: u32,
}

pub struct Call {
    pub number: CallNumber,
    pub id: Id,
    pub method: Method,
    other_method: Option<Box<str>>,
    pub revision: Revision,
    /// The version in `_meta`, where it is none that we know.
    pub odd_version: Option<Box<str>>,
    pub versions: Option<Box<Versions>>,
    /// A modern request without the `_meta` that all must have.
    pub lacks_meta: bool,
    /// How a modern request's headers disagree with its body.
    pub mismatch: Option<String>,
    /// Apart from its exchange's, which on stdio and HTTP+SSE carries other calls too.
    pub is_deliberate: bool,
    /// Its response has a `resultType` or a modern error code.
    pub has_modern_answer: bool,
    pub client: Option<Implementation>,
    /// As its response names it.
    pub server: Option<Implementation>,
    pub client_capabilities: Option<Capabilities>,
    pub server_capabilities: Option<Capabilities>,
    pub wants_logs: bool,
    pub trace: Option<TraceContext>,
    /// The key of what the server has offered to this caller.
    pub view: Key,

    pub tool: Option<Arc<str>>,
    pub listed: Listed,
    pub list: ListBasis,
    pub arguments: ArgumentCheck,
    /// The same for the same name and arguments.
    pub digest: u64,
    /// For a later step of a multi round-trip request.
    pub retry: Option<Box<Retry>>,
    pub task: TaskUse,
    /// The URI that `resources/read` asks for, shortened.
    pub resource: Option<Box<str>>,
    pub skipped: Option<Skipped>,
    pub cursor: Option<Cursor>,
    pub subscription: Subscription,
    pub is_acknowledged: bool,

    pub sent: Time,
    /// The last sign that the server is working on it.
    pub heard: Time,
    pub awaits_client: bool,
    /// It does or did, so its time is not all the server's.
    pub has_awaited_client: bool,
    pub progress: Progress,
    pub cancelled: Option<Time>,
    /// A cancellation named its id, but may have come from another agent that shares the caller.
    pub may_be_cancelled: bool,
    /// Its id is noted as in flight in its dialog.
    pub is_tracked: bool,
    pub reuses_id: Option<bool>,
    /// Another request in flight has its progress token.
    pub reuses_token: bool,
    /// The rules that fired while it waited.
    pub overdue: Vec<usize>,

    pub outcome: Option<Outcome>,
    pub error: Option<CallError>,
    /// Of a call that reached its tool and has ended.
    pub run: Option<ToolRun>,
    pub request_bytes: usize,
    /// `None` until a response is read.
    pub response_bytes: Option<usize>,
    pub violations: Vec<Violation>,
    /// Where its exchange's does not belong to it alone.
    pub transcript: Option<Box<Transcript>>,
    /// When the outputs were told of its end.
    pub reported: Option<Time>,
}

impl Call {
    /// With an allowance for its strings.
    pub const WEIGHT: usize = size_of::<Self>() + 4 * MAX_NAME_BYTES;

    /// `size` is that of its message, in bytes.
    pub fn read(id: Id, request: &Invocation, size: usize, facts: &Facts, now: Time) -> Self {
        let (method, params, fields) = (request.method, request.params, &request.fields);
        let version = fields.version.str();
        let revision = revision_of(request, version.as_deref(), facts);
        let (info, capabilities) = match method {
            Method::Initialize => (params.get("clientInfo"), params.get("capabilities")),
            _ => (fields.client_info, fields.client_capabilities),
        };
        let short = |text: &str| Box::from(whole_words(text, MAX_NAME_BYTES));
        let mut call = Self {
            number: CallNumber { exchange: facts.id, ordinal: 0 },
            id,
            method,
            other_method: (method == Method::Other).then(|| short(&request.method_name)),
            revision,
            lacks_meta: revision.is_modern() && (version.is_none() || !capabilities.is_object()),
            odd_version: None,
            versions: None,
            mismatch: None,
            has_modern_answer: false,
            is_deliberate: facts.is_deliberate || fields.is_deliberate,
            client: Implementation::read(info),
            server: None,
            client_capabilities: Capabilities::read(capabilities),
            server_capabilities: None,
            wants_logs: fields.log_level.has_value(),
            trace: fields.trace_parent.str().and_then(|parent| TraceContext::parse(&parent)),
            view: Key::default(),
            tool: None,
            listed: Listed::Unknown,
            list: ListBasis::default(),
            arguments: ArgumentCheck::default(),
            digest: if fields.name.exists() { fields.arguments.digest(fields.name.digest(0)) } else { 0 },
            retry: None,
            task: if fields.asks_for_task { TaskUse::Asks } else { TaskUse::None },
            resource: None,
            skipped: None,
            cursor: None,
            subscription: Subscription::default(),
            is_acknowledged: false,
            sent: now,
            heard: now,
            awaits_client: false,
            has_awaited_client: false,
            progress: Progress { token: Id::read(fields.progress_token), ..Progress::default() },
            cancelled: None,
            may_be_cancelled: false,
            is_tracked: false,
            reuses_id: None,
            reuses_token: false,
            overdue: Vec::new(),
            outcome: None,
            error: None,
            run: None,
            request_bytes: size,
            response_bytes: None,
            violations: Vec::new(),
            transcript: None,
            reported: None,
        };
        if revision > Revision::V2026_07_28 {
            call.odd_version = version.as_deref().map(short);
        }
        if revision.is_legacy() {
            call.client_capabilities = call.client_capabilities.or(facts.session.client_capabilities);
        }
        if method == Method::CallTool {
            call.tool = fields.name.str().map(|name| whole_words(&name, MAX_NAME_BYTES).into());
        }
        if method == Method::Initialize
            && let Some(asked) = params.get("protocolVersion").str()
        {
            call.versions = Some(Box::new(Versions { asked: short(&asked), answered: short(&asked) }));
        }
        if method == Method::ReadResource {
            call.resource = fields.name.str().as_deref().map(short);
        }
        if method.names_task() {
            call.task = TaskUse::Names(params.get("taskId").digest(0));
        } else if fields.is_follow_up {
            call.retry = Some(Box::new(Retry::read(params)));
        }
        if method == Method::Listen {
            call.subscription = Subscription::read(params.get("notifications"));
        }
        if method.list_field().is_some()
            && let Some(cursor) = params.get("cursor").str()
        {
            let is_invented = cursor == probing::INVENTED_CURSOR;
            call.cursor = Some(Cursor { key: Walk::cursor_key(method, &cursor), is_invented, walk: None });
        }
        call
    }

    pub fn method_name(&self) -> Cow<'static, str> {
        self.other_method.as_ref().map_or(self.method.name().into(), |name| name.to_string().into())
    }

    /// Whether its client is known to have declared this capability.
    pub fn client_has(&self, capability: &str) -> bool {
        self.client_capabilities.is_some_and(|declared| declared.has(capability))
    }

    pub fn is_open(&self) -> bool {
        self.outcome.is_none()
    }

    /// Open, and still wanted by the client.
    pub fn is_awaited(&self) -> bool {
        self.is_open() && self.cancelled.is_none() && !self.may_be_cancelled && self.method != Method::Listen
    }

    /// Until `now`, or until it was cancelled.
    pub fn waited(&self, now: Time) -> Duration {
        self.cancelled.unwrap_or(now) - self.sent
    }

    pub fn listed_tool(&self) -> Option<&Tool> {
        match &self.listed {
            Listed::Present(tool) => Some(tool),
            _ => None,
        }
    }

    /// Whether the caller's list lacks the tool, and either that list is fresh or the call's own error agrees.
    pub fn is_of_unknown_tool(&self) -> bool {
        let agrees = |error: &CallError| refusal::calls_tool_unknown(refusal::without_wrapper(&error.text).as_bytes());
        matches!(self.listed, Listed::Absent) && (self.list.age < FRESH_LIST || self.error.as_ref().is_some_and(agrees))
    }

    pub fn note_progress(&mut self, value: Option<f64>, now: Time) {
        let progress = &mut self.progress;
        progress.value = value.or(progress.value);
        progress.first.get_or_insert(now);
        progress.before_latest = progress.latest.replace(now);
        progress.count = progress.count.saturating_add(1);
        self.heard = now;
    }
}

/// `version` is the one in the request's `_meta`.
fn revision_of(request: &Invocation, version: Option<&str>, facts: &Facts) -> Revision {
    if request.method == Method::Initialize {
        // A handshake is a legacy act, whatever it asks for.
        return match request.params.get("protocolVersion").str().map(|asked| Revision::parse(&asked)) {
            Some(asked) if asked.is_legacy() => asked,
            Some(_) => Revision::Unknown,
            None => facts.revision.min(Revision::V2025_11_25),
        };
    }
    // The header alone makes a request modern, and then any other version in the body is a mismatch.
    if facts.is_http() && facts.revision.is_modern() {
        return facts.revision;
    }
    version.map_or(facts.revision, Revision::parse)
}
