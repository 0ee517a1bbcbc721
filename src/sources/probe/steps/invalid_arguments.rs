//! Spoils a tool's valid arguments, one thing at a time.

use serde_json::{Value, json};

use crate::protocol::json::local_target;

/// A longer text or array is not built just to break a bound.
const LONGEST_FILLER: u64 = 10_000;

/// The arguments with a required one missing, and with a bound broken, as far as the schema has such things.
pub fn variants(arguments: &Value, schema: &Value) -> Vec<Value> {
    let Some(arguments) = arguments.as_object() else { return Vec::new() };
    let mut variants = Vec::new();
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if let Some(name) = required.find(|name| arguments.contains_key(*name)) {
        let mut fewer = arguments.clone();
        fewer.remove(name);
        variants.push(Value::Object(fewer));
    }
    let spoil = |breaking: fn(&Value) -> Option<Value>| {
        let mut properties = schema["properties"].as_object().into_iter().flatten();
        let (name, value) =
            properties.find_map(|(name, property)| Some((name, breaking(resolve(property, schema))?)))?;
        let mut spoilt = arguments.clone();
        spoilt.insert(name.clone(), value);
        Some(spoilt)
    };
    // Should the tool run regardless, too little does less harm than too much.
    if let Some(broken) = spoil(too_little).or_else(|| spoil(too_much)).or_else(|| spoil(wrong_type)) {
        variants.push(Value::Object(broken));
    }
    variants
}

/// Looks through a local `$ref`, and through the `anyOf` with null by which generators write "optional".
fn resolve<'a>(property: &'a Value, root: &'a Value) -> &'a Value {
    let property = match property["anyOf"].as_array().map(Vec::as_slice) {
        Some([real, null] | [null, real]) if null["type"] == "null" => real,
        _ => property,
    };
    property["$ref"].as_str().and_then(|reference| local_target(root, reference)).unwrap_or(property)
}

fn too_little(property: &Value) -> Option<Value> {
    let has_least = |key: &str| property[key].as_u64().is_some_and(|least| least > 0);
    if let Some(number) = past(property, "minimum", "exclusiveMinimum", -1) {
        Some(number)
    } else if has_least("minLength") {
        Some(json!(""))
    } else if has_least("minItems") {
        Some(json!([]))
    } else if property["enum"].is_array() {
        Some(json!("mcp-lookout-invented-value"))
    } else {
        None
    }
}

fn too_much(property: &Value) -> Option<Value> {
    if let Some(number) = past(property, "maximum", "exclusiveMaximum", 1) {
        return Some(number);
    }
    let longest = property["maxLength"].as_u64()?;
    if longest < LONGEST_FILLER { Some("x".repeat(longest as usize + 1).into()) } else { None }
}

fn past(property: &Value, inclusive: &str, exclusive: &str, step: i8) -> Option<Value> {
    // Generators give every integer the bounds of a double's exact range, which say nothing about the tool.
    if let Some(bound) = property[inclusive].as_f64()
        && bound.abs() < 1e15
    {
        return Some(json!(bound.round() as i64 + i64::from(step)));
    }
    property[exclusive].as_number().cloned().map(Value::Number)
}

/// No server coerces an object into a scalar or an array.
fn wrong_type(property: &Value) -> Option<Value> {
    match property["type"].as_str()? {
        "object" => None,
        _ => Some(json!({"invented": true})),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variant_breaks_the_schema_in_the_mildest_way() {
        let table = [
            (json!({"type": "integer", "minimum": 1, "maximum": 9}), json!(5), json!(0)),
            (json!({"type": "number", "maximum": 0.5}), json!(0), json!(2)),
            (json!({"type": "number", "exclusiveMinimum": 0}), json!(1), json!(0)),
            (json!({"type": "string", "minLength": 1}), json!("a"), json!("")),
            (json!({"type": "string", "maxLength": 2}), json!("a"), json!("xxx")),
            (json!({"type": "array", "minItems": 1}), json!([1]), json!([])),
            (
                json!({"anyOf": [{"$ref": "#/$defs/unit"}, {"type": "null"}]}),
                json!("m"),
                json!("mcp-lookout-invented-value"),
            ),
            (json!({"type": "integer", "minimum": -9007199254740991_i64}), json!(1), json!({"invented": true})),
        ];
        for (property, valid, broken) in table {
            let schema = json!({"properties": {"a": property}, "required": ["a"], "$defs": {"unit": {"enum": ["m"]}}});
            let spoilt = variants(&json!({"a": valid}), &schema);
            assert_eq!(spoilt, [json!({}), json!({"a": broken})]);
            assert!(jsonschema::is_valid(&schema, &json!({"a": valid})));
            assert!(spoilt.iter().all(|arguments| !jsonschema::is_valid(&schema, arguments)));
        }
    }

    #[test]
    fn a_tool_that_takes_anything_is_not_called_again() {
        for schema in [json!(null), json!({"type": "object"}), json!({"properties": {"a": true}, "required": 7})] {
            assert!(variants(&json!({"a": 1}), &schema).is_empty());
        }
    }
}
