//! From the pieces of a body to JSON-RPC messages.

use http::Uri;
use url::{Position, Url};

use super::{Calls, Scope, calls::MAX_CALLS, client, ending, listing, opening, reply, reporting, server, transcribing};
use crate::{
    audit::{
        Content, Kind, Observation, Skip, StreamKind, Transport,
        body::Piece,
        rule::{Event, Form, Read, Text},
    },
    protocol::{
        Party,
        json::{Document, Json, Unreadable},
        jsonrpc::Message,
        revision::Revision,
        secrets,
        sse::Item,
    },
};

pub fn take(scope: &mut Scope, calls: &mut Calls, from: Party, piece: Piece) {
    match piece {
        Piece::Form(content) => judge_form(scope, calls, from, Form::Content(content)),
        Piece::Undecodable => undecodable(scope, calls, from),
        Piece::Skipped(why) => skipped(scope, calls, from, why),
        Piece::Item(item) => take_item(scope, calls, item),
        Piece::Line(line) if line.trim_ascii().is_empty() => {}
        Piece::Line(line) => {
            read(scope, calls, from, line);
            reporting::report_message(scope, calls);
        }
    }
}

fn judge_form(scope: &mut Scope, calls: &Calls, from: Party, form: Form) {
    if scope.is_mcp() {
        scope.judge(&scope.hooks().form, from, calls.sole(scope), &form);
    }
}

pub fn undecodable(scope: &mut Scope, calls: &mut Calls, from: Party) {
    judge_form(scope, calls, from, Form::Undecodable(from));
    skipped(scope, calls, from, Skip::Encoding);
}

/// A message went by unread, so nothing follows from what seems to be missing.
pub fn skipped(scope: &mut Scope, calls: &mut Calls, from: Party, why: Skip) {
    if !matches!(scope.facts.kind, Kind::Mcp | Kind::Metadata(_)) {
        return;
    }
    scope.observe(Observation::Skipped(why));
    scope.facts.has_gap = true;
    scope.dialog(|dialog| dialog.is_complete = false);
    if from == Party::Server {
        ending::lose_track_of_calls(scope, calls);
    }
}

fn take_item(scope: &mut Scope, calls: &mut Calls, item: Item) {
    let now = scope.now();
    scope.facts.timeline.note_item(now);
    transcribing::item(scope, &item);
    match item {
        Item::Comment => {}
        Item::Retry(delay) => scope.facts.timeline.retry = Some(delay),
        Item::Oversized => skipped(scope, calls, Party::Server, Skip::TooLarge),
        Item::Event { name: b"endpoint", data, .. } if scope.facts.is_get() => open_http_sse(scope, calls, data),
        Item::Event { name, data, id } => {
            scope.facts.timeline.is_resumable |= id.is_some();
            if let Some(id) = id
                && scope.is_mcp()
            {
                let event = Event { id, has_data: !data.trim_ascii().is_empty() };
                scope.judge(&scope.hooks().event, Party::Server, calls.sole(scope), &event);
            }
            if !scope.is_mcp() || !matches!(name, b"" | b"message") || data.trim_ascii().is_empty() {
                return;
            }
            reply::open_stream(scope, calls);
            if scope.facts.timeline.messages == 0 && scope.facts.stream == Some(StreamKind::Request) {
                scope.observe(Observation::FirstEvent(now - scope.facts.opened));
            }
            scope.facts.timeline.messages += 1;
            read(scope, calls, Party::Server, data);
            reporting::report_message(scope, calls);
        }
    }
}

/// The first event of the 2024-11-05 transport names where the client will POST, and so the session.
fn open_http_sse(scope: &mut Scope, calls: &mut Calls, address: &[u8]) {
    if scope.facts.timeline.messages > 0 || scope.facts.announced_target.is_some() {
        return;
    }
    let Some(target) = resolve(scope.facts.request.uri.path(), address) else { return };
    if !scope.is_mcp() {
        opening::recognise(scope);
        reply::learn_access(scope);
        scope.judge(&scope.hooks().request, Party::Client, None, &());
    }
    let now = scope.now();
    let (facts, settings, memory) = scope.parts();
    let key = memory.key.of(target.to_string().as_bytes());
    facts.transport = Transport::HttpSse;
    facts.revision = Revision::V2024_11_05;
    facts.announced_target = Some(target);
    facts.caller.set_session(Some(key));
    memory.sessions.upsert(key, now, |session| {
        session.is_http_sse = true;
        session.neighbour = facts.neighbour.clone();
    });
    memory.dialogs.upsert(key, now, |dialog| dialog.is_complete = !settings.replicated);
    reply::open_stream(scope, calls);
}

/// The path and query that `address` leads to from `path`.
fn resolve(path: &str, address: &[u8]) -> Option<Uri> {
    let base = Url::parse("http://host").ok()?.join(path).ok()?;
    let url = base.join(String::from_utf8_lossy(address).trim()).ok()?;
    url[Position::BeforePath..Position::AfterQuery].parse().ok()
}

