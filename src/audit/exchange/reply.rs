//! The response as HTTP: how its body is read, and what its status says about the session.

use http::{HeaderMap, Method, StatusCode};

use super::Auditor;
use crate::{
    audit::rule::{Reply, Text},
    audit::{Content, Kind, Observation, Skip, StreamKind, Transport, body::Body, facts::ResponseHead},
    protocol::{
        Party,
        encoding::Encoding,
        headers::{self, Media},
        json::Document,
        jsonrpc::{METHOD_NOT_FOUND, Message, Response},
        method, refusal, secrets,
    },
};

impl Auditor {
    /// Returns the reader of its body.
    pub fn response_began(&mut self, status: StatusCode, headers: HeaderMap) -> Body {
        let (media, limit) = (Media::of(&headers), self.config.settings.audit_limit);
        let facts = &mut self.facts;
        let has_body = facts.request.method != Method::HEAD && !status.is_informational();
        if facts.is_post() && !facts.is_endpoint && facts.content == Content::Requests && status == StatusCode::ACCEPTED
        {
            facts.transport = Transport::HttpSse;
        }
        let is_stream =
            has_body && status == StatusCode::OK && media == Media::Sse && (facts.is_get() || facts.kind == Kind::Mcp);
        let may_answer = facts.kind == Kind::Mcp && facts.is_post() && facts.transport == Transport::Streamable;
        let body = match facts.kind {
            _ if is_stream => Some(Body::events(Encoding::of(&headers), limit)),
            Kind::Mcp if has_body && (facts.is_post() || !status.is_success()) => self.document(&headers),
            Kind::Metadata(_) => self.document(&headers),
            _ => Some(Body::default()),
        };
        self.facts.response = Some(ResponseHead { status, headers, media, at: self.now });
        (self.facts.timeline.last_byte, self.facts.is_detached) = (self.now, false);
        if !status.is_success() {
            self.take_back_calls();
        } else if !matches!(media, Media::Json | Media::Sse) {
            // Some servers end a cancelled request's POST with nothing.
            (0..self.calls.len()).for_each(|index| self.refresh(index));
        }
        let Some(body) = body else {
            self.skipped(Party::Server, Skip::TooLarge);
            return Body::default();
        };
        // A GET without a session may turn out to be the stream of the 2024-11-05 transport.
        if is_stream && self.is_mcp() && (self.facts.is_post() || self.facts.session_key.is_some()) {
            self.settle_stream();
        } else if !is_stream && body.is_ignored() {
            self.settle(None);
        }
        if may_answer && status.is_success() && self.facts.content == Content::Requests {
            body.doubting_label()
        } else {
            body
        }
    }

    /// Counts the stream as open, once it is known of which kind it is.
    pub fn settle_stream(&mut self) {
        let facts = &mut self.facts;
        let is_stream =
            facts.response.as_ref().is_some_and(|head| head.status == StatusCode::OK && head.media == Media::Sse);
        if self.is_settled || !is_stream || facts.kind != Kind::Mcp {
            return;
        }
        let kind = match facts.transport {
            Transport::HttpSse if facts.is_get() => StreamKind::HttpSse,
            _ if facts.is_get() => StreamKind::Standalone,
            _ if self.calls.iter().any(|call| call.method == method::Method::Listen) => StreamKind::Subscription,
            _ => StreamKind::Request,
        };
        facts.stream = Some(kind);
        self.observe(Observation::StreamOpened(kind));
        self.settle(None);
    }

    /// Reads a body that is not a stream, then shows the rules the response. `body` is `None` if it was not read whole.
    pub fn settle(&mut self, body: Option<&[u8]>) {
        if std::mem::replace(&mut self.is_settled, true) {
            return;
        }
        match self.facts.kind {
            Kind::Mcp => {}
            Kind::Metadata(which) => return self.read_metadata(which, body),
            Kind::Other => return,
        }
        let text = body.filter(|body| !body.trim_ascii().is_empty());
        let carries_answer = self.facts.content == Content::Requests && self.facts.transport == Transport::Streamable;
        if self.facts.is_served() && carries_answer {
            let is_labelled_json = self.facts.response.as_ref().is_some_and(|response| response.media == Media::Json);
            body.filter(|_| text.is_some() || is_labelled_json)
                .into_iter()
                .for_each(|raw| self.read(Party::Server, raw));
            return self.judge_reply(body, None);
        }
        let document = text.and_then(|raw| Document::parse(raw).ok());
        let refusal = match document.as_ref().map(|document| Message::read(document.root())) {
            Some(Ok(Message::Response(response @ Response { body: Err(_), .. }))) => Some(response),
            _ => None,
        };
        if let Some(raw) = text {
            let prescan = secrets::prescan(raw, &self.config.settings.secret_patterns);
            if let Some(response) = &refusal {
                self.server_response(response, raw, prescan, None);
            }
            self.judge(
                &self.engine.catalogue.hooks.text,
                Party::Server,
                self.sole(),
                &Text { from: Party::Server, raw, prescan },
            );
        }
        self.judge_reply(body, refusal.as_ref());
    }

    fn judge_reply(&self, body: Option<&[u8]>, refusal: Option<&Response>) {
        let (facts, Some(head)) = (&self.facts, &self.facts.response) else { return };
        let (status, failure) = (head.status, refusal.and_then(|response| response.body.err()));
        let is_in_session = facts.session_key.is_some() && facts.is_from_mcp_client();
        // An error that names the request comes from the method's handler, which the session did reach.
        let is_from_transport = body.is_some() && refusal.is_none_or(|response| response.id.is_none());
        let is_bare_404 = status == StatusCode::NOT_FOUND && facts.is_post() && is_from_transport;
        let disowns_session = is_in_session
            && status.as_u16() >= 400
            && !facts.was_turned_away()
            && failure.is_none_or(|failure| failure.code != METHOD_NOT_FOUND)
            && (is_bare_404 || body.is_some_and(refusal::calls_session_unknown));
        let reply = Reply { status, headers: &head.headers, media: head.media, body, failure, disowns_session };
        self.judge(&self.engine.catalogue.hooks.reply, Party::Server, self.sole(), &reply);

        if status == StatusCode::UNAUTHORIZED {
            self.learn_from_challenge(headers::resource_metadata(&head.headers));
        } else if status.is_success()
            && facts.credential.is_none()
            && self.sole().is_some_and(|call| call.method.is_handshake())
        {
            self.memory().server.learn().is_protected = false;
        }
        let is_delete = facts.request.method == Method::DELETE;
        let has_recovered = status.is_success() && facts.session.refused.is_some();
        if let Some(key) = facts.session_key.filter(|_| disowns_session || is_delete || has_recovered) {
            self.memory().sessions.upsert(key, self.now, |session| {
                if is_delete {
                    session.has_ended |= status.is_success();
                    session.is_closing = session.has_ended;
                }
                if disowns_session {
                    session.refused.get_or_insert((self.now, status == StatusCode::NOT_FOUND));
                } else if has_recovered {
                    (session.refused, session.posts_since_refusal) = (None, 0);
                }
            });
        }
    }
}
