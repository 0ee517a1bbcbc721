//! Findings that are reported only if nothing withdraws them in time.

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
        self.violation.finding.message.len() + 256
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
            // The request's secrets are gone by then, so what names it could not be redacted.
            let secrets = secrets();
            let is_clean = |text: &str| secrets.find(&unescape(text)).is_empty();
            let client = violation.client.filter(|client| is_clean(client.name_and_version()));
            let trace_id = violation.trace_id.filter(|id| is_clean(id));
            let violation = Violation { request_id: None, client, trace_id, ..violation };
            self.0.upsert_with(key, due, || Suspicion { violation, due }, |_| ());
        }
    }

    pub(in crate::audit) fn withdraw(&self, key: Key) -> bool {
        self.0.remove(key).is_some()
    }

    pub(in crate::audit) fn take_due(&self, now: Time) -> impl Iterator<Item = Violation> {
        self.0.take_oldest(now, |suspicion, _| suspicion.due <= now).into_iter().map(|suspicion| suspicion.violation)
    }
}
