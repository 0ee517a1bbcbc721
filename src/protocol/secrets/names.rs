//! What a name says about the value that goes under it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{ascii_pattern, generated::UUID};

pub(super) const MAX_NAME_BYTES: usize = 100;

/// These count anywhere in a name, and at the end of a word too, as in `PGPASSWORD`.
const PASSWORDS: &str = "password passwords passwd passphrase passcode secret secrets mnemonic passwort kennwort \
    wachtwoord contraseña contrasena senha пароль 密码 密钥 パスワード 비밀번호";
const CREDENTIALS: &str = "token credential credentials apikey accesskey secretkey privatekey authorization cookie";
/// These count at the end of a name's last word, as in `rootpw` and `masterkey`, unless that is among `MERE_WORDS`.
const ENDINGS: [&str; 4] = ["pass", "pwd", "pw", "key"];
const MERE_WORDS: &str = "bypass compass encompass surpass trespass overpass underpass lowpass highpass oldpwd monkey \
    donkey turkey hockey jockey whiskey hotkey turnkey pubkey fkey pkey";
/// These count as a name's last word.
const LAST_PASSWORDS: &str = "pass pw passe psk";
const LAST_CREDENTIALS: &str = "key auth pat jwt bearer assertion creds cookies";
const LAST_OTHERS: &str = "pwd keys tokens pin otp totp cvv cvc sig signature hmac salt pepper session sid sessid \
    sessionid phpsessid jsessionid csrf xsrf verifier";
/// Words that say nothing either way at the end of a name, as in `SECRET_KEY_BASE`.
const FILLERS: &str = "base b value data string str text raw hash hex pem json header prod production live dev test \
    staging old new current previous primary secondary confirm confirmation v";
/// A name that ends so is about a secret, and holds none.
const PROPERTIES: &str = "type types name names id ids url uri urls endpoint path file dir length len size count \
    limit cost usage budget ttl timeout age at in expiry expires expiration lifetime method methods mode format policy \
    provider backend server servers host domain scope scopes issuer audience algorithm alg version prefix field \
    enabled required supported expired failed missing invalid error errors exception warning status info hint \
    secure httponly samesite used remaining validators hashers";
/// A name that starts so is an action or a switch.
const VERBS: &str = "get list create delete fetch validate verify check rotate revoke generate has is use allow";
/// What makes a key or a token an ordinary one.
const ORDINARY: &str = "sort primary foreign partition range hash cache public idempotency object s row group \
    issue project translation unique duplicate routing lookup index map meta ctrl alt shift page next progress \
    continuation pagination cursor sync cancellation max min num total input output prompt completion cached \
    reasoning budget stop eos bos pad function method topology submit parameter tag";
/// Endings whose words are harmless one by one.
const PAIRS: &str = "session_id secret_id auth_code authorization_code device_code access_code recovery_code recovery_codes \
    backup_code backup_codes verification_code security_code mfa_code otp_code pin_code pass_phrase seed_phrase \
    recovery_phrase";

/// Matches in every name that `Secrecy::of` knows, and in `basic` and `code`, which only their place makes secret.
pub(super) static STEMS: LazyLock<Regex> = LazyLock::new(|| {
    let lists = [PASSWORDS, CREDENTIALS, LAST_PASSWORDS, LAST_CREDENTIALS, LAST_OTHERS, "basic code phrase Пароль"];
    ascii_pattern(&format!("(?i){}", lists.join(" ").replace(' ', "|")))
});

/// The names of ids that exist to be looked up in a log.
static TRACE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    ascii_pattern(
        r"(?i)(?:(?:trace|span|request|req|correlation|ray|incident)[ _.-]?id|cf-ray|traceparent)\W{1,8}(?:root=)?$",
    )
});
static HASH_NAME: LazyLock<Regex> = LazyLock::new(|| {
    ascii_pattern(
        r"(?i)(?:trace|span|request|commits?|revision|sha|sha1|sha256|digest|checksum|etag|fingerprint)\W{1,8}$",
    )
});
static ID_NAME: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(r"(?:(?:\b|_)(?i:id|uuid|guid)|[a-z]I[dD])\W{1,8}$"));
static WHOLE_UUID: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(&format!("^{UUID}$")));

pub(super) fn warm_up() {
    for pattern in [&STEMS, &TRACE_NAME, &HASH_NAME, &ID_NAME, &WHOLE_UUID] {
        LazyLock::force(pattern);
    }
}

