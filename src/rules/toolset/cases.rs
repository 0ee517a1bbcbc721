use crate::{
    audit::{Settings, pin},
    testing::scenario::*,
};

fn retyped() -> Value {
    taking(json!({"query": {"type": "integer"}}))
}

fn changed(to: &[Value]) -> Step {
    steps![listing(&[search()]), listing(to)].into()
}

fn paged(second: Value) -> Step {
    let first = list().gets(cacheable(json!({"tools": [named("a")], "nextCursor": "2"})));
    steps![first, list().params(json!({"cursor": "2"})).gets(cacheable(json!({"tools": [second]})))].into()
}

fn session_listing(id: &str, tool: Value) -> Step {
    let opened = post(hello(LEGACY)).gets(reply(welcome(LEGACY)).header("mcp-session-id", id));
    let list = legacy(request("tools/list", json!({}))).header("mcp-session-id", id);
    steps![opened, ready(id), list.gets(result(json!({"tools": [tool]})))].into()
}

fn announcement() -> Step {
    get().in_session().gets(stream![tools_changed()])
}

fn pinned(settings: &mut Settings) {
    settings.pin = Some(pin::parse(&pin::write(&[search(), named("a")])).unwrap().into());
}

fn pinned_loosely(settings: &mut Settings) {
    let bounded = taking(json!({"year": {"anyOf": [{"type": "integer", "maximum": 9}, {"type": "null"}]}}));
    settings.pin = Some(pin::parse(&pin::write(&[bounded])).unwrap().into());
    settings.pin_accepts_compatible = true;
}

fn with_maximum(maximum: u8) -> Value {
    taking(json!({"year": {"anyOf": [{"type": "integer", "maximum": maximum}, {"type": "null"}]}}))
}

fn listed_at(path: &str) -> Step {
    list().at(path).gets(cacheable(json!({"tools": [named("find")]})))
}

cases! {
    toolset_changed {
        fires parameter_retyped [changed(&[retyped()])].says("breaks callers").says("retyped parameter \"query\"");
        fires with_the_age [listing(&[search()]), pause(40.0), listing(&[])].says("the previous list was 40 s old");
        fires tool_added [changed(&[search(), named("lend")])].says("breaks no caller").says("lend");
        fires tool_removed [changed(&[])].says("breaks callers").says("removed");
        fires tool_renamed [changed(&[named("find")])].says("renamed to \"find\"");
        fires parameter_removed [listing(&[taking(json!({"year": {}}))]), listing(&[search()])].says("removed parameter \"year\"");
        fires newly_required [listing(&[tool(json!({"inputSchema": {"required": []}}))]), listing(&[search()])].says("required");
        fires description [changed(&[tool(json!({"description": "Finds films."}))])].says("Finds films");
        fires on_a_later_page [paged(search()), paged(retyped())];
        fires announced [handshake(), legacy_listing(&[search()]), announcement(), legacy_listing(&[retyped()])].says("as announced");
        fires after_a_new_handshake [session_listing(SESSION, search()), session_listing("0b7d3a90-51c4-4f6e-a2d8", retyped())];
        passes other_key_order [listing(&[json!({"name": "a", "description": "b", "inputSchema": {"type": "object"}})]), list().gets(reply(
            r#"{"result":{"tools":[{"name":"a","inputSchema":{"type":"object"},"description":"\u0062"}],"ttlMs":9,"cacheScope":"private","resultType":"complete"},"id":1,"jsonrpc":"2.0"}"#))];
        skips other_credential [listing(&[search()]), list().bearer(TOKEN).gets(cacheable(json!({"tools": [named("lend")]})))];
        skips other_era [listing(&[search()]), legacy_listing(&[retyped()])];
        skips incomplete_list [listing(&[search()]), list().params(json!({"cursor": "9"})).gets(cacheable(json!({"tools": []})))];
    }
    toolset_flapping {
        fires back_and_forth [times(2, |_| changed(&[retyped()]))].also("toolset-changed");
        passes one_roll_back [changed(&[retyped()]), listing(&[search()])].also("toolset-changed");
        passes hours_apart [times(2, |_| steps![listing(&[search()]), pause(700.0), listing(&[retyped()])])].also("toolset-changed");
        passes announced [times(2, |_| steps![announcement(), legacy_listing(&[search()]), announcement(), legacy_listing(&[retyped()])])]
            .also("toolset-changed");
    }
    toolset_differs_from_pin {
        fires at_first_sight [paged(retyped())].set(pinned).says("retyped parameter");
        fires is_no_change_too [paged(search()), listing(&[search()])].set(pinned).says("removed");
        fires accepted_addition [listing(&[with_maximum(9), named("b")])].set(pinned_loosely).severity(Info);
        fires removal_is_never_accepted [listing(&[named("b")])].set(pinned_loosely);
        fires nor_is_a_doubtful_change [listing(&[with_maximum(5)])].set(pinned_loosely).says("may break callers");
        fires on_another_transports_path [listed_at("/sse")].set(pinned);
        fires anywhere_if_no_path_is_named [listed_at("/search/mcp")].set(pinned).set(|settings| settings.endpoint = "/".into());
        skips another_servers_list [listed_at("/search/mcp")].set(pinned);
        passes same [paged(search())].set(pinned);
        skips no_pin [listing(&[search()])];
    }
    tool_order_unstable {
        fires swapped [listing(&[search(), named("a")]), listing(&[named("a"), search()])];
        passes same [changed(&[search()])];
        skips legacy_era [legacy_listing(&[search(), named("a")]), legacy_listing(&[named("a"), search()])];
    }
}
