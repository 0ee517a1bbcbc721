//! Which lists a call is judged by while a server is being deployed.

use crate::testing::scenario::*;

const OTHER_SESSION: &str = "0b7d3a90-51c4-4f6e-a2d8";

/// `call` is valid by `search`, and not by this.
fn stricter() -> Value {
    tool(json!({"inputSchema": {"required": ["query", "region"]}}))
}

fn counting(kind: &str) -> Value {
    tool(json!({"outputSchema": {"type": "object", "properties": {"count": {"type": kind}}}}))
}

fn counted(count: Value) -> Value {
    with(found(), json!({"result": {"structuredContent": {"count": count}}}))
}

fn mirroring() -> Value {
    taking(json!({"query": {"x-mcp-header": "Query"}}))
}

fn listed_for(request: Request, tool: Value) -> Step {
    request.gets(cacheable(json!({"tools": [tool]})))
}

fn user(name: &str, scope: &str) -> String {
    jwt_with(json!({"sub": name, "scope": scope}))
}

fn other_user(tool: Value) -> Step {
    listed_for(list().bearer(&user("u2", "read")), tool)
}

fn own(request: Request) -> Request {
    request.bearer(&user("u1", "read"))
}

/// The caller of `own` holds the first tool, and another user then gets the second.
fn side_by_side(held: Value, other: Value) -> Step {
    steps![listed_for(own(list()), held), other_user(other)].into()
}

fn session_listing(id: &str, client: &str, version: &str, tool: Value) -> Step {
    let opening = post(hello(version)).params(json!({"clientInfo": {"name": client}}));
    let list = legacy(request("tools/list", json!({}))).header("mcp-session-id", id);
    let opened = opening.gets(reply(welcome(version)).header("mcp-session-id", id));
    steps![opened, ready(id), list.header("mcp-protocol-version", version).gets(result(json!({"tools": [tool]})))]
        .into()
}

fn from_version(version: &str, response: Value) -> Value {
    let server = json!({"name": "library", "version": version});
    with(response, json!({"result": {"_meta": {"io.modelcontextprotocol/serverInfo": server}}}))
}

fn strict_list_of(version: &str) -> Step {
    list().gets(from_version(version, cacheable(json!({"tools": [stricter()]}))))
}

fn back_and_forth() -> Step {
    steps![listing(&[stricter()]), listing(&[search()]), listing(&[stricter()])].into()
}

fn announced(tool: Value) -> Step {
    steps![get().in_session().gets(stream![tools_changed()]), legacy_listing(&[tool])].into()
}

cases! {
    invalid_arguments_accepted {
        fires plain_change [listing(&[search()]), listing(&[stricter()]), pause(7.0), call().gets(found())]
            .also("toolset-changed").says("the tool list was 7 s old");
        fires plain_change_in_a_session [handshake(), legacy_listing(&[search()]), legacy_listing(&[stricter()]), legacy_call().gets(done())]
            .also("toolset-changed");
        fires newest_of_two_users [other_user(search()), listed_for(own(list()), stricter()), own(call()).gets(found())];
        skips two_lists [back_and_forth(), call().gets(found())].also("toolset-changed");
        skips two_lists_in_a_session [handshake(), legacy_listing(&[stricter()]), legacy_listing(&[search()]), legacy_listing(&[stricter()]),
            legacy_call().gets(done())].also("toolset-changed");
        skips two_users [side_by_side(stricter(), search()), own(call()).gets(found())];
        skips two_clients_and_revisions [session_listing(SESSION, "a", LEGACY, stricter()), session_listing(OTHER_SESSION, "b", "2025-06-18", search()),
            legacy_call().gets(done())];
        fires wrong_by_both [back_and_forth(), call_with(json!({})).gets(found())].also("toolset-changed");
        fires the_other_list_lacks_the_tool [side_by_side(stricter(), named("lend")), own(call()).gets(found())];
        fires other_rights [listed_for(own(list()), stricter()), listed_for(list().bearer(&user("u2", "admin")), search()), own(call()).gets(found())];
        fires other_era [listing(&[stricter()]), legacy_listing(&[search()]), call().gets(found())];
        skips time_alone_ends_no_deploy [back_and_forth(), pause(900.0), call().gets(found())].also("toolset-changed");
        fires deploy_finished [back_and_forth(), pause(601.0), listing(&[stricter()]), call().gets(found())].also("toolset-changed");
        fires next_deploy [back_and_forth(), listing(&[stricter(), named("lend")]), call().gets(found())].also("toolset-changed");
        fires announced_return [handshake(), legacy_listing(&[stricter()]), announced(search()), announced(stricter()), legacy_call().gets(done())]
            .also("toolset-changed");
        skips another_version_answers [strict_list_of("2"), call().gets(from_version("1", found()))].also("server-version-changed");
        fires the_same_version_answers [strict_list_of("2"), call().gets(from_version("2", found()))];
    }
    invalid_arguments_wrong_channel {
        fires one_list [listing(&[stricter()]), call().gets(error(-32602, "No region"))].says("old)");
        skips valid_by_the_other [side_by_side(stricter(), search()), own(call()).gets(error(-32602, "No"))];
        skips unknown_to_the_other [side_by_side(stricter(), named("lend")), own(call()).gets(error(-32602, "Unknown tool"))];
    }
    tool_failure_as_protocol_error {
        skips invalid_by_the_other [side_by_side(search(), stricter()), own(call()).gets(error(-32603, "No region"))];
        skips unknown_to_the_other [side_by_side(search(), named("lend")), own(call()).gets(error(-32603, "Unknown tool"))];
        fires valid_by_both [side_by_side(search(), counting("string")), own(call()).gets(error(-32603, "Down"))].says("old)");
    }
    unknown_tool_wrong_channel {
        skips known_to_the_other [side_by_side(named("lend"), search()), own(call()).gets(failed("Out of stock"))];
        fires known_to_neither [side_by_side(named("lend"), named("buy")), own(call()).gets(failed("No such tool"))].says("old)");
    }
    output_schema_violated {
        skips the_other_has_no_schema [side_by_side(counting("integer"), search()), own(call()).gets(found())];
        skips right_by_the_other [side_by_side(counting("integer"), counting("string")), own(call()).gets(counted("3".into()))];
        fires wrong_by_both [side_by_side(counting("integer"), counting("string")), own(call()).gets(counted(true.into()))].says("old)");
        fires absent_by_both [side_by_side(counting("integer"), counting("string")), own(call()).gets(found())];
        fires left_out_for_an_old_revision [session_listing(SESSION, "a", LEGACY, counting("integer")),
            session_listing(OTHER_SESSION, "b", "2025-03-26", search()), legacy_call().gets(done())];
    }
    header_mismatch {
        passes the_other_mirrors_nothing [side_by_side(mirroring(), search()), own(call()).gets(found())];
        fires one_list [listing(&[mirroring()]), pause(2.0), call().gets(reply(error(-32020, "No")).status(400))].says("was 2 s old");
    }
}

#[test]
fn all_of_it_holds_where_the_proxy_is_one_replica_of_several() {
    for case in all() {
        case.replicated().check();
    }
}
