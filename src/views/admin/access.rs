//! Who may see the status page and the API, which show excerpts of traffic.

use std::net::SocketAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderMap;
use http::header::{AUTHORIZATION, HOST};
use http::uri::Authority;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::net;

pub enum Denial {
    /// On loopback, a name that a web page may have rebound to this machine.
    ForeignHost,
    NoTokenConfigured,
    WrongToken,
}

pub struct Access {
    is_loopback: bool,
    /// Comparing digests takes a time that says nothing about the token.
    token_digest: Mutex<Option<[u8; 32]>>,
}

impl Access {
    pub fn new(address: SocketAddr, token: Option<&str>) -> Self {
        Self { is_loopback: address.ip().to_canonical().is_loopback(), token_digest: Mutex::new(token.map(digest)) }
    }

    /// Whether it differs from the one before.
    pub fn replace_token(&self, token: Option<&str>) -> bool {
        let new = token.map(digest);
        std::mem::replace(&mut *self.token_digest.lock(), new) != new
    }

    pub fn can_be_granted(&self) -> bool {
        self.is_loopback || self.token_digest.lock().is_some()
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Denial> {
        let is_local = |host: &http::HeaderValue| {
            Authority::try_from(host.as_bytes()).is_ok_and(|host| net::is_loopback(host.host()))
        };
        if self.is_loopback && !headers.get_all(HOST).iter().all(is_local) {
            return Err(Denial::ForeignHost);
        }
        match *self.token_digest.lock() {
            Some(expected) if presented(headers).map(digest) != Some(expected) => Err(Denial::WrongToken),
            None if !self.is_loopback => Err(Denial::NoTokenConfigured),
            _ => Ok(()),
        }
    }
}

fn digest(token: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(token).into()
}

/// A bearer token, or the password that a browser asked its user for.
fn presented(headers: &HeaderMap) -> Option<String> {
    let (scheme, value) = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.trim().to_owned()),
        "basic" => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
            pair.split_once(':').map(|(_, password)| password.to_owned())
        }
        _ => None,
    }
}
