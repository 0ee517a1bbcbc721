//! Well-known kinds of secret, recognised by their form.

use std::{ops::Range, sync::LazyLock};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use regex::bytes;

use super::{Pattern, ascii_pattern};

/// Each kind with its pattern in two parts. The quick scan looks for the second, so that starts where three bytes
/// are rare in prose: `git`, `hoo` and their like made the scan several times slower.
const KINDS: &[(&str, &str, &str)] = &[
    ("an AWS access key", "A", "[KS]IA[A-Z0-9]{16}"),
    ("a Google API key", "", r"AIza[\w-]{35}"),
    ("a Google OAuth token", "ya", r"29\.[\w-]{30,}"),
    ("a Google OAuth client secret", "GOCS", r"PX-[\w-]{28}"),
    ("an Azure storage key", "AccountK", "ey=[A-Za-z0-9+/]{60,}=*"),
    ("a GitHub token", "g", "h[pousr]_[A-Za-z0-9]{36,}"),
    ("a GitHub token", "github_p", r"at_\w{40,}"),
    ("a GitLab token", "glp", r"at-[\w.-]{20,}"),
    ("an npm token", "n", "pm_[A-Za-z0-9]{36}"),
    ("a Slack token", "", "xox[abeprs]-[0-9]+-[A-Za-z0-9-]{16,}"),
    ("a Slack webhook", r"hooks\.slack\.com/servic", "es/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}"),
    ("a Stripe key", "[sr]k_li", "ve_[A-Za-z0-9]{20,}"),
    ("a Stripe key", "sk_te", "st_[A-Za-z0-9]{20,}"),
    ("a Stripe webhook secret", "whs", "ec_[A-Za-z0-9+/]{32,}"),
    ("a model API key", "", r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{32,}|[A-Za-z0-9]{32,})"),
    ("a model API key", "g", "sk_[A-Za-z0-9]{40,}"),
    ("a Hugging Face token", "", "hf_[A-Za-z0-9]{34,}"),
    (
        PRIVATE_KEY,
        "--",
        r"---BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\+[rn]|[A-Za-z-]+: [\w,.-]+)*[A-Za-z0-9+/=]{20}[A-Za-z0-9+/=\s\\]*",
    ),
    (JWT, "", r"eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{10,}"),
];
const PRIVATE_KEY: &str = "a private key";
const JWT: &str = "a JWT";
const URL_PASSWORD: &str = "a URL with a password";

/// Matches wherever one of `KINDS` does, and seldom elsewhere.
static QUICK: LazyLock<bytes::Regex> =
    LazyLock::new(|| ascii_pattern(&KINDS.iter().map(|(.., rest)| *rest).collect::<Vec<_>>().join("|")));
static PATTERNS: LazyLock<Vec<bytes::Regex>> =
    LazyLock::new(|| KINDS.iter().map(|(_, start, rest)| ascii_pattern(&format!("{start}{rest}"))).collect());
// It is apart, since every URL would stop the quick scan.
static URL_WITH_PASSWORD: LazyLock<bytes::Regex> =
    LazyLock::new(|| ascii_pattern(r#"://[^\s:/@"'\\]*:[^\s/@"'\\]+@[\w\[]"#));
static PLACEHOLDER: LazyLock<bytes::Regex> = LazyLock::new(|| {
    ascii_pattern(r"(?i)example|sample|placeholder|redacted|changeme|dummy|your[_-]|xxxxx|\*\*\*|000000|[<{$]|\.\.\.")
});

pub(super) fn warm_up() {
    for pattern in [&QUICK, &URL_WITH_PASSWORD, &PLACEHOLDER] {
        LazyLock::force(pattern);
    }
    LazyLock::force(&PATTERNS);
}

/// Whether anything in `text` has the form of a well-known secret.
pub(super) fn any_in(text: &[u8]) -> bool {
    (QUICK.is_match(text) && PATTERNS.iter().any(|pattern| pattern.is_match(text)))
        || url_passwords(text).next().is_some()
}

/// Each `user:password` of a URL.
fn url_passwords(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let found = memchr::memchr(b'@', text).into_iter().flat_map(|_| URL_WITH_PASSWORD.find_iter(text));
    found.map(|found| found.start() + "://".len()..found.end() - "@h".len())
}

pub struct Secret {
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// Everything with the form of a secret, placeholders included: what redaction removes.
pub fn candidates<'a>(text: &'a str, own_patterns: &'a [Pattern]) -> impl Iterator<Item = Secret> + 'a {
    let patterns = QUICK.is_match(text.as_bytes()).then(|| PATTERNS.iter().zip(KINDS)).into_iter().flatten();
    let known = patterns.flat_map(move |(pattern, &(kind, ..))| {
        pattern.find_iter(text.as_bytes()).map(move |found| Secret { kind, range: found.range() })
    });
    let known = known.chain(url_passwords(text.as_bytes()).map(|range| Secret { kind: URL_PASSWORD, range }));
    let own =
        own_patterns.iter().flat_map(move |pattern| pattern.regex.find_iter(text)).filter(|found| !found.is_empty());
    known.chain(own.map(|found| Secret { kind: "a secret that matches secret_patterns", range: found.range() }))
}

/// The candidates that are worth an alarm.
pub fn find<'a>(text: &'a str, own_patterns: &'a [Pattern]) -> impl Iterator<Item = Secret> + 'a {
    candidates(text, own_patterns).filter(|secret| is_believable(text, secret))
}

fn is_believable(text: &str, secret: &Secret) -> bool {
    let (before, value) = (&text[..secret.range.start], &text[secret.range.clone()]);
    match secret.kind {
        URL_PASSWORD => {
            let (user, password) = value.split_once(':').unwrap_or_default();
            let lower = password.to_ascii_lowercase();
            let stock = ["pass", "pwd", "pw", "passwd", "secret", "token", "key", "bar", "test"].contains(&&*lower);
            let names_itself = lower.ends_with("password") || password.starts_with(['[', '%']);
            !(stock || names_itself || user == password || is_placeholder(password))
        }
        PRIVATE_KEY => true,
        kind if !KINDS.iter().any(|(known, ..)| *known == kind) => true,
        // Inside a longer word or a run of Base64, a prefix is chance.
        _ if before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '+') => false,
        JWT => jwt_claims(value).is_some_and(|claims| claims["name"] != "John Doe"),
        // A presigned URL names its key's id, and is meant to be handed out.
        _ if before.ends_with("Credential=") || before.ends_with("AWSAccessKeyId=") => false,
        "an AWS access key" if text[secret.range.end..].starts_with(|c: char| c.is_ascii_alphanumeric()) => false,
        _ => !is_placeholder(value) && value.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()),
    }
}

fn is_placeholder(value: &str) -> bool {
    PLACEHOLDER.is_match(value.as_bytes())
}

/// The claims of a token in JWT form. Its signature is not checked.
pub fn jwt_claims(token: &str) -> Option<serde_json::Value> {
    let payload = token.strip_prefix("eyJ")?.split('.').nth(1)?;
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
}
