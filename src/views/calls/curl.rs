//! A call as a POSIX shell script that sends it again. Each secret that was masked is left to a variable.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{exchange, rebuilt};
use crate::output::{Captured, Handshake, Header, RecordedCall};
use crate::protocol::headers::SESSION;
use crate::protocol::method::Method;
use crate::protocol::secrets::MARK;
use crate::util::shell::{TOKEN_VARIABLE, quote, variable};
use crate::util::text::printable;

/// curl works these out itself, or they belong to the connection that the request came on.
const NOT_REPEATED: [&str; 8] =
    ["content-length", "content-encoding", "transfer-encoding", "connection", "keep-alive", "te", "upgrade", "expect"];
/// curl would add these, and their absence may be the fault.
const CURLS_OWN: [&str; 3] = ["accept", "content-type", "user-agent"];
/// A GET stream may never end.
const STREAM_SECONDS: u32 = 10;

/// It ends in a line feed. What its reader must know stands in its first lines.
pub fn script(call: &RecordedCall) -> Result<String> {
    let (capture, url) = exchange(call)?;
    ensure!(!capture.withheld, "this call's body was not kept, since it may hold secrets that nothing marks");
    let body = capture.request.body.as_ref().filter(|body| body.bytes > 0);
    ensure!(
        body.is_some() || call.summary.request_bytes == 0,
        "this call's body could not be read, so it was not kept"
    );
    ensure!(body.is_none_or(|body| !body.cut), "this call's body is too large to have been kept whole");

    let mut script = Script { capture, url, variables: BTreeSet::new(), notes: Vec::new(), has_new_session: false };
    let mut commands = Vec::new();
    match (capture.request.header(SESSION.as_str()), &capture.handshake) {
        (Some(_), Some(handshake)) if !handshake.params.is_null() => {
            let [initialize, initialized] = script.open_session(handshake);
            commands.push(initialize);
            if call.summary.subject.method.as_deref() != Some(Method::Initialized.name()) {
                commands.push(initialized);
            }
        }
        (Some(_), _) => {
            script.notes.push("The session's handshake was not seen, so a made-up id stands for it.".into())
        }
        (None, _) => {}
    }
    let method = call.summary.subject.http_method.as_deref().unwrap_or_default();
    let mut options = String::from("-sSiN");
    match method {
        "GET" if body.is_none() => options += &format!(" -m {STREAM_SECONDS}"),
        "POST" if body.is_some() => {}
        "HEAD" => options += " -I",
        other => options += &format!(" -X {}", quote(other)),
    }
    if capture.request.header("accept-encoding").is_some() {
        options += " --compressed";
    }
    commands.push(script.command(&options, &capture.request.headers, body.map(|body| &*body.text)));

    if !is_form(&capture.request.headers) && body.is_some_and(|body| body.text.contains(MARK)) {
        script.notes.push(format!("Parts of the body were masked. Put their values in place of {MARK}."));
    }
    if !script.variables.is_empty() {
        script.notes.push(format!("Secrets were not kept. Set {} first.", script.variables.iter().join(", ")));
    }
    // A shell that is pasted into may not know comments, so each note is the argument of a command that does nothing.
    let notes = script.notes.iter().map(|note| format!(": {}\n", quote(&printable(note))));
    Ok(notes.chain(commands.into_iter().map(|command| command + "\n")).collect())
}

fn is_form(headers: &[Header]) -> bool {
    headers.iter().any(|header| header.name == "content-type" && header.value.contains("x-www-form-urlencoded"))
}

struct Script<'a> {
    capture: &'a Captured,
    url: &'a str,
    variables: BTreeSet<String>,
    notes: Vec<String>,
    has_new_session: bool,
}

impl Script<'_> {
    /// The session's id is a secret and its session may be over, so a like one is opened.
    fn open_session(&mut self, handshake: &Handshake) -> [String; 2] {
        let headers = rebuilt::request_headers(self.capture);
        let first = rebuilt::handshake_headers(&headers);
        let options = "-sS -o /dev/null -w '%header{mcp-session-id}'";
        let initialize = self.command(options, &first, Some(&rebuilt::initialize(handshake).to_string()));
        self.has_new_session = true;
        let initialized = self.command("-sS -o /dev/null", &headers, Some(&rebuilt::initialized().to_string()));
        [format!("session=$({initialize})"), initialized]
    }

    fn command(&mut self, options: &str, headers: &[Header], body: Option<&str>) -> String {
        let mut parts = vec![format!("curl {options} -g --path-as-is {}", self.with_variables(self.url))];
        for Header { name, value } in headers {
            let is_own_host = name == "host" && (!self.capture.sends_host || self.url.split('/').nth(2) == Some(value));
            if !NOT_REPEATED.contains(&&**name) && !is_own_host {
                parts.push(format!("-H {}", self.header(name, value)));
            }
        }
        for name in CURLS_OWN.into_iter().filter(|name| *name != "content-type" || body.is_some()) {
            if headers.iter().all(|header| header.name != name) {
                parts.push(format!("-H {name}:"));
            }
        }
        if let Some(body) = body {
            let word = if is_form(headers) && !body.is_empty() { self.with_variables(body) } else { quote(body) };
            parts.push(format!("--data-raw {word}"));
        }
        parts.join(" \\\n  ")
    }

    fn header(&mut self, name: &str, value: &str) -> String {
        // curl reads a header that starts with `@` from a file, which a name from the wire cannot do.
        let name = name.trim_start_matches('@');
        if name == SESSION.as_str() && self.has_new_session {
            return format!("\"{name}: $session\"");
        }
        if value.is_empty() {
            return quote(&format!("{name};"));
        }
        match value.strip_suffix(MARK).filter(|start| !start.contains(MARK)) {
            Some("Bearer ") if name == "authorization" => {
                quote("authorization: Bearer ") + &self.refer(TOKEN_VARIABLE.into())
            }
            Some(start) => quote(&format!("{name}: {start}")) + &self.refer(variable(name)),
            None => quote(&format!("{name}: {value}")),
        }
    }

    /// A URL or a form, in which each masked value is a variable that is named for its parameter.
    fn with_variables(&mut self, text: &str) -> String {
        let mut word = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once(MARK) {
            let parameter = before.strip_suffix('=').and_then(|start| start.rsplit(['?', '&']).next());
            word += &(quote(before) + &self.refer(variable(parameter.unwrap_or("path_key"))));
            rest = after;
        }
        if rest.is_empty() { word } else { word + &quote(rest) }
    }

    fn refer(&mut self, variable: String) -> String {
        let word = format!("\"${variable}\"");
        self.variables.insert(variable);
        word
    }
}
