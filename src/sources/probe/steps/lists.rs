//! Every page of each list that the server declares, and a cursor that it never gave.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::protocol::{capabilities, headers, method::Method, mirror, probing};
use crate::sources::probe::conversation::Conversation;

const LISTS: [Method; 4] = [Method::ListTools, Method::ListPrompts, Method::ListResources, Method::ListTemplates];
const MAX_APPS: usize = 10;
const MAX_PAGES: usize = 1000;
const MAX_LIST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct List {
    pub items: Vec<Value>,
    /// Why these may not be all. Not redacted.
    pub gap: Option<String>,
}

impl List {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|item| item["name"].as_str())
    }

    /// A tool's `inputSchema`, or null.
    pub fn schema(&self, name: &str) -> &Value {
        self.items.iter().find(|tool| tool["name"] == name).map_or(&Value::Null, |tool| &tool["inputSchema"])
    }
}

pub fn declared(conversation: &Conversation) -> Vec<Method> {
    let is_declared =
        |list: &Method| capabilities::of_server(*list).and_then(|name| conversation.capability(name)).is_some();
    LISTS.into_iter().filter(is_declared).collect()
}

/// Returns the tools.
pub async fn read_all(conversation: &mut Conversation) -> List {
    let mut tools = List::default();
    for method in declared(conversation) {
        let list = read(conversation, method).await;
        if method == Method::ListTools {
            tools = list;
        }
    }
    tools
}

pub async fn read(conversation: &mut Conversation, method: Method) -> List {
    conversation.step(method.name());
    let mut list = List::default();
    let mut cursors = HashSet::new();
    let mut bytes = 0;
    let mut params = json!({});
    list.gap = loop {
        let answer = conversation.ask(&conversation.request(method.name(), params)).await;
        let page = answer.result().and_then(|result| Some((result, result[method.list_field()?].as_array()?)));
        let Some((result, items)) = page else {
            let lacking = if answer.result().is_some() { " with no list in it" } else { "" };
            break Some(format!("{} got {answer}{lacking}", method.name()));
        };
        list.items.extend_from_slice(items);
        bytes += result.to_string().len();
        let Some(cursor) = result["nextCursor"].as_str() else { break None };
        if !cursors.insert(cursor.to_owned()) {
            break Some(format!("the cursors of {} go in a circle", method.name()));
        }
        if cursors.len() == MAX_PAGES || bytes > MAX_LIST_BYTES {
            let gap = format!("{} goes on past {MAX_PAGES} pages or {} MiB", method.name(), MAX_LIST_BYTES >> 20);
            conversation.context().fall_short(&gap);
            break Some(gap);
        }
        params = json!({"cursor": cursor});
    };
    list
}

/// Reads the pages that tools name as their MCP Apps, as a host does before it calls them.
pub async fn read_apps(conversation: &mut Conversation, tools: &List) {
    let named = tools.items.iter().filter_map(|tool| tool["_meta"]["ui"]["resourceUri"].as_str());
    for uri in named.filter(|uri| uri.starts_with("ui://")).unique().take(MAX_APPS) {
        conversation.step("an app's page");
        let mut request = conversation.request(Method::ReadResource.name(), json!({"uri": uri}));
        if conversation.is_modern {
            request = request.with(headers::NAME, &mirror::encode(uri));
        }
        conversation.ask(&request).await;
    }
}

pub async fn invent_cursors(conversation: &mut Conversation) {
    conversation.step("an invented cursor");
    for method in declared(conversation) {
        let request = conversation.request(method.name(), json!({"cursor": probing::INVENTED_CURSOR}));
        conversation.ask(&request.deliberate()).await;
    }
}
