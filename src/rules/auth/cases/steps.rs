//! The steps of a healthy sign-in, for a case to spoil. The secrets read as words, so only their place can give them away.

use http::Method;
use url::form_urlencoded::Serializer;

use crate::{protocol::oauth::s256, testing::scenario::*};

pub const ROOT: &str = "/.well-known/oauth-protected-resource";
pub const OWN: &str = "/.well-known/oauth-protected-resource/mcp";
pub const SERVER: &str = "/.well-known/oauth-authorization-server";
pub const OPENID: &str = "/.well-known/openid-configuration";
pub const ORIGIN: &str = "https://mcp.example.test";
pub const CALLBACK: &str = "https://agent.example.test/callback";
pub const CODE: &str = "amber-lantern-harbour";
pub const VERIFIER: &str = "quiet-meadow-under-the-northern-winter-moon";
pub const REFRESH: &str = "copper-kettle-morning";
pub const STATE: &str = "velvet-garden-window";
pub const SECRET: &str = "marble-thunder-violin";

pub fn challenge(value: &str) -> Reply {
    status(401).header("www-authenticate", value)
}

pub fn proper() -> Reply {
    challenge(&format!("Bearer error=\"invalid_token\", resource_metadata=\"{ORIGIN}{OWN}\""))
}

pub fn challenged() -> Step {
    call().gets(proper())
}

pub fn fetch(path: &str) -> Request {
    get().at(path).header("accept", "*/*")
}

pub fn metadata(resource: &str) -> Value {
    json!({"resource": resource, "authorization_servers": [ORIGIN]})
}

pub fn resource_found() -> Step {
    steps![challenged(), fetch(OWN).gets(metadata(PUBLIC_URL))].into()
}

/// In a change, null takes a member away.
pub fn server_metadata(change: Value) -> Value {
    let whole = json!({
        "issuer": ORIGIN, "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"],
        "registration_endpoint": format!("{ORIGIN}/oauth/clients"),
        "authorization_endpoint": format!("{ORIGIN}/oauth/start"),
        "token_endpoint": format!("{ORIGIN}/oauth/tokens"),
    });
    changed(whole, change)
}

pub fn changed(mut object: Value, change: Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(change.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    object
}

pub fn with_null(mut object: Value, name: &str) -> Value {
    object[name] = Value::Null;
    object
}

pub fn discovered_as(document: Value) -> Step {
    steps![resource_found(), fetch(SERVER).gets(document)].into()
}

pub fn found_all() -> Step {
    discovered_as(server_metadata(json!({})))
}

fn encoded(fields: Value) -> String {
    let pairs = fields.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
    Serializer::new(String::new()).extend_pairs(pairs).finish()
}

pub fn form(path: &str, fields: Value) -> Request {
    http(Method::POST, encoded(fields)).at(path).header("content-type", "application/x-www-form-urlencoded")
}

pub fn register(uri: &str) -> Request {
    post(json!({"client_name": "Reader", "redirect_uris": [uri]})).at("/oauth/clients")
}

pub fn client(uri: &str) -> Value {
    json!({"client_id": "c1", "client_secret": SECRET, "redirect_uris": [uri]})
}

pub fn registered(uri: &str) -> Step {
    register(uri).gets(reply(client(uri)).status(201))
}

pub fn authorization(change: Value) -> Value {
    let whole = json!({
        "response_type": "code", "client_id": "c1", "redirect_uri": CALLBACK, "state": STATE, "resource": PUBLIC_URL,
        "code_challenge": s256(VERIFIER), "code_challenge_method": "S256",
    });
    changed(whole, change)
}

pub fn authorize(change: Value) -> Request {
    fetch(&format!("/oauth/start?{}", encoded(authorization(change))))
}

pub fn redirect(location: &str) -> Reply {
    status(302).header("location", location)
}

pub fn back(query: &str) -> Reply {
    redirect(&format!("{CALLBACK}?state={STATE}&{query}"))
}

pub fn code_to(uri: &str) -> Reply {
    redirect(&format!("{uri}?state={STATE}&code={CODE}"))
}

pub fn authorized(change: Value) -> Step {
    authorize(change).gets(code_to(CALLBACK))
}

pub fn code_fields(change: Value) -> Value {
    let whole = json!({
        "grant_type": "authorization_code", "client_id": "c1", "code": CODE, "code_verifier": VERIFIER,
        "redirect_uri": CALLBACK, "resource": PUBLIC_URL,
    });
    changed(whole, change)
}

pub fn redeem(change: Value) -> Request {
    form("/oauth/tokens", code_fields(change))
}

pub fn refresh(token: &str) -> Request {
    form(
        "/oauth/tokens",
        json!({"grant_type": "refresh_token", "client_id": "c1", "refresh_token": token, "resource": PUBLIC_URL}),
    )
}

pub fn tokens(change: Value) -> Value {
    changed(
        json!({"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600, "refresh_token": REFRESH}),
        change,
    )
}

pub fn nth(number: i64) -> String {
    format!("{TOKEN}{number}")
}

/// `change` is to the token response.
pub fn signed_in(change: Value) -> Step {
    steps![authorized(json!({})), redeem(json!({})).gets(tokens(change))].into()
}

pub fn oauth_error(code: &str, description: &str) -> Reply {
    reply(json!({"error": code, "error_description": description})).status(400)
}

pub fn dead() -> Reply {
    oauth_error("invalid_grant", "It has expired")
}
