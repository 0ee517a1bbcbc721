//! What a request's head says: whether it is audited, who sent it, and in which session.

use std::sync::Arc;

use http::{HeaderMap, Method, header};
use url::form_urlencoded;

use super::Auditor;
use crate::{
    audit::{Engine, Facts, Kind, RequestHead, Skip, Source, Time, Transport, body::Body},
    protocol::{
        credential::Credential,
        encoding::Encoding,
        headers::{self, Media},
        probing,
        revision::Revision,
        secrets,
    },
};

impl Auditor {
    pub fn new(engine: &Arc<Engine>, request: RequestHead, now: Time) -> Self {
        let mut auditor = Self {
            engine: engine.clone(),
            config: engine.config.load_full(),
            facts: Facts { id: engine.next_exchange_id(), opened: now, request, ..Facts::default() },
            calls: Default::default(),
            lease: Default::default(),
            is_hurried: false,
            uncompiled: Vec::new(),
            handed_over: Vec::new(),
            verdicts: Default::default(),
            echoed: Default::default(),
            now,
            passes_reported: Time::default(),
            is_settled: false,
            is_counted: false,
        };
        auditor.facts.timeline.last_item = now;
        auditor
    }

    /// Returns the readers of both bodies.
    pub fn open(&mut self) -> [Body; 2] {
        if self.config.settings.source == Source::Stdio {
            self.open_stdio();
        } else {
            self.classify();
        }
        self.first_bodies()
    }

    fn open_stdio(&mut self) {
        (self.facts.kind, self.facts.transport, self.is_settled) = (Kind::Mcp, Transport::Stdio, true);
        self.facts.session_key = Some(self.memory().key.of(&self.facts.id.to_le_bytes()));
        self.start_dialog(|dialog| dialog.is_complete = true);
    }

    fn classify(&mut self) {
        let path = self.facts.request.uri.path();
        self.facts.is_endpoint = path.trim_end_matches('/') == self.config.settings.endpoint.trim_end_matches('/');
        self.facts.is_deliberate = self.facts.request.headers.contains_key(probing::DELIBERATE);
        if self.facts.is_endpoint {
            self.recognise();
        } else if let Some(document) = self.metadata_document() {
            self.facts.kind = Kind::Metadata(document);
        }
    }

    /// The exchange is MCP: its path says so, or its content has shown it.
    pub fn recognise(&mut self) {
        self.facts.kind = Kind::Mcp;
        self.identify_caller();
        self.join_session();
        let asked = || self.facts.header(headers::VERSION).map(|version| Revision::parse(&version));
        let implied = (self.facts.transport == Transport::HttpSse).then_some(Revision::V2024_11_05);
        self.facts.revision = self.facts.session.revision.or_else(asked).or(implied).unwrap_or_default();
    }

    fn identify_caller(&mut self) {
        let (memory, facts) = (&self.engine.memory, &mut self.facts);
        for credential in facts.request.credentials(&self.config.settings) {
            let (key, expiry) = memory.credentials.note(credential, self.now);
            // Summed, since headers come in any order.
            facts.credential = Some(facts.credential.map_or(key, |other| other.and(key)));
            facts.token_expiry = facts.token_expiry.or(expiry);
            if secrets::is_distinctive(credential) {
                facts.own_credentials.reserve_exact(1);
                facts.own_credentials.push(Credential::new(credential));
            }
        }
        let cookie = || facts.request.headers.get(header::COOKIE).map(|cookie| memory.key.of(cookie.as_bytes()));
        let target = (facts.request.uri.path().trim_end_matches('/'), facts.request.uri.query());
        facts.audience = facts.credential.or_else(cookie).unwrap_or_default().with(target);
    }

    fn join_session(&mut self) {
        let (memory, facts, now) = (&self.engine.memory, &mut self.facts, self.now);
        let named = facts.request.headers.get(headers::SESSION).map(|id| memory.key.of(id.as_bytes()));
        let target =
            facts.request.uri.path_and_query().filter(|target| {
                named.is_none() && facts.is_post() && (!facts.is_endpoint || target.query().is_some())
            });
        let addressed = target.map(|target| memory.key.of(target.as_str().as_bytes()));
        let Some(key) = named.or(addressed) else { return };
        let known = memory.sessions.update(key, now, |session| {
            session.is_closing |= facts.request.method == Method::DELETE;
            if facts.is_post() && session.refused.is_some() {
                session.posts_since_refusal = session.posts_since_refusal.saturating_add(1);
            }
            session.clone()
        });
        if named.is_none() {
            // The stream may have been opened through another replica.
            let mut parameters = form_urlencoded::parse(facts.request.uri.query().unwrap_or_default().as_bytes());
            if known.is_none() && !parameters.any(|(name, _)| name.replace('_', "").eq_ignore_ascii_case("sessionid")) {
                return;
            }
            facts.transport = Transport::HttpSse;
        }
        (facts.session_key, facts.session) = (Some(key), known.unwrap_or_default());
    }

    fn first_bodies(&mut self) -> [Body; 2] {
        let (facts, limit) = (&self.facts, self.config.settings.audit_limit);
        if !facts.is_http() {
            return [Body::lines(limit), Body::lines(limit)];
        }
        let may_be_mcp =
            facts.is_endpoint || matches!(Media::of(&facts.request.headers), Media::Json | Media::Unlabelled);
        let request = (facts.is_post() && may_be_mcp).then(|| self.document(&facts.request.headers));
        if matches!(request, Some(None)) {
            self.skipped(crate::protocol::Party::Client, Skip::TooLarge);
        }
        [request.flatten().unwrap_or_default(), Body::default()]
    }

    /// A reader for a body with these headers. `None` when it announces a size above the limit.
    pub fn document(&self, all: &HeaderMap) -> Option<Body> {
        let limit = self.config.settings.audit_limit;
        let length = headers::text(all, header::CONTENT_LENGTH).and_then(|length| length.parse::<u64>().ok());
        length.is_none_or(|length| length <= limit as u64).then(|| Body::document(Encoding::of(all), limit))
    }
}
