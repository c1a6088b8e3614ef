//! Processes that start only when they are needed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use preapply_gate::unstable::{ReplyMode, Upstream};
use preapply_plugin::unstable::Error;
use tokio::sync::Mutex;

use super::launch::Launch;
use super::provider_process::ProviderProcess;

/// A provider that crashes or hangs gets a new process, but not for ever.
pub(super) const MOST_STARTS: usize = 2;
/// Each of these processes holds the cluster's whole schema in memory.
const POOL_SIZE: usize = 4;
/// How many manifests fit into the burst of requests that a process allows itself.
const TURN: usize = 5;

/// Processes that take manifests in turns. For those, a provider allows itself five requests a
/// second, which no setting changes.
pub(super) struct Pool<'a> {
    processes: [OnDemand<'a>; POOL_SIZE],
    handed_out: AtomicUsize,
}

/// A process that starts when it is first needed, and again if it fails.
pub(super) struct OnDemand<'a> {
    launch: &'a Launch,
    upstream: Arc<Upstream>,
    mode: ReplyMode,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: Option<Arc<ProviderProcess>>,
    failures: Vec<Error>,
}

impl<'a> Pool<'a> {
    pub(super) fn new(launch: &'a Launch, upstream: &Arc<Upstream>) -> Self {
        let process = |_| OnDemand::new(launch, Arc::clone(upstream), ReplyMode::Verbatim);
        Self { processes: std::array::from_fn(process), handed_out: AtomicUsize::default() }
    }

    /// The process for one more manifest.
    pub(super) fn next(&self) -> &OnDemand<'a> {
        &self.processes[self.handed_out.fetch_add(1, Ordering::Relaxed) / TURN % POOL_SIZE]
    }
}

impl<'a> OnDemand<'a> {
    pub(super) fn new(launch: &'a Launch, upstream: Arc<Upstream>, mode: ReplyMode) -> Self {
        Self { launch, upstream, mode, state: Mutex::default() }
    }

    /// Has the process do `work`. If it crashes, a new one does that again.
    pub(super) async fn run<T, F: Future<Output = Result<T, Error>>>(
        &self,
        work: impl Fn(Arc<ProviderProcess>) -> F,
    ) -> Result<T, Error> {
        loop {
            let process = self.get().await?;
            let result = work(Arc::clone(&process)).await;
            if let Err(failure @ (Error::Stopped(_) | Error::TimedOut)) = &result {
                let mut state = self.state.lock().await;
                if state.running.take_if(|running| Arc::ptr_eq(running, &process)).is_some() {
                    state.failures.push(failure.clone());
                }
                if failure.is_crash() {
                    continue;
                }
            }
            return result;
        }
    }

    async fn get(&self) -> Result<Arc<ProviderProcess>, Error> {
        let mut state = self.state.lock().await;
        loop {
            if let Some(process) = &state.running {
                return Ok(Arc::clone(process));
            } else if let Some(last) = state.failures.get(MOST_STARTS - 1) {
                return Err(last.clone());
            }
            let upstream = Arc::clone(&self.upstream);
            match ProviderProcess::start(self.launch, upstream, self.mode.clone()).await {
                Ok(process) => state.running = Some(Arc::new(process)),
                Err(failure) if failure.is_crash() => state.failures.push(failure),
                Err(failure) => state.failures = vec![failure; MOST_STARTS],
            }
        }
    }
}
