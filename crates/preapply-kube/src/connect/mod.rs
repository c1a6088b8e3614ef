//! From settings to a client. Nothing here falls back silently.

mod environment;
mod kubeconfig;
mod plugin;
mod proxy;
mod settings;

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, Cluster};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::{Value, json};

pub use environment::Environment;
pub use settings::Settings;

use crate::Error;
use crate::api::Api;

/// A client for the cluster that some [`Settings`] lead to.
pub struct Connection {
    /// The client.
    pub api: Api,
    /// The context's namespace, or `default`.
    pub namespace: String,
    cluster: Cluster,
    user: AuthInfo,
}

impl Connection {
    /// Loads files and runs the credential plugin, but sends no request yet.
    pub async fn open(
        settings: &Settings,
        environment: &Environment,
        patience: Duration,
    ) -> Result<Self, Error> {
        let kubeconfig::Resolved { cluster, mut user, namespace, source } =
            kubeconfig::resolve(settings, environment)?;
        let unusable = |what: String| {
            Error::Settings(format!(
                "cannot connect with {source}: {what}. Correct that, or pass --kubeconfig"
            ))
        };

        let server = cluster.server.clone().unwrap_or_default();
        let url: http::Uri =
            server.parse().map_err(|_| unusable("the server is not a URL".into()))?;
        let server = proxy::without_credentials(&url);
        tracing::info!("using {server}, from {source}");
        if url.scheme_str() == Some("https") {
            plugin::log_in(&mut user, &cluster, environment, patience).await?;
        } else {
            // Like client-go, never send credentials in the clear.
            user = AuthInfo::default();
        }

        let mut config = kube::Config::new(url);
        config.proxy_url =
            proxy::select(cluster.proxy_url.as_deref(), &config.cluster_url, environment)
                .map_err(unusable)?;
        config.root_cert = authorities(&cluster).map_err(unusable)?;
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
        config.tls_server_name.clone_from(&cluster.tls_server_name);
        config.auth_info = user.clone();
        // kube's own retries have no deadline, and repeat a create.
        config.default_retry = false;

        // With two providers compiled in and none installed, kube panics. An error only means that one is.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds without CMake"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = kube::Client::try_from(config).map_err(|error| unusable(error.to_string()))?;
        Ok(Self { api: Api::new(client, server, patience), namespace, cluster, user })
    }

    /// A kubeconfig for exactly this connection. It holds the credentials.
    pub fn kubeconfig(&self) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "preapply",
            "contexts": [{"name": "preapply", "context": {"cluster": "preapply", "user": "preapply"}}],
            "clusters": [{"name": "preapply", "cluster": self.cluster}],
            "users": [{"name": "preapply", "user": self.user}],
        })
    }
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>, String> {
    let pem = match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => {
            BASE64_STANDARD.decode(data.split_whitespace().collect::<String>()).unwrap_or_default()
        }
        (None, Some(path)) => {
            std::fs::read(path).map_err(|error| format!("cannot read {path}: {error}"))?
        }
        (None, None) => return Ok(None),
    };
    let certificates: Vec<Vec<u8>> =
        CertificateDer::pem_slice_iter(&pem).flatten().map(|der| der.to_vec()).collect();
    if certificates.is_empty() {
        return Err("the certificate authority is not PEM (it may need base64decode)".into());
    }
    Ok(Some(certificates))
}