/// One body, event or line.
pub fn read(scope: &mut Scope, calls: &mut Calls, from: Party, raw: &[u8]) {
    if from == Party::Server && listing::read_known_list(scope, calls, raw) {
        return;
    }
    let document = Document::parse(raw);
    let root = document.as_ref().map(Document::root).unwrap_or_default();
    if !scope.is_mcp() {
        let first_message = root.items().next().unwrap_or(root);
        if !first_message.get("jsonrpc").is("2.0") {
            return;
        }
        opening::recognise(scope);
    }
    let text = Text { from, raw, prescan: secrets::prescan(raw, &scope.settings().secret_patterns) };
    let batched = root.items().count();
    let outcome = match &document {
        Err(Unreadable::NotUtf8) => Err("it is not UTF-8".to_owned()),
        Err(Unreadable::NotJson(cause)) => Err(format!("it is not JSON ({cause})")),
        Err(Unreadable::TooComplex) => return search_only(scope, calls, &text, Skip::TooComplex),
        Ok(_) if batched > MAX_CALLS => return search_only(scope, calls, &text, Skip::TooComplex),
        Ok(_) if !calls.reserve(scope, batched) => return search_only(scope, calls, &text, Skip::Budget),
        Ok(_) if root.is_array() => read_batch(scope, calls, root, &text).map(|()| None).map_err(str::to_owned),
        Ok(_) => read_message(scope, calls, root, &text).map_err(str::to_owned),
    };
    match outcome {
        Ok(owner) => {
            transcribing::message(scope, calls, owner, from, raw);
            judge_text(scope, calls, owner, &text, None, root.is_array());
        }
        Err(problem) => {
            judge_text(scope, calls, None, &text, Some(&problem), root.is_array());
            lost_message(scope, calls, from, raw);
        }
    }
}

/// A text that cannot be read as messages can still be searched for secrets.
fn search_only(scope: &mut Scope, calls: &mut Calls, text: &Text, why: Skip) {
    skipped(scope, calls, text.from, why);
    scope.judge(&scope.hooks().text, text.from, calls.sole(scope), text);
}

/// `owner` is the index of the call that the text belongs to, and `problem` says why it is not JSON-RPC.
pub fn judge_text(
    scope: &mut Scope,
    calls: &Calls,
    owner: Option<usize>,
    text: &Text,
    problem: Option<&str>,
    is_batch: bool,
) {
    let Text { from, raw, .. } = *text;
    let call = owner.and_then(|index| calls.get(index)).or(calls.sole(scope));
    scope.judge(&scope.hooks().read, from, call, &Read { from, raw, problem, is_batch });
    scope.judge(&scope.hooks().text, from, call, text);
}

/// Reads every message that it can, and tells what was wrong with the first that it could not.
fn read_batch(scope: &mut Scope, calls: &mut Calls, batch: Json, text: &Text) -> Result<(), &'static str> {
    if batch.items().next().is_none() {
        return Err("it is an empty batch");
    }
    let mut first_problem = None;
    for json in batch.items() {
        if let Err(problem) = read_message(scope, calls, json, text) {
            first_problem.get_or_insert(problem);
        }
    }
    first_problem.map_or(Ok(()), Err)
}

/// Returns the index of the call that it belongs to, or what keeps it from being JSON-RPC.
fn read_message(scope: &mut Scope, calls: &mut Calls, json: Json, text: &Text) -> Result<Option<usize>, &'static str> {
    let message = Message::read(json)?;
    if text.from == Party::Client && scope.facts.content != Content::Requests {
        scope.facts.content = Content::Notices;
    }
    Ok(match (text.from, &message) {
        (Party::Client, Message::Invocation(message)) => client::invocation(scope, calls, message, text.raw.len()),
        (Party::Client, Message::Response(response)) => {
            client::response(scope, response);
            None
        }
        (Party::Server, Message::Invocation(message)) => server::invocation(scope, calls, message),
        (Party::Server, Message::Response(response)) => server::response(scope, calls, response, text, None),
    })
}

/// What could not be read may have been a request or its response, unless it is plainly a stray print.
fn lost_message(scope: &mut Scope, calls: &mut Calls, from: Party, raw: &[u8]) {
    let is_multiplexed = scope.facts.is_multiplexed();
    if from == Party::Client && !is_multiplexed {
        scope.facts.content = Content::Malformed;
    }
    let may_be_message = raw.trim_ascii_start().starts_with(b"{")
        || secrets::unescape(&String::from_utf8_lossy(raw)).contains("jsonrpc");
    if may_be_message && (is_multiplexed || from == Party::Client) {
        scope.dialog(|dialog| dialog.is_complete = false);
        if from == Party::Server {
            ending::lose_track_of_calls(scope, calls);
        }
    }
}
