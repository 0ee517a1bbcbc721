//! A call on its way from the thread that carried it to the record's thread, which does the slow masking.

use super::{CallSummary, Detail, Shelf, capture::RawCapture};
use crate::{
    audit::{Secrets, Violation},
    output::{Record, Redacted},
};

const MAX_ERROR_CHARS: usize = 500;
const MAX_ID_CHARS: usize = 140;

pub struct Draft {
    pub summary: CallSummary,
    pub shelf: Shelf,
    /// Set the first time that a JSON-RPC request is seen to have ended, and so once for each.
    pub ended_call: Option<EndedCall>,
    /// Most calls have none.
    pub unmasked: Option<Box<Unmasked>>,
}

#[derive(Clone, Copy)]
pub struct EndedCall {
    /// The caller keeps its trace, or has none.
    pub is_sampled: bool,
}

pub struct Unmasked {
    pub secrets: Secrets,
    pub error: Option<Box<str>>,
    pub violations: Vec<Violation>,
    pub capture: Option<RawCapture>,
}

impl Draft {
    /// Masks the summary where it is, and gives the rest.
    pub fn mask(&mut self) -> Detail {
        let Some(unmasked) = self.unmasked.take() else { return Detail::default() };
        let summary = &mut self.summary;
        let Unmasked { secrets, error, violations, capture } = *unmasked;
        for id in [&mut summary.request_id, &mut summary.trace_id, &mut summary.parent_span_id].into_iter().flatten() {
            *id = Redacted::id(id, &secrets, MAX_ID_CHARS);
        }
        summary.error = error.map(|error| Redacted::new(&error, &secrets, MAX_ERROR_CHARS));
        summary.captured = capture.is_some();
        let describe = |violation| {
            Record::of(violation, &summary.subject.upstream, Some(summary.id.run), &secrets, summary.timestamp)
        };
        let violations = violations.iter().map(describe).collect();
        Detail { violations, capture: capture.map(|capture| capture.masked(&secrets)) }
    }
}
