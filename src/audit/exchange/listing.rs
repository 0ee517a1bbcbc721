//! Lists: their pages, and the definitions on them.

use std::sync::Arc;

use twox_hash::XxHash3_64;

use super::{Calls, Scope, client_limits, messages, relisting, server, transcribing};
use crate::{
    audit::{
        Call, Key, Observation, Skip,
        judge::Judge,
        memory::Walk,
        rule::{Defined, Definition, Finding, Paged, Text},
        tools::{MAX_DEFINITION_VALUES, Page, Tool},
    },
    protocol::{
        Party,
        fields::ResultFields,
        json::{Document, Json},
        jsonrpc::{Message, Response},
        method::Method,
        secrets::{self, Prescan},
        shape,
    },
    util::text::whole_words,
};

/// For each rule. A report holds no more.
const MAX_FINDINGS_PER_PAGE: usize = 100;

/// A message's text as what comes before its outermost array, the array, and what comes after.
fn split_at_array(raw: &[u8]) -> Option<[&[u8]; 3]> {
    let (start, end) = (memchr::memchr(b'[', raw)?, memchr::memrchr(b']', raw)? + 1);
    Some([&raw[..start], raw.get(start..end)?, &raw[end..]])
}

/// A page's findings depend on more than its text.
fn page_key(scope: &Scope, call: &Call, digest: u64) -> Key {
    let revision = scope.scene(Party::Server, Some(call)).revision(Party::Server);
    Key::default().with((digest, revision, scope.facts.transport, scope.memory().generation()))
}

pub fn is_known_list(scope: &Scope, call: &Call, raw: &[u8]) -> bool {
    let Some([_, tools, _]) = split_at_array(raw) else { return false };
    scope.memory().pages.peek(page_key(scope, call, scope.list_digest.note(tools)), |_| ()).is_some()
}

/// Reads a response whose tools are, byte for byte, a page already judged, without parsing them again.
/// Tells whether it was one.
pub fn read_known_list(scope: &mut Scope, calls: &mut Calls, raw: &[u8]) -> bool {
    let Some(index) = calls.find_open(|call| call.method == Method::ListTools) else { return false };
    let Some([before, tools, after]) = split_at_array(raw) else { return false };
    let key = page_key(scope, &calls[index], scope.list_digest.take(tools));
    let Some(page) = scope.memory().pages.update(key, scope.now(), |page| page.clone()) else { return false };
    let without_tools = [before, b"[]", after].concat();
    let Ok(document) = Document::parse(&without_tools) else { return false };
    let Ok(Message::Response(response @ Response { body: Ok(result), .. })) = Message::read(document.root()) else {
        return false;
    };
    if !result.get("tools").is_array() || response.id.as_ref() != Some(&calls[index].id) {
        return false;
    }
    let prescan = secrets::prescan(&without_tools, &scope.settings().secret_patterns).or(page.prescan);
    let text = Text { from: Party::Server, raw, prescan };
    let owner = server::response(scope, calls, &response, &text, Some(page));
    transcribing::message(scope, calls, owner, Party::Server, raw);
    messages::judge_text(scope, calls, owner, &text, None, false);
    true
}

pub fn judge_instructions(scope: &mut Scope, call: &Call, result: Json) {
    let json = result.get("instructions");
    client_limits::judge_handshake(scope, call, json);
    if json.is_string() {
        let definition = Definition { what: Defined::Instructions, json };
        scope.judge(&scope.hooks().definition, Party::Server, Some(call), &definition);
    }
}

/// `known` is the page that was cut out of the result.
pub fn read_list(scope: &mut Scope, call: &Call, result: Json, text: &Text, known: Option<Arc<Page>>) {
    let Some(field) = call.method.list_field() else { return };
    let items = result.get(field);
    if !items.is_array() {
        return;
    }
    if call.method == Method::ListTools && items.items().any(|tool| tool.count_values() > MAX_DEFINITION_VALUES) {
        scope.observe(Observation::Skipped(Skip::TooComplex));
        return forget_list_fetched_by(scope, call);
    }
    let page = match call.method {
        Method::ListTools => Some(known.unwrap_or_else(|| remember_page(scope, call, result, text))),
        Method::ListPrompts => {
            Some(Arc::new(judge_definitions(scope, call, Defined::Prompt, items, Key::default(), text.prescan)))
        }
        _ => None,
    };
    if let Some(page) = &page {
        scope.set_more_secrets(page.echoed.clone());
        scope.judge_as_before(call, page);
    }
    follow_walk(scope, call, result, items, page);
}

