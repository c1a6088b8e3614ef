//! Requests to the API server, each with a deadline and one policy for retries.

mod request;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::{Response, StatusCode};
use kube::client::Body;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout_at};

pub(crate) use request::{Collection, Request};

use crate::Error;

/// How long a server that has never answered may refuse connections before it counts as absent.
const FIRST_CONTACT: Duration = Duration::from_secs(3);
/// A server that has just restarted refuses everyone until it has loaded its RBAC rules.
const WARM_UP: Duration = Duration::from_secs(10);
/// The longest that one attempt may take, so that a dead connection is not the last one tried.
const ATTEMPT: Duration = Duration::from_secs(30);
/// The least time for an answer, so that even `--timeout 0s` looks once.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

/// A client for one API server.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    server: String,
    patience: Duration,
    deadline: Option<Instant>,
    health: Arc<Mutex<Health>>,
}

#[derive(Clone, Copy, Default)]
struct Health {
    has_answered: bool,
    last_outage: Option<Instant>,
}

/// Doubles a pause up to a limit.
pub(crate) struct Backoff(Duration);

enum Attempt<T> {
    Done(Result<T, Error>),
    Retry { cause: String, after: Option<Duration>, is_outage: bool },
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Status {
    message: String,
}

impl Api {
    /// Gives up on a request that has not succeeded within `patience`.
    pub(crate) fn new(client: kube::Client, server: String, patience: Duration) -> Self {
        Self {
            client,
            server,
            patience: patience.max(LEAST_PATIENCE),
            deadline: None,
            health: Arc::default(),
        }
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The client underneath, which adds the server and the credentials, but no deadline.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// The same client, with no request retried past `deadline`.
    pub(crate) fn until(&self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self.clone() }
    }

    /// The decoded reply.
    pub(crate) async fn send<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Error> {
        self.send_noting_retries(request, &mut false).await
    }

    /// Sets `retried` if an earlier attempt may have been carried out too.
    pub(crate) async fn send_noting_retries<T: DeserializeOwned>(
        &self,
        request: &Request,
        retried: &mut bool,
    ) -> Result<T, Error> {
        let read = |response: Response<Body>| async {
            response.into_body().collect_bytes().await.map_err(|error| causes(&error))
        };
        let bytes = self.retry(request, retried, read).await?;
        // serde's message could quote a Secret.
        serde_json::from_slice(&bytes)
            .map_err(|_| self.unavailable(request, "the reply is not from a Kubernetes API".into()))
    }

    /// The body of a watch, still streaming.
    pub(crate) async fn open(&self, request: &Request) -> Result<Body, Error> {
        self.retry(request, &mut false, |response| async { Ok(response.into_body()) }).await
    }

    async fn retry<T, F: Future<Output = Result<T, String>>>(
        &self,
        request: &Request,
        retried: &mut bool,
        read: impl Fn(Response<Body>) -> F,
    ) -> Result<T, Error> {
        let began = Instant::now();
        let deadline = self
            .deadline
            .map_or(after(self.patience), |deadline| deadline.max(began + LEAST_PATIENCE));
        let mut backoff = Backoff::new();
        loop {
            let attempt =
                timeout_at(deadline.min(after(ATTEMPT)), self.attempt(request, &read)).await;
            let silence = || Attempt::Retry {
                cause: "timed out with no answer".into(),
                after: None,
                is_outage: true,
            };
            let (cause, asked_pause, is_outage) = match attempt.unwrap_or_else(|_| silence()) {
                Attempt::Done(result) => return result,
                Attempt::Retry { cause, after, is_outage } => (cause, after, is_outage),
            };
            tracing::debug!("cannot {} yet: {cause}", request.action);
            let health = self.update(|health| {
                health.last_outage = is_outage.then(Instant::now).or(health.last_outage)
            });
            let pause = asked_pause.unwrap_or_default().max(backoff.next());
            if after(pause) >= deadline || (!health.has_answered && began.elapsed() > FIRST_CONTACT)
            {
                return Err(self.unavailable(request, cause));
            }
            *retried = true;
            sleep(pause).await;
        }
    }

    async fn attempt<T, F: Future<Output = Result<T, String>>>(
        &self,
        request: &Request,
        read: impl Fn(Response<Body>) -> F,
    ) -> Attempt<T> {
        let outage = |cause| Attempt::Retry { cause, after: None, is_outage: true };
        let response = match request.to_http() {
            Ok(http) => self.client.send(http).await,
            Err(error) => return Attempt::Done(Err(self.unavailable(request, error.to_string()))),
        };
        let response = match response {
            Ok(response) => response,
            Err(error) => return outage(causes(&error)),
        };
        let status = response.status();
        tracing::trace!("{}: {status}", request.action);
        let health = self.update(|health| health.has_answered = true);
        if status.is_success() {
            return read(response).await.map_or_else(outage, |body| Attempt::Done(Ok(body)));
        }

        let retry_after = response.headers().get(http::header::RETRY_AFTER);
        let after = retry_after
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        let body = response.into_body().collect_bytes().await.unwrap_or_default();
        let reason = serde_json::from_slice::<Status>(&body).unwrap_or_default().message;
        let is_warming_up = health.last_outage.is_some_and(|at| at.elapsed() < WARM_UP);
        let retry = || Attempt::Retry {
            cause: format!("{status} {reason}").trim_end().into(),
            after,
            is_outage: false,
        };
        let action = request.action.clone();
        match status {
            StatusCode::TOO_MANY_REQUESTS => retry(),
            _ if status.is_server_error() => retry(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if is_warming_up => retry(),
            StatusCode::UNAUTHORIZED => {
                Attempt::Done(Err(Error::Unauthorized { server: self.server.clone() }))
            }
            StatusCode::FORBIDDEN => Attempt::Done(Err(Error::Forbidden(format!(
                "may not {action} (403 Forbidden); grant that to this identity. The server said: \
                 {reason}"
            )))),
            _ => Attempt::Done(Err(Error::Rejected { action, code: status.as_u16(), reason })),
        }
    }

    fn update(&self, change: impl FnOnce(&mut Health)) -> Health {
        let mut health = self.health.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut health);
        *health
    }

    fn unavailable(&self, request: &Request, cause: String) -> Error {
        Error::Unavailable { server: self.server.clone(), action: request.action.clone(), cause }
    }
}

impl Backoff {
    pub(crate) fn new() -> Self {
        Self(Duration::from_millis(50))
    }

    pub(crate) fn next(&mut self) -> Duration {
        let pause = self.0;
        self.0 = (pause * 2).min(Duration::from_secs(1));
        pause
    }
}

/// The moment `duration` from now; for an absurd one, a year from now.
pub(crate) fn after(duration: Duration) -> Instant {
    Instant::now() + duration.min(Duration::from_secs(365 * 24 * 60 * 60))
}

/// The innermost cause says the most: "Connection refused", not "client error (Connect)".
fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
