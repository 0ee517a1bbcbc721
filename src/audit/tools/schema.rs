//! JSON Schema in its declared dialect, with no network or file access and at bounded cost.

use std::time::Duration;

use jsonschema::{Draft, PatternOptions, Validator, error::ValidationErrorKind as Kind, json::JsonText};
use serde_json::Value;

use super::{cost::Extent, formats};
use crate::{
    protocol::{
        json::{Document, Json},
        revision::Revision,
    },
    util::text::whole_words,
};

/// In subschemas applied to values.
const MAX_WORK: u64 = 1_000_000;
/// Saying what is wrong costs far more than saying that something is.
const MAX_WORK_TO_EXPLAIN: u64 = 20_000;
/// Up to this much, counting a value's parts would cost more than it could save.
const LITTLE_WORK: u64 = 500;
/// Text costs this many times less for each byte than a value does.
const BYTES_PER_VALUE: usize = 64;
const MAX_SCHEMA_VALUES: usize = 20_000;

/// Roughly how long this much work takes, where the value turns out to be invalid.
pub fn time_for(work: u64) -> Duration {
    Duration::from_nanos(150 * work.min(MAX_WORK))
}

#[derive(Default)]
pub enum Validity {
    #[default]
    Unknown,
    Valid,
    Invalid {
        problem: String,
        /// From the value to its first fault.
        pointer: String,
        /// It would be valid with scalars converted, such as `"2"` to `2`.
        is_coercible: bool,
    },
}

type Options = jsonschema::ValidationOptions<'static, std::sync::Arc<dyn jsonschema::Retrieve>, JsonText>;

pub struct Schema {
    validator: Validator<JsonText>,
    extent: Extent,
}

/// The dialects that a schema may be meant in. Only from 2025-11-25 on is there a default.
fn dialects(schema: &Value, revision: Revision) -> Vec<Draft> {
    match schema["$schema"].as_str().map(Draft::from_schema_uri) {
        Some(Draft::Unknown) => Vec::new(),
        Some(declared) => vec![declared],
        None if revision >= Revision::V2025_11_25 => vec![Draft::Draft202012],
        None => vec![Draft::Draft202012, Draft::Draft7, Draft::Draft4],
    }
}

fn dialect_fault(schema: &Value, draft: Draft) -> Option<String> {
    let meta = match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validator(),
        Draft::Draft6 => jsonschema::draft6::meta::validator(),
        Draft::Draft7 => jsonschema::draft7::meta::validator(),
        Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
        _ => jsonschema::draft202012::meta::validator(),
    };
    if meta.is_valid(schema) {
        return None;
    }
    // Whether a pattern is legal depends on the regular expression engine, so formats are not judged.
    let error = meta.iter_errors(schema).find(|error| !matches!(error.kind(), Kind::Format { .. }))?;
    Some(describe(&error))
}

fn describe(error: &jsonschema::ValidationError) -> String {
    // An optional field is a choice between its type and null, and the format inside says more than the choice.
    if let Kind::AnyOf { context } | Kind::OneOfNotValid { context } = error.kind()
        && let Some(inner) = context.iter().flatten().find(|inner| matches!(inner.kind(), Kind::Format { .. }))
    {
        return describe(inner);
    }
    let pointer = error.instance_path().as_str().replace("~1", "/").replace("~0", "~");
    let problem = error.masked_with(if pointer.is_empty() { "it".into() } else { pointer.clone() }).to_string();
    let located = if problem.contains(&pointer) { problem } else { format!("in {pointer}, {problem}") };
    whole_words(&located, 400).into_owned()
}

/// Why a schema is invalid in its dialect, if it is. `None` when that cannot be told.
pub fn schema_fault(json: Json, revision: Revision) -> Option<Option<String>> {
    let schema = (json.count_values() <= MAX_SCHEMA_VALUES && json.depth() <= 64).then(|| json.to_value())?;
    let mut faults = dialects(&schema, revision).into_iter().map(|draft| dialect_fault(&schema, draft));
    let first = faults.next()?;
    // It is at fault only if no dialect that it may be written in takes it.
    if first.is_some() && faults.all(|fault| fault.is_some()) { Some(first) } else { Some(None) }
}

impl Schema {
    /// `None` also when a pattern compiles to more than `pattern_bytes`.
    pub fn compile(schema: &Value, extent: Extent, revision: Revision, pattern_bytes: usize) -> Option<Self> {
        Self::build(schema, extent, revision, Self::options(pattern_bytes).should_validate_formats(false))
    }

    /// The same, but it enforces `format` as the TypeScript SDK does.
    pub fn compile_with_formats(
        schema: &Value,
        extent: Extent,
        revision: Revision,
        pattern_bytes: usize,
    ) -> Option<Self> {
        let mut options =
            Self::options(pattern_bytes).should_validate_formats(true).should_ignore_unknown_formats(true);
        for (name, is_valid) in formats::OVERRIDES {
            options = options.with_format(name, is_valid);
        }
        Self::build(schema, extent, revision, options)
    }

    fn options(pattern_bytes: usize) -> Options {
        let patterns = PatternOptions::regex().size_limit(pattern_bytes).dfa_size_limit(pattern_bytes);
        jsonschema::options_for::<JsonText>()
            .offline()
            .with_pattern_options(patterns)
            .without_content_media_type_support("application/json")
            .without_content_encoding_support("base64")
    }

    fn build(schema: &Value, extent: Extent, revision: Revision, options: Options) -> Option<Self> {
        let build = |draft| options.clone().with_draft(draft).build(schema).ok();
        Some(Self { validator: dialects(schema, revision).into_iter().find_map(build)?, extent })
    }

