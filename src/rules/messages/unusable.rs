//! Content that has the right shape, and that clients still cannot use.

use super::CHECK;
use crate::protocol::Party;
use crate::protocol::shape::{Checked, Harm};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "content-unusable",
    also: Some(Info),
    party: None,
    fires: "A field has the right type and a value that some clients cannot use: empty or mislabelled media, a bad URI or URI template, a prompt or argument without a name, or a legacy acknowledgement such as that of `ping` that is not empty. Info for a resource's bad MIME type, an unsafe icon, a task's bad timestamp, or a resource or program without a name.",
    symptom: "The message looks right in curl, and the client throws it away or shows nothing.",
    expected: "Values that clients can use",
    fix: "Correct the value at this pointer.",
    needs: "a message of a core method in a known revision",
    spec: Some("2026-07-28/schema"),
    explained_by: &["message-not-allowed", "subscription-invalid"],
    is_incidental: true,
    hooks: &[Hook::Sent(sent), Hook::Response(response)],
    ..Rule::of(&CHECK)
};

fn sent(cx: &Cx, sent: &Sent) -> Verdict {
    judge(sent.from, sent.message.method, sent.shape(cx))
}

fn response(cx: &Cx, responded: &Responded) -> Verdict {
    let Some(method) = responded.method else { return NotChecked };
    judge(responded.from, method, responded.shape(cx))
}

fn judge(from: Party, method: Method, checked: Option<&Checked>) -> Verdict {
    let Some(checked) = checked else { return NotChecked };
    let Err(mismatch) = checked else { return Pass };
    let Some(flaw) = mismatch.flaw else { return NotChecked };
    let severity = match flaw.harm {
        Harm::Slight => Info,
        Harm::Partial => Warning,
        // That is `message-shape-invalid`.
        Harm::Fatal => return NotChecked,
    };
    Finding::new(format!("In {}, {} {}. {}", method.name(), mismatch.pointer, mismatch.problem, flaw.effect))
        .in_message(from, &mismatch.pointer)
        .evidence(&mismatch.pointer)
        .severity(severity)
        .fix(flaw.fix)
        .about(topic((method, flaw.fix)))
        .into()
}
