//! Both of the engine's ports, over one [`World`]. Each call is a step.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use preapply_core::unstable::{
    ChartTrial, Config, Denied, Ignored, Insertion, Inventory, Live, NewEntry, Plan, ProviderRef,
    Rendered, Rendering, Reply, Scope, Selection, Served, Step, Trial, Tried, Unknown, Variant,
};
use preapply_core::{Address, Finding, ObjectId};
use preapply_helm::unstable::{ChartFiles, History, Revision};
use preapply_judge::unstable::Approval;
use preapply_kube::unstable::Creation;
use preapply_picture::unstable::Cluster;
use preapply_providers::unstable::PROVIDERS;
use preapply_terraform::unstable::{ApplyFailure, Phase, Pushed};
use preapply_tfstate::{Entry, State};
use preapply_watch::unstable::{Target, Watch};
use semver::Version;
use serde_json::{Value, json};

use super::fault::Fault;
use super::project::{Project, live};
use super::steps::Kind;
use super::world::World;
use crate::error::{Error, Stop};
use crate::observation::{Observation, PlanFile};
use crate::ports::{
    Accounts, Clusters, Installation, Lookup, MadeUpScope, Rehearsal, RehearsalScope, Terraform,
};

pub(super) struct Simulated {
    installation: Installation,
    /// The plan of `--expect`.
    pub(super) approved: Option<Approval>,
    world: Mutex<World>,
}

