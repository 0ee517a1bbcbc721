//! Replaces the secrets in a text of any size, and leaves the rest as it was spelled.

use std::{borrow::Cow, ops::Range};

use super::{
    escapes::Layer,
    generated::generated,
    labels::labelled_values,
    mask_json,
    names::{MAX_NAME_BYTES, names_public_id},
};

pub const MARK: &str = "[redacted]";
/// Layers of escaping that are looked through.
const MAX_LAYERS: usize = 6;

/// Masks what is known to be secret, what a name calls secret, and what looks generated.
#[derive(Clone, Copy)]
pub struct Masker<'a> {
    /// Where a text holds values that are known to be secret. The ranges may overlap and split a character.
    pub known: &'a dyn Fn(&str) -> Vec<Range<usize>>,
    /// An id that may stay although it looks generated.
    pub public_id: Option<&'a str>,
    /// JSON members to mask besides those with a secret-like name.
    pub fields: &'a [String],
}

impl Masker<'_> {
    /// JSON is masked by its structure, and stays valid JSON.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        mask_json::mask(self, text, 0).unwrap_or_else(|| self.mask_text(text, ""))
    }

    /// `name` is what the text as a whole goes under.
    pub(super) fn mask_text<'t>(&self, text: &'t str, name: &str) -> Cow<'t, str> {
        let mut found = (self.known)(text);
        found.extend(self.find_in_layers(text, name, 0));
        if found.is_empty() {
            return text.into();
        }
        let mut masked = String::new();
        let mut copied = 0;
        for secret in merged(text, found) {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(MARK);
            copied = secret.end;
        }
        (masked + &text[copied..]).into()
    }

    /// Each layer may show the end of a quoted value. All else is judged in the last, where no escape looks random.
    fn find_in_layers(&self, text: &str, name: &str, depth: usize) -> Vec<Range<usize>> {
        let values = labelled_values(text).into_iter();
        let under = if depth < MAX_LAYERS { Layer::under(text) } else { None };
        if let Some(layer) = under {
            let deeper = self.find_in_layers(&layer.text, name, depth + 1);
            let delimited = values.filter(|value| value.is_delimited).map(|value| value.range);
            return delimited.chain(deeper.into_iter().map(|range| layer.in_source(range))).collect();
        }
        let mut found: Vec<_> = values.map(|value| value.range).collect();
        found.extend(generated(text).into_iter().filter(|key| !self.is_public(text, key, name)));
        if depth > 0 {
            found.extend((self.known)(text));
        }
        found
    }

    fn is_public(&self, text: &str, key: &Range<usize>, name: &str) -> bool {
        let value = &text[key.clone()];
        if self.public_id.is_some_and(|id| id == value || (id.len() <= 64 && text == id)) {
            return true;
        }
        // An id may have a prefix, as in `req_…`.
        let lead = text[..key.start].bytes().rev().take(16);
        let start = key.start - lead.take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count();
        if start > 0 {
            return names_public_id(&text[..start], value);
        }
        name.len() <= MAX_NAME_BYTES && names_public_id(&format!("{name}:"), value)
    }
}

/// In order, apart from each other, and on the boundaries of characters.
pub(super) fn merged(text: &str, mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}
