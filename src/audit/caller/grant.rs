//! OAuth token requests that pass through us. They show which opaque tokens belong to the same holder.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use http::header;

use super::{first_sight, jwt::scope_key};
use crate::{
    audit::{
        Key, RequestHead, Time,
        memory::{Identity, KnownCredential, Memory},
    },
    protocol::{
        json::Json,
        oauth::{Params, REFRESH_GRANT},
    },
};

/// What a token request says about the tokens that it will get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grant {
    /// `None` for a new sign-in.
    holder: Option<Key>,
    scope: Key,
}

impl Grant {
    pub(in crate::audit) fn read(request: &RequestHead, params: &Params, memory: &Memory) -> Self {
        let mut grant = Self { holder: None, scope: Key::default() };
        match (params.get("grant_type"), params.get("refresh_token")) {
            (Some(REFRESH_GRANT), Some(refresh_token)) => {
                let hash = refresh_key(refresh_token, memory);
                let earlier = memory.callers.peek(hash, |known| known.identity).flatten();
                let earlier = earlier.unwrap_or(Identity::of_bare_credential(hash));
                grant = Self { holder: Some(earlier.holder), scope: earlier.scope };
            }
            (Some("client_credentials"), _) => {
                if let Some(client) = params.get("client_id").map(String::from).or_else(|| basic_user(request)) {
                    grant.holder = Some(memory.key.of(client.as_bytes()).with(request.uri.path()));
                }
            }
            _ => {}
        }
        if let Some(scope) = params.get("scope") {
            grant.scope = scope_key([scope]);
        }
        grant
    }

    /// Notes whose the tokens in the successful response are.
    pub(in crate::audit) fn issued(self, response: Json, memory: &Memory, now: Time) {
        let [access_token, refresh_token, scope] = response.pick(["access_token", "refresh_token", "scope"]);
        let Some(access_token) = access_token.str() else { return };
        let hash = memory.key.of(access_token.as_bytes());
        let identity = Identity {
            holder: self.holder.unwrap_or(hash),
            scope: scope.str().map_or(self.scope, |scope| scope_key([&*scope])),
        };
        let new = || first_sight(access_token.as_bytes(), memory);
        // A JWT speaks for itself.
        memory.callers.upsert_with(hash, now, new, |known| known.identity = known.identity.or(Some(identity)));
        if let Some(refresh_token) = refresh_token.str() {
            let hash = refresh_key(&refresh_token, memory);
            memory.callers.upsert_with(
                hash,
                now,
                || KnownCredential::new(false),
                |known| known.identity = Some(identity),
            );
        }
    }
}

fn refresh_key(refresh_token: &str, memory: &Memory) -> Key {
    memory.key.of(refresh_token.as_bytes()).with("refresh_token")
}

fn basic_user(request: &RequestHead) -> Option<String> {
    let (_scheme, encoded) = str::from_utf8(request.headers.get(header::AUTHORIZATION)?).ok()?.split_once(' ')?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    Some(pair.split_once(':')?.0.to_owned())
}
