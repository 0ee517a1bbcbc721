//! Lists: their pages, the definitions on them, and the complete tool list that they add up to.

use std::sync::Arc;

use twox_hash::XxHash3_64;

use super::Auditor;
use crate::{
    audit::rule::{Defined, Definition, Finding, Listing, Paged},
    audit::{
        Call, Key, Observation, Skip,
        judge::Judge,
        memory::Walk,
        tools::{MAX_DEFINITION_VALUES, Page, Tool, Toolset, diff},
    },
    protocol::{
        Party,
        json::{Document, Json},
        jsonrpc::{Message, Response},
        method::Method,
        secrets::{self, Prescan},
        shape,
    },
    text::whole_words,
};

/// For each rule. More would only repeat the lesson.
const MAX_FINDINGS_PER_PAGE: usize = 20;

/// A message's text as what comes before its outermost array, the array, and what comes after.
fn split_at_array(raw: &[u8]) -> Option<[&[u8]; 3]> {
    let (start, end) = (memchr::memchr(b'[', raw)?, memchr::memrchr(b']', raw)? + 1);
    Some([&raw[..start], raw.get(start..end)?, &raw[end..]])
}

/// The message with that array emptied.
fn skeleton([before, _, after]: [&[u8]; 3]) -> Vec<u8> {
    [before, b"[]", after].concat()
}

impl Auditor {
    /// A page's findings depend on more than its text.
    fn page_key(&self, call: &Call, digest: u64) -> Key {
        let revision = self.scene(Party::Server, Some(call)).revision(Party::Server);
        Key::default().with((digest, revision, self.facts.transport, self.memory().generation()))
    }

    pub fn is_known_list(&self, call: &Call, raw: &[u8]) -> bool {
        let key = split_at_array(raw).map(|parts| self.page_key(call, XxHash3_64::oneshot(parts[1])));
        key.is_some_and(|key| self.memory().pages.peek(key, |_| ()).is_some())
    }

    /// Reads a response whose tools are, byte for byte, a page already judged, without parsing them again.
    pub fn read_known_list(&mut self, raw: &[u8]) -> bool {
        let Some(call) = self.calls.iter().find(|call| call.method == Method::ListTools && call.is_open()) else {
            return false;
        };
        let Some(parts) = split_at_array(raw) else { return false };
        let page = self
            .memory()
            .pages
            .update(self.page_key(call, XxHash3_64::oneshot(parts[1])), self.now, |page| page.clone());
        let (Some(page), id, rest) = (page, call.id.clone(), skeleton(parts)) else { return false };
        let Ok(document) = Document::parse(&rest) else { return false };
        let Ok(Message::Response(response @ Response { body: Ok(result), .. })) = Message::read(document.root()) else {
            return false;
        };
        if !result.get("tools").is_array() || response.id != Some(id) {
            return false;
        }
        let prescan = secrets::prescan(&rest, &self.config.settings.secret_patterns).or(page.prescan);
        let owner = self.server_response(&response, raw, prescan, Some(page));
        self.judge_text(Party::Server, owner, raw, prescan, None, false);
        true
    }

    pub fn judge_instructions(&self, call: &Call, result: Json) {
        if result.get("instructions").is_string() {
            let definition = Definition { what: Defined::Instructions, json: result.get("instructions") };
            self.judge(&self.engine.catalogue.hooks.definition, Party::Server, Some(call), &definition);
        }
    }

    pub fn read_list(&self, call: &Call, result: Json, raw: &[u8], prescan: Prescan, known: Option<Arc<Page>>) {
        let Some(items) = call.method.list_field().map(|field| result.get(field)).filter(|items| items.is_array())
        else {
            return;
        };
        if call.method == Method::ListTools && items.items().any(|tool| tool.count_values() > MAX_DEFINITION_VALUES) {
            self.observe(Observation::Skipped(Skip::TooComplex));
            return self.forget_list_fetched_by(call);
        }
        let page = match call.method {
            Method::ListTools => Some(known.unwrap_or_else(|| self.remember_page(call, result, raw, prescan))),
            Method::ListPrompts => {
                Some(Arc::new(self.judge_definitions(call, Defined::Prompt, items, Key::default(), prescan)))
            }
            _ => None,
        };
        if let Some(page) = &page {
            let (scene, mut verdicts) = (self.scene(Party::Server, Some(call)), self.verdicts.borrow_mut());
            verdicts.add_passes(&page.passed);
            self.echoed.replace(Vec::from_iter(page.echoed.clone()));
            page.findings.iter().for_each(|(rule, finding)| verdicts.add(scene.violation(*rule, finding.clone())));
        }

        let (cursor, previous) = (
            call.cursor.as_ref().map(|cursor| cursor.key),
            call.cursor.as_ref().and_then(|cursor| cursor.walk.clone()),
        );
        let next = result.get("nextCursor").str().map(|next| Walk::cursor_key(call.method, &next));
        let is_public = result.get("cacheScope").str().map(|scope| scope == "public");
        let was_public = previous.as_ref().and_then(|walk| walk.is_public);
        let walk = Walk::extend(previous, cursor, page.as_ref().map(Arc::downgrade).unwrap_or_default(), is_public);
        let is_loop = next.is_some_and(|next| walk.has_used(next));
        let paged = Paged {
            call,
            items: page.as_ref().map_or_else(|| items.items().count(), |page| page.count),
            next,
            is_loop,
            is_public,
            was_public,
        };
        self.judge(&self.engine.catalogue.hooks.page, Party::Server, Some(call), &paged);
        match next {
            Some(_) if is_loop => {}
            Some(next) => {
                let walk = Arc::new(walk);
                self.memory().walks.upsert_with(
                    call.view.with(next),
                    self.now,
                    || walk.clone(),
                    |known| *known = walk.clone(),
                );
            }
            None if call.method == Method::ListTools => {
                walk.pages().into_iter().for_each(|pages| self.complete_list(call, &pages))
            }
            None => {}
        }
    }

