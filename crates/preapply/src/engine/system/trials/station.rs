//! The user's provider, running behind a gate.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use preapply_core::unstable::provider_arguments;
use preapply_gate::unstable::{Answer, Gate, Upstream};
use preapply_plugin::unstable::{Error, Provider};
use preapply_terraform::unstable::Terraform;
use tokio::sync::Mutex;

/// One resource can crash a provider. The others get a new process, but not for ever.
const MOST_STARTS: usize = 2;

/// How to start the provider.
pub(crate) struct Launch {
    binary: Option<PathBuf>,
    dir: PathBuf,
    terraform_version: String,
    /// For each answer of the server.
    pub(crate) patience: Duration,
    /// Terraform 0.14 has sensitive variables, but its plans do not say where they end up.
    pub(crate) marks_no_variables: bool,
}

pub(super) struct Station {
    pub(super) provider: Provider,
    pub(super) gate: Gate,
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

impl Launch {
    pub(crate) fn new(terraform: &Terraform, timeout: Duration) -> Self {
        let engine = &terraform.engine;
        Self {
            binary: terraform.provider_binary("kubernetes", terraform.provider.as_ref()),
            dir: terraform.dir.clone(),
            terraform_version: engine.version.to_string(),
            patience: timeout.clamp(Duration::from_secs(10), Duration::from_secs(60)),
            marks_no_variables: engine.is_at_least(0, 14) && !engine.is_at_least(0, 15),
        }
    }
}

impl Station {
    pub(super) async fn start(
        launch: &Launch,
        upstream: Arc<Upstream>,
        answer: Answer,
    ) -> Result<Self, Error> {
        let missing = || Error::Start("its binary is not where `init` puts it".into());
        let binary = launch.binary.as_ref().ok_or_else(missing)?;
        tracing::debug!("starting {}", binary.display());
        let gate = Gate::open(upstream, answer).await.map_err(|it| Error::Start(it.to_string()))?;
        // A little longer, so that a silent server is not taken for a silent provider.
        let patience = launch.patience + Duration::from_secs(2);
        let provider = Provider::start(binary, &launch.dir, patience).await?;
        match provider.configure(&launch.terraform_version, &provider_arguments(gate.url())).await {
            // Its words could quote the gate's secret.
            Err(Error::Refused(_)) => Err(Error::Start("it refused its configuration".into())),
            configured => configured.map(|()| Self { provider, gate }),
        }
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
        match Station::start(self.launch, Arc::clone(&self.upstream), self.answer).await {
            Ok(station) => Ok(Arc::clone(state.running.insert(Arc::new(station)))),
            Err(failure) => {
                state.failures = vec![failure.clone(); MOST_STARTS];
                Err(failure)
            }
        }
    }
}
