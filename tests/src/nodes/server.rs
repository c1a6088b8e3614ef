//! A TLS server that answers one request on each connection, so that none outlives the pods behind it.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

const ACCEPT_EVERY: Duration = Duration::from_millis(20);

pub(super) type Stream = BufReader<StreamOwned<ServerConnection, TcpStream>>;

/// Listens until the sender is dropped.
#[allow(deprecated, reason = "ring is the workspace's one TLS provider")]
pub(super) fn serve(
    listener: TcpListener,
    [certificate, key]: &[Vec<u8>; 2],
    answer: impl Fn(&mut Stream) -> Result<()> + Send + Sync + 'static,
) -> Result<Sender<()>> {
    let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<_, _>>()?;
    let config = ServerConfig::builder_with_provider(ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key)?)?;
    let (config, answer) = (Arc::new(config), Arc::new(answer));
    listener.set_nonblocking(true)?;
    let (alive, dropped) = mpsc::channel();
    thread::spawn(move || {
        while dropped.recv_timeout(ACCEPT_EVERY) == Err(RecvTimeoutError::Timeout) {
            for stream in listener.incoming().map_while(Result::ok) {
                let (config, answer) = (Arc::clone(&config), Arc::clone(&answer));
                thread::spawn(move || {
                    stream.set_nonblocking(false)?;
                    let mut stream =
                        BufReader::new(StreamOwned::new(ServerConnection::new(config)?, stream));
                    answer(&mut stream)?;
                    anyhow::Ok(stream.get_mut().flush()?)
                });
            }
        }
    });
    Ok(alive)
}
