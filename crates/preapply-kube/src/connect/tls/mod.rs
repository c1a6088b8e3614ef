//! TLS settings. kube's refuse some certificates that Go accepts.

mod verifier;

use std::error::Error;
use std::io;
use std::sync::Arc;

use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{AlertDescription, CertificateError, ClientConfig};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::ObjectIdentifier;

use super::login::Identity;
use verifier::Verifier;

const P_521: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.35");
const SUPPORTED: &str = "preapply's TLS library supports only RSA of 2048 to 4096 bits, ECDSA \
                         P-256 and P-384, and Ed25519";

/// Which servers are believed.
pub(super) struct Trust(Arc<dyn ServerCertVerifier>);

impl Trust {
    pub(super) fn new(authority: Option<&[u8]>, is_insecure: bool) -> Result<Self, String> {
        Ok(Self(match (authority, is_insecure) {
            (Some(_), true) => {
                return Err("both a certificate authority and insecure are set".into());
            }
            (Some(pem), false) => Arc::new(Verifier::trusting(pem)?),
            (None, true) => Arc::new(Verifier::Anyone),
            (None, false) => Arc::new(
                rustls_platform_verifier::Verifier::new(Arc::new(provider()))
                    .map_err(|error| format!("there is no certificate authority: {error}"))?,
            ),
        }))
    }

    /// For a connection without TLS, which must not depend on the system's certificates.
    pub(super) fn nobody() -> Self {
        Self(Arc::new(Verifier::nobody()))
    }

    pub(super) fn config(&self, identity: Option<&Identity>) -> Result<ClientConfig, String> {
        let builder = ClientConfig::builder_with_provider(Arc::new(provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::clone(&self.0));
        Ok(match identity.map(certified_key).transpose()? {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        })
    }
}

/// What `error` means, if it is a handshake that failed for want of an algorithm.
pub(crate) fn explain(mut error: &(dyn Error + 'static)) -> Option<String> {
    while let Some(inner) = error.downcast_ref().and_then(io::Error::get_ref) {
        error = inner;
    }
    let what = match error.downcast_ref()? {
        rustls::Error::InvalidCertificate(
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => {
            "the server's certificate is signed in a way that cannot be checked, such as with \
              ECDSA P-521"
        }
        rustls::Error::AlertReceived(AlertDescription::HandshakeFailure) => {
            "the server ended the TLS handshake, as it does when its key is ECDSA P-521"
        }
        _ => return None,
    };
    Some(format!("{what}; {SUPPORTED}"))
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// rustls's own pairing refuses a version 1 certificate, which is the server's to judge.
fn certified_key(identity: &Identity) -> Result<CertifiedKey, String> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(&identity.certificate).flatten().collect();
    let leaf =
        chain.first().ok_or("the client certificate is not PEM (it may need base64decode)")?;
    let public =
        Certificate::from_der(leaf).ok().map(|it| it.tbs_certificate.subject_public_key_info);
    let key = PrivateKeyDer::from_pem_slice(&identity.key)
        .map_err(|_| "the client key is not unencrypted PEM (it may need base64decode)")?;

    let key = provider().key_provider.load_private_key(key).map_err(|_| {
        let parameters = public.as_ref().and_then(|public| public.algorithm.parameters.as_ref());
        match parameters.and_then(|curve| curve.decode_as().ok()) {
            Some(P_521) => format!("the client key is ECDSA P-521; {SUPPORTED}"),
            _ => format!("the client key is damaged or of another kind; {SUPPORTED}"),
        }
    })?;
    let certified = public.and_then(|public| public.to_der().ok());
    if certified.zip(key.public_key()).is_some_and(|(certified, own)| certified != *own) {
        return Err("the client key does not belong to the client certificate".into());
    }
    Ok(CertifiedKey::new(chain, key))
}
