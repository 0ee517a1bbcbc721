//! Where a value ends, in text whose syntax is not known and which may have been cut short.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{ascii_pattern, looks_like_key, names::is_among};
use crate::util::text::CUT_MARK;

/// Without quotes, these say that there is no secret.
const NO_VALUES: &str = "null none nil undefined true false";

/// The start of the next `name=value` or `name: value`.
static NEXT_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z_][\w.-]{0,40}";
    ascii_pattern(&format!(r"^(?:[&;,]{name}=|; ?{name} {name}=|[,;]? ['\x22:]?{name}['\x22]? ?(?:=[^=\s]|=>|:))"))
});
/// A header's value that lists parameters, as cookies and the `Digest` scheme do.
static PARAMETERS: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(r"^(?:[\w-]{1,40} )?[\w.-]{1,60}=[^=\s]"));
/// A list, an object, or a constructor around the value.
static OPENING: LazyLock<Regex> =
    LazyLock::new(|| ascii_pattern(r"^(?:[A-Za-z]{1,30}\(|[Aa]rray\s{1,40}\(|[A-Z]\w{1,30} \{|[\[{(])"));
/// A shell's or a template's variable, unless it has a default, which may be the secret.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(r"^\$\{[A-Za-z_][\w.]{0,60}[}#%]"));

pub(super) fn warm_up() {
    for pattern in [&NEXT_FIELD, &PARAMETERS, &OPENING, &VARIABLE] {
        LazyLock::force(pattern);
    }
}

pub(super) struct Value {
    pub range: Range<usize>,
    /// Whether its syntax shows its end even while the text still has escapes.
    pub is_delimited: bool,
}

impl Value {
    pub fn delimited(range: Range<usize>) -> Self {
        Self { range, is_delimited: true }
    }
}

/// How far a value without quotes may go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Word,
    /// In a URL's query.
    Parameter,
    /// Among other fields, or in a sentence.
    Field,
    /// Its name starts the line.
    Line,
    /// A scheme and a credential, or a list of parameters.
    Header,
}

pub(super) fn read(text: &str, start: usize, reach: Reach) -> Option<Value> {
    if let Some(value) = quoted(text, start) {
        return Some(value);
    }
    let rest = &text[start..];
    let near = &rest[..rest.floor_char_boundary(NO_VALUES.len())];
    if is_among(near.split([' ', ',', ';', ')', '}', ']', '\n', '\r', '"', '&']).next()?, NO_VALUES) {
        return None;
    }
    if VARIABLE.is_match(rest.as_bytes()) {
        return None;
    }
    if let Some(opening) = OPENING.find(rest.as_bytes()) {
        let end = end_of_brackets(text, start + opening.end());
        // A password may start with a bracket by chance.
        let goes_on = text[end..].starts_with(|c: char| !c.is_whitespace() && !",;)]}\"'…".contains(c));
        return Some(Value::delimited(start..if goes_on { end_of_bare(text, end, reach) } else { end }));
    }
    let bare = text[start..end_of_bare(text, start, reach)].trim_end();
    let closes_own_bracket = (bare.ends_with(')') && bare.contains('(')) || (bare.ends_with('}') && bare.contains('{'));
    let length = if closes_own_bracket { bare } else { bare.strip_suffix([',', ';', ')', '}']).unwrap_or(bare) }.len();
    Some(Value { range: start..start + length, is_delimited: reach == Reach::Parameter })
}

/// The inside of the string that starts at `start`, perhaps after a prefix such as Python's `b`.
pub(super) fn quoted(text: &str, start: usize) -> Option<Value> {
    let open = start + usize::from(text[start..].starts_with(['b', 'u', 'r', 'f']));
    let quote = *text.as_bytes().get(open).filter(|byte| is_quote(**byte))?;
    // This quote closes a string that ends in the name.
    let inside = &text[open + 1..];
    if inside.is_empty()
        || [",\"", ", \"", "}}", "}]", "},"].iter().any(|next| inside.starts_with(next))
        || inside == "}"
    {
        return None;
    }
    Some(Value::delimited(open + 1..end_of_string(text, open + 1, quote)))
}

fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

/// Whether a quote that `rest` follows ends a string, unlike the one in `it's`.
fn may_follow_string(rest: &[u8]) -> bool {
    match rest {
        [] => true,
        [b',' | b';' | b'.' | b':' | b')' | b']' | b'}' | b'/', next, ..] if next.is_ascii_alphanumeric() => {
            NEXT_FIELD.is_match(rest)
        }
        [next, ..] => next.is_ascii_whitespace() || !next.is_ascii() || b",;.:)]}<>/&\"\\".contains(next),
    }
}

fn is_cut(rest: &[u8]) -> bool {
    rest.starts_with(CUT_MARK.as_bytes())
}

