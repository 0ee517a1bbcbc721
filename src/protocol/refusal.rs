//! What the words of a refusal say, where no status or code does.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::secrets::{ascii_pattern, unescape_bytes};

/// A refusal names its reason early; the rest may be a whole web page.
const READ_BYTES: usize = 4096;

fn says(pattern: &Regex, text: &[u8]) -> bool {
    pattern.is_match(&unescape_bytes(&text[..text.len().min(READ_BYTES)]))
}

macro_rules! phrases {
    ($($name:ident = $pattern:expr;)*) => {$(
        pub fn $name(text: &[u8]) -> bool {
            static PATTERN: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(concat!("(?i)", $pattern)));
            says(&PATTERN, text)
        }
    )*};
}

phrases! {
    asks_to_slow_down = r"rate[ _-]?limit|too[ _]many[ _]requests|throttl|slow down|quota (?:exceeded|exhausted)";
    calls_session_unknown = concat!(
        r"\b(?:invalid|unknown|expired|terminated|stale|no valid|no such|no active|(?:not|cannot) find|no transport found for)",
        r"(?: or \w+)?[ _](?:mcp[ _-])?session",
        r"|session(?:[ _-]?id)?(?::? \S+)?[ _](?:(?:is|was|has|has been) )?",
        r"(?:not[ _]found|unknown|expired|invalid|terminated|ended|does not exist|no longer)",
    );
    mentions_version = r"version";
    mentions_session = r"session|not initiali[sz]ed";
    calls_tool_unknown = r"(?:unknown|no such|unrecogni[sz]ed) tool|\btool\b.{0,140}(?:not found|unknown|does not exist|disabled)";
    mentions_host = r#"\bhost[ _-]?header|(?:invalid|unknown|untrusted|disallowed|forbidden|blocked|bad) host|\bhost\b.{0,100}not (?:allowed|permitted|trusted)"#;
    mentions_cursor = r"cursor|pagination|page[ _]?token";
    mentions_token = r"token|\bjwt\b|unauthori[sz]ed|authenticat|credential";
    mentions_origin = r"\borigin\b|\bcors\b";
}

#[cfg(test)]
mod tests {
    use super::*;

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
