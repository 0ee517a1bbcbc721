//! What a party declared or asked for, against what then happens.

use crate::testing::scenario::*;

fn not_found() -> Reply {
    reply(error(-32601, "Method not found")).status(404)
}

fn declaring(capabilities: Value) -> Step {
    discover().gets(discovered(capabilities))
}

fn able(capabilities: Value) -> Request {
    call().meta("clientCapabilities", capabilities)
}

fn wanting_logs() -> Request {
    call().meta("logLevel", "info".into())
}

fn sampling(more: Value) -> Value {
    json!({"method": "sampling/createMessage", "params": with(json!({"messages": [], "maxTokens": 9}), more)})
}

fn visit() -> Value {
    json!({"method": "elicitation/create", "params": {"mode": "url", "message": "Sign in", "url": "https://a.test"}})
}

fn roots() -> Value {
    json!({"method": "roots/list"})
}

fn subscription(steps: Vec<Step>) -> Step {
    steps![discovery(), listen().gets(stream![steps, hang_up()])].into()
}

/// On stdio: the server shows that it is modern.
fn proof() -> Step {
    steps![writes(call().message()), found()].into()
}

fn completing() -> Request {
    modern(
        "completion/complete",
        json!({"ref": {"type": "ref/prompt", "name": "a"}, "argument": {"name": "b", "value": ""}}),
    )
}

fn subscribe() -> Request {
    legacy(request("resources/subscribe", json!({"uri": "a:b"})))
}

/// On stdio, up to the server's answer.
fn rooted_handshake() -> Step {
    steps![writes(with(hello(LEGACY), json!({"params": {"capabilities": {"roots": {}}}}))), welcome(LEGACY)].into()
}

