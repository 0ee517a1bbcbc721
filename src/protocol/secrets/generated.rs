//! Tells text that a machine drew at random from text that a person wrote.
//!
//! Each run of letters and digits is priced twice, in bits: as words and numbers, and as random characters. What the
//! first price exceeds the second by is the evidence that it was generated. Evidence adds up across punctuation, so a
//! key is found whole although it holds `/` or `-`, and the words of a path around it stay.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::ascii_pattern;

/// Anything shorter cannot be told from an abbreviation or a short hash.
const SHORTEST: usize = 12;
/// The evidence that makes a key.
const ENOUGH_BITS: f32 = 17.0;
/// So many hex digits are a key or a hash, whatever they spell.
const SHORTEST_HEX: usize = 16;
/// So many digits are more than any time or 64-bit id has.
const SHORTEST_DECIMAL: usize = 24;
/// Punctuation that is common in passwords, and rare between words.
const ODD_MARKS: &[u8] = b"!#$%&*+?@^~";

/// The price of each letter after any two others, in half bits and base 36. A row stands for two letters and a column
/// for the next, both in the order of `_a…z`, where `_` is a word's edge. `tests/interop/corpus/letters.py` writes it.
const LETTER_PRICES: &[u8; 27 * 27 * 28] = include_bytes!("letters.txt");

/// Forms that look random and that a reader needs.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // A time, a duration and a `traceparent`.
        r"\d{4}-?\d\d-?\d\dT\d\d[:-]?\d\d(?:[:-]?\d\d)?(?:\.\d+)?Z?",
        r"\b(?:P?\d+[dD])?T?\d+[hH]\d+[mM][\d.]+[sS]\b",
        r"\b00-[0-9a-f]{32}-[0-9a-f]{16}-0[0-9a-f]\b",
        // An address in memory, an IPv6 or MAC address, and the end of a Kubernetes pod's name.
        r"\b0x[[:xdigit:]]{1,16}\b",
        r"\b(?:[[:xdigit:]]{1,4}::?){2,7}[[:xdigit:]]{1,4}\b",
        r"-[b-df-hj-np-tv-xz24-9]{8,10}-[b-df-hj-np-tv-xz24-9]{5}\b",
        // The ranges of a regular expression.
        r"(?:a-[fz]|A-[FZ]|[01]-9){2,}|\[(?:a-[fz]|A-[FZ]|[01]-9)",
    ];
    ascii_pattern(&forms.join("|"))
});
pub(super) const UUID: &str = r"[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";
static UUIDS: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(UUID));

pub(super) fn warm_up() {
    LazyLock::force(&HARMLESS);
    LazyLock::force(&UUIDS);
}

/// Whether any of `text` looks generated, as a key, a token or a random password does.
pub fn looks_like_key(text: &str) -> bool {
    !generated(text).is_empty()
}

/// The parts of `text` that look generated, in no order.
pub(super) fn generated(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for run in runs(text.as_bytes(), u8::is_ascii_graphic).filter(|run| run.len() >= SHORTEST) {
        let mut bytes = text.as_bytes()[run.clone()].to_vec();
        let mut keys: Vec<_> = UUIDS.find_iter(&bytes).map(|uuid| uuid.range()).collect();
        let harmless = HARMLESS.find_iter(&text.as_bytes()[run.clone()]).map(|form| form.range());
        for settled in harmless.chain(keys.iter().cloned()) {
            bytes[settled].fill(b' ');
        }
        keys.extend(Parts::of(&bytes).keys());
        found.extend(keys.into_iter().map(|key| run.start + key.start..run.start + key.end));
    }
    found
}

fn runs(text: &[u8], belongs: impl Fn(&u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(&belongs)?;
        end = start + text[start..].iter().take_while(|byte| belongs(byte)).count();
        Some(start..end)
    })
}

/// A text as its runs of letters and digits, each with its evidence.
struct Parts<'a> {
    text: &'a [u8],
    parts: Vec<(Range<usize>, f32)>,
}

