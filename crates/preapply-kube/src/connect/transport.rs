//! The way to the server: TCP, a proxy if there is one, and TLS.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::legacy::{self, Client};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service};

use super::login::Identity;
use super::tls::Trust;

/// A pool of connections.
pub(super) type Pool = BoxCloneSyncService<Request<Full<Bytes>>, Response<Incoming>, legacy::Error>;

pub(super) struct Transport {
    pub(super) trust: Trust,
    pub(super) server_name: Option<ServerName<'static>>,
    pub(super) proxy: Option<Uri>,
}

impl Transport {
    /// A certificate belongs to a connection, so each identity needs a pool of its own.
    pub(super) fn pool(&self, identity: Option<&Identity>) -> Result<Pool, String> {
        let tls = self.trust.config(identity)?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        let Some(proxy) = &self.proxy else { return Ok(self.pool_over(tcp, tls)) };

        if matches!(proxy.scheme_str(), Some("socks5" | "socks5h")) {
            let mut socks = SocksV5::new(proxy.clone(), tcp);
            if let Some((name, password)) = account(proxy) {
                socks = socks.with_auth(name, password);
            }
            return Ok(self.pool_over(socks, tls));
        }
        let mut tunnel = Tunnel::new(proxy.clone(), secure(tcp, tls.clone(), None));
        if let Some((name, password)) = account(proxy) {
            let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{password}")));
            tunnel = tunnel.with_auth(HeaderValue::try_from(basic).map_err(|it| it.to_string())?);
        }
        Ok(self.pool_over(tunnel, tls))
    }

    fn pool_over<C>(&self, connector: C, tls: ClientConfig) -> Pool
    where
        C: Service<Uri> + Clone + Send + Sync + 'static,
        C::Response: Connection + Read + Write + Send + Unpin + 'static,
        C::Future: Send + 'static,
        C::Error: Into<BoxError>,
    {
        let connector = secure(connector, tls, self.server_name.clone());
        Pool::new(
            Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector),
        )
    }
}

/// Adds TLS where the URL says `https`. With HTTP/2, hyper would keep to one connection, and queue
/// requests behind the watches that fill its streams.
fn secure<C>(
    connector: C,
    tls: ClientConfig,
    name: Option<ServerName<'static>>,
) -> HttpsConnector<C> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = name {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    builder.enable_http1().wrap_connector(connector)
}

/// The name and the password in a URL.
fn account(url: &Uri) -> Option<(String, String)> {
    let (account, _) = url.authority()?.as_str().rsplit_once('@')?;
    let (name, password) = account.split_once(':').unwrap_or((account, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(name), decode(password)))
}
