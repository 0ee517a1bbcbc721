//! Masks a text that was cut short. JSON is closed first, since only whole JSON is masked by its structure.

use crate::util::text::between_words;

pub struct CutJson<'a> {
    /// Up to a place where no value is split, other than a string between two words.
    start: &'a str,
    /// What makes that whole JSON. It is empty for other text.
    closers: String,
}

impl<'a> CutJson<'a> {
    pub fn new(text: &'a str) -> Self {
        if !text.trim_start().starts_with(['{', '[']) {
            return Self { start: between_words(text), closers: String::new() };
        }
        // The open brackets are a tree, so that a place is noted without copying them.
        let mut brackets: Vec<(char, Option<usize>)> = Vec::new();
        let mut open = None;
        let mut safe = (0, None, false);
        let (mut is_in_string, mut is_escaped, mut is_value) = (false, false, false);
        for (at, character) in text.char_indices() {
            let is_in_list = open.is_some_and(|index: usize| brackets[index].0 == ']');
            match character {
                _ if is_escaped => is_escaped = false,
                '\\' if is_in_string => is_escaped = true,
                '"' => {
                    is_in_string = !is_in_string;
                    if is_value || is_in_list {
                        safe = (at + 1, open, is_in_string);
                    }
                }
                ' ' if is_in_string && (is_value || is_in_list) => safe = (at, open, true),
                _ if is_in_string => {}
                ':' => is_value = true,
                ',' => {
                    is_value = false;
                    safe = (at, open, false);
                }
                '{' | '[' => {
                    brackets.push((if character == '{' { '}' } else { ']' }, open));
                    open = Some(brackets.len() - 1);
                    is_value = false;
                    safe = (at + 1, open, false);
                }
                '}' | ']' => {
                    open = open.and_then(|index| brackets[index].1);
                    safe = (at + 1, open, false);
                }
                _ => {}
            }
        }
        let (end, open, is_in_string) = safe;
        let mut closers = String::from(if is_in_string { "\"" } else { "" });
        closers.extend(std::iter::successors(open, |index| brackets[*index].1).map(|index| brackets[index].0));
        Self { start: &text[..end], closers }
    }

    /// The result is cut as the text was.
    pub fn mask(&self, mask: impl FnOnce(&str) -> String) -> String {
        let masked = mask(&format!("{}{}", self.start, self.closers));
        // A secret that was masked whole has taken its own closers with it.
        let closed = masked.chars().rev().zip(self.closers.chars().rev()).take_while(|(own, added)| own == added);
        masked[..masked.len() - closed.count()].to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Masker, *};

    const DOCUMENT: &str =
        r#"{"a": [1, "two words", {"b\"": null}], "credentials": {"x": "plum tree"}, "c": "é \" d"}"#;

    #[test]
    fn json_that_is_cut_anywhere_is_closed_and_shows_no_secret() {
        let masker = Masker { known: &|_| Vec::new(), public_id: None, fields: &[] };
        for (end, _) in DOCUMENT.char_indices().skip(1) {
            let cut = CutJson::new(&DOCUMENT[..end]);
            let whole = format!("{}{}", cut.start, cut.closers);
            assert!(serde_json::from_str::<serde_json::Value>(&whole).is_ok(), "{whole}");
            assert!(!cut.mask(|whole| masker.mask(whole).into_owned()).contains("pl"), "{whole}");
        }
    }

    #[test]
    fn no_word_is_split() {
        for (text, kept) in [(r#"{"a": "one tw"#, r#"{"a": "one"#), ("<p>one tw", "<p>one"), ("[12, 34", "[12")] {
            assert_eq!(CutJson::new(text).mask(str::to_owned), kept);
        }
    }
}
