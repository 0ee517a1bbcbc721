//! Recognises secrets in text, however that text was escaped, and masks them.

#[cfg(test)]
mod corpus;
mod cut;
mod escapes;
mod generated;
mod kinds;
mod labels;
mod mask;
mod mask_json;
mod names;
mod pattern;
mod prescan;
mod private;
#[cfg(test)]
mod tests;
mod values;

pub use cut::CutJson;
pub use escapes::{unescape, unescape_bytes};
pub use generated::looks_like_key;
pub use kinds::{candidates, find, jwt_claims};
pub use mask::{MARK, Masker};
pub use names::{is_credential_name, is_distinctive, is_secret_name};
pub use pattern::Pattern;
pub use prescan::{Prescan, prescan};
pub use private::PrivateText;
use regex::bytes;

/// Compiles a pattern that is part of this program. Classes and case cover ASCII only, which keeps it small.
pub fn ascii_pattern(pattern: &str) -> bytes::Regex {
    bytes::RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}

pub fn warm_up() {
    generated::warm_up();
    kinds::warm_up();
    labels::warm_up();
    names::warm_up();
    values::warm_up();
}
