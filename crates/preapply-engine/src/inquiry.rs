//! Runs the rules, and answers what they ask of the clusters.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use preapply_core::unstable::{
    Policy, Proposal, ProviderRef, ResourceChange, SensitiveNames, Step, Trial, Tried, Unknown,
    Versions, shell_word,
};
use preapply_core::{Address, Finding};
use preapply_helm::unstable::History;
use preapply_kube::Error::{Settings, Unauthorized, Unavailable};
use preapply_kube::unstable::CONCURRENCY;
use preapply_picture::unstable::{
    Cluster, Decision, Query, Snapshot, Trials, Undecided, World, what_both_show,
};
use preapply_providers::unstable::made_up_steps;
use preapply_rules::unstable::{cluster_makers, decide};

use crate::error::{Error, Stop};
use crate::observation::Observation;
use crate::ports::Clusters;
use crate::unknowns::Unknowns;

/// What the clusters have answered about one real state and the drafts made from it. It must not
/// outlast a write to a cluster.
pub struct Inquiry<'a, C> {
    clusters: &'a C,
    versions: &'a Versions,
    policy: &'a Policy,
    snapshot: Snapshot,
    trials: Trials,
    /// The change that each trial was of.
    tried: HashMap<Address, Arc<ResourceChange>>,
    pub(crate) unknowns: Unknowns,
    /// The findings that `--skip` has kept quiet.
    pub(crate) skipped: Vec<Finding>,
    /// The names of objects that a secret has shaped.
    pub(crate) hidden_names: SensitiveNames,
    /// Why a cluster did not answer a question that the rules could do without.
    unreachable: BTreeMap<ProviderRef, Error>,
}

impl<'a, C: Clusters> Inquiry<'a, C> {
    /// One that has asked nothing yet.
    pub fn new(clusters: &'a C, versions: &'a Versions, policy: &'a Policy) -> Self {
        let (snapshot, trials, tried, unreachable) = Default::default();
        Self {
            clusters,
            versions,
            policy,
            snapshot,
            trials,
            tried,
            unknowns: Unknowns::default(),
            skipped: Vec::new(),
            hidden_names: SensitiveNames::default(),
            unreachable,
        }
    }

    /// Forgets what was read, but not what the server said to each write: for a round that has
    /// changed only the state.
    pub(crate) fn keep_only_trials(&mut self) {
        self.snapshot.clear();
        self.unreachable.clear();
        self.trials.retain(|_, trial| !matches!(trial.result, Tried::Not(_)));
    }

    /// What the rules propose for what is `seen`.
    pub async fn decide(&mut self, seen: &Observation) -> Result<Vec<Proposal>, Stop> {
        // With a draft's entries in state, a connection may be known that was not.
        let before = self.snapshot.len();
        self.snapshot.retain(|_, cluster| !matches!(cluster, Err(Unknown::UntilApply)));
        if self.snapshot.len() < before {
            self.trials.retain(|_, trial| !matches!(trial.result, Tried::Not(_)));
        }
        Ok(self.consult(seen, decide).await?.proposals)
    }

    /// Runs `rules` again and again, until they have all the answers that they need.
    pub(crate) async fn consult(
        &mut self,
        seen: &Observation,
        rules: impl Fn(&World<'_>) -> Result<Decision, Undecided>,
    ) -> Result<Decision, Stop> {
        self.trials.retain(|address, _| {
            seen.plan.change(address) == self.tried.get(address).map(Arc::as_ref)
        });
        let stop = 'asking: loop {
            let needs = match rules(&self.world(seen)) {
                Ok(mut decision) => {
                    self.skipped.append(&mut decision.skipped);
                    self.hidden_names.merge(decision.hidden_names.clone());
                    return Ok(decision);
                }
                Err(Undecided::Denied(denied)) => break denied.into(),
                Err(Undecided::Needs(needs)) => needs,
            };
            for (provider, queries) in needs {
                // Unboxed, the future is nested too deep for a caller with the default recursion limit.
                if let Err(stop) = Box::pin(self.answer(seen, &provider, queries)).await {
                    break 'asking stop;
                }
            }
        };
        Err(match stop {
            Stop::Failed(error) => error.hiding(&self.world(seen).unproven_names()).into(),
            blocked => blocked,
        })
    }

