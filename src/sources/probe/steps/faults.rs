//! Messages that the server must refuse. None of them names a real tool.

use serde_json::json;

use super::lists::List;
use crate::protocol::{headers, meta, method::Method, probing};
use crate::sources::probe::conversation::Conversation;
use crate::sources::probe::request::Request;

const INVENTED_TOOL: &str = "mcp-lookout-invented-tool";
const FUTURE_VERSION: &str = "2999-01-01";
const PAST_VERSION: &str = "1999-01-01";
const MALFORMED_VERSION: &str = "not-a-version";

/// The only `tools/call` that the user has not named. Some servers start their backend on any call, before they
/// look at the name.
pub async fn invent_tool(conversation: &mut Conversation, tools: &List) {
    if conversation.capability("tools").is_none() || tools.names().any(|name| name == INVENTED_TOOL) {
        return;
    }
    conversation.step("an invented tool");
    conversation.ask(&conversation.call(INVENTED_TOOL, &json!({}), &json!(null)).deliberate()).await;
}

pub async fn provoke(conversation: &mut Conversation) {
    conversation.step("requests that must be refused");
    let mut requests = vec![conversation.request(probing::INVENTED_METHOD, json!({}))];
    let harmless = || conversation.harmless();
    if conversation.streamable().is_some() {
        requests.push(harmless().without(headers::VERSION));
        if conversation.is_modern {
            requests.push(harmless().with(headers::METHOD, Method::ListTools.name()));
        } else {
            requests.push(harmless().with(headers::VERSION, MALFORMED_VERSION));
            requests.push(harmless().with(headers::VERSION, PAST_VERSION));
        }
    }
    if conversation.is_modern {
        requests
            .push(with_meta(harmless(), meta::VERSION, Some(FUTURE_VERSION)).with(headers::VERSION, FUTURE_VERSION));
        requests.push(with_meta(harmless(), meta::CLIENT_CAPABILITIES, None));
    }
    for request in requests {
        conversation.ask(&request.deliberate()).await;
    }
}

fn with_meta(mut request: Request, key: &str, value: Option<&str>) -> Request {
    if let Some(meta) = request.body.as_mut().and_then(|body| body["params"]["_meta"].as_object_mut()) {
        match value {
            Some(value) => meta.insert(key.to_owned(), value.into()),
            None => meta.remove(key),
        };
    }
    request
}
