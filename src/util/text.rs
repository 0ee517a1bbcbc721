//! Helpers for text that people read.

use std::{borrow::Cow, fmt::Write, time::Duration};

/// The valid word that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    valid
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Characters that take no room, reorder their neighbours or carry hidden text.
pub fn is_invisible(character: char) -> bool {
    matches!(character,
        '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2064}'
        | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Spells out whatever could move a terminal's cursor, break a line or hide text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() || is_invisible(c) || matches!(c, '\u{2028}' | '\u{2029}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            let _ = write!(shown, "{}", character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown.into()
}

/// The same JSON, with escapes for the characters that JSON allows and that a terminal would hide or act on.
pub fn visible_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        if is_invisible(character) || ('\x7f'..='\u{9f}').contains(&character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Starts what `whole_words` puts in place of the rest.
pub const CUT_MARK: &str = "… (";

/// Shortens text that is not redacted yet. The cut falls between words, because redaction would not
/// recognise half a secret.
pub fn whole_words(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}{CUT_MARK}{} bytes)", between_words(&text[..text.floor_char_boundary(max_bytes)]), text.len()).into()
}

/// The start of a longer text, without the last word, which may be half of one.
pub fn between_words(start: &str) -> &str {
    &start[..start.rfind(is_word_gap).unwrap_or(0)]
}

pub fn is_word_gap(character: char) -> bool {
    character.is_whitespace() || "\"<>。，、；".contains(character)
}

/// A value from the wire, in quotes and short enough for a sentence.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", whole_words(text, 200))
}

pub fn duration(span: Duration) -> String {
    match span.as_millis() {
        millis @ ..1_000 => format!("{millis} ms"),
        millis @ ..120_000 if millis % 1_000 < 50 => format!("{} s", span.as_secs()),
        ..120_000 => format!("{:.1} s", span.as_secs_f64()),
        _ => humantime::format_duration(Duration::from_secs(span.as_secs())).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_close_spellings() {
        assert_eq!(nearest("sse-bufered", ["stream-cut", "sse-buffered"]), Some("sse-buffered"));
        assert_eq!(nearest("zebra", ["stream-cut", "sse-buffered"]), None);
    }

    #[test]
    fn escape_sequences_and_overrides_become_text() {
        assert_eq!(printable("a\x1b[2J\u{202e}\n资"), "a\\u{1b}[2J\\u{202e}\\n资");
    }

    #[test]
    fn a_cut_never_splits_a_word() {
        assert_eq!(whole_words("key abcdefghij", 9), "key… (14 bytes)");
        assert_eq!(whole_words("资料资料", 4), "… (12 bytes)");
        assert_eq!(whole_words("资料，资料", 12), "资料… (15 bytes)");
    }
}
