//! Certificates that fail, or soon will.

use super::CHECK;
use crate::audit::Certificate;
use crate::rules::prelude::*;

pub static INVALID: Rule = Rule {
    id: "upstream-tls-invalid",
    severity: Error,
    fires: "The upstream's certificate is expired, for another name, or lacks a chain to a trusted root.",
    symptom: "Agents cannot connect, though a browser that has cached the intermediate certificate can.",
    expected: "A valid certificate with its whole chain",
    fix: "Serve a current certificate for this name with its intermediates, or pass a private root with --upstream-ca.",
    needs: "a live TLS handshake with an https upstream",
    hooks: &[Hook::End(handshake_failed), Hook::Certificate(accepted)],
    ..Rule::over_http(&CHECK)
};

fn handshake_failed(_: &Cx, ended: &Ended) -> Verdict {
    let Ending::TlsInvalid(cause) = ended.ending else { return NotChecked };
    Finding::new(format!("The upstream's certificate was refused: {cause}")).into()
}

fn accepted(_: &Cx, seen: &Expiry) -> Verdict {
    if seen.which == Certificate::Upstream { Pass } else { NotChecked }
}

pub static EXPIRING: Rule = Rule {
    id: "certificate-expiring",
    fires: "The upstream's certificate, or one of the proxy's own, has under {within} left.",
    symptom: "Every agent loses the server at the same moment.",
    expected: "Certificates renewed in good time",
    fix: "Renew the certificate, and find out why that did not happen automatically.",
    needs: "a live TLS handshake with an https upstream, or --tls-cert",
    limits: Limits { within: Duration::from_secs(14 * 24 * 3600), ..Limits::NONE },
    is_incidental: true,
    hooks: &[Hook::Certificate(expiring)],
    ..Rule::over_http(&CHECK)
};

fn expiring(cx: &Cx, seen: &Expiry) -> Verdict {
    let left = seen.not_after - cx.now.date();
    if left >= cx.limits().within {
        return Pass;
    }
    let whose = match seen.which {
        Certificate::Upstream => "The upstream's certificate",
        Certificate::Listener => "The certificate in --tls-cert",
        Certificate::Client => "The certificate in --upstream-cert",
    };
    let hours = left.as_secs() / 3600;
    let when = if left.is_zero() {
        "has expired".into()
    } else if hours < 48 {
        format!("expires in {hours} h")
    } else {
        format!("expires in {} days", hours / 24)
    };
    Finding::new(format!("{whose} {when}"))
        .evidence(format!("valid until {}", seen.not_after))
        .about(seen.which as u64)
        .into()
}
