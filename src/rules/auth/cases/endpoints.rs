use http::Method;

use super::steps::*;
use crate::{audit::rule::Severity::Info, testing::scenario::*};

const LOOPBACK: &str = "http://127.0.0.1:5000/callback";

fn same() -> Value {
    json!({})
}

fn echo(secrets: &[&str]) -> String {
    format!("could not match {} in the store", secrets.join(" and "))
}

fn device() -> Request {
    form(
        "/oauth/tokens",
        json!({"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "device_code": CODE, "client_id": "c1"}),
    )
}

fn answered(response: impl Into<Reply>) -> Step {
    redeem(same()).gets(response)
}

fn rotated() -> Step {
    steps![signed_in(same()), refresh(REFRESH).gets(tokens(json!({"access_token": nth(1), "refresh_token": nth(2)})))]
        .into()
}

fn multipart() -> Request {
    http(Method::POST, format!("--b\r\n\r\n{CODE}\r\n--b--"))
        .at("/oauth/tokens")
        .header("content-type", "multipart/form-data; boundary=b")
}

cases! {
    oauth_endpoint_failed {
        fires refresh_crashes [found_all(), refresh(REFRESH).gets(page(500, &echo(&[REFRESH])))].says("refresh_token").says("500").says("could not match").hides(REFRESH);
        fires token_spells_its_kind [found_all(), refresh("test_refresh_token_01b2d642").gets(page(500, "Lost test_refresh_token_01b2d642"))]
            .says("grant \"refresh_token\"").hides("01b2d642");
        fires metadata_never_seen [answered(page(502, "Bad Gateway"))].says("/oauth/tokens");
        fires json_request [post(code_fields(json!({"client_assertion": SECRET}))).at("/t").gets(page(500, &echo(&[CODE, VERIFIER, SECRET])))].hides(CODE).hides(VERIFIER).hides(SECRET);
        fires unread_request [found_all(), multipart().gets(page(500, &echo(&[CODE])))].hides(CODE);
        fires earlier_secret [registered(CALLBACK), signed_in(same()), refresh("other").gets(page(500, &echo(&[REFRESH, SECRET])))].hides(REFRESH).hides(SECRET);
        fires registration_is_missing [found_all(), register(CALLBACK).gets(status(404))].says("Reader");
        fires default_path_is_missing [challenged(), register(CALLBACK).at("/register").gets(page(404, "Cannot POST"))];
        fires token_endpoint_is_guarded [answered(proper())].says("401");
        fires form_is_refused [answered(status(415))].says("urlencoded");
        fires redirect_to_a_login [answered(redirect("/login"))].says("do not follow");
        fires error_is_a_page [answered(page(400, "Bad Request"))].says("no OAuth error");
        fires authorization_crashes [authorize(same()).gets(page(500, &echo(&[STATE])))].hides(STATE);
        fires callback_crashes [fetch(&format!("/auth/callback?code={CODE}&state={STATE}")).gets(page(500, &echo(&[CODE])))].hides(CODE);
        fires server_error_in_a_redirect [authorize(same()).gets(back("error=server_error"))];
        passes whole_sign_in [found_all(), registered(CALLBACK), rotated()].public();
        passes slash_is_added [answered(redirect("/oauth/tokens/").status(307))];
        passes consent_page [authorize(same()).gets(page(200, "<form>"))];
        skips scanners [form("/oauth/token", json!({"grant_type": "client_credentials"})).gets(page(404, "No")), register(CALLBACK).gets(page(200, "<html>")),
            fetch("/authorize?response_type=code&client_id=x").gets(status(404))];
        skips garbage_at_the_endpoint [found_all(), form("/oauth/tokens", json!({"a": "1"})).gets(page(400, "No"))];
    }
    oauth_request_refused {
        fires scope [authorize(json!({"scope": "openid email"})).gets(back("error=invalid_scope"))].says("invalid_scope").says("openid email");
        fires as_a_form [form("/start", authorization(same())).gets(back("error=unauthorized_client"))];
        fires after_the_consent_page [form("/consent", json!({"txn": "1"})).gets(back("error=invalid_target"))];
        fires in_the_fragment [authorize(same()).gets(redirect(&format!("{CALLBACK}#error=unsupported_response_type")))];
        fires echo_in_the_location [authorize(same()).gets(back(&format!("error=invalid_request&error_description=bad+{STATE}+{CODE}&code_hint={CODE}")))].hides(STATE).hides(CODE);
        fires echo_in_the_description [redeem(json!({"client_secret": SECRET})).gets(oauth_error("invalid_client", &echo(&[SECRET, CODE])))].severity(Warning).hides(SECRET).hides(CODE);
        fires own_scheme [register("cursor://agent/callback").gets(oauth_error("invalid_redirect_uri", "HTTPS only"))].says("cursor://agent/callback").says("HTTPS only");
        fires another_loopback_port [registered(LOOPBACK), authorize(json!({"redirect_uri": "http://127.0.0.1:6000/callback"})).gets(page(400, "Unknown redirect"))].says(":6000");
        fires resource [answered(oauth_error("invalid_target", "Unknown"))].says(PUBLIC_URL);
        fires right_verifier [authorized(same()), answered(oauth_error("invalid_grant", "PKCE check failed"))];
        fires with_status_200 [answered(oauth_error("unsupported_grant_type", "No").status(200))];
        fires json_for_a_form [post(code_fields(same())).at("/t").gets(status(415))].says("JSON");
        fires throttled [found_all(), register(CALLBACK).gets(status(429))].severity(Warning);
        passes whole_sign_in [found_all(), registered(CALLBACK), signed_in(same())];
        passes wrong_password [authorize(same()).gets(redirect("/login?error=wrong_password"))];
        skips person_declines [authorize(same()).gets(back("error=access_denied"))];
        skips asks_for_a_password [authorize(same()).gets(challenge("Basic realm=\"people\""))];
        skips every_cause_is_listed [answered(oauth_error("invalid_grant", "It is invalid, expired or has another redirect URI"))];
        skips device_polls [times(5, |_| device().gets(oauth_error("authorization_pending", "Wait"))), device().gets(oauth_error("slow_down", "Wait"))];
    }
    oauth_response_invalid {
        fires form_encoded [answered(reply(format!("access_token={SECRET}")).header("content-type", "text/plain"))].says("text/plain").hides(SECRET);
        fires wrapped [answered(json!({"data": {"accessToken": SECRET}}))].says("no access_token").hides(SECRET);
        fires no_token_type [answered(tokens(json!({"token_type": null})))].severity(Warning).says("TypeScript");
        fires other_token_type [answered(tokens(json!({"token_type": "user"})))].severity(Warning).says("Python");
        fires null_refresh_token [answered(with_null(tokens(same()), "refresh_token"))].severity(Warning).says("null for refresh_token");
        fires scope_as_a_list [answered(tokens(json!({"scope": ["a"]})))];
        fires fraction [answered(tokens(json!({"expires_in": 3599.5})))].severity(Warning);
        fires no_client_id [found_all(), register(CALLBACK).gets(json!({"id": 7}))].says("client_id");
        fires null_client_secret [register(CALLBACK).gets(with_null(client(CALLBACK), "client_secret"))].severity(Warning);
        fires state_is_lost [authorize(same()).gets(redirect(&format!("{CALLBACK}?code={CODE}")))].hides(CODE);
        fires other_iss [found_all(), authorize(same()).gets(back(&format!("code={CODE}&iss={ORIGIN}/")))].says("iss");
        fires promised_iss [discovered_as(server_metadata(json!({"authorization_response_iss_parameter_supported": true}))), authorized(same())];
        passes lenient_forms [answered(tokens(json!({"token_type": "bearer", "expires_in": "3600"})))];
        passes right_iss [found_all(), authorize(same()).gets(back(&format!("code={CODE}&iss={ORIGIN}")))];
        skips on_to_another_page [authorize(same()).gets(redirect("/next?code=1&state=2"))];
    }
    grant_keeps_failing {
        fires same_refresh_token [times(3, |_| refresh(REFRESH).gets(dead()))].says("refresh_token").says("3 times").hides(REFRESH);
        fires every_new_refresh_token [times(3, |n| steps![signed_in(json!({"refresh_token": nth(n)})), pause(3600.0), refresh(&nth(n)).gets(dead())])].says("1h");
        fires every_code [times(3, |n| redeem(json!({"code": nth(n)})).gets(dead()))];
        passes each_followed_by_a_sign_in [times(4, |n| steps![refresh(&nth(n)).gets(dead()), signed_in(same())])];
        passes one_late_code [answered(dead()), signed_in(same())];
        skips three_clients [times(3, |n| refresh(&nth(n)).sent_from(&format!("192.0.2.{n}")).gets(dead()))];
    }
    grant_reused {
        fires rotated_refresh_token [rotated(), refresh(REFRESH).gets(dead())].says("rotated").says("invalid_grant").hides(REFRESH);
        fires code [signed_in(same()), answered(dead())].hides(CODE);
        fires within_a_grace_period [rotated(), refresh(REFRESH).gets(tokens(same()))].severity(Info);
        passes not_rotated [signed_in(same()), times(2, |_| refresh(REFRESH).gets(tokens(same())))];
        skips never_seen [refresh(REFRESH).gets(dead())];
    }
    pkce_invalid {
        fires no_challenge [authorize(json!({"code_challenge": null})).gets(page(200, "<form>"))];
        fires plain [authorize(json!({"code_challenge_method": "plain"})).gets(back("error=invalid_request"))].says("S256").says("invalid_request");
        fires no_verifier [authorized(same()), redeem(json!({"code_verifier": null})).gets(oauth_error("invalid_request", "Send a code_verifier"))];
        fires other_verifier [authorized(same()), redeem(json!({"code_verifier": SECRET})).gets(oauth_error("invalid_grant", "PKCE check failed"))].hides(SECRET);
        passes whole [signed_in(same())];
        skips web_application [found_all(), authorized(json!({"code_challenge": null, "resource": null, "nonce": "n"}))];
        skips consent_form [found_all(), form("/oauth/start", authorization(json!({"code_challenge": null}))).header("origin", ORIGIN).gets(code_to(CALLBACK))];
    }
    pkce_not_enforced {
        fires no_verifier [authorized(same()), redeem(json!({"code_verifier": null})).gets(tokens(same()))].also("pkce-invalid");
        fires other_verifier [authorized(same()), redeem(json!({"code_verifier": SECRET})).gets(tokens(same()))].severity(Info);
        passes whole [signed_in(same())];
        skips client_with_a_secret [redeem(json!({"code_verifier": null, "resource": null, "client_secret": SECRET})).gets(tokens(same()))];
    }
    redirect_uri_mismatch {
        fires other_name_of_loopback [registered(LOOPBACK), authorize(json!({"redirect_uri": "http://localhost:5000/callback"})).gets(page(400, "No"))].says(LOOPBACK);
        fires changed_for_the_token [authorized(same()), redeem(json!({"redirect_uri": LOOPBACK})).gets(dead())].says(CALLBACK);
        passes as_registered [registered(CALLBACK), signed_in(same())];
        skips one_id_for_all_clients [registered(CALLBACK), registered(LOOPBACK), authorized(same())];
    }
    redirect_uri_unsafe {
        fires not_registered [registered(LOOPBACK), authorized(same())].says(CALLBACK).hides(CODE);
        fires clear_text [authorize(json!({"redirect_uri": "http://agent.example.test/cb"})).gets(code_to("http://agent.example.test/cb"))];
        passes another_loopback_port [registered(LOOPBACK), authorize(json!({"redirect_uri": "http://127.0.0.1:6000/callback"})).gets(code_to("http://127.0.0.1:6000/callback"))];
    }
    resource_parameter_wrong {
        fires left_out [found_all(), authorize(json!({"resource": null})).gets(page(200, "<form>"))].says(PUBLIC_URL);
        fires left_out_for_the_token [found_all(), authorized(same()), redeem(json!({"resource": null})).gets(oauth_error("invalid_target", "Name one"))];
        fires changed [authorized(same()), redeem(json!({"resource": ORIGIN})).gets(tokens(same()))];
        fires token_for_another [redeem(json!({"resource": "https://api.example.test"})).gets(tokens(same())), call().bearer(TOKEN).gets(proper())].public().says("api.example.test");
        passes other_spelling [found_all(), authorized(same()), redeem(json!({"resource": format!("{PUBLIC_URL}/")})).gets(tokens(same()))];
        skips no_resource_metadata [challenged(), authorized(json!({"resource": null}))];
    }
}
