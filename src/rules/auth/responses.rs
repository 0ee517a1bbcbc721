//! Answers that look like success, and that clients cannot use.

use super::{CHECK, wording};
use crate::{
    protocol::oauth::{
        Endpoint,
        documents::{self, Flaw, Sdk},
    },
    rules::prelude::*,
};

pub static INVALID: Rule = Rule {
    id: "oauth-response-invalid",
    severity: Error,
    also: Some(Warning),
    fires: "A successful registration or token response is one that the SDK clients cannot parse, or a redirect with a code has lost its `state` or has the wrong `iss`. A warning where only one SDK fails.",
    symptom: "The server's log shows a successful sign-in, and the client shows an error or starts again.",
    expected: "OAuth responses that clients can parse",
    fix: "Answer with a JSON object in the form that OAuth prescribes, and leave out the members that have no value.",
    needs: "a successful registration, authorization or token request through the proxy",
    spec: Some("2026-07-28/basic/authorization"),
    hooks: &[Hook::OAuth(judge)],
    ..Rule::over_http(&CHECK)
};

fn judge(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    if exchange.gives_code() {
        return judge_redirect(cx, exchange);
    }
    let is_read = exchange.status.is_success() && exchange.body.is_some();
    if !is_read || !exchange.is_from_client || exchange.error.is_some() {
        return NotChecked;
    }
    let flaw = match exchange.endpoint {
        Endpoint::Authorization => return NotChecked,
        Endpoint::Registration => documents::registration(exchange.json),
        Endpoint::Token => {
            let wants_other_type = cx.facts.request.headers.has(DPOP) || exchange.request.has("subject_token");
            documents::tokens(exchange.json, !wants_other_type)
        }
    };
    let Some(flaw) = flaw else { return Pass };
    let mut subject = format!("{}, but the response", wording::outcome(cx, exchange));
    if !exchange.json.exists()
        && let Some(label) = cx.facts.response_header(header::CONTENT_TYPE)
    {
        subject += &format!(", labelled {},", quoted(&label));
    }
    finding(&subject, &flaw).about(wording::topic(exchange)).into()
}

const DPOP: http::HeaderName = http::HeaderName::from_static("dpop");

/// `subject` starts the sentence.
pub fn finding(subject: &str, flaw: &Flaw) -> Finding {
    let severity = if flaw.fails == Sdk::Both { Error } else { Warning };
    Finding::new(format!("{subject} {}, so {}", flaw.problem, flaw.fails.refusal())).severity(severity)
}

fn judge_redirect(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    if !exchange.returns_to_client() {
        return NotChecked;
    }
    let subject = "The redirect that brings the client its code";
    if let Some(state) = exchange.request.get("state")
        && exchange.answer.get("state") != Some(state)
    {
        let problem = if exchange.answer.has("state") { "has another state than the request" } else { "has no state" };
        return Finding::new(format!("{subject} {problem}, so the client takes it for a forgery"))
            .fix("Return the request's `state` unchanged, and percent-encode it once.")
            .into();
    }
    let issuer = cx.memory.discovery.shown().issuer.clone();
    let Some(issuer) = issuer else { return Pass };
    let problem = match exchange.answer.get("iss") {
        Some(named) if named != &*issuer.name => {
            format!("has the iss {}, but the issuer is {}", quoted(named), quoted(&issuer.name))
        }
        None if issuer.promises_iss => "has no iss, which the metadata promises".to_owned(),
        _ => return Pass,
    };
    Finding::new(format!("{subject} {problem}: version 2 of both SDK clients refuses it"))
        .fix("Send the metadata's `issuer` as `iss`, character for character.")
        .into()
}
