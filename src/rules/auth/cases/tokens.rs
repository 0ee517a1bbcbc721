use super::steps::*;
use crate::{protocol::probing::INVALID_TOKEN, testing::scenario::*};

fn expired(seconds_ago: i64) -> Request {
    call().bearer(&jwt(-seconds_ago))
}

fn invented() -> Request {
    call().bearer(INVALID_TOKEN).deliberate()
}

fn with_token() -> Request {
    call().bearer(TOKEN)
}

fn issued(number: i64) -> Step {
    signed_in(json!({"access_token": nth(number)}))
}

fn in_use() -> Step {
    steps![signed_in(json!({})), with_token().gets(found())].into()
}

fn claiming(claims: Value) -> Request {
    call().bearer(&jwt_with(changed(json!({"iss": ORIGIN, "sub": "u1"}), claims)))
}

fn forbidden(challenge: &str) -> Reply {
    status(403).header("www-authenticate", challenge)
}

fn needs_write() -> Reply {
    forbidden("Bearer error=\"insufficient_scope\", scope=\"write\"")
}

fn stepped_up(number: i64, granted: &str) -> Step {
    let response = tokens(json!({"access_token": nth(number), "scope": granted}));
    steps![authorized(json!({"scope": "read write"})), redeem(json!({})).gets(response)].into()
}

cases! {
    bad_token_not_401 {
        fires served [expired(301).gets(found())].hides(&jwt(-301));
        fires crash [expired(900).gets(status(500))];
        fires bad_request [expired(900).gets(reply(json!({"error": "invalid_token"})).status(400))];
        fires bare_bad_request [expired(900).gets(status(400))];
        fires forbidden_for_no_reason [expired(900).gets(status(403))].says("403");
        fires opaque_token_called_expired [with_token().gets(reply(json!({"message": "The access token has expired"})).status(403))].says("has expired");
        fires opaque_token_in_the_challenge [with_token().gets(forbidden("Bearer error=\"invalid_token\""))];
        fires in_a_json_rpc_error [with_token().gets(error(-32001, "Token expired"))].severity(Warning);
        fires invented_served [challenged(), invented().gets(found())];
        fires invented_forbidden [challenged(), invented().gets(status(403))];
        passes is_challenged [expired(900).gets(proper())];
        skips clock_skew [expired(290).gets(found())];
        skips open_server [invented().gets(found())];
        skips refused_for_another_reason [expired(900).gets(page(403, "Blocked")), expired(900).gets(refusal(400, -32000, "Missing session ID"))];
        skips another_kind_of_token [with_token().gets(page(403, "Invalid token: the CSRF check failed"))];
        skips metadata_request [fetch(OWN).bearer(&jwt(-900)).gets(metadata(PUBLIC_URL))];
    }
    foreign_audience_served {
        fires other_host [claiming(json!({"aud": "https://api.example.test"})).gets(found()), claiming(json!({"aud": "https://api.example.test"})).gets(found())].public().says("api.example.test");
        fires neighbour [resource_found(), claiming(json!({"aud": [format!("{ORIGIN}/rest")]})).gets(found())];
        fires opaque [redeem(json!({"resource": "https://api.example.test"})).gets(tokens(json!({}))), with_token().gets(found())].public();
        passes among_several [claiming(json!({"aud": ["https://api.example.test", PUBLIC_URL]})).gets(found())].public();
        passes the_origin [claiming(json!({"aud": ORIGIN})).gets(found())].public();
        skips an_id [claiming(json!({"aud": "api://library"})).gets(found())].public();
        skips own_url_unknown [claiming(json!({"aud": "https://api.example.test"})).gets(found())];
    }
    token_never_used {
        fires again_and_again [found_all(), times(2, |n| steps![issued(n), challenged()]), pause(60.0)].says("2 times");
        fires once_and_for_good [found_all(), issued(0), challenged(), pause(31.0)];
        fires keeps_the_old_one [in_use(), times(2, |n| steps![refresh(REFRESH).gets(tokens(json!({"access_token": nth(n)}))), with_token().gets(proper())])].says("another token");
        passes others_are_challenged_meanwhile [times(3, |n| steps![issued(n), challenged(), call().bearer(&nth(n)).gets(found())]), pause(60.0)];
        skips kept_for_later [found_all(), issued(0), pause(60.0), challenged(), pause(60.0)];
        skips for_a_neighbour [times(3, |n| steps![redeem(json!({"code": nth(n), "resource": "https://api.example.test"})).gets(tokens(json!({}))), challenged()])].public();
        skips at_another_replica [times(3, |n| steps![issued(n), challenged()])].replicated();
    }
    token_refused_at_once {
        fires issued_here [signed_in(json!({})), with_token().gets(proper())].says("invalid_token");
        fires issued_elsewhere [resource_found(), claiming(json!({"iat": START, "aud": "account"})).gets(proper())].says("account");
        passes revoked_later [in_use(), with_token().gets(proper())];
        skips old [signed_in(json!({})), pause(61.0), with_token().gets(proper())];
        skips overtaken_by_a_refresh [signed_in(json!({})), refresh(REFRESH).gets(tokens(json!({"access_token": nth(1)}))), with_token().gets(proper())];
        skips unknown_issuer [claiming(json!({"iat": START})).gets(proper())];
    }
    token_never_refreshed {
        fires has_a_refresh_token [in_use(), times(3, |_| with_token().gets(proper()))].says("refresh token");
        fires expired_jwt [times(3, |_| expired(900).gets(proper()))];
        passes refreshes [in_use(), with_token().gets(proper()), refresh(REFRESH).gets(tokens(json!({"access_token": nth(1)}))), call().bearer(&nth(1)).gets(found())];
        passes refresh_fails [in_use(), refresh(REFRESH).gets(status(500)), times(3, |_| with_token().gets(proper()))].also("oauth-endpoint-failed");
        skips sent_together [in_use(), with_token().gets(proper().after(with_token().gets(proper().after(with_token().gets(proper())))))];
    }
    scope_challenge_invalid {
        fires only_in_the_body [with_token().gets(reply(json!({"error": "insufficient_scope"})).status(403))].says("no Bearer challenge");
        fires no_error [with_token().gets(forbidden("Bearer scope=\"write\""))];
        fires no_scope [with_token().gets(forbidden("Bearer error=\"insufficient_scope\""))].says("names no scope");
        fires as_401 [with_token().gets(challenge(&format!("Bearer error=\"insufficient_scope\", resource_metadata=\"{ORIGIN}{OWN}\"")))].says("not a 403");
        passes whole [with_token().gets(needs_write())];
        skips another_reason [with_token().gets(page(403, "This tenant is suspended"))];
    }
    step_up_loop {
        fires has_it_already [claiming(json!({"scope": "read write"})).gets(needs_write())];
        fires never_granted [times(2, |n| steps![stepped_up(n, "read"), call().bearer(&nth(n)).gets(needs_write())])].says("not granted");
        fires three_tokens [times(3, |n| claiming(json!({"scope": "read", "jti": n})).gets(needs_write()))].says("write");
        passes one_step_up [issued(0), call().bearer(&nth(0)).gets(needs_write()), stepped_up(1, "read write"), call().bearer(&nth(1)).gets(found())];
        passes three_people [times(3, |n| claiming(json!({"sub": n})).gets(needs_write()))];
        passes one_token [times(3, |_| claiming(json!({"scope": "read"})).gets(needs_write()))];
    }
}
