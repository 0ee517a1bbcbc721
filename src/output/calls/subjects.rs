//! Who asked for what, redacted once for all the calls that share it.

use std::{hash::BuildHasher, sync::Arc};

use foldhash::{HashMap, quality::RandomState};
use http::header;
use parking_lot::Mutex;
use thread_local::ThreadLocal;

use super::Subject;
use crate::{
    audit::{FinishedCall, Kind, LazySecrets},
    output::{Redacted, labels::UNKNOWN},
    protocol::{Implementation, method::Method},
};

const MAX_CHARS: usize = 140;
const MAX_CACHED: usize = 512;

pub struct Subjects {
    upstream: Redacted,
    hasher: RandomState,
    /// Kept by thread, so that healthy traffic shares no lock.
    cached: ThreadLocal<Mutex<HashMap<u64, Arc<Subject>>>>,
}

impl Subjects {
    pub fn new(upstream: &str) -> Self {
        Self { upstream: Redacted::own(upstream), hasher: RandomState::default(), cached: ThreadLocal::new() }
    }

    pub fn forget(&self) {
        for cached in self.cached.iter() {
            cached.lock().clear();
        }
    }

    pub fn of(&self, finished: &FinishedCall, secrets: LazySecrets) -> Arc<Subject> {
        let FinishedCall { facts, call, client, server, http, .. } = finished;
        let user_agent = if client.is_none() { facts.request.headers.get(header::USER_AGENT) } else { None };
        let notice = facts.method.filter(|method| *method != Method::Other).map(|method| method.name().into());
        let method = call.map(|call| call.method_name()).or(notice);
        let tool = call.and_then(|call| call.tool.as_deref());
        let revision = call.map(|call| call.revision).or((facts.kind == Kind::Mcp).then_some(facts.revision));
        let request_line = http.as_ref().map(|http| (http.method.as_str(), http.path));
        let key = self.hasher.hash_one((client, user_agent, server, &method, tool, revision, request_line));

        let mut cached = self.cached.get_or_default().lock();
        if let Some(known) = cached.get(&key) {
            return known.clone();
        }
        let secrets = secrets();
        let text = |text: &str| Redacted::new(text, &secrets, MAX_CHARS);
        let user_agent = user_agent.map(String::from_utf8_lossy);
        let subject = Arc::new(Subject {
            upstream: self.upstream.clone(),
            client: client.as_ref().map(Implementation::name_and_version).or(user_agent.as_deref()).map(text),
            client_name: client.as_ref().map_or_else(|| Redacted::own(UNKNOWN), |client| text(client.name())),
            server: server.as_ref().map(|server| text(server.name_and_version())),
            method: method.as_deref().map(text),
            tool: tool.map(text),
            revision: revision.map(|revision| Redacted::own(revision.name())),
            http_method: request_line.map(|(method, _)| text(method)),
            path: request_line.map(|(_, path)| text(path)),
        });
        if cached.len() >= MAX_CACHED {
            cached.clear();
        }
        cached.insert(key, subject.clone());
        subject
    }
}
