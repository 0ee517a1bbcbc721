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

cases! {
    pagination_abandoned {
        fires first_page_only [first("2"), pause(31.0)];
        fires empty_cursor [first(""), pause(31.0)];
        fires starts_over [first("2"), pause(20.0), first("2"), pause(11.0)];
        fires on_stdio [stdio![writes(list().message()), tools("a", json!({"nextCursor": "2"})), pause(31.0)]];
        passes followed [first(""), pause(29.0), from("").gets(last()), pause(31.0)];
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
        fires invented_served [from(INVENTED_CURSOR).deliberate().gets(last())];
        passes invalid_params [from(INVENTED_CURSOR).deliberate().gets(error(-32602, "Bad cursor"))];
        skips another_failure [first("2"), from("2").gets(error(-32603, "Database is down"))];
        skips throttled [from("zz").gets(refusal(429, -32000, "Later").header("retry-after", "1"))];
    }
}
