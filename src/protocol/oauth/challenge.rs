//! The `WWW-Authenticate` header, read as leniently as the SDK clients read it.

use std::sync::LazyLock;

use http::header;
use regex::bytes::Regex;

use crate::protocol::{HeaderList, secrets::ascii_pattern};

#[derive(Debug, Default, PartialEq)]
pub struct Challenge {
    /// It asks for an OAuth token, and not only for a password or a key.
    pub is_bearer: bool,
    pub error: Option<String>,
    pub scope: Option<String>,
}

impl Challenge {
    pub fn of(headers: &HeaderList) -> Self {
        /// A scheme, or a parameter with its value.
        static PART: LazyLock<Regex> =
            LazyLock::new(|| ascii_pattern(r#"([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?"#));
        let mut challenge = Self::default();
        for part in headers.get_all(header::WWW_AUTHENTICATE).flat_map(|line| PART.captures_iter(line)) {
            let value = part.get(2).or(part.get(3)).map(|value| String::from_utf8_lossy(value.as_bytes()));
            let field = match &*part[1].to_ascii_lowercase() {
                b"bearer" | b"dpop" if value.is_none() => {
                    challenge.is_bearer = true;
                    continue;
                }
                b"error" => &mut challenge.error,
                b"scope" => &mut challenge.scope,
                _ => continue,
            };
            if field.is_none() {
                *field = value.filter(|value| !value.trim().is_empty()).map(String::from);
            }
        }
        challenge
    }

    pub fn lacks_scope(&self) -> bool {
        self.has_error("insufficient_scope")
    }

    pub fn has_error(&self, code: &str) -> bool {
        self.error.as_deref() == Some(code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(value: &str) -> Challenge {
        let mut headers = HeaderList::default();
        headers.append(header::WWW_AUTHENTICATE, value.as_bytes());
        Challenge::of(&headers)
    }

    #[test]
    fn words_inside_a_value_are_neither_schemes_nor_parameters() {
        assert_eq!(read(r#"Basic realm="no bearer here, scope=all""#), Challenge::default());
    }

    #[test]
    fn a_second_challenge_and_bare_values_are_read() {
        let challenge = read(r#"Basic realm="a", bearer error=insufficient_scope, Scope = "a b""#);
        assert!(challenge.is_bearer && challenge.has_error("insufficient_scope"));
        assert_eq!(challenge.scope.as_deref(), Some("a b"));
    }
}
