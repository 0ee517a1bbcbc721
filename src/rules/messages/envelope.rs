//! Text that is not one JSON-RPC message.

use super::CHECK;
use crate::rules::prelude::*;

pub static MALFORMED: Rule = Rule {
    id: "message-malformed",
    severity: Error,
    party: None,
    fires: "A request or a 2xx body is not UTF-8, not JSON, or not a JSON-RPC 2.0 envelope. An error's id may be null or absent.",
    symptom: "The other side drops the message, and the request hangs or fails with a parse error.",
    expected: "Every message is JSON-RPC 2.0",
    fix: "Send UTF-8 JSON with \"jsonrpc\": \"2.0\" and exactly one of method, result and error; a request's id is a string or an integer.",
    needs: "a message",
    spec: Some("2026-07-28/basic#messages"),
    explained_by: &["content-type-invalid", "request-content-type-invalid", "body-label-mismatch", "stdout-polluted"],
    hooks: &[Hook::Read(malformed)],
    ..Rule::of(&CHECK)
};

fn malformed(_: &Cx, read: &Read) -> Verdict {
    let Some(problem) = read.problem else { return Pass };
    Finding::new(format!("What the {} sent is no JSON-RPC message: {problem}", read.from.name()))
        .evidence(excerpt(read.raw))
        .into()
}

pub static BATCH: Rule = Rule {
    id: "batch-not-allowed",
    severity: Error,
    party: None,
    revisions: V2025_06_18..=V2026_07_28,
    fires: "An array of messages is sent. In earlier revisions a batch is audited message by message.",
    symptom: "Current SDKs refuse the whole batch.",
    expected: "One message at a time",
    fix: "Send each message by itself.",
    needs: "a message",
    spec: Some("2025-06-18/changelog"),
    explained_by: &["message-malformed", "stdout-polluted"],
    hooks: &[Hook::Read(batch)],
    ..Rule::of(&CHECK)
};

fn batch(cx: &Cx, read: &Read) -> Verdict {
    require(!read.is_batch, || {
        Finding::new(format!("The {} sent a batch, which {} does not allow", read.from.name(), cx.revision().name()))
            .evidence(excerpt(read.raw))
    })
}
