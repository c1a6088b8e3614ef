//! The way to the server. Whatever takes it has passed the policy.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT, WARNING};
use http::{HeaderValue, Method, Request, StatusCode, Uri};
use tokio::sync::{OnceCell, Semaphore, watch};
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::exchange::{Exchange, Failure, Reply};
use crate::memo::Memo;
use crate::policy::{Denial, Permit, decide};
use crate::target::Resource;

/// The most requests that the server has from us at once.
const IN_FLIGHT: usize = 16;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// A server that is restarting gets about three seconds. One that is busy gets all our patience.
const RETRIES_IN_AN_OUTAGE: u32 = 5;
/// Tells a passing 500 from one that the apply would get too.
const RETRIES_OF_AN_ERROR: u32 = 2;

/// An API server that can be read and asked, but not changed. It keeps what it has read, so it must
/// not outlast a real write.
pub struct Upstream {
    client: kube::Client,
    patience: Duration,
    slots: Semaphore,
    sees_dry_runs: OnceCell<bool>,
    /// Whether the API server itself is known to serve it, for each resource that was looked up.
    is_local: Memo<Resource, bool>,
    /// By URI and format. A dry run changes nothing, and Helm reads discovery anew for each object.
    reads: Memo<(Uri, Option<HeaderValue>), Reply>,
    outages: watch::Sender<usize>,
}

impl Upstream {
    /// Gives up on a request that has no answer within `patience`.
    pub fn new(client: kube::Client, patience: Duration) -> Self {
        Self {
            client,
            patience,
            slots: Semaphore::new(IN_FLIGHT),
            sees_dry_runs: OnceCell::new(),
            is_local: Memo::default(),
            reads: Memo::default(),
            outages: watch::Sender::default(),
        }
    }

    /// How many exchanges so far have [met an outage](Exchange::is_outage).
    pub fn outages(&self) -> watch::Receiver<usize> {
        self.outages.subscribe()
    }

    /// Sends what the policy makes of `request`: a read, a dry run, or nothing.
    pub async fn exchange(&self, request: Request<Bytes>) -> Exchange {
        let (target, outcome) = match self.permit(&request).await {
            Ok(permit) => (permit.target().cloned(), self.forward(&permit).await),
            Err(denial) => (None, Err(denial.into())),
        };
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        let exchange = Exchange { method, path, target, body: request.into_body(), outcome };
        if exchange.is_outage() {
            self.outages.send_modify(|count| *count += 1);
        }
        exchange
    }

    async fn permit(&self, request: &Request<Bytes>) -> Result<Permit, Denial> {
        match decide(request, &BTreeSet::new()) {
            Err(Denial::MayIgnoreDryRun(resource)) if self.is_local(&resource).await => {
                decide(request, &[resource].into())
            }
            decision => decision,
        }
    }

    async fn forward(&self, permit: &Permit) -> Result<Reply, Failure> {
        let request = permit.request();
        if request.method() == Method::GET {
            return self.read(request).await;
        } else if !*self.sees_dry_runs.get_or_try_init(|| self.probe()).await? {
            return Err(Failure::DryRunIgnored);
        }
        self.send(request).await
    }

    async fn read(&self, request: &Request<Bytes>) -> Result<Reply, Failure> {
        let lasting = async {
            match self.send(request).await {
                Ok(reply) if matches!(reply.status.as_u16(), 200 | 403 | 404) => Ok(reply),
                passing => Err(passing),
            }
        };
        let key = (request.uri().clone(), request.headers().get(ACCEPT).cloned());
        self.reads.try_get(key, lasting).await.or_else(|passing| passing)
    }

    /// The one request that is not the policy's: an access review, which stores nothing, with a
    /// `dryRun` that is not valid. Only the server's complaint about that shows that it arrived.
    async fn probe(&self) -> Result<bool, Failure> {
        let review = r#"{"spec":{"nonResourceAttributes":{"verb":"get","path":"/version"}}}"#;
        let mut request = Request::new(Bytes::from_static(review.as_bytes()));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = Uri::from_static(
            "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews?dryRun=All&dryRun=Probe",
        );
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let reply = self.send(&request).await?;
        match reply.status.as_u16() {
            422 if reply.json()["details"]["kind"] == "CreateOptions" => Ok(true),
            200..300 => Ok(false),
            _ => Err(Failure::DryRunUnproven(reply.status)),
        }
    }

