//! Judges a server's certificate as Go does.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_SERVER_AUTH};
use x509_cert::ext::pkix::ExtendedKeyUsage;

#[derive(Debug)]
pub(super) enum Verifier {
    /// `insecure-skip-tls-verify`.
    Anyone,
    /// These very certificates, and what they have signed.
    Only { certificates: Vec<CertificateDer<'static>>, roots: RootCertStore },
}

impl Verifier {
    pub(super) fn trusting(pem: &[u8]) -> Result<Self, &'static str> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        if roots.is_empty() {
            return Err("the certificate authority is not PEM (it may need base64decode)");
        }
        Ok(Self::Only { certificates, roots })
    }

    pub(super) fn nobody() -> Self {
        Self::Only { certificates: Vec::new(), roots: RootCertStore::empty() }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Self::Only { certificates, roots } = self {
            let parsed = ParsedCertificate::try_from(leaf)?;
            let all = algorithms().all;
            match verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)
            {
                // A trusted certificate needs no chain, and may be an authority's.
                Err(_) if certificates.contains(leaf) => may_serve(leaf, now)?,
                verdict => verdict?,
            }
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self {
            Self::Anyone => Ok(HandshakeSignatureValid::assertion()),
            Self::Only { .. } => verify_tls12_signature(message, leaf, signature, &algorithms()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self {
            Self::Anyone => Ok(HandshakeSignatureValid::assertion()),
            Self::Only { .. } => verify_tls13_signature(message, leaf, signature, &algorithms()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}

fn algorithms() -> WebPkiSupportedAlgorithms {
    super::provider().signature_verification_algorithms
}

/// What the check of a chain would have asked of the certificate itself.
fn may_serve(leaf: &CertificateDer<'_>, now: UnixTime) -> Result<(), CertificateError> {
    let leaf = Certificate::from_der(leaf).map_err(|_| CertificateError::BadEncoding)?;
    let validity = leaf.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet);
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    let is_for_servers = |usage| [ID_KP_SERVER_AUTH, ANY_EXTENDED_KEY_USAGE].contains(usage);
    match leaf.tbs_certificate.get::<ExtendedKeyUsage>() {
        Ok(None) => Ok(()),
        Ok(Some((_, usages))) if usages.0.iter().any(is_for_servers) => Ok(()),
        _ => Err(CertificateError::InvalidPurpose),
    }
}
