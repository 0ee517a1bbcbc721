//! Looks for the caller's credential and for well-known secrets, however the text was escaped.

use std::borrow::Cow;

use crate::{
    audit::rule::Cx,
    audit::rule::Text,
    protocol::{json::Json, secrets},
};

pub fn holds_credential(cx: &Cx, text: &Text) -> bool {
    cx.facts.caller.credentials().iter().any(|credential| credential.is_in(text.raw, text.prescan.has_needless_escapes))
}

pub fn is_own_credential_in(cx: &Cx, text: &str) -> bool {
    cx.facts.caller.credentials().iter().any(|credential| credential.is_in(text.as_bytes(), true))
}

/// The kind of the first well-known secret.
pub fn known_secret(cx: &Cx, text: &str) -> Option<&'static str> {
    let find = |text: &str| secrets::find(text, &cx.settings.secret_patterns).next().map(|secret| secret.kind);
    find(text).or_else(|| match secrets::unescape(text) {
        Cow::Owned(plain) => find(&plain),
        Cow::Borrowed(_) => None,
    })
}

/// The same, or the caller's credential.
pub fn any_secret(cx: &Cx, text: &str) -> Option<&'static str> {
    is_own_credential_in(cx, text).then_some("the caller's own credential").or_else(|| known_secret(cx, text))
}

/// Members that look random by design.
pub fn is_opaque(object: Json, key: &str) -> bool {
    matches!(key, "cursor" | "nextCursor" | "requestState" | "blob")
        || (key == "data" && object.get("mimeType").exists())
}
