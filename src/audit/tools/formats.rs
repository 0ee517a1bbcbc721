//! The values of `format` that the TypeScript SDK's validator reads otherwise than ours does.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::protocol::{formats, secrets::ascii_pattern};

type Test = fn(&str) -> bool;

pub const OVERRIDES: [(&str, Test); 13] = [
    ("date-time", formats::is_date_time),
    ("time", formats::is_time),
    ("duration", is_duration),
    ("email", is_email),
    ("uuid", is_uuid),
    ("hostname", is_hostname),
    // It ignores these, or is more lenient than their standards in ways that are not copied here.
    ("idn-email", |_| true),
    ("idn-hostname", |_| true),
    ("iri", |_| true),
    ("iri-reference", |_| true),
    ("regex", |_| true),
    ("uri-reference", |text| !text.contains(' ')),
    ("uri-template", |_| true),
];

/// It takes no fractions.
fn is_duration(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| ascii_pattern(r"^P(?:\d+W|(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?:\d+H)?(?:\d+M)?(?:\d+S)?)?)$"));
    PATTERN.is_match(text.as_bytes()) && !text.ends_with(['P', 'T'])
}

fn is_email(text: &str) -> bool {
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && atom.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+/=?^_`{|}~-".contains(&byte))
    };
    let Some((user, domain)) = text.split_once('@') else { return false };
    user.split('.').all(is_atom) && domain.contains('.') && domain.split('.').all(is_label)
}

fn is_hostname(text: &str) -> bool {
    text.strip_suffix('.').unwrap_or(text).split('.').all(is_label)
}

fn is_label(label: &str) -> bool {
    let is_plain = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
}

fn is_uuid(text: &str) -> bool {
    let groups = text.strip_prefix("urn:uuid:").unwrap_or(text).split('-');
    groups.clone().map(str::len).eq([8, 4, 4, 4, 12])
        && groups.flat_map(str::bytes).all(|byte| byte.is_ascii_hexdigit())
}
