//! What the server's messages show about it, kept for later exchanges.

use super::Auditor;
use crate::{
    audit::{Listed, Outcome, Transport, memory::Session},
    protocol::{
        capabilities::Capabilities,
        headers,
        json::Json,
        jsonrpc::{self, Id, Invocation, Response},
        method::Method,
        revision::Revision,
    },
    text::whole_words,
};

const MAX_VERSIONS: usize = 32;

fn versions(list: Json) -> Option<Vec<Box<str>>> {
    let versions = list.items().filter_map(|version| Some(whole_words(&version.str()?, 40).into()));
    list.is_array().then(|| versions.take(MAX_VERSIONS).collect())
}

impl Auditor {
    /// Runs before the response is judged, since it decides which revision the server is held to.
    pub fn learn_revision(&mut self, index: usize, response: &Response) {
        let (server, call) = (&self.engine.memory.server, &mut self.calls[index]);
        let is_initialize = call.method == Method::Initialize;
        match response.body {
            Ok(result) if is_initialize => {
                call.revision =
                    result.get("protocolVersion").str().map_or(call.revision, |version| Revision::parse(&version));
                // Whatever it calls itself, a session is not the modern protocol.
                call.revision = if call.revision.is_legacy() { call.revision } else { Revision::Unknown };
                self.facts.revision = call.revision;
                server.learn().is_modern_only = false;
            }
            Ok(_) if call.revision.is_legacy() => {}
            Ok(result) => {
                let supported =
                    (call.method == Method::Discover).then(|| versions(result.get("supportedVersions"))).flatten();
                if supported.is_some() || result.get("resultType").is_string() {
                    server.proved_modern(self.now);
                    call.has_modern_answer = true;
                }
                if supported.is_some() {
                    server.set_versions(supported);
                }
            }
            Err(failure) if jsonrpc::is_modern_code(failure.code) => {
                let supported = versions(failure.json.get("data").get("supported"));
                // Legacy servers are free to use these codes for errors of their own.
                if call.revision.is_legacy()
                    && supported.is_none()
                    && !(is_initialize && failure.code == jsonrpc::UNSUPPORTED_VERSION)
                {
                    return;
                }
                server.proved_modern(self.now);
                call.has_modern_answer = true;
                if is_initialize && failure.code == jsonrpc::UNSUPPORTED_VERSION && call.revision.is_legacy() {
                    server.learn().is_modern_only =
                        !supported.iter().flatten().any(|version| Revision::parse(version).is_legacy());
                }
                if supported.is_some() {
                    server.set_versions(supported);
                }
                if is_initialize || !call.revision.is_legacy() {
                    call.revision = Revision::V2026_07_28;
                }
            }
            Err(failure) => {
                let is_sound_probe = call.method == Method::Discover
                    && call.revision.is_modern()
                    && !call.lacks_meta
                    && call.mismatch.is_none();
                let is_turned_down = self.facts.status().is_some_and(|status| status == 400)
                    && failure.code != jsonrpc::METHOD_NOT_FOUND;
                if is_sound_probe && is_turned_down && !self.facts.is_deliberate {
                    server.proved_legacy();
                }
            }
        }
    }

    pub fn learn_from_result(&mut self, index: usize, result: Json, outcome: Outcome) {
        if self.calls[index].method == Method::Initialize {
            self.begin_session(index);
        }
        let (call, views) = (&self.calls[index], &self.memory().views);
        if call.method.is_handshake() {
            let declared = Capabilities::read(result.get("capabilities")).map(|declared| (declared, self.now));
            views.upsert(self.facts.view_key(call.revision), self.now, |view| view.capabilities = declared);
            self.judge_instructions(call, result);
        }
        // It serves a tool that our copy of the list lacks, so that copy is stale.
        if matches!((&call.listed, outcome), (Listed::Absent { .. }, Outcome::Ok)) {
            views.update(call.view, self.now, |view| view.tools = None);
        }
    }

    fn begin_session(&mut self, index: usize) {
        let (memory, call, facts) = (&self.engine.memory, &self.calls[index], &mut self.facts);
        if facts.transport == Transport::Streamable {
            let issued = facts.response.as_ref().and_then(|response| response.headers.get(headers::SESSION));
            facts.session_key = issued.map(|id| memory.key.of(id.as_bytes()));
            memory.server.learn().issues_sessions = issued.is_some();
        }
        facts.session = Session {
            revision: Some(call.revision),
            client: call.client.clone(),
            client_capabilities: call.client_capabilities,
            is_http_sse: facts.transport == Transport::HttpSse,
            ..Session::default()
        };
        let Some(key) = facts.session_key else { return };
        memory.sessions.upsert(key, self.now, |session| *session = facts.session.clone());
        if facts.transport == Transport::Streamable {
            memory.dialogs.upsert(key, self.now, |dialog| {
                dialog.is_complete = !self.config.settings.replicated && !facts.is_late
            });
        }
    }

    pub fn learn_from_invocation(&mut self, message: &Invocation, owner: Option<usize>) {
        let now = self.now;
        match (message.method, &message.id) {
            (method, Some(id)) => self.start_dialog(|dialog| dialog.ask(id.clone(), method, now)),
            (Method::Acknowledged, _) => owner.into_iter().for_each(|index| self.calls[index].is_acknowledged = true),
            (Method::ToolsChanged, _) => {
                let revision = owner.map_or(self.facts.revision, |index| self.calls[index].revision);
                self.memory().views.update(self.facts.view_key(revision), now, |view| {
                    // Others who hold the same list are as likely to be out of date.
                    view.tools
                        .take()
                        .and_then(|(tools, _)| tools.upgrade())
                        .inspect(|tools| tools.set_superseded(true));
                    view.change_announced = true;
                });
            }
            (Method::Cancelled, _) => {
                let Some(id) = Id::read(message.params.get("requestId")) else { return };
                match self
                    .calls
                    .iter()
                    .position(|call| call.is_open() && call.method == Method::Listen && call.id == id)
                {
                    Some(index) => self.close(index, Outcome::Ok, None),
                    None => drop(self.dialog(|dialog| dialog.answer(&id, now))),
                }
            }
            _ => {}
        }
    }
}
