//! The only form in which text from the wire reaches an output.

use std::{fmt, ops::Deref};

use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    audit::Secrets,
    util::text::{printable, whole_words},
};

/// Longer text is cut, between words, before it is searched.
const MAX_SEARCHED_BYTES: usize = 16 << 10;
/// Masking shortens a text, so this much is searched beyond what can be shown.
const SPARE_BYTES: usize = 1024;

/// Text that is safe to write out: no known secret, no control or invisible character, and so no line feed.
/// It is not escaped for HTML, XML, Markdown or a shell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Redacted(String);

impl Redacted {
    /// Redacts first, then shortens to `max_chars`.
    pub fn new(text: &str, secrets: &Secrets, max_chars: usize) -> Self {
        let shown_bytes = text.char_indices().nth(max_chars).map_or(text.len(), |(at, _)| at);
        let searched = whole_words(text, MAX_SEARCHED_BYTES.min(shown_bytes + SPARE_BYTES));
        Self::masked(&secrets.mask(&searched), max_chars)
    }

    /// A request's or a trace's id, which stays although it looks generated.
    pub fn id(id: &str, secrets: &Secrets, max_chars: usize) -> Self {
        Self::masked(&secrets.mask_id(&whole_words(id, SPARE_BYTES)), max_chars)
    }

    /// Text that the engine has masked, with the secrets of the exchange that it came from.
    pub(super) fn masked(masked: &str, max_chars: usize) -> Self {
        let mut shown = printable(masked).into_owned();
        if let Some((cut, _)) = shown.char_indices().nth(max_chars) {
            shown.replace_range(cut.., "…");
        }
        Self(shown)
    }

    /// Text that does not come from the wire.
    pub fn own(text: &str) -> Self {
        Self(printable(text).into_owned())
    }
}

impl<'de> Deserialize<'de> for Redacted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::own(&String::deserialize(deserializer)?))
    }
}

impl Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact(text: &str, max_chars: usize) -> String {
        let mut secrets = Secrets::default();
        secrets.add("q7Lw/2mZx+9RtYb4Kd8s");
        Redacted::new(text, &secrets, max_chars).0
    }

    #[test]
    fn a_secret_is_removed_in_any_spelling() {
        for spelling in [
            "q7Lw/2mZx+9RtYb4Kd8s",
            "q7Lw%2F2mZx%2B9RtYb4Kd8s",
            r"q7Lw\\/2mZx\\u002b9RtYb4Kd8s",
            "q7Lw/2mZx+\u{200b}9RtYb4Kd8s",
            "q7Lw%252F2mZx%252B9RtYb4Kd8s",
            "q7Lw/2mZx+9Rt%59b4Kd8s",
            "q7Lw/2mZx+9Rt\u{200b}Yb4Kd8s",
            "Q7LW/2MZX+9RTYB4KD8S",
        ] {
            assert_eq!(redact(&format!("got {spelling}!"), 99), "got [redacted]!");
        }
    }

    #[test]
    fn a_cut_leaves_no_part_of_a_secret() {
        assert_eq!(redact("got q7Lw/2mZx+9RtYb4Kd8s", 8), "got [red…");
    }

    #[test]
    fn an_id_stays_unless_it_is_a_known_secret() {
        let (mut secrets, id) = (Secrets::default(), "0b7d3a90-51c4-4f6e-a2d8-96e1c47b05f3");
        assert_eq!(&*Redacted::new(id, &secrets, 99), "[redacted]");
        assert_eq!(&*Redacted::id(id, &secrets, 99), id);
        secrets.add(id);
        assert_eq!(&*Redacted::id(id, &secrets, 99), "[redacted]");
    }

    #[test]
    fn labelled_values_go_and_prose_stays() {
        assert_eq!(
            redact(r#"{"api_key": "abcd"} Bearer x9f3k2m1q8 /cb?code=a1b2"#, 99),
            r#"{"api_key": "[redacted]"} Bearer [redacted] /cb?code=[redacted]"#
        );
        assert_eq!(
            redact(r#"code=a1b2&x=1 "password": "two words""#, 99),
            r#"code=[redacted]&x=1 "password": "[redacted]""#
        );
        let challenge = r#"Bearer resource_metadata="https://a.example.test/b%20c", a Bearer token, "code": -32600"#;
        assert_eq!(redact(challenge, 99), challenge);
    }
}
