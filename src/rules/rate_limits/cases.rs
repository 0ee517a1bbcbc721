use crate::testing::scenario::*;

fn nth(index: i64) -> Request {
    call_with(json!({"query": index.to_string()})).bearer(TOKEN)
}

fn served(count: i64) -> Step {
    times(count, |index| nth(index).gets(found()))
}

fn later(seconds: &str) -> Reply {
    status(429).header("retry-after", seconds)
}

fn failing(count: i64) -> Step {
    times(count, |index| call().id(index).gets(with_id(failed("The index is offline"), index)))
}

/// Each call is sent while those before it wait, and none is ever answered.
fn piled_up(count: i64) -> Step {
    (0..count).fold(pause(61.0), |rest, index| nth(index).gets(nothing(steps![rest, Step::End(Ending::Aborted)])))
}

fn reopened(count: i64, says: &'static str, wait: f64) -> Step {
    times(count, |_| steps![get().in_session().gets(stream![says]), pause(wait)])
}

fn resumed(reply: Reply) -> Step {
    get().in_session().header("last-event-id", "a").gets(reply)
}

cases! {
    burst_unthrottled {
        fires one_credential [served(59)].says("30 tools/call requests");
        fires one_address [times(30, |_| call().gets(found()))];
        fires one_session [times(30, |n| legacy_call().sent_from(&format!("192.0.2.{n}")).gets(done()))];
        passes throttled [served(28), nth(0).gets(later("0")), served(28)];
        passes throttled_in_a_result [served(28), nth(0).gets(failed("Rate limit exceeded")), served(28)];
        skips one_short [served(29)];
        skips spread_out [times(40, |n| steps![nth(n).gets(found()), pause(0.4)])];
        skips separate_callers [times(40, |n| call().bearer(&format!("{TOKEN}{}", n % 2)).gets(found()))];
        skips two_methods [times(20, |_| steps![legacy_call().gets(done()), legacy(ping()).gets(pong())])];
        skips paging [times(40, |n| list().params(json!({"cursor": n.to_string()})).gets(cacheable(json!({"tools": []}))))];
        skips task_polling [times(40, |_| legacy(request("tasks/get", json!({"taskId": "t1"}))).gets(result(task())))];
    }
    burst_collapse {
        fires server_errors [served(25), times(10, |n| nth(n).gets(status(500)))].also("server-error-status").says("5 failed");
        fires stalls [piled_up(30)].also("request-stalled");
        fires connections_die [served(27), times(3, |n| nth(n).gets(nothing(steps![Step::End(Ending::Unreachable("reset".into()))])))]
            .also("upstream-unreachable");
        passes all_served [served(30)].also("burst-unthrottled");
        passes sheds_load [served(25), times(5, |n| nth(n).gets(later("0").status(503)))];
    }
    throttle_without_retry_after {
        fires absent [call().gets(status(429))];
        fires fraction [call().gets(later("1.5"))].says("1.5");
        passes seconds [call().gets(later("0"))];
        passes date [call().gets(later("Sat, 01 Aug 2026 00:01:00 GMT"))];
    }
    retry_after_ignored {
        fires five_more [times(6, |_| call().gets(later("30")))];
        fires until_a_date [nth(0).gets(later("Sat, 01 Aug 2026 00:01:00 GMT")), served(5)];
        passes waits [nth(0).gets(later("30")), pause(30.0), served(5)];
        skips four_more [nth(0).gets(later("30")), served(4)];
        skips another_caller [call().gets(later("30")), served(5)];
    }
    retry_loop {
        fires five_failures [failing(9)];
        fires protocol_errors_on_stdio [stdio![times(5, |_| steps![writes(call().message()), error(-32602, "Unknown tool")])]];
        passes success_between [failing(4), call().gets(found()), failing(4)];
        skips other_arguments [times(9, |n| nth(n).id(n).gets(with_id(failed("The index is offline"), n)))].also("tool-never-works");
        skips long_ids [times(9, |n| call_with(json!({"id": 1_834_567_890_123_456_780 + n})).id(n).gets(with_id(failed("No such file"), n)))];
        skips backs_off [times(6, |n| steps![call().id(n).gets(with_id(failed("The index is offline"), n)), pause(8.0)])];
        skips rounds_of_input [times(6, |_| call().gets(result(json!({"resultType": "input_required", "requestState": "a"}))))];
    }
    reconnect_storm {
        fires closed_at_once [handshake(), reopened(11, "", 0.1)];
        fires sooner_than_asked [reopened(11, "retry: 5000\n\n", 0.1)];
        fires subscription [times(11, |_| listen().gets(stream![acknowledged()]))];
        passes nine_times [reopened(10, "", 0.1)];
        passes as_asked [reopened(20, "retry: 1000\n\n", 1.0)];
        passes as_the_post_asked [legacy_call().gets(stream!["id: a\nretry: 500\ndata: \n\n"]),
            times(20, |_| steps![pause(0.5), resumed(stream![])]), pause(0.5), resumed(stream![done()])];
        skips many_calls_resumed [times(20, |_| steps![legacy_call().gets(stream!["id: a\ndata: \n\n"]), resumed(stream![done()])])];
        skips no_stream_offered [times(20, |_| get().in_session().gets(status(405)))];
    }
    notification_flood {
        fires standalone_stream [get().in_session().gets(stream![times(25, |_| tools_changed())])];
        fires on_stdio [stdio![times(20, |_| tools_changed())]];
        passes spread_out [get().in_session().gets(stream![times(25, |_| steps![tools_changed(), pause(0.6)])])];
        passes two_streams [times(2, |_| get().in_session().gets(stream![times(19, |_| tools_changed())]))];
        skips progress_is_free [call().tracked().gets(stream![times(50, progress), found()])];
    }
}
