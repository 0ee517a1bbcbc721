use crate::testing::scenario::*;

/// Calls with arguments of their own, too far apart to be a burst.
fn calls<R: Into<Reply>>(count: i64, reply: impl Fn(i64) -> R) -> Step {
    times(count, |n| steps![call_with(json!({"query": n.to_string()})).gets(reply(n)), pause(1.0)])
}

fn working(count: i64) -> Step {
    calls(count, |_| found())
}

fn saying(count: i64, text: &'static str) -> Step {
    calls(count, |n| failed(&text.replace("{}", &n.to_string())))
}

fn every_third(count: i64, text: &'static str) -> Step {
    calls(count, |n| if n % 3 == 2 { failed(text) } else { found() })
}

fn taking_seconds(count: i64, seconds: f64) -> Step {
    calls(count, |_| reply(found()).after(pause(seconds)))
}

fn failing_after(seconds: f64, text: &'static str) -> Step {
    calls(1, |_| reply(failed(text)).after(pause(seconds)))
}

fn version(version: &str) -> Step {
    let info = json!({"_meta": {"io.modelcontextprotocol/serverInfo": {"name": "library", "version": version}}});
    discover().gets(with(discovered(json!({"tools": {}})), json!({"result": info})))
}

fn in_session(count: i64, reply: impl Fn() -> Reply) -> Step {
    let call = |n: i64| legacy_call().params(json!({"arguments": {"query": n.to_string()}}));
    times(count, |n| steps![call(n).gets(reply()), pause(1.0)])
}

fn after_asking(response: Value) -> Reply {
    stream![ask(), pause(3.0), legacy(result(json!({"action": "decline"}))).gets(status(202)), response]
}

fn as_recording(settings: &mut crate::audit::Settings) {
    settings.source = crate::audit::Source::Recording;
}

cases! {
    tool_never_works {
        fires crashes [version("1.0"), saying(5, "Error calling tool 'search': 'warehouse_id'")]
            .says("Tool \"search\" has failed all 5 of its calls with \"'warehouse_id'\". The server is \"library 1.0\"");
        fires unknown_words [saying(10, "The backend refused request {}")].says("\"The backend refused request <n>\"");
        fires protocol_errors [calls(5, |_| error(-32603, "Internal error"))];
        fires server_errors [calls(5, |_| status(500))].also("server-error-status").says("500 Internal Server Error");
        fires nothing_but_refusals [saying(50, "No course matches k{}")].severity(Warning);
        fires one_agent_keeps_trying [times(14, |n| call().id(n).gets(with_id(failed("The index is offline"), n)))].also("retry-loop");
        fires on_stdio [stdio![times(5, |n| steps![writes(call_with(json!({"query": n})).message()), failed("fetch failed")])]];
        fires an_earlier_callers_cookie [
            times(4, |n| call_with(json!({"query": n})).header("cookie", "id=plumtreeowl").gets(failed("Timeout for plumtreeowl"))),
            saying(1, "fetch failed"),
        ].hides("plumtreeowl").says("4 of them with \"Timeout for <id>\"");
        passes says_no_at_first [saying(30, "No course matches k{}"), working(1)];
        skips one_agent_retries [times(9, |n| call().id(n).gets(with_id(failed("The index is offline"), n)))].also("retry-loop");
        skips bad_arguments [listing(&[search()]), times(12, |n| call_with(json!({"query": n})).gets(failed("Broken")))];
        skips unknown_tool [calls(12, |_| error(-32000, "Unknown tool: search"))].also("client-stuck");
        skips throttled [saying(12, "Rate limit exceeded")];
        skips deliberate [times(12, |n| call_with(json!({"query": n})).deliberate().gets(failed("fetch failed")))];
        skips gateway_without_server [calls(12, |_| status(502))].also("server-error-status");
        skips upstream_down [calls(12, |_| nothing(steps![Step::End(Ending::Unreachable("refused".into()))]))].also("upstream-unreachable");
        skips asks_for_input [calls(12, |_| result(json!({"resultType": "input_required", "requestState": "a"})))];
        skips user_declines [in_session(12, || after_asking(with(done(), json!({"result": {"isError": true}}))))];
    }
    tool_failing {
        fires starts_to_fail [working(60), every_third(15, "Order 7: KeyError 'warehouse_id'")]
            .says("failed 5 of its last 13 calls with \"Order <n>: KeyError 'warehouse_id'\"");
        fires stops_working [working(20), saying(5, "Something went wrong")].says("before, 0 of 20 failed");
        fires crashes_from_the_start [every_third(15, "'warehouse_id'")];
        fires another_text [every_third(60, "No course matches"), saying(5, "The backend refused")].says("The backend refused");
        fires finds_nothing_any_more [working(40), saying(10, "No course matches k{}")].severity(Warning);
        fires with_a_release [version("1.0"), working(40), version("1.1"), saying(5, "fetch failed")]
            .also("server-version-changed").says("This began when the server changed from \"library 1.0\" to \"library 1.1\"");
        fires long_after_a_release [version("1.0"), version("1.1"), working(40), saying(5, "fetch failed")]
            .also("server-version-changed").says("The server is \"library 1.1\"");
        fires times_out [working(20), calls(5, |_| nothing(steps![pause(12.0), hang_up()]))].also("client-gave-up").also("client-stuck").says("No answer came");
        fires in_a_recording [working(20), saying(5, "fetch failed")].set(as_recording);
        passes always_said_no [every_third(90, "No course matches")];
        passes a_blip [working(40), saying(4, "fetch failed"), working(5)];
        passes an_agent_looks_around [working(40), saying(8, "File /docs/{}.md not found")];
        passes mended [saying(5, "fetch failed"), working(20), saying(1, "fetch failed")].also("tool-never-works");
        skips too_few_calls [working(19)];
    }
    tool_slowed {
        fires ten_times [taking_seconds(30, 0.1), taking_seconds(8, 1.0)].says("8 of its last 8 calls took about 1 s, against 10");
        fires clients_give_up [working(30), calls(8, |_| nothing(steps![pause(2.0), hang_up()]))].also("client-gave-up").also("client-stuck");
        fires in_a_recording [working(30), taking_seconds(8, 1.0)].set(as_recording);
        passes twice [taking_seconds(30, 0.5), taking_seconds(20, 1.0)];
        passes too_little_to_notice [taking_seconds(30, 0.01), taking_seconds(20, 0.12)];
        passes a_hiccup [working(30), taking_seconds(7, 1.0)];
        passes waits_for_the_user [in_session(30, || reply(done())), in_session(12, || after_asking(done()))];
        skips too_few_calls [working(19)];
    }
    tool_times_out {
        fires at_one_deadline [times(3, |_| steps![working(1), failing_after(10.0, "The backend timed out")])].says("3 times, each after about 10 s");
        passes at_any_time [times(3, |n| steps![working(1), failing_after(2.0 + n as f64, "The backend timed out")])];
        passes rarely [times(3, |_| steps![working(1), failing_after(10.0, "The backend timed out"), pause(400.0)])];
        skips always_takes_that_long [times(3, |_| failing_after(10.0, "No course matches"))];
    }
    server_version_changed {
        fires release [version("1.0"), version("1.1")].says("from \"library 1.0\" to \"library 1.1\"");
        fires rolling_deploy [times(5, |_| steps![version("1.0"), version("1.1"), pause(20.0)])];
        fires rollback [version("1.0"), version("1.1"), pause(90.0), version("1.0")].count(2);
        skips same_version [version("1.0"), version("1.0")];
    }
}
