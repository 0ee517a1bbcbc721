//! Parameters that ask to be mirrored into a header.

use super::CHECK;
use crate::rules::prelude::*;
use std::collections::HashSet;

use crate::protocol::subschemas::{self, Reach};

pub static RULE: Rule = Rule {
    id: "header-annotation-invalid",
    severity: Error,
    revisions: MODERN,
    fires: "An `x-mcp-header` is empty, not a header name, used twice, on a type other than string, integer or boolean, or not reached through `properties` alone.",
    symptom: "Conforming clients drop the tool from the list without a word to the server.",
    expected: "x-mcp-header follows its constraints",
    fix: "Put each x-mcp-header directly on a string, integer or boolean property, with its own header name.",
    needs: "a modern tool list",
    spec: Some("2026-07-28/server/tools#x-mcp-header"),
    explained_by: &["tool-schema-invalid"],
    hooks: &[Hook::Definition(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, tool: &Definition) -> Verdict {
    if tool.what != Defined::Tool {
        return NotChecked;
    }
    let mut names = HashSet::new();
    let found = subschemas::find(tool.json.get("inputSchema"), &mut |schema, reach| {
        annotation_fault(schema, reach, &mut names)
    });
    let Some((pointer, fault)) = found else { return Pass };
    Finding::new(format!("{} has an x-mcp-header that {fault}", tool.name()))
        .evidence(format!("/inputSchema{pointer}"))
        .into()
}

/// `names` gathers the header names that the tool has used so far.
fn annotation_fault(schema: Json, reach: Reach, names: &mut HashSet<http::HeaderName>) -> Option<String> {
    let annotation = schema.get("x-mcp-header");
    if !annotation.exists() {
        return None;
    }
    let Some(name) = annotation.str().and_then(|name| name.parse().ok()) else {
        return Some(format!("is {}, not a header name", annotation.describe()));
    };
    if !names.insert(name) {
        return Some(format!("repeats the name {}", annotation.describe()));
    }
    if reach != Reach::Property {
        return Some("is not reached through properties alone".into());
    }
    let mut types = schema.get("type").one_or_many().filter_map(Json::str);
    let kind = types.find(|kind| matches!(&**kind, "number" | "object" | "array"))?;
    Some(format!("is on a parameter of type {kind}"))
}
