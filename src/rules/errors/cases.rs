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

fn timed(at: Value) -> Step {
    listing(&[tool(json!({"outputSchema": {"type": "object", "properties": {"at": at}}}))])
}

fn at(time: &str) -> Value {
    both("Done", json!({"at": time}))
}

fn both(said: &str, structured: Value) -> Value {
    complete(with(text(said), json!({"structuredContent": structured})))
}

fn alone(structured: Value) -> Value {
    complete(json!({"content": [], "structuredContent": structured}))
}

fn detailed_failure() -> Value {
    with(failed("The index is offline"), json!({"result": {"structuredContent": {"code": 503}}}))
}

fn advert(id: i64) -> Step {
    call().gets(both("An advert", json!({"ads": [{"id": id}]})))
}

fn asks_for_advert(id: i64) -> Step {
    call_with(json!({"id": id})).gets(found())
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
        fires unlisted_version_with_any_code [discovery(), call().version("2099-01-01").gets(error(-32600, "No"))].says("expected 400").also("error-code-wrong");
        fires missing_meta_with_any_code [discovery(), without_capabilities().gets(error(-32603, "No"))].says("expected 400").also("error-code-wrong");
        passes unlisted_version [discovery(), call().version("1999-01-01").gets(reply(unsupported(&[MODERN])).status(400))];
        skips later_version_of_an_unknown_server [call().version("2099-01-01").gets(error(-32600, "No"))];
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
        fires unlisted_version [discovery(), call().version("2099-01-01").gets(refusal(400, -32600, "No"))].says("calls for -32022");
        fires missing_meta [discovery(), without_capabilities().gets(refusal(400, -32600, "No"))].says("calls for -32602");
        fires unlisted_version_on_stdio [stdio![writes(discover().message()), discovered(json!({})), writes(call().version("1999-01-01").message()), error(-32602, "No")]];
        passes right_codes [discovery(), without_capabilities().gets(refusal(400, -32602, "No")), call().version("2099-01-01").gets(reply(unsupported(&[MODERN])).status(400))];
    }
    unknown_tool_wrong_channel {
        fires tool_error [known(), other_tool().gets(failed("No such thing"))];
        fires old_list_but_it_says_so [known(), pause(400.0), other_tool().gets(failed("Tool lend not found"))];
        passes protocol_error [known(), other_tool().gets(error(-32602, "Unknown tool: lend"))];
        skips old_list_and_the_tools_own_error [known(), pause(400.0), other_tool().gets(failed("Error executing tool lend: book not found"))];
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
        skips became_a_task [known_in(LEGACY), empty_query(legacy_call()).params(json!({"task": {}})).gets(result(json!({"task": task()})))]
            .also("capability-undeclared").also("task-request-invalid");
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
            task_call().gets(new_task())];
        skips in_2025_03_26 [handshake_in("2025-03-26"), legacy_listing(&[typed()]), legacy_call().gets(done())];
        fires time_without_a_zone [timed(json!({"type": "string", "format": "date-time"})), call().gets(at("2026-12-27T10:00:00"))].severity(Warning).says("/at is not a \"date-time\"");
        fires optional_time [timed(json!({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]})), call().gets(at("2026-12-27T10:00:00"))].severity(Warning).says("date-time");
        fires empty_uri [timed(json!({"format": "uri"})), call().gets(at(""))].severity(Warning);
        fires type_outranks_format [timed(json!({"type": "integer", "format": "date"})), call().gets(at("today"))].says("integer");
        passes time_with_a_zone [timed(json!({"format": "date-time"})), call().gets(at("2026-12-27 10:00:00+0100"))];
        passes format_of_its_own [timed(json!({"format": "path"})), call().gets(at("a"))];
        fires in_a_legacy_error [legacy_listing(&[typed()]), legacy_call().gets(detailed_failure())].severity(Warning).says("never reads");
        skips in_a_modern_error [listing(&[typed()]), call().gets(detailed_failure())];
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
    structured_content_mismatch {
        fires no_text [call().gets(alone(json!({"count": 2})))].severity(Info).says("/result/structuredContent");
        fires other_number [call().gets(both(r#"{"count": 3}"#, json!({"count": 2})))].says("/result/structuredContent/count");
        fires other_word [call().gets(both(r#"{"rows": [{"state": "open"}]}"#, json!({"rows": [{"state": "closed"}]})))].says("/rows/0/state");
        fires other_flag [call().gets(both(r#"{"paid": true}"#, json!({"paid": false, "more": 1})))];
        passes same [call().gets(both("{\n  \"count\": 2\n}", json!({"count": 2})))];
        passes written_for_reading [call().gets(both(r#"{"n": 2.0, "mean": 3.14, "at": "2026-01-01 10:00", "state": "In progress", "rows": [1], "own": 1}"#,
            json!({"n": 2, "mean": 3.1372, "at": "2026-01-01T10:00:00Z", "state": "in_progress", "rows": [2, 1]})))];
        passes wrapped_by_the_sdk [call().gets(both(r#"{"result": 1}"#, json!({"result": {"result": 1}})))];
        skips prose [call().gets(both("3 books", json!({"count": 2})))];
        skips nothing_to_say [call().gets(alone(json!({"result": []}))), call().gets(alone(json!({"result": null})))];
    }
    integer_imprecise {
        fires in_a_result [advert(1_834_567_890_123_456_789)].severity(Info).says("/result/structuredContent/ads/0/id");
        fires negative [advert(-9_007_199_254_740_993)].severity(Info);
        fires comes_back_rounded [advert(1_834_567_890_123_456_789), asks_for_advert(1_834_567_890_123_456_800)].count(2).says("/params/arguments/id");
        fires comes_back_whole [advert(1_834_567_890_123_456_789), asks_for_advert(1_834_567_890_123_456_789)].severity(Info);
        passes largest_safe [advert(9_007_199_254_740_991)];
        passes survives_rounding [advert(1_834_567_890_123_456_800), asks_for_advert(1_834_567_890_123_456_800)];
        passes string_and_fraction [call().gets(both("Done", json!({"id": "1834567890123456789", "in": "a 1834567890123456789", "sum": 0.1 + 0.2})))];
        skips in_text_alone [call().gets(complete(text(r#"{"id": 1834567890123456789}"#))), asks_for_advert(1_834_567_890_123_456_800)];
    }
}
