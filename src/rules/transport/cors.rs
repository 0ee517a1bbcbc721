//! CORS that admits a page but not the protocol.

use std::borrow::Cow;

use super::CHECK;
use crate::{
    audit::{
        Key,
        memory::{Caps, Weigh},
    },
    rules::prelude::*,
};

pub static RULE: Rule = Rule {
    id: "cors-blocks-mcp",
    fires: "CORS lets the origin in, but a preflight omits a requested MCP header or DELETE, `*` is used with credentials, `Mcp-Session-Id` or a 401's `WWW-Authenticate` is not exposed, or a 401 or the handshake lacks the CORS headers that the preflight had.",
    symptom: "Clients in a browser fail with an opaque network error, lose their session after the handshake, or never start to sign in.",
    expected: "CORS admits MCP's headers",
    fix: "List every header that the client asks for in Access-Control-Allow-Headers.",
    needs: "a request from a browser page that CORS admits",
    state: Some(Caps::new("origins", 1_000, 1, 24 * 60)),
    hooks: &[Hook::Reply(judge)],
    ..Rule::streamable(&CHECK)
};

/// A preflight from this origin was admitted, so its requests come from a browser that enforces CORS.
#[derive(Default)]
struct Preflighted;

impl Weigh for Preflighted {}

/// The request's `Origin`, unless that is the endpoint's own.
pub fn foreign_origin<'a>(cx: &Cx<'a>) -> Option<Cow<'a, str>> {
    let origin = cx.facts.header(header::ORIGIN)?;
    let is_own = cx.facts.url(cx.settings).is_some_and(|url| url.origin().ascii_serialization() == origin);
    if is_own { None } else { Some(origin) }
}

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    let is_preflight = cx.facts.request.method == http::Method::OPTIONS;
    let is_handshake = cx.call.is_some_and(|call| call.method.is_handshake());
    let is_challenge = reply.status == StatusCode::UNAUTHORIZED && !is_preflight;
    if !is_challenge && !(reply.status.is_success() && (is_preflight || is_handshake)) {
        return NotChecked;
    }
    let Some(origin) = foreign_origin(cx) else { return NotChecked };
    let key = Key::default().with(&origin);
    let Some(admitted) = cx.facts.response_header(header::ACCESS_CONTROL_ALLOW_ORIGIN) else {
        if is_preflight || cx.existing_state(key, |_: &mut Preflighted| ()).is_none() {
            return NotChecked;
        }
        let message = format!(
            "The preflight from {} was admitted, but this {} has no Access-Control-Allow-Origin, so the page cannot read it",
            quoted(&origin),
            reply.status
        );
        return Finding::new(message)
            .fix("Add the CORS headers to every response, a 401 too: run CORS before authentication.")
            .into();
    };
    if admitted != "*" && admitted != origin {
        return NotChecked;
    }
    if is_preflight {
        cx.state(key, |_: &mut Preflighted| ());
    }
    let with_credentials =
        cx.facts.response_header(header::ACCESS_CONTROL_ALLOW_CREDENTIALS).is_some_and(|allowed| allowed == "true");
    if admitted == "*" && with_credentials {
        return Finding::new("Access-Control-Allow-Origin is * with Access-Control-Allow-Credentials: true, which browsers refuse for a request with credentials")
            .fix("Send the page's own origin in Access-Control-Allow-Origin, with Vary: Origin, or do not allow credentials.")
            .into();
    }
    if is_preflight {
        preflight(cx, &origin)
    } else if is_challenge {
        exposed(cx, &origin, header::WWW_AUTHENTICATE, "WWW-Authenticate", "A 401 challenges")
    } else {
        exposed(cx, &origin, headers::SESSION, "Mcp-Session-Id", "A session was issued to")
    }
}

fn lists(cx: &Cx, list: http::HeaderName, name: &str) -> bool {
    headers::list(cx.facts.response_headers(), list).any(|item| item == "*" || item.eq_ignore_ascii_case(name))
}

fn preflight(cx: &Cx, origin: &str) -> Verdict {
    // Browsers allow GET and POST without being told.
    let asks_for_delete =
        cx.facts.header(header::ACCESS_CONTROL_REQUEST_METHOD).is_some_and(|method| method == "DELETE");
    if asks_for_delete && !lists(cx, header::ACCESS_CONTROL_ALLOW_METHODS, "DELETE") {
        return Finding::new(format!(
            "The preflight admits {} but not the method DELETE, so the page cannot end its session",
            quoted(origin)
        ))
        .fix("Add DELETE to Access-Control-Allow-Methods.")
        .about(1)
        .into();
    }
    let asked =
        headers::list(&cx.facts.request.headers, header::ACCESS_CONTROL_REQUEST_HEADERS).map(str::to_ascii_lowercase);
    let needed = asked.filter(|name| {
        name.starts_with("mcp-") || ["last-event-id", "authorization", "content-type", "x-api-key"].contains(&&**name)
    });
    let omitted: Vec<_> =
        needed.filter(|name| !lists(cx, header::ACCESS_CONTROL_ALLOW_HEADERS, name)).take(10).collect();
    require(omitted.is_empty(), || {
        Finding::new(format!(
            "The preflight admits {} but not the headers {}",
            quoted(origin),
            quoted(&omitted.join(", "))
        ))
    })
}

/// `spelled` is the header's usual spelling, and `event` says what the response does to the page.
fn exposed(cx: &Cx, origin: &str, name: http::HeaderName, spelled: &str, event: &str) -> Verdict {
    if !cx.facts.response_headers().has(&name) {
        return NotChecked;
    }
    require(lists(cx, header::ACCESS_CONTROL_EXPOSE_HEADERS, spelled), || {
        Finding::new(format!("{event} a page of {}, which CORS does not allow to read {spelled}", quoted(origin)))
            .fix("Add Mcp-Session-Id and WWW-Authenticate to Access-Control-Expose-Headers.")
            .about(2)
    })
}