    /// Only its APIService says who serves a group. A CRD does not: an aggregated server takes
    /// precedence over one that was left behind.
    async fn is_local(&self, resource: &Resource) -> bool {
        let Resource { group, version, .. } = resource;
        let uri = format!("/apis/apiregistration.k8s.io/v1/apiservices/{version}.{group}");
        let is_local = async {
            let request = Request::get(uri).body(Bytes::new()).ok()?;
            let reply = self.read(decide(&request, &BTreeSet::new()).ok()?.request()).await.ok()?;
            let (found, is_success) = (reply.json(), reply.status.is_success());
            let spec = &found["spec"];
            let is_it = found["kind"] == "APIService"
                && spec["group"] == **group
                && spec["version"] == **version;
            Some(is_success && is_it && spec["service"].is_null())
        };
        self.is_local.get(resource.clone(), async { is_local.await == Some(true) }).await
    }

    /// Nothing that is sent has an effect, so all of it may be sent again.
    async fn send(&self, request: &Request<Bytes>) -> Result<Reply, Failure> {
        // The slot is held through each pause, so that a 429 slows everyone down.
        let _slot = self.slots.acquire().await;
        let deadline = Instant::now() + self.patience;
        let mut retries = 0;
        loop {
            let attempt = timeout_at(deadline, self.attempt(request)).await;
            let (outcome, asked_pause) = match attempt {
                Ok(Ok((reply, pause))) => (Ok(reply), pause),
                Ok(Err(error)) => (Err(Failure::Unanswered(innermost(&error))), None),
                Err(_) => return Err(Failure::Unanswered("timed out".into())),
            };
            let is_passing = match outcome.as_ref().map(|reply| reply.status) {
                Ok(StatusCode::TOO_MANY_REQUESTS) => true,
                // A broken extension answers discovery so for good, and its caller copes.
                Ok(StatusCode::SERVICE_UNAVAILABLE) if request.method() == Method::GET => false,
                Ok(StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE) | Err(_) => {
                    retries < RETRIES_IN_AN_OUTAGE
                }
                Ok(StatusCode::INTERNAL_SERVER_ERROR) => {
                    retries < RETRIES_OF_AN_ERROR && !outcome.as_ref().is_ok_and(blames_a_webhook)
                }
                Ok(_) => false,
            };
            let pause = asked_pause.unwrap_or_default().max(FIRST_PAUSE * (1 << retries.min(5)));
            let next = Instant::now() + pause.min(self.patience);
            if !is_passing || next >= deadline {
                return outcome;
            }
            retries += 1;
            sleep_until(next).await;
        }
    }

    async fn attempt(&self, request: &Request<Bytes>) -> kube::Result<(Reply, Option<Duration>)> {
        let mut copy = request.clone().map(kube::client::Body::from);
        let agent = HeaderValue::from_static(concat!("preapply/", env!("CARGO_PKG_VERSION")));
        copy.headers_mut().insert(USER_AGENT, agent);
        let (head, body) = self.client.send(copy).await?.into_parts();
        tracing::trace!("gate: {}: {}", request.method(), head.status);
        let seconds = head.headers.get(RETRY_AFTER).and_then(|v| v.to_str().ok()?.parse().ok());
        let reply = Reply {
            status: head.status,
            warnings: head.headers.get_all(WARNING).iter().filter_map(warning_text).collect(),
            content_type: head.headers.get(CONTENT_TYPE).cloned(),
            body: body.collect_bytes().await?,
        };
        Ok((reply, seconds.map(Duration::from_secs)))
    }
}

/// The server may have waited long for it, and would again.
fn blames_a_webhook(reply: &Reply) -> bool {
    reply.json()["message"].as_str().is_some_and(|it| it.contains("failed calling webhook"))
}

/// The header is `299 - "text"`.
fn warning_text(header: &HeaderValue) -> Option<String> {
    serde_json::from_slice(header.as_bytes().splitn(3, |&byte| byte == b' ').nth(2)?).ok()
}

fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
