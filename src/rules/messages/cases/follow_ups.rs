//! Calls that take more than one exchange: retries with input, sampling and tasks. And calls that meet another client's.

use crate::testing::scenario::*;

const STATE: &str = "cm91bmQtMQ";

fn asked() -> Step {
    call().meta("clientCapabilities", json!({"elicitation": {}})).gets(input_required(elicitation()))
}

fn retry(change: Value) -> Request {
    call().id(2).params(with(json!({"requestState": STATE, "inputResponses": {"q": {"action": "decline"}}}), change))
}

fn retry_without(pointer: &str) -> Request {
    retry(json!({})).edit(|message| lacking(message, pointer))
}

fn bad_state() -> Value {
    with_id(error(-32602, "Invalid or expired requestState"), 2)
}

fn served() -> Value {
    with_id(found(), 2)
}

fn sampled(messages: Value) -> Step {
    let sampling = request("sampling/createMessage", json!({"maxTokens": 9, "messages": messages}));
    legacy_call().gets(stream![sampling, done()])
}

fn uses(ids: &[&str]) -> Value {
    let blocks = ids.iter().map(|id| json!({"type": "tool_use", "id": id, "name": "search", "input": {}}));
    json!({"role": "assistant", "content": blocks.collect::<Value>()})
}

fn outcome(id: &str) -> Value {
    json!({"type": "tool_result", "toolUseId": id, "content": []})
}

fn words() -> Value {
    json!({"type": "text", "text": "Go on"})
}

fn user(content: Value) -> Value {
    json!({"role": "user", "content": content})
}

/// A session of 2025-11-25 whose tool has this `taskSupport`.
fn tasks(support: &str) -> Step {
    let declared = offering(json!({"tasks": {"cancel": {}, "requests": {"tools": {"call": {}}}}}));
    steps![declared, legacy_listing(&[tool(json!({"execution": {"taskSupport": support}}))])].into()
}

fn as_task() -> Request {
    legacy_call().params(json!({"task": {}}))
}

fn handle(change: Value) -> Value {
    result(json!({"task": with(task(), change)}))
}

fn begun() -> Step {
    as_task().gets(handle(json!({})))
}

fn about(method: &str) -> Request {
    legacy(request(method, json!({"taskId": TASK})))
}

fn standing(status: &str) -> Value {
    result(with(task(), json!({"status": status})))
}

fn polled(status: &str) -> Step {
    about("tasks/get").gets(standing(status))
}

fn told(status: &str) -> Value {
    notice("notifications/tasks/status", with(task(), json!({"status": status})))
}

fn poll() -> Request {
    modern("tasks/get", json!({"taskId": TASK})).header("mcp-name", TASK)
}

fn stands(change: Value) -> Value {
    complete(modern_task(change))
}

fn waits_for(message: &str) -> Step {
    let request = with(elicitation(), json!({"params": {"message": message}}));
    poll().gets(stands(json!({"status": "input_required", "inputRequests": {"q": request}})))
}

fn no_task() -> Value {
    error(-32602, "Failed to retrieve task: Task not found")
}

const TWIN: &str = "mcp-lookout-twin-1";

fn twin(number: u8) -> Request {
    call().id(TWIN).params(json!({"_meta": {"progressToken": format!("{TWIN}-{number}")}})).deliberate()
}

fn twins_progress(number: u8) -> Value {
    with(progress(1), json!({"params": {"progressToken": format!("{TWIN}-{number}")}}))
}

fn twins_result() -> Value {
    with_id(found(), TWIN)
}

