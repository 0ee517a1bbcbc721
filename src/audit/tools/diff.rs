//! How one tool list differs from another, in words.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use super::{COMPARED, Tool, Toolset, edit::from_to};
use crate::protocol::json::as_list;
use crate::protocol::secrets::is_secret_name;
use crate::util::text::{quoted, whole_words};

/// Keywords that refuse more when they rise, and those that refuse more when they fall.
const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// These are compared part by part.
const STRUCTURAL: [&str; 6] = ["properties", "required", "items", "$defs", "definitions", "description"];
/// These hold values that the parameter may have.
const VALUES: [&str; 4] = ["default", "const", "enum", "examples"];
/// With more candidates than this, renames are told as a removal and an addition.
const MAX_RENAMES: usize = 50;

/// These only describe a value.
const ANNOTATIONS: [&str; 8] =
    ["title", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment", "$schema"];
/// `is_tightened` knows these, with the bounds.
const COMPARABLE: [&str; 2] = ["enum", "type"];

pub struct Difference {
    pub tool: Arc<str>,
    pub text: String,
    /// A call that worked before may now fail.
    pub is_breaking: bool,
    /// It is known to break no caller. Some changes are neither, such as one inside `anyOf`.
    pub is_harmless: bool,
}

#[derive(Default)]
struct Notes {
    tool: Arc<str>,
    found: Vec<Difference>,
}

/// The breaking differences come first.
pub fn diff(old: &Toolset, new: &Toolset) -> Vec<Difference> {
    let mut notes = Notes::default();
    let mut added: Vec<&Arc<Tool>> = new.tools.iter().filter(|tool| old.get(&tool.name).is_none()).collect();
    let is_few = added.len() <= MAX_RENAMES && old.tools.len() <= new.tools.len() + MAX_RENAMES;
    for before in &old.tools {
        notes.tool = before.name.clone();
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
        notes.tool = tool.name.clone();
        notes.add(false, "added".into());
    }
    notes.found.sort_by_key(|difference| (!difference.is_breaking, difference.is_harmless));
    notes.found
}

impl Notes {
    fn add(&mut self, is_breaking: bool, what: String) {
        let (tool, text) = (self.tool.clone(), format!("tool {} {what}", quoted(&self.tool)));
        self.found.push(Difference { tool, text, is_breaking, is_harmless: !is_breaking });
    }

    /// Nothing shows whether the difference that was added last breaks a caller.
    fn doubt_last(&mut self) {
        if let Some(last) = self.found.last_mut() {
            last.is_harmless = false;
        }
    }

    fn definition(&mut self, old: &Value, new: &Value) {
        for key in COMPARED.into_iter().filter(|key| old[key] != new[key]) {
            let known = self.found.len();
            match key {
                "inputSchema" => self.schema("parameter", "", &old[key], &new[key]),
                "outputSchema" if new[key].is_null() => self.add(true, "lost its outputSchema".into()),
                "outputSchema" if !old[key].is_null() => self.schema("output field", "", &old[key], &new[key]),
                "annotations" => {
                    for name in changed_members(&old[key], &new[key]) {
                        let values = from_to(&old[key][name], &new[key][name]);
                        self.add(false, format!("changed its annotations: {} {values}", whole_words(name, 200)));
                    }
                }
                _ => {}
            }
            if self.found.len() == known {
                self.add(false, format!("changed its {key} {}", from_to(&old[key], &new[key])));
                if key.ends_with("Schema") && !old[key].is_null() {
                    self.doubt_last();
                }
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
            self.add(!is_compatible, format!("retyped {subject} from {} to {}", spell(&was), spell(&is)));
            if changed_members(old, new).any(|keyword| keyword != "type" && !is_annotation(keyword)) {
                self.doubt_last();
            }
            return;
        }
        for keyword in changed_members(old, new).filter(|keyword| !STRUCTURAL.contains(keyword)) {
            let is_breaking = is_input && is_tightened(keyword, &old[keyword], &new[keyword]);
            let verb = if is_breaking { "tightened" } else { "changed" };
            // In a sentence, redaction would no longer see whose values they are.
            let is_secret = VALUES.contains(&keyword) && path.split('.').any(is_secret_name);
            let values = if is_secret { String::new() } else { format!(" {}", from_to(&old[keyword], &new[keyword])) };
            self.add(is_breaking, format!("{verb} {} of {subject}{values}", whole_words(keyword, 200)));
            if !(is_annotation(keyword) || (is_input && is_loosened(keyword, &new[keyword]))) {
                self.doubt_last();
            }
        }
        if old["description"] != new["description"] {
            let values = from_to(&old["description"], &new["description"]);
            self.add(false, format!("changed the description of {subject} {values}"));
        }
        self.properties(noun, path, old, new);
        self.schema(noun, &format!("{path}[]"), &old["items"], &new["items"]);
        let defined = ["$defs", "definitions"].map(|key| old[key].as_object().zip(new[key].as_object()));
        for (before, after) in defined.into_iter().flatten() {
            let kept = before.iter().filter_map(|(name, before)| Some((name, before, after.get(name)?)));
            kept.for_each(|(name, before, after)| self.schema(noun, name, before, after));
        }
        if self.found.len() == known && !path.is_empty() {
            self.add(false, format!("changed {subject} {}", from_to(old, new)));
            self.doubt_last();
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
    as_list(value).iter().filter_map(Value::as_str).collect()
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

fn changed_members<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'a str> {
    let members = [old, new].into_iter().filter_map(Value::as_object).flatten();
    BTreeSet::from_iter(members.map(|(name, _)| name.as_str())).into_iter().filter(|name| old[name] != new[name])
}

fn is_annotation(keyword: &str) -> bool {
    ANNOTATIONS.contains(&keyword) || keyword == "description" || keyword.starts_with("x-")
}

/// For a keyword that changed and was not tightened.
fn is_loosened(keyword: &str, new: &Value) -> bool {
    let is_comparable = [&COMPARABLE[..], &LOWER_BOUNDS, &UPPER_BOUNDS].iter().any(|known| known.contains(&keyword));
    new.is_null() || is_comparable || (keyword == "additionalProperties" && *new == true)
}

/// Whether a keyword's new value refuses something that its old one allowed.
fn is_tightened(keyword: &str, old: &Value, new: &Value) -> bool {
    let has_moved = |sign: f64| new.as_f64().is_some_and(|is| old.as_f64().is_none_or(|was| sign * is > sign * was));
    let choices = |all: &Value| Some(BTreeSet::from_iter(all.as_array()?.iter().map(Value::to_string)));
    match keyword {
        "pattern" | "const" => !new.is_null(),
        "enum" => choices(new).is_some_and(|is| choices(old).is_none_or(|was| !was.is_subset(&is))),
        "additionalProperties" => *new == false,
        _ if LOWER_BOUNDS.contains(&keyword) => has_moved(1.0),
        _ => UPPER_BOUNDS.contains(&keyword) && has_moved(-1.0),
    }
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
    fn every_change_gives_its_values_unless_they_are_a_secrets() {
        let tool = |is_safe: bool, limit: u8, password: &str| {
            let properties = json!({"n": {"default": limit, "minimum": limit}, "password": {"default": password}});
            json!([{"name": "t", "annotations": {"readOnlyHint": is_safe}, "inputSchema": {"properties": properties}}])
        };
        assert_eq!(
            differences(tool(true, 1, "plum"), tool(false, 2, "pear")),
            [
                r#"! tool "t" tightened minimum of parameter "n" from 1 to 2"#,
                r#"tool "t" changed default of parameter "n" from 1 to 2"#,
                r#"tool "t" changed default of parameter "password""#,
                r#"tool "t" changed its annotations: readOnlyHint from true to false"#,
            ]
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
                r#"! tool "t" tightened maximum of parameter "c" from 9 to 5"#,
                r#"! tool "t" removed parameter "d""#,
                r#"! tool "t" made parameter "e" required"#,
                r#"tool "t" retyped parameter "a" from integer to number"#,
                r#"tool "t" added parameter "f""#,
            ]
        );
    }
}
