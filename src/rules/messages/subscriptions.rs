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

fn sent(cx: &Cx, Sent { from, message }: &Sent) -> Verdict {
    only_if(*from == Server && message.id.is_none() && message.method != Method::Cancelled)?;
    let is_unattributed = cx.call.is_none() && !cx.facts.is_http() && message.method.announces_list_change();
    let listen = cx.call.filter(|call| call.method == Method::Listen);
    only_if(listen.is_some() || is_unattributed)?;
    let id = Id::read(message.params.get("_meta").get(meta::SUBSCRIPTION));
    let problem = match listen {
        Some(listen) if !listen.is_acknowledged && message.method != Method::Acknowledged => {
            "came before the acknowledgement"
        }
        _ if id.is_none() => "has no subscription id in _meta",
        Some(listen) if id.as_ref() != Some(&listen.id) => "has a subscription id that is not the listen request's id",
        Some(listen) if !listen.subscription.allows(message.method) => "was not asked for",
        _ => return listen.and(PASS),
    };
    Finding::new(format!("The subscription's {} {problem}", quoted(&message.method_name))).into()
}

fn closed(_: &Cx, answer: &Answer) -> Verdict {
    only_if(answer.call.method == Method::Listen && answer.body.is_ok())?;
    require(answer.call.is_acknowledged, || {
        Finding::new("The subscription was closed with a result, but never acknowledged")
    })
}