/// Adds a page to those that led to it.
fn follow_walk(scope: &mut Scope, call: &Call, result: Json, items: Json, page: Option<Arc<Page>>) {
    let cursor = call.cursor.as_ref().map(|cursor| cursor.key);
    let previous = call.cursor.as_ref().and_then(|cursor| cursor.walk.clone());
    let next = result.get("nextCursor").str().map(|next| Walk::cursor_key(call.method, &next));
    let is_public = result.get("cacheScope").str().map(|scope| scope == "public");
    let was_public = previous.as_ref().and_then(|walk| walk.is_public);
    let walk = Walk::extend(previous, cursor, page.as_ref().map(Arc::downgrade).unwrap_or_default(), is_public);
    let is_loop = next.is_some_and(|next| walk.has_used(next));
    let items = page.as_ref().map_or_else(|| items.items().count(), |page| page.count);
    let paged = Paged { call, items, next, is_loop, is_public, was_public };
    scope.judge(&scope.hooks().page, Party::Server, Some(call), &paged);

    if let Some(next) = next {
        if call.method == Method::ListTools {
            client_limits::judge_page(scope, call, walk.length);
        }
        if !is_loop {
            let walk = Arc::new(walk);
            let walks = &scope.memory().walks;
            walks.upsert_with(call.view.with(next), scope.now(), || walk.clone(), |known| *known = walk.clone());
        }
    } else if call.method == Method::ListTools
        && let Some(pages) = walk.pages()
    {
        relisting::complete_list(scope, call, &pages);
    }
}

fn remember_page(scope: &Scope, call: &Call, result: Json, text: &Text) -> Arc<Page> {
    let (items, pages) = (result.get("tools"), &scope.memory().pages);
    let key = page_key(scope, call, page_digest(scope, call, result, text.raw));
    if let Some(known) = pages.update(key, scope.now(), |page| page.clone()) {
        return known;
    }
    let mut page = judge_definitions(scope, call, Defined::Tool, items, key, text.prescan);
    page.echoed = scope.secrets().echoed_in(&String::from_utf8_lossy(text.raw)).map(Arc::new);
    pages.upsert_with(key, scope.now(), || page.into(), |page| page.clone())
}

/// A page is known by its bytes only if skipping them hides nothing: they are the tools alone, and of the right shape.
fn page_digest(scope: &Scope, call: &Call, result: Json, raw: &[u8]) -> u64 {
    let of_content = result.get("tools").digest(0);
    let revision = scope.scene(Party::Server, Some(call)).revision(Party::Server);
    if let Some(Ok(())) = shape::check_result(call.method, result, &ResultFields::read(result), revision, Party::Server)
        && let Some([_, bytes, _]) = split_at_array(raw)
        && Document::parse(bytes).is_ok_and(|array| array.root().digest(0) == of_content)
    {
        return XxHash3_64::oneshot(bytes);
    }
    of_content
}

fn judge_definitions(scope: &Scope, call: &Call, what: Defined, items: Json, key: Key, prescan: Prescan) -> Page {
    let scene = scope.scene(Party::Server, Some(call));
    let mut page = Page {
        key,
        count: 0,
        tools: Vec::new(),
        findings: Vec::new(),
        passed: Default::default(),
        prescan,
        echoed: None,
    };
    for (place, json) in items.items().enumerate().filter(|(_, item)| item.is_object()) {
        let mut judge = Judge::default();
        let name = json.get("name").str().unwrap_or_default();
        let tool = (what == Defined::Tool).then_some(&*name);
        judge.ask_about(tool, &scene, &scope.hooks().definition, &Definition { what, json });
        for violation in judge.take_violations(scope.engine().catalogue) {
            if page.findings.iter().filter(|(rule, _)| *rule == violation.rule).count() < MAX_FINDINGS_PER_PAGE {
                let tool = tool.map(|name| whole_words(name, 200).into());
                let pointer = format!("/result/{}/{place}", call.method.list_field().unwrap_or_default());
                let finding =
                    Finding { tool, ..Arc::unwrap_or_clone(violation.finding) }.in_message(Party::Server, &pointer);
                page.findings.push((violation.rule, finding.about(XxHash3_64::oneshot(name.as_bytes())).into()));
            }
        }
        page.passed.add_all(&judge.take_passes());
        page.count += 1;
        if what == Defined::Tool
            && let Some(tool) = Tool::read(json, scene.revision(Party::Server))
        {
            page.tools.push(tool.into());
        }
    }
    page
}

/// The caller may be getting a new list that we have not read.
pub fn forget_list_fetched_by(scope: &Scope, call: &Call) {
    if call.method == Method::ListTools && call.is_open() {
        scope.memory().views.update(call.view, scope.now(), |view| view.tools = None);
    }
}
