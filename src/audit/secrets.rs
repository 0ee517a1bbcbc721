//! Finds what must not be written out in a piece of text.

use std::{borrow::Cow, ops::Range, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use foldhash::HashSet;
use http::{HeaderName, Uri, header};

use super::{Engine, RequestHead, facts::is_credential_header};
use crate::protocol::{
    HeaderList, headers,
    oauth::{self, Params},
    secrets::{self, MARK, Masker},
    trace::TraceContext,
};

/// Shorter values would match ordinary words and numbers.
const SHORTEST_CREDENTIAL: usize = 4;
/// For values that are only perhaps secret: cookies, query values and session ids.
const SHORTEST_OTHER: usize = 8;
/// Any run this long of a secret value counts, so that one cut short by a peer is still found.
const FRAGMENT: usize = 12;
/// Tokens such as `test_refresh_token_…` hold these, and findings must still be able to say them.
const OAUTH_WORDS: [&str; 4] = ["access_token", oauth::REFRESH_GRANT, oauth::CODE_GRANT, "client_credentials"];
/// How the names of request headers start whose values findings need to quote. Any other may hold a credential.
const PUBLIC_HEADERS: &str = "accept access-control- cache-control connection content- forwarded host if- mcp- origin \
    sec- traceparent transfer-encoding user-agent via x-forwarded- x-real-ip";

const SCHEMES: [&str; 4] = ["Bearer", "Basic", "DPoP", "Token"];

/// Exact values, and through the engine the operator's patterns and every credential seen in traffic.
#[derive(Clone, Default)]
pub struct Secrets {
    /// Both in lower case, as a peer or a parser may change it.
    short_values: Vec<String>,
    fragments: HashSet<[u8; FRAGMENT]>,
    engine: Option<Arc<Engine>>,
    /// The exchange's own, which stays readable wherever it is quoted.
    trace_id: Option<Box<str>>,
}

impl Secrets {
    pub(super) fn of_request(engine: Arc<Engine>, request: &RequestHead) -> Self {
        let config = engine.config.load_full();
        let trace_id = request.trace().map(TraceContext::trace_id);
        let mut secrets = Self { engine: Some(engine), trace_id, ..Self::default() };
        let for_proxies = request.headers.get_all(header::PROXY_AUTHORIZATION);
        let for_proxies = for_proxies.filter_map(|value| value.rsplit(|byte| *byte == b' ').next());
        for credential in request.credentials(&config.settings).map(|(_, credential)| credential).chain(for_proxies) {
            secrets.add(&String::from_utf8_lossy(credential));
            let basic = BASE64_STANDARD.decode(credential).ok().and_then(|pair| String::from_utf8(pair).ok());
            if let Some((_, password)) = basic.as_deref().and_then(|pair| pair.split_once(':')) {
                secrets.add(password);
            }
        }
        secrets.add_headers(&request.headers);
        for (_, value) in request.headers.filter(|name| !is_public(name)) {
            let value = String::from_utf8_lossy(value);
            for word in value.split([' ', ',', '"']) {
                if secrets::looks_like_key(word) && !word.contains("://") {
                    secrets.add(word);
                }
            }
        }
        secrets.add_target(&request.uri);
        secrets
    }

    /// One more exact value.
    pub fn add(&mut self, value: &str) {
        if value.len() >= SHORTEST_CREDENTIAL {
            for spelling in [value, &secrets::unescape(value)].map(str::to_ascii_lowercase) {
                let runs = spelling.as_bytes().array_windows::<FRAGMENT>();
                let words: Vec<_> =
                    OAUTH_WORDS.iter().filter(|word| spelling != **word && spelling.contains(**word)).collect();
                let is_in_a_word = |run: &[u8; FRAGMENT]| {
                    words.iter().any(|word| word.as_bytes().array_windows().any(|part| part == run))
                };
                self.fragments.extend(runs.filter(|run| !is_in_a_word(run)));
                self.short_values.extend(Some(spelling).filter(|short| short.len() < FRAGMENT));
            }
            self.short_values.dedup();
        }
    }

    fn add_if_long(&mut self, value: &str) {
        if value.len() >= SHORTEST_OTHER {
            self.add(value);
        }
    }

    /// Session ids, cookies and headers whose name says that they hold a credential.
    pub(super) fn add_headers(&mut self, all: &HeaderList) {
        for (name, value) in all.iter() {
            let value = String::from_utf8_lossy(value);
            if name == header::COOKIE || name == header::SET_COOKIE {
                let pairs = value.split(';').take(if name == header::COOKIE { usize::MAX } else { 1 });
                pairs.for_each(|pair| self.add_if_long(pair.split_once('=').map_or(pair, |(_, value)| value).trim()));
            } else if name == headers::SESSION
                || (name != header::AUTHORIZATION && secrets::is_secret_name(name.as_str()))
            {
                self.add_if_long(&value);
            }
        }
    }

    pub(super) fn add_target(&mut self, target: &Uri) {
        for segment in target.path().split('/') {
            if secrets::looks_like_key(segment) {
                self.add(segment);
            }
        }
        let pairs = target.query().unwrap_or_default().split('&');
        let is_oauth = pairs.clone().any(|pair| pair.starts_with("response_type="));
        for pair in pairs {
            match pair.split_once('=') {
                Some((name, _)) if is_oauth && oauth::is_public_param(name) => {}
                Some((name, value)) if secrets::is_credential_name(name) => self.add(value),
                pair_or_word => self.add_if_long(pair_or_word.map_or(pair, |(_, value)| value)),
            }
        }
    }

    /// The values of a form, an OAuth request or a redirect, other than those that are known to be public.
    pub(super) fn of_params(params: &Params) -> Self {
        Self::of_values(params, |name| !oauth::is_public_param(name))
    }

    /// The tokens and secrets in an authorization server's JSON. Its other members may say why a request failed.
    pub(super) fn of_document(members: &Params) -> Self {
        Self::of_values(members, secrets::is_secret_name)
    }

    fn of_values(params: &Params, is_secret: impl Fn(&str) -> bool) -> Self {
        let mut secrets = Self::default();
        for (name, value) in params.iter() {
            if is_secret(name) {
                secrets.add(value);
            }
        }
        secrets
    }

    /// Those exact values that `text` holds, if any.
    pub(super) fn echoed_in(&self, text: &str) -> Option<Self> {
        let lower = secrets::unescape(text).to_ascii_lowercase();
        let runs = lower.as_bytes().array_windows::<FRAGMENT>();
        let fragments: HashSet<_> = runs.filter(|run| self.fragments.contains(*run)).copied().collect();
        let short_values: Vec<_> = self.short_values.iter().filter(|value| lower.contains(*value)).cloned().collect();
        (fragments.len() + short_values.len() > 0).then_some(Self { short_values, fragments, ..Self::default() })
    }

    pub(super) fn include(&mut self, other: &Self) {
        self.fragments.extend(&other.fragments);
        self.short_values.extend_from_slice(&other.short_values);
    }

    pub fn weight(&self) -> usize {
        2 * FRAGMENT * (self.fragments.len() + self.short_values.len())
    }

    /// `text`, of any size, without these secrets, the values of secret-like names, and whatever looks generated.
    /// JSON stays valid JSON.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.mask_except(self.trace_id.as_deref(), text)
    }

    /// The same for an id that a reader will look up, which is expected to look generated.
    pub fn mask_id<'t>(&self, id: &'t str) -> Cow<'t, str> {
        self.mask_except(Some(id), id)
    }

    fn mask_except<'t>(&self, public_id: Option<&str>, text: &'t str) -> Cow<'t, str> {
        let config = self.engine.as_ref().map(|engine| engine.config.load_full());
        let fields = config.as_ref().map_or(&[][..], |config| &config.settings.private_text.fields);
        Masker { known: &|text| self.find(text), public_id, fields }.mask(text)
    }

    /// A header's value. One that holds a credential keeps only its scheme, however short the rest is.
    pub fn mask_header(&self, name: &HeaderName, value: &[u8]) -> String {
        let Some(engine) = &self.engine else { return MARK.into() };
        let (settings, text) = (&engine.config.load().settings, String::from_utf8_lossy(value));
        if name == headers::SESSION {
            // The same hash as in the log, so that the requests of one session can be told from others.
            return format!("[session-{}]", engine.memory.key.of(value));
        }
        let is_challenge = name == header::WWW_AUTHENTICATE || name == header::PROXY_AUTHENTICATE;
        let is_secret = is_credential_header(name, settings)
            || [header::COOKIE, header::SET_COOKIE, header::PROXY_AUTHORIZATION].contains(name)
            || (secrets::is_secret_name(name.as_str())
                && !is_challenge
                && !name.as_str().starts_with("access-control-"));
        let field = name.as_str().trim_start_matches(headers::PARAM_PREFIX);
        if !is_secret && !settings.private_text.has_field(field) {
            return self.mask(&text).into_owned();
        }
        match text.split_once(' ') {
            Some((scheme, _)) if SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)) => {
                format!("{scheme} {MARK}")
            }
            _ => MARK.into(),
        }
    }

    /// The byte ranges of `text` that are known to be secret, in no order. They may overlap and split a character.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let lower = text.to_ascii_lowercase();
        let windows = lower.as_bytes().array_windows::<FRAGMENT>().enumerate();
        let mut found: Vec<_> =
            windows.filter(|(_, run)| self.fragments.contains(*run)).map(|(at, _)| at..at + FRAGMENT).collect();
        let short = self.short_values.iter().flat_map(|value| lower.match_indices(value));
        found.extend(short.map(|(at, value)| at..at + value.len()));

        let config = self.engine.as_ref().map(|engine| engine.config.load_full());
        let patterns = config.as_ref().map_or(&[][..], |config| &config.settings.secret_patterns);
        found.extend(secrets::candidates(text, patterns).map(|secret| secret.range));
        found.extend(config.iter().flat_map(|config| config.settings.private_text.find(text)));
        found.extend(self.engine.iter().flat_map(|engine| engine.memory.credentials.find(text)));
        found
    }
}

/// Cookies are taken one by one, and a referrer's host is often the one that a finding is about.
fn is_public(name: &HeaderName) -> bool {
    name == header::COOKIE
        || name == header::REFERER
        || PUBLIC_HEADERS.split(' ').any(|start| name.as_str().starts_with(start))
}
