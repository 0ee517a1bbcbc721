//! Secrets that a client puts where they will be logged.

use super::CHECK;
use super::search;
use crate::protocol::{json::Document, mirror, secrets::is_credential_name};
use crate::rules::prelude::*;

pub static IN_URL: Rule = Rule {
    id: "token-in-url",
    severity: Error,
    party: Some(Client),
    fires: "The query string holds the caller's credential, a recognisable secret, or a parameter such as `access_token` or `api_key`.",
    symptom: "The secret ends up in access logs, browser history and referrers.",
    expected: "No secrets in URLs",
    fix: "Send the credential in the Authorization header, and replace it: it is in access logs by now.",
    needs: "an HTTP request",
    spec: Some("2026-07-28/basic/authorization#token-requirements"),
    blames_probes: true,
    is_incidental: true,
    field: Some("/request/url"),
    hooks: &[Hook::Request(in_url)],
    ..Rule::over_http(&CHECK)
};

fn in_url(cx: &Cx, (): &()) -> Verdict {
    let Some(query) = cx.facts.request.uri.query() else { return Pass };
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        // A short name such as `auth` may also take a word, such as `oauth`.
        let shortest = if name.len() > "secret".len() { 4 } else { 8 };
        if value.len() >= shortest && is_credential_name(&name) {
            return Finding::new(format!("The URL's query holds a credential in the parameter {}", quoted(&name)))
                .into();
        }
    }
    let Some(secret) = search::any_secret(cx, query) else { return Pass };
    Finding::new(format!("The URL's query holds {secret}")).into()
}

pub static IN_ARGUMENTS: Rule = Rule {
    id: "secret-in-arguments",
    party: Some(Client),
    fires: "Arguments or `Mcp-Param-*` headers hold the caller's credential or a recognisable secret: cloud, forge, chat, payment and model API keys, private keys, JWTs, URLs with passwords, or a match of `secret_patterns`.",
    symptom: "The secret has passed through the model, and is in transcripts and tool logs.",
    expected: "No secrets in arguments",
    fix: "Give the secret to the server through its configuration or OAuth instead of through the model, and replace it.",
    needs: "a request",
    once: true,
    blames_probes: true,
    is_incidental: true,
    field: Some("/request/body/params/arguments"),
    hooks: &[Hook::Text(in_arguments), Hook::Request(in_headers)],
    ..Rule::of(&CHECK)
};

fn in_arguments(cx: &Cx, text: &Text) -> Verdict {
    if text.from != Client {
        return NotChecked;
    }
    if !text.prescan.may_hold_secret && !search::holds_credential(cx, text) {
        return Pass;
    }
    let Ok(document) = Document::parse(text.raw) else { return NotChecked };
    for message in document.root().one_or_many() {
        let arguments = message.get("params").get("arguments");
        let found = arguments.find_text(&search::is_opaque, &mut |text| search::any_secret(cx, text));
        if let Some((pointer, secret)) = found {
            return Finding::new(format!("The arguments hold {secret}"))
                .evidence(format!("/params/arguments{pointer}"))
                .into();
        }
    }
    Pass
}

fn in_headers(cx: &Cx, (): &()) -> Verdict {
    for (name, value) in cx.facts.request.headers.filter(|name| name.as_str().starts_with(headers::PARAM_PREFIX)) {
        if let Some(argument) = mirror::decode(value)
            && let Some(secret) = search::any_secret(cx, &argument)
        {
            return Finding::new(format!("The header {} holds {secret}", quoted(name.as_str()))).into();
        }
    }
    NotChecked
}
