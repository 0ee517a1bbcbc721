//! The escapes that may disguise a secret.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::Regex;

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\\+(?:u00([2-7][0-9a-fA-F])|([/"nrt]))|%([2-7][0-9a-fA-F])"#).expect("a valid pattern")
});
static ESCAPED_WORD: LazyLock<Regex> = LazyLock::new(|| {
    let plain = "[A-Za-z0-9+/=_.~-]*";
    let escape = r"%[0-9a-fA-F]{2}|\\+(?:u00[2-7][0-9a-fA-F]|/)|\p{Cf}";
    Regex::new(&format!("{plain}(?:(?:{escape}){plain})+")).expect("a valid pattern")
});

pub(super) fn warm_up() {
    LazyLock::force(&ESCAPE);
    LazyLock::force(&ESCAPED_WORD);
}

/// Undoes JSON and percent escapes of ASCII, at any depth of nesting.
pub fn unescape(text: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'\\', b'%', text.as_bytes()).is_none() {
        return text.into();
    }
    ESCAPE.replace_all(text, |escape: &regex::Captures| {
        let code = escape.get(1).or(escape.get(3)).and_then(|hex| u8::from_str_radix(hex.as_str(), 16).ok());
        match (code, escape.get(2).map(|letter| letter.as_str())) {
            (Some(code), _) => char::from(code).to_string(),
            (_, Some("n" | "r" | "t")) => " ".into(),
            (_, other) => other.unwrap_or_default().into(),
        }
    })
}

/// Runs of the characters that secrets are made of, with an escape or an invisible character among them.
pub fn escaped_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    ESCAPED_WORD.find_iter(text).map(|word| word.range())
}
