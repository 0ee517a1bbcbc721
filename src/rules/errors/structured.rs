//! A result's `structuredContent` against its text. Some clients show the model only the one, and some only the other.

use super::CHECK;
use crate::protocol::json::{Document, pointer_step};
use crate::rules::prelude::*;

/// A longer text is not parsed, since that would double the cost of a large result.
const MAX_COMPARED_BYTES: usize = 4096;
/// A number that is this close, as a share of its size, was rounded for reading.
const ROUNDING: f64 = 0.05;
/// A longer string may be a summary of the other.
const MAX_WORD_BYTES: usize = 40;

pub static RULE: Rule = Rule {
    id: "structured-content-mismatch",
    also: Some(Info),
    fires: "A result's only text is JSON that gives a field another value than `structuredContent` does. Info when there is `structuredContent` and no content at all.",
    symptom: "The model gets different answers in different clients, or an empty one.",
    expected: "Text and structuredContent say the same",
    fix: "Return the same value twice: as structuredContent, and serialised in a text block.",
    needs: "a successful result with structuredContent",
    spec: Some("2026-07-28/server/tools#structured-content"),
    explained_by: &["message-shape-invalid", "output-schema-violated", "app-invalid"],
    is_incidental: true,
    hooks: &[Hook::Structured(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, answer: &Answer) -> Verdict {
    if answer.call.method != Method::CallTool || answer.outcome != Outcome::Ok {
        return NotChecked;
    }
    let structured = answer.fields.structured;
    let mut blocks = answer.fields.content.items();
    let Some(first) = blocks.next() else {
        if says_nothing(structured) {
            return NotChecked;
        }
        let message = "The result has /result/structuredContent and nothing in /result/content, \
            so clients that read only the text, such as LangChain and the OpenAI Agents SDK, give the model nothing";
        return Finding::new(message).severity(Info).into();
    };
    if blocks.next().is_some() || first.source().len() > MAX_COMPARED_BYTES {
        return NotChecked;
    }
    let Some(text) = answer.texts.said().next() else { return NotChecked };
    if text.as_bytes() == structured.source() || without_spaces(text.as_bytes()).eq(without_spaces(structured.source()))
    {
        return Pass;
    }
    if !text.trim_start().starts_with(['{', '[']) {
        return NotChecked;
    }
    let Ok(document) = Document::parse(text.as_bytes()) else { return NotChecked };
    // The values are left out, since a secret cannot be recognised without its name.
    verdict(contradiction(document.root(), structured).map(|path| {
        Finding::new(format!(
            "/result/structuredContent{path} has another value than the JSON in /result/content/0/text gives it"
        ))
        .in_message(Server, &format!("/result/structuredContent{path}"))
    }))
}

/// The Python SDK wraps a tool's `None` or empty list like this, and sends no text for it.
fn says_nothing(value: Json) -> bool {
    if value.is_object() {
        return value.members().all(|(_, member)| says_nothing(member));
    }
    !value.has_value() || (value.is_array() && value.items().next().is_none())
}

fn without_spaces(text: &[u8]) -> impl Iterator<Item = &u8> {
    text.iter().filter(|byte| **byte > b' ')
}

/// The path of a value that both have and that differs. Either may say more than the other.
fn contradiction(said: Json, structured: Json) -> Option<String> {
    if said.is_object() {
        return said.members().find_map(|(key, value)| {
            contradiction(value, structured.get(&key)).map(|path| format!("/{}{path}", pointer_step(&key)))
        });
    }
    if said.is_array() && said.items().count() == structured.items().count() {
        let mut pairs = said.items().zip(structured.items()).enumerate();
        return pairs.find_map(|(index, (one, other))| contradiction(one, other).map(|path| format!("/{index}{path}")));
    }
    scalars_differ(said, structured).then(String::new)
}

fn scalars_differ(one: Json, other: Json) -> bool {
    if let (Some(one), Some(other)) = (one.bool(), other.bool()) {
        return one != other;
    }
    if let (Some(one), Some(other)) = (one.float(), other.float()) {
        let are_whole = one.fract() == 0.0 && other.fract() == 0.0;
        let is_rounded = (one - other).abs() <= ROUNDING * other.abs() || one == other.round();
        return one != other && (are_whole || !is_rounded);
    }
    let (Some(one), Some(other)) = (plain_word(one), plain_word(other)) else { return false };
    !one.contains(&other) && !other.contains(&one)
}

/// Only a short word is compared: dates, masks and prose are often written differently for reading.
fn plain_word(value: Json) -> Option<String> {
    let text = value.str()?;
    let is_plain =
        text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || " _-".contains(c));
    if !is_plain || text.len() > MAX_WORD_BYTES {
        return None;
    }
    Some(text.to_lowercase().replace([' ', '_', '-'], ""))
}
