//! An upstream that wants mutual TLS.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "client-certificate-required",
    severity: Error,
    fires: "The upstream ends the TLS handshake for want of a client certificate, or its gateway answers that none was sent; or it refuses the one in `--upstream-cert`.",
    symptom: "Agents get a 502 or a 400, while a client that has a certificate works directly.",
    expected: "The upstream gets the client certificate that it asks for",
    fix: "A client's certificate cannot pass through a proxy. Give mcp-lookout one with --upstream-cert and --upstream-key, or put it behind the hop that checks certificates.",
    needs: "an https upstream that answers",
    hooks: &[Hook::End(ended), Hook::Reply(refused)],
    ..Rule::over_http(&CHECK)
};

fn ended(cx: &Cx, ended: &Ended) -> Verdict {
    match ended.ending {
        Ending::Unreachable(cause)
            if cx.settings.has_client_certificate && refusal::rejects_client_certificate(cause.as_bytes()) =>
        {
            ours_is_refused("ended the TLS handshake").evidence(cause).into()
        }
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

fn refused(cx: &Cx, reply: &Reply) -> Verdict {
    let (body, has_one) = (reply.body.unwrap_or_default(), cx.settings.has_client_certificate);
    // nginx has these two statuses for it.
    let is_refusal = match reply.status.as_u16() {
        495 | 496 => true,
        400 | 401 | 403 => {
            refusal::wants_client_certificate(body) || (has_one && refusal::rejects_client_certificate(body))
        }
        _ => false,
    };
    if !is_refusal {
        return NotChecked;
    }
    let finding = if has_one {
        ours_is_refused(&format!("answered {}", reply.status))
    } else {
        Finding::new(format!("The upstream wants a client certificate, and answered {} without one", reply.status))
    };
    finding.evidence(excerpt(refusal::words(body).as_bytes())).into()
}

fn ours_is_refused(how: &str) -> Finding {
    Finding::new(format!("The upstream refused the certificate in --upstream-cert, and {how}"))
        .fix("Use a current client certificate from an authority that the upstream trusts, with its intermediates.")
}
