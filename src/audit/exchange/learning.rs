//! What the server's messages show about it, kept for later exchanges.

use super::{Calls, Scope, ending, health, listing};
use crate::{
    audit::{
        Call, Listed, Outcome, Transport,
        memory::{Handshake, Session},
    },
    protocol::{
        Implementation,
        capabilities::Capabilities,
        headers,
        json::Json,
        jsonrpc::{self, Failure, Id, Invocation, Response},
        meta,
        method::Method,
        revision::Revision,
    },
    util::text::whole_words,
};

const MAX_VERSIONS: usize = 32;
const MAX_VERSION_BYTES: usize = 40;

fn versions(list: Json) -> Option<Vec<Box<str>>> {
    let versions = list.items().filter_map(|version| Some(whole_words(&version.str()?, MAX_VERSION_BYTES).into()));
    list.is_array().then(|| versions.take(MAX_VERSIONS).collect())
}

/// Runs before the response is judged, since it decides which revision the server is held to.
pub fn learn_revision(scope: &mut Scope, call: &mut Call, response: &Response) {
    match response.body {
        Ok(result) if call.method == Method::Initialize => {
            let answered = result.get("protocolVersion").str();
            let agreed = answered.as_deref().map_or(call.revision, Revision::parse);
            if let (Some(versions), Some(answered)) = (&mut call.versions, answered) {
                versions.answered = whole_words(&answered, MAX_VERSION_BYTES).into();
            }
            // Whatever it calls itself, a session is not the modern protocol.
            call.revision = if agreed.is_legacy() { agreed } else { Revision::Unknown };
            scope.facts.revision = call.revision;
            scope.server().learn().is_modern_only = false;
        }
        Ok(_) if call.revision.is_legacy() => {}
        Ok(result) => {
            let server = scope.server();
            let supported =
                if call.method == Method::Discover { versions(result.get("supportedVersions")) } else { None };
            if supported.is_some() || response.fields.result_type.is_string() {
                server.proved_modern(scope.now());
                call.has_modern_answer = true;
            }
            if supported.is_some() {
                server.set_versions(supported);
            }
        }
        Err(failure) if jsonrpc::is_modern_code(failure.code) => learn_from_modern_error(scope, call, failure),
        Err(failure) => {
            let is_sound_probe = call.method == Method::Discover
                && call.revision.is_modern()
                && !call.lacks_meta
                && call.mismatch.is_none();
            let is_turned_down =
                scope.facts.status().is_some_and(|status| status == 400) && failure.code != jsonrpc::METHOD_NOT_FOUND;
            if is_sound_probe && is_turned_down && !scope.facts.is_deliberate {
                scope.server().proved_legacy();
            }
        }
    }
}

fn learn_from_modern_error(scope: &Scope, call: &mut Call, failure: Failure) {
    let server = scope.server();
    let supported = versions(failure.json.get("data").get("supported"));
    let is_initialize = call.method == Method::Initialize;
    let refuses_handshake = is_initialize && failure.code == jsonrpc::UNSUPPORTED_VERSION;
    // Legacy servers are free to use these codes for errors of their own.
    if call.revision.is_legacy() && supported.is_none() && !refuses_handshake {
        return;
    }
    server.proved_modern(scope.now());
    call.has_modern_answer = true;
    if refuses_handshake && call.revision.is_legacy() {
        server.learn().is_modern_only = !supported.iter().flatten().any(|version| Revision::parse(version).is_legacy());
    }
    if supported.is_some() {
        server.set_versions(supported);
    }
    if is_initialize || !call.revision.is_legacy() {
        call.revision = Revision::V2026_07_28;
    }
}

pub fn learn_from_result(scope: &mut Scope, call: &mut Call, response: &Response, outcome: Outcome) {
    let Ok(result) = response.body else { return };
    let server_info = match call.method {
        Method::Initialize => result.get("serverInfo"),
        _ => response.fields.meta.get(meta::SERVER_INFO),
    };
    call.server = Implementation::read(server_info);
    health::note_server(scope, call);
    if call.method == Method::Initialize {
        begin_session(scope, call);
    }
    let now = scope.now();
    if call.method.is_handshake() {
        let declared = Capabilities::read(result.get("capabilities")).map(|declared| (declared, now));
        scope.memory().views.upsert(scope.facts.view_key(call.revision), now, |view| view.capabilities = declared);
        listing::judge_instructions(scope, call, result);
    }
    // It serves a tool that our copy of the list lacks, so that copy is stale.
    if matches!(call.listed, Listed::Absent) && outcome == Outcome::Ok {
        scope.memory().views.update(call.view, now, |view| view.tools = None);
    }
}

fn begin_session(scope: &mut Scope, call: &Call) {
    let now = scope.now();
    let (facts, settings, memory) = scope.parts();
    if facts.transport == Transport::Streamable {
        let issued = facts.response.as_ref().and_then(|response| response.headers.get(headers::SESSION));
        facts.caller.set_session(issued.map(|id| memory.key.of(id)));
        let mut shown = facts.server(memory).learn();
        shown.issues_sessions = issued.is_some();
        shown.is_stateless = issued.is_none();
        shown.agreed = Some(call.revision);
    }
    facts.caller.set_name(call.client.clone());
    facts.caller.remember_name(settings, memory, now);
    facts.session = Session {
        began: Some(now),
        revision: Some(call.revision),
        client: call.client.clone(),
        server: call.server.clone(),
        holder: facts.caller.token_identity(),
        client_capabilities: call.client_capabilities,
        is_http_sse: facts.transport == Transport::HttpSse,
        neighbour: facts.neighbour.clone(),
        ..Session::default()
    };
    let Some(key) = facts.caller.session() else { return };
    memory.sessions.upsert(key, now, |session| *session = facts.session.clone());
    if facts.transport == Transport::Streamable {
        memory.dialogs.upsert(key, now, |dialog| {
            dialog.is_complete = !settings.replicated && !facts.is_late;
            dialog.handshake = Handshake::Begun;
        });
    }
}

/// `owner` is the index of the call that the message belongs to.
pub fn learn_from_invocation(scope: &mut Scope, calls: &mut Calls, message: &Invocation, owner: Option<usize>) {
    let now = scope.now();
    match (message.method, &message.id) {
        (method, Some(id)) => scope.start_dialog(|dialog| dialog.ask(id, method, scope.facts.id, now)),
        (Method::Acknowledged, _) => {
            if let Some(index) = owner {
                calls[index].is_acknowledged = true;
            }
        }
        (Method::ToolsChanged, _) => {
            let revision = owner.map_or(scope.facts.revision, |index| calls[index].revision);
            scope.memory().views.update(scope.facts.view_key(revision), now, |view| {
                // Others who hold the same list are as likely to be out of date.
                if let Some(held) = view.tools.take()
                    && let Some(tools) = held.toolset.upgrade()
                {
                    tools.set_superseded(true);
                }
                view.change_announced = true;
            });
        }
        (Method::Cancelled, _) => {
            let Some(id) = Id::read(message.params.get("requestId")) else { return };
            if let Some(index) = calls.find_open(|call| call.method == Method::Listen && call.id == id) {
                ending::close_unanswered(scope, calls, index, Outcome::Ok);
            } else {
                scope.dialog(|dialog| dialog.answer(&id, now));
            }
        }
        _ => {}
    }
}
