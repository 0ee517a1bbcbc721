//! An entry of the HAR format, with the fields that browsers add. Every recorder leaves something out, so little is required.

use std::fmt;

use bytes::Bytes;
use serde::de::{self, Deserializer};
use serde::{Deserialize, de::IgnoredAny};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an entry")]
pub struct RawEntry {
    pub started_date_time: String,
    pub time: Option<f64>,
    pub timings: Option<Timings>,
    pub request: Request,
    pub response: Option<Response>,
    /// Chromium keeps these even where it drops the body of a stream that did not end cleanly.
    #[serde(rename = "_eventSourceMessages")]
    pub events: Option<Vec<StreamEvent>>,
    /// The rest are from our own record.
    #[serde(default, rename = "_rebuilt")]
    pub is_rebuilt: bool,
    #[serde(rename = "_ending")]
    pub ending: Option<crate::output::End>,
    #[serde(rename = "_endpoint")]
    pub endpoint: Option<String>,
    /// For each part of the response's body: the milliseconds since the start, and the body's length up to its end.
    #[serde(default, rename = "_arrivals")]
    pub arrivals: Vec<(f64, usize)>,
}

/// Milliseconds, negative where they do not apply.
#[derive(Default, Deserialize)]
pub struct Timings {
    pub blocked: Option<f64>,
    pub dns: Option<f64>,
    pub connect: Option<f64>,
    pub ssl: Option<f64>,
    pub send: Option<f64>,
    pub wait: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a request")]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Option<Vec<Header>>,
    pub post_data: Option<Content>,
    pub body_size: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a response")]
pub struct Response {
    pub status: Option<f64>,
    pub headers: Option<Vec<Header>>,
    pub content: Option<Content>,
    pub body_size: Option<f64>,
    #[serde(rename = "_error")]
    pub error: Option<Failure>,
    #[serde(rename = "_failureText")]
    pub failure_text: Option<Failure>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Failure {
    Text(String),
    Other(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(expecting = "a header's name and value")]
pub struct Header {
    pub name: Text,
    pub value: Option<Text>,
}

#[derive(Default, Deserialize)]
pub struct Content {
    pub size: Option<f64>,
    pub text: Option<Text>,
    pub encoding: Option<String>,
    #[serde(default, rename = "_cut")]
    pub is_cut: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamEvent {
    pub event_name: Option<String>,
    pub event_id: Option<String>,
    /// A sanitized export has none.
    pub data: Option<Text>,
}

/// A string that need not be Unicode: mitmproxy writes a byte that is not UTF-8 as half a surrogate pair.
pub struct Text(pub Bytes);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(Bytes::copy_from_slice(bytes)))
            }
        }
        deserializer.deserialize_bytes(Visitor)
    }
}
