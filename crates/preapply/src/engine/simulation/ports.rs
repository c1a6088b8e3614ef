//! Both of the engine's ports, over one [`World`]. Each call is a step.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use preapply_core::unstable::{
    Cluster, Config, Denied, History, Insertion, Inventory, Live, NewEntry, Plan, Provider,
    ProviderRef, Scope, Served, Trial, Unknown, Write,
};
use preapply_core::{Address, Finding, ObjectId};
use preapply_kube::unstable::Creation;
use preapply_terraform::unstable::Pushed;
use preapply_tfstate::{Entry, State};
use semver::Version;
use serde_json::{Value, json};

use super::project::Project;
use super::world::{Fault, Kind, World};
use crate::engine::ports::{Accounts, Answer, Installation, Rehearsal};
use crate::engine::{Clusters, Observation, Terraform};
use crate::error::Stop;

pub(super) struct Simulated {
    installation: Installation,
    world: Mutex<World>,
}

impl Simulated {
    pub(super) fn new(project: &Project, fault: Option<(u64, Fault)>) -> Self {
        let world = World::new(project, fault);
        let versions = [(Provider::Kubernetes, Version::new(3, 1, 0))].into();
        Self {
            installation: Installation { versions, ..Installation::default() },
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
        world.focus.clear();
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

    async fn pull(&self) -> Result<State, Stop> {
        self.step(Kind::Pull, |world| world.state.clone()).await
    }

    async fn push(&self, state: &State) -> Result<Pushed, Stop> {
        self.step(Kind::Push, |world| world.push(state)).await
    }

    async fn plan(&self) -> Result<Plan, Stop> {
        self.step(Kind::Plan, |world| {
            world.planned_from = world.state.to_bytes();
            world.plan(&world.state)
        })
        .await
    }

    async fn rehearse(
        &self,
        state: &State,
        _: &[&Address],
        only: &[Address],
    ) -> Result<Rehearsal, Stop> {
        let whole = self.step(Kind::Other, |world| world.plan(state)).await?;
        let plan = Plan::default()
            .completed_from(&whole, |address| only.is_empty() || only.contains(address));
        Ok(Rehearsal { plan, refreshed: None })
    }

    fn focus(&self, targets: Vec<Address>) -> Vec<Address> {
        std::mem::replace(&mut self.lock().focus, targets)
    }

    async fn apply(&self, _: &mut BTreeSet<Address>) -> Result<(), Stop> {
        self.step(Kind::Plan, World::apply).await?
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
        self.step(Kind::Other, |_| {
            Ok(Cluster::new("main".into(), Version::new(1, 34, 0), Default::default()))
        })
        .await
    }

    async fn read(
        &self,
        _: &ProviderRef,
        objects: &[ObjectId],
    ) -> Result<HashMap<ObjectId, Answer>, Stop> {
        self.step(Kind::Other, |world| {
            objects.iter().map(|object| (object.clone(), Ok(world.get(object)))).collect()
        })
        .await
    }

    async fn kinds(&self, _: &ProviderRef, _: &str) -> Result<Result<Vec<Served>, Denied>, Stop> {
        unreachable!("no project has a custom kind")
    }

    async fn inventory(&self, _: &ProviderRef, _: &Scope) -> Result<Inventory, Stop> {
        self.step(Kind::Other, |_| Inventory::default()).await
    }

    async fn tokens(&self, _: &ProviderRef, _: &str) -> Result<Result<Vec<Live>, Denied>, Stop> {
        unreachable!("no project reads a token")
    }

    async fn try_out(
        &self,
        _: &ProviderRef,
        _: &Observation,
        writes: &[Write],
    ) -> Result<Vec<Trial>, Stop> {
        self.step(Kind::Other, |_| vec![Trial::not("the cluster is simulated"); writes.len()]).await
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

    async fn history(
        &self,
        _: &ProviderRef,
        _: &ObjectId,
    ) -> Result<Result<History, Denied>, Stop> {
        Ok(Ok(History::Absent))
    }

    async fn unstick(&self, _: &ProviderRef, _: &Live) -> Result<bool, Stop> {
        unreachable!("no simulated project has a release")
    }

    async fn hand_over(
        &self,
        _: &ProviderRef,
        _: &ObjectId,
        _: &Live,
        _: &ObjectId,
    ) -> Result<bool, Stop> {
        unreachable!("no simulated project has a release")
    }

    async fn await_accounts(
        &self,
        _: &ProviderRef,
        _: &Accounts,
        _: Duration,
    ) -> Result<Vec<Finding>, Stop> {
        self.step(Kind::Other, |_| Vec::new()).await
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
