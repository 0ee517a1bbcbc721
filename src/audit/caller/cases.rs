//! Who counts as the same caller, shown by what the rules and the log make of it.

use http::Method;

use crate::{audit::Settings, testing::scenario::*};

const OTHER_TOKEN: &str = "Qm7xT2vLp9RkZ4wHc8NbY5sJd3FgU6aE";
const THIRD_TOKEN: &str = "Hs3kW8qNz5XcB2mVt7LrD4yPj9GfA6uT";

fn token(change: Value) -> String {
    jwt_with(with(json!({"iss": "https://id.example.test", "sub": "u1", "client_id": "c1", "scope": "a b"}), change))
}

fn old_list(request: Request) -> Step {
    request.gets(cacheable(json!({"tools": [search()]})))
}

fn new_list(request: Request) -> Step {
    request.gets(cacheable(json!({"tools": [search(), named("lend")]})))
}

/// The list is another with the second token.
fn lists(first: &str, second: &str) -> Step {
    steps![old_list(list().bearer(first)), new_list(list().bearer(second))].into()
}

fn token_request(form: &str, reply: impl Into<Reply>) -> Step {
    http(Method::POST, form).at("/token").header("content-type", "application/x-www-form-urlencoded").gets(reply)
}

fn issued(form: &str, access_token: &str, more: Value) -> Step {
    token_request(form, with(json!({"access_token": access_token, "token_type": "Bearer"}), more))
}

fn signed_in() -> Step {
    issued("grant_type=authorization_code&code=c0de", TOKEN, json!({"refresh_token": "r1", "scope": "a"}))
}

fn session(id: &str, token: &str) -> Step {
    let opened = post(hello(LEGACY)).bearer(token).gets(reply(welcome(LEGACY)).header("mcp-session-id", id));
    steps![opened, legacy(initialized()).header("mcp-session-id", id).bearer(token).gets(status(202))].into()
}

fn session_list(id: &str, token: &str, tools: &[Value]) -> Step {
    let list = legacy(request("tools/list", json!({}))).header("mcp-session-id", id).bearer(token);
    steps![session(id, token), list.gets(result(json!({"tools": tools})))].into()
}

fn by_user_header(settings: &mut Settings) {
    settings.caller_header = Some("x-user".parse().unwrap());
}

fn logged(line: &'static str) -> Step {
    act(move |player| player.engine.server_log_line("app.log", line, player.now))
}

fn refused() -> Reply {
    status(401).header(
        "www-authenticate",
        r#"Bearer resource_metadata="https://mcp.example.test/.well-known/oauth-protected-resource""#,
    )
}

/// A legacy message to a server that keeps no sessions.
fn stateless(message: Value) -> Request {
    post(message).header("mcp-protocol-version", LEGACY).bearer(TOKEN)
}

fn stateless_call() -> Request {
    stateless(request("tools/call", searching()))
}

fn cancel() -> Step {
    stateless(cancelled()).gets(status(202))
}

fn fails() -> Value {
    result(with(text("No such file"), json!({"isError": true})))
}

