//! A tool's schemas, compiled at its first call and weighed before that.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Tool,
    cost::Extent,
    schema::{Schema, Validity},
};
use crate::{audit::memory::Weigh, protocol::json::Json};

/// What one pattern may compile to. The larger size is tried only for a schema that needs it.
const SMALL_PATTERN: usize = 32 << 10;
const LARGE_PATTERN: usize = 256 << 10;
/// A large pattern may take thousands of steps for each byte, so it is not run over a longer message.
const LARGE_PATTERN_INPUT: usize = 8 << 10;
const BYTES_PER_SUBSCHEMA: usize = 1024;
/// Of a schema's text, in the constants that its compiled form keeps.
const BYTES_PER_BYTE: usize = 8;
const MAX_WEIGHT: usize = 8 << 20;
/// More than this is too much work for a thread that carries traffic.
const LIGHT_WEIGHT: usize = 512 << 10;

/// The default checks nothing.
#[derive(Default)]
pub struct Schemas {
    input: Option<Schema>,
    output: Option<Schema>,
    has_large_pattern: bool,
    weight: usize,
}

impl Weigh for Arc<Schemas> {
    fn heap_bytes(&self) -> usize {
        size_of::<Schemas>() + self.weight
    }
}

impl Schemas {
    pub fn compile(tool: &Tool) -> Self {
        let small = Self::within(tool, SMALL_PATTERN, MAX_WEIGHT);
        match small {
            Some((schemas, true)) => schemas,
            _ => Self::within(tool, LARGE_PATTERN, MAX_WEIGHT).or(small).unwrap_or_default().0,
        }
    }

    /// `None` when that would take long.
    pub fn compile_if_light(tool: &Tool) -> Option<Self> {
        Self::within(tool, SMALL_PATTERN, LIGHT_WEIGHT).filter(|(_, is_final)| *is_final).map(|(schemas, _)| schemas)
    }

    /// Also whether more room for patterns would change nothing.
    fn within(tool: &Tool, pattern_bytes: usize, max_weight: usize) -> Option<(Self, bool)> {
        let text_weight = Some(BYTES_PER_BYTE * tool.definition.len()).filter(|weight| *weight <= max_weight)?;
        let definition = tool.definition();
        let surveyed = ["inputSchema", "outputSchema"]
            .map(|key| Some(&definition[key]).filter(|schema| schema.is_object()))
            .map(|schema| schema.zip(schema.and_then(Extent::of)));
        // A pattern is compiled in both directions.
        let weigh = |(_, extent): &(&Value, Extent)| {
            extent.subschemas * BYTES_PER_SUBSCHEMA + extent.patterns * 2 * pattern_bytes
        };
        let weight = text_weight + surveyed.iter().flatten().map(weigh).sum::<usize>();
        if weight > max_weight {
            return None;
        }
        let mut is_final = true;
        let [input, output] = surveyed.map(|surveyed| {
            let (schema, extent) = surveyed?;
            let compiled = Schema::compile(schema, extent, tool.revision, pattern_bytes);
            is_final &= compiled.is_some() || extent.patterns == 0;
            compiled
        });
        Some((Self { input, output, has_large_pattern: pattern_bytes == LARGE_PATTERN, weight }, is_final))
    }

    /// `size` is that of the message, in bytes.
    pub fn check_arguments(&self, arguments: Json, size: usize) -> Validity {
        self.check(self.input.as_ref(), arguments, size)
    }

    pub fn check_output(&self, content: Json, size: usize) -> Validity {
        self.check(self.output.as_ref(), content, size)
    }

    fn check(&self, schema: Option<&Schema>, value: Json, size: usize) -> Validity {
        let schema = schema.filter(|_| !self.has_large_pattern || size <= LARGE_PATTERN_INPUT);
        schema.map_or(Validity::Unknown, |schema| schema.check(value, size))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::{json::Document, revision::Revision};

    fn tool(count: usize, property: Value) -> Tool {
        let properties: Value = (0..count).map(|n| (format!("p{n}"), property.clone())).collect();
        let text = json!({"name": "t", "inputSchema": {"properties": properties}}).to_string();
        Tool::read(Document::parse(text.as_bytes()).ok().unwrap().root(), Revision::V2026_07_28).unwrap()
    }

    #[test]
    fn only_everyday_schemas_are_light() {
        let email = json!({"type": "string", "pattern": r"^[\w.+-]+@([A-Za-z0-9-]+\.)+[A-Za-z]{2,}$"});
        assert!(Schemas::compile_if_light(&tool(4, email.clone())).is_some_and(|schemas| schemas.input.is_some()));
        for heavy in [tool(50, email), tool(2000, json!({})), tool(1, json!({"pattern": "^(?:ab|c){1,600}$"}))] {
            assert!(Schemas::compile_if_light(&heavy).is_none());
            assert!(Schemas::compile(&heavy).input.is_some());
        }
        assert!(Schemas::compile(&tool(99, json!({"pattern": "^(?:ab|c){1,600}$"}))).input.is_none());
    }

    #[test]
    fn the_weight_covers_the_memory() {
        Schemas::compile(&tool(1, json!({"pattern": "a"})));
        let choices = json!({"enum": (0..500).map(|n| format!("choice {n}")).collect::<Value>()});
        let bounded = json!({"type": "integer", "minimum": 0, "maximum": 9});
        for tool in [tool(1000, bounded), tool(10, choices), tool(1, json!({"pattern": "^(?:ab|c){1,600}$"}))] {
            let mut schemas = Schemas::default();
            let kept = allocation_counter::measure(|| schemas = Schemas::compile(&tool)).bytes_current;
            assert!((1..=schemas.weight as i64).contains(&kept), "{kept} bytes weigh {}", schemas.weight);
        }
    }
}
