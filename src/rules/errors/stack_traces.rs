//! Stack traces in what a failure sends.

use super::CHECK;
use crate::rules::prelude::*;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::protocol::secrets::{ascii_pattern, unescape};

pub static RULE: Rule = Rule {
    id: "stack-trace-exposed",
    fires: "An error, an error result or an error page carries a stack trace of Python, JavaScript, Java, .NET, Go, Rust, Ruby or PHP.",
    symptom: "Paths and internals reach the model and the user, and fill the context without helping.",
    expected: "Errors without stack traces",
    fix: "Log the trace on the server, and send one sentence with an id to find it by.",
    needs: "a JSON-RPC error, or a result with isError",
    once: true,
    is_incidental: true,
    hooks: &[Hook::Answer(answer), Hook::Refusal(page)],
    ..Rule::of(&CHECK)
};

const TRACES: [(&str, &str); 8] = [
    ("Python", r#"Traceback \(most recent call last\)|File "[^"\n]+", line \d+, in "#),
    (
        "JavaScript",
        r"(?:^|\n|&nbsp;|  )\s*at (?:[^\n(]+\()?(?:file:|node:|webpack|https?:|/|[A-Z]:\\|[\w.-]+[./])[^\s()]*:\d+:\d+",
    ),
    ("Java", r"\bat [\w$.<>/]+\([\w$]+\.(?:java|kt|scala|groovy):\d+\)"),
    (".NET", r"\bat [\w.`<>\[\],|+]+\([^\n)]*\) in [^\n]+:line \d+|--- End of (?:inner exception )?stack trace"),
    ("Go", r"goroutine \d+ \[[a-z ]+\]:"),
    ("Rust", r"[Ss]tack backtrace:\s+0: "),
    ("Ruby", r"\.rb:\d+:in [`']"),
    ("PHP", r"#\d+ \S+\.php\(\d+\): "),
];

fn language_of_trace(text: &str) -> Option<&'static str> {
    static PATTERNS: LazyLock<[Regex; 8]> = LazyLock::new(|| TRACES.map(|(_, pattern)| ascii_pattern(pattern)));
    let find =
        |text: &str| PATTERNS.iter().position(|pattern| pattern.is_match(text.as_bytes())).map(|index| TRACES[index].0);
    find(text).or_else(|| find(&Some(unescape(text)).filter(|plain| plain != text)?))
}

fn answer(_: &Cx, answer: &Answer) -> Verdict {
    let (root, json) = match answer.body {
        Ok(result) if answer.outcome == Outcome::ToolError => ("result", result),
        Ok(_) => return NotChecked,
        Err(failure) => ("error", failure.json),
    };
    // The content's texts are decoded already. The walk would decode them again, so it does only to locate a trace.
    let are_texts_clean = answer.texts.all().all(|text| language_of_trace(text).is_none());
    let is_known_clean =
        |object: Json, key: &str| are_texts_clean && key == "text" && answer.texts.has(object.get(key));
    let Some((pointer, language)) = json.find_text(&is_known_clean, &mut language_of_trace) else { return Pass };
    Finding::new(format!("The {root} of a failed call carries a {language} stack trace"))
        .evidence(format!("/{root}{pointer}"))
        .into()
}

fn page(_: &Cx, reply: &Reply) -> Verdict {
    let Some(body) = reply.body else { return NotChecked };
    let Some(language) = language_of_trace(&String::from_utf8_lossy(body)) else { return NotChecked };
    Finding::new(format!("The body of a {} carries a {language} stack trace", reply.status.as_u16())).into()
}
