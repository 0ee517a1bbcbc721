//! A caller's credential, prepared for finding it again in any text.

use std::ops::Range;

use memchr::{memchr_iter, memmem};

use super::secrets::unescape_bytes;

/// This much of it is looked for first.
const SAMPLE: usize = 8;
/// Preparing a fast search costs more than a plain one takes in a text of this size.
const SHORT_TEXT: usize = 1024;

pub struct Credential {
    bytes: Box<[u8]>,
    /// A part that no serialiser needs to escape.
    sample: Range<usize>,
}

impl Credential {
    pub fn new(bytes: &[u8]) -> Self {
        let end = bytes.len().saturating_sub(SAMPLE)..bytes.len();
        let plain = if is_all_plain(&bytes[end.clone()]) { end } else { longest_plain_run(bytes) };
        let sample = plain.end.saturating_sub(SAMPLE).max(plain.start)..plain.end;
        Self { bytes: bytes.into(), sample }
    }

    pub fn starts_with(&self, start: &str) -> bool {
        self.bytes.starts_with(start.as_bytes())
    }

    /// `is_escaped` says that the text may spell letters and digits as escapes.
    pub fn is_in(&self, text: &[u8], is_escaped: bool) -> bool {
        if text.len() < self.bytes.len() || (!is_escaped && !self.is_sample_in(text)) {
            return false;
        }
        let holds = |text: &[u8]| memmem::find(text, &self.bytes).is_some();
        holds(text) || ((is_escaped || !is_all_plain(&self.bytes)) && holds(&unescape_bytes(text)))
    }

    fn is_sample_in(&self, text: &[u8]) -> bool {
        let sample = &self.bytes[self.sample.clone()];
        // Lower-case letters are common in any text, so another byte is looked for.
        match sample.iter().position(|byte| !byte.is_ascii_lowercase()) {
            Some(rare) if text.len() <= SHORT_TEXT => {
                memchr_iter(sample[rare], &text[rare..]).any(|start| text[start..].starts_with(sample))
            }
            _ => memmem::find(text, sample).is_some(),
        }
    }
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

fn is_all_plain(bytes: &[u8]) -> bool {
    bytes.iter().copied().all(is_plain)
}

fn longest_plain_run(bytes: &[u8]) -> Range<usize> {
    let mut longest = 0..0;
    let mut start = 0;
    for run in bytes.split(|byte| !is_plain(*byte)) {
        if run.len() >= longest.len() {
            longest = start..start + run.len();
        }
        start += run.len() + 1;
    }
    longest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_found_in_each_spelling_and_never_by_a_part() {
        let credential = Credential::new(b"q7/Lw2mZx9RtYb+4K=");
        for text in ["a q7/Lw2mZx9RtYb+4K= b", r"q7\/Lw2mZx9RtYb\u002b4K=", "?t=q7%2FLw2mZx9RtYb%2B4K%3D"] {
            assert!(credential.is_in(text.as_bytes(), false), "{text}");
        }
        assert!(credential.is_in(br"q7/Lw2mZx9Rt\u0059b+4K=", true));
        assert!(Credential::new(b"q7/Lw2mZx9RtYb4K").is_in(br"q7\/Lw2mZx9RtYb4K", false));
        assert!(!credential.is_in(b"only this: Lw2mZx9RtYb+4K=", true));
    }

    #[test]
    fn it_is_found_at_either_end_of_a_text_of_any_size() {
        for token in ["q7Lw2mZx9RtYb4K", "7Qabcdefghij", "abcdefg7", "+/+/+/+/"] {
            for padding in [0, 100, 5000].map(|length| "x7 ".repeat(length)) {
                let credential = Credential::new(token.as_bytes());
                assert!(credential.is_in(format!("{token}{padding}").as_bytes(), false), "{token}");
                assert!(credential.is_in(format!("{padding}{token}").as_bytes(), false), "{token}");
                assert!(!credential.is_in(padding.as_bytes(), false));
            }
        }
    }
}
