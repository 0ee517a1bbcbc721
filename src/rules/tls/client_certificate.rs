//! An upstream that wants mutual TLS.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "client-certificate-required",
    severity: Error,
    fires: "The upstream ends the TLS handshake for want of a client certificate, or its gateway answers that none was sent.",
    symptom: "Agents get a 502 or a 400, while a client that has a certificate works directly.",
    expected: "The upstream asks for no client certificate",
    fix: "A client's certificate cannot pass through a proxy. Put the proxy behind the hop that checks certificates, or exempt it there.",
    needs: "an https upstream that answers",
    hooks: &[Hook::End(ended), Hook::Reply(refused)],
    ..Rule::over_http(&CHECK)
};

fn ended(cx: &Cx, ended: &Ended) -> Verdict {
    match ended.ending {
        Ending::Unreachable(cause) if refusal::wants_client_certificate(cause.as_bytes()) => {
            Finding::new("The upstream wants a client certificate, and ended the TLS handshake without one")
                .evidence(cause)
                .into()
        }
        _ if cx.facts.is_served() && cx.settings.upstream_url.as_ref().is_some_and(|url| url.scheme() == "https") => {
            Pass
        }
        _ => NotChecked,
    }
}

fn refused(_: &Cx, reply: &Reply) -> Verdict {
    let body = reply.body.unwrap_or_default();
    // nginx has these two statuses for it.
    let is_refusal = match reply.status.as_u16() {
        495 | 496 => true,
        400 | 401 | 403 => refusal::wants_client_certificate(body),
        _ => false,
    };
    if !is_refusal {
        return NotChecked;
    }
    Finding::new(format!("The upstream wants a client certificate, and answered {} without one", reply.status))
        .evidence(excerpt(refusal::words(body).as_bytes()))
        .into()
}
