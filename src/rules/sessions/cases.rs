use crate::testing::scenario::*;

fn issued(id: &str) -> Step {
    post(hello(LEGACY)).gets(reply(welcome(LEGACY)).header("mcp-session-id", id))
}

fn unknown() -> Reply {
    refusal(404, -32001, "Session not found")
}

fn deleted() -> Step {
    steps![handshake(), delete().gets(status(200))].into()
}

fn sessionless() -> Request {
    legacy(ping()).without("mcp-session-id")
}

/// These steps happen in a new session, with an id of its own.
fn in_new_session(n: i64, steps: impl Fn(&dyn Fn(Value) -> Request) -> Vec<Step>) -> Step {
    let id = format!("{n}b7d3a90-51c4-4f6e-a2d8-96e1c47b05f3");
    steps![issued(&id), steps(&|message| legacy(message).header("mcp-session-id", &id))].into()
}

fn tool_list() -> Value {
    request("tools/list", json!({}))
}

fn no_tools() -> Value {
    result(json!({"tools": [search()]}))
}

/// Without `notifications/initialized`.
fn half_handshake() -> Step {
    issued(SESSION)
}

cases! {
    session_on_stateless_request {
        fires json [call().gets(reply(found()).header("mcp-session-id", SESSION))];
        fires stream [call().gets(stream![found()].header("mcp-session-id", SESSION))];
        passes header_ignored [call().header("mcp-session-id", SESSION).gets(found())];
        skips legacy_server_turns_a_probe_down [
            discover().gets(reply(with_id(error(-32600, "Missing session ID"), "server-error")).status(400).header("mcp-session-id", SESSION)),
            handshake()];
    }
    session_id_invalid {
        fires space [issued(&format!("a {SESSION}"))].says("0x20");
        fires not_ascii [issued("é")];
        fires repeated [post(hello(LEGACY)).gets(reply(welcome(LEGACY)).header("mcp-session-id", SESSION).and_header("mcp-session-id", SESSION))];
        passes punctuation [issued("!~k3/Zq+81=xW.p:7Rv")];
    }
    session_id_guessable {
        fires short [issued("17")];
        fires counted [issued("session-0000-node-a-0099"), issued("session-0000-node-a-009a")].says("counted up");
        fires counted_in_decimal [issued("session-node-a-100999"), issued("session-node-a-101000")];
        fires hardly_varies [issued("aaaaaaaabbbbbbbb")];
        passes random [handshake(), issued("0b7d3a90-51c4-4f6e-a2d8-96e1c47b05f3")];
        passes ordered_by_time [issued("01J9ZQ4M7K3V8XW2B6N5RTD0FH"), issued("01J9ZQ4M7MC1E9GY4PS8AK72QD")];
    }
    session_id_missing {
        fires refused [handshake(), sessionless().gets(refusal(400, -32000, "Mcp-Session-Id is required"))];
        fires called_invalid [handshake(), sessionless().gets(refusal(400, -32000, "No valid session ID provided"))];
        fires notification [issued(SESSION), post(initialized()).gets(refusal(400, -32000, "Server not initialized"))];
        passes sent [handshake()];
        skips stream_before_a_handshake [issued(SESSION), get().gets(refusal(400, -32000, "Mcp-Session-Id is required"))];
        skips served_anyway [issued(SESSION), sessionless().gets(pong())];
        skips no_ids_seen [sessionless().gets(refusal(400, -32000, "Mcp-Session-Id is required"))];
        skips modern_probe [issued(SESSION), discover().gets(refusal(400, -32000, "Mcp-Session-Id is required"))];
    }
    ended_session_not_404 {
        fires bad_request [deleted(), legacy(ping()).gets(refusal(400, -32000, "No"))].says("was deleted");
        fires still_served [deleted(), legacy(ping()).gets(pong())];
        fires crash [deleted(), get().in_session().gets(status(500))];
        fires called_unknown [legacy(ping()).gets(refusal(400, -32000, "No valid session ID provided"))];
        fires as_a_challenge [handshake(), legacy(ping()).gets(refusal(401, -32000, "Unauthorized: no valid session id")
            .header("www-authenticate", "Bearer resource_metadata=\"https://mcp.example.test/meta\""))].says("401");
        fires as_forbidden [handshake(), legacy(ping()).gets(page(403, "Invalid session"))].says("403");
        skips a_login_ran_out [handshake(), legacy(ping()).gets(page(403, "Your session has expired"))];
        passes not_found [deleted(), legacy(ping()).gets(unknown())];
        skips delete_not_allowed [handshake(), delete().gets(status(405)), legacy(ping()).gets(pong())];
        skips in_flight_at_the_time [handshake(), legacy(ping()).gets(reply(pong()).after(delete().gets(status(204))))];
        skips refused_for_another_reason [deleted(), legacy(ping()).gets(status(403))];
        skips a_tools_own_session [handshake(), legacy_call().gets(error(-32000, "Browser session not found"))];
    }
    session_flapping {
        fires served_again [handshake(), legacy(ping()).gets(unknown()), legacy(ping()).gets(pong())];
        fires joined_late [legacy(ping()).gets(unknown()), legacy(ping()).gets(pong())].replicated();
        fires in_other_words [legacy(ping()).gets(refusal(404, -32600, "会话不存在")), legacy(ping()).gets(pong())];
        fires stream_served_again [legacy(ping()).gets(unknown()), get().in_session().gets(stream![])];
        passes missing_method [legacy(request("a/b", json!({}))).gets(reply(error(-32601, "No")).status(404)), legacy(ping()).gets(pong())];
        passes missing_resource [legacy(request("resources/read", json!({"uri": "a:b"}))).gets(reply(error(-32002, "Not found")).status(404)),
            legacy(ping()).gets(pong())];
        passes no_stream_route [handshake(), get().in_session().gets(page(404, "Cannot GET /mcp")), legacy(ping()).gets(pong())]
            .also("get-response-invalid");
    }
    dead_session_reused {
        fires third_post [handshake(), times(4, |_| legacy(ping()).gets(unknown()))].says("3 times");
        fires not_a_retry_loop_too [times(5, |_| legacy_call().gets(unknown()))].count(2);
        passes initialised_again [legacy(ping()).gets(unknown()), issued("0b7d3a90-51c4-4f6e-a2d8-96e1c47b05f3"), times(3, |_| legacy(ping()).gets(unknown()))];
        skips two_stragglers [times(3, |_| legacy(ping()).gets(unknown()))];
    }
    session_lost_at_once {
        fires after_the_handshake [times(3, |n| in_new_session(n, |send| steps![send(initialized()).gets(unknown())]))].says("3 new sessions");
        fires at_the_first_call [times(3, |n| in_new_session(n, |send| steps![send(initialized()).gets(status(202)), send(tool_list()).gets(no_tools()),
            send(request("tools/call", searching())).gets(unknown())]))].says("tools/call");
        fires now_and_then [times(5, |n| in_new_session(n, |send| steps![send(initialized()).gets(status(202)),
            send(tool_list()).gets(if n % 2 == 0 { unknown() } else { reply(no_tools()) })]))];
        passes after_some_work [times(5, |n| in_new_session(n, |send| steps![send(initialized()).gets(status(202)),
            send(tool_list()).gets(no_tools()), send(ping()).gets(unknown())]))];
        skips expired [times(3, |n| in_new_session(n, |send| steps![send(initialized()).gets(status(202)), pause(60.0), send(tool_list()).gets(unknown())]))];
        skips one_restart [in_new_session(1, |first| steps![in_new_session(2, |second| steps![in_new_session(3, |third|
            steps![first(ping()).gets(unknown()), second(ping()).gets(unknown()), third(ping()).gets(unknown())])])])];
    }
    version_refused {
        fires by_the_transport [post(hello(LEGACY)).gets(refusal(400, -32000, "Unsupported protocol version (supported: 2025-06-18)"))].says("2025-06-18");
        fires as_an_error [post(hello(LEGACY)).gets(error(-32602, "Unsupported protocol version"))].says("error -32602");
        fires in_plain_text [post(hello(LEGACY)).gets(page(400, "Invalid MCP-Protocol-Version"))];
        fires after_agreeing [issued(SESSION), legacy(initialized()).gets(refusal(400, -32000, "Unsupported protocol version"))].says("agreed on");
        passes negotiated [post(hello(LEGACY)).gets(welcome("2025-03-26"))];
        skips modern_only [post(hello(LEGACY)).gets(reply(unsupported(&[MODERN])).status(400))];
        skips another_reason [post(hello(LEGACY)).gets(error(-32603, "No database"))];
    }
    handshake_slow {
        fires discovery [discover().gets(reply(discovered(json!({}))).after(pause(6.0)))];
        fires is_no_stall_too [post(hello(LEGACY)).gets(stream![pause(70.0), welcome(LEGACY)])];
        fires on_stdio [stdio![writes(hello(LEGACY)), pause(6.0), welcome(LEGACY)]];
        passes in_time [post(hello(LEGACY)).gets(reply(welcome(LEGACY)).after(pause(5.0)))];
        skips other_method [call().gets(reply(found()).after(pause(6.0)))];
    }
    handshake_out_of_order {
        fires refused [half_handshake(), legacy_call().gets(error(-32602, "Invalid request parameters"))].says("before notifications/initialized");
        fires served_and_told_once [half_handshake(), times(2, |_| legacy_call().gets(done()))].severity(Info);
        fires on_stdio [stdio![writes(hello(LEGACY)), welcome(LEGACY), writes(legacy_call().message()), done()]].severity(Info);
        fires before_initialize [stdio![writes(legacy_call().message()), error(-32002, "Server not initialized")]].says("before initialize");
        passes in_order [handshake(), legacy_call().gets(done())];
        passes ping_in_between [half_handshake(), legacy(ping()).gets(pong()), legacy(initialized()).gets(status(202)), legacy_call().gets(done())];
        passes written_at_once [stdio![writes(hello(LEGACY)), writes(initialized()), writes(legacy_call().id(2).message()), welcome(LEGACY), with_id(done(), 2)]];
        skips joined_late [legacy_call().gets(error(-32602, "No"))];
        skips another_replica_may_have_it [half_handshake(), legacy_call().gets(done())].replicated();
    }
}
