//! The conditions on a tool's result, on the time that a request takes, and on OAuth metadata.

use std::{cell::OnceCell, time::Duration};

use super::{
    Condition, Hit, Profiles, Subject,
    condition::{Registration, ResultPart, Until},
    tool_list::Hits,
};
use crate::{
    audit::{Call, Facts, Outcome, Time, rule::Answer},
    protocol::{fields::ResultFields, json::Json, method::Method, oauth::documents},
    util::text::{duration, quoted},
};

/// A text must be this much longer than twice its `structuredContent`, or it may be the same facts in other words.
const MORE_TEXT: usize = 200;

/// A result of text blocks that has no more bytes than this cannot meet the condition.
pub(super) fn safe_bytes(condition: &Condition) -> Option<usize> {
    match condition {
        Condition::ResultLength { max, .. } => Some(*max),
        _ => None,
    }
}

pub(super) fn timeout(condition: &Condition) -> Option<Duration> {
    match condition {
        Condition::CallTime { max, .. } | Condition::HandshakeTime { max } => Some(*max),
        _ => None,
    }
}

/// A tool's result.
pub struct ToolResult<'a> {
    pub answer: &'a Answer<'a>,
    content: Json<'a>,
    structured: Json<'a>,
    /// Several conditions ask for it.
    structured_length: OnceCell<usize>,
}

impl<'a> ToolResult<'a> {
    pub fn new(answer: &'a Answer<'a>) -> Self {
        let ResultFields { content, structured, .. } = *answer.fields;
        Self { answer, content, structured, structured_length: OnceCell::new() }
    }

    pub fn assess(&self, profiles: &Profiles) -> Vec<Hits> {
        if self.is_plain(profiles) {
            return Vec::new();
        }
        let conditions = profiles.conditions_on(Subject::Result);
        conditions.filter_map(|(index, condition)| Some(self.hit(index, condition)?.into())).collect()
    }

    /// Most results are, and this is all that they cost.
    fn is_plain(&self, profiles: &Profiles) -> bool {
        self.answer.size <= profiles.safe_result_bytes
            && self.answer.texts.is_all_text()
            && !self.is_structured_alone()
            && self.text_beyond_structured().is_none()
    }

    fn hit(&self, index: usize, condition: &Condition) -> Option<Hit> {
        let call = self.answer.call;
        let mut is_sure = true;
        let because = match condition {
            Condition::ResultLength { max, of, raised_by } => {
                let tool = call.listed_tool();
                is_sure = raised_by.is_none() || tool.is_some();
                let raised = raised_by.as_ref().and_then(|key| tool?.meta_number(key));
                let max = raised.unwrap_or(0).max(*max);
                if self.answer.size <= max {
                    return None;
                }
                let length = self.length(*of).filter(|length| *length > max)?;
                format!("it has {length} characters, and the limit is {max}")
            }
            Condition::Content { kind, except } => {
                let is_taken = |mime: &str| except.iter().any(|taken| taken.eq_ignore_ascii_case(mime));
                let blocks = self.content.items().filter(|block| block.get("type").is(kind.name()));
                let mut types = blocks.map(|block| block.get("mimeType").str().unwrap_or_default());
                let mime = types.find(|mime| !is_taken(mime))?;
                let detail = if except.is_empty() { String::new() } else { format!(" of the type {}", quoted(&mime)) };
                format!("the result has {} content{detail}", kind.name())
            }
            Condition::StructuredContentAlone {} if self.is_structured_alone() => {
                "the result has structuredContent and no content".into()
            }
            Condition::TextBeyondStructuredContent {} => {
                let (text, structured) = self.text_beyond_structured()?;
                format!("the result has {text} bytes of text beside only {structured} of structuredContent")
            }
            _ => return None,
        };
        Some(Hit { is_sure, ..Hit::new(index, call.tool.as_ref(), because) })
    }

