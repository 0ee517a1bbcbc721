//! Core messages that break their revision's schema.

use super::CHECK;
use crate::protocol::Party;
use crate::protocol::shape::{Checked, Harm};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "message-shape-invalid",
    severity: Error,
    party: None,
    fires: "The params or result of a core method or a task break that revision's schema, `input_required` is misused, or a `resultType` is unknown and the client declared no extension that could define it. So do `data` or `blob` that is not Base64, a `lastModified` without a zone, a root that is no `file://` URI, and an elicitation's bad URL. Unknown methods, fields and extensions are legal.",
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
    judge(cx, sent.from, sent.message.method, sent.shape(cx))
}

fn response(cx: &Cx, responded: &Responded) -> Verdict {
    let Some(method) = responded.method else { return NotChecked };
    judge(cx, responded.from, method, responded.shape(cx))
}

fn judge(cx: &Cx, from: Party, method: Method, checked: Option<&Checked>) -> Verdict {
    let mismatch = match checked {
        None => return NotChecked,
        Some(Err(mismatch)) if mismatch.flaw.is_none_or(|flaw| flaw.harm == Harm::Fatal) => mismatch,
        Some(_) => return Pass,
    };
    let pointer = &mismatch.pointer;
    let finding =
        Finding::new(format!("In {} under {}, {pointer} {}", method.name(), cx.revision().name(), mismatch.problem))
            .in_message(from, pointer)
            .evidence(pointer)
            .about(method as u64);
    match mismatch.flaw {
        Some(flaw) => {
            Finding { message: format!("{}. {}", finding.message, flaw.effect), ..finding }.fix(flaw.fix).into()
        }
        None => finding.into(),
    }
}
