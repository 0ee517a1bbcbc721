//! Recognises secrets in text, however that text was escaped.

mod escapes;
mod kinds;
mod names;

pub use escapes::{escaped_words, unescape};
pub use kinds::{Glance, candidates, find, glance, jwt_claims};
pub use names::{is_credential_name, is_distinctive, is_secret_name, labelled_values, may_be_key};
use regex::bytes;

/// Compiles a pattern that is part of this program. Classes and case cover ASCII only, which keeps it small.
pub fn ascii_pattern(pattern: &str) -> bytes::Regex {
    bytes::RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}

pub fn warm_up() {
    kinds::warm_up();
    escapes::warm_up();
    names::warm_up();
}
