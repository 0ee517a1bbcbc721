//! A caller's credential, prepared for finding it again in any text.

use memchr::memmem::{self, Finder};

use super::secrets::unescape_bytes;

/// Preparing the search for a whole token costs more than a small message does, so this much is looked for first.
const SAMPLE: usize = 8;

pub struct Credential {
    bytes: Box<[u8]>,
    /// A part that no serialiser needs to escape.
    sample: Finder<'static>,
    needs_escapes: bool,
}

impl Credential {
    pub fn new(bytes: &[u8]) -> Self {
        let runs = bytes.split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'-' | b'_' | b'.'));
        let plain = runs.max_by_key(|run| run.len()).unwrap_or_default();
        let sample = Finder::new(&plain[plain.len().saturating_sub(SAMPLE)..]).into_owned();
        Self { bytes: bytes.into(), sample, needs_escapes: plain.len() < bytes.len() }
    }

    pub fn starts_with(&self, start: &str) -> bool {
        self.bytes.starts_with(start.as_bytes())
    }

    /// `is_escaped` says that the text may spell letters and digits as escapes.
    pub fn is_in(&self, text: &[u8], is_escaped: bool) -> bool {
        if text.len() < self.bytes.len() || (!is_escaped && self.sample.find(text).is_none()) {
            return false;
        }
        let holds = |text: &[u8]| memmem::find(text, &self.bytes).is_some();
        holds(text) || ((is_escaped || self.needs_escapes) && holds(&unescape_bytes(text)))
    }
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
        assert!(!credential.is_in(b"only this: Lw2mZx9RtYb+4K=", true));
    }
}
