//! The JSON of OAuth that the official SDK clients refuse to parse. They validate all of it, and not alike.
//! A flaw names a member and its type, and never the value, which may be a secret.

use url::Url;

use crate::protocol::json::Json;

/// Whether an authorization server's metadata gives a new client any way to register.
pub fn offers_registration(metadata: Json) -> bool {
    let [endpoint, by_url] = metadata.pick(["registration_endpoint", "client_id_metadata_document_supported"]);
    endpoint.is_string() || by_url.bool() == Some(true)
}

/// Whose client gives up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sdk {
    Both,
    TypeScript,
    Python,
}

impl Sdk {
    /// Ends a sentence about a flaw.
    pub fn refusal(self) -> &'static str {
        match self {
            Self::Both => "the TypeScript and Python SDK clients refuse it",
            Self::TypeScript => "the TypeScript SDK client refuses it",
            Self::Python => "the Python SDK client refuses it",
        }
    }
}

pub struct Flaw {
    /// Completes "the document …".
    pub problem: String,
    pub fails: Sdk,
}

#[derive(Clone, Copy)]
enum Type {
    Text,
    Address,
    Texts,
    Addresses,
    Number,
    Flag,
}

impl Type {
    fn fits(self, value: Json) -> bool {
        match self {
            Self::Text => value.is_string(),
            Self::Address => value.str().is_some_and(|text| Url::parse(&text).is_ok_and(|url| url.has_host())),
            Self::Texts => value.is_array() && value.items().all(Json::is_string),
            Self::Addresses => value.is_array() && value.items().all(|item| Self::Address.fits(item)),
            Self::Number => value.float().is_some(),
            Self::Flag => value.bool().is_some(),
        }
    }

    fn name(self) -> &'static str {
        ["a string", "an absolute URL", "a list of strings", "a list of absolute URLs", "a number", "a boolean"]
            [self as usize]
    }
}

struct Inspection<'a> {
    document: Json<'a>,
    flaws: Vec<Flaw>,
}

impl<'a> Inspection<'a> {
    fn of(document: Json<'a>) -> Self {
        let mut inspection = Self { document, flaws: Vec::new() };
        if !document.is_object() {
            inspection.add(Sdk::Both, "is not a JSON object");
        }
        inspection
    }

    fn add(&mut self, fails: Sdk, problem: impl Into<String>) {
        self.flaws.push(Flaw { problem: problem.into(), fails });
    }

    /// `by` says who cannot do without it.
    fn require(&mut self, name: &str, expected: Type, by: Sdk) {
        if self.document.get(name).has_value() {
            self.allow(name, expected);
        } else {
            self.add(by, format!("has no {name}"));
        }
    }

    /// Python takes null for an absent member, and converts a number or a boolean that is sent as a string.
    fn allow(&mut self, names: &str, expected: Type) {
        for name in names.split(' ') {
            let value = self.document.get(name);
            if !value.exists() || expected.fits(value) {
                continue;
            }
            if !value.has_value() {
                self.add(Sdk::TypeScript, format!("has null for {name}, which must be left out instead"));
                continue;
            }
            let is_converted = value.is_string() && matches!(expected, Type::Number | Type::Flag);
            let fails = if is_converted { Sdk::TypeScript } else { Sdk::Both };
            self.add(fails, format!("has a member {name} that is not {}", expected.name()));
        }
    }

    fn worst(self) -> Option<Flaw> {
        self.flaws.into_iter().min_by_key(|flaw| flaw.fails != Sdk::Both)
    }
}

pub fn resource_metadata(document: Json) -> Option<Flaw> {
    let mut inspection = Inspection::of(document);
    inspection.require("resource", Type::Address, Sdk::Both);
    inspection.allow("authorization_servers", Type::Addresses);
    inspection.allow("scopes_supported bearer_methods_supported resource_signing_alg_values_supported", Type::Texts);
    inspection.allow("resource_name resource_documentation", Type::Text);
    inspection.allow("jwks_uri resource_policy_uri resource_tos_uri", Type::Address);
    inspection.worst()
}

/// `is_openid` says that it came from an `openid-configuration` address.
pub fn server_metadata(document: Json, is_openid: bool) -> Option<Flaw> {
    let mut inspection = Inspection::of(document);
    for name in ["issuer", "authorization_endpoint", "token_endpoint"] {
        inspection.require(name, Type::Address, Sdk::Both);
    }
    inspection.require("response_types_supported", Type::Texts, Sdk::TypeScript);
    if !document.get("response_types_supported").items().any(|kind| kind.is("code")) {
        inspection.add(Sdk::TypeScript, "does not list \"code\" in response_types_supported");
    }
    inspection.allow("registration_endpoint", Type::Address);
    inspection.allow("scopes_supported grant_types_supported response_modes_supported", Type::Texts);
    inspection.allow("token_endpoint_auth_methods_supported code_challenge_methods_supported", Type::Texts);
    inspection.allow("client_id_metadata_document_supported", Type::Flag);
    if is_openid {
        inspection.require("jwks_uri", Type::Address, Sdk::TypeScript);
        inspection.require("subject_types_supported", Type::Texts, Sdk::TypeScript);
        inspection.require("id_token_signing_alg_values_supported", Type::Texts, Sdk::TypeScript);
    } else {
        inspection.allow("revocation_endpoint service_documentation", Type::Address);
    }
    inspection.worst()
}

pub fn registration(document: Json) -> Option<Flaw> {
    let mut inspection = Inspection::of(document);
    inspection.require("client_id", Type::Text, Sdk::Both);
    inspection.require("redirect_uris", Type::Texts, Sdk::TypeScript);
    inspection.allow("client_secret client_name scope token_endpoint_auth_method", Type::Text);
    inspection.allow("client_uri logo_uri tos_uri policy_uri jwks_uri software_id software_version", Type::Text);
    inspection.allow("grant_types response_types contacts", Type::Texts);
    inspection.allow("client_id_issued_at client_secret_expires_at", Type::Number);
    inspection.worst()
}

/// `expects_bearer` is false where the client asked for another type of token.
pub fn tokens(document: Json, expects_bearer: bool) -> Option<Flaw> {
    let mut inspection = Inspection::of(document);
    let [access_token, token_type, expires_in] = document.pick(["access_token", "token_type", "expires_in"]);
    inspection.require("access_token", Type::Text, Sdk::Both);
    if access_token.is("") {
        inspection.add(Sdk::Both, "has an empty access_token");
    }
    inspection.require("token_type", Type::Text, if token_type.exists() { Sdk::Both } else { Sdk::TypeScript });
    if expects_bearer && token_type.str().is_some_and(|kind| !kind.eq_ignore_ascii_case("bearer")) {
        inspection.add(Sdk::Python, "has a token_type other than Bearer");
    }
    match seconds(expires_in) {
        None if expires_in.has_value() => inspection.add(Sdk::Both, "has an expires_in that is not a number"),
        Some(seconds) if seconds.fract() != 0.0 => inspection.add(Sdk::Python, "has a fraction in expires_in"),
        _ => {}
    }
    inspection.allow("scope refresh_token id_token", Type::Text);
    inspection.worst()
}

/// Both SDKs take a number in a string too.
pub fn seconds(expires_in: Json) -> Option<f64> {
    expires_in.float().or_else(|| expires_in.str()?.trim().parse().ok())
}
