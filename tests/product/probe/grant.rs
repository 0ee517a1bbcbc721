//! A token by the client-credentials grant.

use std::collections::HashMap;

use http::Request;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::json;

use super::server::Server;
use crate::support::*;

const SECRET: &str = "plum+pear&quince";
const TOKEN: &str = "issued-for-the-probe";

/// It takes the secret only in the body, and repeats a wrong one.
async fn token_endpoint(request: Request<Incoming>) -> http::Response<Body> {
    let body = request.into_body().collect().await.unwrap().to_bytes();
    let form: HashMap<_, _> = url::form_urlencoded::parse(&body).into_owned().collect();
    let secret = form.get("client_secret").cloned().unwrap_or_default();
    if secret != SECRET {
        let refusal = json!({"error": "invalid_client", "error_description": format!("{secret} is wrong\n")});
        return response(401, whole(refusal.to_string()));
    }
    assert_eq!((&*form["scope"], &*form["audience"], form.get("resource")), ("read write", "shop", None));
    json_response(json!({"access_token": TOKEN, "token_type": "bearer"}))
}

async fn with_grant(name: &str, server: &Server, token_url: &str, secret: &str) -> Finished {
    let mut command = lookout(&[name, &server.url, "--token-url", token_url, "--client-id=ci", "--scope=read"]);
    command.args(["--scope=write", "--token-param=audience=shop", "--token-param=resource="]);
    Running::spawn(command.env("MCP_LOOKOUT_CLIENT_SECRET", secret)).finish().await
}

#[tokio::test]
async fn probe_and_pin_use_the_token_and_print_no_secret() {
    let (server, issuer) = (Server::healthy().await, Upstream::start(token_endpoint).await);
    for name in ["pin", "probe"] {
        let Finished { code, stdout, stderr } = with_grant(name, &server, &issuer.url, SECRET).await;
        assert!(
            code < 2 && ![SECRET, TOKEN].iter().any(|secret| stdout.contains(secret) || stderr.contains(secret)),
            "{stderr}"
        );
    }
    assert_eq!(server.seen(|seen| seen.is("tools/list"))[0].header("authorization"), Some(&*format!("Bearer {TOKEN}")));
}

#[tokio::test]
async fn what_keeps_it_from_a_token_is_named() {
    let (server, issuer) = (Server::healthy().await, Upstream::start(token_endpoint).await);
    let page = Upstream::start(async |_| response(200, whole("<html>"))).await;
    for (url, secret, cause) in [
        (&issuer.url, "", "MCP_LOOKOUT_CLIENT_SECRET, which is not set"),
        (&issuer.url, "hunter2-again", "401 Unauthorized: invalid_client: [redacted] is wrong"),
        (&page.url, SECRET, "is this the token endpoint?"),
    ] {
        let failed = with_grant("probe", &server, url, secret).await;
        assert!(failed.code == 2 && failed.stderr.contains(cause) && failed.stderr.lines().count() == 1, "{failed:?}");
    }
    assert!(server.seen(|_| true).is_empty());
}