    pub(crate) fn world<'w>(&'w self, seen: &'w Observation) -> World<'w> {
        let Observation { config, stored: state, plan, objects, .. } = seen;
        let Self { snapshot, trials, versions, policy, .. } = self;
        World { plan, state, config, snapshot, trials, objects, versions, policy }
    }

    async fn answer(
        &mut self,
        seen: &Observation,
        provider: &ProviderRef,
        queries: BTreeSet<Query>,
    ) -> Result<(), Stop> {
        let is_needed = !queries.iter().all(Query::is_optional);
        if !self.snapshot.contains_key(provider) {
            let cluster = self.identify(seen, provider).await?;
            self.snapshot.insert(provider.clone(), cluster);
        }
        if is_needed && let Some(error) = self.unreachable.remove(provider) {
            return Err(with_way_out(error, provider, seen).into());
        }
        let writes = queries.iter().filter_map(|query| match query {
            Query::Trial(address) => seen.objects.step(address),
            _ => None,
        });
        self.try_out(seen, provider, &Vec::from_iter(writes)).await?;
        let Some(Ok(cluster)) = self.snapshot.get_mut(provider) else { return Ok(()) };
        render(self.clusters, seen, provider, cluster, &queries, self.policy).await?;
        try_pods(self.clusters, provider, cluster, &queries, self.policy).await?;
        read(self.clusters, provider, cluster, queries).await
    }

    async fn identify(
        &mut self,
        seen: &Observation,
        provider: &ProviderRef,
    ) -> Result<Result<Cluster, Unknown>, Stop> {
        match self.clusters.identify(provider, seen).await {
            Err(Stop::Failed(Error::Cluster(
                Settings(_) | Unavailable { .. } | Unauthorized { .. },
            ))) if is_yet_to_come(provider, seen) => {
                tracing::info!("taking the cluster of provider {provider} to come with this apply");
                Ok(Err(Unknown::UntilApply))
            }
            Err(Stop::Failed(error)) if !matches!(error, Error::Interrupted) => {
                self.unreachable.insert(provider.clone(), error);
                Ok(Err(Unknown::Unreachable))
            }
            identified => identified,
        }
    }

    async fn try_out(
        &mut self,
        seen: &Observation,
        provider: &ProviderRef,
        writes: &[&Step],
    ) -> Result<(), Stop> {
        let all = |reason| vec![Trial::not(reason); writes.len()];
        let trials = match self.snapshot.get(provider) {
            _ if writes.is_empty() => return Ok(()),
            Some(Ok(_)) if self.policy.no_dry_run => all("the dry run is turned off"),
            Some(Ok(_)) => try_each(self.clusters, seen, provider, writes).await?,
            Some(Err(Unknown::UntilApply)) => all("its cluster will not be known until the apply"),
            _ => all("its cluster is not known"),
        };
        self.trials.extend(writes.iter().map(|it| it.address.clone()).zip(trials));
        self.tried.extend(writes.iter().map(|it| (it.address.clone(), Arc::clone(&it.change))));
        Ok(())
    }
}

/// No plan can ever drop the entries of a cluster that is gone for good.
fn with_way_out(mut error: Error, provider: &ProviderRef, seen: &Observation) -> Error {
    let held = seen.stored.current().filter(|entry| entry.provider.block() == provider.block());
    let resources: BTreeSet<String> =
        held.map(|entry| shell_word(entry.address.with_key(None))).collect();
    if let Error::Cluster(Unavailable { cause, .. }) = &mut error
        && !resources.is_empty()
    {
        *cause += &format!(
            ". If it is gone for good, run `terraform state rm {}`",
            Vec::from_iter(resources).join(" ")
        );
    }
    error
}

/// Whether this apply may be what creates the cluster, or grants access to it.
fn is_yet_to_come(provider: &ProviderRef, seen: &Observation) -> bool {
    let Observation { stored, plan, config, objects, .. } = seen;
    !stored.has_objects(provider)
        && !cluster_makers(provider, plan, config, &objects.graph).is_empty()
}

/// A write with made-up values is tried twice.
async fn try_each(
    clusters: &impl Clusters,
    seen: &Observation,
    provider: &ProviderRef,
    writes: &[&Step],
) -> Result<Vec<Trial>, Stop> {
    let made_up = Vec::from_iter(writes.iter().map(|step| made_up_steps(step, &seen.config)));
    let sent = writes.iter().zip(&made_up).flat_map(|(step, made_up)| match made_up {
        Some(both) => both.iter().collect(),
        None => vec![*step],
    });
    let mut trials = clusters.try_out(provider, seen, &Vec::from_iter(sent)).await?.into_iter();
    let joined = made_up.iter().filter_map(|made_up| match made_up {
        Some(_) => Some(what_both_show(trials.next()?, trials.next()?)),
        None => trials.next(),
    });
    Ok(joined.collect())
}

