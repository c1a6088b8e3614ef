//! All that the engine asks of the world. The `preapply` crate has the real answers, and
//! `simulation` made-up ones.

#![expect(async_fn_in_trait, reason = "no caller is generic over whether the futures are Send")]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use preapply_core::unstable::{
    Config, Denied, Insertion, Inventory, Live, NewEntry, Plan, ProviderName, ProviderRef,
    Rendered, ResourceChange, Scope, Selection, Served, Step, Trial, Unknown, Variant, Versions,
};
use preapply_core::{Address, Change, Finding, ObjectId};
use preapply_helm::unstable::{ChartFiles, History, Revision};
use preapply_kube::unstable::Creation;
use preapply_picture::unstable::Cluster;
use preapply_terraform::unstable::{ApplyFailure, Phase, Pushed};
use preapply_tfstate::{Entry, State};
use preapply_watch::unstable::{Target, Watch};
use serde_json::Value;

use crate::error::Stop;
use crate::observation::{Observation, PlanFile};

/// Terraform in one root module and workspace.
pub trait Terraform {
    /// What stays the same for the whole run.
    fn installation(&self) -> &Installation;

    /// The configuration as it is now.
    fn config(&self) -> Arc<Config>;

    /// The state; a new, empty one if there is none yet.
    async fn pull(&self) -> Result<State, Stop>;

    /// Stores `state`, if it is the next after the stored one. After an error it may be stored too.
    async fn push(&self, state: &State) -> Result<Pushed, Stop>;

    /// Plans the targets of `stage`, or with none, as the user would. A plan that fails is no error:
    /// some repairs cure that.
    async fn plan(&self, stage: &[Address]) -> Result<(Plan, PlanFile), Stop>;

    /// Plans as if `state` had been pushed.
    async fn rehearse(&self, state: &State, scope: RehearsalScope<'_>) -> Result<Rehearsal, Stop>;

    /// Plans twice from a private copy of the state that is `seen`, each time with other made-up values.
    async fn plan_made_up(
        &self,
        seen: &Observation,
        scope: &MadeUpScope<'_>,
    ) -> Result<[Plan; 2], Stop>;

    /// Applies a saved plan, and has each step's phases `noted` as they come. Returns why it has failed,
    /// if it has. Later plans leave out each `-replace` that it has carried out.
    async fn apply(
        &self,
        plan: &Path,
        noted: &(dyn Fn(Address, Phase) + Sync),
    ) -> Result<Option<ApplyFailure>, Stop>;

    /// Adds lines to `.tf` files.
    fn edit(&self, insertions: &[&Insertion]) -> Result<(), Stop>;
}

/// Whoever allows the writes of `apply`: a flag, an approved plan, or a person.
pub trait Approver {
    /// What a plan was made from, beside the state.
    type Sources;

    /// Returns only if the write that is next may be made.
    async fn admit(&self, question: Question<'_>) -> Result<(), Stop>;

    /// What the plan that is `seen` was made from, while the files are still as they were.
    fn sources(&self, seen: &Observation) -> Result<Self::Sources, Stop>;

    /// Blocks unless the plan that is `seen` was made from `sources` too.
    async fn hold_to(&self, sources: &Self::Sources, seen: &Observation) -> Result<(), Stop>;
}

/// What is about to be written.
pub enum Question<'a> {
    /// The edits of a stopped run may be taken back.
    Recovery,
    /// A plan is repaired for, or applied.
    Plan(Proposed<'a>),
}

/// A plan, with all that there is to show of it.
pub struct Proposed<'a> {
    /// The plan. It may be one that has failed.
    pub seen: &'a Observation,
    /// Whether repairs or a first stage are next, and not its apply.
    pub needs_repair: bool,
    /// Its findings.
    pub findings: Vec<Finding>,
    /// What it does to each object.
    pub changes: Vec<Change>,
}

/// What a rehearsal plans. The default is all that the user would.
#[derive(Clone, Copy, Default)]
pub struct RehearsalScope<'a> {
    /// The targets of a first stage, in place of the user's.
    pub stage: &'a [Address],
    /// The entries that the provider must read.
    pub seeds: &'a [&'a Address],
    /// Unless this is empty, resources that are not in it may be left out.
    pub only: &'a [Address],
}

/// What is planned with made-up values.
pub struct MadeUpScope<'a> {
    /// The changes that are taken as applied. Each unknown place in them gets a made-up value.
    pub applied: Vec<(Address, ResourceChange)>,
    /// The entries that are left out, so that their resources are planned as new.
    pub absent: Vec<&'a Address>,
    /// The resources to plan.
    pub targets: BTreeSet<Address>,
}

/// What stays the same for a whole run.
#[derive(Default)]
pub struct Installation {
    /// `terraform` or `tofu`.
    pub command: &'static str,
    /// The workspace that every call is pinned to.
    pub workspace: String,
    /// The installed providers.
    pub versions: Versions,
    /// Their source addresses.
    pub sources: Sources,
    /// Whether no plaintext of the state may be stored.
    pub is_encrypted: bool,
}

/// Each provider's source address. Terraform 0.12 knows none.
pub type Sources = BTreeMap<ProviderName, String>;

/// A plan of a state that is not pushed.
pub struct Rehearsal {
    /// The plan.
    pub plan: Plan,
    /// That state as the provider has refreshed it, if there were seeds and it can be had.
    pub refreshed: Option<State>,
}

