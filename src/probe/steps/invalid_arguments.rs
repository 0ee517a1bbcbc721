//! Spoils a tool's valid arguments, one thing at a time.

use serde_json::{Value, json};

use crate::protocol::json::local_target;

/// A longer text or array is not built just to break a bound.
const LONGEST_FILLER: u64 = 10_000;

/// The arguments with a required one missing, and with a bound broken, as far as the schema has such things.
pub fn variants(arguments: &Value, schema: &Value) -> Vec<Value> {
    let Some(arguments) = arguments.as_object() else { return Vec::new() };
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing = required.find(|name| arguments.contains_key(*name)).map(|name| {
        let mut fewer = arguments.clone();
        fewer.remove(name);
        fewer
    });
    let spoil = |breaking: fn(&Value) -> Option<Value>| {
        let mut properties = schema["properties"].as_object().into_iter().flatten();
        let (name, value) =
            properties.find_map(|(name, property)| Some((name, breaking(resolve(property, schema))?)))?;
        let mut spoilt = arguments.clone();
        spoilt.insert(name.clone(), value);
        Some(spoilt)
    };
    // Should the tool run regardless, too little does less harm than too much.
    let broken = spoil(too_little).or_else(|| spoil(too_much)).or_else(|| spoil(wrong_type));
    missing.into_iter().chain(broken).map(Value::Object).collect()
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
    past(property, "minimum", "exclusiveMinimum", -1)
        .or_else(|| has_least("minLength").then(|| json!("")))
        .or_else(|| has_least("minItems").then(|| json!([])))
        .or_else(|| property["enum"].is_array().then(|| json!("mcp-lookout-invented-value")))
}

fn too_much(property: &Value) -> Option<Value> {
    let over = |key: &str| property[key].as_u64().filter(|most| *most < LONGEST_FILLER).map(|most| most as usize + 1);
    past(property, "maximum", "exclusiveMaximum", 1).or_else(|| Some("x".repeat(over("maxLength")?).into()))
}

fn past(property: &Value, inclusive: &str, exclusive: &str, step: i8) -> Option<Value> {
    // Generators give every integer the bounds of a double's exact range, which say nothing about the tool.
    let bound = property[inclusive].as_f64().filter(|bound| bound.abs() < 1e15);
    let beyond = bound.map(|bound| json!(bound.round() as i64 + i64::from(step)));
    beyond.or_else(|| Some(&property[exclusive]).filter(|bound| bound.is_number()).cloned())
}

/// No server coerces an object into a scalar or an array.
fn wrong_type(property: &Value) -> Option<Value> {
    property["type"].as_str().filter(|kind| *kind != "object").map(|_| json!({"invented": true}))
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
