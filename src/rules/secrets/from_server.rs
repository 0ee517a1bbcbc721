//! Secrets that a server gives away.

use super::CHECK;
use super::search;
use crate::protocol::{json::Document, secrets::unescape};
use crate::rules::prelude::*;

pub static ECHOED: Rule = Rule {
    id: "token-echoed",
    severity: Error,
    fires: "The caller's own credential comes back in a header, result, error or log message. One of under eight characters, or of lower-case letters alone, is not looked for.",
    symptom: "The credential reaches the model, and from there transcripts and other tools.",
    expected: "Credentials never come back",
    fix: "Keep request headers and backend errors out of responses, and replace the credential.",
    needs: "a response with a body, to a request with a credential",
    spec: Some("2026-07-28/basic/authorization/security-considerations#token-theft"),
    once: true,
    is_incidental: true,
    hooks: &[Hook::Text(echoed), Hook::Reply(echoed_in_header)],
    ..Rule::over_http(&CHECK)
};

fn echoed(cx: &Cx, text: &Text) -> Verdict {
    if text.from != Server || cx.facts.caller.credentials().is_empty() {
        return NotChecked;
    }
    require(!search::holds_credential(cx, text), || {
        let evidence = pointer_to_credential(cx, text.raw).unwrap_or_else(|| excerpt(text.raw));
        Finding::new("The caller's own credential came back in the response's body").evidence(evidence)
    })
}

fn pointer_to_credential(cx: &Cx, raw: &[u8]) -> Option<String> {
    let document = Document::parse(raw).ok()?;
    let mut holds_it = |text: &str| search::is_own_credential_in(cx, text).then_some(());
    let (pointer, ()) = document.root().find_text(&|_, _| false, &mut holds_it)?;
    Some(pointer)
}

fn echoed_in_header(cx: &Cx, _: &Reply) -> Verdict {
    for credential in cx.facts.caller.credentials() {
        for (name, value) in cx.facts.response_headers().iter() {
            if credential.is_in(value, false) {
                let name = quoted(name.as_str());
                return Finding::new(format!("The caller's own credential came back in the header {name}")).into();
            }
        }
    }
    NotChecked
}

pub static IN_RESPONSE: Rule = Rule {
    id: "secret-in-response",
    fires: "A message or error body from the server holds a recognisable secret. Hashes, UUIDs, cursors, `requestState`, media and placeholders are not secrets.",
    symptom: "The secret reaches the model, and from there transcripts and other tools.",
    expected: "No secrets in responses",
    fix: "Filter secrets out of what the tool returns, and replace this one.",
    needs: "a message from the server, other than an HTTP refusal",
    spec: Some("2026-07-28/server/tools#security-considerations"),
    explained_by: &["token-echoed"],
    once: true,
    is_incidental: true,
    hooks: &[Hook::Text(in_response)],
    ..Rule::of(&CHECK)
};

fn in_response(cx: &Cx, text: &Text) -> Verdict {
    if text.from != Server {
        return NotChecked;
    }
    // A clean refusal says nothing about what the server sends to those whom it lets in.
    let clean = if cx.facts.is_served() || !cx.facts.is_http() { Pass } else { NotChecked };
    if !text.prescan.may_hold_secret {
        return clean;
    }
    let found = match Document::parse(text.raw) {
        Ok(document) => document.root().find_text(&search::is_opaque, &mut |text| search::known_secret(cx, text)),
        Err(_) => search::known_secret(cx, &String::from_utf8_lossy(text.raw)).map(|secret| (String::new(), secret)),
    };
    let Some((pointer, secret)) = found else { return clean };
    Finding::new(format!("The server sent {secret}")).evidence(pointer).into()
}

pub static IN_LOG: Rule = Rule {
    id: "token-in-server-log",
    severity: Error,
    fires: "A credential seen in traffic turns up in a file named by `--watch-log`, which is followed through rotation.",
    symptom: "Everyone who can read the logs can act as any user.",
    expected: "No credentials in the server's log",
    fix: "Mask Authorization and API key headers in the server's logging, purge the log, and replace the credential.",
    needs: "--watch-log or `mcp-lookout probe --server-log`, a request with a credential, then a line in that log",
    spec: Some("2026-07-28/basic/authorization/security-considerations#token-theft"),
    hooks: &[Hook::LogLine(in_log)],
    ..Rule::over_http(&CHECK)
};

fn in_log(cx: &Cx, LogLine { file, line }: &LogLine) -> Verdict {
    let seen = &cx.memory.credentials;
    if seen.is_empty() {
        return NotChecked;
    }
    let plain = unescape(line);
    require(seen.find(line).is_empty() && (plain == *line || seen.find(&plain).is_empty()), || {
        Finding::new(format!("A credential seen in traffic was written to {}", quoted(file)))
            .evidence(excerpt(line.as_bytes()))
    })
}
