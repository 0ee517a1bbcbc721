use crate::testing::scenario::*;

fn named(name: &str) -> Request {
    post(with(hello(LEGACY), json!({"params": {"clientInfo": {"name": name}}})))
}

fn opening() -> Request {
    post(hello(LEGACY))
}

fn suspended() -> Reply {
    reply(json!({"detail": "This tenant is suspended"})).status(402)
}

fn challenge() -> Reply {
    status(401).header("www-authenticate", "Bearer resource_metadata=\"https://mcp.example.test/meta\"")
}

fn no_session() -> Reply {
    refusal(400, -32000, "No valid session ID provided")
}

fn no_such_session() -> Reply {
    refusal(404, -32001, "Session not found")
}

fn declaring(capabilities: Value) -> Step {
    discover().gets(discovered(capabilities))
}

fn no_method() -> Reply {
    reply(error(-32601, "Method not found")).status(404)
}

fn not_found() -> Reply {
    page(404, "<pre>Cannot POST /</pre>")
}

fn too_new() -> Reply {
    reply(unsupported(&[MODERN])).status(400)
}

fn listed() -> Step {
    listing(&[search()])
}

fn legacy_list() -> Request {
    legacy(request("tools/list", json!({})))
}

fn nth_call(n: i64) -> Request {
    call_with(json!({"query": n}))
}

fn dropped_after(seconds: f64) -> Step {
    call().gets(stream![pause(seconds), hang_up()])
}

fn offered(version: &str) -> Step {
    opening().gets(welcome(version))
}

fn stateless(message: Value) -> Request {
    post(message).header("mcp-protocol-version", LEGACY)
}

