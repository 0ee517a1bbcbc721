use base64::prelude::*;

use crate::{audit::Settings, testing::scenario::*};

const SLASHED: &str = "h3Tq/8Wz+Lm5Kc2Vx7Nb";

fn at(query: &str) -> Request {
    call().at(&format!("/mcp?{query}"))
}

fn says(words: &str) -> Step {
    call().gets(complete(text(words)))
}

/// Every character of `secret` in the message is written as an escape.
fn escaped(message: Value, secret: &str) -> String {
    message.to_string().replace(secret, &secret.bytes().map(|byte| format!("\\u{byte:04x}")).collect::<String>())
}

fn logged(line: &str) -> Step {
    let line = line.to_owned();
    act(move |player| player.engine.server_log_line("app.log", &line, player.now))
}

fn own_header(settings: &mut Settings) {
    settings.credential_headers = vec!["x-library-key".parse().unwrap()];
}

fn own_pattern(settings: &mut Settings) {
    settings.secret_patterns = vec![r"lib-\d{8}".parse().unwrap()];
}

fn elicited(params: Value) -> Step {
    let able = call().meta("clientCapabilities", json!({"elicitation": {"form": {}, "url": {}}}));
    able.gets(input_required(json!({"method": "elicitation/create", "params": params})))
}

fn form(message: &str, fields: Value) -> Value {
    json!({"message": message, "requestedSchema": {"type": "object", "properties": fields}})
}

fn field(name: &str, more: Value) -> Step {
    elicited(form("Fill this in", json!({name: with(json!({"type": "string"}), more)})))
}

fn question(message: &str) -> Step {
    elicited(form(message, json!({"value": {"type": "string"}})))
}

fn visit(query: &str) -> Value {
    json!({"mode": "url", "message": "Sign in", "elicitationId": "e", "url": format!("https://a.test/?{query}")})
}

