//! Values that mark a fault as provoked on purpose. They travel in the request, so a proxy in the
//! path judges a probe's exchanges as the probe itself does.

use http::HeaderName;

/// How the `User-Agent` of all its requests starts.
pub const NAME: &str = "mcp-lookout/";
/// Present on a request that is wrong on purpose: its sender is not blamed, except for exposing a secret.
pub const DELIBERATE: HeaderName = HeaderName::from_static("mcp-lookout-probe");
/// That header's value where a URL that works is asked for with its final slash added or left out.
pub const OTHER_SPELLING: &str = "other-spelling";
/// The header as a key of `_meta`, for stdio.
pub const DELIBERATE_META: &str = "mcp-lookout/probe";
pub const INVENTED_CURSOR: &str = "mcp-lookout-invented-cursor";
pub const INVENTED_METHOD: &str = "mcp-lookout/invented-method";
/// The start of a request id that two of the probe's clients use at once, and of their progress tokens.
pub const TWIN: &str = "mcp-lookout-twin";
/// The start of a bearer token that no server issued.
pub const INVALID_TOKEN: &str = "mcp-lookout-invalid-token";
pub const FOREIGN_ORIGIN: &str = "https://mcp-lookout-foreign.invalid";