/// The kind of secret that a name announces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Secrecy {
    /// It may be made of plain words.
    Password,
    Credential,
    /// A session id, a signature and the like: masked, but not taken for the caller's credential.
    Other,
}

impl Secrecy {
    pub(super) fn of(name: &str) -> Option<Self> {
        if name.len() > MAX_NAME_BYTES || !STEMS.is_match(name.as_bytes()) {
            return None;
        }
        let mut words = words_of(name);
        if is_among(&words[words.len().saturating_sub(2)..].join("_"), PAIRS) {
            return Some(Self::Other);
        }
        while words.len() > 1 && words.last().is_some_and(|last| is_among(last, FILLERS)) {
            words.pop();
        }
        split_ending(&mut words);
        let (last, others) = words.split_last()?;
        // No function is called `VERIFY_TOKEN`.
        let is_action = others.first().is_some_and(|first| is_among(first, VERBS)) && name.contains(char::is_lowercase);
        if is_among(last, PROPERTIES) || is_action {
            return None;
        }
        // What stands before a dot is a file or an object, as in `token.py` and `secrets.region`.
        let own_words = words_of(name.rsplit('.').next()?);
        let has = |list: &str| own_words.iter().any(|word| list.split(' ').any(|ending| word.ends_with(ending)));
        let is_key = |pair: &[String]| pair[1] == "key" && is_among(&pair[0], "api access private signing encryption");
        if has(PASSWORDS) || is_among(last, LAST_PASSWORDS) {
            Some(Self::Password)
        } else if others.last().is_some_and(|word| is_among(word, ORDINARY)) {
            None
        } else if has(CREDENTIALS) || is_among(last, LAST_CREDENTIALS) || words.windows(2).any(is_key) {
            Some(Self::Credential)
        } else {
            is_among(last, LAST_OTHERS).then_some(Self::Other)
        }
    }
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
}

/// In lower case. `xAPIKey_2` gives `x`, `api` and `key`.
fn words_of(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_alphabetic()).filter(|run| !run.is_empty()) {
        let bytes = run.as_bytes();
        let mut start = 0;
        for at in 1..bytes.len() {
            let is_hump = bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if bytes[at].is_ascii_uppercase() && is_hump {
                words.push(run[start..at].to_lowercase());
                start = at;
            }
        }
        words.push(run[start..].to_lowercase());
    }
    words
}

/// Makes two words of a last word such as `dbpass`.
fn split_ending(words: &mut Vec<String>) {
    let Some(last) = words.last_mut() else { return };
    let Some(ending) = ENDINGS.into_iter().find(|ending| last.ends_with(ending)) else { return };
    if last != ending && !is_among(last, MERE_WORDS) {
        last.truncate(last.len() - ending.len());
        words.push(ending.into());
    }
}

/// Whether a header or an environment variable of this name carries a credential.
pub fn is_secret_name(name: &str) -> bool {
    is_credential_name(name) || matches!(Secrecy::of(name), Some(Secrecy::Password | Secrecy::Credential))
}

/// Whether `before` ends in a name that makes the generated `value` an id that a reader needs.
pub(super) fn names_public_id(before: &str, value: &str) -> bool {
    let before = &before.as_bytes()[before.len().saturating_sub(40)..];
    let is_uuid = WHOLE_UUID.is_match(value.as_bytes());
    let is_hash = value.len() <= 64 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    (value.len() <= 64 && TRACE_NAME.is_match(before))
        || ((is_hash || is_uuid) && HASH_NAME.is_match(before))
        || (is_uuid && ID_NAME.is_match(before))
}

/// Whether a query or form parameter of this name surely carries a credential, which is worth an alarm.
pub fn is_credential_name(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    ["token", "auth", "authorization", "bearer", "jwt", "secret", "passwd"].contains(&&*letters)
        || [
            "apikey",
            "accesstoken",
            "authtoken",
            "apitoken",
            "bearertoken",
            "refreshtoken",
            "idtoken",
            "privatetoken",
            "clientsecret",
            "subjecttoken",
            "actortoken",
            "sessiontoken",
            "secretkey",
            "accesskey",
            "subscriptionkey",
            "password",
        ]
        .iter()
        .any(|ending| letters.ends_with(ending))
}

/// Whether finding this value in a text can hardly be chance, as it would be for `test` or `password`.
pub fn is_distinctive(value: &[u8]) -> bool {
    value.len() >= 8 && !value.iter().all(u8::is_ascii_lowercase)
}
