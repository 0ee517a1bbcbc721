//! What may come on a `subscriptions/listen` stream.

use super::CHECK;
use crate::protocol::{jsonrpc::Id, meta};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "subscription-invalid",
    severity: Error,
    revisions: MODERN,
    fires: "A subscription does not start with its acknowledgement, or a notification on it lacks the subscription's id or is of a type that was not asked for.",
    symptom: "The client waits for the acknowledgement for ever, or drops notifications that it cannot attribute.",
    expected: "An acknowledgement first, then only what was asked for",
    fix: "Send notifications/subscriptions/acknowledged first, put the listen request's id in each _meta, and apply the filter.",
    needs: "a subscriptions/listen request",
    spec: Some("2026-07-28/basic/patterns/subscriptions"),
    once: true,
    hooks: &[Hook::Sent(sent), Hook::Answer(closed)],
    ..Rule::of(&CHECK)
};

fn sent(cx: &Cx, Sent { from, message, .. }: &Sent) -> Verdict {
    if *from != Server || message.id.is_some() || message.method == Method::Cancelled {
        return NotChecked;
    }
    let is_unattributed = cx.call.is_none() && !cx.facts.is_http() && message.method.announces_list_change();
    let listen = cx.call.filter(|call| call.method == Method::Listen);
    if listen.is_none() && !is_unattributed {
        return NotChecked;
    }
    let fail = |problem: &str| -> Verdict {
        Finding::new(format!("The subscription's {} {problem}", quoted(&message.method_name))).into()
    };
    if listen.is_some_and(|listen| !listen.is_acknowledged) && message.method != Method::Acknowledged {
        return fail("came before the acknowledgement");
    }
    let Some(id) = Id::read(message.params.get("_meta").get(meta::SUBSCRIPTION)) else {
        return fail("has no subscription id in _meta");
    };
    let Some(listen) = listen else { return NotChecked };
    if id != listen.id {
        return fail("has a subscription id that is not the listen request's id");
    }
    if !listen.subscription.allows(message.method) {
        return fail("was not asked for");
    }
    Pass
}

fn closed(_: &Cx, answer: &Answer) -> Verdict {
    if answer.call.method != Method::Listen || answer.body.is_err() {
        return NotChecked;
    }
    require(answer.call.is_acknowledged, || {
        Finding::new("The subscription was closed with a result, but never acknowledged")
    })
}
