//! One request of the client, reduced to what its answer will be judged against.

use std::{borrow::Cow, sync::Arc, time::Duration};

use super::{
    Client, Facts, Key, Outcome, Time, facts,
    memory::Walk,
    rule::RuleSet,
    tools::{Schemas, Tool, Validity},
};
use crate::{
    protocol::{
        capabilities::{Capabilities, Subscription},
        json::Json,
        jsonrpc::{Id, Invocation},
        meta,
        method::Method,
        probing,
        revision::Revision,
    },
    text::whole_words,
};

pub(super) const MAX_NAME_BYTES: usize = 200;

/// Whether the called tool is in the caller's complete, current list.
#[derive(Default)]
pub enum Listed {
    #[default]
    Unknown,
    Absent {
        list_age: Duration,
    },
    Present(Arc<Tool>),
}

pub struct Cursor {
    pub key: Key,
    pub is_invented: bool,
    /// The pages that led here, if we saw the cursor handed out.
    pub walk: Option<Arc<Walk>>,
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

pub struct Call {
    pub id: Id,
    pub method: Method,
    other_method: Option<Box<str>>,
    pub revision: Revision,
    /// The version in `_meta`, where it is none that we know.
    pub odd_version: Option<Box<str>>,
    /// A modern request without the `_meta` that all must have.
    pub lacks_meta: bool,
    /// How a modern request's headers disagree with its body.
    pub mismatch: Option<String>,
    /// Apart from its exchange's, which on stdio and HTTP+SSE carries other calls too.
    pub is_deliberate: bool,
    /// Its response has a `resultType` or a modern error code.
    pub has_modern_answer: bool,
    pub client: Option<Client>,
    pub client_capabilities: Option<Capabilities>,
    pub server_capabilities: Option<Capabilities>,
    pub wants_logs: bool,
    pub trace_id: Option<Box<str>>,
    /// The key of what the server has offered to this caller.
    pub view: Key,

    pub tool: Option<Arc<str>>,
    pub listed: Listed,
    pub schemas: Option<Arc<Schemas>>,
    pub arguments: Validity,
    /// The same for the same name and arguments.
    pub digest: u64,
    /// A later step of a multi round-trip request.
    pub is_follow_up: bool,
    pub cursor: Option<Cursor>,
    pub subscription: Subscription,
    pub is_acknowledged: bool,

    pub sent: Time,
    /// The last sign that the server is working on it.
    pub heard: Time,
    pub awaits_client: bool,
    pub progress: Progress,
    pub cancelled: Option<Time>,
    /// Its id is noted as in flight in its session.
    pub is_tracked: bool,
    pub reuses_id: Option<bool>,
    /// The rules that fired while it waited.
    pub overdue: RuleSet,
    pub outcome: Option<Outcome>,
}

impl Call {
    /// With an allowance for its strings.
    pub const WEIGHT: usize = size_of::<Self>() + 4 * MAX_NAME_BYTES;

    pub fn read(id: Id, request: &Invocation, facts: &Facts, now: Time) -> Self {
        let (method, params) = (request.method, request.params);
        let [mut version, mut info, mut capabilities, mut level, mut token, mut trace] = [Json::default(); 6];
        let mut is_deliberate = facts.is_deliberate;
        for (key, value) in params.get("_meta").members() {
            match &*key {
                meta::VERSION => version = value,
                meta::CLIENT_INFO => info = value,
                meta::CLIENT_CAPABILITIES => capabilities = value,
                meta::LOG_LEVEL => level = value,
                "progressToken" => token = value,
                probing::DELIBERATE_META => is_deliberate = true,
                "traceparent" => trace = value,
                _ => {}
            }
        }
        let version = version.str();
        let mut revision = version.as_deref().map_or(facts.revision, Revision::parse);
        // The header alone makes a request modern, and then any other version in the body is a mismatch.
        if facts.is_http() && facts.revision.is_modern() {
            revision = facts.revision;
        }
        if method == Method::Initialize {
            (info, capabilities) = (params.get("clientInfo"), params.get("capabilities"));
            let asked = params.get("protocolVersion").str().map(|asked| Revision::parse(&asked));
            // A handshake is a legacy act, whatever it asks for.
            revision = asked.map_or(facts.revision.min(Revision::V2025_11_25), |asked| match asked.is_legacy() {
                true => asked,
                false => Revision::Unknown,
            });
        }
        let session = Some(&facts.session).filter(|_| revision.is_legacy());
        let name = method.name_field().map(|field| params.get(field)).unwrap_or_default();
        let cursor = method.list_field().and_then(|_| params.get("cursor").str());
        let short = |text: &str| Box::from(whole_words(text, MAX_NAME_BYTES));
        Self {
            id,
            method,
            other_method: (method == Method::Other).then(|| short(&request.method_name)),
            revision,
            lacks_meta: revision.is_modern() && (version.is_none() || !capabilities.is_object()),
            odd_version: version.filter(|_| revision > Revision::V2026_07_28).as_deref().map(short),
            mismatch: None,
            has_modern_answer: false,
            is_deliberate,
            client: Client::read(info).or_else(|| session?.client.clone()),
            client_capabilities: Capabilities::read(capabilities).or_else(|| session?.client_capabilities),
            server_capabilities: None,
            wants_logs: level.has_value(),
            trace_id: trace.str().and_then(|parent| facts::trace_id(&parent)),
            view: Key::default(),
            tool: name
                .str()
                .filter(|_| method == Method::CallTool)
                .map(|name| whole_words(&name, MAX_NAME_BYTES).into()),
            listed: Listed::Unknown,
            schemas: None,
            arguments: Validity::Unknown,
            digest: if name.exists() { params.get("arguments").digest(name.digest(0)) } else { 0 },
            is_follow_up: params.members().any(|(key, _)| key == "requestState" || key == "inputResponses"),
            cursor: cursor.map(|cursor| Cursor {
                key: Walk::cursor_key(method, &cursor),
                is_invented: cursor == probing::INVENTED_CURSOR,
                walk: None,
            }),
            subscription: match method {
                Method::Listen => Subscription::read(params.get("notifications")),
                _ => Subscription::default(),
            },
            is_acknowledged: false,
            sent: now,
            heard: now,
            awaits_client: false,
            progress: Progress { token: Id::read(token), ..Progress::default() },
            cancelled: None,
            is_tracked: false,
            reuses_id: None,
            overdue: RuleSet::default(),
            outcome: None,
        }
    }

    pub fn method_name(&self) -> Cow<'static, str> {
        self.other_method.as_ref().map_or(self.method.name().into(), |name| name.to_string().into())
    }

    pub fn is_open(&self) -> bool {
        self.outcome.is_none()
    }

    /// Open, and still wanted by the client.
    pub fn is_awaited(&self) -> bool {
        self.is_open() && self.cancelled.is_none() && self.method != Method::Listen
    }

    pub fn listed_tool(&self) -> Option<&Tool> {
        match &self.listed {
            Listed::Present(tool) => Some(tool),
            _ => None,
        }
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
