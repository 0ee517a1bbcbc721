//! What a limit can be about: the `when` of a profile's limit, with the keys that go with it.

use std::time::Duration;

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Deserializer, de::Error};

use super::patterns::RegexEngine;
use crate::{audit::rule::Severity, util::text::duration};

/// The part of a conversation in which a condition can be met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Tools,
    Result,
    Time,
    SignIn,
    /// What a rule of the checklist reports.
    Rule,
}

#[derive(Deserialize)]
#[serde(tag = "when", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Condition {
    NameLength {
        max: usize,
        /// What the client puts before the name. `SERVER` stands for its name for the server.
        #[serde(default)]
        prefix: String,
    },
    NamePattern {
        allowed: Pattern,
    },
    DescriptionLength {
        max: usize,
    },
    DescriptionEmpty {},
    InstructionsLength {
        max: usize,
    },
    ToolCount {
        max: usize,
    },
    PageCount {
        max: usize,
    },
    PropertyName {
        allowed: Option<Pattern>,
        refused: Option<Pattern>,
        /// Otherwise only the parameters themselves count.
        #[serde(default)]
        nested: bool,
    },
    PropertyOptional {},
    Keyword(Keyword),
    BooleanSchema {
        #[serde(default)]
        schema: Side,
    },
    RecursiveReference {},
    SchemaSize {
        max: usize,
        /// The keywords that count. Without any, all do.
        #[serde(default)]
        keywords: Vec<String>,
    },
    PatternSyntax {
        #[serde(default)]
        schema: Side,
        engine: RegexEngine,
    },
    ResultLength {
        max: usize,
        #[serde(default)]
        of: ResultPart,
        /// A member of the tool's `_meta` that sets another limit.
        raised_by: Option<String>,
    },
    Content {
        #[serde(rename = "type")]
        kind: ContentKind,
        /// The MIME types that the client does take.
        #[serde(default)]
        except: Vec<String>,
    },
    StructuredContentAlone {},
    TextBeyondStructuredContent {},
    CallTime {
        #[serde(deserialize_with = "time_span")]
        max: Duration,
        #[serde(default)]
        until: Until,
    },
    HandshakeTime {
        #[serde(deserialize_with = "time_span")]
        max: Duration,
    },
    Registration {
        ways: Vec<Registration>,
    },
    Rule {
        rule: String,
        /// The least that counts.
        #[serde(default = "warning")]
        severity: Severity,
        /// The finding's message must match.
        saying: Option<Pattern>,
    },
}

fn warning() -> Severity {
    Severity::Warning
}

/// A schema, or a schema within it, that has one of these keywords.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keyword {
    pub keywords: Vec<String>,
    #[serde(default)]
    pub schema: Side,
    /// `root`, or the keywords that hold the subschema, such as `properties`. Without any, it may be anywhere.
    #[serde(default)]
    pub at: Vec<String>,
    /// The keyword's value, as compact JSON, must match.
    pub value: Option<Pattern>,
    /// None of these may stand beside it.
    #[serde(default)]
    pub without: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    #[default]
    Input,
    Output,
}

impl Side {
    pub fn member(self) -> &'static str {
        ["inputSchema", "outputSchema"][self as usize]
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultPart {
    #[default]
    Text,
    /// `structuredContent` as JSON where there is one, since the client passes that on in place of the text.
    StructuredOrText,
    /// The text of a result that has only one block.
    SoleText,
    ErrorText,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ContentKind {
    Image,
    Audio,
    ResourceLink,
    Resource,
}

impl ContentKind {
    pub fn name(self) -> &'static str {
        ["image", "audio", "resource_link", "resource"][self as usize]
    }
}

/// What stops the client's clock.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Until {
    #[default]
    Answer,
    Progress,
    /// The head of the HTTP response.
    Headers,
}

/// A way for a client to get its OAuth client id.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Registration {
    Dynamic,
    MetadataDocument,
    /// The same, where the token endpoint also takes clients that have no secret.
    PublicMetadataDocument,
}

impl Registration {
    pub fn describe(ways: &[Self]) -> String {
        let name = |way: &Self| match way {
            Self::Dynamic => "a registration_endpoint",
            Self::MetadataDocument => "client_id_metadata_document_supported",
            Self::PublicMetadataDocument => {
                "client_id_metadata_document_supported with \"none\" in token_endpoint_auth_methods_supported"
            }
        };
        ways.iter().map(name).join(" or ")
    }
}

