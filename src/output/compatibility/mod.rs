//! Keeps what has met the conditions of clients' limits, for the table of compatibility.

mod report;
mod row;
#[cfg(test)]
mod tests;

use std::{
    cmp::Reverse,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
pub use report::{Compatibility, CompatibilityReport, Reason};

use super::{CheckReport, ClientReport, Redacted, Reporter, record::MAX_NAME_CHARS};
use crate::audit::{
    LazySecrets, Secrets, Settings, Time,
    profiles::{Assessment, Hit, Profiles, Sightings, tool_list::Hits},
    tools::Toolset,
};

/// Past each of these, the one seen longest ago is dropped.
const MAX_LISTS: usize = 8;
const MAX_RESPONSES: usize = 200;
const MAX_TEXT_CHARS: usize = 600;

/// What has met one condition. Its text is redacted.
struct Found {
    /// The first.
    hit: Hit,
    tools: Vec<Redacted>,
    count: usize,
}

impl Found {
    fn new(hits: &Hits, secrets: &Secrets) -> Self {
        let names = hits.first.iter().filter_map(|hit| hit.tool.as_deref());
        let tools: Vec<_> = names.map(|name| Redacted::new(name, secrets, MAX_NAME_CHARS)).collect();
        let first = &hits.first[0];
        let hit = Hit {
            tool: tools.first().map(|name| Arc::from(&**name)),
            because: Redacted::new(&first.because, secrets, MAX_TEXT_CHARS).to_string(),
            ..*first
        };
        Self { hit, count: if tools.is_empty() { 0 } else { hits.count }, tools }
    }
}

struct List {
    toolset: Weak<Toolset>,
    tool_count: usize,
    found: Vec<Found>,
    seen: Time,
}

/// A result, a wait or a document.
struct Response {
    /// As it was on the wire, to know it again.
    tool: Option<Arc<str>>,
    found: Found,
    seen: Time,
}

struct Kept {
    profiles: Arc<Profiles>,
    named: Vec<Arc<str>>,
    /// These two have the one seen last at the end.
    lists: Vec<List>,
    responses: Vec<Response>,
}

pub(super) struct CompatibilityTable {
    kept: Mutex<Kept>,
    sightings: Sightings,
}

impl Default for CompatibilityTable {
    fn default() -> Self {
        let kept = Kept { profiles: Profiles::built_in(), named: Vec::new(), lists: Vec::new(), responses: Vec::new() };
        Self { kept: kept.into(), sightings: Sightings::default() }
    }
}

impl CompatibilityTable {
    pub fn configure(&self, settings: &Settings) {
        let mut kept = self.kept.lock();
        if kept.profiles.digest != settings.profiles.digest {
            kept.lists.clear();
            kept.responses.clear();
        }
        kept.profiles = settings.profiles.clone();
        kept.named = settings.clients.clone();
    }

    pub fn note(&self, assessment: &Assessment, secrets: LazySecrets) {
        let Assessment { hits, list, now, .. } = *assessment;
        if let Some((profile, version)) = assessment.caller {
            self.sightings.note(profile, version, list, now);
        }
        if list.is_none() && hits.is_empty() {
            return;
        }
        let mut kept = self.kept.lock();
        // The exchange began before a reload, so its conditions have other indices.
        if kept.profiles.digest != assessment.profiles.digest {
            return;
        }
        match list {
            Some(toolset) => kept.note_list(toolset, hits, secrets, now),
            None => hits.iter().for_each(|hits| kept.note_response(hits, secrets, now)),
        }
    }
}

impl Reporter {
    /// The clients in use first, then the worst.
    pub(super) fn compatibility_reports(
        &self,
        checks: &[CheckReport],
        clients: &[ClientReport],
        now: Time,
        window: Duration,
    ) -> Vec<CompatibilityReport> {
        let (kept, sightings) = (&self.compatibility.kept.lock(), &self.compatibility.sightings);
        let evidence = row::Evidence { kept, sightings, checks, clients, now, window };
        let mut rows: Vec<_> = kept.profiles.all.iter().filter_map(|profile| evidence.row(profile)).collect();
        if rows.iter().all(|row| row.checked.is_empty() && row.reasons.is_empty()) {
            rows.retain(|row| row.seen || row.named);
        }
        rows.sort_by_key(|row| Reverse((row.seen || row.named, row.state)));
        rows
    }
}

impl Kept {
    fn note_list(&mut self, toolset: &Arc<Toolset>, hits: &[Hits], secrets: LazySecrets, now: Time) {
        let known = self.lists.iter().position(|list| list.toolset.as_ptr() == Arc::as_ptr(toolset));
        let list = match known {
            Some(index) => List { seen: now, ..self.lists.remove(index) },
            None => {
                let secrets = secrets();
                let found = hits.iter().map(|hits| Found::new(hits, &secrets)).collect();
                List { toolset: Arc::downgrade(toolset), tool_count: toolset.tools.len(), found, seen: now }
            }
        };
        if self.lists.len() == MAX_LISTS {
            self.lists.remove(0);
        }
        self.lists.push(list);
    }

    fn note_response(&mut self, hits: &Hits, secrets: LazySecrets, now: Time) {
        let hit = &hits.first[0];
        let is_same = |known: &Response| {
            (known.found.hit.condition, known.found.hit.is_sure, &known.tool) == (hit.condition, hit.is_sure, &hit.tool)
        };
        let response = match self.responses.iter().rposition(is_same) {
            Some(index) => Response { seen: now, ..self.responses.remove(index) },
            None => Response { tool: hit.tool.clone(), found: Found::new(hits, &secrets()), seen: now },
        };
        if self.responses.len() == MAX_RESPONSES {
            self.responses.remove(0);
        }
        self.responses.push(response);
    }
}
