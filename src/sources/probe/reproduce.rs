//! Writes a request as a POSIX shell command. Whatever may be a credential is left to a variable.

use http::{Method, header};
use url::Url;

use super::request::Request;
use super::server::{Destination, ProbedServer};
use super::wire::{Endpoint, StdioTarget};
use crate::audit::Secrets;
use crate::output::Redacted;
use crate::protocol::secrets::looks_like_key;
use crate::util::shell::{TOKEN_VARIABLE, quote, variable};
use crate::util::text::printable;

/// `None` for a message of the HTTP+SSE transport, whose answer comes on another connection.
pub fn command(server: &ProbedServer, request: &Request) -> Option<Redacted> {
    let shell = Shell(server.context.secrets());
    let command = match &server.destination {
        Destination::Http(_) if server.speaks_old_sse == Some(true) && request.method == Method::POST => return None,
        Destination::Http(endpoint) => shell.curl_script(endpoint, request),
        Destination::Stdio(local) => shell.pipeline(local, request),
    };
    Some(Redacted::own(&command))
}

struct Shell(Secrets);

impl Shell {
    /// Redacts before quoting, so that redaction cannot undo a quote.
    fn word(&self, text: &str) -> String {
        let shown = Redacted::new(text, &self.0, usize::MAX);
        quote(if *shown == *printable(text) { text } else { &shown })
    }

    fn curl_script(&self, endpoint: &Endpoint, request: &Request) -> String {
        let mut script = String::new();
        if request.session.id.is_some() {
            for (index, step) in request.session.steps.iter().enumerate() {
                let step = self.curl_arguments(endpoint, step);
                if index == 0 {
                    script += &format!("session=$(curl -sS -o /dev/null -w '%header{{mcp-session-id}}' {step}); ");
                } else {
                    script += &format!("curl -sS -o /dev/null {step}; ");
                }
            }
        }
        // A stream may never end.
        let limit = if request.method == Method::GET { " -m 5" } else { "" };
        format!("{script}curl -sSiN --compressed{limit} {}", self.curl_arguments(endpoint, request))
    }

    fn curl_arguments(&self, endpoint: &Endpoint, request: &Request) -> String {
        let mut words = Vec::new();
        if request.method != Method::GET && request.body.is_none() {
            words.push(format!("-X {}", request.method));
        }
        let (url, network) = (endpoint.url_of(request), &endpoint.remote.network);
        words.extend_from_slice(if endpoint.is_own(&url) { &network.curl_to_server } else { &network.curl_to_others });
        words.push(self.address(endpoint, &url));
        for (name, value) in &endpoint.own_headers(request) {
            let line = format!("{name}: {}", value.to_str().unwrap_or_default());
            // The engine takes the invalid token for a credential, which it is not.
            let is_invented = line.ends_with(&endpoint.invalid_token) || name == crate::protocol::headers::SESSION;
            words.push(format!("-H {}", if is_invented { quote(&line) } else { self.word(&line) }));
        }
        for (name, value) in &endpoint.user_headers(request) {
            let is_bearer = name == header::AUTHORIZATION && value.as_bytes().starts_with(b"Bearer ");
            let value =
                if is_bearer { format!("Bearer ${TOKEN_VARIABLE}") } else { format!("${}", variable(name.as_str())) };
            words.push(format!("-H {}\"{value}\"", quote(&format!("{name}: "))));
        }
        if request.session.id.is_some() {
            words.push("-H \"mcp-session-id: $session\"".to_owned());
        }
        if let Some(body) = &request.body {
            words.push(format!("-d {}", self.word(&body.to_string())));
        }
        words.join(" ")
    }

    fn address(&self, endpoint: &Endpoint, url: &Url) -> String {
        let given = &endpoint.remote.url;
        let bare = crate::config::parse::bare(url);
        let pieces = path_key(given).map_or_else(|| vec![bare.as_str()], |key| bare.as_str().split(key).collect());
        let mut text = pieces.iter().map(|piece| self.word(piece)).collect::<Vec<_>>().join("\"$MCP_PATH_KEY\"");
        if url.query().is_some() {
            text += "\"?$MCP_QUERY\"";
        }
        // curl would expand the brackets as a range.
        if url.path().contains(['[', '{']) { format!("-g {text}") } else { text }
    }

    fn pipeline(&self, local: &StdioTarget, request: &Request) -> String {
        let messages = request.session.steps.iter().chain([request]).filter_map(|step| step.body.as_ref());
        let messages: Vec<_> = messages.map(|message| self.word(&message.to_string())).collect();
        let folder = match &local.directory {
            Some(folder) => self.word(&folder.to_string_lossy()),
            None => "\"$(mktemp -d)\"".into(),
        };
        let names = ["PATH", "HOME"].into_iter().chain(local.environment.keys().map(String::as_str));
        let variables = names.map(|name| format!("{name}=\"${name}\""));
        let command = local.command.iter().map(|word| self.word(&word.to_string_lossy()));
        let start = variables.chain(command).collect::<Vec<_>>().join(" ");
        format!("(printf '%s\\n' {}; sleep 5) | (cd {folder} && env -i {start})", messages.join(" "))
    }
}

/// Some hosted servers keep an API key in the endpoint's path.
fn path_key(url: &Url) -> Option<&str> {
    url.path_segments()?.find(|segment| looks_like_key(segment))
}
