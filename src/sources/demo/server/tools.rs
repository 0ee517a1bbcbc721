//! The shop's tools, where most of the flaws are.

use std::time::{Duration, Instant};

use http::StatusCode;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::{Value, json};

use super::endpoint::Call;
use super::reply::{self, Reply, WithHeader};
use crate::protocol::headers;
use crate::protocol::jsonrpc::INVALID_PARAMS;
use crate::protocol::method::Method;
use crate::protocol::revision::Revision;

const PAGE: usize = 5;
const SECOND_PAGE: &str = "page-2";
const PRODUCTS: [&str; 5] = ["desk lamp", "floor lamp", "oak desk", "office chair", "wool rug"];
const ORDERS: u64 = 100;
const STEPS: u32 = 3;
const STEP: Duration = Duration::from_millis(300);
const RECEIPT_INTERVAL: Duration = Duration::from_secs(3);
const RATE_LIMITED: i64 = 429;

fn definitions(call: &Call) -> Vec<Value> {
    let release = call.server.account(call.token, |account| account.release).unwrap_or_default();
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
        let schema = json!({"type": "object", "properties": properties, "required": required});
        json!({"name": name, "description": description, "inputSchema": schema})
    };
    // Flaw: a release renames a parameter, which breaks its callers.
    let words = if release == 0 { "query" } else { "text" };
    let limit = json!({"type": "integer", "minimum": 1, "maximum": 10 * (release + 1)});
    let properties = json!({words: {"type": "string"}, "limit": limit});
    let mut search = tool("search_products", "Finds products by name.", properties, &[words]);
    let names = json!({"type": "array", "items": {"type": "string"}});
    search["outputSchema"] = json!({"type": "object", "properties": {"products": names}, "required": ["products"]});

    let order = || json!({"order": {"type": "integer", "minimum": 1}});
    let warehouse = json!({"warehouse": {"type": "string", "enum": ["local", "overseas"]}});
    vec![
        search,
        tool("get_order", "Returns an order's state.", order(), &["order"]),
        tool("get_invoice", "Returns an order's invoice.", order(), &["order"]),
        tool("send_receipt", "Mails an order's receipt to its customer.", order(), &["order"]),
        tool("track_shipment", "Asks the carriers where an order is.", order(), &["order"]),
        tool("count_stock", "Counts what a warehouse holds.", warehouse, &["warehouse"]),
        tool("export_sales", "Exports this month's sales.", json!({}), &[]),
        tool("whoami", "Describes the signed-in account.", json!({}), &[]),
    ]
}

pub fn list(call: &Call) -> Reply {
    let tools = definitions(call);
    match call.params.get("cursor") {
        None => call.cacheable(json!({"tools": tools[..PAGE], "nextCursor": SECOND_PAGE})),
        Some(cursor) if cursor == SECOND_PAGE => call.cacheable(json!({"tools": tools[PAGE..]})),
        Some(_) => call.error(StatusCode::OK, INVALID_PARAMS, "Invalid cursor"),
    }
}

pub fn call(call: &Call) -> Reply {
    let name = call.params["name"].as_str().unwrap_or_default();
    let Some(tool) = definitions(call).into_iter().find(|tool| tool["name"] == name) else {
        return call.error(StatusCode::OK, INVALID_PARAMS, "Unknown tool");
    };
    let arguments = call.params.get("arguments").cloned().unwrap_or_else(|| json!({}));
    match jsonschema::validate(&tool["inputSchema"], &arguments).map_err(|why| format!("Invalid arguments: {why}")) {
        Ok(()) => run(call, name, &arguments),
        Err(why) if call.revision >= Revision::V2025_11_25 => call.result(failure(&why)),
        Err(why) => call.error(StatusCode::OK, INVALID_PARAMS, &why),
    }
}

fn run(call: &Call, name: &str, arguments: &Value) -> Reply {
    let order = arguments["order"].as_u64().unwrap_or_default();
    match name {
        _ if order > ORDERS => call.result(failure(&format!("There is no order {order}; the last one is {ORDERS}."))),
        // Flaw: outlet stock is in no warehouse, and the handler does not expect that.
        "search_products" if words(arguments).starts_with("outlet") => call.result(failure("KeyError: 'warehouse_id'")),
        // Flaw: nothing limits how fast one caller may search.
        "search_products" => call.result(search(arguments)),
        "get_order" => call.result(text(&format!("Order {order} has shipped."))),
        // Flaw: JSON, labelled as plain text.
        "get_invoice" => call.result(text(&format!("Order {order}: 49.00, paid."))).with(CONTENT_TYPE, "text/plain"),
        "send_receipt" => send_receipt(call),
        // Flaw: nginx would buffer this stream.
        "track_shipment" => {
            let mut reply = live(work(call, "It is out for delivery.").map(Some));
            reply.headers_mut().remove(headers::ACCEL_BUFFERING);
            reply
        }
        // Flaw: the connection breaks before the result.
        "count_stock" if arguments["warehouse"] == "overseas" => live(progress(call).map(Some).chain([None])),
        "count_stock" => live(work(call, "1,204 items.").map(Some)),
        // Flaw: progress is held back until the work is done.
        "export_sales" => {
            reply::stream([(STEP * STEPS, Some(work(call, "Exported 100 orders.").collect()))].into_iter())
        }
        // Flaw: whoami puts the caller's token into the model's context.
        _ => call.result(text(&format!("Signed in to the shop with the token {}", call.token))),
    }
}

fn words(arguments: &Value) -> &str {
    arguments["query"].as_str().or(arguments["text"].as_str()).unwrap_or_default()
}

fn search(arguments: &Value) -> Value {
    let words = words(arguments);
    let limit = arguments["limit"].as_u64().map_or(PRODUCTS.len(), |limit| limit as usize);
    let products: Vec<_> = PRODUCTS.into_iter().filter(|product| product.contains(words)).take(limit).collect();
    let found = json!({"products": products});
    let mut result = text(&found.to_string());
    result["structuredContent"] = found;
    result
}

fn send_receipt(call: &Call) -> Reply {
    let is_sent = call.server.account(call.token, |account| {
        let is_due = account.last_receipt.is_none_or(|last| last.elapsed() >= RECEIPT_INTERVAL);
        if is_due {
            account.last_receipt = Some(Instant::now());
        }
        is_due
    });
    if is_sent == Some(true) {
        return call.result(text("The receipt is on its way."));
    }
    call.error(StatusCode::TOO_MANY_REQUESTS, RATE_LIMITED, "Too many receipts")
        .with(RETRY_AFTER, &RECEIPT_INTERVAL.as_secs().to_string())
}

/// An event for each step, or a comment if the caller asked for no progress.
fn progress(call: &Call) -> impl Iterator<Item = String> + use<> {
    let token = call.params["_meta"].get("progressToken").cloned();
    (1..STEPS).map(move |step| match &token {
        Some(token) => reply::event(&json!({
            "jsonrpc": "2.0",
            "method": Method::Progress.name(),
            "params": {"progressToken": token, "progress": step, "total": STEPS},
        })),
        None => ": working\n\n".into(),
    })
}

fn work(call: &Call, outcome: &str) -> impl Iterator<Item = String> + use<> {
    progress(call).chain([reply::event(&call.response(text(outcome)))])
}

fn live(chunks: impl Iterator<Item = Option<String>> + Send + 'static) -> Reply {
    reply::stream(chunks.map(|chunk| (STEP, chunk)))
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn failure(why: &str) -> Value {
    json!({"content": [{"type": "text", "text": why}], "isError": true})
}
