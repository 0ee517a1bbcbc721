//! What the words of a refusal say, where no status or code does.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::secrets::{ascii_pattern, unescape_bytes};

/// A refusal names its reason early; the rest may be a whole web page.
const READ_BYTES: usize = 4096;
/// How much of a page is searched for its words, and how many of its elements are kept.
const PAGE_BYTES: usize = 64 << 10;
const PAGE_ELEMENTS: usize = 3;

fn says(pattern: &Regex, text: &[u8]) -> bool {
    pattern.is_match(&unescape_bytes(&text[..text.len().min(READ_BYTES)]))
}

macro_rules! phrases {
    ($($name:ident = $pattern:expr;)*) => {
        pub fn warm_up() {
            $($name(b"");)*
            words(b"<");
        }

        $(pub fn $name(text: &[u8]) -> bool {
            static PATTERN: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(concat!("(?i)", $pattern)));
            says(&PATTERN, text)
        })*
    };
}

phrases! {
    asks_to_slow_down = r"rate[ _-]?limit|too[ _]many[ _]requests|throttl|slow down|quota (?:exceeded|exhausted)";
    calls_session_unknown = concat!(
        r"\b(?:invalid|unknown|expired|terminated|stale|no valid|no such|no active|(?:not|cannot) find|no transport found for)",
        r"(?: or \w+)?[ _](?:mcp[ _-])?session",
        r"|session(?:[ _-]?id)?(?::? \S+)?[ _](?:(?:is|was|has|has been) )?",
        r"(?:not[ _]found|unknown|expired|invalid|terminated|ended|does not exist|no longer)",
    );
    names_mcp_session = r"session[ _-]?id|mcp[ _-]session";
    mentions_login = r"(?:log|sign)[ -]?(?:in|on)\b|token|authenticat|cookie|(?:your|user|sso) session";
    refuses_access = r"denied|forbidden|unauthori[sz]ed|permission|not (?:allowed|permitted|authori[sz]ed)|authenticat|scope|(?:log|sign)[ -]?in\b";
    mentions_request_state = r"request[ _-]?state";
    calls_task_unknown = r"(?:unknown|no such|invalid) task|\btask.{0,140}(?:not found|unknown|does not exist|expired)";
    mentions_version = r"version";
    mentions_session = r"session|not initiali[sz]ed";
    calls_tool_unknown = r"(?:unknown|no such|unrecogni[sz]ed) tool|\btool\b.{0,140}(?:not found|unknown|does not exist|disabled)";
    mentions_host = concat!(
        r"\bhost[ _-]?header|(?:invalid|unknown|untrusted|disallowed|forbidden|blocked|bad|unrecogni[sz]ed)[ _]?host",
        r"|\bhost(?:name)?\b.{0,100}(?:not (?:allowed|permitted|trusted|recogni[sz]ed)|invalid)|allowed[ _-]?hosts|dns[ -]rebinding",
        r"|\bonly\b.{0,40}\b(?:at|via|as|through) (?:https?://)?(?:localhost|127\.0\.0\.1)",
    );
    refuses_version = concat!(
        r"(?:unsupported|invalid|unknown|incompatible|unrecogni[sz]ed|bad|wrong)[ _](?:mcp[ _-])?(?:protocol[ _-]?)?version",
        r"|protocol[ _-]?version.{0,60}(?:not supported|unsupported|mismatch|must be|invalid)|supported[ _]?versions",
    );
    is_firewall_page = concat!(
        r"just a moment|attention required|checking your browser|(?:enable|turn on) javascript|captcha|are (?:a )?human|bot (?:detect|protect)",
        r"|you have been blocked|request (?:is |was |has been )?blocked|requested url was rejected|error code: 10(?:0[5-9]|1[02]|20)",
        r"|firewall|\bwaf\b|mod_?security|incapsula|edgesuite|datadome|perimeterx|security checkpoint",
    );
    wants_client_certificate = concat!(
        r"alert: (?:CertificateRequired|BadCertificate)|no required ssl certificate",
        r"|client cert(?:ificate)?s? (?:is |was )?(?:required|missing|needed|not (?:provided|sent))|(?:missing|no|requires? an?) (?:valid |tls |ssl )?client cert",
    );
    rejects_client_certificate =
        r"alert: (?:\w*Certificate\w*|UnknownCA|AccessDenied|DecryptError)|ssl certificate error";
    mentions_cursor = r"cursor|pagination|page[ _]?token";
    mentions_token = r"token|\bjwt\b|unauthori[sz]ed|authenticat|credential";
    calls_token_bad = concat!(
        r"\binvalid_token|\b(?:invalid|expired|revoked)(?: or \w+)? (?:(?:access|bearer|auth\w*|oauth|jwt) )?(?:token|jwt)\b",
        r"|(?:token|jwt)[ _]?(?:(?:is|has|was|has been) )?(?:expired|invalid|revoked)|signature has expired",
    );
    calls_scope_insufficient = r"(?:insufficient|missing(?: required)?|required|requires(?: the)?|lacks(?: the)?)[ _]scope";
    mentions_other_token = r"csrf|xsrf|progress[ _]?token|parse|syntax|\bat (?:line|position)";
    mentions_timeout = r"time[d ]*out|deadline exceeded";
    mentions_expiry = r"expire";
    mentions_pkce = r"pkce|verifier|code[ _]challenge";
    mentions_redirect = r"redirect|callback";
    mentions_resource = r"resource|audience|invalid_target";
    names_origin = r"\borigin\b";
    mentions_origin = r"\borigin\b|\bcors\b";
}