impl<'a> Parts<'a> {
    fn of(text: &'a [u8]) -> Self {
        let mut parts = Vec::new();
        for part in runs(text, u8::is_ascii_alphanumeric) {
            let bits = if is_short_folder(text, &part) { 0.0 } else { evidence(&text[part.clone()]) };
            parts.push((part, bits));
        }
        Self { text, parts }
    }

    fn span(&self, parts: &Range<usize>) -> Range<usize> {
        self.parts[parts.start].0.start..self.parts[parts.end - 1].0.end
    }

    /// The punctuation before a part that is not the first.
    fn gap_before(&self, part: usize) -> &[u8] {
        &self.text[self.parts[part - 1].0.end..self.parts[part].0.start]
    }

    fn keys(&self) -> Vec<Range<usize>> {
        let mut keys = Vec::new();
        let mut taken = 0;
        while taken < self.parts.len() {
            let (stretch, bits) = self.best_stretch_from(taken);
            let free = taken;
            taken = stretch.end;
            if bits < ENOUGH_BITS {
                continue;
            }
            let stretch = self.widened(stretch, free);
            taken = stretch.end;
            let key = self.span(&stretch);
            if key.len() >= SHORTEST {
                let padding = self.text[key.end..].iter().take(6).take_while(|byte| **byte == b'=').count();
                let is_assignment = self.text.get(key.end + padding).is_some_and(u8::is_ascii_alphanumeric);
                keys.push(key.start..key.end + if is_assignment { 0 } else { padding });
            }
        }
        keys
    }

    /// The parts from `first` on that have the most evidence together. It ends where words have outweighed it.
    fn best_stretch_from(&self, first: usize) -> (Range<usize>, f32) {
        let mut sum = self.parts[first].1;
        let mut best = (first..first + 1, sum);
        for next in first + 1..self.parts.len() {
            sum += self.gap_evidence(next);
            if sum <= 0.0 || sum < best.1 - ENOUGH_BITS || self.is_word(next) || next > best.0.end + 8 {
                break;
            }
            sum += self.parts[next].1;
            if sum > best.1 {
                best = (first..next + 1, sum);
            }
        }
        best
    }

    fn is_word(&self, part: usize) -> bool {
        let (range, bits) = &self.parts[part];
        range.len() >= 4 && *bits < 0.0 && self.text[range.start + 1].is_ascii_alphabetic()
    }

    /// Takes in the ends of a key that are too short to show anything. Parts before `free` belong to another.
    fn widened(&self, mut stretch: Range<usize>, free: usize) -> Range<usize> {
        let key = &self.text[self.span(&stretch)];
        let is_password = key.iter().any(|byte| *byte != b'+' && ODD_MARKS.contains(byte));
        let is_base64 = key.contains(&b'+') || key.contains(&b'/');
        let joins = |gap: &[u8]| {
            if is_password {
                return !gap.contains(&b' ') && gap != b"://";
            }
            gap.iter().all(|byte| b"-_+!#$%*^~".contains(byte) || (is_base64 && *byte == b'/'))
        };
        let mut first = stretch.start;
        while first > free.saturating_sub(SHORTEST) && !self.is_word(first - 1) && joins(self.gap_before(first)) {
            first -= 1;
        }
        stretch.start = first;
        while stretch.end < self.parts.len() && !self.is_word(stretch.end) && joins(self.gap_before(stretch.end)) {
            stretch.end += 1;
        }
        stretch
    }

    fn gap_evidence(&self, next: usize) -> f32 {
        let gap = self.gap_before(next);
        if gap.contains(&b' ') {
            return f32::NEG_INFINITY;
        }
        match gap.iter().filter(|byte| ODD_MARKS.contains(byte)).count() {
            0 if self.joins_abbreviation(next) => -10.0,
            0 if gap.len() == 1 && b"[]{}()|;`<".contains(&gap[0]) => -2.0,
            0 => -5.0,
            1 => 1.0,
            _ => 4.0,
        }
    }

