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
    needs: "a tool list",
    spec: Some("2026-07-28/basic#json-schema-usage"),
    hooks: &[Hook::Definition(invalid)],
    ..Rule::of(&CHECK)
};

fn invalid(cx: &Cx, tool: &Definition) -> Verdict {
    only_if(tool.what == Defined::Tool)?;
    let (input, output) = (tool.json.get("inputSchema"), tool.json.get("outputSchema"));
    let fault = match input.get("type") {
        _ if !input.is_object() => {
            Some(format!("an inputSchema that is {}; expected a schema of type object", input.describe()))
        }
        kind if !kind.is("object") => {
            Some(format!("an inputSchema whose type is {}; expected \"object\"", kind.describe()))
        }
        _ => fault_in(input, cx)?.map(|fault| format!("an invalid inputSchema: {fault}")),
    };
    let of_output =
        || Some(format!("an invalid outputSchema: {}", fault_in(Some(output).filter(|json| json.is_object())?, cx)??));
    verdict(fault.or_else(of_output).map(|fault| Finding::new(format!("{} has {fault}", tool.name()))))
}

/// `None` when it cannot be told.
fn fault_in(schema: Json, cx: &Cx) -> Option<Option<String>> {
    Some(schema_fault(schema, cx.revision)?.or_else(|| dangling_reference(schema)))
}

fn dangling_reference(root: Json) -> Option<String> {
    // Under an `$id` of its own, a pointer starts elsewhere.
    let mut has_own_id = |schema: Json, reach| only_if(reach != Reach::Root && schema.get("$id").exists());
    only_if(subschemas::find(root, &mut has_own_id).is_none())?;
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
    needs: "a tool list",
    limits: Limits { length: 64, ..Limits::NONE },
    explained_by: &["tool-schema-invalid", "tool-name-invalid"],
    hooks: &[Hook::Definition(unportable)],
    ..Rule::of(&CHECK)
};

fn unportable(cx: &Cx, tool: &Definition) -> Verdict {
    let (name, schema) =
        (tool.json.get("name").str().filter(|_| tool.what == Defined::Tool)?, tool.json.get("inputSchema"));
    let combinator = ["oneOf", "anyOf", "allOf"].into_iter().find(|keyword| schema.get(keyword).exists());
    let nested = subschemas::find(schema, &mut |schema, _| {
        let is_array = schema.get("type").one_or_many().any(|kind| kind.is("array"));
        let is_remote = schema.get("$ref").str().is_some_and(|reference| !reference.starts_with('#'));
        (is_array && !schema.get("items").exists())
            .then_some("an array without items")
            .or(is_remote.then_some("a remote $ref"))
    });
    let fault = (combinator.map(|keyword| format!("{keyword} at the top of its inputSchema")))
        .or(nested.map(|(pointer, fault)| format!("{fault} at /inputSchema{pointer}")))
        .or(name.contains('.').then(|| "a dot in its name".into()))
        .or((name.len() > cx.limits.length).then(|| format!("a name of over {} characters", cx.limits.length)));
    verdict(
        fault.map(|fault| {
            Finding::new(format!("{} has {fault}, which some clients and model APIs refuse", tool.name()))
        }),
    )
}