    fn work(&self, values: usize, size: usize, depth: impl FnOnce() -> u32) -> u64 {
        self.extent.work(values + size / BYTES_PER_VALUE, depth)
    }

    pub fn work_for(&self, value: Json, size: usize) -> u64 {
        let upper_bound = self.work(value.most_values(), size, || u32::MAX);
        if upper_bound <= LITTLE_WORK {
            return upper_bound;
        }
        self.work(value.count_values(), size, || value.depth())
    }

    /// Roughly how long `check` takes for so many values, in a message of `size` bytes.
    pub fn cost(&self, values: usize, size: usize, depth: impl FnOnce() -> u32) -> Duration {
        time_for(self.work(values, size, depth))
    }

    pub fn check(&self, value: Json, size: usize) -> Validity {
        let Some(node) = value.node() else { return Validity::Unknown };
        let work = self.work_for(value, size);
        if work > MAX_WORK {
            return Validity::Unknown;
        }
        if self.validator.is_valid(node) {
            return Validity::Valid;
        }
        if work > MAX_WORK_TO_EXPLAIN {
            return Validity::Invalid {
                problem: "too large to say where".into(),
                pointer: String::new(),
                is_coercible: false,
            };
        }
        let errors: Vec<_> = self.validator.iter_errors(node).take(32).collect();
        let is_about_type =
            |kind: &Kind| matches!(kind, Kind::Type { .. } | Kind::AnyOf { .. } | Kind::OneOfNotValid { .. });
        let mistyped = errors.iter().filter(|error| is_about_type(error.kind()));
        let mut pointers: Vec<&str> = mistyped.map(|error| error.instance_path().as_str()).collect();
        pointers.dedup();
        Validity::Invalid {
            problem: errors.first().map(describe).unwrap_or_default(),
            pointer: errors
                .first()
                .map(|error| whole_words(error.instance_path().as_str(), 400).into())
                .unwrap_or_default(),
            is_coercible: !pointers.is_empty()
                && [false, true].iter().any(|flags| self.accepts_coerced(value, &pointers, *flags)),
        }
    }

    fn accepts_coerced(&self, value: Json, pointers: &[&str], numbers_are_flags: bool) -> bool {
        let mut value = value.to_value();
        for pointer in pointers {
            let Some(scalar) = value.pointer_mut(pointer) else { continue };
            *scalar = match &*scalar {
                Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
                Value::Number(number) if numbers_are_flags && matches!(number.as_u64(), Some(0 | 1)) => {
                    (*scalar == 1).into()
                }
                Value::Bool(flag) if numbers_are_flags => u8::from(*flag).into(),
                Value::Number(_) | Value::Bool(_) => scalar.to_string().into(),
                _ => continue,
            };
        }
        let text = value.to_string();
        Document::parse(text.as_bytes())
            .is_ok_and(|coerced| coerced.root().node().is_some_and(|node| self.validator.is_valid(node)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(schema: Value, value: Value) -> Option<Validity> {
        let text = value.to_string();
        let document = Document::parse(text.as_bytes()).ok().unwrap();
        Some(
            Schema::compile(&schema, Extent::of(&schema)?, Revision::V2026_07_28, 1 << 16)?
                .check(document.root(), text.len()),
        )
    }

    #[test]
    fn a_schema_built_to_explode_is_not_evaluated() {
        let level =
            |n: u32| json!({"allOf": [{"$ref": format!("#/$defs/{}", n + 1)}, {"$ref": format!("#/$defs/{}", n + 1)}]});
        let mut levels: Value = (0..40).map(|n| (n.to_string(), level(n))).collect();
        levels["40"] = json!({});
        assert!(check(json!({"$ref": "#/$defs/0", "$defs": levels}), json!({})).is_none());

        let doubling = json!({"allOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]});
        let deep = (0..60).fold(json!([]), |inner, _| json!([inner]));
        assert!(matches!(check(doubling, deep), Some(Validity::Unknown)));
    }

    #[test]
    fn nothing_outside_the_schema_is_read() {
        for reference in ["https://schemas.example.test/a.json", "file:///a.json", "a.json#/b"] {
            assert!(check(json!({"properties": {"a": {"$ref": reference}}}), json!({})).is_none());
        }
    }

    #[test]
    fn a_recursive_schema_is_evaluated() {
        let tree = json!({"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}}});
        assert!(matches!(check(tree.clone(), json!({"children": [{"children": []}]})), Some(Validity::Valid)));
        assert!(matches!(check(tree, json!({"children": [[]]})), Some(Validity::Invalid { is_coercible: false, .. })));
    }

    #[test]
    fn coercion_excuses_only_a_value_that_is_otherwise_valid() {
        let schema = json!({"properties": {"n": {"anyOf": [{"type": "integer", "maximum": 5}, {"type": "null"}]}}});
        assert!(matches!(check(schema.clone(), json!({"n": "2"})), Some(Validity::Invalid { is_coercible: true, .. })));
        assert!(matches!(check(schema, json!({"n": "9"})), Some(Validity::Invalid { is_coercible: false, .. })));
    }

    #[test]
    fn a_long_chain_of_references_is_not_followed_down_a_deep_value() {
        let mut links: Value =
            (0..120).map(|n| (n.to_string(), json!({"$ref": format!("#/$defs/{}", n + 1)}))).collect();
        links["120"] = json!({"type": "array", "items": {"$ref": "#"}});
        let schema = json!({"$ref": "#/$defs/0", "$defs": links});
        let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
        assert!(matches!(check(schema.clone(), nested(8)), Some(Validity::Invalid { .. })));
        assert!(matches!(check(schema, nested(120)), Some(Validity::Unknown)));
    }
}
