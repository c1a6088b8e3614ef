//! Calls to a provider, each with a deadline.

use std::time::Duration;

use http::uri::PathAndQuery;
use prost::Message;
use tokio::time::timeout;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request};
use tonic_prost::ProstCodec;

use crate::error::Error;
use crate::process::{Greeting, Protocol};
use crate::wire::{Diagnostic, Empty};

/// Terraform's own limit.
const LARGEST_MESSAGE: usize = 256 << 20;
const SEVERITY_ERROR: i32 = 1;

#[derive(Clone)]
pub(crate) struct Client {
    grpc: Grpc<Channel>,
    pub(crate) protocol: Protocol,
    patience: Duration,
}

impl Client {
    pub(crate) async fn connect(greeting: Greeting, patience: Duration) -> Result<Self, Error> {
        let failed = |_| Error::Start("its socket cannot be reached".into());
        let endpoint = Endpoint::from_shared(greeting.endpoint).map_err(failed)?;
        let grpc = Grpc::new(endpoint.connect().await.map_err(|_| Error::Exited)?);
        let grpc = grpc.max_decoding_message_size(LARGEST_MESSAGE);
        Ok(Self { grpc, protocol: greeting.protocol, patience })
    }

    /// `method` is its name in version 6.
    pub(crate) async fn call<A: Message + Default + 'static>(
        &self,
        method: &str,
        request: impl Message + 'static,
    ) -> Result<A, Error> {
        let path = match (self.protocol, method) {
            (Protocol::Five, "GetProviderSchema") => "/tfplugin5.Provider/GetSchema".into(),
            (Protocol::Five, "ConfigureProvider") => "/tfplugin5.Provider/Configure".into(),
            (Protocol::Five, _) => format!("/tfplugin5.Provider/{method}"),
            (Protocol::Six, _) => format!("/tfplugin6.Provider/{method}"),
        };
        let path = path.try_into().map_err(|_| Error::Stopped(Code::Unimplemented))?;
        let mut grpc = self.grpc.clone();
        let call = async {
            grpc.ready().await.map_err(|_| Error::Stopped(Code::Unavailable))?;
            let answer = grpc.unary(Request::new(request), path, ProstCodec::default()).await;
            answer.map(tonic::Response::into_inner).map_err(failure)
        };
        timeout(self.patience, call).await.map_err(|_| Error::TimedOut)?
    }

    /// A provider sends what it prints over this stream, and blocks once that is full.
    pub(crate) async fn discard_output(mut self) -> Option<()> {
        let path = PathAndQuery::from_static("/plugin.GRPCStdio/StreamStdio");
        self.grpc.ready().await.ok()?;
        let codec = ProstCodec::<Empty, Empty>::default();
        let stream = self.grpc.server_streaming(Request::new(Empty {}), path, codec).await;
        let mut stream = stream.ok()?.into_inner();
        loop {
            stream.message().await.ok()??;
        }
    }
}

/// An error that the provider returned has no source on our side; a broken connection has one.
fn failure(status: tonic::Status) -> Error {
    if status.code() == Code::Unknown && std::error::Error::source(&status).is_none() {
        Error::Refused(status.message().into())
    } else {
        Error::Stopped(status.code())
    }
}

/// Fails if any of `diagnostics` is an error.
pub(crate) fn accept(diagnostics: &[Diagnostic]) -> Result<(), Error> {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.severity == SEVERITY_ERROR);
    let texts: Vec<String> = errors
        .map(
            |Diagnostic { summary, detail, .. }| {
                if detail.is_empty() { summary.clone() } else { format!("{summary}: {detail}") }
            },
        )
        .collect();
    if texts.is_empty() { Ok(()) } else { Err(Error::Refused(texts.join("; "))) }
}
