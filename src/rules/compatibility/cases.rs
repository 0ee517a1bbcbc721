use crate::{
    audit::{Settings, profiles::Profiles},
    testing::scenario::*,
};

pub const CLAUDE_CODE: &str = "claude-code";
pub const GEMINI_CLI: &str = "gemini-cli-mcp-client";

pub fn by(name: &str, request: Request) -> Request {
    request.meta("clientInfo", json!({"name": name, "version": "9.0.0"}))
}

pub fn lists(name: &str, tools: &[Value]) -> Step {
    by(name, list()).gets(cacheable(json!({"tools": tools})))
}

pub fn naming(clients: &'static [&'static str]) -> impl FnOnce(&mut Settings) {
    |settings| settings.clients = clients.iter().map(|name| (*name).into()).collect()
}

pub fn bracketed() -> Value {
    taking(json!({"filter[name]": {"type": "string"}}))
}

pub fn long_text(length: usize) -> Value {
    complete(text(&"word ".repeat(length / 5)))
}

fn schema(change: Value) -> Step {
    listing(&[tool(json!({"inputSchema": change}))])
}

fn parameter(schema: Value) -> Step {
    listing(&[taking(json!({"extra": schema}))])
}

fn returning(schema: Value) -> Value {
    tool(json!({"outputSchema": {"type": "object", "properties": {"value": schema}}}))
}

fn many(count: usize) -> Vec<Value> {
    (0..count).map(|number| named(&format!("scene_{number}"))).collect()
}

fn first_page(request: Request) -> Step {
    request.gets(cacheable(json!({"tools": [search()], "nextCursor": "2"})))
}

fn in_version(version: &str) -> Request {
    list().meta("clientInfo", json!({"name": CLAUDE_CODE, "version": version}))
}

fn roomy() -> Value {
    tool(json!({"_meta": {"anthropic/maxResultSizeChars": 90_000}}))
}

fn beside(words: &str, structured: Value) -> Value {
    complete(with(text(words), json!({"structuredContent": structured})))
}

fn audio() -> Value {
    complete(json!({"content": [{"type": "audio", "mimeType": "audio/wav", "data": "UklGRiYAAABXQVZF"}]}))
}

fn answered_after(request: Request, seconds: f64) -> Step {
    request.gets(reply(found()).after(pause(seconds)))
}

fn left_after(request: Request, seconds: f64) -> Step {
    request.gets(nothing(steps![pause(seconds), hang_up()]))
}

fn registering(more: Value) -> Step {
    let issuer = "https://mcp.example.test";
    let document = json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    });
    get().at("/.well-known/oauth-authorization-server").header("accept", "application/json").gets(with(document, more))
}

