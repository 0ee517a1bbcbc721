//! Core messages that break their revision's schema.

use super::CHECK;
use crate::protocol::Party;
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
    hooks: &[Hook::Sent(sent), Hook::Response(response)],
    ..Rule::of(&CHECK)
};

fn sent(cx: &Cx, sent: &Sent) -> Verdict {
    judge(cx, sent.from, sent.message.method, shape::check_params(sent.message, cx.revision))
}

fn response(cx: &Cx, responded: &Responded) -> Verdict {
    let Some(method) = responded.method else { return NotChecked };
    let checked = match responded.response.body {
        Ok(result) => shape::check_result(method, result, &responded.response.fields, cx.revision, responded.from),
        Err(failure) => shape::check_error(failure, cx.revision),
    };
    judge(cx, responded.from, method, checked)
}

fn judge(cx: &Cx, from: Party, method: Method, checked: Option<Checked>) -> Verdict {
    let Some(checked) = checked else { return NotChecked };
    let Err(departure) = checked else { return Pass };
    let pointer = departure.pointer;
    Finding::new(format!("In {} under {}, {pointer} {}", method.name(), cx.revision.name(), departure.problem))
        .in_message(from, &pointer)
        .evidence(pointer)
        .about(method as u64)
        .into()
}
