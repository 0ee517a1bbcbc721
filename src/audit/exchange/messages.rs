//! From the pieces of a body to JSON-RPC messages.

use bytes::Bytes;
use http::Uri;

use super::Auditor;
use crate::{
    audit::rule::{Form, Read, Text},
    audit::{
        Call, Content, Observation, Skip, StreamKind, Transport,
        body::{Body, Piece},
    },
    protocol::{
        Party,
        json::{Document, Json, Unreadable},
        jsonrpc::Message,
        revision::Revision,
        secrets::{self, Prescan},
        sse::Item,
    },
};

/// Messages in one batch, and requests open on one channel.
pub const MAX_CALLS: usize = 1024;

impl Auditor {
    pub fn push(&mut self, from: Party, body: &mut Body, data: Bytes) {
        if !body.is_ignored() {
            let engine = self.engine.clone();
            body.push(data, &engine.budget, &mut |piece| self.piece(from, piece));
        }
    }

    pub fn piece(&mut self, from: Party, piece: Piece) {
        match piece {
            Piece::Form(content) => self.judge_form(from, Form::Content(content)),
            Piece::Undecodable => self.undecodable(from),
            Piece::Skipped(why) => self.skipped(from, why),
            Piece::Item(item) => self.item(item),
            Piece::Line(line) if line.trim_ascii().is_empty() => {}
            Piece::Line(line) => {
                self.read(from, line);
                self.report_message();
            }
        }
    }

    fn judge_form(&self, from: Party, form: Form) {
        if self.is_mcp() {
            self.judge(&self.engine.catalogue.hooks.form, from, self.sole(), &form);
        }
    }

    pub fn undecodable(&mut self, from: Party) {
        self.judge_form(from, Form::Undecodable(from));
        self.skipped(from, Skip::Encoding);
    }

    fn item(&mut self, item: Item) {
        self.facts.timeline.note_item(self.now);
        match item {
            Item::Comment => {}
            Item::Retry(delay) => self.facts.timeline.retry = Some(delay),
            Item::Oversized => self.skipped(Party::Server, Skip::TooLarge),
            Item::Event { name: b"endpoint", data, .. } if self.facts.is_get() => self.open_http_sse(data),
            Item::Event { name, data, has_id } => {
                self.facts.timeline.is_resumable |= has_id;
                if self.is_mcp() && matches!(name, b"" | b"message") && !data.trim_ascii().is_empty() {
                    self.settle_stream();
                    if self.facts.timeline.messages == 0 && self.facts.stream == Some(StreamKind::Request) {
                        self.observe(Observation::FirstEvent(self.now - self.facts.opened));
                    }
                    self.facts.timeline.messages += 1;
                    self.read(Party::Server, data);
                    self.report_message();
                }
            }
        }
    }

    /// The first event of the 2024-11-05 transport names where the client will POST, and so the session.
    fn open_http_sse(&mut self, address: &[u8]) {
        let base = url::Url::parse("http://host").and_then(|base| base.join(self.facts.request.uri.path()));
        let url = base.and_then(|base| base.join(String::from_utf8_lossy(address).trim()));
        let target =
            url.ok().and_then(|url| url[url::Position::BeforePath..url::Position::AfterQuery].parse::<Uri>().ok());
        let Some(target) =
            target.filter(|_| self.facts.timeline.messages == 0 && self.facts.announced_target.is_none())
        else {
            return;
        };
        if !self.is_mcp() {
            self.recognise();
            self.judge(&self.engine.catalogue.hooks.request, Party::Client, None, &());
        }
        let key = self.memory().key.of(target.to_string().as_bytes());
        (self.facts.transport, self.facts.revision) = (Transport::HttpSse, Revision::V2024_11_05);
        (self.facts.session_key, self.facts.announced_target) = (Some(key), Some(target));
        self.memory().sessions.upsert(key, self.now, |session| session.is_http_sse = true);
        self.start_dialog(|dialog| dialog.is_complete = !self.config.settings.replicated);
        self.settle_stream();
    }