    /// As in `k8s_cfg_v2`.
    fn joins_abbreviation(&self, next: usize) -> bool {
        let both = &self.text[self.span(&(next - 1..next + 1))];
        let is_one_case = !both.iter().any(u8::is_ascii_uppercase) || !both.iter().any(u8::is_ascii_lowercase);
        is_one_case && self.parts[next].0.len() <= 3 && matches!(self.gap_before(next), b"_" | b"-" | b"." | b"/")
    }
}

/// As in `/tmp/` or `/usr/`, which are no words and yet start no key.
fn is_short_folder(text: &[u8], part: &Range<usize>) -> bool {
    part.len() == 3
        && text[..part.start].ends_with(b"/")
        && text[part.end..].starts_with(b"/")
        && text[part.clone()].iter().all(u8::is_ascii_lowercase)
}

/// For a run of letters and digits. A number of ordinary length is no evidence either way.
fn evidence(part: &[u8]) -> f32 {
    let has = |class: fn(&u8) -> bool| part.iter().any(class);
    let alphabet = match (has(u8::is_ascii_lowercase), has(u8::is_ascii_uppercase), has(u8::is_ascii_digit)) {
        (false, false, _) if part.len() >= SHORTEST_DECIMAL => return 2.0 * ENOUGH_BITS,
        (false, false, _) => return 0.0,
        (true, true, true) => 62,
        (true, true, false) => 52,
        (_, _, true) => 36,
        (_, _, false) => 26,
    };
    let bits = price_as_words(part) - part.len() as f32 * (alphabet as f32).log2();
    let is_long_hex = |run: Range<usize>| {
        run.len() >= SHORTEST_HEX
            && part[run.clone()].iter().any(u8::is_ascii_digit)
            && part[run].iter().any(u8::is_ascii_alphabetic)
    };
    if part.len() >= SHORTEST_HEX && runs(part, u8::is_ascii_hexdigit).any(is_long_hex) {
        return bits.max(2.0 * ENOUGH_BITS);
    }
    // A short part in one case may be jargon such as `k8s` or `utf8mb4`.
    if alphabet <= 36 && part.len() <= 8 { bits.min(2.0 + 2.0 * part.len() as f32) } else { bits }
}

/// Reads `part` as an identifier such as `parseHTTP2Frame`, in which each further word or number costs extra.
fn price_as_words(mut part: &[u8]) -> f32 {
    let mut bits = 0.0;
    let mut is_first = true;
    while !part.is_empty() {
        let leading = |class: fn(&u8) -> bool, from: usize| part[from..].iter().take_while(|byte| class(byte)).count();
        let (length, extra) = match part {
            [b'0'..=b'9', ..] => (leading(u8::is_ascii_digit, 0), 3.0),
            [b'a'..=b'z', ..] => (leading(u8::is_ascii_lowercase, 0), 4.0),
            [_, b'a'..=b'z', ..] => (1 + leading(u8::is_ascii_lowercase, 1), 1.5),
            _ => {
                let capitals = leading(u8::is_ascii_uppercase, 0);
                let last_starts_word = part.get(capitals).is_some_and(u8::is_ascii_lowercase);
                (capitals - usize::from(last_starts_word), 4.0)
            }
        };
        let (piece, rest) = part.split_at(length);
        bits += if piece[0].is_ascii_digit() { 1.0 + 4.0 * length as f32 } else { price_of_word(piece) };
        bits += if is_first { 0.0 } else { extra };
        is_first = false;
        part = rest;
    }
    bits
}

fn price_of_word(word: &[u8]) -> f32 {
    let letters = word.iter().map(|letter| usize::from(letter.to_ascii_lowercase() - b'a') + 1);
    let mut before = [0, 0];
    let mut half_bits = 0;
    for letter in letters.chain([0]) {
        let price = char::from(LETTER_PRICES[(before[0] * 27 + before[1]) * 28 + letter]).to_digit(36).unwrap_or(0);
        // A row of one letter is padding.
        half_bits += if before == [letter; 2] { 2 } else { u64::from(price) };
        before = [before[1], letter];
    }
    let bits = half_bits as f32 / 2.0;
    // Any few letters may be an abbreviation.
    if word.len() <= 4 { bits.min(7.0 + 4.7 * word.len() as f32) } else { bits }
}