pub struct Pattern(pub Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Regex::new(&String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

fn time_span<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let mistake = || D::Error::custom("`max` must be a duration, such as \"60s\"");
    let text = String::deserialize(deserializer).map_err(|_| mistake())?;
    humantime::parse_duration(&text).ok().filter(|span| !span.is_zero()).ok_or_else(mistake)
}

impl Condition {
    pub fn subject(&self) -> Subject {
        match self {
            Self::ResultLength { .. }
            | Self::Content { .. }
            | Self::StructuredContentAlone {}
            | Self::TextBeyondStructuredContent {} => Subject::Result,
            Self::CallTime { .. } | Self::HandshakeTime { .. } => Subject::Time,
            Self::Registration { .. } => Subject::SignIn,
            Self::Rule { .. } => Subject::Rule,
            _ => Subject::Tools,
        }
    }

    pub fn is_about_one_tool(&self) -> bool {
        use Condition::*;
        !matches!(
            self,
            InstructionsLength { .. }
                | ToolCount { .. }
                | PageCount { .. }
                | HandshakeTime { .. }
                | Registration { .. }
        )
    }

    /// Completes "When …".
    pub fn describe(&self) -> String {
        match self {
            Self::NameLength { max, prefix } if prefix.is_empty() => format!("a tool's name has over {max} characters"),
            Self::NameLength { max, prefix } => {
                format!("a tool's name has over {max} characters with the prefix {prefix}")
            }
            Self::NamePattern { allowed } => format!("a tool's name does not match {}", allowed.0),
            Self::DescriptionLength { max } => format!("a description has over {max} characters"),
            Self::DescriptionEmpty {} => "a description is empty".into(),
            Self::InstructionsLength { max } => format!("the instructions have over {max} characters"),
            Self::ToolCount { max } => format!("the list has over {max} tools"),
            Self::PageCount { max: 1 } => "the list has a second page".into(),
            Self::PageCount { max } => format!("the list has over {max} pages"),
            Self::PropertyName { allowed, refused, nested } => {
                let allowed = allowed.iter().map(|pattern| format!("does not match {}", pattern.0));
                let refused = refused.iter().map(|pattern| format!("matches {}", pattern.0));
                let holder = if *nested { "any property" } else { "a parameter" };
                format!("the name of {holder} {}", allowed.chain(refused).join(" or "))
            }
            Self::PropertyOptional {} => "a property of an inputSchema is not required".into(),
            Self::Keyword(keyword) => keyword.describe(),
            Self::BooleanSchema { schema } => format!("a property of an {} is just true or false", schema.member()),
            Self::RecursiveReference {} => "an inputSchema refers to itself".into(),
            Self::SchemaSize { max, .. } => format!("an inputSchema has over {max} bytes"),
            Self::PatternSyntax { schema, engine } => {
                format!("an {} has a pattern that {} cannot compile", schema.member(), engine.name())
            }
            Self::ResultLength { max, of, raised_by } => {
                let whole = match of {
                    ResultPart::Text | ResultPart::StructuredOrText => "a result",
                    ResultPart::SoleText => "a result of one text",
                    ResultPart::ErrorText => "an error result",
                };
                let raised = raised_by.as_ref().map(|key| format!(", or more than the tool's _meta[\"{key}\"]"));
                format!("{whole} has over {max} characters{}", raised.unwrap_or_default())
            }
            Self::Content { kind, except } if except.is_empty() => format!("a result has {} content", kind.name()),
            Self::Content { kind, except } => {
                format!("a result has {} content other than {}", kind.name(), except.join(", "))
            }
            Self::StructuredContentAlone {} => "a result has structuredContent and no content".into(),
            Self::TextBeyondStructuredContent {} => "a result's text says much more than its structuredContent".into(),
            Self::CallTime { max, until } => {
                let awaited = ["answer", "answer and no progress", "HTTP response"][*until as usize];
                format!("a call has no {awaited} for {}", duration(*max))
            }
            Self::HandshakeTime { max } => format!("the handshake takes over {}", duration(*max)),
            Self::Registration { ways } => format!("the authorization server lacks {}", Registration::describe(ways)),
            Self::Rule { rule, saying: Some(saying), .. } => format!("the rule {rule} fires, saying \"{}\"", saying.0),
            Self::Rule { rule, severity, .. } => format!("the rule {rule} fires, as {} or worse", severity.name()),
        }
    }

    /// For a limit that has no fix of its own.
    pub fn fix(&self) -> &'static str {
        match self {
            Self::NameLength { .. } => "Shorten the tool's name, and put the long one in `title`.",
            Self::NamePattern { .. } => "Name the tool with letters, digits, `_` and `-`, starting with a letter.",
            Self::DescriptionLength { .. } | Self::InstructionsLength { .. } => {
                "Shorten the text, and put what matters most first."
            }
            Self::DescriptionEmpty {} => "Describe the tool.",
            Self::ToolCount { .. } => "Merge tools, or split them over several endpoints.",
            Self::PageCount { .. } => "Send all tools in one page.",
            Self::PropertyName { .. } => "Rename the property, and map it to the old name inside the server.",
            Self::PropertyOptional {} => "Require every property, and let the optional ones be null.",
            Self::Keyword(_) => "Say the same without this keyword, and check the rest in the handler.",
            Self::BooleanSchema { .. } => "Write {} in place of true, or better, give the property a type.",
            Self::RecursiveReference {} => "Unroll the recursion to a fixed depth.",
            Self::SchemaSize { .. } => "Shorten the descriptions of parameters, or split the tool.",
            Self::PatternSyntax { .. } => {
                "Keep to the syntax that JavaScript and Python share, or leave the pattern out."
            }
            Self::ResultLength { .. } => "Page or filter the result, or return a summary.",
            Self::Content { .. } => "Say what matters in a text block, and send images as PNG or JPEG.",
            Self::StructuredContentAlone {} => "Repeat structuredContent as JSON in a text block.",
            Self::TextBeyondStructuredContent {} => {
                "Put all that the model needs in structuredContent, or send only text."
            }
            Self::CallTime { .. } => {
                "Answer sooner, or return a handle to poll. Otherwise users must raise the time-out."
            }
            Self::HandshakeTime { .. } => "Answer the handshake at once, and do slow start-up work later.",
            Self::Registration { .. } => {
                "Offer a way that this client takes, or have its users enter a client id by hand."
            }
            Self::Rule { .. } => "See the finding of that rule.",
        }
    }
}

impl Keyword {
    fn describe(&self) -> String {
        let mut words = format!("an {} has {}", self.schema.member(), self.keywords.join(" or "));
        if let Some(value) = &self.value {
            words += &format!(" matching {}", value.0);
        }
        if !self.without.is_empty() {
            words += &format!(" without {}", self.without.join(" or "));
        }
        if !self.at.is_empty() {
            words += &format!(", at {}", self.at.join(" or "));
        }
        words
    }
}
