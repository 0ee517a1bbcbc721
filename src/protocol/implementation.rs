//! The name and version that a client or a server gives itself.

use std::sync::Arc;

use super::json::Json;
use crate::util::text::whole_words;

const MAX_PART_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Implementation {
    text: Arc<str>,
    name_length: usize,
}

impl Implementation {
    pub fn new(name: &str, version: &str) -> Self {
        let name = whole_words(name, MAX_PART_BYTES);
        let version = whole_words(version, MAX_PART_BYTES);
        let text = [&*name, " ", &*version].concat();
        Self { text: text.trim_end().into(), name_length: name.trim_end().len() }
    }

    /// From a `clientInfo` or a `serverInfo`.
    pub fn read(info: Json) -> Option<Self> {
        let [name, version] = info.pick(["name", "version"]);
        Some(Self::new(&name.str()?, &version.str().unwrap_or_default()))
    }

    pub fn name(&self) -> &str {
        &self.text[..self.name_length]
    }

    pub fn version(&self) -> &str {
        self.text[self.name_length..].trim_start()
    }

    pub fn name_and_version(&self) -> &str {
        &self.text
    }

    /// Whether a `User-Agent` starts with this very name and version, as `name/version`.
    pub fn is_product_of(&self, user_agent: &[u8]) -> bool {
        let product = format!("{}/{}", self.name(), self.version());
        user_agent.strip_prefix(product.as_bytes()).is_some_and(|rest| rest.is_empty() || rest.starts_with(b" "))
    }
}
