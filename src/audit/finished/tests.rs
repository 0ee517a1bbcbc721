//! What the outputs are told of each kind of ending.

use std::sync::Arc;

use http::Method;
use parking_lot::Mutex;

use crate::{
    audit::{
        Budget, Engine, FinishedCall, HashKey, LazySecrets, Observation, Outcome, Settings, Sink, Source, Time,
        Violation, rule::RuleSet,
    },
    output::Policy,
    rules::CATALOGUE,
    testing::scenario::*,
};

#[derive(Default)]
struct Recorder(Mutex<Vec<Value>>);

impl Sink for Recorder {
    fn passed(&self, _: &RuleSet, _: Time) {}
    fn violated(&self, _: &Violation, _: LazySecrets, _: Time) {}
    fn observed(&self, _: Observation) {}

    fn finished(&self, finished: &FinishedCall, secrets: LazySecrets) {
        let FinishedCall { call, http, error, trace, .. } = finished;
        self.0.lock().push(json!({
            "access": finished.caller.access().name(),
            "client": finished.client.as_ref().map(|client| client.name_and_version()),
            "server": finished.server.as_ref().map(|server| server.name_and_version()),
            "http": http.as_ref().map(|http| format!("{} {} {:?}", http.method, http.path, http.status)),
            "method": call.map(|call| call.method_name()),
            "tool": call.and_then(|call| call.tool.clone()),
            "outcome": Outcome::NAMES[finished.outcome as usize],
            "error": error.map(|error| (error.code, secrets().mask(&error.text).into_owned())),
            "bytes": [finished.request_bytes, finished.response_bytes],
            "seconds": finished.duration().as_secs(),
            "trace": trace.map(|trace| (trace.trace_id(), trace.parent_span_id())),
            "rules": Vec::from_iter(finished.violations.iter().map(|violation| CATALOGUE.rules[violation.rule].id)),
        }));
    }
}

fn finished(steps: Vec<Step>) -> Vec<Value> {
    let source = if matches!(steps[0], Step::Stdio(_)) { Source::Stdio } else { Source::Http };
    let (settings, recorder) = (Settings { source, ..Settings::default() }, Arc::new(Recorder::default()));
    let window = std::time::Duration::from_secs(60);
    let policy = Policy { window, repeat_interval: window, rules: Default::default(), silences: Default::default() };
    let mut player = Player::new(settings.clone(), policy);
    player.engine = Engine::new(&CATALOGUE, settings, HashKey::random(), Budget::new(1 << 20), recorder.clone());
    player.play_all(&steps);
    recorder.0.lock().clone()
}

#[track_caller]
fn assert_has(finished: &Value, expected: Value) {
    assert_eq!(*finished, with(finished.clone(), expected));
}

#[test]
fn a_call_says_who_asked_whom_for_what_and_how_it_went() {
    let trace = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
    let request = legacy_call().bearer(TOKEN).params(json!({"_meta": {"traceparent": trace}}));
    let response = result(with(text("Error"), json!({"isError": true})));
    let sizes = [request.message().to_string().len(), response.to_string().len()];
    let all = finished(steps![handshake(), request.gets(stream![pause(2.0), response])]);
    let expected = json!({
        "access": "accepted", "client": "reader 1.0", "server": "library 1.0", "http": "POST /mcp Some(200)",
        "method": "tools/call", "tool": "search", "outcome": "tool_error", "error": [null, "Error"],
        "bytes": sizes, "seconds": 2, "trace": ["0af7651916cd43dd8448eb211c80319c", "00f067aa0ba902b7"],
        "rules": ["tool-error-without-message"],
    });
    assert_eq!(all.len(), 3);
    assert_eq!(all[2], expected);
}

#[test]
fn each_failure_brings_its_own_words() {
    let unreachable = nothing(steps![Step::End(Ending::Unreachable("connection refused".into()))]);
    for (reply, expected) in [
        (
            error(-32602, "No such shelf").into(),
            json!({"outcome": "protocol_error", "error": [-32602, "No such shelf"]}),
        ),
        (page(403, "<h1>Blocked</h1>"), json!({"outcome": "http_error", "error": [null, "Blocked"]})),
        (
            unreachable,
            json!({"outcome": "unanswered", "error": [null, "connection refused"], "http": "POST /mcp None"}),
        ),
        (
            stream![cut()],
            json!({"outcome": "unanswered", "error": [null, "connection reset"], "rules": ["stream-cut"]}),
        ),
    ] {
        let all = finished(steps![call().gets(reply)]);
        assert_eq!(all.len(), 1);
        assert_has(&all[0], expected);
    }
}

#[test]
fn a_request_that_never_became_a_call_has_one_too() {
    let form = "grant_type=refresh_token&refresh_token=open+sesame";
    let token = http(Method::POST, form).at("/token").header("content-type", "application/x-www-form-urlencoded");
    let all = finished(steps![
        http(Method::GET, "").at("/authorize").gets(page(403, "Blocked")),
        token.gets(page(400, "open sesame has expired")),
        post("{").gets(refusal(400, -32700, "Parse error")),
        get().in_session().gets(stream![pause(3.0), hang_up()]),
    ]);
    assert!(all.iter().all(|finished| finished["method"].is_null()));
    assert_has(
        &all[0],
        json!({"http": "GET /authorize Some(403)", "outcome": "http_error", "error": [null, "Blocked"]}),
    );
    assert_has(&all[1], json!({"error": [null, "[redacted] has expired"], "bytes": [form.len(), 23]}));
    assert_has(&all[2], json!({"error": [-32700, "Parse error"], "rules": ["message-malformed"]}));
    assert_has(&all[3], json!({"outcome": "ok", "seconds": 3}));
}

#[test]
fn on_a_shared_channel_each_call_has_only_its_own_violations() {
    let ask = |id| writes(call().id(id).message());
    let all = finished(steps![stdio![ask(1), ask(2), "stray print\n", with_id(failed(""), 2), found()]]);
    assert_has(&all[0], json!({"http": null, "outcome": "tool_error", "rules": ["tool-error-without-message"]}));
    assert_has(&all[1], json!({"outcome": "ok", "rules": []}));
}

#[test]
fn a_modern_result_names_its_server_for_the_calls_that_get_none() {
    let named =
        json!({"result": {"_meta": {"io.modelcontextprotocol/serverInfo": {"name": "library", "version": "2.0"}}}});
    let all = finished(steps![call().gets(status(502)), call().gets(with(found(), named)), call().gets(status(502))]);
    assert_eq!(
        Vec::from_iter(all.iter().map(|finished| finished["server"].as_str())),
        [None, Some("library 2.0"), Some("library 2.0")]
    );
}
