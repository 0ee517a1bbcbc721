//! A tool's schemas, compiled at its first call and weighed before that.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{
    Tool,
    choices::merge_choices,
    cost::Extent,
    schema::{Schema, Validity, time_for},
};
use crate::{audit::memory::Weigh, protocol::json::Json};

/// What one pattern may compile to. A larger size is tried only for a schema that needs it.
const PATTERN_SIZES: [usize; 4] = [8 << 10, 16 << 10, 64 << 10, LARGE_PATTERN];
const LARGE_PATTERN: usize = 256 << 10;
/// A large pattern may take thousands of steps for each byte, so it is not run over a longer message.
const LARGE_PATTERN_INPUT: usize = 8 << 10;
const BYTES_PER_SUBSCHEMA: usize = 1024;
/// Of a schema's text, in the constants that its compiled form keeps.
const BYTES_PER_BYTE: usize = 8;
const MAX_WEIGHT: usize = 8 << 20;
/// Estimates of the time to compile.
const PER_BYTE: Duration = Duration::from_nanos(200);
const PER_PATTERN: Duration = Duration::from_millis(1);
const PER_REFERENCE: Duration = Duration::from_micros(80);

pub enum OutputValidity {
    Unknown,
    Valid,
    /// It is valid only while `format` is taken for a mere note.
    Misformatted(Breach),
    Invalid(Breach),
}

pub struct Breach {
    pub problem: String,
    /// Inside the content.
    pub pointer: String,
}

/// The default checks nothing.
#[derive(Default)]
pub struct Schemas {
    input: Option<Schema>,
    output: Option<Schema>,
    /// The same with `format` enforced, where it has any.
    formatted_output: Option<Schema>,
    has_large_pattern: bool,
    weight: usize,
}

impl Weigh for Arc<Schemas> {
    fn heap_bytes(&self) -> usize {
        size_of::<Schemas>() + self.weight
    }
}

/// Roughly how long the schemas in this definition take to compile.
pub(super) fn compile_cost(definition: &str) -> Duration {
    let count = |text: &str| definition.matches(text).count() as u32;
    PER_BYTE * definition.len() as u32 + PER_PATTERN * count("\"pattern") + PER_REFERENCE * count("\"$ref\"")
}

impl Schemas {
    pub fn compile(tool: &Tool) -> Self {
        let text_weight = BYTES_PER_BYTE * tool.definition.len();
        let mut best = Self::default();
        if text_weight > MAX_WEIGHT {
            return best;
        }
        let mut definition = tool.definition();
        merge_choices(&mut definition);
        let (input, output) = (survey(&definition["inputSchema"]), survey(&definition["outputSchema"]));
        let formatted = output.filter(|(schema, _)| schema.to_string().contains("\"format\":\""));
        for pattern_bytes in PATTERN_SIZES {
            // A pattern is compiled in both directions.
            let weigh = |(_, extent): (&Value, Extent)| {
                extent.subschemas * BYTES_PER_SUBSCHEMA + extent.patterns * 2 * pattern_bytes
            };
            let weight = text_weight + input.map_or(0, weigh) + output.map_or(0, weigh) + formatted.map_or(0, weigh);
            if weight > MAX_WEIGHT {
                break;
            }
            let mut needs_more_room = false;
            let mut compile = |(schema, extent): (&Value, Extent)| {
                let compiled = Schema::compile(schema, extent, tool.revision, pattern_bytes);
                needs_more_room |= compiled.is_none() && extent.patterns > 0;
                compiled
            };
            best = Self {
                input: input.and_then(&mut compile),
                output: output.and_then(&mut compile),
                formatted_output: formatted.and_then(|(schema, extent)| {
                    Schema::compile_with_formats(schema, extent, tool.revision, pattern_bytes)
                }),
                has_large_pattern: pattern_bytes == LARGE_PATTERN,
                weight,
            };
            if !needs_more_room {
                break;
            }
        }
        best
    }

    /// Roughly how long `check_arguments` will take.
    pub(super) fn input_cost(&self, arguments: Json, size: usize) -> Duration {
        self.input.as_ref().map_or(Duration::ZERO, |schema| time_for(schema.work_for(arguments, size)))
    }

    /// The same for schemas that are not compiled yet, by their length: each value may meet all of them.
    pub(super) fn cost_before_compiling(arguments: Json, tool: &Tool) -> Duration {
        const SHORTEST_SUBSCHEMA: usize = 16;
        let subschemas = tool.definition.len() / SHORTEST_SUBSCHEMA;
        time_for((subschemas * arguments.count_values()) as u64)
    }

    pub fn has_output(&self) -> bool {
        self.output.is_some()
    }