cases! {
    toolset_changed {
        fires renewed_jwt [lists(&token(json!({"jti": 1})), &token(json!({"jti": 2, "scope": "b a"})))];
        fires overnight [old_list(list().bearer(&token(json!({"jti": 1})))), pause(50_000.0), new_list(list().bearer(&token(json!({"jti": 2}))))];
        skips other_subject [lists(&token(json!({})), &token(json!({"sub": "u2"})))];
        skips other_issuer [lists(&token(json!({})), &token(json!({"iss": "https://id.other.test"})))];
        skips other_client [lists(&token(json!({})), &token(json!({"client_id": "c2"})))];
        skips other_tenant [lists(&token(json!({"tid": "a"})), &token(json!({"tid": "b"})))];
        skips wider_scope [lists(&token(json!({})), &token(json!({"scope": "a b c"})))];
        skips other_roles [lists(&token(json!({})), &token(json!({"roles": ["admin"]})))];
        skips jwts_of_nobody [lists(&jwt_with(json!({"jti": 1})), &jwt_with(json!({"jti": 2})))];
        skips unlinked_tokens [lists(TOKEN, OTHER_TOKEN)];
        fires refreshed_twice [signed_in(), old_list(list().bearer(TOKEN)),
            issued("grant_type=refresh_token&refresh_token=r1", OTHER_TOKEN, json!({"refresh_token": "r2"})),
            issued("grant_type=refresh_token&refresh_token=r2", THIRD_TOKEN, json!({"scope": "a"})), new_list(list().bearer(THIRD_TOKEN))];
        skips refreshed_with_less [signed_in(), issued("grant_type=refresh_token&refresh_token=r1&scope=b", OTHER_TOKEN, json!({})), lists(TOKEN, OTHER_TOKEN)];
        skips two_sign_ins [signed_in(), issued("grant_type=authorization_code&code=c0d3", OTHER_TOKEN, json!({"scope": "a"})), lists(TOKEN, OTHER_TOKEN)];
        fires client_credentials [times(2, |n| issued("grant_type=client_credentials&client_id=c1", [TOKEN, OTHER_TOKEN][n as usize], json!({}))), lists(TOKEN, OTHER_TOKEN)];
        fires linked_by_a_session [session_list(SESSION, TOKEN, &[search()]), legacy(ping()).bearer(OTHER_TOKEN).gets(pong()),
            session_list("0b7d3a90-51c4-4f6e-a2d8", OTHER_TOKEN, &[])];
        skips stepped_up_in_a_session [session_list(SESSION, TOKEN, &[search()]), legacy_call().bearer(TOKEN).gets(refused().status(403)),
            legacy(ping()).bearer(OTHER_TOKEN).gets(pong()), session_list("0b7d3a90-51c4-4f6e-a2d8", OTHER_TOKEN, &[])].also("nothing-offered");
        fires named_by_a_header [old_list(list().bearer(TOKEN).header("x-user", "7")), new_list(list().bearer(OTHER_TOKEN).header("x-user", "7"))].set(by_user_header);
        skips told_apart_by_a_header [old_list(list().bearer(TOKEN).header("x-user", "7")), new_list(list().bearer(TOKEN).header("x-user", "8"))].set(by_user_header);
    }
    invalid_arguments_accepted {
        fires renewed_jwt [old_list(list().bearer(&token(json!({"jti": 1})))), call_with(json!({})).bearer(&token(json!({"jti": 2}))).gets(found())];
    }
    burst_collapse {
        skips forged_tokens_are_not_their_victim [times(20, |n| call().id(n).bearer(&token(json!({}))).gets(with_id(found(), n))),
            times(20, |n| call().bearer(&token(json!({"jti": n}))).gets(refused()))].also("client-stuck");
    }
    token_in_server_log {
        passes refused_word [call().bearer(TOKEN).gets(found()), call().bearer("get_order").gets(refused()), logged("called get_order")];
        fires refused_key [call().bearer(TOKEN).gets(refused()), logged("refused Vw4nK8rTz2QbX6mHs9LcY3dPf7GjA5uE")];
        fires accepted_word [call().bearer("open_sesame").gets(found()), logged("got open_sesame")].hides("open_sesame");
        passes word_in_a_preflight [call().bearer(TOKEN).gets(found()), http(Method::OPTIONS, "").bearer("get_order").gets(status(204)), logged("called get_order")];
    }
    retry_loop {
        skips five_sessions [times(5, |n| legacy_call().bearer(TOKEN).header("mcp-session-id", &format!("{SESSION}{n}")).id(n).gets(with_id(fails(), n)))];
        skips five_stateless_agents [times(5, |_| stateless_call().id(2).gets(with_id(fails(), 2)))];
        fires one_stateless_agent [times(5, |n| stateless_call().id(n).gets(with_id(fails(), n)))];
    }
    retry_after_ignored {
        skips another_session [legacy_call().bearer(TOKEN).gets(status(429).header("retry-after", "30")),
            times(5, |_| legacy_call().bearer(TOKEN).header("mcp-session-id", "0b7d3a90-51c4-4f6e-a2d8").gets(done()))];
    }
    client_gave_up {
        fires only_one_can_be_meant [stateless_call().gets(stream![cancel(), pause(1.0), done()])].says("still answered");
        passes two_can_be_meant [stateless_call().gets(stream![stateless_call().gets(stream![cancel(), done()]), done()])];
        skips one_of_two_is_dropped [stateless_call().gets(stream![stateless_call().gets(stream![cancel()])])];
        passes another_program [stateless_call().header("user-agent", "node").gets(stream![cancel(), done()])];
    }
}