    fn remember_page(&self, call: &Call, result: Json, raw: &[u8], prescan: Prescan) -> Arc<Page> {
        let (items, pages) = (result.get("tools"), &self.memory().pages);
        let revision = self.scene(Party::Server, Some(call)).revision(Party::Server);
        // Known by its bytes only if skipping them hides nothing: they are the tools alone, and of the right shape.
        let is_tools =
            |parts: &[&[u8]; 3]| Document::parse(parts[1]).is_ok_and(|array| array.root().digest(0) == items.digest(0));
        let is_sound = matches!(shape::check_result(call.method, result, revision, Party::Server), Some(Ok(())));
        let bytes = split_at_array(raw).filter(|parts| is_sound && is_tools(parts));
        let key = self.page_key(call, bytes.map_or_else(|| items.digest(0), |parts| XxHash3_64::oneshot(parts[1])));
        pages.update(key, self.now, |page| page.clone()).unwrap_or_else(|| {
            let echoed = self.secrets().echoed_in(&String::from_utf8_lossy(raw)).map(Arc::new);
            let page = Arc::new(Page { echoed, ..self.judge_definitions(call, Defined::Tool, items, key, prescan) });
            pages.upsert_with(key, self.now, || page, |page| page.clone())
        })
    }

    fn judge_definitions(&self, call: &Call, what: Defined, items: Json, key: Key, prescan: Prescan) -> Page {
        let scene = self.scene(Party::Server, Some(call));
        let mut page = Page {
            key,
            count: 0,
            tools: Vec::new(),
            findings: Vec::new(),
            passed: Default::default(),
            prescan,
            echoed: None,
        };
        for json in items.items().filter(|item| item.is_object()) {
            let mut verdicts = Judge::default();
            verdicts.ask(&scene, &self.engine.catalogue.hooks.definition, &Definition { what, json });
            let name = json.get("name").str().unwrap_or_default();
            for violation in verdicts.take_violations(self.engine.catalogue) {
                if page.findings.iter().filter(|(rule, _)| *rule == violation.rule).count() < MAX_FINDINGS_PER_PAGE {
                    let tool = (what == Defined::Tool).then(|| whole_words(&name, 200).into());
                    let finding = Finding { tool, ..Arc::unwrap_or_clone(violation.finding) }
                        .about(XxHash3_64::oneshot(name.as_bytes()));
                    page.findings.push((violation.rule, finding.into()));
                }
            }
            page.passed.add_all(&verdicts.take_passes());
            page.count += 1;
            if what == Defined::Tool {
                page.tools.extend(Tool::read(json, scene.revision(Party::Server)).map(Arc::new));
            }
        }
        page
    }

    fn complete_list(&self, call: &Call, pages: &[Arc<Page>]) {
        let (memory, now) = (self.memory(), self.now);
        let key = pages.iter().fold(Key::default(), |key, page| key.with(page.key));
        let toolset = memory.toolsets.upsert_with(key, now, || Toolset::join(pages).into(), |toolset| toolset.clone());

        let (is_announced, in_session) = memory.views.upsert(call.view, now, |view| {
            view.tools = Some((Arc::downgrade(&toolset), now));
            let is_announced = std::mem::take(&mut view.change_announced);
            let history = self.facts.session_key.map(|_| view.history.get_or_insert_default());
            (is_announced, history.and_then(|history| history.note(&toolset, is_announced, now)))
        });
        // Servers offer some tools only to clients that can use them.
        let caller = self.facts.audience.with((
            call.revision,
            call.client.as_ref().map(|client| client.name()),
            call.client_capabilities,
        ));
        let relisting = in_session
            .or_else(|| memory.histories.upsert(caller, now, |history| history.note(&toolset, is_announced, now)));

        let previous = relisting.as_ref().filter(|again| again.is_changed).and_then(|again| again.previous.as_deref());
        previous.inspect(|previous| previous.set_superseded(true));
        toolset.set_superseded(false);
        self.echoed.borrow_mut().extend(previous.into_iter().chain([&*toolset]).flat_map(|list| list.echoed.clone()));
        let differences = previous.map(|previous| diff(previous, &toolset)).unwrap_or_default();
        let listing =
            Listing { toolset: &toolset, relisting: relisting.as_ref(), differences: &differences, is_announced };
        self.judge(&self.engine.catalogue.hooks.toolset, Party::Server, Some(call), &listing);
        let (era, change) = (call.revision.era(), previous.map(|previous| (previous, &differences[..])));
        self.observe(Observation::Toolset { toolset: &toolset, era, change, secrets: &|| self.secrets(), now });
    }

    /// The caller may be getting a new list that we have not read.
    pub fn forget_list_fetched_by(&self, call: &Call) {
        if call.method == Method::ListTools && call.is_open() {
            self.memory().views.update(call.view, self.now, |view| view.tools = None);
        }
    }
}
