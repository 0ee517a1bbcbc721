//! Strings with a grammar of their own, read as leniently as the TypeScript SDK reads them.

/// Of a longer text only this much is read at each end, which is where the usual mistakes show.
const BASE64_ENDS: usize = 4096;

/// Why JavaScript's `atob` refuses the text. It forgives white space and missing padding.
pub fn base64_fault(text: &str) -> Option<&'static str> {
    if text.starts_with("data:") {
        return Some("is a data URL");
    }
    let padded = text.as_bytes().trim_ascii();
    let body = padded.strip_suffix(b"==").or(padded.strip_suffix(b"=")).unwrap_or(padded);
    let (start, rest) = body.split_at(body.len().min(BASE64_ENDS));
    let end = &rest[rest.len().saturating_sub(BASE64_ENDS)..];
    if is_base64_alphabet(start) && is_base64_alphabet(end) && is_base64_length(body.len(), padded.len()) {
        return None;
    }
    let is_foreign = |byte: &&u8| !is_base64_digit(**byte) && !byte.is_ascii_whitespace();
    match start.iter().chain(end).find(is_foreign) {
        Some(b':') if text.starts_with("http") || text.starts_with("file") => Some("is a URL"),
        Some(b'-' | b'_') => Some("has `-` or `_`, as the URL-safe alphabet does"),
        Some(b'=') => Some("has padding in its middle"),
        Some(_) => Some("has characters outside the alphabet"),
        None => {
            let spaces =
                memchr::memchr3_iter(b'\n', b'\r', b' ', body).count() + memchr::memchr_iter(b'\t', body).count();
            if is_base64_length(body.len() - spaces, padded.len() - spaces) { None } else { Some("is cut short") }
        }
    }
}

fn is_base64_digit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/')
}

/// Without an early exit, so that the compiler uses vector instructions.
fn is_base64_alphabet(bytes: &[u8]) -> bool {
    bytes.iter().fold(true, |all, byte| all & is_base64_digit(*byte))
}

fn is_base64_length(digits: usize, with_padding: usize) -> bool {
    if digits == with_padding { digits % 4 != 1 } else { with_padding.is_multiple_of(4) }
}

/// The media type of an image in Base64, by its first bytes.
pub fn image_type(base64: &str) -> Option<&'static str> {
    const SIGNATURES: [(&str, &str); 4] =
        [("iVBORw0KGg", "image/png"), ("/9j/", "image/jpeg"), ("R0lGOD", "image/gif"), ("UklGR", "image/webp")];
    SIGNATURES.iter().find(|(start, _)| base64.starts_with(start)).map(|(_, media_type)| *media_type)
}

/// The `type/subtype` of a media type, if it has that form.
pub fn media_essence(media_type: &str) -> Option<&str> {
    let essence = media_type.split(';').next()?.trim();
    let is_token = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$&^_.+-".contains(&byte))
    };
    let (kind, subtype) = essence.split_once('/')?;
    (is_token(kind) && is_token(subtype)).then_some(essence)
}

/// Why the URL parsers of browsers and of Pydantic refuse the text.
pub fn uri_fault(text: &str) -> Option<String> {
    // Parsing is costly, and only a scheme or a host can fail it.
    if let Some((scheme, rest)) = text.split_once("://") {
        let host = rest.split('/').next().unwrap_or_default();
        let is_plain = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'.' | b'-'));
        if scheme.starts_with(char::is_alphabetic) && is_plain(scheme) && is_plain(host) && !rest.is_empty() {
            return None;
        }
    }
    match url::Url::parse(text) {
        Ok(_) => None,
        Err(url::ParseError::RelativeUrlWithoutBase) => Some("it has no scheme".into()),
        Err(cause) => Some(cause.to_string()),
    }
}

/// The number that exactly this many digits spell.
fn digits(text: &str, count: usize) -> Option<u16> {
    if text.len() == count && text.bytes().all(|byte| byte.is_ascii_digit()) { text.parse().ok() } else { None }
}

pub fn is_date(text: &str) -> bool {
    let read = || {
        let (year, rest) = text.split_once('-')?;
        let (month, day) = rest.split_once('-')?;
        let month = time::Month::try_from(digits(month, 2)? as u8).ok()?;
        time::Date::from_calendar_date(digits(year, 4)?.into(), month, digits(day, 2)? as u8).ok()
    };
    read().is_some()
}

/// A time of day with its zone.
pub fn is_time(text: &str) -> bool {
    let Some(at) = text.find(['Z', 'z', '+', '-']) else { return false };
    let (clock, zone) = text.split_at(at);
    let (whole, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let is_at_most = |part: Option<&str>, most| part.and_then(|part| digits(part, 2)).is_some_and(|n| n <= most);
    let mut parts = whole.split(':');
    let is_clock = [23, 59, 60].into_iter().all(|most| is_at_most(parts.next(), most)) && parts.next().is_none();
    let is_zone = match zone.strip_prefix(['+', '-']).map(|offset| offset.split_at_checked(2)) {
        None => zone.len() == 1,
        Some(None) => false,
        Some(Some((hours, minutes))) => {
            let has_minutes = is_at_most(Some(minutes.strip_prefix(':').unwrap_or(minutes)), 59);
            is_at_most(Some(hours), 23) && (minutes.is_empty() || has_minutes)
        }
    };
    is_clock && is_zone && !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't', ' ']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_is_read_as_atob_reads_it() {
        let long = "QUJD".repeat(5000);
        let wrapped = format!("{}QQ==\n", "QUJD\r\n".repeat(5001));
        for text in ["", "QQ==", "QQ", "QUI=", "QUI", "QU JD", "+/+/", &long, &wrapped] {
            assert_eq!(base64_fault(text), None, "{text:.20}");
        }
        let (cut, marked) = (format!("{long}Q"), format!("{long}…"));
        for text in ["Q", "QQ=", "QUJD=", "QQ==QQ==", "b'QQ=='", "-_-_", "https://a.test/a.png", &cut, &marked] {
            assert!(base64_fault(text).is_some(), "{text:.20}");
        }
    }

    #[test]
    fn a_time_needs_its_zone() {
        for text in ["2026-02-28T10:00:00Z", "2024-02-29 10:00:00.123456+0530", "2026-12-31t23:59:60-05"] {
            assert!(is_date_time(text), "{text}");
        }
        for text in ["2026-02-28T10:00:00", "2026-02-29T10:00:00Z", "2026-02-28", "2026-02-28T10:00Z", "", "é-é-éT+é"]
        {
            assert!(!is_date_time(text), "{text}");
        }
    }

    #[test]
    fn the_short_cut_for_uris_agrees_with_the_parser() {
        for text in [
            "file:///a b",
            "ui://a/b",
            "a:b",
            "https://",
            "a.txt",
            "/a/b",
            "://a",
            "db://a:b/c",
            "x://a b",
            "my_db://a",
        ] {
            assert_eq!(uri_fault(text).is_none(), url::Url::parse(text).is_ok(), "{text}");
        }
    }
}