cases! {
    client_stuck {
        fires unknown_refusal [times(3, |_| opening().gets(suspended()))]
            .says("\"reader 1.0\" cannot reach the endpoint: initialize got 402 Payment Required 3 times in a row").says("tenant is suspended");
        fires in_the_words_of_a_page [times(3, |_| opening().gets(page(403, "<html><title>Closed</title><p>Ask the office</p>")))]
            .says("said: Closed / Ask the office");
        fires handshake_fails [times(3, |_| opening().gets(error(-32603, "No database")))].says("cannot agree on a version").says("No database");
        fires after_the_handshake [times(3, |_| steps![offered(LEGACY), stateless(initialized()).gets(refusal(400, -32000, "Server not initialized"))])]
            .says("notifications/initialized got 400");
        fires at_the_list [times(3, |_| steps![handshake(), legacy_list().gets(error(-32603, "Catalogue is down"))])]
            .says("cannot get its lists");
        fires at_calls_alone [times(3, |n| steps![listed(), nth_call(n).gets(page(413, "Too large"))])].says("cannot get its calls answered");
        fires an_optional_list [times(3, |_| steps![listed(), modern("prompts/list", json!({})).gets(error(-32603, "Oops"))])].severity(Warning);
        fires one_client_among_others [times(3, |_| steps![named("old-desktop").gets(suspended()), listed()])].says("old-desktop");
        fires one_key_among_others [times(3, |_| steps![list().bearer("a-wrong-key").gets(challenge()), list().bearer(TOKEN).gets(cacheable(json!({"tools": [search()]})))])]
            .says("cannot sign in").hides("a-wrong-key");
        fires from_changing_addresses [times(3, |n| opening().sent_from(&format!("192.0.2.{n}")).gets(suspended()))];
        fires every_new_token [times(3, |n| opening().bearer(&format!("{TOKEN}{n}")).gets(challenge()))].says("cannot sign in");
        fires every_other_time [times(5, |_| steps![listed(), list().gets(suspended())])].says("often fails").says("5 times");
        fires never_returns [opening().gets(suspended()), pause(31.0)].says("once, and it has not got through in the 30 s since").severity(Warning);
        fires never_returns_after_an_echo [opening().bearer("s3cr3t-word").gets(page(402, "s3cr3t-word is unpaid")), pause(31.0)]
            .severity(Warning).hides("s3cr3t-word").also("token-echoed");
        fires ends_its_session_and_leaves [
            opening().gets(reply(welcome(LEGACY)).header("mcp-session-id", SESSION)),
            legacy(initialized()).gets(refusal(400, -32600, "Bad notification")),
            delete().in_session().gets(status(204)),
            pause(31.0),
        ].says("notifications/initialized got 400").severity(Warning);
        fires brings_an_old_session [opening().in_session().gets(no_such_session()), pause(31.0)].says("initialize without one").severity(Warning);
        fires keeps_an_ended_session [handshake(), pause(60.0), times(2, |_| steps![legacy_call().gets(no_such_session()), pause(1.0)]), pause(31.0)]
            .says("must drop the session id").blames(Client).severity(Warning);
        fires never_signs_in [times(9, |_| opening().gets(challenge()))].says("never sends a credential").blames(Client);
        fires throttled_for_minutes [times(9, |_| steps![pause(10.0), opening().gets(status(429).header("retry-after", "5"))])].says("429");
        fires out_of_quota [times(3, |_| opening().gets(status(429).header("retry-after", "86400")))].says("quota");
        fires always_times_out [times(3, |_| dropped_after(10.0))].says("gave up on tools/call after 10 s").also("client-gave-up");
        fires behind_an_empty_error [times(3, |_| opening().gets(page(400, "Unknown tenant")))].also("empty-error-body").says("Unknown tenant");
        fires on_stdio [stdio![times(3, |_| steps![writes(request("tools/list", json!({}))), error(-32603, "No catalogue")])]].says("No catalogue");
        passes recovers [times(2, |_| list().gets(suspended())), listed(), pause(60.0)];
        passes from_another_address [list().gets(suspended()), list().sent_from("192.0.2.9").gets(cacheable(json!({"tools": [search()]}))), pause(60.0)];
        passes fails_rarely [times(6, |_| steps![times(9, |_| steps![listed(), pause(1.0)]), list().gets(suspended())]), listed()];
        passes signs_in [times(3, |_| steps![times(4, |_| list().gets(challenge())), pause(120.0), list().bearer(TOKEN).gets(cacheable(json!({"tools": [search()]})))])];
        passes token_runs_out [call().bearer(TOKEN).gets(found()), times(4, |n| nth_call(n).bearer(TOKEN).gets(challenge())), pause(60.0)];
        passes session_is_renewed [handshake(), pause(60.0), legacy_call().gets(refusal(404, -32001, "Session not found")), pause(60.0), listed()];
        passes lacks_prompts [times(5, |_| steps![listed(), modern("prompts/list", json!({})).gets(reply(error(-32601, "No")).status(404))]), pause(60.0)];
        passes a_model_guesses [listed(), times(4, |n| modern("resources/read", json!({"uri": format!("a:{n}")})).gets(error(-32602, "No such")))];
        passes a_burst_is_throttled [listed(), times(20, |n| nth_call(n).gets(status(429).header("retry-after", "0")))];
        passes a_person_cancels [listed(), dropped_after(3.0), dropped_after(20.0), dropped_after(8.0)].also("client-gave-up");
        skips one_blip_hits_parallel_calls [nth_call(1).gets(suspended().after(nth_call(2).gets(suspended().after(nth_call(3).gets(suspended())))))];
        skips cause_is_known [times(4, |_| opening().gets(status(421))), pause(60.0)].also("host-rejected");
        skips first_challenge [opening().gets(challenge()), pause(600.0)];
        skips stale_token [opening().bearer(TOKEN).gets(challenge()), pause(600.0)];
        skips monitor [times(12, |_| opening().header("user-agent", "UptimeRobot/2.0").gets(suspended())), pause(60.0)];
        skips named_scanner [times(12, |_| named("mcp-scanner").gets(challenge())), pause(60.0)];
        skips other_protocol [times(5, |_| post(request("eth_blockNumber", json!({}))).header("accept", "*/*").gets(status(400))), pause(60.0)];
        skips form [times(5, |_| post("a=1").header("accept", "*/*").header("content-type", "text/plain").gets(status(415)))];
        skips our_probe [times(5, |_| opening().header("user-agent", "mcp-lookout/0.1.0").gets(suspended())), pause(60.0)];
        skips may_have_gone_on_elsewhere [opening().gets(suspended()), pause(60.0)].replicated();
    }
    nothing_offered {
        fires no_handlers [declaring(json!({})), list().gets(no_method())].says("-32601");
        fires empty_list [declaring(json!({"tools": {}})), listing(&[])].says("tool list is empty").severity(Info);
        passes one_tool [discovery(), listed()];
        skips only_prompts [declaring(json!({"prompts": {}})), list().gets(no_method())];
    }
    listed_tool_unknown {
        fires in_its_own_list [listed(), call().gets(error(-32602, "Unknown tool: search"))].says("in the client's list");
        fires as_a_result [listed(), call().gets(failed("MCP error -32602: Tool search not found"))];
        fires after_a_restart [
            handshake(),
            legacy_listing(&[search()]),
            legacy_call().header("mcp-session-id", "5f0e7c1a-93bd-4c26-8a47-d1e6b2f90c38").gets(error(-32602, "Unknown tool: search")),
        ].says("listed it earlier");
        passes works [listed(), call().gets(found())];
        skips never_listed [call().gets(error(-32602, "Unknown tool: search"))];
        skips finds_nothing [listed(), call().gets(failed("Error calling tool 'search': not found"))];
        skips another_tool [listed(), call().gets(failed("Unknown tool: search_index"))];
    }
    wrong_path {
        fires root [times(3, |_| opening().at("/").gets(not_found()))].says("path \"/\", and the endpoint is at \"/mcp\"").says("404");
        fires old_stream [times(3, |_| get().at("/sse").gets(status(404)))].says("\"/sse\"");
        passes finds_the_endpoint [times(4, |_| steps![discover().at("/").gets(not_found()), discovery()])];
        skips tries_many_paths [times(12, |n| opening().at(&format!("/p{n}")).gets(not_found())), pause(60.0)];
    }
    transport_mismatch {
        fires only_asks_for_a_stream [times(8, |_| steps![get().gets(status(405)), pause(5.0)])].says("HTTP+SSE").says("405");
        passes stream_before_the_handshake [get().gets(no_session()), handshake(), pause(60.0)];
        passes stream_after_a_stateless_handshake [offered(LEGACY), stateless(initialized()).gets(status(202)), get().gets(status(405)), pause(60.0)];
        skips health_check [get().header("accept", "*/*").gets(status(405)), pause(60.0)];
        skips looks_for_a_challenge [get().header("accept", "application/json, text/event-stream").gets(no_session()), pause(60.0)];
    }
    no_common_version {
        fires no_fallback [discover().gets(no_session()), pause(31.0)].says("no initialize followed");
        fires no_fallback_from_a_call [call().gets(no_session()), pause(31.0)].says("tools/call got 400");
        fires keeps_probing [times(9, |_| discover().gets(no_session()))].says("9 times");
        fires legacy_client [times(3, |_| named("old-desktop").gets(too_new()))].says("old-desktop").says("2026-07-28");
        fires later_client [discover().version("2099-01-01").gets(too_new()), pause(31.0)].says("2099-01-01");
        passes falls_back [times(10, |_| steps![discover().gets(no_session()), offered(LEGACY), stateless(initialized()).gets(status(202))]), pause(60.0)];
        passes falls_forward [opening().gets(too_new()), discovery(), pause(60.0)];
        skips falls_back_to_a_challenge [discover().gets(no_session()), opening().gets(challenge()), pause(60.0)];
    }
    handshake_abandoned {
        fires offered_an_old_version [offered("2024-11-05"), pause(31.0)].says("\"2025-11-25\" at initialize, was offered \"2024-11-05\" once");
        fires keeps_starting_over [times(3, |_| offered("2024-11-05"))].says("3 times");
        fires with_the_same_version [times(3, |_| offered(LEGACY)), pause(31.0)].says("never sent notifications/initialized");
        passes takes_the_offer [offered("2025-03-26"), post(initialized()).gets(status(202)), pause(60.0)];
        passes parallel_connections [times(3, |_| offered(LEGACY)), times(3, |_| stateless(initialized()).gets(status(202))), pause(60.0)];
        skips one_look [offered(LEGACY), pause(60.0)];
        skips health_check [times(5, |_| named("healthcheck").gets(welcome("2024-11-05"))), pause(60.0)];
    }
}
