//! One call in full, for a terminal.

use std::fmt::Write;

use anstyle::Style;
use serde::de::IgnoredAny;

use super::NOT_CAPTURED;
use crate::output::{Body, CallSummary, CallView, Captured, End, EndKind, Event, EventKind, Message, TextStyle};
use crate::util::text::{duration, printable};

/// Deeper JSON is shown as it was sent, since indenting it would multiply its size.
const MAX_INDENT: usize = 32;

pub fn render(view: &CallView, look: TextStyle) -> String {
    let mut page = Page { text: String::new(), look };
    let (summary, detail) = (&view.call.summary, &view.call.detail);
    page.summary(summary);
    if !detail.violations.is_empty() {
        page.heading("Violations");
        page.text.extend(detail.violations.iter().map(|violation| violation.text(TextStyle { full: true, ..look })));
    }
    match &detail.capture {
        Some(capture) => page.capture(summary, capture),
        None => page.text += &format!("\nNo headers or bodies: {NOT_CAPTURED}.\n"),
    }
    let whose = if summary.session.is_some() { "in its session" } else { "from the same caller" };
    for (when, calls) in [("Before", &view.before), ("After", &view.after)] {
        if !calls.is_empty() {
            page.heading(&format!("{when} it, {whose}"));
            page.text.extend(calls.iter().map(|call| call.text(look)));
        }
    }
    page.text
}

struct Page {
    text: String,
    look: TextStyle,
}

impl Page {
    fn heading(&mut self, text: &str) {
        let _ = writeln!(self.text, "\n{}", self.look.paint(Style::new().bold(), text));
    }

    fn line(&mut self, indent: usize, text: &str) {
        let _ = writeln!(self.text, "{:indent$}{}", "", printable(text));
    }

    fn summary(&mut self, call: &CallSummary) {
        let (subject, conclusion) = (&call.subject, &call.conclusion);
        let _ = writeln!(
            self.text,
            "{}",
            self.look.paint(Style::new().bold(), format!("{}  {}", call.id, subject.title()))
        );
        let status = conclusion.status.map(|status| format!(", HTTP {status}")).unwrap_or_default();
        let code = conclusion.error_code.map(|code| format!(", code {code}")).unwrap_or_default();
        let owned = |text: Option<&str>| text.map(str::to_owned);
        let facts = [
            ("outcome", Some(format!("{}{status}{code}", conclusion.outcome.name()))),
            ("error", owned(call.error.as_deref())),
            ("time", Some(format!("{}, after {}", call.timestamp, duration(call.duration())))),
            ("client", owned(subject.client.as_deref())),
            ("upstream", Some(subject.upstream.to_string())),
            ("server", owned(subject.server.as_deref())),
            ("revision", owned(subject.revision.as_deref())),
            ("session", call.session.map(|session| session.to_string())),
            ("request id", owned(call.request_id.as_deref())),
            ("trace id", owned(call.trace_id.as_deref())),
            ("size", Some(format!("{} bytes sent, {} received", call.request_bytes, call.response_bytes))),
        ];
        for (label, value) in facts {
            if let Some(value) = value {
                let _ =
                    writeln!(self.text, "  {} {value}", self.look.paint(Style::new().dimmed(), format!("{label:10}")));
            }
        }
    }

    fn capture(&mut self, call: &CallSummary, capture: &Captured) {
        self.heading("Request");
        if let (Some(method), Some(url)) = (&call.subject.http_method, &capture.url) {
            self.line(2, &format!("{method} {url}"));
        }
        self.message(&capture.request);
        self.heading("Response");
        if let (Some(status), Some(after)) = (call.conclusion.status, capture.response_ms) {
            self.line(2, &format!("HTTP {status}, after {after:.0} ms"));
        }
        self.message(&capture.response);
        for event in &capture.events {
            self.event(event);
        }
        if capture.withheld {
            self.line(2, "(The bodies were not kept, since they may hold secrets that nothing marks.)");
        }
        if let Some(ending) = capture.ending.as_ref().and_then(describe) {
            self.line(2, &format!("({ending})"));
        }
    }

    fn message(&mut self, message: &Message) {
        for header in &message.headers {
            self.line(2, &format!("{}: {}", header.name, header.value));
        }
        if let Some(body) = message.body.as_ref().filter(|body| body.bytes > 0) {
            self.text.push('\n');
            self.body(2, body);
        }
    }

    fn event(&mut self, event: &Event) {
        let what = match &event.kind {
            EventKind::Data { name, .. } if name.is_empty() => "message".to_owned(),
            EventKind::Data { name, .. } => name.clone(),
            EventKind::Comment => "comment".to_owned(),
            EventKind::Retry { delay_ms } => format!("retry after {delay_ms} ms"),
            EventKind::Oversized => "an event that was too large to read".to_owned(),
            EventKind::Unfinished { .. } => "an event that never ended".to_owned(),
            EventKind::Omitted { count } => format!("({count} events left out)"),
        };
        self.line(2, &format!("+{:.0} ms  {what}", event.at_ms));
        if let Some(data) = event.data() {
            self.body(4, data);
        }
    }

    fn body(&mut self, indent: usize, body: &Body) {
        for line in indented(&body.text).as_deref().unwrap_or(&body.text).lines() {
            self.line(indent, line);
        }
        if body.cut {
            self.line(indent, &format!("(cut; the whole has {} bytes)", body.bytes));
        }
    }
}

fn describe(end: &End) -> Option<String> {
    let what = match end.kind {
        EndKind::Complete => return None,
        EndKind::Cut => "The server broke the connection",
        EndKind::Unreachable => "No response came",
        EndKind::TlsInvalid => "The server's certificate was refused",
        EndKind::ClientGone => "The client left",
        EndKind::Aborted => "The proxy ended the exchange",
    };
    Some(end.cause.as_ref().map_or_else(|| format!("{what}."), |cause| format!("{what}: {cause}")))
}

/// JSON with a member on each line. Parsing and printing it would change its order, numbers and repeated names.
fn indented(json: &str) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(json).ok()?;
    let (mut text, mut depth) = (String::new(), 0);
    let (mut is_in_string, mut is_escaped, mut has_just_opened) = (false, false, false);
    for character in json.chars() {
        if is_in_string {
            is_in_string = is_escaped || character != '"';
            is_escaped = !is_escaped && character == '\\';
            text.push(character);
            continue;
        }
        if character.is_ascii_whitespace() {
            continue;
        }
        let (opens, closes) = (matches!(character, '{' | '['), matches!(character, '}' | ']'));
        depth -= usize::from(closes);
        // An empty object or list stays on its line.
        if has_just_opened != closes || text.ends_with(',') {
            text += &format!("\n{}", "  ".repeat(depth));
        }
        text.push(character);
        if character == ':' {
            text.push(' ');
        }
        depth += usize::from(opens);
        if depth > MAX_INDENT {
            return None;
        }
        has_just_opened = opens;
        is_in_string = character == '"';
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indenting_keeps_the_order_the_numbers_and_the_strings() {
        let json = r#"{"z":[ ],"a":[1.0,9007199254740993],"z":"{\",\\"}"#;
        let lines = [
            "{",
            r#"  "z": [],"#,
            r#"  "a": ["#,
            "    1.0,",
            "    9007199254740993",
            "  ],",
            r#"  "z": "{\",\\""#,
            "}",
        ];
        assert_eq!(indented(json).unwrap(), lines.join("\n"));
        assert_eq!(indented(r#"{"cut": "#), None);
    }
}