/// An error's text without the words that SDKs put before every error, such as `Error calling tool 'find': `.
pub fn without_wrapper(text: &str) -> &str {
    static WRAPPER: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r"^(?:(?:Error (?:calling|executing) tool [^\s:]+|MCP error -?[0-9]+|Error): +)+").unwrap()
    });
    WRAPPER.find(text).map_or(text, |wrapper| &text[wrapper.end()..])
}

/// Whether the text is about this very tool's absence. `Error calling tool 'find': order not found` is not.
pub fn disowns_tool(text: &str, tool: &str) -> bool {
    let plain = text.replace(['\'', '"', '`', ':'], "").to_lowercase();
    let tool = tool.to_lowercase();
    let before = ["unknown tool", "no such tool", "tool not found"].map(|words| format!("{words} {tool}"));
    let after = ["not found", "does not exist"].map(|words| format!("tool {tool} {words}"));
    let is_whole_name = |rest: &str| !rest.starts_with(|next: char| next.is_alphanumeric() || "_-".contains(next));
    let says = |phrase: &String| plain.split_once(phrase).is_some_and(|(_, rest)| is_whole_name(rest));
    // A framework puts "Error calling tool" before what the tool itself has said.
    !plain.starts_with("error calling tool")
        && !plain.starts_with("error executing tool")
        && before.iter().chain(&after).any(says)
}

/// What a refusal's body says to a person. Of a web page that is its title and its first text, without the markup.
pub fn words(body: &[u8]) -> String {
    // Whole elements only: across tags, redaction could not see which label a value belongs to.
    static ELEMENT: LazyLock<Regex> =
        LazyLock::new(|| ascii_pattern(r"(?i)<(?:title|h1|h2|p|pre)(?:\s[^>]*)?>([^<]+)</"));
    let body = body.trim_ascii();
    if !body.starts_with(b"<") {
        return String::from_utf8_lossy(body).into_owned();
    }
    let elements = ELEMENT.captures_iter(&body[..body.len().min(PAGE_BYTES)]);
    let texts = elements.map(|element| String::from_utf8_lossy(&element[1]).split_whitespace().join(" "));
    let said = texts.filter(|text| !text.is_empty()).dedup().take(PAGE_ELEMENTS).join(" / ");
    if said.is_empty() { String::from_utf8_lossy(body).into_owned() } else { said }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_reduced_to_its_words() {
        let page = "<html><head><title>403 Forbidden</title><style>p {}</style></head><h1>403 Forbidden</h1><p class=a>Not\n for you</p>";
        assert_eq!(words(page.as_bytes()), "403 Forbidden / Not for you");
        assert_eq!(words(b" <b>No</b>"), "<b>No</b>");
        assert_eq!(words(br#"{"detail": "<p>No</p>"}"#), r#"{"detail": "<p>No</p>"}"#);
    }

    #[test]
    fn an_unknown_session_is_told_from_a_missing_one() {
        let unknown = [
            "Session not found",
            "No valid session ID provided",
            "session 'ab-1' has expired",
            "Invalid or expired session ID",
        ];
        assert!(unknown.iter().all(|text| calls_session_unknown(text.as_bytes())));
        let other = ["Missing session ID", "Only one SSE stream is allowed per session", "Invalid params"];
        assert!(!other.iter().any(|text| calls_session_unknown(text.as_bytes())));
    }
}