    /// Roughly how long `check_output` will take for a message with this many values, which is not parsed yet.
    pub fn output_cost(&self, values: usize, size: usize) -> Duration {
        const LIKELY_DEPTH: u32 = 8;
        self.output.as_ref().map_or(Duration::ZERO, |schema| schema.cost(values, size, || LIKELY_DEPTH))
    }

    /// `size` is that of the message, in bytes.
    pub fn check_arguments(&self, arguments: Json, size: usize) -> Validity {
        self.check(self.input.as_ref(), arguments, size)
    }

    pub fn check_output(&self, content: Json, size: usize) -> OutputValidity {
        // Valid content takes one walk, by whichever schema is stricter.
        let misformatted = match self.check(self.formatted_output.as_ref(), content, size) {
            Validity::Valid => return OutputValidity::Valid,
            Validity::Invalid { problem, pointer, .. } => Some(Breach { problem, pointer }),
            Validity::Unknown => None,
        };
        match self.check(self.output.as_ref(), content, size) {
            Validity::Unknown => OutputValidity::Unknown,
            Validity::Valid => misformatted.map_or(OutputValidity::Valid, OutputValidity::Misformatted),
            Validity::Invalid { problem, pointer, .. } => OutputValidity::Invalid(Breach { problem, pointer }),
        }
    }

    fn check(&self, schema: Option<&Schema>, value: Json, size: usize) -> Validity {
        match schema {
            Some(schema) if !self.has_large_pattern || size <= LARGE_PATTERN_INPUT => schema.check(value, size),
            _ => Validity::Unknown,
        }
    }
}

/// `None` for what is no schema, or one that cannot be checked at a bounded cost.
fn survey(schema: &Value) -> Option<(&Value, Extent)> {
    if schema.is_object() { Some((schema, Extent::of(schema)?)) } else { None }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        audit::{HashKey, Time, memory::Memory},
        protocol::{json::Document, revision::Revision},
    };

    fn tool(count: usize, property: Value) -> Tool {
        let properties: Value = (0..count).map(|n| (format!("p{n}"), property.clone())).collect();
        let text = json!({"name": "t", "inputSchema": {"properties": properties}}).to_string();
        Tool::read(Document::parse(text.as_bytes()).ok().unwrap().root(), Revision::V2026_07_28).unwrap()
    }

    #[test]
    fn only_everyday_schemas_are_light() {
        let email = json!({"type": "string", "pattern": r"^[\w.+-]+@([A-Za-z0-9-]+\.)+[A-Za-z]{2,}$"});
        assert!(tool(4, json!({"type": "string", "minLength": 1})).compile_cost < Duration::from_micros(100));
        for heavy in [tool(50, email), tool(2000, json!({})), tool(1, json!({"pattern": "^(?:ab|c){1,600}$"}))] {
            assert!(heavy.compile_cost > Duration::from_millis(1));
            assert!(Schemas::compile(&heavy).input.is_some());
        }
        assert!(Schemas::compile(&tool(99, json!({"pattern": "^(?:ab|c){1,600}$"}))).input.is_none());
    }

    #[test]
    fn two_hundred_tools_with_four_everyday_patterns_each_fit_the_table() {
        let room = Memory::new(HashKey::random()).schemas.expire(Time::default()).caps.bytes / 200;
        for pattern in [
            r"^[\w.+-]+@([A-Za-z0-9-]+\.)+[A-Za-z]{2,}$",
            r"^[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}$",
            r"^\d{4}-\d{2}-\d{2}T\d{2}:\d{2}:\d{2}(\.\d+)?Z$",
            r"^[^@\s]+@[^@\s]+$",
            r"^[a-z][a-z0-9_-]{0,63}$",
        ] {
            let schemas = Schemas::compile(&tool(4, json!({"pattern": pattern})));
            assert!(schemas.input.is_some() && schemas.weight < room, "{pattern}: {}", schemas.weight);
        }
    }

    #[test]
    fn the_weight_covers_the_memory() {
        Schemas::compile(&tool(1, json!({"pattern": "a"})));
        let choices = json!({"enum": (0..500).map(|n| format!("choice {n}")).collect::<Value>()});
        let bounded = json!({"type": "integer", "minimum": 0, "maximum": 9});
        for tool in [
            tool(4, json!({"pattern": "^[a-z][a-z0-9_-]{0,63}$"})),
            tool(1000, bounded),
            tool(10, choices),
            tool(1, json!({"pattern": "^(?:ab|c){1,600}$"})),
        ] {
            let mut schemas = Schemas::default();
            let kept = allocation_counter::measure(|| schemas = Schemas::compile(&tool)).bytes_current;
            assert!((1..=schemas.weight as i64).contains(&kept), "{kept} bytes weigh {}", schemas.weight);
        }
    }
}
