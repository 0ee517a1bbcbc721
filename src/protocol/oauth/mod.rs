//! What OAuth looks like on the wire, and what the official SDK clients make of it.

mod challenge;
pub mod documents;
mod params;
pub mod urls;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
pub use challenge::Challenge;
pub use params::{Params, is_public_param};
use sha2::{Digest, Sha256};

pub const CODE_GRANT: &str = "authorization_code";
pub const REFRESH_GRANT: &str = "refresh_token";

/// The errors that RFC 6749, RFC 8707 and OpenID Connect let an authorization endpoint give.
const AUTHORIZATION_ERRORS: &str = "access_denied account_selection_required consent_required interaction_required \
    invalid_client invalid_request invalid_scope invalid_target login_required server_error temporarily_unavailable \
    unauthorized_client unsupported_response_type";

/// An endpoint of an authorization server, in the order in which a client visits them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    Registration,
    Authorization,
    Token,
}

impl Endpoint {
    pub const ALL: [Self; 3] = [Self::Registration, Self::Authorization, Self::Token];

    pub fn name(self) -> &'static str {
        ["registration", "authorization", "token"][self as usize]
    }

    /// The member of the metadata that gives its URL.
    pub fn member(self) -> &'static str {
        ["registration_endpoint", "authorization_endpoint", "token_endpoint"][self as usize]
    }

    /// Where clients look for it when they have found no metadata.
    pub fn default_path(self) -> &'static str {
        ["/register", "/authorize", "/token"][self as usize]
    }
}

/// An error in OAuth's own form, from a body or a redirect.
#[derive(Clone, Copy)]
pub struct OAuthError<'a> {
    pub code: &'a str,
    pub description: Option<&'a str>,
}

impl<'a> OAuthError<'a> {
    /// Web frameworks put a phrase such as "Not Found" under `error`, which is no code.
    pub fn read(answer: &'a Params) -> Option<Self> {
        let code = answer.get("error")?;
        if code.len() > 100 || code.contains(char::is_whitespace) {
            return None;
        }
        Some(Self { code, description: answer.get("error_description") })
    }

    pub fn is_standard_for_authorization(self) -> bool {
        AUTHORIZATION_ERRORS.split(' ').any(|known| known == self.code)
    }
}

/// The `code_challenge` that belongs to a PKCE verifier under the method S256.
pub fn s256(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}

#[cfg(test)]
mod tests {
    #[test]
    fn s256_gives_the_example_of_rfc_7636() {
        let challenge = super::s256("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
        assert_eq!(challenge, "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
    }
}
