//! Reads certificates, and judges a server's by the roots that we trust.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::sign::SingleCertAndKey;
use rustls::{CertificateError, ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

use super::identity::Identity;
use crate::util::input;

pub const HTTP1: &[u8] = b"http/1.1";
pub const HTTP2: &[u8] = b"h2";

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but the alternative is a far larger C build")]
pub(super) fn provider() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::ring::default_provider();
    // A handshake starts with the first group. By default that is P-384, which holds a thread for milliseconds.
    provider.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    Arc::new(provider)
}

pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let pem = input::read(path)?;
    let certificates: Vec<_> =
        CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().ok().context("it is not valid PEM")?;
    ensure!(!certificates.is_empty(), "it has no BEGIN CERTIFICATE section");
    Ok(certificates)
}

pub fn roots(path: &Path) -> Result<Arc<RootCertStore>> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(path)? {
        roots.add(certificate)?;
    }
    Ok(Arc::new(roots))
}

/// Read once, and only when an https upstream needs them: it takes tens of milliseconds.
pub fn system_roots() -> Result<Arc<RootCertStore>> {
    static ROOTS: OnceLock<Arc<RootCertStore>> = OnceLock::new();
    let roots = ROOTS.get_or_init(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Arc::new(roots)
    });
    ensure!(
        !roots.is_empty(),
        "this system has no trusted root certificates; install ca-certificates or give --upstream-ca"
    );
    Ok(roots.clone())
}

pub fn connector(roots: Arc<RootCertStore>, identity: Option<&Identity>, protocols: &[&[u8]]) -> Result<TlsConnector> {
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let mut config = match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.key.clone()))),
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
    Ok(Arc::new(config).into())
}

pub fn not_after(certificate: &CertificateDer) -> Option<SystemTime> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let seconds = u64::try_from(certificate.validity().not_after.timestamp()).ok()?;
    UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}

/// Why a server's certificate was refused, in an operator's words.
pub fn diagnose(error: &CertificateError) -> String {
    let date = |time: &UnixTime| httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(time.as_secs()));
    match error {
        CertificateError::ExpiredContext { not_after, .. } => format!("the certificate expired on {}", date(not_after)),
        CertificateError::Expired => "the certificate is expired".into(),
        CertificateError::NotValidYetContext { not_before, .. } => format!("the certificate is not valid before {}", date(not_before)),
        CertificateError::NotValidForNameContext { expected, presented } => {
            // rustls lists them as `DnsName("example.com")` or `IpAddress(10.0.0.1)`.
            let names = presented.iter().take(5).map(|name| name.split_once('(').map_or(name.as_str(), |(_, rest)| rest.trim_matches(['"', ')'])));
            let names = if presented.is_empty() { "it has no subjectAltName".into() } else { names.collect::<Vec<_>>().join(", ") };
            format!("the certificate is for another name ({names}), not for {}", expected.to_str())
        }
        CertificateError::NotValidForName => "the certificate is for another name".into(),
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "the certificate has no chain to a trusted root: an intermediate is missing, or its CA is private (see --upstream-ca)".into()
        }
        CertificateError::Other(other) if other.to_string().contains("CaUsedAsEndEntity") => {
            "the certificate has no chain to a trusted root: it is a CA's own (CA:TRUE), as self-signed ones often are".into()
        }
        other => format!("the certificate is invalid: {other}"),
    }
}

#[cfg(test)]
mod tests {
    use rustls::NamedGroup;

    use super::*;

    #[test]
    fn a_handshake_starts_with_the_cheapest_key_exchange_and_offers_the_others() {
        let connector = connector(Arc::new(RootCertStore::empty()), None, &[HTTP1]).unwrap();
        let groups = Vec::from_iter(connector.config().crypto_provider().kx_groups.iter().map(|group| group.name()));
        assert_eq!(groups, [NamedGroup::X25519, NamedGroup::secp256r1, NamedGroup::secp384r1]);
    }
}
