//! The listener, and the record of what its callers tried.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::task::{JoinError, JoinHandle, JoinSet};

use crate::exchange::Exchange;
use crate::upstream::Upstream;

/// Well above the server's own limit, so that the refusal of a large object is the server's.
const LARGEST_BODY: usize = 64 << 20;
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const TICKET: &str = "preapply-ticket-";

/// A plain HTTP server on loopback that stands for the cluster, until it is dropped.
///
/// It records each write, and each read of an object that failed.
pub struct Gate {
    url: String,
    shared: Arc<Shared>,
    _listener: JoinSet<()>,
}

/// What a caller hears of a request that is recorded.
#[derive(Clone)]
pub enum ReplyMode {
    /// An error that holds a ticket. It stops the caller before it waits for an object that is
    /// not there, and tells apart the requests of callers that share one process.
    Ticket,
    /// The server's own reply, for a caller that must go on.
    Verbatim,
    /// What a script says, which also keeps the record.
    Scripted(Arc<dyn Script>),
}

/// Chooses what a caller hears. It has no say in what is sent to the server.
pub trait Script: Send + Sync {
    /// The status and body to answer with, in place of what became of `exchange`.
    fn respond(&self, exchange: &Exchange) -> Option<(StatusCode, Bytes)>;

    /// The answer to `request`, if that does not depend on the server's. The caller then goes on at
    /// once, and [`Gate::settle`] has the exchange.
    fn respond_early(&self, request: &Request<Bytes>) -> Option<(StatusCode, Bytes)>;
}

struct Shared {
    upstream: Arc<Upstream>,
    secret: String,
    mode: ReplyMode,
    tickets: AtomicU64,
    record: Mutex<BTreeMap<u64, Exchange>>,
    unsettled: Mutex<Vec<JoinHandle<Exchange>>>,
}

impl Gate {
    /// Listens on a free port.
    pub async fn open(upstream: Arc<Upstream>, mode: ReplyMode) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let secret = uuid::Uuid::new_v4().simple().to_string();
        let url = format!("http://{}/{secret}", socket.local_addr()?);
        let (tickets, record, unsettled) = Default::default();
        let shared = Arc::new(Shared { upstream, secret, mode, tickets, record, unsettled });
        let mut listener = JoinSet::new();
        listener.spawn(listen(socket, shared.clone()));
        Ok(Self { url, shared, _listener: listener })
    }

    /// The server URL for a caller. Its path is a secret: whoever has it can read the cluster.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Takes from the record the exchange whose ticket a caller's `error` quotes.
    pub fn redeem(&self, error: &str) -> Option<Exchange> {
        let (number, _) = error.rsplit_once(TICKET)?.1.split_once('.')?;
        lock(&self.shared.record).remove(&number.parse().ok()?)
    }

    /// Waits for the exchanges that a script has answered early, and returns them in the order of their requests.
    pub async fn settle(&self) -> Result<Vec<Exchange>, JoinError> {
        let unsettled = std::mem::take(&mut *lock(&self.shared.unsettled));
        let mut exchanges = Vec::new();
        for exchange in unsettled {
            exchanges.push(exchange.await?);
        }
        Ok(exchanges)
    }

    /// Takes from the record the oldest exchange that is `wanted`.
    pub fn take_one(&self, wanted: impl Fn(&Exchange) -> bool) -> Option<Exchange> {
        let mut record = lock(&self.shared.record);
        record.extract_if(.., |_, exchange| wanted(exchange)).next().map(|(_, taken)| taken)
    }
}

async fn listen(socket: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = socket.accept().await {
        while connections.try_join_next().is_some() {}
        let shared = shared.clone();
        connections.spawn(async move {
            let serve = |request| async { Ok::<_, Infallible>(shared.serve(request).await) };
            // A caller that hangs up has given up on its answer.
            let _ = http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service_fn(serve))
                .await;
        });
    }
}

impl Shared {
    async fn serve(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (mut head, body) = request.into_parts();
        let Some(uri) = self.without_secret(&head.uri) else {
            // client-go 0.27 drops our path from OpenAPI v3 URLs, and tries v2 only after a 404.
            return match head.uri.path().starts_with("/openapi/v3/") {
                true => error_response(StatusCode::NOT_FOUND, "Not Found"),
                false => error_response(StatusCode::UNAUTHORIZED, "Unauthorized"),
            };
        };
        head.uri = uri;
        let Ok(body) = Limited::new(body, LARGEST_BODY).collect().await else {
            return error_response(StatusCode::PAYLOAD_TOO_LARGE, "the request is too large");
        };
        let request = Request::from_parts(head, body.to_bytes());
        if let ReplyMode::Scripted(script) = &self.mode
            && let Some(early) = script.respond_early(&request)
        {
            let upstream = Arc::clone(&self.upstream);
            lock(&self.unsettled)
                .push(tokio::spawn(async move { upstream.exchange(request).await }));
            return scripted(early);
        }
        let exchange = self.upstream.exchange(request).await;

        let response = match &exchange.outcome {
            Ok(reply) => respond(reply.status, reply.content_type.clone(), reply.body.clone()),
            Err(failure) => error_response(StatusCode::BAD_REQUEST, &failure.to_string()),
        };
        if let ReplyMode::Scripted(script) = &self.mode {
            return script.respond(&exchange).map_or(response, scripted);
        }
        let is_failed_read = exchange.target.is_some() && !response.status().is_success();
        if exchange.method == Method::GET && !is_failed_read {
            return response;
        }
        let number = self.tickets.fetch_add(1, Ordering::Relaxed);
        lock(&self.record).insert(number, exchange);
        match self.mode {
            ReplyMode::Ticket => {
                error_response(StatusCode::BAD_REQUEST, &format!("{TICKET}{number}."))
            }
            ReplyMode::Verbatim | ReplyMode::Scripted(_) => response,
        }
    }

    fn without_secret(&self, uri: &Uri) -> Option<Uri> {
        let whole = uri.path_and_query()?.as_str().strip_prefix('/')?;
        let (secret, rest) = whole.split_at_checked(self.secret.len())?;
        let is_ours = bool::from(secret.as_bytes().ct_eq(self.secret.as_bytes()));
        rest.parse().ok().filter(|_| is_ours && rest.starts_with('/'))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn scripted((status, body): (StatusCode, Bytes)) -> Response<Full<Bytes>> {
    let format = if body.starts_with(b"k8s\0") { PROTOBUF } else { "application/json" };
    respond(status, Some(HeaderValue::from_static(format)), body)
}

fn error_response(status: StatusCode, message: &str) -> Response<Full<Bytes>> {
    let body = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure",
        "code": status.as_u16(), "message": message,
    });
    respond(status, Some(HeaderValue::from_static("application/json")), body.to_string().into())
}

fn respond(status: StatusCode, format: Option<HeaderValue>, body: Bytes) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    response.headers_mut().extend(format.map(|format| (CONTENT_TYPE, format)));
    response
}
