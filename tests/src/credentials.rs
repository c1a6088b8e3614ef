//! A cluster's certificate authority, and the users that it vouches for.

use std::path::PathBuf;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

/// Someone who may do only what RBAC grants to their name.
#[derive(Clone, Debug)]
pub struct User {
    /// The name in role bindings and in the audit log.
    pub name: String,
    /// A kubeconfig that signs in as them.
    pub kubeconfig: PathBuf,
    /// Their client certificate, as PEM.
    pub certificate: String,
    /// Its key, as PEM.
    pub key: String,
}

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub(crate) fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    pub(crate) fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate and its key, good for a client and for a server on loopback.
    pub(crate) fn issue(&self, name: &str) -> Result<(String, String)> {
        self.issue_for(name, "127.0.0.1")
    }

    /// Likewise, for a server that is called `host`.
    pub(crate) fn issue_for(&self, name: &str, host: &str) -> Result<(String, String)> {
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, name);
        let key = KeyPair::generate()?;
        Ok((params.signed_by(&key, &self.0)?.pem(), key.serialize_pem()))
    }

    pub(crate) fn kubeconfig(&self, server: &str, credentials: Value) -> Value {
        let authority = BASE64_STANDARD.encode(self.pem());
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "clusters": [{"name": "lab", "cluster": {
                "server": server,
                "certificate-authority-data": authority,
            }}],
            "users": [{"name": "lab", "user": credentials}],
        })
    }
}
