//! An engine with the real outputs, for the tests of its limits.

use std::{sync::Arc, time::Duration};

use http::{Method, StatusCode, header};
use serde_json::{Value, json};

use crate::audit::{Budget, Ending, Engine, Event, Exchange, HashKey, RequestHead, Settings, Sink, Time};
use crate::output::{LogFormat, Output, Policy};
use crate::protocol::HeaderList;

pub struct Rig {
    pub engine: Arc<Engine>,
    pub output: Arc<Output>,
}

impl Rig {
    pub fn new(budget: usize) -> Self {
        Self::with_sink(budget, |reporter| reporter)
    }

    pub fn with_sink(budget: usize, wrap: impl FnOnce(Arc<dyn Sink>) -> Arc<dyn Sink>) -> Self {
        let output = Output::new(Box::new(std::io::sink()), LogFormat::Json, false, None).unwrap();
        let minute = Duration::from_secs(60);
        let policy = Policy { window: minute, repeat_interval: minute, rules: Default::default(), silences: [].into() };
        let sink = wrap(output.reporter("test", policy).unwrap());
        Self {
            engine: Engine::new(
                &crate::rules::CATALOGUE,
                Settings::default(),
                HashKey::random(),
                Budget::new(budget),
                sink,
            ),
            output,
        }
    }

    /// The sum of the series that have this label value.
    pub fn metric(&self, name: &str, value: &str) -> u64 {
        let (metrics, name) = (self.output.metrics(Time::default()), format!("mcp_lookout_{name}{{"));
        let series = metrics.lines().filter(|line| line.starts_with(&name) && line.contains(&format!("{value:?}")));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }

    pub fn play(&self, events: impl IntoIterator<Item = Event>) {
        let mut exchange = Exchange::open(&self.engine, post(), Time::default());
        events.into_iter().for_each(|event| exchange.feed(event, Time::default()));
    }
}

pub fn post() -> RequestHead {
    let mut headers = labelled("application/json");
    headers.append(header::ACCEPT, b"application/json, text/event-stream");
    RequestHead { method: Method::POST, uri: "/mcp".parse().unwrap(), headers, address: None }
}

pub fn labelled(media: &str) -> HeaderList {
    let mut headers = HeaderList::default();
    headers.append(header::CONTENT_TYPE, media.as_bytes());
    headers
}

/// A request, up to the head of its response.
pub fn asking(method: &str, params: Value, headers: HeaderList) -> Vec<Event> {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
    vec![Event::RequestData(request.into()), Event::RequestEnd, Event::ResponseHead { status: StatusCode::OK, headers }]
}

pub fn answered(method: &str, params: Value, result: Value) -> Vec<Event> {
    let mut events = asking(method, params, labelled("application/json"));
    let response = json!({"jsonrpc": "2.0", "id": 1, "result": result}).to_string();
    events.extend([Event::ResponseData(response.into()), Event::End(Ending::Complete)]);
    events
}

/// A list of tools named `t0` and so on, each with these properties.
pub fn listing(count: usize, properties: Value) -> Vec<Event> {
    let tool = |n| json!({"name": format!("t{n}"), "inputSchema": {"type": "object", "properties": properties}});
    answered("tools/list", json!({}), json!({"tools": (0..count).map(tool).collect::<Value>()}))
}

pub fn progress(step: u64) -> String {
    let params = json!({"progressToken": 1, "progress": step});
    format!("data: {}\n\n", json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}))
}
