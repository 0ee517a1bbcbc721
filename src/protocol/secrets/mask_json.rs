//! Masks JSON token by token. No tree is built, so any depth will do, and order, spacing and numbers stay as written.

use std::{borrow::Cow, ops::Range};

use serde::de::IgnoredAny;

use super::{
    labels::{is_ordinary_member, is_value_in_list},
    mask::{MARK, Masker, merged},
    names::{Secrecy, is_among},
};

/// JSON that lies in more strings than this is masked whole.
const MAX_NESTED_DOCUMENTS: usize = 8;

/// `None` if `json` is not JSON. `nesting` counts the strings that it lies in.
pub(super) fn mask<'t>(masker: &Masker, json: &'t str, nesting: usize) -> Option<Cow<'t, str>> {
    serde_json::from_str::<IgnoredAny>(json).ok()?;
    if nesting > MAX_NESTED_DOCUMENTS {
        return Some(MARK.into());
    }
    // An operator's pattern may take in a key with its value, and a credential may be a number.
    let mut known = merged(json, (masker.known)(json)).into_iter().peekable();
    let mut context = Context::default();
    let mut masked = String::new();
    let mut copied = 0;
    let mut at = 0;
    while let Some(mut token) = next_token(json, at) {
        while known.next_if(|secret| secret.end <= token.start).is_some() {}
        let written = &json[token.clone()];
        let is_known = known.peek().is_some_and(|secret| {
            let is_inside_string = written.starts_with('"') && token.start < secret.start && secret.end < token.end;
            secret.start < token.end && !is_inside_string && !written.starts_with(['{', '}', '[', ']'])
        });
        let text = decoded(written);
        let place = Place { before: json[..token.start].trim_end(), after: json[token.end..].trim_start() };
        let is_secret = context.take(written, text.as_deref(), &place);
        let is_private =
            place.before.ends_with(':') && masker.fields.iter().any(|field| field.eq_ignore_ascii_case(&context.key));
        let replacement = if is_secret || is_private || is_known {
            token.end = end_of_value(json, token.clone());
            Some(MARK.to_owned())
        } else {
            let name = if place.is_key() { "" } else { &context.key };
            text.and_then(|text| mask_string(masker, &text, name, nesting))
        };
        if let Some(replacement) = replacement {
            masked.push_str(&json[copied..token.start]);
            masked.push_str(&serde_json::Value::String(replacement).to_string());
            copied = token.end;
        }
        at = token.end;
    }
    Some(if copied == 0 { json.into() } else { (masked + &json[copied..]).into() })
}

/// `None` if it holds no secret.
fn mask_string(masker: &Masker, text: &str, name: &str, nesting: usize) -> Option<String> {
    let may_be_json = text.trim_start().starts_with(['{', '[', '"']);
    let as_json = if may_be_json { mask(masker, text, nesting + 1) } else { None };
    let masked = as_json.unwrap_or_else(|| masker.mask_text(text, name));
    (masked != text).then(|| masked.into_owned())
}

/// The text around a token, without the spaces next to it.
struct Place<'a> {
    before: &'a str,
    after: &'a str,
}

impl Place<'_> {
    fn is_key(&self) -> bool {
        self.after.starts_with(':')
    }
}

/// What the tokens so far say about the next.
#[derive(Default)]
struct Context {
    key: String,
    /// This object names a secret, as `{"name": "API_KEY", "value": …}` does.
    names_secret: bool,
    /// The last token, if it was a secret-like name in a list, and whether it started that list.
    listed_name: Option<(String, bool)>,
}

impl Context {
    /// Notes a token, with its text if it is a string, and says whether it starts a value under a secret-like name.
    fn take(&mut self, written: &str, text: Option<&str>, place: &Place) -> bool {
        let listed_name = self.listed_name.take();
        if place.is_key() {
            text.unwrap_or_default().clone_into(&mut self.key);
            return false;
        }
        if matches!(written, "{" | "}") && !place.before.ends_with(':') {
            self.names_secret = false;
        }
        if matches!(written, "}" | "]" | "null" | "true" | "false" | "\"\"") {
            return false;
        }
        let name = text.filter(|text| !text.contains(' ') && is_secret(text, ""));
        if place.before.ends_with(':') {
            self.names_secret |= name.is_some() && self.key_ends_in(&["name", "key", "header", "field", "variable"]);
            return is_secret(&self.key, written) || (self.names_secret && self.key_ends_in(&["value", "values"]));
        }
        if let (Some((name, is_first)), Some(item)) = (listed_name, text)
            && is_value_in_list(&name, item, is_first && place.after.starts_with(']'))
        {
            return true;
        }
        if !is_among(&self.key, "required enum") {
            self.listed_name = name.map(|name| (name.to_owned(), place.before.ends_with('[')));
        }
        false
    }

    /// As `ParameterValue` ends in `value`.
    fn key_ends_in(&self, words: &[&str]) -> bool {
        let key = self.key.to_ascii_lowercase();
        words.iter().any(|word| key.ends_with(word))
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    Secrecy::of(name).is_some() && !is_ordinary_member(name, value)
}

/// The next string, number, literal or bracket of valid JSON.
fn next_token(json: &str, from: usize) -> Option<Range<usize>> {
    let bytes = json.as_bytes();
    let is_between = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, b',' | b':');
    let start = from + bytes[from..].iter().position(|byte| !is_between(byte))?;
    let mut end = start + 1;
    match bytes[start] {
        b'{' | b'}' | b'[' | b']' => {}
        b'"' => loop {
            end += memchr::memchr2(b'"', b'\\', bytes.get(end..)?)? + 1;
            if bytes[end - 1] == b'"' {
                break;
            }
            end += 1;
        },
        _ => end += bytes[end..].iter().take_while(|byte| !is_between(byte) && !b"]}".contains(byte)).count(),
    }
    Some(start..end)
}

fn end_of_value(json: &str, mut token: Range<usize>) -> usize {
    let mut depth = 0_usize;
    loop {
        match &json[token.clone()] {
            "{" | "[" => depth += 1,
            "}" | "]" => depth -= 1,
            _ => {}
        }
        match next_token(json, token.end) {
            Some(next) if depth > 0 => token = next,
            _ => return token.end,
        }
    }
}

/// `None` for a token that is no string.
fn decoded(written: &str) -> Option<Cow<'_, str>> {
    let inside = written.strip_prefix('"')?.strip_suffix('"')?;
    if !inside.contains('\\') {
        return Some(inside.into());
    }
    // Half a surrogate pair is valid JSON and no Rust string. Masking looks through the escapes that then remain.
    Some(serde_json::from_str::<String>(written).map_or(inside.into(), Cow::Owned))
}