cases! {
    client_limit_on_tools {
        fires this_client [lists(CLAUDE_CODE, &[bracketed()])].also("tool-schema-unportable")
            .says("Claude Code drops tool \"search\", because its inputSchema has the property \"filter[name]\"").says("measured");
        fires behind_mcp_remote [lists("claude-code (via mcp-remote 0.1.0)", &[bracketed()])].also("tool-schema-unportable");
        fires by_its_user_agent [list().header("user-agent", "claude-code/2.1.358 (cli)").gets(cacheable(json!({"tools": [bracketed()]})))].also("tool-schema-unportable");
        fires named_and_absent [parameter(json!({"type": "array"}))].set(naming(&["openai-api"])).also("tool-schema-unportable").says("The OpenAI API refuses").says("`items`");
        fires seen_earlier [by(CLAUDE_CODE, discover()).gets(discovered(json!({"tools": {}}))), listing(&[bracketed()])].also("tool-schema-unportable");
        fires each_fault_of_a_tool [lists(CLAUDE_CODE, &[with(bracketed(), json!({"description": "word ".repeat(900)}))])].count(2).also("tool-schema-unportable").severity(Warning);
        fires on_every_listing [times(2, |_| lists(CLAUDE_CODE, &[bracketed()]))].count(2).also("tool-schema-unportable");
        fires only_cut [lists(GEMINI_CLI, &[named(&"a".repeat(58))])].severity(Warning).also("tool-schema-unportable").says("mcp_SERVER_");
        fires page_that_is_never_read [first_page(by(GEMINI_CLI, list()))].also("tool-schema-unportable").says("only the first page");
        fires old_version [first_page(in_version("2.1.99"))].also("tool-schema-unportable");
        fires instructions [by(CLAUDE_CODE, discover()).gets(with(discovered(json!({})), json!({"result": {"instructions": "word ".repeat(900)}})))].severity(Warning);
        fires strict_mode [listing(&[search()])].set(naming(&["openai-api-strict"])).says("additionalProperties");
        fires secret_in_a_name [lists(CLAUDE_CODE, &[taking(json!({format!("a {CLOUD_KEY}"): {"type": "string"}}))])].also("tool-schema-unportable").also("secret-in-response");
        passes another_client [listing(&[bracketed()])].also("tool-schema-unportable");
        passes a_similar_name [lists("claude-code-helper", &[bracketed()])].also("tool-schema-unportable");
        passes name_that_may_fit [lists(GEMINI_CLI, &[named(&"a".repeat(57))])].also("tool-schema-unportable");
        passes doubtful_limit [lists("claude-ai", &[bracketed()])].also("tool-schema-unportable");
        passes list_of_its_own [by(CLAUDE_CODE, list()).bearer(TOKEN).gets(cacheable(json!({"tools": [search()]}))), listing(&[bracketed()])].also("tool-schema-unportable");
        passes seen_long_ago [by(CLAUDE_CODE, discover()).gets(discovered(json!({"tools": {}}))), pause(90_000.0), listing(&[bracketed()])].also("tool-schema-unportable");
        skips fixed_in_this_version [first_page(in_version("2.1.144"))];
    }
    tool_schema_unportable {
        fires array_without_items [parameter(json!({"anyOf": [{"type": ["array", "null"]}]}))].says("/properties/extra/anyOf/0").says("VS Code");
        fires union_at_the_top [schema(json!({"oneOf": [{}]}))].says("The Anthropic API refuses");
        fires remote_reference [parameter(json!({"$ref": "https://example.test/book.json"}))];
        fires dot [listing(&[named("books.search")])];
        fires long_name [listing(&[named(&"a".repeat(65))])];
        fires name_that_may_not_fit [listing(&[named(&"a".repeat(50))])].says("possibly").says("leaves 8 for the server's name");
        fires no_properties [listing(&[json!({"name": "ping", "description": "Answers.", "inputSchema": {"type": "object"}})])].says("OpenAI").says("\"properties\": {}");
        fires every_fault_of_a_tool [listing(&[with(bracketed(), json!({"name": "books.search"}))])].says("filter[name]").says("its name does not match");
        fires many_tools [listing(&many(147))].says("147 tools");
        fires pattern_for_python [listing(&[returning(json!({"pattern": r"^\p{L}+$"}))])].says("Python refuses \\p");
        fires pattern_for_javascript [listing(&[returning(json!({"pattern": r"^(?P<y>\d+)$"}))])].says("JavaScript refuses (?P");
        fires recursion [parameter(json!({"$ref": "#"}))].says("recursion");
        fires once [times(3, |_| listing(&[named("books.search")]))];
        fires for_few_tools [listing(&Vec::from_iter((0..50).map(|number| named(&format!("books.{number}")))))].count(20);
        fires own_length [listing(&[named(&"a".repeat(31))])].tuned("length = 30").says("over 30");
        passes own_length_in_place_of_theirs [listing(&[named(&"a".repeat(70))])].tuned("length = 80");
        passes nested_union [parameter(json!({"oneOf": [{"type": "array", "items": {}}], "default": {"type": "array"}}))];
        passes our_advice [listing(&[json!({"name": "ping", "description": "Answers.", "inputSchema": {"type": "object", "properties": {}, "additionalProperties": false}})])];
        passes minor_limit [parameter(json!({"type": "string", "enum": ["a", "b"]}))];
        passes property_named_like_a_keyword [listing(&[taking(json!({"nullable": {"type": "boolean"}, "items": {"type": "string"}}))])];
        passes illegal_name [listing(&[named("search all")])].also("tool-name-invalid");
    }
    client_limit_on_result {
        fires this_client [by(GEMINI_CLI, call()).gets(long_text(45_000))].says("Gemini CLI cuts the result of tool \"search\"").says("40000");
        fires call_that_fails [call().gets(audio())].set(naming(&["langchain"])).severity(Error).also("result-unportable");
        fires error_text [by(CLAUDE_CODE, call()).gets(failed(&"word ".repeat(2400)))].says("middle");
        fires text_that_is_dropped [by(CLAUDE_CODE, call()).gets(beside(&"A row of the table. ".repeat(30), json!({"rows": 30})))].also("result-unportable");
        fires limit_not_raised [lists(CLAUDE_CODE, &[search()]), by(CLAUDE_CODE, call()).gets(long_text(60_000))].also("result-unportable").says("maxResultSizeChars");
        passes limit_raised [lists(CLAUDE_CODE, &[roomy()]), by(CLAUDE_CODE, call()).gets(long_text(60_000))].also("result-unportable");
        passes limit_that_may_be_raised [by(CLAUDE_CODE, call()).gets(long_text(60_000))].also("result-unportable");
        passes at_the_limit [by(GEMINI_CLI, call()).gets(long_text(40_000))];
        passes characters_and_not_bytes [by(GEMINI_CLI, call()).gets(complete(text(&"書".repeat(20_000))))];
        passes short_summary [by(CLAUDE_CODE, call()).gets(beside("Found 30 rows.", json!({"rows": 30})))];
        passes indented_copy [by(CLAUDE_CODE, call()).gets(beside(&format!("{{{}\"rows\": 30}}", " ".repeat(900)), json!({"rows": 30})))];
        skips failed_request [by(GEMINI_CLI, call()).gets(error(-32602, "No such shelf"))];
    }
    result_unportable {
        fires once [times(3, |_| call().gets(long_text(45_000)))].says("Gemini CLI");
        fires kind_of_content [call().gets(audio())].says("LangChain throws");
        passes plain [call().gets(found())];
    }
    client_limit_on_time {
        fires named_client [answered_after(call(), 6.0)].set(naming(&["openai-agents"])).says("it waits 5 s");
        fires other_clients_once [times(2, |_| answered_after(call(), 6.0))].severity(Info);
        skips waited_longer [answered_after(by("Cline", call()), 70.0)].set(only("cline")).also("request-stalled");
        skips left_at_another_time [left_after(by("Cline", call()), 90.0)].set(only("cline")).also("client-gave-up").also("request-stalled");
        fires this_client_left [left_after(by("Cline", call()), 59.9)].set(only("cline")).also("client-gave-up").says("Cline gives up on tool");
        skips quick [answered_after(call(), 4.5)].set(naming(&["openai-agents"]));
    }
    client_limit_on_sign_in {
        fires documents_need_a_secret [registering(json!({"client_id_metadata_document_supported": true}))].set(naming(&["claude-ai", "gemini-cli"])).count(2).severity(Info);
        fires named_client [registering(json!({"client_id_metadata_document_supported": true}))].set(only("claude-ai")).says("\"none\"");
        passes dynamic [registering(json!({"registration_endpoint": "https://mcp.example.test/register"}))].set(naming(&["claude-ai"]));
        passes public_documents [registering(json!({"client_id_metadata_document_supported": true, "token_endpoint_auth_methods_supported": ["none"]}))].set(only("claude-ai"));
    }
}

/// Names this client, and forgets all others.
fn only(name: &'static str) -> impl FnOnce(&mut Settings) {
    move |settings| {
        settings.profiles = Profiles::new(&Default::default()).unwrap().only(name).into();
        settings.clients = vec![name.into()];
    }
}