impl Simulated {
    pub(super) fn new(project: &Project, fault: Option<(u64, Fault)>) -> Self {
        let world = World::new(project, fault);
        let versions = PROVIDERS.iter().map(|it| (it.name(), Version::new(3, 1, 0))).collect();
        Self {
            installation: Installation { versions, ..Installation::default() },
            approved: None,
            world: Mutex::new(world),
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// No more faults.
    pub(super) fn calm_down(&self) {
        let mut world = self.lock();
        (world.fault, world.is_killed) = (None, false);
    }

    async fn step<T>(&self, kind: Kind, effect: impl FnOnce(&mut World) -> T) -> Result<T, Stop> {
        let result = self.lock().step(kind, effect);
        match result {
            Some(result) => result,
            None => std::future::pending().await,
        }
    }
}

impl Terraform for Simulated {
    fn installation(&self) -> &Installation {
        &self.installation
    }

    fn config(&self) -> Arc<Config> {
        self.lock().project.config.clone().into()
    }

    async fn plan_made_up(&self, _: &Observation, _: &MadeUpScope<'_>) -> Result<[Plan; 2], Stop> {
        Ok(Default::default())
    }

    async fn pull(&self) -> Result<State, Stop> {
        self.step(Kind::Pull, |world| world.state.clone()).await
    }

    async fn push(&self, state: &State) -> Result<Pushed, Stop> {
        self.step(Kind::Push, |world| world.push(state)).await
    }

    async fn plan(&self, stage: &[Address]) -> Result<(Plan, PlanFile), Stop> {
        let (plan, file) = self.step(Kind::Plan, |world| world.save_plan(stage)).await?;
        Ok((plan, Arc::new(file)))
    }

    async fn rehearse(&self, state: &State, scope: RehearsalScope<'_>) -> Result<Rehearsal, Stop> {
        let whole = self.step(Kind::Other, |world| world.plan(state, scope.stage)).await?;
        let plan = Plan::default()
            .completed_from(&whole, |at| scope.only.is_empty() || scope.only.contains(at));
        Ok(Rehearsal { plan, refreshed: None })
    }

    async fn apply(
        &self,
        plan: &Path,
        noted: &(dyn Fn(Address, Phase) + Sync),
    ) -> Result<Option<ApplyFailure>, Stop> {
        let error = self.step(Kind::Plan, |world| world.apply(plan, noted)).await?.err();
        Ok(error.map(|output| ApplyFailure { output, errored_state: None }))
    }

    fn edit(&self, _: &[&Insertion]) -> Result<(), Stop> {
        unreachable!("no project lacks a line")
    }
}

impl Clusters for Simulated {
    async fn identify(
        &self,
        _: &ProviderRef,
        _: &Observation,
    ) -> Result<Result<Cluster, Unknown>, Stop> {
        if self.step(Kind::Other, |world| world.project.is_down).await? {
            return Err(Error::Input("the cluster is down".into()).into());
        }
        Ok(Ok(Cluster::new("main".into(), Version::new(1, 34, 0), Ignored::default())))
    }

    async fn read_whole(
        &self,
        _: &ProviderRef,
        objects: &[ObjectId],
    ) -> Result<HashMap<ObjectId, Result<Option<Value>, Denied>>, Stop> {
        self.step(Kind::Other, |world| {
            objects.iter().map(|it| (it.clone(), Ok(world.objects.get(it).cloned()))).collect()
        })
        .await
    }

    fn local_chart(&self, _: &str) -> Option<ChartFiles> {
        None
    }

    async fn kinds(&self, _: &ProviderRef, _: &str) -> Result<Result<Vec<Served>, Denied>, Stop> {
        unreachable!("no object has two spellings")
    }

    async fn try_out(
        &self,
        _: &ProviderRef,
        _: &Observation,
        writes: &[&Step],
    ) -> Result<Vec<Trial>, Stop> {
        let trial = |world: &World, step: &Step| {
            let declared = world.project.declared.iter().find(|it| it.address == step.address);
            let chart = declared.filter(|_| step.is_release()).map(|it| ChartTrial {
                foreign_objects: world.foreign_to(&it.object, &it.chart),
                rendering: Some(Rendering {
                    objects: it.chart.iter().map(|it| (it.clone(), json!({}))).collect(),
                    ..Rendering::default()
                }),
                ..ChartTrial::default()
            });
            // A second try goes by the field manager that the dry run of a create shows.
            match step
                .object
                .as_ref()
                .filter(|_| world.mishap.is_some() && step.creates() && !step.is_release())
            {
                Some(object) => {
                    let body = live(object, "", "terraform");
                    Tried::Replied(Reply { code: 201, body, ..Reply::of_helm(object, "") }).into()
                }
                None => Trial { chart, ..Trial::not("the cluster is simulated") },
            }
        };
        self.step(Kind::Other, |world| writes.iter().map(|it| trial(world, it)).collect()).await
    }

    async fn history(
        &self,
        _: &ProviderRef,
        release: &ObjectId,
    ) -> Result<Result<History, Denied>, Stop> {
        self.step(Kind::Other, |world| Ok(world.history(release))).await
    }

    async fn hand_over(
        &self,
        _: &ProviderRef,
        object: &ObjectId,
        _: &Live,
        release: &ObjectId,
    ) -> Result<bool, Stop> {
        let mark = |world: &mut World| {
            world.mark(object, release);
            world.effects.push(format!("patched {object}").to_lowercase());
            true
        };
        self.step(Kind::Other, mark).await
    }

    async fn read(
        &self,
        _: &ProviderRef,
        objects: &[ObjectId],
    ) -> Result<HashMap<ObjectId, Lookup>, Stop> {
        self.step(Kind::Other, |world| {
            objects.iter().map(|object| (object.clone(), Ok(world.get(object)))).collect()
        })
        .await
    }

    async fn inventories(&self, _: &ProviderRef, all: &[Scope]) -> Result<Vec<Inventory>, Stop> {
        self.step(Kind::Other, |_| vec![Inventory::default(); all.len()]).await
    }

    async fn select(
        &self,
        _: &ProviderRef,
        _: &Selection,
    ) -> Result<Result<Vec<Value>, Denied>, Stop> {
        Ok(Ok(Vec::new()))
    }

    async fn try_pods(&self, _: &ProviderRef, _: &[(String, String)]) -> Result<Vec<Trial>, Stop> {
        unreachable!("no project has a workload")
    }

    async fn render(
        &self,
        _: &ProviderRef,
        _: &Observation,
        releases: &[(&Step, &Variant, Option<&Revision>)],
    ) -> Result<Vec<Rendered>, Stop> {
        Ok(vec![Err(String::new()); releases.len()])
    }

    async fn tokens(&self, _: &ProviderRef, _: &str) -> Result<Result<Vec<Live>, Denied>, Stop> {
        unreachable!("no project reads a token")
    }

    async fn import(&self, _: &ProviderRef, _: &[(&NewEntry, &str)]) -> Result<Vec<Entry>, Stop> {
        unreachable!("no project has a manifest")
    }

    async fn create(
        &self,
        _: &ProviderRef,
        manager: &str,
        object: &ObjectId,
        _: &Value,
    ) -> Result<Creation, Stop> {
        let create = |world: &mut World| {
            let creation = world.create(object, manager);
            let is_made = matches!(creation, Creation::Created(_));
            world.effects.extend(is_made.then(|| format!("created {object}").to_lowercase()));
            creation
        };
        self.step(Kind::Other, create).await
    }

    async fn mount_token(
        &self,
        _: &ProviderRef,
        account: &ObjectId,
        _: &str,
    ) -> Result<bool, Stop> {
        let patch = |world: &mut World| {
            world.objects.get_mut(account).unwrap()["automountServiceAccountToken"] = json!(true);
            world.effects.push(format!("patched {account}").to_lowercase());
            true
        };
        self.step(Kind::Other, patch).await
    }

    async fn unstick(&self, _: &ProviderRef, _: &Live) -> Result<bool, Stop> {
        unreachable!("no release is pending")
    }

    async fn await_accounts(
        &self,
        _: &ProviderRef,
        _: &Accounts,
        _: Duration,
    ) -> Result<Vec<Finding>, Stop> {
        self.step(Kind::Other, |_| Vec::new()).await
    }

    async fn watch(&self, _: &ProviderRef, _: &[Target], _: bool) -> Option<Watch> {
        None
    }

    async fn pause(&self, _: Duration) -> Result<(), Stop> {
        unreachable!("no run has time to wait")
    }

    async fn await_deletion(
        &self,
        _: &ProviderRef,
        _: &str,
        _: Duration,
    ) -> Result<Option<Live>, Stop> {
        unreachable!("no project has a namespace that is being deleted")
    }
}
