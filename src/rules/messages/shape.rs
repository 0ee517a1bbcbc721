//! Core messages that break their revision's schema.

use super::CHECK;
use crate::protocol::shape::{self, Checked};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "message-shape-invalid",
    severity: Error,
    party: None,
    fires: "A core method's params or result break that revision's schema, or `input_required` is misused. Unknown methods, fields and extensions are legal.",
    symptom: "SDKs validate what they receive, and throw the whole message away for one wrong field.",
    expected: "Params and results follow the schema",
    fix: "Give the field at this pointer the type that the schema asks for. Leave an optional field out rather than sending null.",
    needs: "a message of a core method in a known revision",
    spec: Some("2026-07-28/schema"),
    explained_by: &["tool-schema-invalid", "message-not-allowed", "subscription-invalid"],
    hooks: &[
        Hook::Sent(|cx, sent| judge(cx, sent.message.method, shape::check_params(sent.message, cx.revision)?)),
        Hook::Response(response),
    ],
    ..Rule::of(&CHECK)
};

fn response(cx: &Cx, responded: &Responded) -> Verdict {
    let method = responded.method?;
    match responded.response.body {
        Ok(result) => judge(cx, method, shape::check_result(method, result, cx.revision, responded.from)?),
        Err(failure) => judge(cx, method, shape::check_error(failure, cx.revision)?),
    }
}

fn judge(cx: &Cx, method: Method, checked: Checked) -> Verdict {
    verdict(checked.err().map(|departure| {
        let (pointer, problem) = (departure.pointer, departure.problem);
        Finding::new(format!("In {} under {}, {pointer} {problem}", method.name(), cx.revision.name()))
            .evidence(pointer)
            .about(method as u64)
    }))
}
