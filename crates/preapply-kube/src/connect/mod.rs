//! From settings to a client. Nothing here falls back silently.

mod document;

mod kubeconfig;
mod login;
mod proxy;
mod session;
mod settings;
pub(crate) mod tls;
mod transport;

use std::fmt::Display;
use std::time::Duration;

use http::Uri;
use preapply_core::unstable::{Environment, Settings};
use rustls::pki_types::ServerName;

pub use settings::{current_environment, kubectl_settings};

use crate::Error;
use crate::api::{Api, LEAST_PATIENCE};
use kubeconfig::{Cluster, Resolved};
use login::Login;
use session::{Route, Session};
use tls::Trust;
use transport::Transport;

/// A client for the cluster that some [`Settings`] lead to.
pub struct Connection {
    /// The client. It logs in again by itself.
    pub api: Api,
    /// The context's namespace, or `default`.
    pub namespace: String,
}

impl Connection {
    /// Loads files and runs the credential plugin, but sends no request yet.
    pub async fn open(
        settings: &Settings,
        environment: &Environment,
        patience: Duration,
    ) -> Result<Self, Error> {
        let Resolved { cluster, user, namespace, source } =
            kubeconfig::resolve(settings, environment)?;
        let unusable = |why| unusable(&source, why);
        let url = url_of(&cluster).map_err(unusable)?;
        let server = proxy::without_credentials(&url);
        tracing::info!("using {server}, from {source}");

        let authority = cluster.authority().map_err(unusable)?;
        let transport =
            transport(&cluster, &url, authority.as_deref(), environment).map_err(unusable)?;
        let login = Login {
            user,
            endpoint: cluster.endpoint(authority.as_deref()),
            environment: environment.clone(),
            patience: patience.max(LEAST_PATIENCE),
            source,
        };
        let session = Session::start(Route { server: server.clone(), login, transport }).await?;
        Ok(Self { api: Api::new(session.client(&namespace), server, patience), namespace })
    }
}

/// As in client-go, a server with no scheme is plain HTTP.
fn url_of(cluster: &Cluster) -> Result<Uri, String> {
    let scheme = if cluster.server.contains("://") { "" } else { "http://" };
    let url = format!("{scheme}{}", cluster.server).parse::<Uri>().ok();
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
        .ok_or_else(|| "the server is not a URL".into())
}

fn transport(
    cluster: &Cluster,
    url: &Uri,
    authority: Option<&[u8]>,
    environment: &Environment,
) -> Result<Transport, String> {
    let proxy = proxy::select(cluster.proxy_url.as_deref(), url, environment)?;
    let trust = if proxy.iter().chain([url]).any(|url| url.scheme_str() == Some("https")) {
        Trust::new(authority, cluster.insecure_skip_tls_verify)?
    } else {
        Trust::nobody()
    };
    let server_name = cluster.tls_server_name.clone().map(ServerName::try_from).transpose();
    let server_name = server_name.map_err(|_| "the TLS server name is not a host name")?;
    Ok(Transport { trust, server_name, proxy })
}

fn unusable(source: &str, why: impl Display) -> Error {
    Error::Settings(format!(
        "cannot connect with {source}: {why}. Correct that, or pass --kubeconfig"
    ))
}
