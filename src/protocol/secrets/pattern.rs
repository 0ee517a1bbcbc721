//! One of the operator's `secret_patterns`.

use std::str::FromStr;

use itertools::Itertools;
use regex::{Regex, bytes};
use regex_syntax::hir::{Class, Hir, HirKind};

/// Whatever a character other than an ASCII letter or digit may be written as: an escape at any depth of nesting,
/// a surrogate pair, or the bytes of UTF-8.
const OTHER_SPELLING: &str = r"(?:\\+(?:u[[:xdigit:]]{4}|.)){1,2}|%[[:xdigit:]]{2}|[\xc0-\xff][\x80-\xbf]+";

/// The pattern is meant for decoded strings, and decoding every message would be slow. So it comes with a looser
/// form, which rules most messages out as they are on the wire.
#[derive(Clone)]
pub struct Pattern {
    pub regex: Regex,
    /// `None` if it is too large to compile.
    loose: Option<bytes::Regex>,
}

impl Pattern {
    /// Never false for JSON that holds a match, unless letters or digits are escaped in it.
    pub(super) fn may_match(&self, raw: &[u8]) -> bool {
        self.loose.as_ref().is_none_or(|loose| loose.is_match(raw))
    }
}

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let regex = Regex::new(text)?;
        let compile = |parsed| bytes::RegexBuilder::new(&loosen(&parsed)).unicode(false).build().ok();
        Ok(Self { regex, loose: regex_syntax::parse(text).ok().and_then(compile) })
    }
}

/// The same pattern without its anchors, and with each character in any spelling.
fn loosen(pattern: &Hir) -> String {
    let loose = match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => String::new(),
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().map(|c| one_of(&[(c, c)])).collect(),
        HirKind::Class(Class::Unicode(class)) => {
            one_of(&class.iter().map(|range| (range.start(), range.end())).collect_vec())
        }
        HirKind::Class(Class::Bytes(class)) => {
            one_of(&class.iter().map(|range| (range.start().into(), range.end().into())).collect_vec())
        }
        HirKind::Repetition(repeated) => {
            let most = repeated.max.map(|most| most.to_string()).unwrap_or_default();
            format!("{}{{{},{most}}}", loosen(&repeated.sub), repeated.min)
        }
        HirKind::Capture(group) => loosen(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(loosen).collect(),
        HirKind::Alternation(choices) => choices.iter().map(loosen).join("|"),
    };
    format!("(?:{loose})")
}

fn one_of(ranges: &[(char, char)]) -> String {
    if let [(only, last)] = ranges
        && only == last
        && only.is_ascii_punctuation()
    {
        return format!(r"(?:\\*\x{code:02x}|(?:\\+u00|%)(?i:{code:02x}))", code = *only as u8);
    }
    let ascii = ranges.iter().filter(|(first, _)| first.is_ascii());
    let mut choices = ascii
        .map(|(first, last)| format!(r"[\x{:02x}-\x{:02x}]", *first as u8, *last.min(&'\x7f') as u8))
        .collect_vec();
    if !ranges.iter().all(|(first, last)| (*first..=*last).all(|c| c.is_ascii_alphanumeric())) {
        choices.push(OTHER_SPELLING.into());
    }
    format!("(?:{})", choices.join("|"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{super::prescan, *};

    const PATTERNS: [&str; 7] = [
        r"^lib-\d{8}$",
        r"\bacme_[0-9a-f]{12}\b",
        r#"pin "\w{4}"\n"#,
        r"(?i)clé/[a-z<>&\\]{6}",
        r"(?m)^k=.{5}$",
        r"one|two words|smile😀{2}",
        r"(?-u:\w){6}\+\S+",
    ];

    #[test]
    fn ordinary_messages_need_no_second_look() {
        let patterns = PATTERNS.map(|pattern| pattern.parse().unwrap());
        let message = br#"{"text":"lib-1 \"acme_\" caf\u00e9 \u003cb\u003e https:\/\/a.test\/?q=a%20b\n"}"#;
        assert!(!prescan(message, &patterns).may_hold_secret);
    }

    #[test]
    fn no_match_is_ruled_out_however_json_spells_it() {
        for source in PATTERNS {
            let patterns: [Pattern; 1] = [source.parse().unwrap()];
            let unanchored = source.replace(['^', '$'], "").replace(r"\b", "");
            let texts = proptest::string::string_regex(&unanchored).unwrap();
            let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
            proptest!(config, |(text in texts, escaped in any::<u32>(), letters_too: bool, nested: bool)| {
                let mut json = String::new();
                for (at, character) in text.chars().enumerate() {
                    if escaped >> (at % 32) & 1 == 0 && (letters_too || !character.is_ascii_alphanumeric()) {
                        json.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
                    } else {
                        let quoted = serde_json::to_string(&character).unwrap();
                        json += &quoted[1..quoted.len() - 1];
                    }
                }
                let json = if nested { serde_json::to_string(&json).unwrap() } else { format!("\"{json}\"") };
                prop_assert!(prescan(json.as_bytes(), &patterns).may_hold_secret, "{} {}", source, json);
            });
        }
    }

    #[test]
    fn percent_escapes_hide_no_match() {
        for url in [r#""/?k=lib%2D48213907""#, r#""/?k=%6Cib-48213907""#] {
            assert!(prescan(url.as_bytes(), &[PATTERNS[0].parse().unwrap()]).may_hold_secret, "{url}");
        }
    }
}
