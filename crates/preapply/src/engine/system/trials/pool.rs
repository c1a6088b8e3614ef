//! Stations that start only when they are needed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use preapply_gate::unstable::{Answer, Upstream};
use preapply_plugin::unstable::Error;
use tokio::sync::Mutex;

use super::station::{Launch, Station};

/// One resource can crash a provider. The others get a new process, but not for ever.
const MOST_STARTS: usize = 2;
/// Each of these processes holds the cluster's whole schema in memory.
const POOL_SIZE: usize = 4;
/// How many manifests fit into the burst of requests that a process allows itself.
const TURN: usize = 5;

/// Stations that take manifests in turns. For those, a provider allows itself five requests a
/// second, which no setting changes.
pub(super) struct Pool<'a> {
    stations: [OnDemand<'a>; POOL_SIZE],
    handed_out: AtomicUsize,
}

/// A station that starts when it is first needed, and again if it fails.
pub(super) struct OnDemand<'a> {
    launch: &'a Launch,
    upstream: Arc<Upstream>,
    answer: Answer,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: Option<Arc<Station>>,
    failures: Vec<Error>,
}

impl<'a> Pool<'a> {
    pub(super) fn new(launch: &'a Launch, upstream: &Arc<Upstream>) -> Self {
        let station = |_| OnDemand::new(launch, Arc::clone(upstream), Answer::Reply);
        Self { stations: std::array::from_fn(station), handed_out: AtomicUsize::default() }
    }

    /// The station for one more manifest.
    pub(super) fn next(&self) -> &OnDemand<'a> {
        &self.stations[self.handed_out.fetch_add(1, Ordering::Relaxed) / TURN % POOL_SIZE]
    }
}

impl<'a> OnDemand<'a> {
    pub(super) fn new(launch: &'a Launch, upstream: Arc<Upstream>, answer: Answer) -> Self {
        Self { launch, upstream, answer, state: Mutex::default() }
    }

    /// Does `work` at the station.
    pub(super) async fn run<T, F: Future<Output = Result<T, Error>>>(
        &self,
        work: impl FnOnce(Arc<Station>) -> F,
    ) -> Result<T, Error> {
        let station = self.get().await?;
        let result = work(Arc::clone(&station)).await;
        if let Err(failure @ (Error::Stopped(_) | Error::TimedOut)) = &result {
            let mut state = self.state.lock().await;
            if state.running.take_if(|running| Arc::ptr_eq(running, &station)).is_some() {
                state.failures.push(failure.clone());
            }
        }
        result
    }

    async fn get(&self) -> Result<Arc<Station>, Error> {
        let mut state = self.state.lock().await;
        if let Some(station) = &state.running {
            return Ok(Arc::clone(station));
        }
        if let Some(last) = state.failures.get(MOST_STARTS - 1) {
            return Err(last.clone());
        }
        match Station::start(self.launch, Arc::clone(&self.upstream), self.answer.clone()).await {
            Ok(station) => Ok(Arc::clone(state.running.insert(Arc::new(station)))),
            Err(failure) => {
                state.failures = vec![failure.clone(); MOST_STARTS];
                Err(failure)
            }
        }
    }
}
