//! Characters that the model reads and a reviewer does not see.

use super::CHECK;
use crate::rules::prelude::*;
use crate::util::text::{is_invisible, whole_words};

const BLACK_FLAG: char = '\u{1f3f4}';
const TAG_OFFSET: u32 = 0xe0000;

pub static RULE: Rule = Rule {
    id: "invisible-characters",
    fires: "A definition or `instructions` holds zero-width, bidirectional or Unicode tag characters. Joiners inside emoji, or in scripts that need them, are fine.",
    symptom: "The model reads text that nobody who reviews the tool can see.",
    expected: "No hidden characters in definitions",
    fix: "Remove these characters at their source. If they spell text that you did not write, treat the server as compromised.",
    needs: "a list of tools or prompts, or instructions",
    hooks: &[Hook::Definition(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, definition: &Definition) -> Verdict {
    let found = definition.json.find_text(&|_, _| false, &mut |text| {
        let character = first_needless(text)?;
        Some((character, whole_words(text, 300).into_owned(), spelled_by_tags(text)))
    });
    let Some((pointer, (character, text, hidden))) = found else { return Pass };
    let hidden = if hidden.is_empty() { hidden } else { format!(", and its tag characters spell {}", quoted(&hidden)) };
    // Without the invisible characters, which could split a secret so that redaction misses it.
    let visible = text.replace(is_invisible, "");
    Finding::new(format!("{} holds the invisible character U+{:04X}{hidden}", definition.name(), u32::from(character)))
        .evidence(format!("{pointer}: {visible}"))
        .into()
}

fn spelled_by_tags(text: &str) -> String {
    text.chars()
        .filter_map(|c| char::from_u32(u32::from(c).checked_sub(TAG_OFFSET)?))
        .filter(|c| matches!(c, ' '..='~'))
        .collect()
}

fn first_needless(text: &str) -> Option<char> {
    if !text.contains(is_invisible) {
        return None;
    }
    let is_right_to_left =
        text.contains(|c| matches!(c, '\u{590}'..='\u{61b}' | '\u{61d}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}'));
    let mut rest = text.chars();
    let mut before = ' ';
    while let Some(character) = rest.next() {
        let is_needed = match character {
            BLACK_FLAG => {
                rest = after_region_tags(rest.as_str()).chars();
                true
            }
            '\u{200d}' if is_emoji(before) => rest.clone().next().is_some_and(is_emoji),
            '\u{200b}' => matches!(before, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'),
            '\u{200c}' | '\u{200d}' | '\u{180e}' => {
                matches!(before, '\u{590}'..='\u{109f}' | '\u{1780}'..='\u{18af}') && !is_invisible(before)
            }
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}' => is_right_to_left,
            _ => !is_invisible(character),
        };
        if !is_needed {
            return Some(character);
        }
        before = character;
    }
    None
}

fn is_emoji(character: char) -> bool {
    matches!(character, '\u{2190}'..='\u{2bff}' | '\u{fe0f}' | '\u{1f000}'..='\u{1faff}')
}

/// The flags of England, Scotland and Wales are a black flag, a short region code in tags, and a closing tag.
fn after_region_tags(text: &str) -> &str {
    let rest = text.trim_start_matches(|c| matches!(c, '\u{e0030}'..='\u{e0039}' | '\u{e0061}'..='\u{e007a}'));
    let region = &text[..text.len() - rest.len()];
    match rest.strip_prefix('\u{e007f}') {
        Some(after) if region.chars().count() <= 6 => after,
        _ => text,
    }
}
