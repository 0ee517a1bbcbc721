//! The certificates that we show to agents and to upstreams.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

use super::tls::{HTTP1, HTTP2, not_after, provider};
use crate::util::input;

#[derive(Clone)]
pub struct Identity {
    pub(super) key: Arc<CertifiedKey>,
    pub not_after: Option<SystemTime>,
}

impl Identity {
    /// `chain_flag` is how the user named the chain.
    pub fn new(chain: Vec<CertificateDer<'static>>, key_file: &Path, chain_flag: &str) -> Result<Self> {
        let key = PrivateKeyDer::from_pem_slice(input::read(key_file)?.as_bytes())
            .ok()
            .context("it has no unencrypted PEM private key")?;
        let not_after = chain.first().and_then(not_after);
        match CertifiedKey::from_der(chain, key, &provider()) {
            Err(rustls::Error::InconsistentKeys(_)) => {
                bail!("it is not the key of the first certificate in {chain_flag}")
            }
            key => Ok(Self { key: Arc::new(key?), not_after }),
        }
    }
}

/// Each certificate with the host names that it serves; no names means any other.
#[derive(Debug)]
struct ByName(Vec<(Vec<String>, Arc<CertifiedKey>)>);

impl ResolvesServerCert for ByName {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let named = hello
            .server_name()
            .and_then(|name| self.0.iter().find(|(hosts, _)| hosts.iter().any(|host| host.eq_ignore_ascii_case(name))));
        let chosen = named.or_else(|| self.0.iter().min_by_key(|(hosts, _)| !hosts.is_empty()));
        chosen.map(|(_, key)| key.clone())
    }
}

/// `None` without identities: the listener speaks clear text.
pub fn acceptor<'a>(identities: impl Iterator<Item = (&'a [String], &'a Identity)>) -> Result<Option<TlsAcceptor>> {
    let keys: Vec<_> = identities.map(|(hosts, identity)| (hosts.to_vec(), identity.key.clone())).collect();
    if keys.is_empty() {
        return Ok(None);
    }
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(ByName(keys)));
    config.alpn_protocols = vec![HTTP2.to_vec(), HTTP1.to_vec()];
    Ok(Some(Arc::new(config).into()))
}
