//! The Host header: reading it, guarding it, and mapping redirects back to it.

use http::header::{HOST, LOCATION};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderMap, HeaderValue};
use url::Url;

use super::headers::origin_form;

pub struct Ambiguous;

/// Moves an absolute target's authority into Host, which it outranks, and returns the Host.
/// It only ever chooses among the configured upstreams; nothing connects to it.
pub fn normalise(request: &mut Parts) -> Result<Option<Authority>, Ambiguous> {
    if let Some(authority) = request.uri.authority() {
        request.headers.insert(HOST, HeaderValue::from_str(authority.as_str()).map_err(|_| Ambiguous)?);
        request.uri = origin_form(&request.uri);
    }
    let mut hosts = request.headers.get_all(HOST).into_iter();
    match (hosts.next(), hosts.next()) {
        (None, _) => Ok(None),
        (Some(host), None) if !host.as_bytes().contains(&b'@') => {
            host.as_bytes().try_into().map(Some).map_err(|_| Ambiguous)
        }
        _ => Err(Ambiguous),
    }
}

/// Points a `Location` that names the upstream's origin at the client's instead.
pub fn map_location(headers: &mut HeaderMap, upstream: &Url, client_origin: impl FnOnce() -> String) {
    let Some(location) = headers.get(LOCATION) else { return };
    let Some(rest) = strip_origin(location.as_bytes(), upstream) else { return };
    if let Ok(mapped) = HeaderValue::from_bytes(&[client_origin().as_bytes(), rest].concat()) {
        headers.insert(LOCATION, mapped);
    }
}

/// What follows the origin in `location`, if that origin is the upstream's.
fn strip_origin<'a>(location: &'a [u8], upstream: &Url) -> Option<&'a [u8]> {
    let authority = memchr::memmem::find(location, b"//")? + 2;
    let length = location[authority..].iter().take_while(|byte| !b"/?#".contains(byte)).count();
    let (origin, rest) = location.split_at(authority + length);
    let origin = str::from_utf8(origin).ok()?;
    // Alone, a path that holds `//` is no URL.
    let named = if origin.starts_with("//") { upstream.join(origin) } else { Url::parse(origin) }.ok()?;
    let is_upstream = named.origin() == upstream.origin() && &named[url::Position::BeforePath..] == "/";
    if is_upstream { Some(rest) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mapped(location: &'static str) -> HeaderValue {
        let mut headers = HeaderMap::from_iter([(LOCATION, HeaderValue::from_static(location))]);
        map_location(&mut headers, &"https://mcp.test/mcp".parse().unwrap(), || "http://localhost:8080".into());
        headers[LOCATION].clone()
    }

    #[test]
    fn the_upstreams_origin_is_replaced_and_the_rest_kept() {
        assert_eq!(mapped("https://MCP.test:443/a/../b?x=%7e#y"), "http://localhost:8080/a/../b?x=%7e#y");
        assert_eq!(mapped("//mcp.test/mcp/"), "http://localhost:8080/mcp/");
        assert_eq!(mapped("https://mcp.test"), "http://localhost:8080");
    }

    #[test]
    fn other_locations_are_untouched() {
        for location in [
            "/mcp/",
            "/a//b",
            "/login?next=https://mcp.test/",
            "http://mcp.test/",
            "https://mcp.test.example/",
            "https://mcp.test:8443/",
        ] {
            assert_eq!(mapped(location), location);
        }
    }
}
