//! A resource that the server advertises and does not serve.

use super::CHECK;
use crate::audit::{
    Key, Time,
    memory::{Caps, Weigh},
};
use crate::protocol::apps;
use crate::rules::prelude::*;
use crate::util::text::whole_words;

/// Of the resources in one message.
const MAX_NOTED: usize = 200;
/// As long as `Call::resource` may be.
const MAX_URI_BYTES: usize = 200;

pub static RULE: Rule = Rule {
    id: "resource-unreadable",
    fires: "`resources/read` fails or gives no contents for a URI that a tool names as its app, or that the same caller was given in a list or a link within {within}. Not after the list was said to have changed, nor for a refusal of the caller's rights.",
    symptom: "The user picks a resource and gets an error, or a tool's app stays blank.",
    expected: "What is advertised can be read",
    fix: "Serve this very URI in resources/read, on every replica and through any gateway, or stop advertising it.",
    needs: "a list, link or tool that names a resource, then a read of it",
    spec: Some("2026-07-28/server/resources#reading-resources"),
    limits: Limits { within: Duration::from_secs(300), ..Limits::NONE },
    state: Some(ADVERTISED),
    hooks: &[Hook::Definition(defined), Hook::Resources(answered), Hook::Sent(changed)],
    ..Rule::of(&CHECK)
};

pub const ADVERTISED: Caps = Caps::new("advertised", 20_000, 3, 7 * 24 * 60);

/// A tool names the resource as its app, which is the same for all callers.
#[derive(Default)]
struct NamedByTool;

#[derive(Default)]
struct Offered(Time);

/// When the server last said that a caller's list of resources changed.
#[derive(Default)]
struct Changed(Time);

impl Weigh for NamedByTool {}
impl Weigh for Offered {}
impl Weigh for Changed {}

fn defined(cx: &Cx, tool: &Definition) -> Verdict {
    if tool.what == Defined::Tool {
        let openai_template = tool.json.get("_meta").get("openai/outputTemplate");
        for uri in [apps::resource_uri(tool.json).1, openai_template].into_iter().filter_map(Json::str) {
            cx.state(Key::default().with(&*uri), |NamedByTool| ());
        }
    }
    NotChecked
}

fn changed(cx: &Cx, sent: &Sent) -> Verdict {
    if sent.message.method == Method::ResourcesChanged {
        cx.state(cx.facts.view_key(cx.revision()), |Changed(at)| *at = cx.now);
    }
    NotChecked
}

fn answered(cx: &Cx, answer: &Answer) -> Verdict {
    if let Some(uri) = &answer.call.resource {
        return judge_read(cx, answer, uri);
    }
    let listed = answer.body.unwrap_or_default().get("resources").items();
    let linked = answer.fields.content.items().filter(|block| block.get("type").is("resource_link"));
    for uri in listed.chain(linked).take(MAX_NOTED).filter_map(|resource| resource.get("uri").str()) {
        // Clients fetch a web address themselves.
        if whole_words(&uri, MAX_URI_BYTES) == uri && !uri.starts_with("https://") {
            cx.state(answer.call.view.with(&*uri), |Offered(at)| *at = cx.now);
        }
    }
    NotChecked
}

/// Completes "which …".
fn how_advertised(cx: &Cx, call: &Call, uri: &str) -> Option<String> {
    if cx.existing_state(Key::default().with(uri), |NamedByTool| ()).is_some() {
        return Some("a tool names as its app".into());
    }
    let offered = cx.existing_state(call.view.with(uri), |Offered(at)| *at)?;
    let has_changed = cx.existing_state(call.view, |Changed(at)| *at >= offered) == Some(true);
    let age = cx.now - offered;
    if has_changed || age > cx.limits().within {
        return None;
    }
    Some(format!("the server offered {} before", duration(age)))
}

fn judge_read(cx: &Cx, answer: &Answer, uri: &str) -> Verdict {
    let Some(advertised) = how_advertised(cx, answer.call, uri) else { return NotChecked };
    let finding =
        |got: &str| Finding::new(format!("Reading {}, which {advertised}, got {got}", quoted(uri))).named(uri);
    let failure = match answer.body {
        Ok(_) if answer.outcome != Outcome::Ok => return NotChecked,
        Ok(result) => {
            let contents = result.get("contents");
            let is_empty = contents.is_array() && contents.items().next().is_none();
            return require(!is_empty, || finding("nothing in /result/contents"));
        }
        Err(failure) => failure,
    };
    let message = failure.message();
    let is_about_the_resource = answer.is_own_failure(cx) || failure.code == jsonrpc::METHOD_NOT_FOUND;
    let needs_rights = failure.code == jsonrpc::URL_ELICITATION_REQUIRED || refusal::refuses_access(message.as_bytes());
    if !is_about_the_resource || needs_rights {
        return NotChecked;
    }
    finding(&format!("error {}", failure.code)).evidence(quoted(&message)).into()
}
