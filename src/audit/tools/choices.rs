//! A list of titled choices is written as a `oneOf` of constants, which a validator tries one by one.
//! As one `enum` it accepts the same values, and takes one look-up.

use std::collections::BTreeSet;

use serde_json::{Value, json};

/// These hold data, in which a key named `oneOf` means nothing.
const DATA: [&str; 4] = ["const", "enum", "default", "examples"];

pub fn merge_choices(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(merge_choices),
        Value::Object(members) => {
            for (key, value) in members {
                if (key == "oneOf" || key == "anyOf")
                    && let Some(choices) = choices(value)
                {
                    *value = json!([{"enum": choices}]);
                } else if !DATA.contains(&key.as_str()) {
                    merge_choices(value);
                }
            }
        }
        _ => {}
    }
}

/// `None` unless each branch asks for one string of its own, and for nothing else.
fn choices(branches: &Value) -> Option<BTreeSet<&str>> {
    let branches = branches.as_array()?;
    let mut choices = BTreeSet::new();
    for branch in branches {
        let asks_no_more = |(key, value): (&String, &Value)| match key.as_str() {
            "const" | "title" | "description" => true,
            "type" => value == "string",
            _ => false,
        };
        if !branch.as_object()?.iter().all(asks_no_more) || !choices.insert(branch["const"].as_str()?) {
            return None;
        }
    }
    (!choices.is_empty()).then_some(choices)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(mut schema: Value) -> Value {
        merge_choices(&mut schema);
        schema
    }

    #[test]
    fn titled_constants_become_one_enum() {
        let titled =
            json!({"items": {"oneOf": [{"const": "de", "title": "Germany"}, {"const": "fr", "type": "string"}]}});
        assert_eq!(merged(titled), json!({"items": {"oneOf": [{"enum": ["de", "fr"]}]}}));
    }

    #[test]
    fn whatever_means_more_stays() {
        for schema in [
            json!({"oneOf": [{"const": "a"}, {"const": "a"}]}),
            json!({"oneOf": [{"const": "a"}, {"type": "null"}]}),
            json!({"anyOf": [{"const": "a", "minLength": 2}]}),
            json!({"const": {"oneOf": [{"const": "a"}]}}),
        ] {
            assert_eq!(merged(schema.clone()), schema);
        }
    }
}
