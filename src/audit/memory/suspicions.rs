//! Findings that are reported only if nothing withdraws them in time.

use super::table::{Caps, Table, Weigh};
use crate::{
    audit::{Charge, Key, LazySecrets, Time},
    protocol::secrets::unescape,
};

pub(super) struct Suspicion {
    charge: Charge,
    due: Time,
}

impl Weigh for Suspicion {
    fn heap_bytes(&self) -> usize {
        self.charge.finding.message.len() + 256
    }
}

pub struct Suspicions(pub(super) Table<Suspicion>);

impl Suspicions {
    pub(super) fn new(caps: Caps) -> Self {
        Self(Table::new(caps))
    }

    /// A repeat keeps the first deadline.
    pub fn hold(&self, key: Key, charge: Charge, due: Time, secrets: LazySecrets) {
        if self.0.peek(key, |_| ()).is_none() {
            // The request's secrets are gone by then, so what names it could not be redacted.
            let secrets = secrets();
            let is_clean = |text: &str| secrets.find(&unescape(text)).is_empty();
            let client = charge.client.filter(|client| is_clean(client.name_and_version()));
            let trace_id = charge.trace_id.filter(|id| is_clean(id));
            let charge = Charge { request_id: None, client, trace_id, ..charge };
            self.0.upsert_with(key, due, || Suspicion { charge, due }, |_| ());
        }
    }

    pub fn withdraw(&self, key: Key) -> bool {
        self.0.remove(key).is_some()
    }

    pub fn take_due(&self, now: Time) -> impl Iterator<Item = Charge> {
        self.0.take_oldest(|suspicion, _| suspicion.due <= now).into_iter().map(|suspicion| suspicion.charge)
    }
}
