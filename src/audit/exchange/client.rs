//! What the client sends.

use super::{Auditor, messages::MAX_CALLS};
use crate::{
    audit::rule::{Pairing, Responded, Sent},
    audit::{Call, Content, Listed, Outcome, Transport, body::Body, memory::Session, tools::SESSIONLESS_TRUST},
    protocol::{
        Party,
        json::Document,
        jsonrpc::{Id, Invocation, Message},
        method::Method,
        mirror,
        revision::Revision,
    },
};

impl Auditor {
    pub fn request_ended(&mut self, body: &Body) {
        if !self.facts.is_http() {
            self.facts.was_cancelled = true;
            return;
        }
        // A server that answered before the end did not act on the body.
        if self.is_settled && self.facts.stream.is_none() {
            return;
        }
        if self.facts.response.is_none() {
            self.facts.timeline.last_item = self.now;
        }
        match body.rest() {
            Some(_) if body.is_undecoded() => self.undecodable(Party::Client),
            Some(raw) => self.read(Party::Client, raw),
            None => {}
        }
        if self.is_mcp() {
            self.judge(&self.engine.catalogue.hooks.request, Party::Client, self.sole(), &());
            if self.facts.transport == Transport::HttpSse {
                self.report();
                self.hand_over_calls();
            }
        }
    }

    /// The index of the call that it starts, if it does.
    pub fn client_message(&mut self, message: Message, size: usize) -> Option<usize> {
        if self.facts.content != Content::Requests {
            self.facts.content = Content::Notices;
        }
        match message {
            Message::Response(response) => {
                let method = response.id.as_ref().and_then(|id| self.dialog(|dialog| dialog.answer(id, self.now))?);
                let responded =
                    Responded { from: Party::Client, response: &response, method, pairing: Pairing::Unknown };
                self.judge(&self.engine.catalogue.hooks.response, Party::Client, None, &responded);
                None
            }
            Message::Invocation(message) => {
                let index = message.id.clone().map(|id| self.begin_call(id, &message, size));
                if let (Method::Cancelled, Some(id)) = (message.method, Id::read(message.params.get("requestId"))) {
                    self.start_dialog(|dialog| dialog.cancel(id, self.now));
                }
                let call = index.map(|index| &self.calls[index]);
                self.judge(
                    &self.engine.catalogue.hooks.sent,
                    Party::Client,
                    call,
                    &Sent { from: Party::Client, message: &message },
                );
                index
            }
        }
    }

    fn begin_call(&mut self, id: Id, request: &Invocation, size: usize) -> usize {
        let mut call = Call::read(id, request, &self.facts, self.now);
        let facts = &mut self.facts;
        facts.content = Content::Requests;
        facts.revision = facts.session.revision.filter(|_| !facts.is_http()).unwrap_or(call.revision);
        if facts.is_http() && matches!(call.revision, Revision::V2026_07_28 | Revision::Later) {
            (facts.session_key, facts.session, facts.transport) = (None, Session::default(), Transport::Streamable);
        }
        self.recall_offer(&mut call, request, size);
        if call.revision.is_modern() && self.facts.is_http() {
            let parameters = call.listed_tool().map_or(&[][..], |tool| &tool.mirrored);
            call.mismatch = mirror::mismatch(&self.facts.request.headers, request, parameters);
        }
        if call.method == Method::Initialize {
            self.memory().handshakes.upsert(self.facts.principal(), self.now, |latest| *latest = self.now);
        }
        // Read late, its id may be that of a request that came after its response.
        if self.facts.session_key.is_some() && (!self.facts.is_late || self.facts.is_multiplexed()) {
            self.start_dialog(|dialog| dialog.begin(&mut call));
        }
        if self.calls.len() >= MAX_CALLS
            && let Some(oldest) = self.calls.iter().position(Call::is_open)
        {
            self.dialog(|dialog| dialog.is_complete = false);
            self.close(oldest, Outcome::Unknown, None);
            self.calls.remove(oldest);
        }
        self.calls.push(call);
        self.calls.len() - 1
    }

    /// Holds the call against what the server has offered to this caller.
    fn recall_offer(&mut self, call: &mut Call, request: &Invocation, size: usize) {
        let (memory, now) = (&self.engine.memory, self.now);
        call.view = self.facts.view_key(call.revision);
        if let Some(cursor) = &mut call.cursor {
            cursor.walk = memory.walks.peek(call.view.with(cursor.key), Clone::clone);
        }
        let is_current = |since| self.facts.session_key.is_some() || now - since < SESSIONLESS_TRUST;
        let offer = memory.views.update(call.view, now, |view| {
            let tools = view.tools.as_ref().filter(|(_, since)| call.method == Method::CallTool && is_current(*since));
            let capabilities = view.capabilities.filter(|(_, since)| is_current(*since)).map(|(declared, _)| declared);
            (capabilities, tools.and_then(|(tools, since)| Some((tools.upgrade()?, now - *since))))
        });
        let (capabilities, list) = offer.unwrap_or_default();
        call.server_capabilities = capabilities;
        let list = list.filter(|(toolset, _)| !toolset.is_superseded());
        let (Some((toolset, list_age)), Some(name)) = (list, request.params.get("name").str()) else { return };
        call.listed = toolset.get(&name).map_or(Listed::Absent { list_age }, |tool| Listed::Present(tool.clone()));
        let Listed::Present(tool) = &call.listed else { return };
        self.echoed.get_mut().clone_from(&toolset.echoed);
        let schemas = self.schemas_of(tool);
        if toolset.duplicate.as_ref() != Some(&tool.name) {
            call.arguments = match request.params.get("arguments") {
                arguments if arguments.has_value() => schemas.check_arguments(arguments, size),
                _ => Document::parse(b"{}").map(|none| schemas.check_arguments(none.root(), 0)).unwrap_or_default(),
            };
        }
        call.schemas = Some(schemas);
    }

    /// On HTTP+SSE the response comes on the session's stream, perhaps before this POST is accepted.
    fn hand_over_calls(&mut self) {
        if self.facts.session.is_http_sse {
            let calls = std::mem::take(&mut self.calls);
            self.handed_over = calls.iter().map(|call| call.id.clone()).collect();
            self.start_dialog(|dialog| calls.into_iter().for_each(|call| dialog.park(call)));
        }
    }

    /// A POST that failed will get no response on the stream.
    pub fn take_back_calls(&mut self) {
        for id in std::mem::take(&mut self.handed_over) {
            let call = self.dialog(|dialog| {
                dialog.unpark(&id).or_else(|| {
                    dialog.cancel(id, self.now);
                    None
                })
            });
            self.calls.extend(call.flatten());
        }
    }
}
