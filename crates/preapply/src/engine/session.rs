//! One run in one root module, and what it sees.

use std::time::Duration;

use preapply_core::unstable::{
    Changes, Claims, Plan, Policy, Proposal, Provider, StoredState, Versions, World,
};
use preapply_core::{ResourceType, Rule};
use preapply_terraform::unstable::{Configuration, PlanArgs, Planned, Setup, Terraform};
use preapply_tfstate::State;

use super::{Clusters, Contexts, Source, Store, errored, summarize};
use crate::error::Stop;
use crate::{Error, Options};

pub(crate) struct Session<'a> {
    pub(crate) options: &'a Options,
    pub(crate) policy: Policy,
    pub(crate) terraform: Terraform,
    pub(crate) configuration: Configuration,
    pub(super) clusters: Clusters<'a>,
    /// The plan of `--expect`.
    pub(super) approved: Option<Plan>,
}

/// A state, and a plan that is no older.
pub(crate) struct View {
    pub(crate) state: State,
    pub(crate) stored: StoredState,
    pub(crate) planned: Planned,
}

/// With no `lock_timeout`, nothing takes the state lock.
pub(crate) async fn open_terraform(
    options: &Options,
    lock_timeout: Option<Duration>,
) -> Result<(Terraform, Configuration), Stop> {
    let terraform = Terraform::open(Setup {
        dir: &options.dir,
        binary: options.terraform.as_deref(),
        args: PlanArgs::new(&options.plan_args)?,
        lock_timeout,
        interrupt: options.interrupt.0.clone(),
    })
    .await?;
    let configuration = Configuration::load(&terraform.dir, &terraform.engine)?;
    Ok((terraform, configuration))
}

impl<'a> Session<'a> {
    pub(crate) async fn open(
        options: &'a Options,
        lock_timeout: Option<Duration>,
    ) -> Result<Self, Stop> {
        let policy = options.policy()?;
        let (terraform, configuration) = open_terraform(options, lock_timeout).await?;
        let contexts = Contexts::new(&options.contexts, &configuration.config)?;
        let approved = match options.expect.as_ref().filter(|_| policy.runs(Rule::PlanChanged)) {
            Some(file) => Some(terraform.show(&terraform.dir.join(file)).await?),
            None => None,
        };
        Ok(Self {
            options,
            policy,
            terraform,
            configuration,
            clusters: Clusters::new(options, contexts),
            approved,
        })
    }

    /// Pulls first: if anyone writes before the plan, a push from the older serial is refused.
    pub(crate) async fn observe(&mut self) -> Result<View, Stop> {
        self.clusters.forget_objects();
        let state = self.store().pull().await?;
        if self.policy.runs(Rule::ErroredState) {
            errored::check(&self.terraform, &state)?;
        }
        tracing::info!("planning");
        let planned = self.terraform.plan().await?;
        Ok(View { stored: summarize(state.instances())?, state, planned })
    }

    /// What the rules make of `view`. Provider blocks are evaluated over the `real` state.
    pub(super) async fn decide(&mut self, view: &View, real: &View) -> Result<Vec<Proposal>, Stop> {
        let config = &self.configuration.config;
        let Some(provider) = &self.terraform.provider else {
            if config
                .resources
                .keys()
                .any(|block| ResourceType::parse(block.resource_type()).is_some())
            {
                let engine = self.terraform.engine.command();
                let message =
                    format!("`{engine} version` lists no Kubernetes provider; run `{engine} init`");
                return Err(Error::Input(message).into());
            }
            return Ok(Vec::new());
        };
        let source = Source::Blocks {
            terraform: &self.terraform,
            configuration: &self.configuration,
            view: real,
        };
        let snapshot = &Default::default();
        let world = World {
            plan: &view.planned.plan,
            state: &view.stored,
            config,
            snapshot,
            changes: &Changes::new(&view.planned.plan, config),
            claims: &Claims::new(&view.planned.plan, &view.stored, config),
            versions: &Versions::from([(Provider::Kubernetes, provider.version.clone())]),
            policy: &self.policy,
        };
        self.clusters.decide(world, source).await
    }

    /// The clusters, and where to learn how to reach one.
    pub(super) fn reach<'s>(&'s mut self, view: &'s View) -> (&'s mut Clusters<'a>, Source<'s>) {
        (
            &mut self.clusters,
            Source::Blocks { terraform: &self.terraform, configuration: &self.configuration, view },
        )
    }

    pub(super) fn store(&self) -> Store<'_> {
        Store::new(&self.terraform, &self.configuration)
    }

    /// The error for a plan that fails, where no rule says why.
    pub(crate) fn plan_error(&self, failure: &str) -> Error {
        Error::Terraform(format!("`{} plan` failed:\n{failure}", self.terraform.engine.command()))
    }
}
