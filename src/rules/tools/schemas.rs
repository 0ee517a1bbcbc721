//! Schemas that are invalid, or that clients refuse.

use std::cell::LazyCell;

use super::CHECK;
use super::subschemas;
use super::subschemas::Reach;
use crate::audit::tools::schema_fault;
use crate::protocol::json::local_target;
use crate::rules::prelude::*;

pub static INVALID: Rule = Rule {
    id: "tool-schema-invalid",
    severity: Error,
    fires: "`inputSchema` is absent, null or not of type object, or a schema is invalid in its dialect or has a local `$ref` to nothing. An unknown dialect is not checked.",
    symptom: "Clients drop the tool or the whole list, or the model API refuses every request that includes it.",
    expected: "Valid schemas, with an object as input",
    fix: "Correct the schema, or declare its dialect in $schema. A tool without parameters takes {\"type\": \"object\"}.",
    needs: "a list with a tool in it",
    spec: Some("2026-07-28/basic#json-schema-usage"),
    hooks: &[Hook::Definition(invalid)],
    ..Rule::of(&CHECK)
};

fn invalid(cx: &Cx, tool: &Definition) -> Verdict {
    if tool.what != Defined::Tool {
        return NotChecked;
    }
    let fail = |fault: String| -> Verdict { Finding::new(format!("{} has {fault}", tool.name())).into() };
    let input = tool.json.get("inputSchema");
    if !input.is_object() {
        return fail(format!("an inputSchema that is {}; expected a schema of type object", input.describe()));
    }
    let kind = input.get("type");
    if !kind.is("object") {
        return fail(format!("an inputSchema whose type is {}; expected \"object\"", kind.describe()));
    }
    let Some(input_fault) = fault_in(input, cx) else { return NotChecked };
    if let Some(fault) = input_fault {
        return fail(format!("an invalid inputSchema: {fault}"));
    }
    let output = tool.json.get("outputSchema");
    if output.is_object()
        && let Some(fault) = fault_in(output, cx).flatten()
    {
        return fail(format!("an invalid outputSchema: {fault}"));
    }
    Pass
}

/// `None` when it cannot be told.
fn fault_in(schema: Json, cx: &Cx) -> Option<Option<String>> {
    Some(schema_fault(schema, cx.revision)?.or_else(|| dangling_reference(schema)))
}

fn dangling_reference(root: Json) -> Option<String> {
    // Under an `$id` of its own, a pointer starts elsewhere.
    let mut has_own_id = |schema: Json, reach| (reach != Reach::Root && schema.get("$id").exists()).then_some(());
    if subschemas::find(root, &mut has_own_id).is_some() {
        return None;
    }
    let whole = LazyCell::new(|| root.to_value());
    let (place, reference) = subschemas::find(root, &mut |schema, _| {
        let reference = schema.get("$ref").str().filter(|reference| reference.starts_with("#/"))?;
        (reference != "#/" && local_target(&whole, &reference).is_none()).then(|| quoted(&reference))
    })?;
    Some(format!("the $ref {reference} at {place}/$ref points at nothing"))
}

pub static UNPORTABLE: Rule = Rule {
    id: "tool-schema-unportable",
    severity: Info,
    fires: "A tool is legal, but refused by known clients or model APIs: a top-level `oneOf`, `anyOf` or `allOf`, an array without `items`, a remote `$ref`, a dot in the name, or a name over {length} characters.",
    symptom: "The server works with one agent, and fails with another.",
    expected: "Tools that every client takes",
    fix: "Keep the top level a plain object, give arrays `items`, inline remote schemas, and use short names without dots.",
    needs: "a list with a tool in it",
    limits: Limits { length: 64, ..Limits::NONE },
    explained_by: &["tool-schema-invalid", "tool-name-invalid"],
    hooks: &[Hook::Definition(unportable)],
    ..Rule::of(&CHECK)
};

fn unportable(cx: &Cx, tool: &Definition) -> Verdict {
    if tool.what != Defined::Tool {
        return NotChecked;
    }
    let Some(name) = tool.json.get("name").str() else { return NotChecked };
    let schema = tool.json.get("inputSchema");
    let combinator = ["oneOf", "anyOf", "allOf"].into_iter().find(|keyword| schema.get(keyword).exists());
    let fault = if let Some(keyword) = combinator {
        format!("{keyword} at the top of its inputSchema")
    } else if let Some((pointer, fault)) = subschemas::find(schema, &mut |schema, _| unportable_part(schema)) {
        format!("{fault} at /inputSchema{pointer}")
    } else if name.contains('.') {
        "a dot in its name".into()
    } else if name.len() > cx.limits.length {
        format!("a name of over {} characters", cx.limits.length)
    } else {
        return Pass;
    };
    Finding::new(format!("{} has {fault}, which some clients and model APIs refuse", tool.name())).into()
}

fn unportable_part(schema: Json) -> Option<&'static str> {
    let is_array = schema.get("type").one_or_many().any(|kind| kind.is("array"));
    if is_array && !schema.get("items").exists() {
        return Some("an array without items");
    }
    if schema.get("$ref").str().is_some_and(|reference| !reference.starts_with('#')) {
        return Some("a remote $ref");
    }
    None
}
