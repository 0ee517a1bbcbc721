//! Findings that are reported only if nothing withdraws them in time.

use std::sync::Arc;

use super::table::{Caps, Table, Weigh};
use crate::{
    audit::{Key, LazySecrets, Time, Violation},
    protocol::secrets::unescape,
};

pub(super) struct Suspicion {
    violation: Violation,
    due: Time,
}

impl Weigh for Suspicion {
    fn heap_bytes(&self) -> usize {
        let finding = &self.violation.finding;
        finding.message.len() + finding.evidence.as_ref().map_or(0, String::len) + 256
    }
}

pub struct Suspicions(pub(super) Table<Suspicion>);

impl Suspicions {
    pub(super) fn new(caps: Caps) -> Self {
        Self(Table::new(caps))
    }

    /// A repeat keeps the first deadline.
    pub(in crate::audit) fn hold(&self, key: Key, violation: Violation, due: Time, secrets: LazySecrets) {
        if self.0.peek(key, |_| ()).is_none() {
            // The request's secrets are gone by the time that it is reported, so they are taken out now.
            let secrets = secrets();
            let is_clean = |text: &str| secrets.find(&unescape(text)).is_empty();
            let client = violation.client.filter(|client| is_clean(client.name_and_version()));
            let trace_id = violation.trace_id.filter(|id| is_clean(id));
            let tool = violation.tool.filter(|tool| is_clean(tool));
            let path = violation.path.map(|path| secrets.mask(&path).into());
            let mut finding = Arc::unwrap_or_clone(violation.finding);
            finding.message = secrets.mask(&finding.message).into_owned();
            finding.evidence = finding.evidence.map(|evidence| secrets.mask(&evidence).into_owned());
            let finding = finding.into();
            let violation = Violation { request_id: None, client, trace_id, tool, path, finding, ..violation };
            self.0.upsert_with(key, due, || Suspicion { violation, due }, |_| ());
        }
    }

    pub(in crate::audit) fn withdraw(&self, key: Key) -> bool {
        self.0.remove(key).is_some()
    }

    pub(in crate::audit) fn take_due(&self, now: Time) -> impl Iterator<Item = Violation> {
        // Rules wait for different times, so the oldest is not always the first that is due.
        self.0.take_where(|suspicion| suspicion.due <= now).into_iter().map(|suspicion| suspicion.violation)
    }
}
