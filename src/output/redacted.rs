//! The only form in which text from the wire reaches an output.

use std::{
    borrow::Cow,
    fmt,
    ops::{Deref, Range},
};

use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    audit::Secrets,
    protocol::secrets::{escaped_words, unescape},
    text::{is_invisible, printable, whole_words},
};

const MARK: &str = "[redacted]";
/// Longer text is cut, between words, before it is searched.
const MAX_SEARCHED_BYTES: usize = 16 << 10;
/// Layers of escaping that are looked through.
const MAX_LAYERS: usize = 4;

/// Text that is safe to write out: no known secret, no control or invisible character, and so no line feed.
/// It is not escaped for HTML, XML, Markdown or a shell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Redacted(String);

impl Redacted {
    /// Redacts first, then shortens to `max_chars`.
    pub fn new(text: &str, secrets: &Secrets, max_chars: usize) -> Self {
        let text = whole_words(text, MAX_SEARCHED_BYTES);
        let mut shown = without_secrets(&text, secrets).into_owned();
        // The text keeps its spelling, unless another spelling shows a secret.
        let mut layer = shown.clone();
        for _ in 0..MAX_LAYERS {
            let plain = unescape(&layer).replace(is_invisible, "");
            if plain == layer {
                break;
            }
            layer = without_secrets(&plain, secrets).into_owned();
            if layer != plain {
                shown.clone_from(&layer);
            }
        }
        let mut shown = printable(&shown).into_owned();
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

fn without_secrets<'a>(text: &'a str, secrets: &Secrets) -> Cow<'a, str> {
    let mut found = secrets.find(text);
    if found.is_empty() {
        return text.into();
    }
    // What an escape has cut off from a secret may be too short to be known in any layer.
    let touches_secret = |word: &Range<usize>| found.iter().any(|one| one.start < word.end && word.start < one.end);
    let rest: Vec<_> = escaped_words(text).filter(touches_secret).collect();
    found.extend(rest);
    found.sort_by_key(|range| range.start);
    let (mut clean, mut done) = (String::new(), 0);
    for range in found {
        let start = text.floor_char_boundary(range.start);
        if start > done || clean.is_empty() {
            clean.push_str(&text[done..start]);
            clean.push_str(MARK);
        }
        done = done.max(text.ceil_char_boundary(range.end));
    }
    (clean + &text[done..]).into()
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
