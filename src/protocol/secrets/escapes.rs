//! The escapes that may disguise a secret.

use std::{borrow::Cow, ops::Range};

use crate::util::text::is_invisible;

/// Undoes JSON and percent escapes of ASCII, at any depth of nesting. A line break or a tab becomes a space.
pub fn unescape(text: &str) -> Cow<'_, str> {
    match unescape_bytes(text.as_bytes()) {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(plain) => String::from_utf8(plain).expect("only ASCII was replaced, by ASCII").into(),
    }
}

pub fn unescape_bytes(text: &[u8]) -> Cow<'_, [u8]> {
    let Some(first) = memchr::memchr2(b'\\', b'%', text) else { return text.into() };
    let mut plain = Vec::with_capacity(text.len());
    plain.extend_from_slice(&text[..first]);
    let mut rest = &text[first..];
    while let [byte, after @ ..] = rest {
        let (byte, after) = match byte {
            b'\\' => backslash_escape(after, &mut plain),
            b'%' => printable_code(after).unwrap_or((b'%', after)),
            _ => (*byte, after),
        };
        plain.push(byte);
        let unchanged = next_escape(after);
        plain.extend_from_slice(&after[..unchanged]);
        rest = &after[unchanged..];
    }
    if plain.len() == text.len() { text.into() } else { plain.into() }
}

/// Escapes come in crowds, where a look at the next few bytes is cheaper than starting a search.
fn next_escape(text: &[u8]) -> usize {
    let near = text.iter().take(8).position(|byte| matches!(byte, b'\\' | b'%'));
    near.or_else(|| memchr::memchr2(b'\\', b'%', text)).unwrap_or(text.len())
}

/// Reads what follows a backslash. Further backslashes that turn out to escape nothing go to `plain`.
fn backslash_escape<'a>(text: &'a [u8], plain: &mut Vec<u8>) -> (u8, &'a [u8]) {
    let (backslashes, rest) = text.split_at(text.iter().take_while(|byte| **byte == b'\\').count());
    let escaped = match rest {
        [byte @ (b'"' | b'/'), after @ ..] => Some((*byte, after)),
        [b'n' | b'r' | b't', after @ ..] => Some((b' ', after)),
        [b'u', b'0', b'0', after @ ..] => printable_code(after),
        _ => None,
    };
    escaped.unwrap_or_else(|| {
        plain.extend_from_slice(backslashes);
        (b'\\', rest)
    })
}

/// The ASCII character that two hex digits stand for, and what follows them.
pub(super) fn printable_code(text: &[u8]) -> Option<(u8, &[u8])> {
    let [high @ b'2'..=b'7', low, after @ ..] = text else { return None };
    Some(((high - b'0') << 4 | char::from(*low).to_digit(16)? as u8, after))
}

/// A text with one layer of escapes undone, which knows where each of its parts came from.
pub struct Layer {
    pub text: String,
    /// The end of each escape, here and in the source.
    ends: Vec<(usize, usize)>,
}

impl Layer {
    /// Undoes backslash, percent and HTML escapes, and drops colour codes and invisible characters.
    /// `None` if `source` has none of them.
    pub fn under(source: &str) -> Option<Self> {
        let mut layer = Self { text: String::new(), ends: Vec::new() };
        let mut copied = 0;
        for (at, byte) in source.bytes().enumerate() {
            let may_start_escape = matches!(byte, b'\\' | b'%' | b'&' | 0x1b | 0xc0..);
            if !may_start_escape || at < copied {
                continue;
            }
            let Some((character, length)) = escape(&source[at..]) else { continue };
            layer.text.push_str(&source[copied..at]);
            layer.text.extend(character);
            copied = at + length;
            layer.ends.push((layer.text.len(), copied));
        }
        if layer.ends.is_empty() {
            return None;
        }
        layer.text.push_str(&source[copied..]);
        Some(layer)
    }

    pub fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let position = |at: usize| match self.ends.partition_point(|(end, _)| *end <= at).checked_sub(1) {
            Some(last) => self.ends[last].1 + at - self.ends[last].0,
            None => at,
        };
        position(self.text.floor_char_boundary(range.start))..position(self.text.ceil_char_boundary(range.end))
    }
}

/// What the escape at the start of `text` stands for, if for anything, and its length.
fn escape(text: &str) -> Option<(Option<char>, usize)> {
    let (character, length) = match text.as_bytes() {
        [b'\\', byte @ (b'\\' | b'"' | b'\'' | b'/'), ..] => (char::from(*byte), 2),
        [b'\\', b'n', ..] => ('\n', 2),
        [b'\\', b'r', ..] => ('\r', 2),
        [b'\\', b't', ..] => ('\t', 2),
        [b'\\', b'u', ..] => (numbered(text.get(2..6)?, 16)?, 6),
        [b'\\', b'x', ..] => (numbered(text.get(2..4)?, 16)?, 4),
        [b'%', ..] => percent_escape(text)?,
        [b'&', ..] => entity(text)?,
        [0x1b, b'[', rest @ ..] => {
            let digits = rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
            return (rest.get(digits) == Some(&b'm')).then_some((None, digits + 3));
        }
        _ => return text.chars().next().filter(|first| is_invisible(*first)).map(|first| (None, first.len_utf8())),
    };
    Some((Some(character), length))
}

/// Only what stands for text counts, since a password may hold `%` and two hex digits by chance.
fn percent_escape(text: &str) -> Option<(char, usize)> {
    let first = numbered(text.get(1..3)?, 16)? as u8;
    let length = "%00".len() * first.leading_ones().max(1) as usize;
    let character = percent_encoding::percent_decode_str(text.get(..length)?).decode_utf8().ok()?.chars().next()?;
    (!character.is_control() || character.is_ascii_whitespace()).then_some((character, length))
}

fn numbered(digits: &str, radix: u32) -> Option<char> {
    if digits.starts_with('+') {
        return None;
    }
    Some(char::from_u32(u32::from_str_radix(digits, radix).ok()?).unwrap_or(char::REPLACEMENT_CHARACTER))
}

fn entity(text: &str) -> Option<(char, usize)> {
    // Browsers take this one without its semicolon, and Starlette writes it so.
    if text.starts_with("&nbsp") && !text.starts_with("&nbsp;") {
        return Some((' ', "&nbsp".len()));
    }
    let end = text.bytes().take("&#x10ffff;".len()).position(|byte| byte == b';')?;
    let character = match &text[1..end] {
        "quot" => '"',
        "apos" => '\'',
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "nbsp" => ' ',
        other => match other.strip_prefix("#x") {
            Some(digits) => numbered(digits, 16)?,
            None => numbered(other.strip_prefix('#')?, 10)?,
        },
    };
    Some((character, end + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_of_ascii_are_undone_at_any_depth_and_others_stay() {
        assert_eq!(unescape(r#"a\\\"b\/c\\u002b%2Fd\ne"#), r#"a"b/c+/d e"#);
        for text in [r"C:\\x\\", r"\u00e9 100% %zz %C3%A9 资\", "%"] {
            assert!(matches!(unescape(text), Cow::Borrowed(same) if same == text));
        }
    }

    #[test]
    fn a_layer_leads_back_to_whole_escapes() {
        let source = "&quot;a%2Fb\\u00e9\u{200b}c&#x27; \x1b[1;32m\\\\n";
        let layer = Layer::under(source).unwrap();
        assert_eq!(layer.text, "\"a/béc' \\n");
        assert_eq!(&source[layer.in_source(2..7)], "%2Fb\\u00e9\u{200b}c");
        assert!(Layer::under("R&D; 5% 资料 \\d").is_none());
    }
}
