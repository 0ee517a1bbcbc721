//! Event streams, and calls that take time.

mod asks;
mod buffering;
#[cfg(test)]
pub mod cases;
mod endings;
mod event_ids;
mod oversized;
mod progress;
mod waiting;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "streams",
    summary: "Buffering, framing, stalls and progress",
    heart: &[
        Need {
            what: "a request answered on an event stream of its own, or a progress notification",
            rules: &[&endings::WITHOUT_RESPONSE, &endings::MALFORMED, &progress::RULE],
        },
        Need { what: "a tool's result", rules: &[&oversized::RULE] },
    ],
    advice: "Let an agent call a tool, or run `mcp-lookout probe --call` with one that reports progress.",
    rules: &[
        &buffering::BUFFERED,
        &buffering::HEADER_MISSING,
        &endings::MALFORMED,
        &endings::WITHOUT_RESPONSE,
        &endings::CUT,
        &endings::LEFT_OPEN,
        &waiting::SILENT,
        &waiting::STALLED,
        &progress::RULE,
        &waiting::GAVE_UP,
        &oversized::RULE,
        &waiting::HEADERS_LATE,
        &asks::RULE,
        &event_ids::RULE,
    ],
};