/// An object, its absence, or a refusal to say.
pub type Lookup = Result<Option<Live>, Denied>;

/// The cluster behind each provider block. Every call but `identify` is for one that is identified.
pub trait Clusters {
    /// Which cluster the block leads to, given what is `seen` of the state and the plan.
    async fn identify(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
    ) -> Result<Result<Cluster, Unknown>, Stop>;

    /// An answer for each of `objects`.
    async fn read(
        &self,
        provider: &ProviderRef,
        objects: &[ObjectId],
    ) -> Result<HashMap<ObjectId, Lookup>, Stop>;

    /// The same objects, whole. A failure to read them counts as a refusal.
    async fn read_whole(
        &self,
        provider: &ProviderRef,
        objects: &[ObjectId],
    ) -> Result<HashMap<ObjectId, Result<Option<Value>, Denied>>, Stop>;

    /// The chart that a provider would find in `folder`, relative to the root module.
    fn local_chart(&self, folder: &str) -> Option<ChartFiles>;

    /// The kinds of one API group at each served version, the preferred version first.
    async fn kinds(
        &self,
        provider: &ProviderRef,
        group: &str,
    ) -> Result<Result<Vec<Served>, Denied>, Stop>;

    /// The metadata of what is in each of `scopes`, as far as it may be listed. No answer is an error.
    async fn inventories(
        &self,
        provider: &ProviderRef,
        scopes: &[Scope],
    ) -> Result<Vec<Inventory>, Stop>;

    /// The objects in `selection`. A failure to list them counts as a refusal.
    async fn select(
        &self,
        provider: &ProviderRef,
        selection: &Selection,
    ) -> Result<Result<Vec<Value>, Denied>, Stop>;

    /// Puts each of `pods`, which are a namespace and JSON, to the server. Nothing is written.
    async fn try_pods(
        &self,
        provider: &ProviderRef,
        pods: &[(String, String)],
    ) -> Result<Vec<Trial>, Stop>;

    /// The token Secrets of one namespace.
    async fn tokens(
        &self,
        provider: &ProviderRef,
        namespace: &str,
    ) -> Result<Result<Vec<Live>, Denied>, Stop>;

    /// Puts each of `writes`, which are steps of what is `seen`, to the server. Nothing is written.
    async fn try_out(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
        writes: &[&Step],
    ) -> Result<Vec<Trial>, Stop>;

    /// What each of `releases` renders, given its installed revision. Helm is stopped before its first object.
    async fn render(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
        releases: &[(&Step, &Variant, Option<&Revision>)],
    ) -> Result<Vec<Rendered>, Stop>;

    /// The entry that the provider's own import makes of each `wanted` object, given its id.
    async fn import(
        &self,
        provider: &ProviderRef,
        wanted: &[(&NewEntry, &str)],
    ) -> Result<Vec<Entry>, Stop>;

    /// Creates a namespace, an account or a Secret. After an error it may exist too.
    async fn create(
        &self,
        provider: &ProviderRef,
        manager: &str,
        object: &ObjectId,
        body: &Value,
    ) -> Result<Creation, Stop>;

    /// Sets an account's unset automount field. False if it is no longer at `resource_version`.
    async fn mount_token(
        &self,
        provider: &ProviderRef,
        account: &ObjectId,
        resource_version: &str,
    ) -> Result<bool, Stop>;

    /// What Helm's records say of a release.
    async fn history(
        &self,
        provider: &ProviderRef,
        release: &ObjectId,
    ) -> Result<Result<History, Denied>, Stop>;

    /// Marks a pending revision failed. False if its `record` has changed since it was read.
    async fn unstick(&self, provider: &ProviderRef, record: &Live) -> Result<bool, Stop>;

    /// Marks an object as a release's. False if it is no longer the one that was `seen`.
    async fn hand_over(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
        seen: &Live,
        release: &ObjectId,
    ) -> Result<bool, Stop>;

    /// Returns a finding for each account that is not there after `patience`.
    async fn await_accounts(
        &self,
        provider: &ProviderRef,
        wanted: &Accounts,
        patience: Duration,
    ) -> Result<Vec<Finding>, Stop>;

    /// Returns the namespace if it is still being deleted after `patience`.
    async fn await_deletion(
        &self,
        provider: &ProviderRef,
        namespace: &str,
        patience: Duration,
    ) -> Result<Option<Live>, Stop>;

    /// Starts to follow `targets`, unless the cluster is not known.
    async fn watch(
        &self,
        provider: &ProviderRef,
        targets: &[Target],
        reads_logs: bool,
    ) -> Option<Watch>;

    /// Lets time pass.
    async fn pause(&self, duration: Duration) -> Result<(), Stop>;

    /// One object, or `None` if it is absent. A refusal is an error.
    async fn get(&self, provider: &ProviderRef, object: &ObjectId) -> Result<Option<Live>, Stop> {
        let answer = self.read(provider, std::slice::from_ref(object)).await?.remove(object);
        Ok(answer.transpose()?.flatten())
    }
}

/// One account name in many namespaces.
pub struct Accounts {
    /// The name.
    pub name: String,
    /// The namespaces.
    pub namespaces: BTreeSet<String>,
    /// Whether each must have a token too.
    pub with_token: bool,
}
