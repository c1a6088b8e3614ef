//! The real Terraform, in the user's root module.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use preapply_config::unstable::{Configuration, insert};
use preapply_core::unstable::{Config, Insertion, Plan, Versions};
use preapply_core::{Address, Rule};
use preapply_engine::unstable::{
    Installation, Ledger, MadeUpScope, Observation, PlanFile, Rehearsal, RehearsalScope, Stop,
    Terraform,
};
use preapply_providers::unstable::kubernetes::KUBERNETES;
use preapply_providers::unstable::{connection_of, provider_of};
use preapply_terraform::unstable::{
    self as binary, ApplyFailure, Echo, Phase, PlanArgs, Pushed, SavedPlan, Schemas, Setup,
};
use preapply_tfstate::{Entry, State};
use tokio::sync::OnceCell;

use super::errored;
use crate::{Error, Options};

pub(crate) struct RootModule {
    pub(crate) binary: binary::Terraform,
    /// How much of an apply's output is shown.
    pub(crate) echo: Echo,
    installation: Installation,
    minds_errored_state: bool,
    schemas: OnceCell<Schemas>,
    /// Read anew after an edit.
    files: Mutex<(Arc<Configuration>, Arc<Config>)>,
}

impl RootModule {
    /// With no `lock_timeout`, nothing takes the state lock.
    pub(crate) async fn open(
        options: &Options,
        ledger: &mut Ledger,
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
        ledger.is_opentofu = binary.engine.is_opentofu;
        let files = read_files(&binary)?;

        let installation = Installation {
            command: binary.engine.command(),
            workspace: binary.workspace.clone(),
            versions: versions(&binary),
            sources: binary
                .providers
                .iter()
                .filter_map(|(known, it)| Some((*known, it.source.clone()?)))
                .collect(),
            is_encrypted: binary.encrypts(&files.0),
        };
        let minds_errored_state = !options.skip.contains(&Rule::ErroredState);
        Ok(Self {
            binary,
            echo: Echo::Progress,
            installation,
            minds_errored_state,
            schemas: OnceCell::new(),
            files: files.into(),
        })
    }

    pub(crate) fn configuration(&self) -> Arc<Configuration> {
        lock(&self.files).0.clone()
    }

    /// Without the provider's version, the rules would have to guess what it does.
    fn require_provider(&self) -> Result<(), Error> {
        let is_used = |block: &Address| {
            provider_of(block.resource_type()).is_some_and(|it| it.name() == KUBERNETES)
        };
        if !self.binary.providers.contains_key(&KUBERNETES)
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

    async fn plan(&self, stage: &[Address]) -> Result<(Plan, PlanFile), Stop> {
        let mut planned = self.binary.plan(stage).await?;
        let plan = std::mem::take(&mut planned.plan);
        // A plan that fails for want of `init` says so best itself.
        self.require_provider().map_err(|error| {
            plan.failure
                .as_ref()
                .map_or(error, |failure| Error::plan(self.installation.command, failure))
        })?;
        Ok((plan, Arc::new(planned)))
    }

    async fn rehearse(&self, state: &State, scope: RehearsalScope<'_>) -> Result<Rehearsal, Stop> {
        let RehearsalScope { stage, seeds, only } = scope;
        let planned = self
            .binary
            .rehearse(&self.configuration(), &state.to_bytes(), stage, seeds, only)
            .await?;
        let refreshed = seeds
            .first()
            .and_then(|_| State::parse(SavedPlan::member(planned.as_ref(), "tfstate")?).ok());
        Ok(Rehearsal { plan: planned.plan, refreshed })
    }

    async fn plan_made_up(
        &self,
        seen: &Observation,
        scope: &MadeUpScope<'_>,
    ) -> Result<[Plan; 2], Stop> {
        let schemas = self.schemas.get_or_try_init(|| self.binary.schemas()).await?;
        // A saved plan has the state as it was refreshed, unless it is encrypted.
        let refreshed =
            seen.file.as_ref().and_then(|file| SavedPlan::member((**file).as_ref(), "tfstate"));
        let mut base =
            refreshed.and_then(|it| State::parse(it).ok()).unwrap_or_else(|| seen.state.clone());
        scope.absent.iter().for_each(|address| drop(base.remove(address)));
        let mut states = [base.clone(), base];
        for (address, change) in &scope.applied {
            let Some((provider, entries)) = schemas.entries(address.resource_type(), change) else {
                continue;
            };
            for (state, entry) in states.iter_mut().zip(&entries) {
                Entry::from_value(entry)
                    .and_then(|it| state.put(address, &provider, it))
                    .map_err(|error| Error::State(error.to_string()))?;
            }
        }
        let (configuration, [first, second]) =
            (self.configuration(), states.map(|it| it.to_bytes()));
        let plan =
            |state| self.binary.plan_unrefreshed(&configuration, state, scope.targets.iter());
        Ok(tokio::try_join!(plan(&first), plan(&second))?.into())
    }

    async fn apply(
        &self,
        plan: &Path,
        noted: &(dyn Fn(Address, Phase) + Sync),
    ) -> Result<Option<ApplyFailure>, Stop> {
        Ok(self.binary.apply(plan, self.echo, noted).await?)
    }

    fn edit(&self, insertions: &[&Insertion]) -> Result<(), Stop> {
        insert(&self.binary.dir, insertions.iter().copied()).map_err(binary::Error::from)?;
        *lock(&self.files) = read_files(&self.binary)?;
        Ok(())
    }
}

fn read_files(binary: &binary::Terraform) -> Result<(Arc<Configuration>, Arc<Config>), Stop> {
    let mut configuration = binary.configuration()?;
    let mut config = std::mem::take(&mut configuration.config);
    config.provider_sources = config
        .providers
        .keys()
        .map(|block| (block.clone(), configuration.sources_of(block)))
        .collect();
    let versions = versions(binary);
    for (address, block) in &mut config.resources {
        block.provider = connection_of(address, block.provider.clone(), &versions);
    }
    Ok((Arc::new(configuration), Arc::new(config)))
}

fn versions(binary: &binary::Terraform) -> Versions {
    binary.providers.iter().map(|(name, found)| (*name, found.version.clone())).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
