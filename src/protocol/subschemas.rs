//! A walk over the schemas inside a schema, which leaves out examples, defaults and other data.

use super::json::{Json, pointer_step};

/// The keywords that hold schemas by name, and those that hold one or a list.
pub const BY_KEY: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
pub const IN_PLACE: [&str; 15] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];

/// How a subschema is reached from the root.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Root,
    /// Through `properties` alone.
    Property,
    Other,
}

/// The first answer that `visit` gives, with the subschema's pointer.
pub fn find<T>(schema: Json, visit: &mut impl FnMut(Json, Reach) -> Option<T>) -> Option<(String, T)> {
    walk(schema, Reach::Root, visit)
}

fn walk<T>(schema: Json, reach: Reach, visit: &mut impl FnMut(Json, Reach) -> Option<T>) -> Option<(String, T)> {
    if let Some(found) = visit(schema, reach) {
        return Some((String::new(), found));
    }
    schema.members().find_map(|(keyword, value)| {
        let reach = if keyword == "properties" && reach != Reach::Other { Reach::Property } else { Reach::Other };
        let mut under = |step: &str, child| {
            walk(child, reach, visit).map(|(pointer, found)| (format!("/{}{pointer}", pointer_step(step)), found))
        };
        let (pointer, found) = match &*keyword {
            keyword if BY_KEY.contains(&keyword) => value.members().find_map(|(name, child)| under(&name, child)),
            keyword if !IN_PLACE.contains(&keyword) => None,
            _ if value.is_array() => {
                value.items().enumerate().find_map(|(index, child)| under(&index.to_string(), child))
            }
            _ => walk(value, reach, visit),
        }?;
        Some((format!("/{keyword}{pointer}"), found))
    })
}
