//! How one tool list differs from another, in words.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use super::{COMPARED, Tool, Toolset};
use crate::util::text::{quoted, whole_words};

/// Keywords that refuse more when they rise, and those that refuse more when they fall.
const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// With more candidates than this, renames are told as a removal and an addition.
const MAX_RENAMES: usize = 50;

pub struct Difference {
    pub text: String,
    /// A call that worked before may now fail.
    pub is_breaking: bool,
}

#[derive(Default)]
struct Notes {
    tool: String,
    found: Vec<Difference>,
}

/// The breaking differences come first.
pub fn diff(old: &Toolset, new: &Toolset) -> Vec<Difference> {
    let mut notes = Notes::default();
    let mut added: Vec<&Arc<Tool>> = new.tools.iter().filter(|tool| old.get(&tool.name).is_none()).collect();
    let is_few = added.len() <= MAX_RENAMES && old.tools.len() <= new.tools.len() + MAX_RENAMES;
    for before in &old.tools {
        notes.tool = quoted(&before.name);
        match new.get(&before.name) {
            Some(after) if after.digest == before.digest => {}
            Some(after) => notes.definition(&before.definition(), &after.definition()),
            None => match is_few.then(|| added.iter().position(|after| before.likeness == after.likeness)).flatten() {
                Some(index) => notes.add(true, format!("renamed to {}", quoted(&added.remove(index).name))),
                None => notes.add(true, "removed".into()),
            },
        }
    }
    for tool in added {
        notes.tool = quoted(&tool.name);
        notes.add(false, "added".into());
    }
    notes.found.sort_by_key(|difference| !difference.is_breaking);
    notes.found
}

impl Notes {
    fn add(&mut self, is_breaking: bool, what: String) {
        self.found.push(Difference { text: format!("tool {} {what}", self.tool), is_breaking });
    }

    fn definition(&mut self, old: &Value, new: &Value) {
        for key in COMPARED.into_iter().filter(|key| old[key] != new[key]) {
            let known = self.found.len();
            match key {
                "inputSchema" => self.schema("parameter", "", &old[key], &new[key]),
                "outputSchema" if new[key].is_null() => self.add(true, "lost its outputSchema".into()),
                "outputSchema" if !old[key].is_null() => self.schema("output field", "", &old[key], &new[key]),
                "description" | "title" => {
                    self.add(false, format!("changed its {key} to {}", quoted(new[key].as_str().unwrap_or_default())))
                }
                _ => {}
            }
            if self.found.len() == known {
                self.add(false, format!("changed its {key}"));
            }
        }
    }

    fn schema(&mut self, noun: &str, path: &str, old: &Value, new: &Value) {
        if old == new {
            return;
        }
        // It is copied for each property below.
        let path = &*whole_words(path, 200);
        let (is_input, known) = (noun == "parameter", self.found.len());
        let subject = if path.is_empty() { format!("its {noun}s") } else { format!("{noun} {}", quoted(path)) };
        let (was, is) = (types(old), types(new));
        if was != is {
            let (narrow, wide) = if is_input { (&was, &is) } else { (&is, &was) };
            let fits = |kind: &&str| wide.contains(kind) || (*kind == "integer" && wide.contains("number"));
            let is_compatible = wide.is_empty() || (!narrow.is_empty() && narrow.iter().all(fits));
            return self.add(!is_compatible, format!("retyped {subject} from {} to {}", spell(&was), spell(&is)));
        }
        if let Some(keyword) = tightened(old, new).filter(|_| is_input) {
            self.add(true, format!("tightened {keyword} of {subject}"));
        }
        if old["description"] != new["description"] {
            self.add(
                false,
                format!(
                    "changed the description of {subject} to {}",
                    quoted(new["description"].as_str().unwrap_or_default())
                ),
            );
        }
        self.properties(noun, path, old, new);
        self.schema(noun, &format!("{path}[]"), &old["items"], &new["items"]);
        let defined = ["$defs", "definitions"].map(|key| old[key].as_object().zip(new[key].as_object()));
        for (before, after) in defined.into_iter().flatten() {
            let kept = before.iter().filter_map(|(name, before)| Some((name, before, after.get(name)?)));
            kept.for_each(|(name, before, after)| self.schema(noun, name, before, after));
        }
        if self.found.len() == known && !path.is_empty() {
            self.add(false, format!("changed {subject}"));
        }
    }

