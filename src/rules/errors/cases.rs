use crate::{protocol::probing::INVENTED_METHOD, testing::scenario::*};

const TRACEBACK: &str = "Traceback (most recent call last):\n  File \"/srv/app.py\", line 9, in search\nKeyError: 1";

fn known() -> Step {
    listing(&[taking(json!({"year": {"type": "integer"}}))])
}

fn known_in(version: &str) -> Step {
    steps![handshake_in(version), legacy_listing(&[search()])].into()
}

fn empty_query(request: Request) -> Request {
    request.params(json!({"arguments": {"query": ""}}))
}

fn other_tool() -> Request {
    modern("tools/call", json!({"name": "lend"}))
}

fn typed() -> Value {
    tool(
        json!({"outputSchema": {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}}),
    )
}

fn counted(count: Value) -> Value {
    with(found(), json!({"result": {"structuredContent": {"count": count}}}))
}

fn no_method() -> Request {
    modern(INVENTED_METHOD, json!({})).deliberate()
}

fn without_capabilities() -> Request {
    call().edit(|message| lacking(message, "/params/_meta/io.modelcontextprotocol~1clientCapabilities")).deliberate()
}

cases! {
    empty_error_body {
        fires refused_probe [discover().gets(status(400))].says("an empty body");
        fires html [call().gets(page(404, "<h1>Not Found</h1>"))].says("HTML");
        fires other_json [call().gets(reply(json!({"detail": "Bad"})).status(400))].says("JSON of another kind");
        fires quoting_the_token [call().bearer(TOKEN).gets(page(400, &format!("bad: Bearer {TOKEN}")))].also("token-echoed");
        passes error_without_an_id [discover().gets(reply(lacking(error(-32600, "No"), "/id")).status(400))];
        skips other_status [call().gets(status(403)), call().gets(status(413))];
        skips not_a_post [get().gets(status(400))];
        skips other_path [call().at("/other").gets(status(404))];
    }
    error_status_wrong {
        fires unknown_method_as_ok [discovery(), no_method().gets(error(-32601, "No"))].says("expected 404");
        fires unknown_method_in_a_stream [discovery(), no_method().gets(stream![error(-32601, "No")])];
        fires version_as_ok [call().version("2099-01-01").gets(unsupported(&[MODERN]))].says("expected 400");
        fires mismatch_as_a_crash [call().gets(reply(error(-32020, "No")).status(500))];
        fires missing_meta_as_ok [discovery(), without_capabilities().gets(error(-32602, "No capabilities"))];
        passes not_found [discovery(), no_method().gets(reply(error(-32601, "No")).status(404))];
        passes missing_meta [discovery(), without_capabilities().gets(reply(error(-32602, "No capabilities")).status(400))];
        skips unproven_server [no_method().gets(error(-32601, "No"))];
        skips legacy_request_to_both_eras [discovery(), legacy(request("a/b", json!({}))).gets(error(-32601, "No"))];
        skips stream_already_begun [discovery(), call().tracked().gets(stream![progress(1), error(-32601, "No")])];
    }
    error_code_wrong {
        fires mismatch [discovery(), call().header("mcp-name", "lend").gets(refusal(400, -32600, "No"))].also("header-mismatch").says("-32020");
        fires no_supported_versions [call().version("2099-01-01").gets(reply(error(-32022, "No")).status(400))].says("data.supported");
        fires retired [discovery(), modern("resources/read", json!({"uri": "a:b"})).gets(error(-32002, "Not found"))].says("retired");
        fires retired_elicitation [discovery(), call().gets(error(-32042, "Sign in"))];
        fires unassigned [discovery(), call().gets(error(-32099, "No"))];
        fires on_stdio [stdio![writes(call().message()), found(), writes(call().message()), error(-32023, "No")]];
        fires invented_method [legacy(request(INVENTED_METHOD, json!({}))).deliberate().gets(error(-32602, "Invalid"))].severity(Info);
        passes own_codes [discovery(), call().gets(error(-32019, "No")), call().gets(error(-32100, "No"))];
        skips legacy_era [discovery(), legacy_call().gets(error(-32002, "No")), legacy_call().gets(error(-32050, "No"))];
    }
    unknown_tool_wrong_channel {
        fires tool_error [known(), other_tool().gets(failed("No such thing"))];
        fires old_list_but_it_says_so [known(), pause(400.0), other_tool().gets(failed("Tool lend not found"))];
        passes protocol_error [known(), other_tool().gets(error(-32602, "Unknown tool: lend"))];
        skips no_list [other_tool().gets(failed("Tool lend not found"))];
        skips anothers_list [known(), other_tool().bearer(TOKEN).gets(failed("Out of stock"))];
        skips first_page_only [list().gets(cacheable(json!({"tools": [search()], "nextCursor": "2"}))), other_tool().gets(failed("Out of stock"))];
        skips list_changed [known(), listen().gets(stream![acknowledged(), subscribed(tools_changed()), other_tool().gets(failed("Out of stock"))])];
    }
    invalid_arguments_accepted {
        fires too_short [known(), empty_query(call()).gets(found())].says("/query");
        fires required_absent [known(), modern("tools/call", json!({"name": "search"})).gets(found())].says("query");
        fires coerced [known(), call_with(json!({"query": "a", "year": "2020"})).gets(found())].severity(Info);
        fires value_stays_out [known(), call_with(json!({"query": "a", "year": TOKEN})).gets(found())];
        fires in_a_batch [known_in("2025-03-26"), legacy(json!([with_id(ping(), 2), empty_query(legacy_call()).message()])).gets(json!([done(), with_id(pong(), 2)]))];
        fires on_http_sse [http_sse(steps![posted(request("tools/list", json!({}))), result(json!({"tools": [search()]})),
            posted(empty_query(legacy_call()).message()), done()])].also("deprecated-transport");
        fires on_stdio [stdio![writes(list().message()), cacheable(json!({"tools": [search()]})), writes(empty_query(call()).message()), found()]];
        fires once_resumed [known_in(LEGACY), empty_query(legacy_call()).gets(stream!["id: a\ndata: \n\n"]),
            get().in_session().header("last-event-id", "a").gets(stream![done()])];
        passes refused [known(), empty_query(call()).gets(failed("query must not be empty"))];
        skips valid [known(), call_with(json!({"query": "a", "year": 2020.0, "more": 1})).gets(found())];
        skips format_is_an_annotation [listing(&[taking(json!({"query": {"format": "email"}}))]), call().gets(found())];
        skips asks_for_the_rest [known(), call_with(json!({})).meta("clientCapabilities", json!({"elicitation": {}})).gets(input_required(elicitation()))];
        skips became_a_task [known_in(LEGACY), empty_query(legacy_call()).gets(result(json!({"task": task()})))];
        skips no_list [empty_query(call()).gets(found())];
    }
    invalid_arguments_wrong_channel {
        fires protocol_error [known(), empty_query(call()).gets(error(-32602, "Empty query"))];
        fires tool_error_in_2025_06_18 [known_in("2025-06-18"), empty_query(legacy_call()).gets(failed("Empty query"))].says("-32602");
        fires team_expects_a_protocol_error [known(), empty_query(call()).gets(failed("Empty query"))].tuned("expect = 'protocol-error'").severity(Warning);
        fires team_expects_a_tool_error [known_in("2025-03-26"), empty_query(legacy_call()).gets(error(-32602, "Empty query"))]
            .tuned("expect = 'tool-error'").severity(Warning);
        passes tool_error [known_in(LEGACY), empty_query(legacy_call()).gets(failed("Empty query"))];
        passes protocol_error_in_2025_06_18 [known_in("2025-06-18"), empty_query(legacy_call()).gets(error(-32602, "Empty query"))];
    }
    tool_failure_as_protocol_error {
        fires exception [known(), call().gets(error(-32603, "Internal error"))];
        fires with_status_500 [known(), call().gets(reply(error(-32603, "Internal error")).status(500))];
        passes tool_error [known(), call().gets(failed("The index is offline"))];
        skips no_list [call().gets(error(-32603, "Internal error"))];
        skips throttled [known(), call().gets(error(-32603, "Rate limit exceeded"))];
    }
    tool_error_without_message {
        fires no_content [call().gets(complete(json!({"isError": true, "content": []})))];
        fires of_an_unknown_tool [known(), other_tool().gets(failed(""))].also("unknown-tool-wrong-channel");
        fires blank [call().gets(failed(" "))];
        fires says_nothing [call().gets(failed("Error: [object Object]"))];
        passes short [call().gets(failed("超时"))];
        skips success [call().gets(complete(json!({"content": []})))];
    }
    output_schema_violated {
        fires absent [listing(&[typed()]), call().gets(found())].says("no structuredContent");
        fires null_field [listing(&[typed()]), call().gets(counted(Value::Null))].says("/count");
        fires after_input [listing(&[typed()]), call().params(json!({"requestState": "a"})).gets(found())];
        passes matches [listing(&[typed()]), call().gets(counted(3.into()))];
        passes modern_array [listing(&[tool(json!({"outputSchema": {"type": "array"}}))]),
            call().gets(with(found(), json!({"result": {"structuredContent": []}})))];
        skips tool_error [listing(&[typed()]), call().gets(failed("The index is offline"))];
        skips unfinished [listing(&[typed()]), call().gets(result(json!({"resultType": "input_required", "requestState": "a"}))),
            call().gets(result(with(task(), json!({"resultType": "task"}))))];
        skips in_2025_03_26 [handshake_in("2025-03-26"), legacy_listing(&[typed()]), legacy_call().gets(done())];
    }
    stack_trace_exposed {
        fires python [call().gets(failed(TRACEBACK))].says("Python");
        fires located [call().gets(failed(TRACEBACK))].says("/result/content/0/text");
        fires nested_json [call().gets(failed(&json!({"stack": "Error: x\n    at run (/srv/app.js:3:9)"}).to_string()))].says("JavaScript");
        fires in_error_data [call().gets(with(error(-32603, "No"), json!({"error": {"data": ["at a.B.run(B.java:7)"]}})))].says("/error/data/0");
        fires beside_clean_text [call().gets(with(failed("No"), json!({"result": {"structuredContent": {"text": TRACEBACK}}})))].says("/result/structuredContent/text");
        fires inside_a_clean_block [call().gets(with(failed("No"), json!({"result": {"content": [{"type": "text", "text": "No", "_meta": {"text": TRACEBACK}}]}})))].says("/result/content/0/_meta/text");
        fires error_page [call().gets(page(500, "goroutine 7 [running]:"))].also("server-error-status");
        passes prose [call().gets(failed("Closed at 12:30:00, see line 9 of the form"))];
        skips what_was_asked_for [call().gets(complete(text(TRACEBACK)))];
    }
}
