//! Finds what must not be written out in a piece of text.

use std::{collections::HashSet, ops::Range, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use http::{HeaderMap, Uri, header};

use super::{Engine, RequestHead};
use crate::protocol::{headers, secrets};

/// Shorter values would match ordinary words and numbers.
const SHORTEST_CREDENTIAL: usize = 4;
/// For values that are only perhaps secret: cookies, query values and session ids.
const SHORTEST_OTHER: usize = 8;
/// Any run this long of a secret value counts, so that one cut short by a peer is still found.
const FRAGMENT: usize = 12;
/// A path segment this long, with a digit, may be the key of a "secret URL".
const SHORTEST_SEGMENT: usize = 20;

/// Exact values, and through the engine the operator's patterns and every credential seen in traffic.
#[derive(Clone, Default)]
pub struct Secrets {
    values: Vec<String>,
    engine: Option<Arc<Engine>>,
}

impl Secrets {
    pub(super) fn of_request(engine: Arc<Engine>, request: &RequestHead) -> Self {
        let tuned = engine.tuned.load_full();
        let mut secrets = Self { values: Vec::new(), engine: Some(engine) };
        let for_proxies = request.headers.get_all(header::PROXY_AUTHORIZATION).into_iter();
        let for_proxies = for_proxies.filter_map(|value| value.as_bytes().rsplit(|byte| *byte == b' ').next());
        for credential in request.credentials(&tuned.settings).chain(for_proxies) {
            secrets.add(&String::from_utf8_lossy(credential));
            let basic = BASE64_STANDARD.decode(credential).ok().and_then(|pair| String::from_utf8(pair).ok());
            if let Some((_, password)) = basic.as_deref().and_then(|pair| pair.split_once(':')) {
                secrets.add(password);
            }
        }
        secrets.add_headers(&request.headers);
        secrets.add_target(&request.uri);
        secrets
    }

    /// One more exact value.
    pub fn add(&mut self, value: &str) {
        if value.len() >= SHORTEST_CREDENTIAL {
            self.values.push(value.into());
            self.values.extend(Some(secrets::unescape(value).into_owned()).filter(|plain| plain != value));
        }
    }

    fn add_if_long(&mut self, value: &str) {
        if value.len() >= SHORTEST_OTHER {
            self.add(value);
        }
    }

    /// Session ids, cookies and headers whose name says that they hold a credential.
    pub(super) fn add_headers(&mut self, all: &HeaderMap) {
        for (name, value) in all {
            let value = headers::lossy(value);
            if name == header::COOKIE || name == header::SET_COOKIE {
                let pairs = value.split(';').take(if name == header::COOKIE { usize::MAX } else { 1 });
                pairs.for_each(|pair| self.add_if_long(pair.split_once('=').map_or(pair, |(_, value)| value).trim()));
            } else if name == headers::SESSION
                || name.as_str().ends_with("-token")
                || (name != header::AUTHORIZATION && secrets::is_credential_name(name.as_str()))
            {
                self.add_if_long(&value);
            }
        }
    }

    pub(super) fn add_target(&mut self, target: &Uri) {
        let is_key =
            |segment: &&str| segment.len() >= SHORTEST_SEGMENT && segment.contains(|c: char| c.is_ascii_digit());
        target.path().split('/').filter(is_key).for_each(|segment| self.add(segment));
        for pair in target.query().unwrap_or_default().split('&') {
            match pair.split_once('=') {
                Some((name, value)) if secrets::is_credential_name(name) => self.add(value),
                pair_or_word => self.add_if_long(pair_or_word.map_or(pair, |(_, value)| value)),
            }
        }
    }

    /// The byte ranges of `text` that are secret, in no order. They may overlap and split a character.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (long, short): (Vec<&String>, _) = self.values.iter().partition(|value| value.len() >= FRAGMENT);
        let fragments: HashSet<&[u8]> = long.iter().flat_map(|value| value.as_bytes().windows(FRAGMENT)).collect();
        let windows = text.as_bytes().windows(FRAGMENT).enumerate();
        let mut found: Vec<_> =
            windows.filter(|(_, run)| fragments.contains(run)).map(|(at, _)| at..at + FRAGMENT).collect();
        found.extend(
            short.iter().flat_map(|value| text.match_indices(&**value)).map(|(at, value)| at..at + value.len()),
        );

        let tuned = self.engine.as_ref().map(|engine| engine.tuned.load_full());
        let patterns = tuned.as_ref().map_or(&[][..], |tuned| &tuned.settings.secret_patterns);
        found.extend(secrets::candidates(text, patterns).map(|secret| secret.range));
        found.extend(secrets::labelled_values(text));
        found.extend(self.engine.iter().flat_map(|engine| engine.memory.credentials.find(text)));
        found
    }
}
