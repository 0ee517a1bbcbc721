//! A private certificate authority.

#![expect(deprecated, reason = "the plain builders use the one provider that the product is built with")]

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::Folder;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// The root's PEM file.
    pub file: String,
    _folder: Folder,
}

/// A certificate and its key, as PEM files.
pub struct Identity {
    pub certificate: String,
    pub key: String,
    /// Set for a server that wants mutual TLS.
    pub client_verifier: Option<Arc<dyn ClientCertVerifier>>,
    _folder: Folder,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test root");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let folder = Folder::new();
        Self { file: folder.write("root.pem", issuer.pem()), issuer, _folder: folder }
    }

    /// Saves a certificate, its key and this root under the names that the example configuration uses.
    pub fn save_as_in_the_example(&self, folder: &Folder) {
        let identity = self.issue("a.test");
        for (from, to) in [(&identity.certificate, "cert.pem"), (&identity.key, "key.pem"), (&self.file, "ca.pem")] {
            std::fs::copy(from, folder.path(to)).unwrap();
        }
    }

    /// `name` is a host name or an IP address.
    pub fn issue(&self, name: &str) -> Identity {
        self.issue_with(name, |_| {})
    }

    pub fn issue_with(&self, name: &str, adjust: impl FnOnce(&mut CertificateParams)) -> Identity {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        adjust(&mut params);
        let (key, folder) = (KeyPair::generate().unwrap(), Folder::new());
        Identity {
            certificate: folder.write("certificate.pem", params.signed_by(&key, &self.issuer).unwrap().pem()),
            key: folder.write("key.pem", key.serialize_pem()),
            client_verifier: None,
            _folder: folder,
        }
    }

    /// For a server that accepts only clients with a certificate of this authority.
    pub fn issue_for_mutual_tls(&self, name: &str) -> Identity {
        let verifier = WebPkiClientVerifier::builder(self.roots().into()).build().unwrap();
        Identity { client_verifier: Some(verifier), ..self.issue(name) }
    }

    fn roots(&self) -> RootCertStore {
        let mut roots = RootCertStore::empty();
        roots.add(self.issuer.der().clone()).unwrap();
        roots
    }

    pub(super) fn connector(&self, protocol: &str) -> TlsConnector {
        let mut config = ClientConfig::builder().with_root_certificates(self.roots()).with_no_client_auth();
        config.alpn_protocols = vec![protocol.into()];
        Arc::new(config).into()
    }
}

impl Identity {
    pub(super) fn acceptor(&self) -> TlsAcceptor {
        let chain = vec![CertificateDer::from_pem_file(&self.certificate).unwrap()];
        let key = PrivateKeyDer::from_pem_file(&self.key).unwrap();
        let verifier = self.client_verifier.clone().unwrap_or_else(WebPkiClientVerifier::no_client_auth);
        let mut config =
            ServerConfig::builder().with_client_cert_verifier(verifier).with_single_cert(chain, key).unwrap();
        config.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
        Arc::new(config).into()
    }
}
