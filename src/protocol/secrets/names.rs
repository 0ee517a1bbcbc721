//! Secrets of no known form, told by the name that they go under or by looking random.

use std::{ops::Range, sync::LazyLock};

use regex::bytes;

use super::ascii_pattern;

static LABEL: LazyLock<bytes::Regex> =
    LazyLock::new(|| ascii_pattern(r#"(?i)\b(?:bearer|basic) +|([?&]?)([\w-]+)\\*["']? *[=:] *\\*["']?"#));

pub(super) fn warm_up() {
    LazyLock::force(&LABEL);
}

/// Whether a query or form parameter of this name carries a credential.
pub fn is_credential_name(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    ["token", "auth", "authorization", "bearer", "jwt", "secret", "passwd"].contains(&&*letters)
        || [
            "apikey",
            "accesstoken",
            "authtoken",
            "apitoken",
            "bearertoken",
            "refreshtoken",
            "idtoken",
            "privatetoken",
            "clientsecret",
            "subjecttoken",
            "actortoken",
            "sessiontoken",
            "secretkey",
            "accesskey",
            "subscriptionkey",
            "password",
        ]
        .iter()
        .any(|ending| letters.ends_with(ending))
}

/// The same for a header or an environment variable.
pub fn is_secret_name(name: &str) -> bool {
    const LAST_WORDS: [&str; 9] =
        ["authorization", "auth", "cookie", "token", "key", "secret", "password", "assertion", "pat"];
    let name = name.to_lowercase();
    is_credential_name(&name) || name.rsplit(['-', '_']).next().is_some_and(|word| LAST_WORDS.contains(&word))
}

/// Whether finding this value in a text can hardly be chance, as it would be for `test` or `password`.
pub fn is_distinctive(value: &[u8]) -> bool {
    value.len() >= 8 && !value.iter().all(u8::is_ascii_lowercase)
}

/// Whatever its name says, so long a word with a digit in it may be an API key, as in a "secret URL".
pub fn may_be_key(text: &str) -> bool {
    text.len() >= 20 && text.contains(|c: char| c.is_ascii_digit()) && !text.contains(' ')
}

/// Values that their surroundings call a credential, such as `Bearer …` or `"api_key": "…"`.
pub fn labelled_values(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut covered = 0;
    LABEL.captures_iter(text.as_bytes()).filter_map(move |label| {
        let start = Some(label.get_match().end()).filter(|start| *start >= covered)?;
        let name = label.get(2).map(|name| &text[name.range()]);
        let is_oauth_code = |name: &str| {
            let starts_form = label.get_match().start() == 0 && label[0].ends_with(b"=");
            ["code_verifier", "device_code", "assertion", "client_assertion"].contains(&name)
                || (name == "code" && (starts_form || !label[1].is_empty()))
        };
        if name.is_some_and(|name| !is_credential_name(name) && !is_oauth_code(name)) {
            return None;
        }
        let is_quoted = label[0].ends_with(b"\"");
        let ends_value = |c: char| c == '"' || (!is_quoted && (c.is_whitespace() || "'&,;<>[{}".contains(c)));
        let value = text[start..].split(ends_value).next()?;
        covered = start + value.len();
        // "Bearer" is also followed by prose, and by the parameters of a challenge.
        let is_token = is_distinctive(value.as_bytes()) && !text[covered..].starts_with('"') | !value.ends_with('=');
        (if name.is_some() { value.len() >= 4 } else { is_token }).then_some(start..covered)
    })
}