    fn properties(&mut self, noun: &str, path: &str, old: &Value, new: &Value) {
        let (was_required, is_required) = (words(&old["required"]), words(&new["required"]));
        let declared = [old, new].into_iter().filter_map(|schema| schema["properties"].as_object()).flatten();
        let names: BTreeSet<&str> =
            declared.map(|(name, _)| name.as_str()).chain(is_required.iter().copied()).collect();
        for name in names {
            let path = if path.is_empty() { name.into() } else { format!("{path}.{name}") };
            let (subject, is_input) = (format!("{noun} {}", quoted(&path)), noun == "parameter");
            match (
                was_required.contains(name),
                is_required.contains(name),
                old["properties"].get(name),
                new["properties"].get(name),
            ) {
                (.., Some(_), None) => self.add(true, format!("removed {subject}")),
                (false, true, None, _) => self.add(is_input, format!("added required {subject}")),
                (.., None, Some(_)) => self.add(false, format!("added {subject}")),
                (was, is, Some(before), Some(after)) => {
                    if was != is {
                        self.add(
                            is == is_input,
                            format!("made {subject} {}", if is { "required" } else { "optional" }),
                        );
                    }
                    self.schema(noun, &path, before, after);
                }
                _ => {}
            }
        }
    }
}

fn words(value: &Value) -> BTreeSet<&str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str).collect()
}

/// Empty when any type is allowed.
fn types(schema: &Value) -> BTreeSet<&str> {
    let branches = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let of_branch = branches.flat_map(|branch| words(branch.get("type").unwrap_or(&branch["$ref"])));
    words(&schema["type"]).into_iter().chain(of_branch).collect()
}

fn spell(types: &BTreeSet<&str>) -> String {
    if types.is_empty() {
        "any type".into()
    } else {
        whole_words(&Vec::from_iter(types.iter().copied()).join(" or "), 200).into()
    }
}

fn tightened(old: &Value, new: &Value) -> Option<&'static str> {
    let moved = |key: &&str, sign: f64| {
        new[*key].as_f64().is_some_and(|is| old[*key].as_f64().is_none_or(|was| sign * is > sign * was))
    };
    let choices =
        |schema: &Value| schema["enum"].as_array().map(|all| all.iter().map(Value::to_string).collect::<BTreeSet<_>>());
    let lost_choice = choices(new).is_some_and(|is| choices(old).is_none_or(|was| !was.is_subset(&is)));
    let is_closed = new["additionalProperties"] == false && old["additionalProperties"] != false;
    (LOWER_BOUNDS.into_iter().find(|key| moved(key, 1.0)))
        .or(UPPER_BOUNDS.into_iter().find(|key| moved(key, -1.0)))
        .or(["pattern", "const"].into_iter().find(|key| !new[key].is_null() && new[key] != old[key]))
        .or(lost_choice.then_some("enum"))
        .or(is_closed.then_some("additionalProperties"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::pin;

    fn differences(old: Value, new: Value) -> Vec<String> {
        let [old, new] = [old, new].map(|tools| pin::parse(&pin::write(tools.as_array().unwrap())).unwrap().toolset);
        diff(&old, &new)
            .into_iter()
            .map(|one| format!("{}{}", if one.is_breaking { "! " } else { "" }, one.text))
            .collect()
    }

    #[test]
    fn tells_a_rename_from_a_removal() {
        let tool = |name, description| json!({"name": name, "description": description});
        assert_eq!(
            differences(json!([tool("a", "A"), tool("b", "B")]), json!([tool("c", "A"), tool("d", "D")])),
            [r#"! tool "a" renamed to "c""#, r#"! tool "b" removed"#, r#"tool "d" added"#]
        );
    }

    #[test]
    fn only_what_refuses_an_old_call_is_breaking() {
        let tool = |properties, required| json!([{"name": "t", "inputSchema": {"properties": properties, "required": required}}]);
        let old = json!({"a": {"type": "integer"}, "b": {"type": "string"}, "c": {"maximum": 9}, "d": {}, "e": {}});
        let new = json!({"a": {"type": "number"}, "b": {"type": "array"}, "c": {"maximum": 5}, "e": {}, "f": {}});
        assert_eq!(
            differences(tool(old, json!([])), tool(new, json!(["e"]))),
            [
                r#"! tool "t" retyped parameter "b" from string to array"#,
                r#"! tool "t" tightened maximum of parameter "c""#,
                r#"! tool "t" removed parameter "d""#,
                r#"! tool "t" made parameter "e" required"#,
                r#"tool "t" retyped parameter "a" from integer to number"#,
                r#"tool "t" added parameter "f""#,
            ]
        );
    }
}
