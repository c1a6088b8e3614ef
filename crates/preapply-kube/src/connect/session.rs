//! Sends requests as the user, and logs in again when the credentials expire or are refused.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use bytes::Bytes;
use futures::future::{BoxFuture, FutureExt, Shared};
use http::{HeaderMap, Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::body::Incoming;
use kube::client::Body;
use tower::{BoxError, ServiceExt};

use super::login::{Credentials, Login};
use super::transport::{Pool, Transport};
use super::unusable;
use crate::Error;

pub(super) struct Session {
    route: Arc<Route>,
    state: Mutex<State>,
}

/// What stays the same from one login to the next.
pub(super) struct Route {
    /// The URL that paths are appended to.
    pub(super) server: String,
    pub(super) login: Login,
    pub(super) transport: Transport,
}

struct State {
    /// The newest login that is known to have worked.
    last: Arc<Pass>,
    /// The login under way. All requests share it, and it outlives one that is cancelled, so that
    /// nobody is asked twice for a code.
    renewal: Option<Renewal>,
}

type Renewal = Shared<BoxFuture<'static, Result<Arc<Pass>, Error>>>;

/// The outcome of one login.
struct Pass {
    credentials: Credentials,
    headers: HeaderMap,
    pool: Pool,
    /// It replaced a refused one, and has not been accepted yet. Another login would not help.
    is_last_resort: AtomicBool,
}

impl Session {
    pub(super) async fn start(route: Route) -> Result<Arc<Self>, Error> {
        let last = route.log_in(None, false).await?;
        Ok(Arc::new(Self { route: Arc::new(route), state: State { last, renewal: None }.into() }))
    }

    pub(super) fn client(self: &Arc<Self>, namespace: &str) -> kube::Client {
        let session = Arc::clone(self);
        let service = tower::service_fn(move |request| Arc::clone(&session).send(request));
        kube::Client::new(service, namespace)
    }

    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let (mut head, body) = request.into_parts();
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        head.uri = format!("{}{path}", self.route.server).parse()?;
        head.headers.remove(header::AUTHORIZATION);
        head.headers.remove(header::HOST);
        let request = Request::from_parts(head, Full::new(body.collect_bytes().await?));

        let mut pass = Arc::clone(&self.state().last);
        if pass.credentials.expiry.is_some_and(|expiry| expiry <= SystemTime::now()) {
            pass = self.replace(&pass, false).await?;
        }
        let response = pass.send(request.clone()).await?;
        if response.status() != StatusCode::UNAUTHORIZED
            || pass.is_last_resort.load(Ordering::Relaxed)
        {
            return Ok(response);
        }
        // A request that got a 401 was not carried out, so even a write may be sent again.
        let fresh = self.replace(&pass, true).await?;
        if fresh.credentials.differ_from(&pass.credentials) {
            return fresh.send(request).await;
        }
        Ok(response)
    }

    /// A newer pass than `stale`. Only the first to ask for it starts a login.
    async fn replace(&self, stale: &Arc<Pass>, was_refused: bool) -> Result<Arc<Pass>, Error> {
        let renewal = {
            let mut state = self.state();
            if !Arc::ptr_eq(&state.last, stale) {
                return Ok(Arc::clone(&state.last));
            }
            let (route, stale) = (Arc::clone(&self.route), Arc::clone(stale));
            let log_in = async move {
                tracing::debug!("logging in to {} again", route.server);
                route.log_in(Some(&stale.credentials), was_refused).await
            };
            state.renewal.get_or_insert_with(|| log_in.boxed().shared()).clone()
        };
        let outcome = renewal.clone().await;
        let mut state = self.state();
        if state.renewal.take_if(|current| current.ptr_eq(&renewal)).is_some()
            && let Ok(pass) = &outcome
        {
            state.last = Arc::clone(pass);
        }
        outcome
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Route {
    async fn log_in(
        &self,
        previous: Option<&Credentials>,
        was_refused: bool,
    ) -> Result<Arc<Pass>, Error> {
        // Like client-go, never send credentials in the clear.
        let credentials = if self.server.starts_with("https://") {
            self.login.credentials(previous).await?
        } else {
            Credentials::default()
        };
        let unusable = |why| unusable(&self.login.source, why);
        Ok(Arc::new(Pass {
            headers: credentials.headers(&self.login.user).map_err(unusable)?,
            pool: self.transport.pool(credentials.identity.as_ref()).map_err(unusable)?,
            credentials,
            is_last_resort: was_refused.into(),
        }))
    }
}

impl Pass {
    async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, BoxError> {
        request.headers_mut().extend(self.headers.clone());
        let response = self.pool.clone().oneshot(request).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            self.is_last_resort.store(false, Ordering::Relaxed);
        }
        Ok(response)
    }
}
