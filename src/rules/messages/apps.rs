//! The MCP Apps extension: tools that bring a page for the host to show.

use super::{CHECK, resources::ADVERTISED};
use crate::audit::{Key, memory::Weigh};
use crate::protocol::apps;
use crate::rules::prelude::*;

const MEDIA_TYPE: &str = "text/html;profile=mcp-app";
const DOMAIN_LISTS: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];

pub static RULE: Rule = Rule {
    id: "app-invalid",
    fires: "MCP Apps: a tool's `_meta.ui.resourceUri` is no `ui://` URI or its `visibility` is no list of `model` and `app`; that resource is read as another type than `text/html;profile=mcp-app`, is empty, or has a `csp` without lists of domains; or a tool that the model can call has an app and returns no `content`.",
    symptom: "The host shows a blank frame or no app at all, and other hosts show nothing.",
    expected: "Apps that hosts can show",
    fix: "Name the page with a ui:// URI, serve its HTML as text/html;profile=mcp-app, and return text beside it for hosts without apps.",
    needs: "a tool with `_meta.ui`",
    explained_by: &["message-shape-invalid"],
    is_incidental: true,
    state: Some(ADVERTISED),
    hooks: &[Hook::Definition(defined), Hook::Resources(read), Hook::Structured(called)],
    ..Rule::of(&CHECK)
};

/// By its URI.
#[derive(Default)]
struct AppPage;

impl Weigh for AppPage {}

fn defined(cx: &Cx, tool: &Definition) -> Verdict {
    let (pointer, uri) = apps::resource_uri(tool.json);
    let visibility = apps::visibility(tool.json);
    if tool.what != Defined::Tool || !(uri.has_value() || visibility.has_value()) {
        return NotChecked;
    }
    let fail = |pointer: &str, value: Json, wanted: &str| -> Verdict {
        Finding::new(format!("{} has {} in {pointer}; expected {wanted}", tool.name(), value.describe())).into()
    };
    if uri.has_value() {
        let Some(page) = uri.str().filter(|uri| uri.starts_with("ui://")) else {
            return fail(pointer, uri, "a ui:// URI");
        };
        cx.state(Key::default().with(&*page), |AppPage| ());
    }
    if visibility.has_value() && !visibility.is_array() {
        return fail("/_meta/ui/visibility", visibility, "a list of \"model\" and \"app\"");
    }
    match visibility.items().find(|who| !who.is("model") && !who.is("app")) {
        Some(who) => fail("/_meta/ui/visibility", who, "\"model\" or \"app\""),
        None => Pass,
    }
}

fn read(cx: &Cx, answer: &Answer) -> Verdict {
    let (Some(uri), Ok(result)) = (&answer.call.resource, answer.body) else { return NotChecked };
    let Some(page) = result.get("contents").items().next() else { return NotChecked };
    if cx.existing_state(Key::default().with(&**uri), |AppPage| ()).is_none() {
        return NotChecked;
    }
    let Some(fault) = page_fault(page) else { return Pass };
    Finding::new(format!("In the app {}, /result/contents/0/{fault}", quoted(uri))).named(uri).into()
}

/// It starts with the path inside the page's entry.
fn page_fault(page: Json) -> Option<String> {
    let [label, text, blob, meta] = page.pick(["mimeType", "text", "blob", "_meta"]);
    if !label.str().is_some_and(|label| label.replace(' ', "").eq_ignore_ascii_case(MEDIA_TYPE)) {
        return Some(format!("mimeType is {}; expected {MEDIA_TYPE}", label.describe()));
    }
    let (field, body) = if text.exists() { ("text", text) } else { ("blob", blob) };
    if body.source() == b"\"\"" {
        return Some(format!("{field} is empty; expected an HTML document"));
    }
    let policy = meta.get("ui").get("csp");
    if policy.has_value() && !policy.is_object() {
        return Some(format!("_meta/ui/csp is {}; expected an object", policy.describe()));
    }
    let is_wrong = |list: Json| list.has_value() && !(list.is_array() && list.items().all(Json::is_string));
    let name = DOMAIN_LISTS.into_iter().find(|name| is_wrong(policy.get(name)))?;
    Some(format!("_meta/ui/csp/{name} is not a list of origins"))
}

fn called(_: &Cx, answer: &Answer) -> Verdict {
    if !answer.call.listed_tool().is_some_and(|tool| tool.is_app_for_the_model) {
        return NotChecked;
    }
    if answer.outcome != Outcome::Ok || answer.fields.content.items().next().is_some() {
        return NotChecked;
    }
    Finding::new("The tool has an app, and /result/content is empty, so the model and hosts without apps get nothing")
        .into()
}