cases! {
    token_in_url {
        fires access_token [at(&format!("access_token={TOKEN}")).gets(found())];
        fires short_api_key [at("a=1&Api-Key=k3y9z").gets(found())].hides("k3y9z");
        fires own_credential [at("x=h3Tq%2F8Wz%2BLm5Kc2Vx7Nb").bearer(SLASHED).gets(found())].hides("Lm5Kc2Vx7Nb");
        fires recognisable [at(&format!("x={CLOUD_KEY}")).gets(found())];
        fires on_http_sse [get().at(&format!("/sse?api_key={TOKEN}")).gets(stream!["event: endpoint\ndata: /messages?sessionId=5d1f\n\n"])]
            .also("deprecated-transport");
        passes other_parameters [at("page_token=CiAKGjBpNDd2Nmp2&auth=oauth&max_tokens=64&api_key=").gets(found())];
        passes session_of_http_sse [posted(ping())];
    }
    token_echoed {
        fires in_a_tool_error [call().bearer(TOKEN).gets(failed(&format!("backend refused {TOKEN}")))].says("/result/content/0/text");
        fires in_a_header [call().bearer(TOKEN).gets(reply(found()).header("x-debug", &format!("auth={TOKEN}")))].says("x-debug");
        fires in_a_log_message [legacy_call().header("x-api-key", TOKEN).gets(stream![log(TOKEN), done()])];
        fires as_escapes [call().bearer(TOKEN).gets(reply(escaped(failed(TOKEN), TOKEN)))];
        fires in_nested_json [call().bearer(SLASHED).gets(failed(&format!("{{\"t\":\"{}\"}}", SLASHED.replace('/', "\\/"))))].hides("8Wz+Lm5Kc2Vx7Nb");
        fires operators_header [call().header("x-library-key", TOKEN).gets(failed(TOKEN))].set(own_header);
        fires is_no_other_secret_too [call().bearer(&jwt(900)).gets(failed(&jwt(900)))].hides(&jwt(900));
        passes masked [call().bearer(TOKEN).gets(failed(&format!("backend refused {}…", &TOKEN[..6])))];
        skips common_word [call().bearer("books").gets(found())];
    }
    secret_in_arguments {
        fires cloud_key [call_with(json!({"query": {"env": [CLOUD_KEY]}})).gets(found())].says("/params/arguments/query/env/0");
        fires own_credential [call_with(json!({"query": TOKEN})).bearer(TOKEN).gets(found())].says("own credential");
        fires url_with_a_password [call_with(json!({"query": "postgres://app:Zk82hQx1@db.internal/x"})).gets(found())].hides("Zk82hQx1");
        fires encoded_header [call().header("mcp-param-key", &format!("=?base64?{}?=", BASE64_STANDARD.encode(CLOUD_KEY))).gets(found())];
        fires operators_pattern [call_with(json!({"query": "lib-48213907"})).gets(found())].set(own_pattern).hides("48213907");
        fires on_stdio [stdio![writes(call_with(json!({"query": CLOUD_KEY})).message()), found()]];
        passes random_looking [call_with(json!({"page_token": "CiAKGjBpNDd2Nmp2", "commit": "11f6ad8ec52a2984abaafd7c3b516503785c2072"})).gets(found())];
        passes request_state [call().params(json!({"requestState": jwt(900)})).gets(found())];
    }
    secret_in_response {
        fires cloud_key [says(&format!("AWS_ACCESS_KEY_ID={CLOUD_KEY}"))].says("AWS");
        fires after_a_nested_line_feed [says(&json!({"env": format!("a\n{CLOUD_KEY}")}).to_string())];
        fires as_escapes [call().gets(reply(escaped(failed(CLOUD_KEY), CLOUD_KEY)))];
        fires forge_token [says(&format!("ghp_{TOKEN}a1b2"))].says("GitHub");
        fires private_key [says(&format!("-----BEGIN {0} KEY-----\n{TOKEN}\n-----END {0} KEY-----", "PRIVATE"))];
        fires anothers_jwt [says(&jwt(900))].hides(&jwt(900));
        fires in_a_definition [times(2, |_| listing(&[tool(json!({"description": format!("Uses {CLOUD_KEY}.")}))]))].count(2);
        passes hashes_and_words [says("2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881 0b7d3a90-51c4-4f6e-a2d8-96e1c47b05f3 risk-assessment-for-the-third-quarter-of-2026")];
        passes placeholders [says("AKIAIOSFODNN7EXAMPLE postgres://user:password@localhost/db sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx")];
        passes cursor [list().gets(cacheable(json!({"tools": [], "nextCursor": jwt(900)})))];
        passes media [call().gets(complete(json!({"content": [{"type": "image", "mimeType": "image/png", "data": format!("/{CLOUD_KEY}/AA")}]})))];
    }
    token_in_server_log {
        fires plain [call().bearer(TOKEN).gets(found()), logged(&format!("auth=Bearer {TOKEN};"))].says("app.log");
        fires percent_encoded [call().bearer(SLASHED).gets(found()), logged("GET /?t=h3Tq%2F8Wz%2BLm5Kc2Vx7Nb")].hides("Lm5Kc2Vx7Nb");
        passes masked [call().bearer(TOKEN).gets(found()), logged(&format!("auth=…{}", &TOKEN[20..]))];
        skips no_credential_seen [logged("started")];
    }
    elicitation_exposes_secret {
        fires password [field("dbPassword", json!({}))].says("/result/inputRequests/q/params/requestedSchema/properties/dbPassword");
        fires by_title [field("a", json!({"title": "OpenAI API key"}))];
        fires by_description [field("token", json!({"description": "Paste your personal access token here"}))];
        fires card [field("card_number", json!({}))];
        fires by_question [question("Please enter your GitHub token:")];
        fires legacy_request [legacy_call().gets(stream![with(ask(), json!({"params": form("Sign in", json!({"password": {"type": "string"}}))})), done()])]
            .says("/params/requestedSchema/properties/password");
        fires in_an_address [elicited(visit(&format!("access_token={TOKEN}")))].says("/params/url");
        fires in_a_legacy_error [legacy_call().gets(with(error(-32042, "Sign in"), json!({"error": {"data": {"elicitations": [visit(&format!("api_key={TOKEN}"))]}}})))]
            .says("/error/data/elicitations/0/url");
        passes about_a_secret [field("password_hint", json!({})), field("api_key_name", json!({})), field("token", json!({"title": "Token symbol"}))];
        passes not_free_text [field("reset_password", json!({"type": "boolean"})), field("api_key", json!({"enum": ["test", "live"]}))];
        passes mere_mention [question("Enter the name of your API key"), question("Enter the API key name"), question("Your name? Never enter your password here.")];
        passes reference_in_an_address [elicited(visit(&format!("elicitation={SESSION}&token={SESSION}")))];
    }
}
