//! Secrets that a server asks the user to type into the client, or puts into an address for the user to visit.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::CHECK;
use crate::protocol::{json::pointer_step, secrets::ascii_pattern};
use crate::rules::prelude::*;

/// `~` stands for what may part two words.
const SECRETS: &str = "pass~(?:word|wd|phrase)|api~(?:key|token|secret)|(?:access|auth|bearer|refresh|session|bot|github|gitlab|slack)~token\
    |(?:secret|private)~(?:access~)?key|client~secret|(?:seed|recovery)~phrase|card~(?:number|no|pin)|credit~card|cvv2?|cvc";
/// A question is short, and its start says what it asks for.
const READ_BYTES: usize = 500;

pub static RULE: Rule = Rule {
    id: "elicitation-exposes-secret",
    severity: Error,
    fires: "A form elicitation has a free-text field for a password, API key, access token, private key or payment card, or a URL elicitation's address holds such a parameter.",
    symptom: "The secret passes through the client, and from there into transcripts and logs.",
    expected: "Secrets are entered on the server's own page",
    fix: "Use an elicitation in URL mode that leads to a page of your own, and let the user sign in and enter the secret there.",
    needs: "an elicitation",
    spec: Some("2026-07-28/client/elicitation#form-mode-security"),
    explained_by: &["token-echoed"],
    is_incidental: true,
    hooks: &[Hook::InputRequest(judge)],
    ..Rule::of(&CHECK)
};

fn secrets() -> String {
    SECRETS.replace('~', "[ _.-]?")
}

fn start(text: &str) -> &[u8] {
    &text.as_bytes()[..text.len().min(READ_BYTES)]
}

/// Whether a name or a label is that of a secret itself, as `password_hint` is not.
fn names_secret(name: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(&format!(r"(?i)(?:{})(?:[ _.-]?(?:confirm|confirmation|again))?[ :*]*$", secrets()))
    });
    name.len() <= READ_BYTES && PATTERN.is_match(name.as_bytes())
}

/// Whether a sentence tells the user to give one.
fn asks_for_secret(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let request = r"(?:^|[.!:,] |please )(?:enter|provide|paste|type|what is) (?:your|the|an?) (?:\w+ ){0,2}?";
        ascii_pattern(&format!(r"(?i){request}(?:{})(?:\s*$|[.:?!,]| (?:for|to|below|here)\b)", secrets()))
    });
    PATTERN.is_match(start(text))
}

fn judge(_: &Cx, request: &InputRequest) -> Verdict {
    if request.method != Method::Elicit {
        return NotChecked;
    }
    verdict(if request.params.get("mode").is("url") { in_address(request) } else { in_form(request) })
}

fn in_form(request: &InputRequest) -> Option<Finding> {
    let fields = request.params.get("requestedSchema").get("properties");
    let text = |json: Json| json.str().unwrap_or_default().into_owned();
    // SDKs wrap a plain question in a form with one field of a neutral name.
    let is_the_question = fields.members().count() == 1 && asks_for_secret(&text(request.params.get("message")));
    let (name, _) = fields.members().find(|(name, field)| {
        let is_free_text =
            field.get("type").is("string") && !field.get("enum").exists() && !field.get("oneOf").exists();
        is_free_text
            && (is_the_question
                || names_secret(name)
                || names_secret(&text(field.get("title")))
                || asks_for_secret(&text(field.get("description"))))
    })?;
    let pointer = format!("{}/requestedSchema/properties/{}", request.pointer, pointer_step(&name));
    Some(
        Finding::new(format!("A form elicitation asks for a password or another secret in {pointer}"))
            .in_message(Server, &pointer)
            .named(&name),
    )
}

fn in_address(request: &InputRequest) -> Option<Finding> {
    let url = url::Url::parse(&request.params.get("url").str()?).ok()?;
    let (name, _) = url.query_pairs().find(|(name, value)| value.len() >= 8 && names_secret(name))?;
    let message =
        format!("In a URL elicitation, {}/url holds a secret in the parameter {}", request.pointer, quoted(&name));
    Some(
        Finding::new(message)
            .fix("Put only a reference to this elicitation in the URL, and have the page check who the user is."),
    )
}
