//! Text to typed values. No error repeats the text, which may be a misplaced credential.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::HeaderName;
use ipnet::IpNet;
use url::Url;

use crate::audit::Time;
use crate::protocol::secrets::Pattern;
use crate::util::text::nearest;

pub const LONGEST_DURATION: Duration = Duration::from_secs(366 * 24 * 3600);

/// A date, or a date and a time. Without an offset it is in UTC.
pub fn time(text: &str) -> Result<Time> {
    let stamp = text.trim().to_uppercase().replacen(' ', "T", 1);
    let completed = ["", "Z", "T00:00Z"].iter().find_map(|rest| Time::from_iso8601(&format!("{stamp}{rest}")));
    completed.context("expected a date or a UTC time, such as 2030-01-31 or 2030-01-31T18:00:00Z")
}

pub fn text(text: &str) -> Result<String> {
    ensure!(!text.is_empty(), "must not be empty");
    Ok(text.to_owned())
}

pub fn secret(text: &str) -> Result<String> {
    ensure!(!text.is_empty(), "must not be empty; `openssl rand -hex 32` makes a good one");
    Ok(text.to_owned())
}

pub fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T> {
    let word = text.to_lowercase();
    if let Some((_, value)) = choices.iter().find(|(name, _)| *name == word) {
        return Ok(*value);
    }
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    let hint = nearest(&word, names.iter().copied()).map(|meant| format!("; did you mean `{meant}`?"));
    bail!("expected one of {}{}", names.join(", "), hint.unwrap_or_default())
}

pub fn boolean(text: &str) -> Result<bool> {
    choice(text, &[("true", true), ("false", false), ("1", true), ("0", false)])
}

pub fn count(text: &str) -> Result<usize> {
    text.parse().ok().filter(|count| *count > 0).context("expected a whole number above 0")
}

pub fn any_duration(text: &str) -> Result<Duration> {
    humantime::parse_duration(text).ok().context("expected a duration with its unit, such as 500ms, 30s, 5m or 1h")
}

/// One that can be added to a clock.
pub fn duration(text: &str) -> Result<Duration> {
    let duration = any_duration(text)?;
    ensure!(duration <= LONGEST_DURATION, "the duration must be at most a year");
    Ok(duration)
}

pub fn positive(duration: Duration) -> Result<Duration> {
    ensure!(!duration.is_zero(), "the duration must be above 0");
    Ok(duration)
}

pub fn positive_duration(text: &str) -> Result<Duration> {
    positive(duration(text)?)
}

pub fn size(text: &str) -> Result<usize> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().and_then(|size| usize::try_from(size.as_u64()).ok());
    bytes.filter(|bytes| *bytes > 0).context("expected a size above 0, such as 64KiB or 16MiB")
}

pub fn address(text: &str) -> Result<SocketAddr> {
    let numeric = text.strip_prefix("localhost:").map(|port| format!("127.0.0.1:{port}"));
    let address = numeric.as_deref().unwrap_or(text).parse().ok();
    address.context("expected an IP address and port, such as 127.0.0.1:8080, 0.0.0.0:8080 or [::]:8080")
}

pub fn network(text: &str) -> Result<IpNet> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok();
    network.context("expected an IP address or network, such as 10.0.0.0/8")
}

pub fn url(text: &str) -> Result<Url> {
    const EXPECTED: &str = "expected an http:// or https:// URL, such as http://127.0.0.1:3000/mcp";
    let url = Url::parse(text).map_err(|cause| anyhow!("{cause}; {EXPECTED}"))?;
    ensure!(!url.scheme().contains("unix"), "a Unix socket goes in --upstream-socket, beside http://localhost/mcp");
    ensure!(matches!(url.scheme(), "http" | "https"), EXPECTED);
    Ok(url)
}

/// The URL without the parts that can hold a credential.
pub fn bare(url: &Url) -> Url {
    let mut bare = url.clone();
    // These fail only for URLs without a host, which have no user either.
    let _ = bare.set_username("");
    let _ = bare.set_password(None);
    bare.set_query(None);
    bare.set_fragment(None);
    bare
}

/// An origin as a browser would send it.
pub fn origin(text: &str) -> Result<String> {
    const EXPECTED: &str = "expected a scheme and host with no path or wildcard, such as https://app.example.com";
    if text == "null" {
        return Ok(text.to_owned());
    }
    let url = Url::parse(text).ok().context(EXPECTED)?;
    ensure!(url.has_host() && matches!(url.path(), "" | "/") && bare(&url) == url && !text.contains('*'), EXPECTED);
    Ok(url[..url::Position::BeforePath].to_owned())
}

pub fn host(text: &str) -> Result<String> {
    const EXPECTED: &str = "expected a host name with no scheme, port or wildcard, such as mcp.example.com";
    ensure!(!text.contains('*'), EXPECTED);
    Ok(url::Host::parse(text).ok().context(EXPECTED)?.to_string())
}

/// Without a final slash, so that `/` becomes empty.
pub fn path_prefix(text: &str) -> Result<String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#*".contains(&byte));
    ensure!(
        text.starts_with('/') && is_plain,
        "expected the start of a path with no wildcard or query, such as /billing"
    );
    Ok(text.trim_end_matches('/').to_owned())
}

/// Whether a `path_prefix` is the start of the path, in whole segments.
pub fn is_under(prefix: &str, path: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// From 0 to 1.
pub fn share(text: &str) -> Result<f64> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().map(|percent| percent / 100.0),
        None => text.parse(),
    };
    share.ok().filter(|share| (0.0..1.0).contains(share)).context("expected a share below 100%, such as \"5%\" or 0.05")
}

pub fn header_name(text: &str) -> Result<HeaderName> {
    text.parse().ok().context("expected a header's name alone, such as X-Auth-Token")
}

pub fn pattern(text: &str) -> Result<Pattern> {
    let pattern = text.parse::<Pattern>().map_err(|error| {
        // The lines before the last quote the pattern.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("not a regular expression: {cause}")
    })?;
    ensure!(!pattern.regex.is_match(""), "the pattern matches empty text, so it would match everything");
    Ok(pattern)
}
