//! One quick pass over a raw message, which spares most messages the search of their decoded strings.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{
    Pattern,
    escapes::{printable_code, unescape_bytes},
    kinds,
};

static ESCAPED_SLASH: LazyLock<Finder> = LazyLock::new(|| Finder::new(r"\/"));
static ESCAPED_CODE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r"\u00"));

#[derive(Clone, Copy, Default)]
pub struct Prescan {
    pub may_hold_secret: bool,
    /// It spells a character that secrets are made of as a `\u` escape.
    pub has_needless_escapes: bool,
}

impl Prescan {
    pub fn or(self, other: Self) -> Self {
        Self {
            may_hold_secret: self.may_hold_secret || other.may_hold_secret,
            has_needless_escapes: self.has_needless_escapes || other.has_needless_escapes,
        }
    }
}

pub fn prescan(raw: &[u8], own_patterns: &[Pattern]) -> Prescan {
    let escaped = memchr::memchr(b'\\', raw).map(|first| &raw[first..]);
    let has_needless_escapes = escaped.is_some_and(has_needless_escape);
    let is_disguised = has_needless_escapes || escaped.is_some_and(|escaped| ESCAPED_SLASH.find(escaped).is_some());
    let may_match_own = !own_patterns.is_empty()
        && (has_needless_escapes
            || has_percent_escaped_letter(raw)
            || own_patterns.iter().any(|pattern| pattern.may_match(raw)));
    let may_hold_secret = may_match_own || kinds::any_in(raw) || (is_disguised && kinds::any_in(&unescape_bytes(raw)));
    Prescan { may_hold_secret, has_needless_escapes }
}

/// `<`, `>`, `&` and quotes do not count, since Go and .NET escape them in every message.
fn has_needless_escape(raw: &[u8]) -> bool {
    let mut escaped = ESCAPED_CODE.find_iter(raw).filter_map(|at| printable_code(&raw[at + r"\u00".len()..]));
    escaped.any(|(byte, _)| matches!(byte, b'+' | b'-'..=b':' | b'=' | b'@'..=b'Z' | b'_' | b'a'..=b'z' | b'~'))
}

fn has_percent_escaped_letter(raw: &[u8]) -> bool {
    let mut escaped = memchr::memchr_iter(b'%', raw).filter_map(|at| printable_code(&raw[at + 1..]));
    escaped.any(|(byte, _)| byte.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_escapes_of_ordinary_serialisers_raise_no_suspicion() {
        for text in [r"https:\/\/a.test\/b", r"\u003cb\u003e caf\u00e9", r"a\u003db\u002Bc", r#"{\"a\": \"b\\n\"}"#] {
            assert!(!prescan(text.as_bytes(), &[]).may_hold_secret, "{text}");
        }
    }

    #[test]
    fn they_hide_no_secret() {
        for text in [r"redis:\/\/app:Zk82hQx1@db", r"redis:\\\/\\\/app:Zk82hQx1\\u0040db", r"AK\u0049AQ3ZL7XW2M9RT5B4K"]
        {
            assert!(prescan(text.as_bytes(), &[]).may_hold_secret, "{text}");
        }
    }
}
