//! Work that is heavy though its message is small: a list not seen before, and the compilation of schemas.

use std::{sync::Arc, time::Duration};

use super::Auditor;
use crate::{
    audit::{
        body::Body,
        memory::Weigh,
        tools::{Schemas, Tool},
    },
    protocol::method::Method,
};

/// Judging definitions costs far more for each byte than reading any other message.
const LIGHT_LIST: usize = 32 << 10;
/// Schemas that are in use are renewed in their table this often.
const RENEWAL: Duration = Duration::from_secs(1);

impl Auditor {
    /// Whether the server's message that ends with `tail` may be a long list that was not judged before.
    pub fn may_be_new_list(&self, body: &Body, tail: &[u8]) -> bool {
        let mut lists = self.calls.iter().filter(|call| matches!(call.method, Method::ListTools | Method::ListPrompts));
        let Some(call) = lists.find(|call| call.is_open()) else { return false };
        let earlier = call.cursor.as_ref().and_then(|cursor| cursor.walk.as_ref()?.pages()).unwrap_or_default();
        earlier.iter().map(Weigh::heap_bytes).sum::<usize>() + body.held() + tail.len() > LIGHT_LIST
            && !match (body.pending(), tail) {
                (whole, []) | ([], whole) => self.is_known_list(call, whole),
                (start, rest) => self.is_known_list(call, &[start, rest].concat()),
            }
    }

    /// In a hurry heavy schemas are left to `compile_postponed`, and check nothing until then.
    pub fn schemas_of(&mut self, tool: &Arc<Tool>) -> Arc<Schemas> {
        if let Some((recent, since)) = tool.recent_schemas.load().as_deref()
            && self.now - *since < RENEWAL
            && let Some(recent) = recent.upgrade()
        {
            return recent;
        }
        if let Some(known) = self.memory().schemas.update(tool.key(), self.now, |known| known.clone()) {
            tool.recent_schemas.store(Some(Arc::new((Arc::downgrade(&known), self.now))));
            return known;
        }
        let compiled = if self.is_hurried { Schemas::compile_if_light(tool) } else { Some(Schemas::compile(tool)) };
        self.uncompiled.extend(compiled.is_none().then(|| tool.clone()));
        self.memory().schemas.upsert_with(
            tool.key(),
            self.now,
            || compiled.unwrap_or_default().into(),
            |kept| kept.clone(),
        )
    }

    pub fn compile_postponed(&mut self) {
        for tool in std::mem::take(&mut self.uncompiled) {
            let compiled = Arc::new(Schemas::compile(&tool));
            self.memory().schemas.upsert(tool.key(), self.now, |kept| *kept = compiled);
            tool.recent_schemas.store(None);
        }
    }

    /// Leaves them to a later call.
    pub fn forget_postponed(&mut self) {
        for tool in std::mem::take(&mut self.uncompiled) {
            self.memory().schemas.remove(tool.key());
        }
    }
}