fn end_of_string(text: &str, mut at: usize, quote: u8) -> usize {
    loop {
        match &text.as_bytes()[at..] {
            [b'\\', b'\\' | b'"' | b'\'', ..] => at += 2,
            // SQL, YAML and CSV escape a quote by doubling it.
            [first, second, _, ..] if [*first, *second] == [quote; 2] => at += 2,
            [first, rest @ ..] if *first == quote && may_follow_string(rest) => return at,
            rest if rest.is_empty() || is_cut(rest) => return at,
            _ => at += 1,
        }
    }
}

/// Starts inside one bracket, and ends after the one that closes it.
fn end_of_brackets(text: &str, mut at: usize) -> usize {
    let bytes = text.as_bytes();
    let mut depth = 1_usize;
    while depth > 0 && at < bytes.len() && !is_cut(&bytes[at..]) {
        match bytes[at] {
            b'[' | b'{' | b'(' => depth += 1,
            b']' | b'}' | b')' => depth -= 1,
            quote @ (b'"' | b'\'') => {
                at = end_of_string(text, at + 1, quote);
                if bytes.get(at) != Some(&quote) {
                    break;
                }
            }
            _ => {}
        }
        at += 1;
    }
    at
}

/// Up to the next end tag.
pub(super) fn end_of_markup(text: &str, start: usize) -> usize {
    let ends = |at: &usize| text.as_bytes()[*at..].starts_with(b"</") || is_cut(&text.as_bytes()[*at..]);
    (start..text.len()).find(ends).unwrap_or(text.len())
}

fn end_of_bare(text: &str, start: usize, reach: Reach) -> usize {
    let bytes = text.as_bytes();
    let lists_parameters = reach == Reach::Header && PARAMETERS.is_match(&bytes[start..]);
    let mut word_start = start;
    let mut at = start;
    while let [byte, after @ ..] = &bytes[at..] {
        let rest = &bytes[at..];
        let is_end = match byte {
            b'\n' | b'\r' => true,
            b'<' => is_tag(after),
            _ if is_quote(*byte) && lists_parameters && bytes[at - 1] == b'=' => {
                at = end_of_string(text, at + 1, *byte);
                bytes.get(at) != Some(byte)
            }
            _ if is_quote(*byte) => closes_outer_string(after),
            _ if is_cut(rest) => true,
            _ if lists_parameters => false,
            b'&' if reach == Reach::Parameter => true,
            b'&' | b';' | b',' if reach != Reach::Line => NEXT_FIELD.is_match(rest),
            b' ' | b'\t' => {
                let word = &text[word_start..at];
                let is_first = word_start == start;
                word_start = at + 1;
                NEXT_FIELD.is_match(rest) && !(is_first && reach == Reach::Header)
                    || is_last_word(word, is_first, reach)
            }
            _ => false,
        };
        if is_end {
            break;
        }
        at += 1;
    }
    at
}

/// Whether this follows the `<` of an end tag or a line break.
fn is_tag(rest: &[u8]) -> bool {
    let name = rest.iter().skip(1).take(20).take_while(|byte| byte.is_ascii_alphanumeric()).count();
    (rest.starts_with(b"/") && rest.get(1 + name) == Some(&b'>'))
        || rest.starts_with(b"br>")
        || rest.starts_with(b"br ")
}

fn closes_outer_string(rest: &[u8]) -> bool {
    let closers = rest.iter().take(8).take_while(|byte| b",;)]}>".contains(byte)).count();
    rest.get(closers).is_none_or(|next| next.is_ascii_whitespace() || (closers > 0 && (*next == b'"' || closers == 8)))
}

/// A passphrase goes on after a space. A key does not, nor does a password such as `hunter2` in a sentence.
fn is_last_word(word: &str, is_first: bool, reach: Reach) -> bool {
    match reach {
        Reach::Word | Reach::Parameter => true,
        Reach::Field if is_first && word.contains(|c: char| c.is_ascii_digit()) => true,
        Reach::Header if is_first => word.len() >= 20 && looks_like_key(word),
        _ => word.len() >= 16 && looks_like_key(word),
    }
}

/// YAML's value on the lines after its name, which stands at `indent`.
pub(super) fn block(text: &str, start: usize, indent: usize) -> Option<Value> {
    let rest = text[start..].trim_start_matches(['|', '>']).trim_start_matches(['+', '-', '\r']).strip_prefix('\n')?;
    let first = text.len() - rest.len();
    let mut end = first;
    for line in rest.split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '\t']);
        let depth = line.len() - content.len();
        if depth <= indent && !(depth == indent && content.starts_with("- ")) && !content.trim().is_empty() {
            break;
        }
        end += line.len();
    }
    let value = text[first..end].trim_start();
    Some(Value { range: end - value.len()..end - value.len() + value.trim_end().len(), is_delimited: false })
}
