//! Single messages, their ids and their headers.

use crate::testing::scenario::*;

fn parse_error() -> Reply {
    refusal(400, -32700, "Parse error")
}

fn content(block: Value) -> Value {
    result(json!({"content": [block]}))
}

fn link() -> Value {
    content(json!({"type": "resource_link", "uri": "a:b", "name": "b"}))
}

fn pings() -> Value {
    json!([ping(), with_id(ping(), 2)])
}

fn pongs() -> Value {
    json!([with_id(pong(), 2), pong()])
}

fn mismatch() -> Reply {
    reply(error(-32020, "Header mismatch")).status(400)
}

fn mirroring(arguments: Value) -> Request {
    call().params(json!({"arguments": arguments}))
}

fn mirrored() -> Step {
    listing(&[taking(json!({"year": {"type": ["integer", "null"], "x-mcp-header": "Year"}}))])
}

fn without_meta() -> Request {
    call().edit(|message| lacking(message, "/params/_meta"))
}

cases! {
    message_malformed {
        fires truncated [call().gets(reply(&found().to_string()[..30]))].says("not JSON");
        fires empty [call().gets(reply(""))];
        fires not_utf_8 [call().gets(reply(Step::Raw(b"{\"a\":\"\xe9\"}".into())))].says("UTF-8");
        fires no_version [call().gets(stream![lacking(found(), "/jsonrpc")])];
        fires result_and_error [call().gets(with(found(), error(1, "No")))].says("both result and error");
        fires error_as_text [call().gets(json!({"jsonrpc": "2.0", "id": 1, "error": "No"}))];
        fires done_marker [call().gets(stream![found(), "data: [DONE]\n\n"])];
        fires null_request_id [call().id(Value::Null).gets(parse_error())].blames(Client);
        fires empty_batch [post(json!([])).gets(parse_error())].blames(Client);
        fires empty_request [handshake(), post("").gets(parse_error())].blames(Client);
        fires in_a_batch [post(pings()).gets(json!([pong(), 7]))];
        fires on_http_sse [http_sse(steps![posted(ping()), "data: {\"jsonrpc\n\n", pause(61.0)])].also("deprecated-transport");
        fires in_a_later_revision [call().version("2099-01-01").gets(reply("{"))];
        passes error_without_an_id [call().gets(refusal(200, -32603, "No")), call().gets(stream![lacking(error(1, "No"), "/id")])];
        passes batch_refused_as_a_whole [post(pings()).gets(stream![with_id(error(-32600, "No"), Value::Null)])];
        passes other_events [call().gets(stream!["event: ping\ndata: 12:00\n\n", found()])];
        skips other_json [post(json!({"client_name": "a"})).at("/register").gets(json!({}))];
    }
    message_shape_invalid {
        fires null_cursor [list().gets(cacheable(json!({"tools": [search()], "nextCursor": null})))].says("/result/nextCursor");
        fires no_result_type [discovery(), call().gets(done())].says("/result/resultType");
        fires no_cache_hints [list().gets(complete(json!({"tools": [search()]})))].says("ttlMs");
        fires text_as_a_number [legacy_call().gets(stream![content(json!({"type": "text", "text": 7}))])].says("/result/content/0/text");
        fires block_of_a_later_revision [handshake_in("2025-03-26"), legacy_call().gets(link())];
        fires by_the_version_answered [post(hello(LEGACY)).gets(lacking(welcome("2025-03-26"), "/result/serverInfo"))].says("2025-03-26");
        fires input_for_a_list [list().gets(result(json!({"resultType": "input_required", "requestState": "a"})))].says("does not allow");
        fires input_of_nothing [call().gets(result(json!({"resultType": "input_required"})))].says("neither");
        fires arguments_as_text [call().params(json!({"arguments": "a"})).gets(error(-32602, "No"))].blames(Client);
        fires request_without_an_id [legacy(lacking(ping(), "/id")).gets(status(202))].blames(Client).says("/id is required");
        fires notification_with_an_id [legacy(with_id(initialized(), 1)).gets(error(-32601, "No"))].blames(Client).says("/id is not allowed");
        fires no_meta [without_meta().gets(refusal(400, -32602, "No"))].blames(Client).says("/params/_meta");
        fires clients_answer [legacy_call().gets(stream![ask(), legacy(result(json!({"action": "ok"}))).gets(status(202)), done()])].blames(Client);
        fires in_a_known_list [listing(&[search()]), list().gets(complete(json!({"tools": [search()]})))];
        fires at_another_path [call().at("/v2").gets(complete(json!({})))];
        passes unknown_fields [call().params(json!({"own": 1})).gets(with(found(), json!({"result": {"own": null}})))];
        passes block_of_its_revision [handshake_in("2025-06-18"), legacy_call().gets(link())];
        passes legacy_server_serves_a_modern_request [call().gets(done())];
        passes task_handle [legacy_call().params(json!({"task": {}})).gets(result(json!({"task": task()})))];
        passes elicited_fraction [call().params(json!({"inputResponses": {"q": {"action": "accept", "content": {"n": 0.5}}}})).gets(found())];
        skips unknown_method [modern("own/thing", json!({})).gets(complete(json!({"content": 7})))];
        skips later_revision [call().version("2099-01-01").gets(complete(json!({"content": 7})))];
        fires unknown_result_type [call().gets(with(found(), json!({"result": {"resultType": "success"}})))].says("/result/resultType is \"success\"");
        passes result_type_of_an_extension [call().meta("clientCapabilities", json!({"extensions": {"com.example/later": {}}})).gets(result(json!({"resultType": "later"})))];
        fires result_type_means_nothing_to_legacy [legacy_call().gets(result(json!({"resultType": "success", "content": "a"})))].says("/result/content");
    }
    response_id_mismatch {
        fires retyped [call().id("1").gets(found())].says("id 1, but the request had \"1\"");
        fires in_a_stream [call().gets(stream![with_id(found(), 2)])];
        fires of_an_error [call().gets(with_id(error(-32603, "No"), 0))];
        fires in_a_batch [post(pings()).gets(json!([pong(), with_id(pong(), 3)]))];
        fires on_http_sse [http_sse(steps![posted(ping()), with_id(pong(), 2)])].also("deprecated-transport");
        fires on_stdio [stdio![writes(ping()), with_id(pong(), "1")]];
        passes zero_and_large [call().id(0).gets(with_id(found(), 0)), call().id(u64::MAX).gets(with_id(found(), u64::MAX))];
        passes out_of_order [stdio![writes(ping()), writes(with_id(ping(), 2)), with_id(pong(), 2), pong()]];
        skips in_a_refusal [call().gets(reply(with_id(error(-32600, "No"), "server-error")).status(400))];
        skips resumed_before_we_looked [get().in_session().header("last-event-id", "a").gets(stream![done()])];
        skips long_after_a_cancellation [stdio![writes(ping()), writes(cancelled()), pause(9.0), pong()]].also("client-gave-up");
        fires notification_answered [stdio![writes(notice("notifications/own", json!({}))), with_id(error(-32601, "No"), Value::Null)]].says("notification");
        skips unreadable_line [stdio![with_id(error(-32700, "No"), Value::Null)]];
    }
    request_id_reused {
        fires in_flight [handshake(), legacy(ping()).gets(stream![legacy(ping()).gets(pong()), pong()])];
        fires in_one_batch [handshake_in("2025-03-26"), legacy(json!([ping(), ping()])).gets(json!([pong(), pong()]))];
        fires on_stdio [stdio![writes(ping()), writes(ping()), pong(), pong()]];
        passes one_after_another [times(2, |_| legacy(ping()).gets(pong()))];
        passes other_type [legacy(ping()).gets(stream![legacy(ping()).id("1").gets(with_id(pong(), "1")), pong()])];
        passes other_direction [legacy_call().gets(stream![ping(), legacy(pong()).gets(status(202)), done()])];
        skips no_session [post(ping()).gets(stream![post(ping()).gets(pong()), pong()])];
        fires on_modern_stdio [stdio![writes(call().message()), writes(call().message()), found(), found()]];
        passes in_turn_on_modern_stdio [stdio![times(2, |_| steps![writes(call().message()), found()])]];
        skips modern_clients_share_ids [call().gets(stream![call().gets(found()), found()])];
        fires progress_token [legacy_call().tracked().gets(stream![legacy_call().tracked().id(2).gets(with_id(done(), 2)), done()])].severity(Warning).says("progressToken");
        passes progress_token_in_turn [times(2, |n| legacy_call().tracked().id(n).gets(with_id(done(), n)))];
    }
    batch_not_allowed {
        fires from_the_client [handshake_in("2025-06-18"), legacy(pings()).gets(parse_error())].blames(Client);
        fires from_the_server [legacy(ping()).gets(json!([pong()]))];
        fires modern_era [call().edit(|message| json!([message])).gets(parse_error())].blames(Client);
        fires on_stdio [stdio![writes(hello(LEGACY)), welcome(LEGACY), writes(pings()), with_id(error(-32600, "No"), Value::Null)]].blames(Client);
        passes single [legacy(ping()).gets(pong())];
        skips in_2025_03_26 [post(pings()).gets(pongs()), post(pings()).gets(stream![pongs()])];
    }
    version_header_missing {
        fires post [handshake_in("2025-06-18"), legacy(ping()).without("mcp-protocol-version").gets(pong())];
        fires stream [handshake(), get().header("mcp-session-id", SESSION).gets(status(405))];
        passes sent [handshake()];
        skips in_2025_03_26 [handshake_in("2025-03-26"), legacy(ping()).without("mcp-protocol-version").gets(pong())];
        skips joined_late [legacy(ping()).without("mcp-protocol-version").gets(pong())];
    }
    header_mismatch {
        fires no_method [call().without("mcp-method").gets(mismatch())].says("Mcp-Method header is missing");
        fires name_in_another_case [call().header("mcp-name", "Search").gets(mismatch())];
        fires no_version [call().without("mcp-protocol-version").gets(mismatch())];
        fires legacy_version_in_the_body [call().meta("protocolVersion", LEGACY.into()).gets(mismatch())];
        fires later_version_in_the_body [call().meta("protocolVersion", "2099-01-01".into()).gets(mismatch())];
        fires name_not_encoded [modern("resources/read", json!({"uri": "a:é"})).gets(mismatch())].says("Base64");
        fires no_parameter [mirrored(), mirroring(json!({"year": 2020})).gets(mismatch())].says("mcp-param-year");
        fires parameter_without_a_value [mirrored(), call().header("mcp-param-year", "1").gets(mismatch())];
        passes encoded_name [call().header("mcp-name", "=?base64?c2VhcmNo?=").gets(found())];
        passes same_number [mirrored(), mirroring(json!({"year": 2020.0})).header("mcp-param-year", "2020").gets(found())];
        passes null_parameter [mirrored(), mirroring(json!({"year": null})).gets(found())];
        skips on_stdio [stdio![writes(call().message()), found()]];
    }
    invalid_request_accepted {
        fires wrong_name [call().header("mcp-name", "lend").gets(found())].also("header-mismatch");
        fires no_version_header [call().without("mcp-protocol-version").gets(found())].also("header-mismatch");
        skips taken_for_an_old_client [discovery(), call().without("mcp-protocol-version").gets(done())].also("header-mismatch");
        fires no_meta [without_meta().gets(found())].also("message-shape-invalid").says("_meta");
        fires version_not_listed [discovery(), call().version("2099-01-01").gets(found())].says("2099-01-01");
        fires malformed_version [discovery(), call().version("latest").gets(found())].says("malformed");
        fires malformed_version_in_a_session [handshake(), legacy(ping()).header("mcp-protocol-version", "1.0").gets(pong())];
        passes refused [discovery(), call().version("2099-01-01").gets(reply(unsupported(&[MODERN])).status(400))];
        skips legacy_version_not_listed [discovery(), handshake(), legacy_call().gets(done())];
        skips legacy_server [call().without("mcp-method").gets(done())].also("header-mismatch");
        skips versions_unknown [call().version("2099-01-01").gets(found())];
        fires version_that_never_was [handshake(), legacy(ping()).header("mcp-protocol-version", "1999-01-01").gets(pong())].says("no revision");
        fires such_a_version_without_sessions [post(hello(LEGACY)).gets(welcome(LEGACY)), post(ping()).header("mcp-protocol-version", "1999-01-01").gets(pong())];
        fires such_a_version_in_meta [discovery(), call().version("1999-01-01").gets(found())];
        skips first_draft [handshake(), legacy(ping()).header("mcp-protocol-version", "2024-10-07").gets(pong())];
        skips server_older_than_the_header [handshake_in("2025-03-26"), legacy(ping()).header("mcp-protocol-version", "1999-01-01").gets(pong())];
        skips odd_version_that_was_agreed [handshake_in("2025-01-01"), legacy(ping()).header("mcp-protocol-version", "2025-01-01").gets(pong())];
    }
}
