//! The headers that mirror a request's body from 2026-07-28 on.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderName;

use super::{HeaderList, headers, json::Json, jsonrpc::Invocation};
use crate::util::text::quoted;

const MAX_PARAMETERS: usize = 100;
const MAX_NAME_BYTES: usize = 200;

/// A tool parameter that `x-mcp-header` asks clients to mirror.
#[derive(Debug)]
pub struct MirroredParameter {
    pub header: HeaderName,
    pub path: Vec<String>,
}

impl MirroredParameter {
    pub fn weight(&self) -> usize {
        let path = self.path.iter().map(|name| size_of::<String>() + name.len());
        size_of::<Self>() + self.header.as_str().len() + path.sum::<usize>()
    }
}

/// Capped in number and in the length of names, since each holds a copy of the names above it.
pub fn mirrored_parameters(schema: Json) -> Vec<MirroredParameter> {
    let mut found = Vec::new();
    for (name, property) in schema.get("properties").members().filter(|(name, _)| name.len() <= MAX_NAME_BYTES) {
        let annotation = property.get("x-mcp-header").str().filter(|suffix| !suffix.is_empty());
        let header = annotation.and_then(|suffix| format!("{}{suffix}", headers::PARAM_PREFIX).parse().ok());
        let own = header.map(|header| MirroredParameter { header, path: Vec::new() });
        for mut parameter in own.into_iter().chain(mirrored_parameters(property)).take(MAX_PARAMETERS - found.len()) {
            parameter.path.insert(0, name.to_string());
            found.push(parameter);
        }
    }
    found
}

/// A header's text, unwrapped from `=?base64?…?=`. `None` when it is not legal.
pub fn decode(value: &[u8]) -> Option<Cow<'_, str>> {
    let text = headers::visible(value)?;
    match text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(text.into()),
    }
}

/// The inverse of `decode`.
pub fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    if is_plain && !text.starts_with("=?base64?") {
        return text.to_owned();
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}

/// The first way in which the version, method and name headers disagree with the request.
pub fn mismatch(sent: &HeaderList, request: &Invocation) -> Option<String> {
    let plain = |value: Option<&[u8]>, shown: &str, expected: &str| match value {
        Some(value) if value == expected.as_bytes() => None,
        Some(value) => Some(differs(shown, &String::from_utf8_lossy(value), &quoted(expected))),
        None => Some(missing(shown, &quoted(expected))),
    };
    let fields = &request.fields;
    if let Some(version) = fields.version.str()
        && let Some(problem) = plain(sent.get(headers::VERSION), "MCP-Protocol-Version", &version)
    {
        return Some(problem);
    }
    if let Some(problem) = plain(sent.get(headers::METHOD), "Mcp-Method", &request.method_name) {
        return Some(problem);
    }
    if fields.name.is_string() { compare(sent.get(headers::NAME), "Mcp-Name", fields.name) } else { None }
}

/// The same for the headers that a tool's schema asks for.
pub fn parameter_mismatch(sent: &HeaderList, request: &Invocation, parameters: &[MirroredParameter]) -> Option<String> {
    parameters.iter().find_map(|MirroredParameter { header, path }| {
        let value = path.iter().fold(request.fields.arguments, |value, key| value.get(key));
        compare(sent.get(header), header.as_str(), value)
    })
}

fn compare(header: Option<&[u8]>, shown: &str, body: Json) -> Option<String> {
    if body.is_object() || body.is_array() {
        return None;
    }
    let Some(header) = header else { return body.has_value().then(|| missing(shown, &body.describe())) };
    let Some(text) = decode(header) else {
        return Some(format!("the {shown} header is neither visible ASCII nor valid Base64 of UTF-8"));
    };
    let agrees = body.is(&text)
        || body.bool().is_some_and(|flag| text.parse() == Ok(flag))
        || body.float().is_some_and(|number| text.parse() == Ok(number));
    (!agrees).then(|| differs(shown, &text, &body.describe()))
}

fn missing(header: &str, body: &str) -> String {
    format!("the {header} header is missing, and the body says {body}")
}

fn differs(header: &str, sent: &str, body: &str) -> String {
    format!("the {header} header says {}, but the body's value is {body}", quoted(sent))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_a_header() {
        for text in ["us-west1", "世界", " padded ", "a\nb", "=?base64?literal?=", ""] {
            assert_eq!(decode(encode(text).as_bytes()).as_deref(), Some(text));
        }
        assert_eq!(encode("us west"), "us west");
    }
}