cases! {
    message_shape_invalid {
        fires task_without_a_lifetime [as_task().gets(lacking(handle(json!({})), "/result/task/ttl"))].says("/result/task/ttl");
        fires status_of_its_own [polled("running")].says("/result/status");
        fires status_in_place_of_a_result [about("tasks/result").gets(standing("working"))].says("/result/content");
        fires notice_without_a_time [get().in_session().gets(stream![lacking(told("working"), "/params/createdAt")])];
        passes legacy_task [as_task().gets(handle(json!({"ttl": null}))), polled("completed"), about("tasks/result").gets(payload()),
            legacy(request("tasks/list", json!({}))).gets(result(json!({"tasks": [with(task(), json!({"status": "completed"}))]})))];
        passes own_field_named_task [legacy_call().gets(with(done(), json!({"result": {"task": {"title": "Shop"}}})))];
        fires nested_as_in_legacy [task_call().gets(result(json!({"resultType": "task", "task": task()})))].says("/result/taskId");
        fires completed_without_a_result [poll().gets(stands(json!({"status": "completed"})))].says("/result/result is required");
        fires failed_without_an_error [poll().gets(stands(json!({"status": "failed"})))].says("/result/error");
        fires waiting_for_nothing [poll().gets(stands(json!({"status": "input_required"})))].says("/result/inputRequests");
        fires poll_answered_as_new [poll().gets(new_task())].says("does not allow");
        passes modern_task_to_its_end [task_call().gets(new_task()), waits_for("Which?"),
            modern("tasks/update", json!({"taskId": TASK, "inputResponses": {"q": {"action": "decline"}}})).header("mcp-name", TASK).gets(complete(json!({}))),
            poll().gets(stands(json!({"status": "completed", "result": text("3 books")})))];
    }
    task_invalid {
        fires back_to_work [begun(), polled("completed"), polled("working")].says("was completed");
        fires finishes_though_cancelled [begun(), about("tasks/cancel").gets(standing("cancelled")), get().in_session().gets(stream![told("completed")])];
        passes to_and_fro [begun(), polled("input_required"), polled("working"), polled("failed"), polled("failed")];
        passes poll_overtaken [begun(), about("tasks/get").gets(stream![about("tasks/get").id(2).gets(with_id(standing("completed"), 2)), standing("working")])];
        fires not_cancelled [begun(), about("tasks/cancel").gets(standing("working"))].says("expected cancelled");
        fires lost [begun(), pause(2.0), about("tasks/get").gets(no_task())].says("2 s after");
        fires not_yet_stored [task_call().gets(new_task()), poll().gets(no_task())];
        passes expired [begun(), pause(61.0), about("tasks/get").gets(no_task())];
        passes hidden_from_another [task_call().bearer(TOKEN).gets(new_task()), poll().gets(no_task())];
        passes forgotten_once_cancelled [task_call().gets(new_task()),
            modern("tasks/cancel", json!({"taskId": TASK})).header("mcp-name", TASK).gets(complete(json!({}))), poll().gets(no_task())];
        skips never_seen [about("tasks/get").gets(no_task())];
        fires one_id_for_two_calls [begun(), as_task().params(json!({"arguments": {"query": "go"}})).gets(handle(json!({})))].says("another call's");
        passes one_id_for_the_same_call [begun(), begun()];
        fires shown_to_anyone [task_call().bearer(TOKEN).gets(new_task()), poll().gets(stands(json!({})))].says("had none");
        passes shown_to_its_maker [task_call().bearer(TOKEN).gets(new_task()), poll().bearer(TOKEN).gets(stands(json!({})))];
        fires key_used_again [waits_for("Which shelf?"), waits_for("Which floor?")].says("/result/inputRequests");
        passes still_the_same_question [waits_for("Which shelf?"), waits_for("Which shelf?")];
        fires run_at_once [tasks("optional"), as_task().gets(done())].says("/result/task");
        skips not_asked_to [tasks("optional"), legacy_call().gets(done())];
        fires counted_ids [as_task().gets(handle(json!({"taskId": "7"})))].severity(Info).says("guessed");
        fires born_finished [as_task().gets(handle(json!({"status": "completed"})))].severity(Info);
        fires result_of_no_task [about("tasks/result").gets(done())].severity(Info).says("related-task");
        passes result_of_its_task [about("tasks/result").gets(payload())];
    }
    task_request_invalid {
        fires required [tasks("required"), legacy_call().gets(error(-32601, "This tool needs a task"))].says("lacks /params/task");
        fires forbidden [tasks("forbidden"), as_task().gets(error(-32601, "No task"))].says("does not run as a task");
        fires never_declared [handshake(), legacy_listing(&[search()]), as_task().gets(done())].severity(Info);
        passes as_required [tasks("required"), begun()];
        fires no_name [poll().without("mcp-name").gets(refusal(400, -32020, "No name"))].says("Mcp-Name");
        fires another_name [poll().header("mcp-name", "search").gets(stands(json!({})))].severity(Info);
        passes named [poll().gets(stands(json!({})))];
        skips legacy_poll [polled("working")];
    }
    input_retry_invalid {
        fires state_dropped [asked(), retry_without("/params/requestState").gets(bad_state())].says("lacks /params/requestState");
        fires state_changed [asked(), retry(json!({"requestState": "round-1"})).gets(bad_state())].says("another /params/requestState");
        fires state_invented [call().meta("clientCapabilities", json!({"elicitation": {}})).gets(lacking(input_required(elicitation()), "/result/requestState")),
            retry(json!({})).gets(bad_state())].says("gave none");
        fires input_left_out [asked(), retry_without("/params/inputResponses/q").gets(with_id(error(-32602, "No answer"), 2))].says("/params/inputResponses");
        fires served_all_the_same [asked(), retry_without("/params/requestState").gets(served())].severity(Info);
        fires same_id [asked(), retry(json!({})).id(1).gets(found())].severity(Info).says("/id");
        passes faithful [asked(), retry(json!({})).gets(served())];
        passes two_agents [asked(), call().gets(result(json!({"resultType": "input_required", "requestState": "b"}))),
            retry(json!({})).gets(served()), call().id(2).params(json!({"requestState": "b"})).gets(served())];
        skips joined_late [retry(json!({})).gets(bad_state())];
        skips another_replica_may_have_asked [asked(), retry(json!({"requestState": "b"})).gets(bad_state())].replicated();
    }
    request_state_refused {
        fires at_once [asked(), pause(3.0), retry(json!({})).gets(bad_state())].says("3 s before");
        passes taken [asked(), retry(json!({})).gets(served())];
        passes used_twice [asked(), retry(json!({})).gets(served()), retry(json!({})).gets(bad_state())];
        skips after_a_long_time [asked(), pause(61.0), retry(json!({})).gets(bad_state())];
        skips for_other_arguments [asked(), retry(json!({"arguments": {"query": "go"}})).gets(bad_state())];
        skips another_error [asked(), retry(json!({})).gets(with_id(error(-32602, "No such shelf"), 2))];
    }
    sampling_tools_unpaired {
        fires one_result_missing [sampled(json!([uses(&["a", "b"]), user(json!([outcome("a")]))]))].says("/params/messages/0 has the tool_use \"b\"");
        fires ends_with_a_use [sampled(json!([user(words()), uses(&["a"])]))].says("/params/messages/1");
        fires words_in_between [sampled(json!([uses(&["a"]), user(words()), user(outcome("a"))]))];
        fires result_of_nothing [sampled(json!([user(outcome("a"))]))].says("did not use");
        fires mixed [sampled(json!([uses(&["a"]), user(json!([outcome("a"), words()]))]))].says("mixes");
        fires from_the_assistant [sampled(json!([uses(&["a"]), {"role": "assistant", "content": outcome("a")}]))].says("role");
        passes in_any_order [sampled(json!([user(words()), uses(&["a", "b"]), user(json!([outcome("b"), outcome("a")])), uses(&["c"]), user(outcome("c"))]))];
        skips no_tools [sampled(json!([user(words())]))];
    }
    response_misrouted {
        fires one_never_answered [twin(1).gets(stream![twin(2).gets(twins_result()), hang_up()])].says("only one got a response");
        fires one_closed_empty [twin(1).gets(stream![twin(2).gets(twins_result())])];
        fires the_others_progress [twin(2).gets(stream![twins_progress(1), twins_result()])].says("the other's progress");
        passes each_its_own [twin(1).gets(stream![twins_progress(1), pause(0.1), twin(2).gets(stream![twins_progress(2), twins_result()]), twins_result()])];
        skips too_quick_to_meet [twin(1).gets(twins_result()), twin(2).gets(twins_result())];
        skips one_at_a_time [twin(1).gets(stream![twin(2).gets(status(429).header("retry-after", "1")), pause(0.1), twins_result()])];
        skips agents_with_the_same_id [call().gets(stream![call().gets(found()), hang_up()])].also("client-gave-up");
    }
}
