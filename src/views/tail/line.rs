//! Finds our records among the lines of a log, whatever a log collector has put around them.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::output::Record;

/// A prefix may have braces of its own, but a line of nothing else must not cost quadratic time.
const TRIED_BRACES: usize = 8;

/// Docker's log files and `journalctl -o json` hold each line in a string.
#[derive(Deserialize)]
struct Envelope {
    #[serde(alias = "MESSAGE")]
    log: String,
}

#[derive(Default)]
pub struct ParsedLine {
    pub record: Option<Record>,
    /// It has the remains of a record that cannot be read, perhaps beside a whole one.
    pub is_damaged: bool,
}

pub fn read(line: &str) -> ParsedLine {
    for (start, _) in line.match_indices('{').take(TRIED_BRACES) {
        let (before, json) = line.split_at(start);
        let mut found = if let Some((record, after)) = leading(json) {
            ParsedLine { record: Some(record), is_damaged: has_remains(after) }
        } else if let Some((Envelope { log }, _)) = leading(json) {
            read(&log)
        } else {
            continue;
        };
        if found.record.is_some() || found.is_damaged {
            found.is_damaged |= has_remains(before);
            return found;
        }
    }
    ParsedLine { record: None, is_damaged: has_remains(line) }
}

/// The value at the start, and what follows it.
fn leading<'a, T: Deserialize<'a>>(json: &'a str) -> Option<(T, &'a str)> {
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &json[values.byte_offset()..]))
}

/// Tells a part of a record from the lines of other programs, and from events of other kinds.
fn has_remains(text: &str) -> bool {
    // A collector may have escaped the quotes.
    static EVENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#""event[\\"]+ *: *[\\"]+(\w+)\\*""#));
    static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(timestamp|rule)\\*" *:"#));
    static END: LazyLock<Regex> = LazyLock::new(|| pattern(r#""suppressed\\*" *: *[0-9]+ *[,}]"#));

    if let Some(event) = EVENT.captures(text) {
        return matches!(&event[1], "violation" | "suppressed") && FIELD.is_match(text);
    }
    let is_cut_early =
        text.find(r#"{"timestamp":""#).is_some_and(|start| leading::<IgnoredAny>(&text[start..]).is_none());
    is_cut_early || END.is_match(text)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}