/// Has Helm render charts once more.
async fn render(
    clusters: &impl Clusters,
    seen: &Observation,
    provider: &ProviderRef,
    cluster: &mut Cluster,
    queries: &BTreeSet<Query>,
    policy: &Policy,
) -> Result<(), Stop> {
    let wanted = Vec::from_iter(queries.iter().filter_map(|query| {
        let Query::Rendering(address, variant) = query else { return None };
        let step = seen.objects.step(address)?;
        let installed = match cluster.releases.get(step.replaces.as_ref().or(step.object.as_ref())?)
        {
            Some(Ok(History::Latest(latest))) => Some(&**latest),
            _ => None,
        };
        Some((step, variant, installed))
    }));
    let rendered = match policy.no_dry_run || wanted.is_empty() {
        true => Vec::new(),
        false => clusters.render(provider, seen, &wanted).await?,
    };
    let keys = Vec::from_iter(
        wanted.iter().map(|(step, variant, _)| (step.address.clone(), (*variant).clone())),
    );
    cluster.renderings.extend(keys.into_iter().zip(rendered));
    for query in queries {
        if let Query::Rendering(address, variant) = query {
            cluster
                .renderings
                .entry((address.clone(), variant.clone()))
                .or_insert(Err(String::new()));
        }
    }
    Ok(())
}

async fn try_pods(
    clusters: &impl Clusters,
    provider: &ProviderRef,
    cluster: &mut Cluster,
    queries: &BTreeSet<Query>,
    policy: &Policy,
) -> Result<(), Stop> {
    let asked = Vec::from_iter(
        queries.iter().filter_map(|it| if let Query::Pod(pod) = it { Some(pod) } else { None }),
    );
    let pods = Vec::from_iter(asked.iter().map(|it| (it.namespace.clone(), it.json.clone())));
    let trials = match policy.no_dry_run || pods.is_empty() {
        true => vec![Trial::not("the dry run is turned off"); pods.len()],
        false => clusters.try_pods(provider, &pods).await?,
    };
    cluster.pods.extend(asked.into_iter().cloned().zip(trials));
    Ok(())
}

async fn read(
    clusters: &impl Clusters,
    provider: &ProviderRef,
    cluster: &mut Cluster,
    queries: BTreeSet<Query>,
) -> Result<(), Stop> {
    let (mut objects, mut wholes, mut histories) = (Vec::new(), Vec::new(), Vec::new());
    let mut selections = Vec::new();
    for query in queries {
        match query {
            Query::Object(object) => objects.push(object),
            Query::Tokens(namespace) => {
                let tokens = clusters.tokens(provider, &namespace).await?;
                cluster.tokens.insert(namespace, tokens);
            }
            Query::Group(group) => {
                let kinds = clusters.kinds(provider, &group).await?;
                cluster.groups.insert(group, kinds);
            }
            Query::Inventory(scope) => {
                let inventory = clusters.inventory(provider, &scope).await?;
                cluster.inventories.insert(scope, inventory);
            }
            Query::Release(release) => histories.push(async move {
                clusters.history(provider, &release).await.map(|history| (release, history))
            }),
            Query::Content(object) => wholes.push(object),
            Query::Selection(selection) => selections.push(async move {
                clusters.select(provider, &selection).await.map(|found| (selection, found))
            }),
            Query::Chart(folder) => {
                drop(cluster.charts.insert(folder.clone(), clusters.local_chart(&folder)))
            }
            Query::Cluster | Query::Trial(_) | Query::Pod(_) | Query::Rendering(..) => {}
        }
    }
    let histories: Vec<_> = stream::iter(histories).buffered(CONCURRENCY).try_collect().await?;
    cluster.releases.extend(histories);
    let selections: Vec<_> = stream::iter(selections).buffered(CONCURRENCY).try_collect().await?;
    cluster.selections.extend(selections);
    if !wholes.is_empty() {
        cluster.contents.extend(clusters.read_whole(provider, &wholes).await?);
    }
    if !objects.is_empty() {
        cluster.objects.extend(clusters.read(provider, &objects).await?);
    }
    Ok(())
}
