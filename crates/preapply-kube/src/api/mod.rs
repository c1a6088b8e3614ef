//! Requests to the API server, each with a deadline and one policy for retries.

mod discovery;
pub(crate) mod reply;
mod request;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode};
use kube::client::Body;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout_at};

use reply::{Status, Unread};

pub(crate) use request::{Collection, Request, WATCH_SECONDS, named, only_tokens};

use crate::Error;

/// How long a server that has never answered may refuse connections before it counts as absent.
const FIRST_CONTACT: Duration = Duration::from_secs(3);
/// A server that has just restarted refuses everyone until it has loaded its RBAC rules.
const WARM_UP: Duration = Duration::from_secs(10);
/// The longest that one attempt may take, so that a dead connection is not the last one tried.
const ATTEMPT: Duration = Duration::from_secs(30);
/// The time for a read that can be done without.
const BRIEF: Duration = Duration::from_secs(5);
/// The least time for an answer, so that even `--timeout 0s` looks once.
pub(crate) const LEAST_PATIENCE: Duration = Duration::from_secs(1);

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

    /// The client underneath, which adds the server and the credentials and logs in again. It has
    /// no deadline, and no limit on a reply.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// The same client, with no request retried past `deadline`.
    pub(crate) fn until(&self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self.clone() }
    }

    /// The same client, for a read that can be done without: a broken API is not waited for.
    pub fn briefly(&self) -> Self {
        self.until(after(self.patience.min(BRIEF)))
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
        let bytes = self.fetch(request, retried).await?;
        reply::decode(&bytes).map_err(|cause| self.unavailable(&request.action, cause))
    }

    /// The body of a watch, still streaming.
    pub(crate) async fn open(&self, request: &Request) -> Result<Body, Error> {
        self.retry(request, &mut false, |response| async { Ok(response.into_body()) }).await
    }

    async fn fetch(&self, request: &Request, retried: &mut bool) -> Result<Bytes, Error> {
        self.retry(request, retried, |response| reply::read(response.into_body())).await
    }

    async fn retry<T, F: Future<Output = Result<T, Unread>>>(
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
        // An attempt that the deadline cuts short says less than the failure before it.
        let mut last_cause = String::from("timed out with no answer");
        loop {
            let attempt =
                timeout_at(deadline.min(after(ATTEMPT)), self.attempt(request, &read)).await;
            let silence =
                || Attempt::Retry { cause: last_cause.clone(), after: None, is_outage: true };
            let (cause, asked_pause, is_outage) = match attempt.unwrap_or_else(|_| silence()) {
                Attempt::Done(result) => return result,
                Attempt::Retry { cause, after, is_outage } => (cause, after, is_outage),
            };
            tracing::debug!("cannot {} yet; trying again", request.operation());
            let health = self.update(|health| {
                health.last_outage = is_outage.then(Instant::now).or(health.last_outage)
            });
            let pause = asked_pause.unwrap_or_default().max(backoff.next());
            if after(pause) >= deadline || (!health.has_answered && began.elapsed() > FIRST_CONTACT)
            {
                return Err(self.unavailable(&request.action, cause));
            }
            (*retried, last_cause) = (true, cause);
            sleep(pause).await;
        }
    }

    async fn attempt<T, F: Future<Output = Result<T, Unread>>>(
        &self,
        request: &Request,
        read: impl Fn(Response<Body>) -> F,
    ) -> Attempt<T> {
        let outage = |cause| Attempt::Retry { cause, after: None, is_outage: true };
        let response = match request.to_http() {
            Ok(http) => self.client.send(http).await,
            Err(error) => return Attempt::Done(Err(error)),
        };
        let response = match response {
            Ok(response) => response,
            Err(kube::Error::Service(error)) => match error.downcast() {
                Ok(failed_login) => return Attempt::Done(Err(*failed_login)),
                Err(error) => return outage(reply::cause(&*error)),
            },
            Err(error) => return outage(reply::cause(&error)),
        };
        let status = response.status();
        tracing::trace!("{}: {status}", request.operation());
        let health = self.update(|health| health.has_answered = true);
        let unread = |why| match why {
            Unread::Broken(cause) => outage(cause),
            Unread::TooLarge => {
                Attempt::Done(Err(self.unavailable(&request.action, reply::too_large())))
            }
        };
        if status.is_success() {
            return read(response).await.map_or_else(unread, |body| Attempt::Done(Ok(body)));
        }

        let retry_after = response.headers().get(http::header::RETRY_AFTER);
        let after = retry_after
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        let body: Status = match reply::read(response.into_body()).await {
            Ok(body) => reply::decode(&body).unwrap_or_default(),
            Err(why) => return unread(why),
        };
        let cause = format!("{status} {}", body.message).trim_end().into();
        let error = body.into_error(status, request, &self.server);
        let is_warming_up = matches!(error, Error::Unauthorized { .. } | Error::Forbidden(_))
            && health.last_outage.is_some_and(|at| at.elapsed() < WARM_UP);
        if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() || is_warming_up {
            return Attempt::Retry { cause, after, is_outage: false };
        }
        Attempt::Done(Err(error))
    }

    fn update(&self, change: impl FnOnce(&mut Health)) -> Health {
        let mut health = self.health.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut health);
        *health
    }

    pub(crate) fn unavailable(&self, action: &str, cause: impl Into<String>) -> Error {
        let (server, action) = (self.server.clone(), action.into());
        Error::Unavailable { server, action, cause: cause.into() }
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
