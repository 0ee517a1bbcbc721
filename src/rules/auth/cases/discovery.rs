use super::steps::*;
use crate::{audit::rule::Severity::Info, testing::scenario::*};

fn server(change: Value) -> Step {
    discovered_as(server_metadata(change))
}

fn without_pkce(version: &str) -> Step {
    let document = server_metadata(json!({"code_challenge_methods_supported": null}));
    steps![resource_found(), fetch(SERVER).header("mcp-protocol-version", version).gets(document)].into()
}

fn openid() -> Value {
    let more = json!({"jwks_uri": format!("{ORIGIN}/keys"), "subject_types_supported": ["public"], "id_token_signing_alg_values_supported": ["RS256"]});
    server_metadata(more)
}

fn pointing_at(address: &str) -> Step {
    call().gets(challenge(&format!("Bearer resource_metadata=\"{address}\"")))
}

fn naming(issuer: &str) -> Step {
    fetch(OWN).gets(json!({"resource": PUBLIC_URL, "authorization_servers": [issuer]}))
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
        skips basic_authentication [post(hello("2025-06-18")).gets(challenge("Basic realm=\"tools\""))];
    }
    auth_metadata_unavailable {
        fires named_is_missing [challenged(), fetch(OWN).gets(page(404, "Not found")), fetch(ROOT).gets(status(404))].public().says("404");
        fires named_is_guarded [challenged(), fetch(OWN).gets(proper())].says("401");
        fires named_elsewhere_on_the_origin [pointing_at("https://mcp.example.test/prm"), fetch("/prm").gets(status(503))].says("/prm");
        fires relative_address [pointing_at(OWN)].severity(Warning).says("absolute");
        fires internal_address [pointing_at("http://localhost:8000/prm")].public().says("localhost:8000");
        fires clear_text_address [pointing_at("http://mcp.example.test/prm")].public().severity(Warning);
        fires both_guarded [call().gets(challenge("Bearer")), fetch(OWN).gets(status(403)), fetch(ROOT).gets(status(403))].also("resource-metadata-missing");
        fires server_crashes [resource_found(), fetch(SERVER).gets(status(500))].says("500");
        fires server_has_none [resource_found(), fetch(SERVER).gets(status(404)), fetch(OPENID).gets(status(404)), pause(20.0)];
        fires client_stops_at_the_first [resource_found(), fetch(SERVER).gets(status(401)), pause(11.0)].says("401");
        fires the_working_address_breaks [found_all(), fetch(SERVER).gets(status(403)), fetch(OPENID).gets(status(403))];
        passes second_address_works [resource_found(), times(4, |_| steps![fetch(SERVER).gets(status(404)), fetch(OPENID).gets(openid())]), pause(20.0)];
        passes root_works [fetch(OWN).gets(status(404)), fetch(ROOT).gets(metadata(ORIGIN)), call().gets(challenge("Bearer"))];
        passes spare_address_is_guarded [resource_found(), fetch(ROOT).gets(status(401))];
        skips named_on_another_host [pointing_at(&format!("https://id.example.test{OWN}")), fetch(OWN).gets(status(404))].public();
        skips open_server [fetch(OWN).gets(status(404)), fetch(ROOT).gets(status(500)), fetch(SERVER).gets(status(404)), pause(20.0)];
    }
    auth_metadata_invalid {
        fires no_authorization_server [fetch(OWN).gets(json!({"resource": PUBLIC_URL, "authorization_servers": []}))];
        fires no_resource [fetch(ROOT).gets(json!({"authorization_servers": [ORIGIN]}))].public();
        fires front_page [fetch(OWN).gets(page(200, "<html>"))].says("not a JSON object");
        fires where_the_challenge_said [pointing_at("https://mcp.example.test/prm"), fetch("/prm").gets(json!({}))];
        fires challenge_names_the_wrong_document [pointing_at(&format!("{ORIGIN}{SERVER}")), fetch(SERVER).gets(server_metadata(json!({})))].says("has no resource");
        fires null_member [fetch(OWN).gets(with_null(metadata(PUBLIC_URL), "scopes_supported"))].severity(Warning).says("TypeScript");
        fires clear_text_server [naming("http://id.example.test")].says("clear-text");
        fires other_issuer [server(json!({"issuer": "https://id.example.test"}))].says("id.example.test");
        fires issuer_with_a_slash [server(json!({"issuer": format!("{ORIGIN}/")}))].says("both SDK");
        fires issuer_without_its_slash [naming(&format!("{ORIGIN}/")), fetch(SERVER).gets(server_metadata(json!({})))].severity(Warning).says("Python");
        fires no_pkce [without_pkce(LEGACY)].says("code_challenge_methods_supported");
        fires plain_pkce [server(json!({"code_challenge_methods_supported": ["plain"]}))].says("S256");
        fires no_token_endpoint [server(json!({"token_endpoint": null}))].says("token_endpoint");
        fires relative_endpoint [server(json!({"authorization_endpoint": "/authorize"}))].says("absolute");
        fires clear_text_endpoint [server(json!({"token_endpoint": "http://mcp.example.test/token"}))].says("clear-text");
        fires internal_endpoint [server(json!({"token_endpoint": "http://localhost:9000/token"}))].public().says("localhost:9000");
        fires null_registration [discovered_as(with_null(server_metadata(json!({})), "registration_endpoint"))].severity(Warning).says("null");
        fires partial_openid [resource_found(), fetch(OPENID).gets(server_metadata(json!({})))].severity(Warning).says("jwks_uri");
        fires server_is_a_page [resource_found(), fetch(SERVER).gets(page(200, "<html>"))].says("not a JSON object");
        fires without_resource_metadata [fetch(SERVER).gets(server_metadata(json!({"token_endpoint": null})))];
        passes no_pkce_in_2025_06_18 [without_pkce("2025-06-18")];
        passes whole [found_all()].public();
        passes loopback [naming("http://localhost:9000"), fetch(SERVER).header("host", "localhost:9000").gets(server_metadata(json!({"issuer": "http://localhost:9000", "token_endpoint": "http://127.0.0.1:9000/token"})))];
        passes mirror_for_older_clients [naming("https://id.example.test"), fetch(SERVER).gets(json!({"issuer": "https://id.example.test"}))];
        passes front_page_at_the_spare_address [resource_found(), fetch(ROOT).gets(page(200, "<html>"))];
        skips not_published [fetch(OWN).gets(status(404)), fetch(OPENID).gets(status(404))];
        skips neighbour [fetch(&format!("{ROOT}/rest")).gets(json!({"resource": format!("{ORIGIN}/rest")}))].public();
    }
    registration_unavailable {
        fires neither [server(json!({"registration_endpoint": null}))];
        passes dynamic [found_all()];
        passes by_metadata_document [server(json!({"registration_endpoint": null, "client_id_metadata_document_supported": true}))];
    }
    resource_mismatch {
        fires internal_address [fetch(OWN).gets(metadata("http://backend.example.test:8000/mcp"))].public().says(PUBLIC_URL);
        fires plain_http [fetch(OWN).gets(metadata("http://mcp.example.test/mcp"))].public();
        fires origin_at_the_endpoints_address [fetch(OWN).gets(metadata(ORIGIN))].public();
        fires slash_too_many [fetch(OWN).gets(metadata(&format!("{PUBLIC_URL}/")))].public().says("TypeScript");
        fires slash_too_few [fetch(OWN).gets(metadata(PUBLIC_URL))].set(|settings| settings.public_url = format!("{PUBLIC_URL}/").parse().ok()).severity(Info);
        passes origin_at_the_root [fetch(ROOT).gets(metadata(ORIGIN))].public();
        passes other_spelling [fetch(OWN).gets(metadata("https://MCP.example.test:443/mcp"))].public();
        passes neighbour_at_the_root [resource_found(), fetch(ROOT).gets(metadata(&format!("{ORIGIN}/rest")))].public();
        skips neighbour [fetch(&format!("{ROOT}/other")).gets(metadata(&format!("{ORIGIN}/other")))].public();
        skips no_public_url [fetch(OWN).gets(metadata("http://backend.example.test/mcp"))];
    }
}
