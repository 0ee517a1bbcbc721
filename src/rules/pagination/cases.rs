use crate::{protocol::probing::INVENTED_CURSOR, testing::scenario::*};

fn tools(name: &str, more: Value) -> Value {
    cacheable(with(json!({"tools": [named(name)]}), more))
}

fn first(next: &str) -> Step {
    list().gets(tools("a", json!({"nextCursor": next})))
}

fn from(cursor: &str) -> Request {
    list().params(json!({"cursor": cursor}))
}

fn last() -> Value {
    tools("z", json!({}))
}

fn prompts(cursor: Value) -> Step {
    legacy(request("prompts/list", cursor)).gets(result(json!({"prompts": [], "nextCursor": "2"})))
}

fn named_client(name: &str, request: Request) -> Request {
    request.meta("clientInfo", json!({"name": name}))
}

fn first_for(request: Request) -> Step {
    request.gets(tools("a", json!({"nextCursor": "2"})))
}

/// As langchain-mcp-adapters does, which opens a session for each thing that it does.
fn in_new_session(number: u64, first: Option<Value>, then: &[(Value, Value)]) -> Step {
    let id = format!("{}{SESSION}", number * 7919);
    let mut all = steps![post(hello(LEGACY)).gets(reply(welcome(LEGACY)).header("mcp-session-id", &id)), ready(&id)];
    all.extend(first.map(|call| legacy(call).header("mcp-session-id", &id).gets(done())));
    for (params, page) in then {
        let list = legacy(request("tools/list", params.clone())).header("mcp-session-id", &id);
        all.push(list.gets(result(page.clone())));
    }
    all.into()
}

fn legacy_pages() -> [(Value, Value); 2] {
    [
        (json!({}), json!({"tools": [search()], "nextCursor": "2"})),
        (json!({"cursor": "2"}), json!({"tools": [named("z")]})),
    ]
}

fn stateless(message: Value) -> Request {
    post(message).header("mcp-protocol-version", LEGACY)
}

fn stateless_visit(between: Vec<Step>) -> Step {
    let [(_, page), _] = legacy_pages();
    let list = stateless(request("tools/list", json!({}))).gets(result(page));
    steps![post(hello(LEGACY)).gets(welcome(LEGACY)), between, list].into()
}

fn stateless_call() -> Step {
    stateless(request("tools/call", searching())).gets(done())
}

cases! {
    pagination_abandoned {
        fires first_page_only [first("2"), pause(31.0)];
        fires empty_cursor [first(""), pause(31.0)];
        fires starts_over [first("2"), pause(20.0), first("2"), pause(11.0)];
        fires on_stdio [stdio![writes(list().message()), tools("a", json!({"nextCursor": "2"})), pause(31.0)]];
        passes followed [first(""), pause(29.0), from("").gets(last()), pause(31.0)];
        passes has_read_every_page [in_new_session(1, None, &legacy_pages()), in_new_session(20, None, &legacy_pages()[..1]), pause(31.0)];
        passes reads_all_soon_after [first("x"), first("y"), from("y").gets(last()), pause(31.0)];
        passes new_token_between_pages [first_for(list().bearer(TOKEN)), from("2").bearer(&jwt(600)).gets(last()), pause(31.0)];
        skips looks_up_a_called_tool [in_new_session(1, Some(request("tools/call", searching())), &legacy_pages()[..1]), pause(31.0)];
        skips looks_it_up_without_a_session [stateless_visit(steps![stateless_call()]), pause(31.0)];
        fires called_before_the_handshake [stateless_call(), stateless_visit(steps![]), pause(31.0)];
        fires stops_at_the_second_page [first("2"), from("2").gets(tools("b", json!({"nextCursor": "3"}))), pause(31.0)];
        fires had_a_list_of_one_page [list().gets(last()), first("2"), pause(31.0)];
        fires another_client_followed_before [first("2"), from("2").gets(last()), first_for(named_client("lazy", list())), pause(31.0)];
        fires another_client_follows_meanwhile [first("2"), first_for(named_client("lazy", list())), from("2").gets(last()), pause(31.0)];
        fires another_caller_follows [first_for(list().bearer(TOKEN)), first("2"), from("2").gets(last()), pause(31.0)];
        skips other_list [prompts(json!({})), pause(31.0)];
        skips another_replica_may_see_it [first("2"), pause(31.0)].replicated();
    }
    cursor_loop {
        fires same_cursor [first(""), from("").gets(tools("a", json!({"nextCursor": ""}))), pause(31.0)];
        fires longer_circle [first("2"), from("2").gets(tools("b", json!({"nextCursor": "3"}))), from("3").gets(tools("c", json!({"nextCursor": "2"})))];
        fires joined_late [prompts(json!({"cursor": "2"}))];
        passes second_walk [times(2, |_| steps![first("2"), from("2").gets(last())])];
        passes page_fetched_twice [first("2"), times(2, |_| from("2").gets(tools("b", json!({"nextCursor": "3"}))))];
    }
    cache_scope_inconsistent {
        fires differs [first("2"), from("2").gets(tools("z", json!({"cacheScope": "public"})))].says("public");
        passes only_the_lifetime_differs [first("2"), from("2").gets(tools("z", json!({"ttlMs": 500})))];
        skips joined_late [from("2").gets(last())];
    }
    invalid_cursor_mishandled {
        fires internal_error [from("zz").gets(error(-32603, "Internal error"))].says("-32603");
        fires crash [from("zz").gets(reply(error(-32603, "Internal error")).status(500))];
        fires expired [first("2"), from("2").gets(error(-32000, "Cursor expired"))];
        fires invented_served [from(INVENTED_CURSOR).deliberate().gets(last())].severity(Info);
        fires invented_served_from_a_paged_list [first("2"), from("2").gets(last()), from(INVENTED_CURSOR).deliberate().gets(last())];
        fires invented_gets_the_first_page [from(INVENTED_CURSOR).deliberate().gets(tools("a", json!({"nextCursor": "2"})))];
        fires another_list_has_pages [prompts(json!({})), from(INVENTED_CURSOR).deliberate().gets(last())].severity(Info);
        fires invented_refused_otherwise [from(INVENTED_CURSOR).deliberate().gets(error(-32603, "Internal error"))].severity(Info);
        passes invalid_params [from(INVENTED_CURSOR).deliberate().gets(error(-32602, "Bad cursor"))];
        skips another_failure [first("2"), from("2").gets(error(-32603, "Database is down"))];
        skips throttled [from("zz").gets(refusal(429, -32000, "Later").header("retry-after", "1"))];
    }
}
