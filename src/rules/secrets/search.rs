//! Looks for the caller's credential and for well-known secrets, however the text was escaped.

use memchr::memmem;

use crate::{
    audit::Cx,
    protocol::{json::Json, secrets},
    rules::Text,
};

/// Preparing the search for a whole token costs more than a small message does, so this much is looked for first.
const ENDING: usize = 8;

/// Those that could not turn up in a text by chance.
pub fn credentials<'a>(cx: &'a Cx) -> impl Iterator<Item = &'a [u8]> {
    let all = cx.facts.credential.map(|_| cx.facts.request.credentials(cx.settings));
    all.into_iter().flatten().filter(|credential| secrets::is_distinctive(credential))
}

/// `is_escaped` says that the text may spell letters and digits as escapes.
pub fn holds(text: &[u8], credential: &[u8], is_escaped: bool) -> bool {
    if text.len() < credential.len() {
        return false;
    }
    let may_be_escaped = || credential.iter().any(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte));
    let ending = &credential[credential.len().saturating_sub(ENDING)..];
    (memmem::find(text, ending).is_some() && memmem::find(text, credential).is_some())
        || ((is_escaped || (memchr::memchr2(b'%', b'\\', text).is_some() && may_be_escaped()))
            && memmem::find(secrets::unescape(&String::from_utf8_lossy(text)).as_bytes(), credential).is_some())
}

pub fn holds_credential(cx: &Cx, text: &Text) -> bool {
    credentials(cx).any(|credential| holds(text.raw, credential, text.glance.has_needless_escapes))
}

/// The kind of the first well-known secret.
pub fn known_secret(cx: &Cx, text: &str) -> Option<&'static str> {
    let find = |text: &str| secrets::find(text, &cx.settings.secret_patterns).next().map(|secret| secret.kind);
    find(text).or_else(|| find(&Some(secrets::unescape(text)).filter(|plain| plain != text)?))
}

/// The same, or the caller's credential.
pub fn any_secret(cx: &Cx, text: &str) -> Option<&'static str> {
    let is_own = credentials(cx).any(|credential| holds(text.as_bytes(), credential, true));
    is_own.then_some("the caller's own credential").or_else(|| known_secret(cx, text))
}

/// Members that look random by design.
pub fn is_opaque(object: Json, key: &str) -> bool {
    matches!(key, "cursor" | "nextCursor" | "requestState" | "blob")
        || (key == "data" && object.get("mimeType").exists())
}
