//! Schemas that are invalid.

use std::cell::LazyCell;

use super::CHECK;
use crate::audit::tools::schema_fault;
use crate::protocol::json::local_target;
use crate::protocol::subschemas::{self, Reach};
use crate::rules::prelude::*;

pub static INVALID: Rule = Rule {
    id: "tool-schema-invalid",
    severity: Error,
    fires: "`inputSchema` is absent, null or not of type object, or a schema is invalid in its dialect or has a local `$ref` to nothing. An unknown dialect is not checked.",
    symptom: "Clients drop the tool or the whole list, or the model API refuses every request that includes it.",
    expected: "Valid schemas, with an object as input",
    fix: "Correct the schema, or declare its dialect in $schema. A tool without parameters takes {\"type\": \"object\", \"properties\": {}, \"additionalProperties\": false}.",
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
    Some(schema_fault(schema, cx.revision())?.or_else(|| dangling_reference(schema)))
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
