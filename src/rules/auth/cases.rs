use crate::{protocol::probing::INVALID_TOKEN, testing::scenario::*};

const ROOT: &str = "/.well-known/oauth-protected-resource";
const OWN: &str = "/.well-known/oauth-protected-resource/mcp";
const ORIGIN: &str = "https://mcp.example.test";

fn challenge(value: &str) -> Reply {
    status(401).header("www-authenticate", value)
}

fn proper() -> Reply {
    challenge(&format!("Bearer error=\"invalid_token\", resource_metadata=\"{ORIGIN}{OWN}\""))
}

fn fetch(path: &str) -> Request {
    get().at(path).header("accept", "*/*")
}

fn metadata(resource: &str) -> Value {
    json!({"resource": resource, "authorization_servers": [ORIGIN]})
}

fn authorization_server(version: &str, document: Value) -> Step {
    let request = fetch("/.well-known/oauth-authorization-server").header("mcp-protocol-version", version);
    steps![fetch(OWN).gets(metadata(PUBLIC_URL)), request.gets(document)].into()
}

fn expired(seconds_ago: i64) -> Request {
    call().bearer(&jwt(-seconds_ago))
}

fn invented() -> Request {
    call().bearer(INVALID_TOKEN).deliberate()
}

cases! {
    challenge_missing {
        fires bare [call().gets(status(401))];
        fires renamed [call().gets(status(401).header("x-amzn-remapped-www-authenticate", "Bearer"))].says("x-amzn-remapped-www-authenticate");
        passes present [call().gets(proper())];
        skips other_path [fetch("/admin").gets(status(401))];
    }
    resource_metadata_missing {
        fires realm_only [call().gets(challenge("Bearer realm=\"mcp\""))];
        fires in_2025_06_18 [fetch(OWN).gets(metadata(PUBLIC_URL)), post(hello("2025-06-18")).gets(challenge("Bearer"))].severity(Error);
        fires both_addresses_fail [fetch(OWN).gets(status(404)), fetch(ROOT).gets(status(404)), call().gets(challenge("Bearer"))].severity(Error);
        fires one_address_fails [fetch(OWN).gets(status(404)), call().gets(challenge("Bearer"))];
        passes in_a_second_challenge [call().gets(challenge("Basic realm=\"a\"").and_header("www-authenticate", "Bearer Resource_Metadata = \"https://a.test/m\""))];
        passes an_address_works [fetch(OWN).gets(status(404)), fetch(ROOT).gets(metadata(ORIGIN)), call().gets(challenge("Bearer"))];
        skips in_2025_03_26 [post(hello("2025-03-26")).gets(challenge("Bearer"))];
    }
    auth_metadata_invalid {
        fires no_authorization_server [fetch(OWN).gets(json!({"resource": PUBLIC_URL, "authorization_servers": []}))];
        fires no_resource [fetch(ROOT).gets(json!({"authorization_servers": [ORIGIN]}))].public();
        fires front_page [fetch(OWN).gets(page(200, "<html>"))].says("not a JSON object");
        fires where_the_challenge_said [call().gets(challenge("Bearer resource_metadata=\"https://mcp.example.test/prm\"")), fetch("/prm").gets(json!({}))];
        fires other_issuer [authorization_server("2025-06-18", json!({"issuer": "http://localhost:9000"}))].says("localhost:9000");
        fires no_pkce [authorization_server(LEGACY, json!({"issuer": ORIGIN}))].says("code_challenge_methods_supported");
        passes no_pkce_in_2025_06_18 [authorization_server("2025-06-18", json!({"issuer": ORIGIN}))];
        passes whole [authorization_server(MODERN, json!({"issuer": ORIGIN, "code_challenge_methods_supported": ["S256"]}))];
        skips not_published [fetch(OWN).gets(status(404)), fetch("/.well-known/openid-configuration").gets(status(404))];
    }
    resource_mismatch {
        fires internal_address [fetch(OWN).gets(metadata("http://backend.example.test:8000/mcp"))].public().says(PUBLIC_URL);
        fires plain_http [fetch(OWN).gets(metadata("http://mcp.example.test/mcp"))].public();
        fires origin_at_the_endpoints_address [fetch(OWN).gets(metadata(ORIGIN))].public();
        passes origin_at_the_root [fetch(ROOT).gets(metadata(ORIGIN))].public();
        passes other_spelling [fetch(OWN).gets(metadata("https://MCP.example.test:443/mcp/"))].public();
        skips neighbour [fetch(&format!("{ROOT}/other")).gets(metadata(&format!("{ORIGIN}/other")))].public();
        skips no_public_url [fetch(OWN).gets(metadata("http://backend.example.test/mcp"))];
    }
    bad_token_not_401 {
        fires served [expired(301).gets(found())].hides(&jwt(-301));
        fires crash [expired(900).gets(status(500))];
        fires bad_request [expired(900).gets(reply(json!({"error": "invalid_token"})).status(400))];
        fires bare_bad_request [expired(900).gets(status(400))];
        fires invented_served [call().gets(proper()), invented().gets(found())];
        passes challenged [expired(900).gets(proper())];
        skips clock_skew [expired(290).gets(found())];
        skips open_server [invented().gets(found())];
        skips refused_for_another_reason [expired(900).gets(status(403)), expired(900).gets(refusal(400, -32000, "Missing session ID"))];
        skips metadata_request [fetch(OWN).bearer(&jwt(-900)).gets(metadata(PUBLIC_URL))];
    }
}
