//! What the rules about signing in are shown. Much of it is secret: quote only what `is_public_param` allows.

use http::StatusCode;
use serde_json::Value;
use url::Url;

use crate::{
    audit::{
        Key,
        memory::{IssuedGrant, IssuedToken},
    },
    protocol::{
        json::Json,
        oauth::{Challenge, Endpoint, OAuthError, Params, urls},
    },
};

/// A registration, authorization or token request, with its answer.
pub struct OAuthExchange<'a> {
    pub endpoint: Endpoint,
    /// Empty where it could not be read.
    pub request: &'a Params,
    /// A client wrote the request. It is not a later page or callback of the authorization, nor some other visit.
    pub is_from_client: bool,
    pub status: StatusCode,
    /// `None` where it was not read. That of a success holds secrets in any form, so it is never quoted.
    pub body: Option<&'a [u8]>,
    /// Absent when the body is not JSON.
    pub json: Json<'a>,
    /// Where a redirect leads.
    pub location: Option<&'a Url>,
    /// The values in the body, or in the redirect.
    pub answer: &'a Params,
    pub error: Option<OAuthError<'a>>,
    /// The redirect URIs that this client registered. Empty where they are not known.
    pub registered: Vec<Url>,
    /// What was known of the request's code or refresh token before this answer.
    pub grant: Option<IssuedGrant>,
}

impl OAuthExchange<'_> {
    pub fn grant_type(&self) -> Option<&str> {
        self.request.get("grant_type")
    }

    /// Whether it begins an authorization, with its parameters in plain sight and not in a request object.
    pub fn asks_for_code(&self) -> bool {
        let is_wrapped = self.request.has("request") || self.request.has("request_uri");
        self.is_from_client
            && self.request.get("response_type") == Some("code")
            && self.grant_type().is_none()
            && !is_wrapped
    }

    pub fn is_refused(&self) -> bool {
        self.error.is_some() || self.status.is_client_error()
    }

    pub fn gives_token(&self) -> bool {
        self.endpoint == Endpoint::Token && self.status.is_success() && self.answer.has("access_token")
    }

    pub fn gives_code(&self) -> bool {
        self.endpoint == Endpoint::Authorization && self.location.is_some() && self.answer.has("code")
    }

    pub fn redirect_uri(&self) -> Option<Url> {
        self.request.get("redirect_uri")?.parse().ok()
    }

    /// Whether the redirect leads back to the client, and not on to another page of the sign-in.
    pub fn returns_to_client(&self) -> bool {
        let (Some(location), Some(asked)) = (self.location, self.redirect_uri()) else { return false };
        urls::bare(location) == urls::bare(&asked)
    }
}

/// The server's answer to an MCP request that it refused with 401 or 403, or that had a new credential.
pub struct Admission<'a> {
    pub status: StatusCode,
    /// Of a refusal. Empty where it was not read.
    pub body: &'a [u8],
    pub challenge: Challenge,
    /// The one in `Authorization`.
    pub token: Option<PresentedToken>,
}

pub struct PresentedToken {
    pub hash: Key,
    /// The server had not served it before this request.
    pub is_new: bool,
    /// Of a JWT. Its signature is not checked.
    pub claims: Option<Value>,
    /// Where it was issued through us.
    pub issued: Option<IssuedToken>,
}
