use crate::testing::scenario::*;

fn held() -> Reply {
    stream![pause(0.9), progress(1), progress(2), found()]
}

fn cancel() -> Step {
    legacy(cancelled()).gets(status(202))
}

fn decline() -> Step {
    legacy(result(json!({"action": "decline"}))).gets(status(202))
}

fn standalone() -> Request {
    get().in_session()
}

fn as_task() -> Step {
    legacy_call().tracked().params(json!({"task": {}})).gets(result(json!({"task": task()})))
}

fn rows(count: usize) -> String {
    "0123456789".repeat(count)
}

fn roots() -> Value {
    request("roots/list", json!({}))
}

fn numbered(id: &str, message: Value) -> Step {
    steps![format!("id: {id}\n"), message].into()
}

fn answered_as(id: &str) -> Step {
    legacy_call().gets(stream![numbered(id, done())])
}

fn resumed_after(last: &str, event: Step) -> Step {
    get().in_session().header("last-event-id", last).gets(stream![event])
}

cases! {
    sse_buffered {
        fires held_to_the_end [call().tracked().gets(held())].says("does not flush");
        fires held_with_its_headers [call().tracked().gets(stream![progress(1), progress(2), found()].after(pause(0.9)))];
        fires held_after_a_live_start [call().tracked().gets(stream![progress(1), pause(2.0), progress(2), progress(3), found()])];
        fires by_nginx [call().tracked().gets(held().without("x-accel-buffering").header("server", "nginx/1.22.1"))]
            .says("proxy_buffering off");
        fires with_a_length [call().tracked().gets(held().header("content-length", "400"))].says("Content-Length");
        fires by_a_named_hop [call().tracked().gets(held().header("via", "1.1 varnish"))].says("varnish");
        fires on_http_sse [http_sse(steps![posted(legacy_call().tracked().message()), pause(0.9), progress(1), progress(2), done()])]
            .also("deprecated-transport");
        passes live [call().tracked().gets(stream![progress(1), pause(0.6), progress(2), pause(0.6), progress(3), found()])];
        skips quick_tool [call().tracked().gets(stream![pause(0.4), progress(1), progress(2), found()])];
        skips one_last_report [call().tracked().gets(stream![pause(2.0), progress(1), found()])];
        skips slow_without_progress [call().tracked().gets(stream![pause(2.0), found()])];
        skips slow_client [call().tracked().gets(stream![pause(2.0), feed(|| Event::Paused), progress(1), progress(2), found()])];
        skips proxy_was_held_up [call().tracked().gets(stream![pause(0.9), feed(|| Event::Delayed), progress(1), progress(2), found()])];
        skips recording [call().tracked().gets(held())].set(|settings| settings.source = crate::audit::Source::Recording);
    }
    accel_buffering_missing {
        fires absent [call().gets(stream![found()].without("x-accel-buffering"))];
        fires yes [call().gets(stream![found()].header("x-accel-buffering", "yes"))];
        passes any_case [call().gets(stream![found()].header("x-accel-buffering", "No"))];
        skips consumed_by_nginx [call().gets(stream![found()].without("x-accel-buffering").header("server", "nginx"))];
        skips json [call().gets(found())];
        skips switched_off [call().gets(stream![found()].without("x-accel-buffering"))].tuned("severity = 'off'");
    }
    sse_malformed {
        fires one_line_feed [call().gets(stream![format!("data: {}\n", found())])].says("blank line");
        fires no_line_feed [call().gets(stream![format!("data: {}", found())])];
        fires left_waiting [call().gets(stream![format!("data: {}\n", found()), pause(70.0), hang_up()])].also("client-gave-up");
        passes finished_in_time [call().gets(stream![format!("data: {}\n", found()), pause(4.0), "\n"])];
        passes comments_and_priming [call().gets(stream!["id: 1\r\ndata: \r\n\r\n: ping\r\r", found(), ": bye\n"])];
        skips cut_mid_event [call().gets(stream!["data: {", cut()])].also("stream-cut");
    }
    stream_ended_without_response {
        fires after_progress [call().tracked().gets(stream![progress(1)])];
        fires empty [handshake(), legacy_call().gets(stream![])];
        fires modern_ids_resume_nothing [discovery(), call().gets(stream!["id: 1\ndata: \n\n"])];
        fires half_a_batch [post(json!([ping(), with_id(ping(), 2)])).gets(stream![pong()])];
        fires json_holds_something_else [call().gets(tools_changed())].says("JSON");
        fires json_holds_half_a_batch [post(json!([ping(), with_id(ping(), 2)])).gets(json!([pong()]))];
        passes answered [call().gets(stream![found()])];
        skips cancelled_first [handshake(), legacy_call().gets(stream![cancel()])].also("client-gave-up");
        skips subscription [listen().gets(stream![acknowledged()])];
        skips resumable [handshake(), legacy_call().gets(stream!["id: a\nretry: 100\ndata: \n\n"]),
            standalone().header("last-event-id", "a").gets(stream!["id: b\n", done()])];
        skips session_deleted [handshake(), legacy_call().gets(stream![delete().gets(status(200))])].also("client-gave-up");
        skips replica_may_have_seen_a_cancellation [legacy_call().gets(stream![])].replicated();
        skips response_too_large_to_read [call().gets(stream![complete(text(&rows(200)))])].set(|settings| settings.audit_limit = 1000);
    }
    stream_cut {
        fires idle_timeout [call().tracked().gets(stream![pause(5.0), progress(1), pause(30.0), cut()])].says("35").says("30");
        fires json_body [call().gets(Reply { body: steps!["{\"jsonrpc\":", cut()], ..reply("") })];
        passes clean_end [call().gets(stream![found()])];
        skips legacy_polling [legacy_call().gets(stream!["id: a\nretry: 100\ndata: \n\n", cut()])];
        skips our_own_shutdown [call().gets(stream![Step::End(Ending::Aborted)])];
    }
    stream_left_open {
        fires lingers [call().gets(stream![found(), pause(70.0)])];
        fires tuned [call().gets(stream![found(), pause(1.0)])].tuned("after = '500ms'");
        passes closes_soon [call().gets(stream![found(), pause(4.0)])];
        passes batch_still_owed [post(json!([ping(), with_id(ping(), 2)])).gets(stream![pong(), pause(9.0), with_id(pong(), 2)])];
    }
    stream_silent {
        fires subscription [listen().gets(stream![acknowledged(), pause(200.0), hang_up()])];
        fires standalone_stream [handshake(), standalone().gets(stream![pause(61.0), hang_up()])];
        passes keep_alives [listen().gets(stream![acknowledged(), times(3, |_| steps![pause(50.0), ":\n\n"]), pause(1.0), hang_up()])];
        skips short_lived [listen().gets(stream![acknowledged(), pause(59.0), hang_up()])];
    }
    request_stalled {
        fires no_headers [call().gets(nothing(steps![pause(200.0), hang_up()]))].says("no response headers").says("a hop buffers").also("client-gave-up");
        fires comments_are_no_progress [call().gets(stream![times(4, |_| steps![pause(20.0), ":\n\n"]), found()])];
        fires after_progress [call().tracked().gets(stream![progress(1), pause(61.0), found()])];
        fires on_stdio [stdio![writes(ping()), pause(61.0), pong()]];
        fires on_http_sse [http_sse(steps![posted(ping()), pause(61.0)])].also("deprecated-transport");
        fires after_the_client_answered [legacy_call().gets(stream![ask(), decline(), pause(61.0), done()])];
        fires despite_a_short_delay_of_ours [call().gets(stream![pause(50.0), feed(|| Event::Delayed), ":\n\n", pause(11.0), found()])];
        fires pings_are_no_progress [legacy_call().gets(stream![ping(), pause(61.0), done()])];
        passes in_time [call().gets(reply(found()).after(pause(59.0)))];
        passes progress_keeps_it_alive [call().tracked().gets(stream![times(3, |n| steps![pause(50.0), progress(n)]), found()])];
        passes awaits_the_client [legacy_call().gets(stream![ask(), pause(90.0), decline(), pause(1.0), done()])];
        passes task_result_blocks [legacy(request("tasks/result", json!({"taskId": TASK}))).gets(reply(payload()).after(pause(90.0)))];
        skips quiet_subscription [listen().gets(stream![acknowledged(), pause(50.0), ":\n\n", pause(50.0), hang_up()])];
        skips cancelled_first [legacy_call().gets(stream![cancel(), pause(90.0)])].also("client-gave-up");
    }
    stream_headers_late {
        fires never_flushed [handshake(), standalone().gets(nothing(steps![pause(100.0), hang_up()]))].says("10 s");
        passes in_time [handshake(), standalone().gets(stream![hang_up()].after(pause(9.0)))];
        skips health_check [get().header("accept", "*/*").gets(nothing(steps![pause(20.0), hang_up()]))];
    }
    server_request_unanswered {
        fires and_is_no_stall [legacy_call().gets(stream![roots(), pause(100.0), hang_up()])].says("roots/list request in 60 s");
        fires server_gives_up [standalone().gets(stream![roots(), pause(5.0), cancelled(), hang_up()])].says("gave up on it");
        fires call_fails [legacy_call().gets(stream![ask(), pause(60.0), error(-32001, "Timed out")])].says("elicitation/create");
        fires client_times_out [legacy_call().gets(stream![ask(), pause(59.0), hang_up()])].says("dropped the call");
        fires a_person_stops_it [legacy_call().gets(stream![ask(), pause(3.0), hang_up()])].severity(Info);
        fires on_stdio [stdio![writes(legacy_call().message()), roots(), pause(61.0), done()]];
        passes a_person_takes_minutes [legacy_call().gets(stream![ask(), pause(300.0), decline(), done()])];
        skips withdrawn_at_once [legacy_call().gets(stream![roots(), cancelled(), done()])];
        skips answer_may_go_elsewhere [legacy_call().gets(stream![roots(), pause(100.0), done()])].replicated();
    }
    progress_invalid {
        fires backwards [call().tracked().gets(stream![progress(2), progress(1), found()])].says("from 2 to 1");
        fires standing_still [call().tracked().gets(stream![progress(1), progress(1.0), progress(1), found()])];
        fires unasked [call().gets(stream![progress(1), found()])];
        fires token_retyped [call().params(json!({"_meta": {"progressToken": "7"}}))
            .gets(stream![with(progress(1), json!({"params": {"progressToken": 7}})), found()])];
        fires after_the_response [call().tracked().gets(stream![found(), progress(1)])];
        fires unasked_in_a_session [handshake(), legacy_call().gets(stream![progress(1), done()])];
        fires on_stdio [stdio![writes(legacy_call().tracked().message()), progress(2), progress(1), done()]];
        passes rising [call().tracked().gets(stream![progress(0), progress(0.5), progress(1.0), found()])];
        passes token_used_again [handshake(), times(2, |_| legacy_call().tracked().gets(stream![progress(1), done()]))];
        passes on_the_standalone_stream [handshake(), legacy_call().tracked().gets(stream![standalone().gets(stream![progress(1)]), done()])];
        passes of_a_task [offering(json!({"tasks": {"requests": {"tools": {"call": {}}}}})), as_task(), standalone().gets(stream![pause(20.0), progress(1)])];
        skips joined_late [standalone().gets(stream![progress(1)])];
    }
    client_gave_up {
        fires disconnects [call().gets(stream![pause(30.0), hang_up()])].says("30");
        fires before_headers [legacy_call().gets(nothing(steps![pause(2.0), hang_up()]))].says("without a cancellation");
        fires work_went_on [handshake(), legacy_call().gets(stream![cancel(), pause(2.0), done()])].says("still answered");
        fires progress_races_it [handshake(), legacy_call().tracked().gets(stream![cancel(), pause(1.0), progress(1)])].says("still reported");
        fires on_stdio [stdio![writes(ping()), pause(1.0), writes(cancelled()), pause(6.0)]].says("no more work");
        passes leaves_after_the_response [call().gets(stream![found(), hang_up()])];
        skips ends_a_subscription [listen().gets(stream![acknowledged(), hang_up()])];
    }
    result_oversized {
        fires one_block [call().gets(complete(text(&rows(10_001))))].says("100010");
        fires many_blocks [call().gets(complete(json!({"content": vec![json!({"type": "text", "text": rows(6000)}); 2]})))];
        fires embedded_resource [call().gets(complete(json!({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": rows(10_001)}}]})))];
        passes at_the_limit [call().gets(complete(text(&rows(10_000))))];
        passes image [call().gets(complete(json!({"content": [{"type": "image", "mimeType": "image/png", "data": rows(20_000)}]})))];
    }
    event_id_invalid {
        fires each_stream_counts_from_one [answered_as("1"), answered_as("1")].says("another stream");
        fires constant [legacy_call().tracked().gets(stream![numbered("a", progress(1)), numbered("a", done())])].says("this stream");
        fires the_sessions_id [answered_as(SESSION), answered_as(SESSION)].severity(Info);
        fires replay_of_another_stream [answered_as("a-1"), answered_as("b-1"), resumed_after("a-1", numbered("b-1", done()))].says("replays");
        passes long_ids_that_differ_late [answered_as(&format!("{SESSION}_1")), answered_as(&format!("{SESSION}_2"))];
        passes replay_of_its_own [legacy_call().gets(stream!["id: a-0\ndata: \n\n", numbered("a-1", done())]), resumed_after("a-0", numbered("a-1", done()))];
        passes primed_alike [times(2, |n| legacy_call().gets(stream!["id: 0\ndata: \n\n", numbered(&format!("a{n}"), done())]))];
        passes in_another_session [answered_as("1"), legacy_call().header("mcp-session-id", TOKEN).gets(stream![numbered("1", done())])];
        skips without_a_session [times(2, |_| post(ping()).gets(stream![numbered("1", pong())]))];
    }
}
