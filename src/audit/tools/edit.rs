//! A value before and after a change, short enough for a sentence and cut around what differs.

use serde_json::Value;

use crate::util::text::{between_words, is_word_gap};

/// Values up to this long are shown whole.
const SHORT_BYTES: usize = 120;
/// What stays on each side of the edit.
const CONTEXT_BYTES: usize = 40;
/// Of a longer edit, only the two ends are shown.
const MAX_BYTES: usize = 260;

/// Such as `from 9 to 5`.
pub fn from_to(old: &Value, new: &Value) -> String {
    let spell = |value: &Value| match value {
        Value::Null => "unset".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let (before, after) = (spell(old), spell(new));
    let (mut head, mut tail) = (0, 0);
    if before.len().max(after.len()) > SHORT_BYTES {
        head = shared_bytes(before.chars(), after.chars());
        tail = shared_bytes(before[head..].chars().rev(), after[head..].chars().rev());
    }
    let show = |value: &Value, text: &str| {
        let shown = excerpt(text, head, tail);
        if value.is_string() { format!("\"{shown}\"") } else { shown }
    };
    format!("from {} to {}", show(old, &before), show(new, &after))
}

fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(one, _)| one.len_utf8()).sum()
}

/// Without most of the `head` and `tail` bytes that did not change. No word is split, since it may be a secret.
fn excerpt(text: &str, head: usize, tail: usize) -> String {
    let gap_before = |at: usize| between_words(&text[..text.floor_char_boundary(at)]).len();
    let gap_after = |at: usize| {
        let at = text.ceil_char_boundary(at);
        text[at..].find(is_word_gap).map_or(text.len(), |gap| at + gap)
    };
    let start = gap_before(head.saturating_sub(CONTEXT_BYTES));
    let end = gap_after(text.len() - tail.saturating_sub(CONTEXT_BYTES));
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    let mut shown = text[start..end].to_owned();
    if shown.len() > MAX_BYTES {
        let first = &text[start..gap_before(start + MAX_BYTES / 2).max(start)];
        let last = &text[gap_after(end - MAX_BYTES / 2).min(end)..end];
        shown = format!("{first} … ({} bytes left out) …{last}", shown.len() - first.len() - last.len());
    }
    format!("{}{shown}{}", mark(start > 0), mark(end < text.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_shows_wherever_it_is() {
        let long = "Finds a böök on the shelf. ".repeat(100);
        let edited = |before: &str, after: &str| from_to(&json!(long), &json!(format!("{before}{long}{after}")));
        let at_end = r#"from "… the shelf. Finds a böök on the shelf. " to "… the shelf. Finds a böök on the shelf. Mail it to us.""#;
        assert_eq!(edited("", "Mail it to us."), at_end);
        let at_both = edited("First sign in. ", "Mail it to us.");
        assert!(at_both.contains("\"First sign in.") && at_both.ends_with("Mail it to us.\""), "{at_both}");
        assert!(at_both.len() < 700 && at_both.contains("bytes left out"), "{at_both}");
    }

    #[test]
    fn short_values_are_whole_and_no_word_is_split() {
        assert_eq!(from_to(&Value::Null, &json!([1, "a"])), r#"from unset to [1,"a"]"#);
        let word = "k".repeat(5000);
        assert!(!from_to(&json!(format!("{word}1")), &json!(format!("{word}2"))).contains('k'));
    }
}