cases! {
    capability_not_implemented {
        fires modern_list [declaring(json!({"prompts": {}})), modern("prompts/list", json!({})).gets(not_found())].says("prompts");
        fires legacy_list [handshake(), legacy(request("tools/list", json!({}))).gets(error(-32601, "No"))];
        fires discover_itself [call().gets(found()), discover().gets(not_found())];
        passes implemented [discovery(), listing(&[search()])];
        skips never_declared [handshake(), legacy(request("prompts/list", json!({}))).gets(error(-32601, "No"))];
        skips declared_in_the_other_era [handshake(), list().gets(not_found())];
        skips legacy_server [discover().gets(error(-32601, "No"))];
        fires completions [declaring(json!({"completions": {}})), completing().gets(not_found())].says("completions");
        fires log_level [offering(json!({"logging": {}})), legacy(request("logging/setLevel", json!({"level": "info"}))).gets(error(-32601, "No"))];
        fires subscribing [offering(json!({"resources": {"subscribe": true}})), subscribe().gets(error(-32601, "No"))].says("resources.subscribe");
        skips resources_without_subscriptions [offering(json!({"resources": {"subscribe": false}})), subscribe().gets(error(-32601, "No"))];
        passes log_level_is_gone [declaring(json!({"logging": {}})), modern("logging/setLevel", json!({"level": "info"})).gets(not_found())];
    }
    capability_undeclared {
        fires tools_listed [declaring(json!({"prompts": {}})), listing(&[search()])].says("\"tools\"");
        fires resource_read [discovery(), modern("resources/read", json!({"uri": "a:b"})).gets(cacheable(json!({"contents": []})))];
        fires log_message [handshake(), get().in_session().gets(stream![log("hello")])].says("logging");
        fires legacy_elicitation [handshake(), legacy_call().gets(stream![ask(), done()])].says("elicitation");
        fires modern_elicitation [call().gets(input_required(elicitation()))].says("\"elicitation\"");
        fires url_for_a_form_client [able(json!({"elicitation": {}})).gets(input_required(visit()))].says("elicitation.url");
        fires form_for_a_url_client [able(json!({"elicitation": {"url": {}}})).gets(input_required(elicitation()))].says("elicitation.form");
        fires sampling_with_tools [able(json!({"sampling": {}})).gets(input_required(sampling(json!({"tools": [search()]}))))]
            .says("sampling.tools").also("deprecated-feature");
        fires on_stdio [stdio![writes(hello(LEGACY)), welcome(LEGACY), writes(initialized()), with(ping(), roots())]];
        passes round_trip [discovery(), able(json!({"elicitation": {}})).gets(input_required(elicitation())),
            call().id(2).params(json!({"requestState": "cm91bmQtMQ", "inputResponses": {"q": {"action": "decline"}}})).gets(with_id(found(), 2))];
        skips empty_list [declaring(json!({})), listing(&[])].also("nothing-offered");
        skips joined_late [legacy_call().gets(stream![ask(), log("hello"), done()])];
        fires completions [discovery(), completing().gets(complete(json!({"completion": {"values": ["a"]}})))].says("completions");
        passes declared_completions [declaring(json!({"completions": {}})), completing().gets(complete(json!({"completion": {"values": ["a"]}})))];
        skips nothing_to_complete [discovery(), completing().gets(complete(json!({"completion": {"values": []}})))];
        fires tool_choice [able(json!({"sampling": {}})).gets(input_required(sampling(json!({"toolChoice": {"mode": "none"}}))))].also("deprecated-feature");
        fires list_change [offering(json!({"tools": {"listChanged": false}})), get().in_session().gets(stream![tools_changed()])].severity(Info).says("tools.listChanged");
        passes declared_list_change [handshake(), get().in_session().gets(stream![tools_changed()])];
        fires modern_task [call().gets(new_task())].says("io.modelcontextprotocol/tasks");
        passes modern_task_for_an_able_client [task_call().gets(new_task())];
        fires task_unasked [legacy_call().gets(result(json!({"task": task()})))].says("did not ask");
        passes task_asked_for [legacy_call().params(json!({"task": {}})).gets(result(json!({"task": task()})))];
    }
    message_not_allowed {
        fires server_request [discovery(), call().gets(stream![ask(), found()])].says("elicitation/create");
        fires server_request_on_stdio [stdio![proof(), ping()]];
        fires log_unasked [discovery(), call().gets(stream![log("hello"), found()])].says("log level");
        fires log_unasked_on_stdio [stdio![proof(), writes(call().message()), log("hello"), found()]];
        fires response_on_the_standalone_stream [handshake(), get().in_session().gets(stream![pong()])];
        passes log_asked_for [declaring(json!({"tools": {}, "logging": {}})), wanting_logs().gets(stream![log("hello"), found()])].also("deprecated-feature");
        passes log_asked_for_on_stdio [stdio![proof(), writes(call().message()), writes(wanting_logs().id(2).message()), log("hello")]]
            .also("deprecated-feature");
        passes resumed [get().in_session().header("last-event-id", "a").gets(stream![pong()])];
        skips unproven_server [call().gets(stream![ping(), Step::End(Ending::Aborted)])];
        skips on_http_sse [http_sse(steps![posted(ping()), pong()])].also("deprecated-transport");
        fires list_change_beside_a_call [discovery(), call().gets(stream![tools_changed(), found()])].severity(Warning).says("does not relate");
        fires cancellation_of_a_call [discovery(), call().gets(stream![cancelled(), found()])].severity(Warning);
        passes list_change_for_a_subscriber [subscription(steps![acknowledged(), subscribed(tools_changed())])];
        passes legacy_list_change_beside_a_call [handshake(), legacy_call().gets(stream![tools_changed(), done()])];
        fires modern_client_responds [post(pong()).header("mcp-protocol-version", MODERN).gets(status(202))].blames(Client);
        fires request_before_initialized [stdio![rooted_handshake(), with(ping(), roots())]].severity(Warning).says("before notifications/initialized");
        skips request_after_initialized [stdio![rooted_handshake(), writes(initialized()), with(ping(), roots())]];
        skips ping_before_initialized [stdio![rooted_handshake(), ping()]];
    }
    subscription_invalid {
        fires before_the_acknowledgement [subscription(steps![subscribed(tools_changed()), acknowledged()])].says("before");
        fires no_id [subscription(steps![acknowledged(), tools_changed()])].says("no subscription id");
        fires another_id [listen().id("1").gets(stream![acknowledged()])];
        fires not_asked_for [subscription(steps![acknowledged(), subscribed(notice("notifications/prompts/list_changed", json!({})))])];
        fires log_message [subscription(steps![acknowledged(), subscribed(log("hello"))])];
        fires progress_report [subscription(steps![acknowledged(), subscribed(progress(1))])];
        fires no_id_on_stdio [stdio![writes(listen().message()), acknowledged(), tools_changed()]];
        passes closed_by_the_server [subscription(steps![acknowledged(), subscribed(tools_changed()), ":\n\n", cancelled()])];
        passes closed_with_a_result [subscription(steps![acknowledged(), complete(subscribed(json!({}))["params"].clone())])];
        passes beside_a_call_on_stdio [stdio![writes(listen().id(1).message()), writes(call().id(2).tracked().message()), progress(1), acknowledged()]];
    }
    deprecated_feature {
        fires roots_asked_for [able(json!({"roots": {}})).gets(input_required(roots()))].says("roots/list");
        fires sampling_asked_for [able(json!({"sampling": {}})).gets(input_required(sampling(json!({}))))];
        passes elicitation_stays [able(json!({"elicitation": {}, "roots": {}})).gets(input_required(elicitation()))];
        skips legacy_era [legacy_call().gets(stream![log("hello"), done()])];
    }
}
