//! One tool's definition, reduced to what its calls are judged against.

use std::{
    borrow::Cow,
    sync::{Arc, Weak},
    time::Duration,
};

use arc_swap::ArcSwapOption;
use serde_json::Value;

use super::{COMPARED, Schemas, compiled, schema_fault};
use crate::{
    audit::{Key, Time},
    protocol::{
        apps,
        json::{Document, Json},
        mirror::{MirroredParameter, mirrored_parameters},
        revision::Revision,
    },
};

const MAX_META_NUMBERS: usize = 8;

/// Whether a tool of 2025-11-25 runs as a task.
#[derive(Clone, Copy, PartialEq)]
pub enum TaskSupport {
    Forbidden,
    Optional,
    Required,
}

pub struct Tool {
    pub name: Arc<str>,
    pub mirrored: Vec<MirroredParameter>,
    pub has_output_schema: bool,
    pub task_support: TaskSupport,
    pub is_app_for_the_model: bool,
    /// What the table of schemas last gave, and when. Without it all calls of one tool would meet at one lock.
    pub(super) recent_schemas: ArcSwapOption<(Weak<Schemas>, Time)>,
    /// The compared parts, as JSON.
    pub(super) definition: Box<str>,
    /// The whole numbers in its `_meta`, by the hash of their keys. Some clients read their limits there.
    meta_numbers: Box<[(u64, usize)]>,
    pub(super) compile_cost: Duration,
    pub(super) digest: u64,
    /// Of the description and the input, which a renamed tool keeps.
    pub(super) likeness: u64,
    pub(super) revision: Revision,
}

impl Tool {
    pub fn read(json: Json, revision: Revision) -> Option<Self> {
        let parts = || json.members().filter(|(key, value)| COMPARED.contains(&&**key) && value.has_value());
        let definition: Value = parts().map(|(key, value)| (key, value.to_value())).collect();
        let definition = definition.to_string();
        let meta_number = |(key, value): (Cow<str>, Json)| Some((key_hash(&key), value.integer()?.try_into().ok()?));
        Some(Self {
            name: json.get("name").str()?.into(),
            mirrored: mirrored_parameters(json.get("inputSchema")),
            has_output_schema: json.get("outputSchema").is_object(),
            task_support: match json.get("execution").get("taskSupport").str().as_deref() {
                Some("required") => TaskSupport::Required,
                Some("optional") => TaskSupport::Optional,
                _ => TaskSupport::Forbidden,
            },
            is_app_for_the_model: apps::is_app_for_the_model(json),
            recent_schemas: ArcSwapOption::empty(),
            compile_cost: compiled::compile_cost(&definition),
            definition: definition.into(),
            meta_numbers: json.get("_meta").members().filter_map(meta_number).take(MAX_META_NUMBERS).collect(),
            digest: COMPARED.iter().map(|key| json.get(key)).fold(0, |chain, part| part.digest(chain)),
            likeness: json.get("inputSchema").digest(json.get("description").digest(0)),
            revision,
        })
    }

    pub fn definition(&self) -> Value {
        serde_json::from_str(&self.definition).unwrap_or_default()
    }

    pub fn json(&self) -> &str {
        &self.definition
    }

    pub fn key(&self) -> Key {
        Key::default().with((self.digest, self.revision))
    }

    pub fn meta_number(&self, key: &str) -> Option<usize> {
        self.meta_numbers.iter().find(|(hash, _)| *hash == key_hash(key)).map(|(_, number)| *number)
    }

    /// Whether the specification allows its name and its schemas.
    pub fn is_legal(&self) -> bool {
        let Ok(document) = Document::parse(self.definition.as_bytes()) else { return false };
        let [input, output] = document.root().pick(["inputSchema", "outputSchema"]);
        let is_valid = |schema: Json| !schema.is_object() || schema_fault(schema, self.revision).flatten().is_none();
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        (1..=128).contains(&self.name.len())
            && self.name.bytes().all(is_plain)
            && input.get("type").is("object")
            && is_valid(input)
            && is_valid(output)
    }

    pub fn is_defined_like(&self, other: &Self) -> bool {
        self.digest == other.digest
    }

    /// Servers may leave the `outputSchema` out of a list for a revision that does not know it.
    pub fn predates_output_schemas(&self) -> bool {
        self.revision < Revision::V2025_06_18
    }

    pub(super) fn weight(&self) -> usize {
        let mirrored = self.mirrored.iter().map(MirroredParameter::weight).sum::<usize>();
        // With its place in a list and in an index by name.
        2 * size_of::<Self>() + self.name.len() + self.definition.len() + mirrored
    }
}

fn key_hash(key: &str) -> u64 {
    twox_hash::XxHash3_64::oneshot(key.as_bytes())
}
