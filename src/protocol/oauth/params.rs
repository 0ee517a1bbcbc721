//! The named values of an OAuth request or answer, whether they came as a query, a form or JSON.

use url::{Url, form_urlencoded};

use crate::protocol::json::{Document, Json};

const MAX_NAME_BYTES: usize = 64;
const MAX_ITEMS: usize = 100;
/// Findings may quote these. The value of any other parameter is taken for a secret.
const PUBLIC: &str = "access_type application_type audience client_assertion_type client_id client_name client_uri \
    code_challenge_method display error error_description error_uri grant_type grant_types iss logo_uri prompt \
    redirect_uri redirect_uris requested_token_type resource response_mode response_type response_types scope \
    subject_token_type token_endpoint_auth_method token_type token_type_hint";

pub fn is_public_param(name: &str) -> bool {
    PUBLIC.split(' ').any(|public| public == name)
}

/// A JSON list gives its name once for each item.
#[derive(Default)]
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn of_form(form: &[u8]) -> Self {
        Self(form_urlencoded::parse(form).into_owned().collect())
    }

    /// Its content decides between JSON and a form, since clients mislabel both.
    pub fn of_body(body: &[u8]) -> Self {
        if !body.trim_ascii_start().starts_with(b"{") {
            return Self::of_form(body);
        }
        Document::parse(body).map(|document| Self::of_json(document.root())).unwrap_or_default()
    }

    /// The strings among an object's own members.
    pub fn of_json(object: Json) -> Self {
        let mut params = Vec::new();
        for (name, value) in object.members() {
            // A long name before a long list would otherwise multiply the body's size.
            let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
            let texts = value.one_or_many().take(MAX_ITEMS).filter_map(Json::str);
            params.extend(texts.map(|text| (name.to_owned(), text.into_owned())));
        }
        Self(params)
    }

    /// Those of the query and of the fragment.
    pub fn of_redirect(target: &Url) -> Self {
        let parts = [target.query(), target.fragment()].into_iter().flatten();
        Self(parts.flat_map(|part| Self::of_form(part.as_bytes()).0).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// An empty value counts as absent, as RFC 6749 says.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, value)| own == name && !value.is_empty()).map(|(_, value)| &**value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |(own, _)| *own == name).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_and_json_read_alike() {
        for body in ["scope=a+b&uris=x&uris=y&state=", r#" {"scope": "a b", "uris": ["x", "y"], "state": null}"#] {
            let params = Params::of_body(body.as_bytes());
            assert_eq!((params.get("scope"), params.get("state")), (Some("a b"), None));
            assert_eq!(Vec::from_iter(params.all("uris")), ["x", "y"]);
        }
    }
}
