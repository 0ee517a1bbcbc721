//! An error's text with its variable parts taken out.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{protocol::refusal, util::text::CUT_MARK};

/// Stands for words that were seen to vary.
const VALUE: &str = "<value>";

/// Each placeholder with what it replaces. Of those that match at one place, the first wins.
const VARIABLES: [(&str, &str); 7] = [
    ("<url>", r#"[a-zA-Z][a-zA-Z0-9+]*://[^\s'"<>]*[^\s'"<>.,;:)]"#),
    ("<address>", r"[a-zA-Z0-9._+-]+@[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)+|[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?::[0-9]+)?"),
    ("<time>", r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}[T ])?[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9:]{4,5})?"),
    ("<path>", r#"(?:[A-Z]:\\|(?-u:\B)(?:~|\.\.?)?/)[^\s'"<>:,;)]+|(?:[a-zA-Z0-9_.-]+/)+[a-zA-Z0-9_-]+\.[a-z0-9]+"#),
    ("<id>", r"\[redacted\]"),
    ("<n>", r"[0-9]+(?:[.,][0-9]+)*(?:[mnu]?s)?(?-u:\b)(?:-[a-zA-Z0-9]+)*"),
    ("<id>", r"(?:[a-zA-Z_]+-)*[a-zA-Z_]*[0-9][a-zA-Z0-9_]*(?:-[a-zA-Z0-9]+)*"),
];

/// The part of a text that says what went wrong: without the words that SDKs put before every error, and without a stack.
pub fn gist(text: &str) -> &str {
    static STACK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\n[ \t]+at ").unwrap());
    let text = refusal::without_wrapper(text);
    let text = STACK.find(text).map_or(text, |stack| &text[..stack.start()]);
    let text = text.split(CUT_MARK).next().unwrap_or(text).trim();
    if text.contains("Traceback (most recent call last)") { text.lines().last().unwrap_or(text) } else { text }
}

/// Takes out what varies by its very form: numbers, ids, times, addresses and paths.
pub fn of(gist: &str) -> String {
    static ANY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&VARIABLES.map(|(_, pattern)| format!("({pattern})")).join("|")).unwrap());
    let placeholder = |found: &Captures| {
        let kind = (0..VARIABLES.len()).find(|kind| found.get(kind + 1).is_some());
        kind.map_or(VALUE, |kind| VARIABLES[kind].0)
    };
    words(&ANY.replace_all(gist, placeholder)).join(" ")
}

/// A quoted value is one word, and so is a clause in a script without spaces.
fn words(pattern: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:'[^'\n]*'|"[^"\n]*"|`[^`\n]*`)[^\s]*|[^\s：，]+[：，]?|[：，]"#).unwrap());
    WORD.find_iter(pattern).map(|word| word.as_str()).collect()
}

/// The pattern that covers both, if they are one sentence with different values.
pub fn widen(one: &str, other: &str) -> Option<String> {
    let (one, other) = (words(one), words(other));
    word_by_word(&one, &other).or_else(|| around_one_gap(&one, &other)).map(|words| words.join(" "))
}

fn word_by_word<'a>(one: &[&'a str], other: &[&str]) -> Option<Vec<&'a str>> {
    if one.len() != other.len() {
        return None;
    }
    let (mut merged, mut same, mut different) = (Vec::new(), 0, 0);
    for (ours, theirs) in one.iter().zip(other) {
        if ours == theirs {
            same += 1;
        } else if !is_value(ours) || !is_value(theirs) {
            different += 1;
        }
        merged.push(if ours == theirs { ours } else { VALUE });
    }
    (same > 0 && same >= 2 * different).then_some(merged)
}

fn around_one_gap<'a>(one: &[&'a str], other: &[&str]) -> Option<Vec<&'a str>> {
    let head = one.iter().zip(other).take_while(|(ours, theirs)| ours == theirs).count();
    let ends = one[head..].iter().rev().zip(other[head..].iter().rev());
    let tail = ends.take_while(|(ours, theirs)| ours == theirs).count();
    let same = head + tail;
    if same < 2 || 2 * same < one.len().min(other.len()) {
        return None;
    }
    let mut merged = [&one[..head], &[VALUE], &one[one.len() - tail..]].concat();
    merged.dedup_by(|one, other| *one == VALUE && *other == VALUE);
    Some(merged)
}

fn is_value(word: &str) -> bool {
    word.starts_with(['\'', '"', '`', '<'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variable_parts_go_and_constants_stay() {
        for (text, expected) in [
            ("Order 17: KeyError 'warehouse_id'", "Order <n>: KeyError 'warehouse_id'"),
            ("Error calling tool 'stock': 'warehouse_id'", "'warehouse_id'"),
            ("MCP error -32603: job ab-12f9 took 1.5s", "job <id> took <n>"),
            ("connect ECONNREFUSED 10.0.0.7:5432", "connect ECONNREFUSED <address>"),
            ("No mail for ann@example.test since 2026-08-01T10:00:00Z", "No mail for <address> since <time>"),
            ("GET https://a.example.test/b?c=1: no read/write on /var/db", "GET <url>: no read/write on <path>"),
            ("TypeError: x is not a function\n    at run (/app/a.js:1:2)", "TypeError: x is not a function"),
            ("Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'sku'", "KeyError: 'sku'"),
        ] {
            assert_eq!(of(gist(text)), expected);
        }
    }

    #[test]
    fn only_one_sentence_with_different_values_is_widened() {
        for (one, other, expected) in [
            ("No results for rust", "No results for async python", Some("No results for <value>")),
            ("No results for <value>", "No results for a b c d e f", Some("No results for <value>")),
            ("Unknown 'a b'", "Unknown 'c'", Some("Unknown <value>")),
            ("User ann may not read x", "User bob may not read y", Some("User <value> may not read <value>")),
            ("'warehouse_id'", "'sku'", None),
            ("The index is offline", "The backend refused request <n>", None),
        ] {
            assert_eq!(widen(one, other).as_deref(), expected);
        }
    }
}