    /// One body, event or line.
    pub fn read(&mut self, from: Party, raw: &[u8]) {
        if from == Party::Server && self.read_known_list(raw) {
            return;
        }
        let document = Document::parse(raw);
        let root = document.as_ref().map(Document::root).unwrap_or_default();
        if !self.is_mcp() {
            if !root.items().next().unwrap_or(root).get("jsonrpc").is("2.0") {
                return;
            }
            self.recognise();
        }
        let prescan = secrets::prescan(raw, &self.config.settings.secret_patterns);
        let (mut owner, batched) = (None, root.items().count());
        let problem = match &document {
            Err(Unreadable::NotUtf8) => Some("it is not UTF-8".into()),
            Err(Unreadable::NotJson(cause)) => Some(format!("it is not JSON ({cause})")),
            Ok(_) if batched <= MAX_CALLS && self.has_room_for(batched) => {
                self.read_messages(from, root, raw, prescan, &mut owner).map(Into::into)
            }
            _ => {
                self.skipped(from, if (1..=MAX_CALLS).contains(&batched) { Skip::Budget } else { Skip::TooComplex });
                return self.judge(&self.engine.catalogue.hooks.text, from, self.sole(), &Text { from, raw, prescan });
            }
        };
        self.judge_text(from, owner, raw, prescan, problem.as_deref(), root.is_array());
        if problem.is_some() {
            self.lost_message(from, raw);
        }
    }

    /// A call takes many times the memory of its text.
    fn has_room_for(&mut self, batched: usize) -> bool {
        batched == 0 || self.lease.resize(&self.engine.budget, (self.calls.len() + batched) * Call::WEIGHT)
    }

    pub fn judge_text(
        &self,
        from: Party,
        owner: Option<usize>,
        raw: &[u8],
        prescan: Prescan,
        problem: Option<&str>,
        is_batch: bool,
    ) {
        let call = owner.and_then(|index| self.calls.get(index)).or(self.sole());
        self.judge(&self.engine.catalogue.hooks.read, from, call, &Read { from, raw, problem, is_batch });
        self.judge(&self.engine.catalogue.hooks.text, from, call, &Text { from, raw, prescan });
    }

    /// Tells what keeps the text from being JSON-RPC, and sets `owner` to the call that a lone message belongs to.
    fn read_messages(
        &mut self,
        from: Party,
        root: Json,
        raw: &[u8],
        prescan: Prescan,
        owner: &mut Option<usize>,
    ) -> Option<&'static str> {
        let mut take = |json| -> Result<_, &'static str> {
            Ok(match (from, Message::read(json)?) {
                (Party::Client, message) => self.client_message(message, raw.len()),
                (Party::Server, Message::Invocation(message)) => self.server_invocation(&message),
                (Party::Server, Message::Response(response)) => self.server_response(&response, raw, prescan, None),
            })
        };
        if !root.is_array() {
            return take(root).map(|index| *owner = index).err();
        }
        let is_empty = root.items().next().is_none();
        root.items().fold(is_empty.then_some("it is an empty batch"), |first, item| first.or(take(item).err()))
    }

    /// What could not be read may have been a request or its response, unless it is plainly a stray print.
    fn lost_message(&mut self, from: Party, raw: &[u8]) {
        if from == Party::Client && !self.facts.is_multiplexed() {
            self.facts.content = Content::Malformed;
        }
        let may_be_message = raw.trim_ascii_start().starts_with(b"{")
            || secrets::unescape(&String::from_utf8_lossy(raw)).contains("jsonrpc");
        if may_be_message && (self.facts.is_multiplexed() || from == Party::Client) {
            self.dialog(|dialog| dialog.is_complete = false);
            if from == Party::Server {
                self.lose_track_of_calls();
            }
        }
    }
}