/// The `client` of the last line in the log.
fn client_after(steps: Vec<Step>) -> Option<String> {
    let mut player = all()[0].player();
    player.play_all(&steps);
    player.log().last().unwrap().client.as_ref().map(ToString::to_string)
}

fn introduced(name: &str, version: &str, user_agent: &str) -> Step {
    let client = json!({"clientInfo": {"name": name, "version": version}});
    stateless(hello(LEGACY)).params(client).header("user-agent", user_agent).gets(welcome(LEGACY))
}

fn crashed(request: Request, user_agent: &str) -> Step {
    request.header("user-agent", user_agent).gets(status(500))
}

#[test]
fn a_client_without_a_session_keeps_its_name_unless_that_would_be_a_guess() {
    let (acme, later) = (introduced("acme", "1.0", "node"), crashed(stateless_call(), "node"));
    let name = |others: Step| client_after(steps![acme.clone(), others, later.clone()]).unwrap();
    assert_eq!(name(acme.clone()), "acme 1.0");
    assert_eq!(name(introduced("other", "1.0", "python-httpx")), "acme 1.0");
    assert_eq!(name(introduced("acme", "2.0", "node")), "acme");
    assert_eq!(name(introduced("other", "1.0", "node")), "node");

    let stranger = crashed(stateless_call().bearer(OTHER_TOKEN), "node");
    assert_eq!(client_after(steps![acme, stranger]).unwrap(), "node");
}

#[test]
fn a_trial_connection_takes_no_name_away() {
    let connect = steps![introduced("mcp-remote-fallback-test", "0.0.0", "node"), introduced("acme", "1.0", "node")];
    let steps = steps![connect.clone(), connect, crashed(stateless_call(), "node")];
    assert_eq!(client_after(steps).unwrap(), "acme 1.0");
}

#[test]
fn a_user_agent_that_spells_the_name_gives_the_same_name() {
    let elsewhere = crashed(get().bearer(OTHER_TOKEN), "support-bot/0.9.3");
    let steps = steps![introduced("support-bot", "0.9.3", "support-bot/0.9.3"), elsewhere];
    assert_eq!(client_after(steps).unwrap(), "support-bot 0.9.3");
}

#[test]
fn a_refused_word_hides_no_name_of_another_caller() {
    let mut player = all()[0].player();
    let order = modern("tools/call", json!({"name": "get_order"})).bearer(TOKEN);
    player.play(&call().bearer("get_order").gets(refused()));
    player.play(&order.gets(status(500)));
    assert_eq!(player.log().last().unwrap().tool.as_deref(), Some("get_order"));
}

#[test]
fn after_a_renewal_only_the_latest_fingerprint_is_shown() {
    let mut player = all()[0].player();
    player.play(&lists(&token(json!({"jti": 1})), &token(json!({"jti": 2}))));
    let (report, metrics) = (player.output.report(player.now), player.output.metrics(player.now));
    let latest = report.toolsets.iter().find(|list| list.tool_count == 2).unwrap();
    let shown: Vec<_> = metrics.lines().filter(|line| line.starts_with("mcp_lookout_toolset_info")).collect();
    assert!(matches!(shown[..], [line] if line.contains(&*latest.fingerprint)), "{shown:?}");
    assert_eq!(report.checks.iter().find_map(|check| check.fingerprint.as_ref()), Some(&latest.fingerprint));
}

#[test]
fn each_table_has_the_bytes_for_as_many_callers_as_it_promises() {
    let mut player = all()[0].player();
    for number in 0..200 {
        let (id, token) = (format!("{SESSION}{number}"), format!("{number}{TOKEN}{number}"));
        let call = legacy_call().tracked().header("mcp-session-id", &id).bearer(&token);
        player.play(&session_list(&id, &token, &[search()]));
        player.play(&call.gets(stream![progress(1), done()]));
    }
    let per_caller = player.engine.memory.expire(player.now).into_iter().filter(|table| table.entries >= 200);
    let mut names = Vec::new();
    for table in per_caller {
        let when_full = table.bytes * table.caps.entries / table.entries;
        assert!(when_full <= table.caps.bytes, "{} needs {} KiB", table.caps.name, when_full >> 10);
        names.push(table.caps.name);
    }
    assert_eq!(names, ["callers", "names", "credentials", "sessions", "dialogs", "handshakes", "views", "histories"]);
}
