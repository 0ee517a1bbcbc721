//! Which program saved a recording, which decides what its silences mean.

#[derive(Clone, Copy, PartialEq)]
pub enum Recorder {
    Mitmproxy,
    /// Chromium, WebKit, Playwright and this program write an error on an exchange that did not end cleanly.
    MarksFailures,
    /// The format has no field for a failure. So in Firefox's files, and those of any program that we do not know,
    /// a body that the client abandoned looks like one that the server ended.
    Plain,
}

impl Recorder {
    /// From the file's `creator`.
    pub fn named(name: &str) -> Self {
        if name.starts_with("mitmproxy") {
            Self::Mitmproxy
        } else if matches!(name, "WebInspector" | "WebKit Web Inspector" | "Playwright" | env!("CARGO_PKG_NAME")) {
            Self::MarksFailures
        } else {
            Self::Plain
        }
    }
}
