//! The real Terraform, in the user's root module.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use preapply_core::unstable::{Config, Insertion, Plan, Provider, provider_of};
use preapply_core::{Address, Rule};
use preapply_terraform::unstable::{
    self as binary, Configuration, PlanArgs, Planned, Pushed, Setup, insert,
};
use preapply_tfstate::State;

use super::errored;
use crate::engine::Terraform;
use crate::engine::ports::{Installation, Rehearsal};
use crate::error::Stop;
use crate::{Error, Options};

pub(crate) struct RootModule {
    pub(crate) binary: binary::Terraform,
    installation: Installation,
    minds_errored_state: bool,
    /// Read anew after an edit.
    files: Mutex<(Arc<Configuration>, Arc<Config>)>,
    /// Holds the file of the last real plan.
    last_plan: Mutex<Option<Planned>>,
}

impl RootModule {
    /// With no `lock_timeout`, nothing takes the state lock.
    pub(crate) async fn open(
        options: &Options,
        lock_timeout: Option<Duration>,
    ) -> Result<Self, Stop> {
        let binary = binary::Terraform::open(Setup {
            dir: &options.dir,
            binary: options.terraform.as_deref(),
            args: PlanArgs::new(&options.plan_args)?,
            lock_timeout,
            interrupt: options.interrupt.0.clone(),
        })
        .await?;
        let files = read_files(&binary)?;
        let providers = || binary.providers.iter();
        let installation = Installation {
            command: binary.engine.command(),
            workspace: binary.workspace.clone(),
            versions: providers().map(|(known, found)| (*known, found.version.clone())).collect(),
            sources: providers()
                .filter_map(|(known, it)| Some((*known, it.source.clone()?)))
                .collect(),
            is_encrypted: files.0.is_encrypted,
        };
        let minds_errored_state = !options.skip.contains(&Rule::ErroredState);
        Ok(Self {
            binary,
            installation,
            minds_errored_state,
            files: Mutex::new(files),
            last_plan: Mutex::default(),
        })
    }

    pub(super) fn configuration(&self) -> Arc<Configuration> {
        lock(&self.files).0.clone()
    }

    /// Where the last real plan is saved.
    pub(crate) fn plan_file(&self) -> Option<PathBuf> {
        lock(&self.last_plan).as_ref().map(Planned::file)
    }

    /// Without the provider's version, the rules would have to guess what it does.
    fn require_provider(&self) -> Result<(), Error> {
        let is_used =
            |block: &Address| provider_of(block.resource_type()) == Some(Provider::Kubernetes);
        if !self.binary.providers.contains_key(&Provider::Kubernetes)
            && self.config().resources.keys().any(is_used)
        {
            let command = self.installation.command;
            return Err(Error::Input(format!(
                "`{command} version` lists no Kubernetes provider; run `{command} init`"
            )));
        }
        Ok(())
    }
}

impl Terraform for RootModule {
    fn installation(&self) -> &Installation {
        &self.installation
    }

    fn config(&self) -> Arc<Config> {
        lock(&self.files).1.clone()
    }

    async fn pull(&self) -> Result<State, Stop> {
        let is_blank = |state: &State| {
            state.lineage().is_empty() && state.serial() == 0 && state.instances().next().is_none()
        };
        let state = match State::parse(self.binary.pull().await?) {
            Ok(state) if !is_blank(&state) => state,
            Ok(_) | Err(preapply_tfstate::Error::Empty) => {
                State::new(&self.binary.engine.version.to_string())
            }
            Err(error) => {
                return Err(Error::State(format!("cannot read the pulled state: {error}")).into());
            }
        };
        if self.minds_errored_state {
            errored::check(&self.binary, &state)?;
        }
        Ok(state)
    }

    async fn push(&self, state: &State) -> Result<Pushed, Stop> {
        Ok(self.binary.push(&state.to_bytes()).await?)
    }

    async fn plan(&self) -> Result<Plan, Stop> {
        let mut planned = self.binary.plan().await?;
        let plan = std::mem::take(&mut planned.plan);
        // A plan that fails for want of `init` says so best itself.
        self.require_provider().map_err(|error| {
            plan.failure
                .as_ref()
                .map_or(error, |failure| Error::plan(self.installation.command, failure))
        })?;
        *lock(&self.last_plan) = Some(planned);
        Ok(plan)
    }

    async fn rehearse(
        &self,
        state: &State,
        seeds: &[&Address],
        only: &[Address],
    ) -> Result<Rehearsal, Stop> {
        let planned =
            self.binary.rehearse(&self.configuration(), &state.to_bytes(), seeds, only).await?;
        let refreshed = seeds.first().and_then(|_| State::parse(planned.refreshed_state()?).ok());
        Ok(Rehearsal { plan: planned.plan, refreshed })
    }

    fn focus(&self, targets: Vec<Address>) -> Vec<Address> {
        self.binary.focus(targets)
    }

    async fn apply(&self, completed: &mut BTreeSet<Address>) -> Result<(), Stop> {
        let planned = lock(&self.last_plan).take();
        let planned =
            planned.ok_or_else(|| Error::Terraform("there is no plan to apply".into()))?;
        Ok(self.binary.apply(&planned.file(), completed).await?)
    }

    fn edit(&self, insertions: &[&Insertion]) -> Result<(), Stop> {
        insert(&self.binary.dir, insertions.iter().copied())?;
        *lock(&self.files) = read_files(&self.binary)?;
        Ok(())
    }
}

fn read_files(binary: &binary::Terraform) -> Result<(Arc<Configuration>, Arc<Config>), Stop> {
    let mut configuration = Configuration::load(&binary.dir, &binary.engine)?;
    let mut config = std::mem::take(&mut configuration.config);
    config.provider_sources = config
        .providers
        .keys()
        .map(|block| (block.clone(), configuration.sources_of(block)))
        .collect();
    // There a `KUBE_*` variable beats the block for manifests, and the block wins for all else.
    let version = binary.providers.get(&Provider::Kubernetes).map(|provider| &provider.version);
    if version.is_some_and(|version| version.major == 2) {
        config.connect_manifests_apart();
    }
    Ok((Arc::new(configuration), Arc::new(config)))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
