//! A client's name and version, as it gave them.

use std::sync::Arc;

use super::call::MAX_NAME_BYTES;
use crate::{protocol::json::Json, text::whole_words};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Client {
    text: Arc<str>,
    name_length: usize,
}

impl Client {
    pub fn new(name: &str, version: &str) -> Self {
        let (name, version) = (whole_words(name, MAX_NAME_BYTES), whole_words(version, MAX_NAME_BYTES));
        Self { text: [&*name, &*version].join(" ").trim_end().into(), name_length: name.trim_end().len() }
    }

    pub fn read(info: Json) -> Option<Self> {
        Some(Self::new(&info.get("name").str()?, &info.get("version").str().unwrap_or_default()))
    }

    pub fn name(&self) -> &str {
        &self.text[..self.name_length]
    }

    pub fn name_and_version(&self) -> &str {
        &self.text
    }
}