    fn length(&self, part: ResultPart) -> Option<usize> {
        match part {
            ResultPart::ErrorText if self.answer.outcome != Outcome::ToolError => None,
            ResultPart::SoleText if self.content.items().count() != 1 => None,
            ResultPart::StructuredOrText if self.structured.has_value() => Some(self.structured_length()),
            _ => Some(self.answer.texts.length()),
        }
    }

    fn structured_length(&self) -> usize {
        *self.structured_length.get_or_init(|| self.structured.least_text_length())
    }

    fn is_structured_alone(&self) -> bool {
        self.structured.has_value() && self.content.is_array() && self.content.items().next().is_none()
    }

    /// The size of each.
    fn text_beyond_structured(&self) -> Option<(usize, usize)> {
        if !self.structured.has_value() || self.answer.size <= MORE_TEXT || self.answer.outcome != Outcome::Ok {
            return None;
        }
        // JSON in a text is taken for the copy that the specification asks for, however it is indented.
        let prose = self.answer.texts.said().filter(|text| !text.trim_start().starts_with(['{', '[']));
        let text: usize = prose.map(str::len).sum();
        if text <= MORE_TEXT {
            return None;
        }
        let structured = self.structured_length();
        (text > 2 * structured + MORE_TEXT).then_some((text, structured))
    }
}

/// For a request that has ended after `waited`, with an answer or because its client left.
pub fn timeouts(profiles: &Profiles, call: &Call, facts: &Facts, waited: Duration) -> Vec<Hits> {
    let mut hits = Vec::new();
    for (index, condition) in profiles.conditions_on(Subject::Time) {
        let (max, subject, lacking) = match *condition {
            Condition::HandshakeTime { max } if call.method.is_handshake() => (max, "the handshake", "answer"),
            Condition::CallTime { max, until } if call.method == Method::CallTool => match until {
                Until::Answer => (max, "the call", "answer"),
                Until::Progress if call.progress.count == 0 => (max, "the call", "answer and no progress"),
                Until::Headers if facts.is_http() && facts.stream.is_none() => (max, "the call", "HTTP response"),
                _ => continue,
            },
            _ => continue,
        };
        // A client's clock starts a little before ours.
        let slack = if call.outcome == Some(Outcome::Abandoned) { leeway(max) } else { Duration::ZERO };
        if waited + slack > max {
            let because =
                format!("{subject} had no {lacking} for {}, and it waits {}", duration(waited), duration(max));
            hits.push(Hit::new(index, call.tool.as_ref(), because).into());
        }
    }
    hits
}

/// How far from its time-out a client may be seen to leave.
fn leeway(timeout: Duration) -> Duration {
    timeout / 20
}

/// Whether its client left at the very time that the condition gives.
pub fn has_timed_out(call: &Call, condition: &Condition, now: Time) -> bool {
    let is_at = |max| call.waited(now).abs_diff(max) <= leeway(max);
    call.outcome == Some(Outcome::Abandoned) && timeout(condition).is_some_and(is_at)
}

/// For the metadata of an authorization server.
pub fn registration(profiles: &Profiles, metadata: Json) -> Vec<Hits> {
    let [endpoint, by_url, methods] = metadata.pick([
        "registration_endpoint",
        "client_id_metadata_document_supported",
        "token_endpoint_auth_methods_supported",
    ]);
    let takes_documents = by_url.bool() == Some(true);
    let is_offered = |way: &Registration| match way {
        Registration::Dynamic => endpoint.is_string(),
        Registration::MetadataDocument => takes_documents,
        Registration::PublicMetadataDocument => takes_documents && methods.items().any(|method| method.is("none")),
    };
    let mut hits = Vec::new();
    for (index, condition) in profiles.conditions_on(Subject::SignIn) {
        if let Condition::Registration { ways } = condition
            && !ways.iter().any(is_offered)
        {
            let because = format!("the authorization server's metadata lacks {}", Registration::describe(ways));
            let has_own_rule = !documents::offers_registration(metadata);
            hits.push(Hit { has_own_rule, ..Hit::new(index, None, because) }.into());
        }
    }
    hits
}
