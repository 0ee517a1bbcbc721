//! What a tool's definition says of its page, in the MCP Apps extension.

use super::json::Json;

/// With its pointer, since it has a second, deprecated place.
pub fn resource_uri(tool: Json<'_>) -> (&'static str, Json<'_>) {
    let [ui, deprecated] = tool.get("_meta").pick(["ui", "ui/resourceUri"]);
    match ui.get("resourceUri") {
        uri if uri.has_value() => ("/_meta/ui/resourceUri", uri),
        _ => ("/_meta/ui~1resourceUri", deprecated),
    }
}

pub fn visibility(tool: Json<'_>) -> Json<'_> {
    tool.get("_meta").get("ui").get("visibility")
}

/// Whether it has a page, and the model may call it.
pub fn is_app_for_the_model(tool: Json) -> bool {
    let has_page = resource_uri(tool).1.str().is_some_and(|uri| uri.starts_with("ui://"));
    let audience = visibility(tool);
    has_page && (!audience.has_value() || audience.items().any(|who| who.is("model")))
}
