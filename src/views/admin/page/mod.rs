//! The status page: one document that holds its style and script, and no data. It reads that from the API.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use sha2::{Digest, Sha256};

use super::routes::{Response, whole};

const STYLE: &str = include_str!("style.css");
/// One module, in which each file may use what the others declare.
const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("views.js"),
    include_str!("outcomes.js"),
    include_str!("filters.js"),
    include_str!("traffic.js"),
    include_str!("wire.js"),
    include_str!("calls.js"),
    include_str!("dialog.js"),
    include_str!("compatibility.js"),
    include_str!("main.js")
);

static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let inlined = format!("<style>{STYLE}</style>\n<script type=\"module\">{SCRIPT}</script>\n</head>");
    include_str!("index.html").replacen("</head>", &inlined, 1)
});

/// Only this script and style apply, and the browser refuses to turn a string into markup.
static POLICY: LazyLock<HeaderValue> = LazyLock::new(|| {
    // A browser hashes the text after it has made line ends uniform, whatever the checkout had.
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n")));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
        hash(SCRIPT),
        hash(STYLE),
    );
    policy.parse().expect("ASCII")
});

pub fn respond() -> Response {
    let mut response = whole("text/html; charset=utf-8", DOCUMENT.as_str());
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, POLICY.clone());
    response.headers_mut().insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    response
}
